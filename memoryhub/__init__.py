"""MemoryHub: self-hosted memory for AI agents."""
