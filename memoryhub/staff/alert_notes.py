"""Reviewers' notes on alerts, and the sign-off that closes one.

If the alert is about a person, the note is encrypted under their key, so that it goes with their erasure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import IntegrityError, transaction

from memoryhub.core import audit, live, people, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent
from memoryhub.crypto.datakey import DataKey
from memoryhub.errors import Conflict, Invalid
from memoryhub.staff import alerts
from memoryhub.staff.models import AlertNote

MAX_NOTE = 1_000


@dataclass(frozen=True)
class Note:
    row: AlertNote
    text: str | None  # None once its person is erased
    is_own: bool  # written by whoever caused the alert


@dataclass
class FollowUp:
    notes: list[Note] = field(default_factory=list)  # oldest first

    @property
    def sign_off(self) -> Note | None:
        return next((note for note in self.notes if note.row.signs_off), None)

    @property
    def latest_text(self) -> str:
        return next((note.text for note in reversed(self.notes) if note.text), "")


@transaction.atomic
def add(actor: Actor, alert_id: int, text: str, *, signs_off: bool = False) -> None:
    """A sign-off needs no text. An alert takes one sign-off, and any number of notes."""
    alert, text = alerts.get(actor, alert_id), text.strip()
    if len(text) > MAX_NOTE or not (text or signs_off):
        raise Invalid(f"Give a note of at most {MAX_NOTE} characters.", field="note")
    note = AlertNote(
        project_id=actor.project_id,
        alert_id=alert.id,
        author_id=actor.id,
        author_name=actor.name,
        signs_off=signs_off,
    )
    if text:
        subjects = people.among(actor, [alert.person_id])
        key = subjects[0].key if subjects else vault.project_key(actor.project_id)
        note.under_person_key = bool(subjects)
        note.sealed = key.seal(text.encode(), "alert.note", str(alert.id))
    try:
        note.save()
    except IntegrityError:
        raise Conflict("The alert is signed off already.") from None
    audit.record(actor, "alert_sign_off" if signs_off else "alert_note", alert=alert.id)
    live.changed(actor.project_id)


def follow_ups(actor: Actor, of: Sequence[AuditEvent]) -> dict[int, FollowUp]:
    """By the id of each alert."""
    actor.require("review")
    by_id = {alert.id: alert for alert in of}
    rows = list(AlertNote.objects.filter(project_id=actor.project_id, alert_id__in=by_id).order_by("id"))
    subjects = people.among(actor, {by_id[row.alert_id].person_id for row in rows if row.under_person_key})
    person_keys: dict[object, DataKey] = {subject.id: subject.key for subject in subjects}
    project_key = vault.project_key(actor.project_id)
    found = {alert_id: FollowUp() for alert_id in by_id}
    for row in rows:
        alert = by_id[row.alert_id]
        key = person_keys.get(alert.person_id) if row.under_person_key else project_key
        found[alert.id].notes.append(Note(row, _text(row, key), row.author_id == alert.actor_id))
    return found


def _text(note: AlertNote, key: DataKey | None) -> str | None:
    if key is None:
        return None
    return key.unseal(note.sealed, "alert.note", str(note.alert_id)).decode() if note.sealed else ""
