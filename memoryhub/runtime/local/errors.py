class StartupError(Exception):
    """Something stops MemoryHub from starting. The message names the cause and the fix."""
