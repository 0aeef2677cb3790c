"""A link over SSH, by paramiko."""
