"""Asks any OpenAI-compatible endpoint for JSON. Call it outside transactions, with masked text only."""

from memoryhub.inference.llm.client import Endpoint, Reply, ask_json, configured
from memoryhub.inference.llm.errors import LLMError, Usage

__all__ = ["Endpoint", "LLMError", "Reply", "Usage", "ask_json", "configured"]
