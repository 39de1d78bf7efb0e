"""Figures about a project's audit chain, kept ready for the console."""

from django.db import models

from memoryhub.core.models.projects import Project


class AuditTally(models.Model):
    """How many events of one kind one actor left on one day, in UTC."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    day = models.DateField()
    action = models.CharField(max_length=32)
    actor_kind = models.CharField(max_length=8)
    actor_name = models.CharField(max_length=255)
    key_id = models.CharField(max_length=64, default="")  # of an API key, since two may share a name
    level = models.SmallIntegerField()  # -1 for events that name no memory
    count = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "day", "action", "actor_kind", "actor_name", "key_id", "level"],
                name="one_tally",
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
