"""YAML to hosts, with errors that give the file and line."""
