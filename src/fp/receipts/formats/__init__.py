"""Receipts in other shapes: as one file, as an in-toto Statement, and as older scripts wrote them."""
