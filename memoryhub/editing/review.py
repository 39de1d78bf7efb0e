"""What a reviewer, or the person themselves, may do to one sensitive memory."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, disclosure, ledger, people, records, storing, tellings
from memoryhub.core.actors import Actor
from memoryhub.core.bodies import MENTION_MASK
from memoryhub.core.disclosure import View
from memoryhub.core.models import AuditEvent, Kind, Link
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.editing import edits
from memoryhub.errors import Forbidden, Invalid, Throttled
from memoryhub.sensitivity.masking import FULL_MASK
from memoryhub.shapes import forms

REVEALS_PER_HOUR = 60
MAX_REASON = 500


def reveal(actor: Actor, memory_id: UUID, reason: str = "") -> View:
    """One memory, unmasked. A reviewer gives a reason, which the person will see."""
    if actor.kind != "person":
        _require_reviewer(actor)
        if not 0 < len(reason.strip()) <= MAX_REASON:
            raise Invalid(f"Give a reason of at most {MAX_REASON} characters.", field="reason")
        _limit_reveals(actor)
    subject = people.get_or_404(actor, people.owner_of(actor, memory_id))
    (view,) = disclosure.unmasked(subject, [disclosure.reachable(subject, memory_id)])
    audit.record(subject, "reveal", [view.row], reason=reason.strip())
    return view


def approve(actor: Actor, memory_id: UUID) -> None:
    _require_reviewer(actor)
    with people.lock(actor, people.owner_of(actor, memory_id)) as subject:
        subject.memories.filter(id=memory_id).update(reviewed_at=timezone.now())
        audit.record(subject, "approve", [disclosure.reachable(subject, memory_id)])


def reopen(actor: Actor, memory_id: UUID) -> None:
    """Take an approval back."""
    _require_reviewer(actor)
    with people.lock(actor, people.owner_of(actor, memory_id)) as subject:
        subject.memories.filter(id=memory_id).update(reviewed_at=None)
        audit.record(subject, "reopen", [disclosure.reachable(subject, memory_id)])


def reclassify(actor: Actor, memory_id: UUID, level: int) -> None:
    """The level holds through later changes of policy, until the text is edited."""
    if actor.kind != "person":
        _require_reviewer(actor)
    if level not in range(4):
        raise Invalid("sensitivity must be a level from 0 to 3.", field="sensitivity")
    with people.lock(actor, people.owner_of(actor, memory_id)) as subject:
        (record,) = records.load(subject, [disclosure.reachable(subject, memory_id)])
        record.row.reviewed_at = timezone.now()
        edits.apply(subject, record, {"sensitivity": level})


def redact(actor: Actor, memory_id: UUID) -> None:
    """Mask a memory for good: its spans, or all its text if it is restricted as a whole."""
    _require_reviewer(actor)
    with people.lock(actor, people.owner_of(actor, memory_id)) as subject:
        subject.refuse_if_held()
        row = disclosure.reachable(subject, memory_id)
        audit.record(subject, "redact", [row])
        derived = subject.memories.filter(source_links__source=row, level__gte=2)
        ids = [str(each.id) for each in (row, *derived)]
        redact_rows(subject, ids)
        ledger.note(subject, "redact", ids=ids)


def redact_rows(subject: Subject, ids: list[str]) -> None:
    found = records.load(subject, subject.memories.filter(id__in=ids))
    for record in found:
        _mask_for_good(record)
        records.grade(subject, record, refuse=False)
    storing.save(subject, found)
    storing.drop_stored_replies(subject, [record.row.id for record in found])
    Link.objects.filter(source__id__in=ids).update(sealed_quote=None)


def _mask_for_good(record: Record) -> None:
    row, body = record.row, record.body
    body.fields = body.masked(lambda mark: mark.category != MENTION_MASK)
    if row.floor > 1:
        kept: tuple[str, ...] = (
            "role",
            "session_id",
            "agent_id",
            "external_id",
            "tool_call_id",
            "method",
            "language",
        )
        kept += (tellings.ALSO_TOLD,) if row.kind == Kind.FACT else ()
        blank = disclosure.BLANK[Kind(row.kind)] | ({"goal": FULL_MASK} if row.kind == Kind.EPISODE else {})
        blank |= forms.shape_members(body.fields)
        body.fields = blank | {name: value for name, value in body.fields.items() if name in kept}
    body.known, body.topics, body.mention_masks = {}, [], {}
    body.redacted = sorted({*body.redacted, *row.categories})
    row.declared, row.reviewed_at = None, timezone.now()


def _require_reviewer(actor: Actor) -> None:
    if not actor.can("review"):
        raise Forbidden("Only a reviewer can do this.")


def _limit_reveals(actor: Actor) -> None:
    hour_ago = timezone.now() - timedelta(hours=1)
    recent = AuditEvent.objects.filter(project_id=actor.project_id, at__gt=hour_ago)
    if recent.filter(action="reveal", actor_kind=actor.kind, actor_id=actor.id).count() >= REVEALS_PER_HOUR:
        audit.record(actor, "refusal", operation="reveal", code="rate_limited")
        raise Throttled(f"A reviewer may reveal {REVEALS_PER_HOUR} items an hour.")
