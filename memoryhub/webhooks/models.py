"""Where a project's events are sent, and the log of what was."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryhub.core.models.projects import Project


class Webhook(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE)
    sealed = models.BinaryField()  # the URL, which may hold a token, and the signing secrets
    events = ArrayField(models.CharField(max_length=32))
    enabled = models.BooleanField(default=True)
    since = models.DateTimeField(default=timezone.now)  # earlier events are not sent
    heard = models.BigIntegerField(default=0)  # the last place in the audit chain that was looked at
    resting_until = models.DateTimeField(default=timezone.now)  # after a failure, nothing is sent till then
    created_at = models.DateTimeField(default=timezone.now)


class Delivery(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid4)
    webhook = models.ForeignKey(Webhook, models.CASCADE, db_index=False)
    event = models.CharField(max_length=32)
    data = models.JSONField(default=dict)  # ids and counts, never text
    occurred_at = models.DateTimeField(default=timezone.now)
    status = models.CharField(max_length=9, choices=Status, default=Status.PENDING)
    failures = models.SmallIntegerField(default=0)  # since it was queued, or queued again by hand
    attempts = models.JSONField(default=list)  # {"at", "status", "error", "ms"}
    next_attempt_at = models.DateTimeField(default=timezone.now, null=True)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "occurred_at", "id"], name="delivery_by_time"),
            models.Index(
                fields=["webhook", "next_attempt_at"], condition=Q(status="pending"), name="delivery_by_turn"
            ),
        ]
