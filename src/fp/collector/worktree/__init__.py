"""The checkout as it is on disk. Several probes share this."""
