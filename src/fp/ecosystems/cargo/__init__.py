"""Cargo's lockfile. It is compared between hosts, and not with what is installed."""
