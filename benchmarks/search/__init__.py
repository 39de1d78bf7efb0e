"""Recall quality, speed and scale, and the scripts that fit the ranker."""
