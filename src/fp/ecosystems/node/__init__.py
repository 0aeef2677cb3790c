"""Node's packages, settings and locks."""
