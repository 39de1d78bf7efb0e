"""What an agent is given before a reply."""
