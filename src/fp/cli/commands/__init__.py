"""One module for each command. `fp.cli.app` lists them."""
