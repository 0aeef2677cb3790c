"""Results as views: blocks for people, which `terminal` and `markdown` lay out, and a JSON document."""
