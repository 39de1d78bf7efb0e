"""Policy, and the person's rights."""
