"""Chaining, proving and reading the audit trail."""
