"""Tenants and their API keys."""

from typing import Any
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from memoryhub.core.models.sql import Columns, Row, fetch_often


class Project(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    name = models.CharField(max_length=255, unique=True)
    policy = models.JSONField(default=dict)  # only what differs from the defaults in core.policy
    created_at = models.DateTimeField(default=timezone.now)


def first_with_project(columns: Columns[Row], table: str, condition: str, *values: Any) -> Row | None:
    """A row of `table`, with its `project` from the same statement."""
    found = fetch_often(
        f"SELECT {columns.sql}, {_PROJECT.sql} FROM {table}"
        f" JOIN memoryhub_project ON memoryhub_project.id = project_id WHERE {condition}",
        values,
    )
    if not found:
        return None
    row: Any = columns.build(found[0][: columns.count])
    row.project = _PROJECT.build(found[0][columns.count :])
    return row


class ApiKeyManager(models.Manager["ApiKey"]):
    def by_digest(self, digest: bytes) -> "ApiKey | None":
        """With its project."""
        return first_with_project(_KEY, "memoryhub_apikey", "digest = %s", digest)


class ApiKey(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE)
    name = models.CharField(max_length=255)
    prefix = models.CharField(max_length=16)
    digest = models.BinaryField(unique=True)
    scopes = ArrayField(models.CharField(max_length=16))
    clearance = models.SmallIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = ApiKeyManager()


_KEY = Columns(ApiKey)
_PROJECT = Columns(Project)
