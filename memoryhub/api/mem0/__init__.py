"""The routes that mem0's own client calls, answered by the same services as the rest of the API."""
