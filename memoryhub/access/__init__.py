"""How callers prove who they are: API keys, device tokens, portal links and passwords."""
