"""Messages to the outside world. They carry ids, never text."""
