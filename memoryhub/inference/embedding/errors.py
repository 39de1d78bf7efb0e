"""The one failure that callers of an embedder have to handle."""


class EmbedderUnavailable(Exception):
    """No vectors can be had just now. The message names the cause and never holds memory text."""
