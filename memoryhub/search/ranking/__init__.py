"""The ranker: pure functions over one person's index."""
