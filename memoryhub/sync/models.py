"""A person's devices, and what they have sent already."""

from django.db import models
from django.utils import timezone

from memoryhub.core.models.people import Person


class PushedChange(models.Model):
    """The outcome of one change from a device, so that sending it again does nothing."""

    digest = models.BinaryField(primary_key=True)
    person = models.ForeignKey(Person, models.CASCADE)
    memory_id = models.UUIDField()
    outcome = models.CharField(max_length=16)
    version = models.IntegerField()
    lost = models.JSONField(default=list)  # places in the patch
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
