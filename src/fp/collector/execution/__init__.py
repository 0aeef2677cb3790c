"""Runs a command, and observes it."""
