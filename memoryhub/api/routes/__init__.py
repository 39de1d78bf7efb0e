"""Importing a module registers its operations. Its name is their tag in the API reference."""

from memoryhub.api.routes import (
    context,
    detection,
    episodes,
    facts,
    imports,
    jobs,
    learning,
    messages,
    portal,
    project,
    recall,
    sessions,
    sync,
    tools,
    users,
    webhooks,
)

__all__ = [
    "context",
    "detection",
    "episodes",
    "facts",
    "imports",
    "jobs",
    "learning",
    "messages",
    "portal",
    "project",
    "recall",
    "sessions",
    "sync",
    "tools",
    "users",
    "webhooks",
]
