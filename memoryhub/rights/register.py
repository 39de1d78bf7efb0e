"""Keeps the register of requests. Every change to a row goes through `save`, in its cause's transaction."""

from base64 import b64decode, b64encode
from datetime import date, datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.core import actors, audit, ledger, live, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import Project
from memoryhub.core.people import Subject
from memoryhub.rights.models import RightsRequest

Kind, Channel = RightsRequest.Kind, RightsRequest.Channel
State, Outcome = RightsRequest.State, RightsRequest.Outcome
Step = Literal["opened", "changed", "closed", "served", "overdue"]  # "served" is opened and closed at once

_CHANNELS = {"person": Channel.PORTAL, "key": Channel.API, "device": Channel.API}
_SERVED = {
    Kind.ACCESS: Outcome.EXPORTED,
    Kind.ERASURE: Outcome.FORGOTTEN,
    Kind.CORRECTION: Outcome.CORRECTED,
    Kind.RESTRICTION: Outcome.RESTRICTED,
}
_ENDINGS: dict[str, str] = {Outcome.REFUSED: State.REFUSED, Outcome.WITHDRAWN: State.WITHDRAWN}
_ONE_SITTING = timedelta(hours=1)
_MANY_A_SITTING = (Kind.CORRECTION, Kind.ERASURE)
_BATCH = 500


def draft(actor: Actor, kind: str, digest: bytes, received_at: datetime | None = None) -> RightsRequest:
    """A new row, not yet saved, with the project's deadline."""
    received_at = received_at or timezone.now()
    return RightsRequest(
        project_id=actor.project_id,
        person_digest=digest,
        kind=kind,
        channel=_CHANNELS.get(actor.kind, Channel.CONSOLE),
        owner=actor.name if actor.kind == "staff" else "",
        received_at=received_at,
        due_at=received_at + timedelta(seconds=actor.policy.request_deadline),
    )


def draft_for(subject: Subject, kind: str) -> RightsRequest:
    row = draft(subject.actor, kind, bytes(subject.person.digest))
    row.person_id = subject.id
    return row


def of_person(subject: Subject) -> QuerySet[RightsRequest]:
    """With those that were recorded under their `user_id` before anything was stored of them."""
    rows = RightsRequest.objects.filter(
        project_id=subject.actor.project_id, person_digest=subject.person.digest
    )
    return rows.filter(person_id=subject.id) | rows.filter(person_id=None)


def pending(subject: Subject, kind: str) -> list[RightsRequest]:
    """Inside `people.lock`. The person's open requests of one kind, oldest first."""
    rows = list(
        of_person(subject).filter(kind=kind, closed_at=None).order_by("received_at").select_for_update()
    )
    for row in rows:
        row.person_id = subject.id
    return rows


def note_served(subject: Subject, kind: RightsRequest.Kind) -> None:
    """Record a right that the portal or the API met at once.

    The corrections of one sitting share a row, and so do its deletions.
    """
    if subject.actor.kind not in _CHANNELS:
        return
    row = draft_for(subject, kind)
    recent = of_person(subject).filter(
        outcome=_SERVED[kind], channel=row.channel, received_at__gt=row.received_at - _ONE_SITTING
    )
    if kind not in _MANY_A_SITTING or not recent.exists():
        close(subject.actor, row, _SERVED[kind])


def close(actor: Actor, row: RightsRequest, outcome: str) -> None:
    row.state, row.outcome = _ENDINGS.get(outcome, State.DONE), outcome
    row.closed_at, row.closed_by = timezone.now(), actor.name
    row.link_digest, row.controls_before = None, {}
    save(actor, row, "served" if row._state.adding else "closed")


def save(actor: Actor, row: RightsRequest, step: Step | None = None) -> None:
    """Store the row, with the audit event that webhooks follow."""
    step = step or ("opened" if row._state.adding else "changed")
    row.changed_at = timezone.now()
    row.save(force_insert=row._state.adding)
    audit.record(
        actor,
        "request",
        person_id=row.person_id,
        request=str(row.id),
        step=step,
        kind=str(row.kind),
        state=str(row.state),
        outcome=str(row.outcome) or None,
        due_at=row.due_at.isoformat(),
    )
    ledger.note(actor, "request", row=_as_entry(row))  # A restore must neither lose a request nor reopen one.
    live.changed(row.project_id)


def note_of(row: RightsRequest) -> str:
    if row.sealed_note is None:
        return ""
    return vault.project_key(row.project_id).unseal(row.sealed_note, "request.note", row.id).decode()


def set_note(row: RightsRequest, note: str) -> None:
    key = vault.project_key(row.project_id)
    row.sealed_note = key.seal(note.encode(), "request.note", row.id) if note else None


def sweep() -> dict[str, int]:
    """Announce each request once, when its deadline has passed."""
    due = RightsRequest.objects.filter(closed_at=None, overdue_announced=False, due_at__lt=timezone.now())
    with transaction.atomic():
        rows = list(due.select_related("project").select_for_update(of=["self"], skip_locked=True)[:_BATCH])
        for row in rows:
            row.overdue_announced = True
            save(actors.system(row.project), row, "overdue")
    return {"requests": len(rows)}


def save_again(entry: dict[str, Any]) -> None:
    """After a restore, bring a row up to what the ledger says, unless the database has something later."""
    values: dict[str, Any] = {}
    for name, value in entry["row"].items():
        if name in _BYTES:
            values[name] = value and b64decode(value)
        else:
            values[name] = _FIELDS[name].to_python(value)
    request_id = values.pop("id")
    is_stale = RightsRequest.objects.filter(id=request_id, changed_at__gte=values["changed_at"]).exists()
    if not is_stale and Project.objects.filter(id=values["project_id"]).exists():
        RightsRequest.objects.update_or_create(values | {"link_digest": None}, id=request_id)


_FIELDS = {field.attname: field for field in RightsRequest._meta.concrete_fields}
_BYTES = ("person_digest", "sealed_note")
_LINK = ("link_digest", "link_epoch", "link_expires_at")  # A restore voids every link.


def _as_entry(row: RightsRequest) -> dict[str, Any]:
    entry = {name: getattr(row, name) for name in _FIELDS if name not in _LINK}
    for name, value in entry.items():
        if name in _BYTES:
            entry[name] = value and b64encode(value).decode()
        elif isinstance(value, date | UUID):
            entry[name] = str(value)
    return entry
