"""Pure parsers: one per lockfile format, all to the one type in `model`."""
