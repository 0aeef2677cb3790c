"""Python's interpreter, imports, packages and locks."""
