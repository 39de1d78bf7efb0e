"""Changes to a stored memory, and to all that was drawn from it."""
