"""Who works in the console. Accounts are Django's; roles are per project."""

from uuid import uuid4

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from memoryhub.core.models.projects import Project


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    roles = ArrayField(models.CharField(max_length=16))
    changed_at = models.DateTimeField(default=timezone.now)
    alerts_seen = models.BigIntegerField(default=0)  # the newest audit event marked as seen

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "account"], name="one_membership")]


class Invitation(models.Model):
    """Deleted when it is accepted or withdrawn."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE)
    digest = models.BinaryField(unique=True)
    label = models.CharField(max_length=255)
    roles = ArrayField(models.CharField(max_length=16))
    invited_by = models.ForeignKey(Membership, models.CASCADE)
    expires_at = models.DateTimeField()
