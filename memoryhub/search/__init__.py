"""Finds memories by words and meaning."""
