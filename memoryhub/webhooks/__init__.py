"""Sends a project's events to its own endpoints."""
