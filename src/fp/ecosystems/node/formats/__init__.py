"""Parsers for Node's lockfiles and package.json."""
