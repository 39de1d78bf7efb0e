"""What learning facts keeps beside the facts: counts, questions asked, feedback and its results."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from memoryhub.core.models.memories import Memory
from memoryhub.core.models.people import Session
from memoryhub.core.models.projects import Project


class Sighting(models.Model):
    """A message raised a topic, a name or a number, which is known here only by its keyed hash."""

    message = models.ForeignKey(Memory, models.CASCADE)
    digest = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "message"], name="one_sighting")]


class Asked(models.Model):
    """A question that a session has been given, and is not given again."""

    session = models.ForeignKey(Session, models.CASCADE, db_index=False)
    fact = models.ForeignKey(Memory, models.CASCADE)
    reason = models.CharField(max_length=16)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "fact", "reason"], name="asked_once")]


class Feedback(models.Model):
    """One sample for calibration. It names neither the fact nor its person."""

    id = models.UUIDField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    decay = models.CharField(max_length=16)
    verdict = models.CharField(max_length=8)
    age = models.FloatField()  # seconds since the fact was last reinforced
    length = models.IntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["project", "decay", "created_at"], name="feedback_by_age")]


class Calibration(models.Model):
    """One move of a decay class's T or τ, in seconds."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE)
    decay = models.CharField(max_length=16)
    before = models.FloatField()
    after = models.FloatField()
    samples = models.IntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)
