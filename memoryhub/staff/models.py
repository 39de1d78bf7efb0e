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


class AlertNote(models.Model):
    """What a reviewer said of an alert. It is never edited or deleted."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    alert_id = models.BigIntegerField()  # the audit event
    at = models.DateTimeField(default=timezone.now)
    author_id = models.CharField(max_length=64)
    author_name = models.CharField(max_length=255)
    signs_off = models.BooleanField(default=False)
    sealed = models.BinaryField(null=True)  # the text, if there is any
    under_person_key = models.BooleanField(default=False)  # or else the project's

    class Meta:
        indexes = [models.Index(fields=["project", "alert_id"], name="note_by_alert")]
        constraints = [
            models.UniqueConstraint(
                fields=["alert_id"], condition=models.Q(signs_off=True), name="one_sign_off"
            )
        ]
