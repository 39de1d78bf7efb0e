"""Text to vectors, by a model in this process or an OpenAI-compatible endpoint."""

from memoryhub.inference.embedding.choice import EmbedderUnavailable
from memoryhub.inference.embedding.embedder import Embedder
from memoryhub.inference.embedding.provider import current, is_wanted, prepare

__all__ = ["Embedder", "EmbedderUnavailable", "current", "is_wanted", "prepare"]
