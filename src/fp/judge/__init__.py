"""Runs every check, merges the findings, and gives the verdict. It reads and writes nothing."""
