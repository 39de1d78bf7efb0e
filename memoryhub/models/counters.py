"""Figures kept ready, so that a console page costs the same however much is stored."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryhub.models.projects import Project


class Usage(models.Model):
    """One project's requests of one kind, in one minute or one hour."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    seconds = models.IntegerField()
    start = models.DateTimeField()
    operation = models.CharField(max_length=8)
    errors = models.BigIntegerField()
    buckets = ArrayField(models.BigIntegerField())  # counts by duration, as in telemetry.meter

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "seconds", "start", "operation"], name="one_usage")
        ]


class Census(models.Model):
    """The last count of a project's people and memories."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    people = models.BigIntegerField()
    memories = models.JSONField()  # rows of kind, level and count
    taken_at = models.DateTimeField()
    due_at = models.DateTimeField()  # the longer a count takes, the longer it stands
    wanted = models.BooleanField(default=False)


class AuditTally(models.Model):
    """How many events of one kind one actor left on one day, in UTC."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    day = models.DateField()
    action = models.CharField(max_length=32)
    actor_kind = models.CharField(max_length=8)
    actor_name = models.CharField(max_length=255)
    level = models.SmallIntegerField()
    count = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "day", "action", "actor_kind", "actor_name", "level"], name="one_tally"
            )
        ]


class AuditState(models.Model):
    """How far a project's chain has been tallied, and what its last full check found."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    tallied = models.BigIntegerField(default=0)
    checked_at = models.DateTimeField(null=True)
    checked = models.BigIntegerField(default=0)
    restores = models.IntegerField(default=0)
    fault = models.TextField(default="")
