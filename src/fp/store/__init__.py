"""Where receipts are kept. docs/formats.md has the layout and its invariants."""
