"""Chains, proves and reads the audit trail."""
