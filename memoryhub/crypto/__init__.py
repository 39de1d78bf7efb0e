"""Envelopes, keyed hashes, signatures and the key store."""
