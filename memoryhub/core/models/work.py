"""Work still to do, and replies that may be asked for again."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryhub.core.models.people import Person
from memoryhub.core.models.projects import Project


class Job(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, null=True)
    kind = models.CharField(max_length=32)
    payload = models.JSONField(default=dict)  # ids and counts, never text
    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    priority = models.SmallIntegerField(default=0)  # lower runs first
    awaits_llm = models.BooleanField(default=False, db_default=False)  # its next step calls the LLM
    attempts = models.SmallIntegerField(default=0)
    error = models.TextField(default="")
    run_after = models.DateTimeField(default=timezone.now)  # while running: when the lease runs out
    lease = models.UUIDField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["awaits_llm", "project", "priority", "run_after"],
                condition=Q(finished_at=None),
                name="open_job_by_turn",
            ),
            models.Index(fields=["project", "status", "created_at"], name="job_by_status"),
        ]


class Sweep(models.Model):
    """The last run of one periodic sweep, and when an infrequent one is due next."""

    name = models.CharField(primary_key=True, max_length=32)
    due_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    counts = models.JSONField(default=dict)
    error = models.TextField(default="")


class StoredReply(models.Model):
    """The reply to a write that carried an Idempotency-Key."""

    digest = models.BinaryField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, null=True)
    request_digest = models.BinaryField()
    sealed = models.BinaryField(null=True)  # emptied when a memory in it is forgotten
    memory_ids = ArrayField(models.UUIDField(), default=list)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class LlmUsage(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    day = models.DateField()
    purpose = models.CharField(max_length=32)
    calls = models.BigIntegerField(default=0)
    prompt_tokens = models.BigIntegerField(default=0)
    completion_tokens = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day", "purpose"], name="one_llm_tally")]
