"""Go's module files. They are compared between hosts, and not with what is installed."""
