"""The command line. It parses options, calls the Python API, shows the result, and picks the exit code."""
