"""Staff, and what only the console needs."""
