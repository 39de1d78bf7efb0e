"""Text to vectors, by a model in this process or an OpenAI-compatible endpoint."""

from memoryhub.embedding.embedder import Embedder
from memoryhub.embedding.errors import EmbedderUnavailable
from memoryhub.embedding.provider import current, is_wanted, prepare

__all__ = ["Embedder", "EmbedderUnavailable", "current", "is_wanted", "prepare"]
