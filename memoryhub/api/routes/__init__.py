"""Importing a module registers its operations. Its name is their tag in the API reference."""

from memoryhub.api.routes import (
    detection,
    episodes,
    facts,
    jobs,
    messages,
    portal,
    project,
    recall,
    sessions,
    users,
    webhooks,
)

__all__ = [
    "detection",
    "episodes",
    "facts",
    "jobs",
    "messages",
    "portal",
    "project",
    "recall",
    "sessions",
    "users",
    "webhooks",
]
