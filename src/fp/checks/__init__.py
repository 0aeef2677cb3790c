"""Pure: receipts in, findings out.

A module has its checks at the top, then `alone(side)`, `compare(base, side)`, or both. `judge` lists them.
"""
