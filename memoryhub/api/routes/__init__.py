"""Importing a module registers its operations. Its name is their tag in the API reference."""

from memoryhub.api.routes import facts, jobs, messages, sessions, webhooks

__all__ = ["facts", "jobs", "messages", "sessions", "webhooks"]
