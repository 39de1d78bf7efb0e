"""Brings a person's history in from a file."""
