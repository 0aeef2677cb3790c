"""Where a command runs: the checkout, its inventory and its store."""
