"""Importing a module registers its operations. Its name is their tag in the API reference."""

from memoryhub.api.routes import detection, facts, jobs, messages, portal, project, sessions, users, webhooks

__all__ = ["detection", "facts", "jobs", "messages", "portal", "project", "sessions", "users", "webhooks"]
