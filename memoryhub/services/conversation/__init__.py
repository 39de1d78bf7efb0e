"""Working memory: messages, sessions and tasks."""
