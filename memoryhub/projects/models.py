"""Figures kept ready, so that a console page costs the same however much is stored."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryhub.core.models.projects import Project


class Usage(models.Model):
    """One project's requests of one kind, in one minute or one hour."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    seconds = models.IntegerField()
    start = models.DateTimeField()
    operation = models.CharField(max_length=8)
    errors = models.BigIntegerField()
    buckets = ArrayField(models.BigIntegerField())  # counts by duration, as in runtime.meter

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "seconds", "start", "operation"], name="one_usage")
        ]


class ProjectStatistics(models.Model):
    """The last count of a project's people and memories."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    people = models.BigIntegerField()
    memories = models.JSONField()  # rows of kind, level and count
    taken_at = models.DateTimeField()
    due_at = models.DateTimeField()  # the longer a count takes, the longer it stands
    wanted = models.BooleanField(default=False)

    class Meta:
        db_table = "memoryhub_census"
