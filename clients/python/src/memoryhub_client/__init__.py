"""A client for MemoryHub. Adapters are in `memoryhub_client.langgraph` and `memoryhub_client.agents`."""

from memoryhub_client.client import AsyncMemoryHub, MemoryHub
from memoryhub_client.errors import (
    APIError,
    Conflict,
    Forbidden,
    Invalid,
    MemoryHubError,
    NotFound,
    RateLimited,
    Unauthenticated,
    Unreachable,
)

__all__ = [
    "APIError",
    "AsyncMemoryHub",
    "Conflict",
    "Forbidden",
    "Invalid",
    "MemoryHub",
    "MemoryHubError",
    "NotFound",
    "RateLimited",
    "Unauthenticated",
    "Unreachable",
]
