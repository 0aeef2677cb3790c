"""Documents for people: a view turns one into blocks, which `terminal` and `markdown` lay out."""
