"""The legal holds that are in place, and what lifting one would delete."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memoryhub.core import audit, people
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, Person, State
from memoryhub.core.people import Subject
from memoryhub.projects.redaction import name_of
from memoryhub.rights import expiry


@dataclass(frozen=True)
class OpenHold:
    person_id: UUID
    name: str  # the masked `user_id`
    erasure_waiting: bool
    # These three come from the audit trail, and are empty if a restore has lost the event.
    placed_at: datetime | None = None
    placed_by: str = ""
    grounds: str = ""  # for reviewers only


def in_place(actor: Actor, person_id: UUID | None = None) -> list[OpenHold]:
    """The project's holds, or one person's. Oldest first."""
    held = Person.objects.filter(project_id=actor.project_id, legal_hold=True)
    if person_id:
        held = held.filter(id=person_id)
    subjects = people.among(actor, held.values_list("id", flat=True), keyless_too=True)
    if not subjects:
        return []
    events = AuditEvent.objects.filter(
        project_id=actor.project_id, action="legal_hold", person_id__in=[each.id for each in subjects]
    )
    latest = {event.person_id: event for event in events.order_by("at", "id")}
    holds = [_described(subject, latest.get(subject.id)) for subject in subjects]
    return sorted(holds, key=lambda hold: hold.placed_at.timestamp() if hold.placed_at else 0)


def kept_past_their_time(subject: Subject) -> int:
    """How many memories only the hold is keeping."""
    person, stored = subject.person, subject.memories.exclude(state=State.MARKER)
    beyond = expiry.beyond_limits(subject, keep_days=person.keep_days, keep_count=person.keep_count)
    now = timezone.now()
    return stored.filter(
        Q(expires_at__lte=now) | Q(held_until__lte=now) | Q(id__in=beyond.values("id"))
    ).count()


def _described(subject: Subject, event: AuditEvent | None) -> OpenHold:
    name, waiting = name_of(subject), subject.person.erasure_requested
    if event is None or not event.detail["held"]:
        return OpenHold(subject.id, name, waiting)
    grounds = audit.reason_for_reviewers(subject, event) if subject.actor.can("review") else ""
    return OpenHold(subject.id, name, waiting, event.at, event.actor_name, grounds)
