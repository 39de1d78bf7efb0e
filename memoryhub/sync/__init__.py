"""The change feed for devices, and merging their edits."""
