"""Devices, the change feed, and merging their edits."""
