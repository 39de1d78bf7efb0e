"""Runs jobs and sweeps."""
