"""Starts a process on a host, gives it the collector, and talks to it."""
