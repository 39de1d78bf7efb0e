"""Importing a module registers its operations. Its name is their tag in the API reference."""

from memoryhub.api.routes import (
    detection,
    episodes,
    facts,
    imports,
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
    "imports",
    "jobs",
    "messages",
    "portal",
    "project",
    "recall",
    "sessions",
    "users",
    "webhooks",
]
