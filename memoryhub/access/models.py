"""How a person gets into the portal. Tokens and passwords are stored hashed."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from memoryhub.core.models.people import Person


class PortalToken(models.Model):
    class Purpose(models.TextChoices):
        LINK = "link"  # traded once for a visit
        VISIT = "visit"  # the cookie of one signed-in browser

    id = models.UUIDField(primary_key=True, default=uuid4)
    person = models.ForeignKey(Person, models.CASCADE)
    purpose = models.CharField(max_length=8, choices=Purpose)
    digest = models.BinaryField(unique=True)
    epoch = models.UUIDField()  # the person's, so that a restore brings no spent token back to life
    expires_at = models.DateTimeField(db_index=True)


class PortalPassword(models.Model):
    person = models.OneToOneField(Person, models.CASCADE, primary_key=True)
    hash = models.CharField(max_length=255)


class Device(models.Model):
    id = models.UUIDField(primary_key=True)  # a keyed hash of the caller's `device_id`
    person = models.ForeignKey(Person, models.CASCADE)
    # Its id and name; null when only its revocation outlived a restore.
    sealed = models.BinaryField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)
