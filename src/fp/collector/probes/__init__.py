"""A module for each fact, with a `probe` that `snapshot.py` lists. `judge/topics.py` says what judges each."""
