"""Learning facts from stored messages."""
