"""Readers for the files that can be imported. They stream, and know nothing of the database."""
