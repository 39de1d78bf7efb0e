"""A project's policy, retention periods and statistics."""
