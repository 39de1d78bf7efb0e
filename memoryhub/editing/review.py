"""What a reviewer, or the person themselves, may do to one sensitive memory."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, disclosure, ledger, people, records
from memoryhub.core.actors import Actor
from memoryhub.core.classification import DECLARED
from memoryhub.core.disclosure import View
from memoryhub.core.models import AuditEvent, Kind, Link, Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.editing import edits, redacting
from memoryhub.errors import Forbidden, Invalid, Throttled
from memoryhub.facts import slots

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


def reclassify(actor: Actor, memory_id: UUID, level: int, category: str = "") -> None:
    """The level holds through later changes of policy, until the text is edited.

    A raise reaches whatever gives the memory away. Lowering a message reaches the facts that only it taught.
    `category` is what a sensitive or restricted memory is then listed under.
    """
    if actor.kind != "person":
        _require_reviewer(actor)
    if level not in range(4):
        raise Invalid("sensitivity must be a level from 0 to 3.", field="sensitivity")
    if category and category not in actor.policy.categories:
        raise Invalid("category is not one of this project's.", field="category")
    with people.lock(actor, people.owner_of(actor, memory_id)) as subject:
        (record,) = records.load(subject, [disclosure.reachable(subject, memory_id)])
        record.row.reviewed_at = timezone.now()
        is_lowered = level < record.row.level
        taught = _taught_alone(subject, record.row) if is_lowered else []
        if category and level > 1:
            record.body.chosen_category = category
            record.row.categories = sorted({*record.row.categories, category})  # for the audit event
        edits.apply(subject, record, {"sensitivity": level})
        still_above = subject.memories.filter(
            id__in=[fact.row.id for fact in taught], level__gt=max(level, 1)
        )
        for fact in records.load(subject, still_above):
            fact.row.reviewed_at = timezone.now()
            edits.apply(subject, fact, {"sensitivity": max(level, 1)})


def redact(actor: Actor, memory_id: UUID) -> None:
    """Mask a memory for good: its spans, or all its text if it is restricted as a whole."""
    _require_reviewer(actor)
    with people.lock(actor, people.owner_of(actor, memory_id)) as subject:
        subject.refuse_if_held()
        row = disclosure.reachable(subject, memory_id)
        planned = redacting.plan(subject, row)
        audit.record(subject, "redact", [row, *planned.redacted])
        # Facts go by id too, as a backup may have them and lack the memory that was chosen.
        holding = [each.record.row for each in planned.holders if each.record.row.kind == Kind.FACT]
        ids = [str(each.id) for each in (row, *planned.drawn, *(a for a in holding if a.floor <= 1))]
        ledger.note(
            subject, "redact", ids=ids, chosen=str(row.id), blanked=[str(a.id) for a in planned.blanked]
        )
        redacting.carry_out(subject, planned)


def _taught_alone(subject: Subject, message: Memory) -> list[Record]:
    """The facts that are sensitive only as this message was, and that nobody has judged."""
    facts = subject.memories.filter(kind=Kind.FACT, source_links__source=message, reviewed_at=None)
    elsewhere = Link.objects.filter(derived__in=facts).exclude(source=message).values("derived")
    rows = facts.exclude(id__in=elsewhere).filter(categories__contained_by=message.categories)
    own = [row for row in rows if DECLARED not in row.gates and all(a.source for a in slots.events_of(row))]
    return records.load(subject, own)


def _require_reviewer(actor: Actor) -> None:
    if not actor.can("review"):
        raise Forbidden("Only a reviewer can do this.")


def _limit_reveals(actor: Actor) -> None:
    hour_ago = timezone.now() - timedelta(hours=1)
    recent = AuditEvent.objects.filter(project_id=actor.project_id, at__gt=hour_ago)
    if recent.filter(action="reveal", actor_kind=actor.kind, actor_id=actor.id).count() >= REVEALS_PER_HOUR:
        audit.record(actor, "refusal", operation="reveal", code="rate_limited")
        raise Throttled(f"A reviewer may reveal {REVEALS_PER_HOUR} items an hour.")
