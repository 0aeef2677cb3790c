"""One module for each command: its document as blocks."""
