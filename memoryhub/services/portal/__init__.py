"""What only the portal needs."""
