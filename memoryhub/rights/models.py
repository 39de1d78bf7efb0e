"""The register of requests. A row names its person by id alone, because it outlives an erasure."""

from datetime import date
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryhub.core.models.projects import Project


class RightsRequest(models.Model):
    class Kind(models.TextChoices):
        ACCESS = "access"
        ERASURE = "erasure"
        CORRECTION = "correction"
        RESTRICTION = "restriction"

    class Channel(models.TextChoices):
        PORTAL = "portal"
        API = "api"
        LETTER = "letter"  # or an e-mail or a call: anything that staff record by hand
        CONSOLE = "console"  # staff acted, and no request had been recorded

    class State(models.TextChoices):
        OPEN = "open"
        HELD = "held"  # an erasure that waits for a legal hold
        DONE = "done"
        REFUSED = "refused"
        WITHDRAWN = "withdrawn"

    class Outcome(models.TextChoices):
        EXPORTED = "exported"
        COLLECTED = "collected"
        ERASED = "erased"
        FORGOTTEN = "forgotten"  # memories were deleted, and the person stays
        CORRECTED = "corrected"
        RESTRICTED = "restricted"
        ANSWERED = "answered"
        NOTHING_HELD = "nothing_held"
        REFUSED = "refused"
        WITHDRAWN = "withdrawn"

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.PROTECT, db_index=False)
    person_id = models.UUIDField(null=True)  # null if nobody had the `user_id`
    person_digest = models.BinaryField()
    kind = models.CharField(max_length=16, choices=Kind)
    channel = models.CharField(max_length=16, choices=Channel)
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    outcome = models.CharField(max_length=16, choices=Outcome, default="")
    owner = models.CharField(max_length=255, default="")  # a staff account's name
    sealed_note = models.BinaryField(null=True)  # under the project's key
    received_at = models.DateTimeField(default=timezone.now)
    received_on = models.DateField(null=True)  # if staff gave only a day, which is the same in every zone
    due_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    closed_by = models.CharField(max_length=255, default="")
    changed_at = models.DateTimeField(default=timezone.now)
    overdue_announced = models.BooleanField(default=False)
    # Of a held erasure: the controls that the person gets back if it is withdrawn.
    controls_before = models.JSONField(default=dict)

    link_digest = models.BinaryField(null=True)
    link_epoch = models.UUIDField(null=True)  # the person's, so that a restore revives no link
    link_expires_at = models.DateTimeField(null=True)
    collected_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "received_at", "id"], name="request_by_time"),
            models.Index(fields=["project", "kind", "received_at", "id"], name="request_by_kind"),
            models.Index(fields=["person_id"], name="request_by_person"),
            models.Index(fields=["project", "person_digest", "received_at"], name="request_by_user_id"),
            models.Index(
                fields=["project", "due_at", "id"], condition=Q(closed_at=None), name="open_request"
            ),
            models.Index(fields=["link_digest"], condition=Q(link_digest__isnull=False), name="request_link"),
        ]

    @property
    def day_received(self) -> date:
        return self.received_on or timezone.localdate(self.received_at)

    @property
    def overdue(self) -> bool:
        return self.closed_at is None and self.due_at < timezone.now()

    @property
    def late(self) -> bool:
        return self.closed_at is not None and self.due_at < self.closed_at
