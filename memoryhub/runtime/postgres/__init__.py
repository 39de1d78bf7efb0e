"""Connections to PostgreSQL, and Django's backend for it, made to notice an outage and its end quickly."""
