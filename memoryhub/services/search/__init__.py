"""The index, and recall from it."""
