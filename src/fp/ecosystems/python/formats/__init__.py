"""Parsers for Python's lockfiles and manifests."""
