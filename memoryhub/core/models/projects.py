"""Tenants and their API keys."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from memoryhub.core.models.sql import Columns, fetch_often


class Project(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    name = models.CharField(max_length=255, unique=True)
    policy = models.JSONField(default=dict)  # only what differs from the defaults in core.policy
    created_at = models.DateTimeField(default=timezone.now)


class ApiKeyManager(models.Manager["ApiKey"]):
    def by_digest(self, digest: bytes) -> "ApiKey | None":
        """With its project."""
        found = fetch_often(
            f"SELECT {_KEY.sql}, {_PROJECT.sql} FROM memoryhub_apikey"
            " JOIN memoryhub_project ON memoryhub_project.id = project_id WHERE digest = %s",
            [digest],
        )
        if not found:
            return None
        key = _KEY.build(found[0][: _KEY.count])
        key.project = _PROJECT.build(found[0][_KEY.count :])
        return key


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
