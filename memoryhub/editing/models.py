"""What reviewers decided."""

from django.db import models

from memoryhub.core.models import Person, Project


class Review(models.Model):
    """One decision on one item. It outlasts the memory, since the project's error rates count it."""

    class Decision(models.TextChoices):
        APPROVE = "approve"
        RECLASSIFY = "reclassify"
        REDACT = "redact"

    project = models.ForeignKey(Project, models.CASCADE)
    person = models.ForeignKey(Person, models.CASCADE)
    memory_id = models.UUIDField(db_index=True)
    event_id = models.BigIntegerField()  # the audit event, which has the reviewer and the reason
    at = models.DateTimeField()  # the memory's `reviewed_at`, for as long as this decision stands
    decision = models.CharField(max_length=10, choices=Decision)
    detected = models.SmallIntegerField(null=True)  # the level that detection gave, unless someone set it
    level = models.SmallIntegerField()  # after the decision
    sampled = models.BooleanField(default=False)  # drawn at random, and not for being in doubt
    before = models.JSONField(default=list)  # for each memory, its id and what an undo puts back

    @property
    def can_be_undone(self) -> bool:
        return self.decision != self.Decision.REDACT
