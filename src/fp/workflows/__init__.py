"""What the commands do, as plain functions that return values. Nothing here prints."""
