"""One module per fact. Each has `probe(scene)`, and a module of the same name in `fp.checks` judges it."""
