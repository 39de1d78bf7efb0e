"""One short question for each fact that is pending, stale, doubtful or to be forgotten."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memoryhub.core import decay, disclosure, paging, people, phrasing, records
from memoryhub.core.access import Reader, Verdict
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Memory, Session, State
from memoryhub.core.models.memories import MemoryQuerySet
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject, Who
from memoryhub.core.phrasing import Reason
from memoryhub.facts.models import Asked
from memoryhub.language import Language, language_of

PER_REPLY = 2
LOW_CONFIDENCE = 0.65
_URGENCY: tuple[Reason, ...] = ("forget", "pending", "low_confidence", "stale")


@dataclass(frozen=True)
class Question:
    fact_id: UUID
    question: str
    reason: Reason
    view: View
    current: View | None = None  # what a pending fact would replace


def pick(
    subject: Subject,
    reader: Reader,
    session: Session | None,
    relevant: Iterable[Memory],
    language: str | None = None,
) -> list[Question]:
    """The questions for one reply. `relevant` is best first. A request to forget is always relevant."""
    reader = replace(reader, asking=True)
    rank = {bytes(row.slot_digest): at for at, row in reversed(list(enumerate(relevant))) if row.slot_digest}
    due = _due(subject).filter(Q(state=State.HIDDEN) | Q(slot_digest__in=list(rank)))
    rows = [row for row in due if reader.verdict(row) is Verdict.SHOWN]
    if rows and session:
        asked = set(Asked.objects.filter(session=session).values_list("fact_id", "reason"))
        rows = [row for row in rows if (row.id, _reason(row)) not in asked]
    rows.sort(key=lambda row: (_URGENCY.index(_reason(row)), rank.get(bytes(row.slot_digest or b""), 0)))
    return _worded(subject, reader, disclosure.sift(subject, reader, rows[:PER_REPLY]).views, language)


def note_asked(subject: Subject, session: Session | None, questions: Sequence[Question]) -> None:
    if session and questions:
        with people.lock_for_job(subject.id):  # so that none of them is deleted meanwhile
            reasons = {each.fact_id: each.reason for each in questions}
            alive = subject.memories.filter(id__in=reasons).values_list("id", flat=True)
            rows = [Asked(session=session, fact_id=fact_id, reason=reasons[fact_id]) for fact_id in alive]
            Asked.objects.bulk_create(rows, ignore_conflicts=True)


def listing(actor: Actor, who: Who, page: Paging, *, language: str | None = None) -> Page[Question]:
    """Every open question, oldest first. Listing them does not count as asking."""
    actor.require("read")
    subject = people.get(actor, who)
    if subject is None:
        return Page()
    reader = disclosure.reader_for(subject, asking=True)
    found = paging.memories(subject, _due(subject), ["created_at", "id"], page, "questions", reader=reader)
    worded = _worded(subject, reader, [view for view in found.items if not view.withheld], language)
    return Page(worded, found.cursor, found.withheld)


def _due(subject: Subject) -> MemoryQuerySet:
    now = timezone.now()
    doubtful = Q(confidence__lt=LOW_CONFIDENCE)
    for name in decay.LINEAR:
        floor_at = now - timedelta(seconds=decay.fades_after(name, subject.policy.decay_spans) or 0)
        doubtful |= Q(decay=name, pinned=False, is_note=False, reinforced_at__lte=floor_at)
    current = Q(state=State.ACTIVE, valid_from__lte=now) & (Q(valid_to=None) | Q(valid_to__gt=now))
    due = Q(state__in=(State.PENDING, State.HIDDEN)) | (current & doubtful)
    if subject.actor.kind == "key" and not subject.policy.include_implicit:
        due &= Q(implicit=False)
    return subject.memories.unexpired().filter(due, kind=Kind.FACT)


def _reason(row: Memory) -> Reason:
    if row.state != State.ACTIVE:
        return "forget" if row.state == State.HIDDEN else "pending"
    return "low_confidence" if row.confidence < LOW_CONFIDENCE else "stale"


def _worded(subject: Subject, reader: Reader, views: list[View], language: str | None) -> list[Question]:
    language = language or (last_language(subject) if views else None)
    return [_question(subject, reader, view, language or view.as_fact.language) for view in views]


def _question(subject: Subject, reader: Reader, view: View, language: str) -> Question:
    reason, fact, extra = _reason(view.row), view.as_fact, subject.policy.key_specs
    if reason == "forget" and reader.role != "owner":  # Naming the value would bring it back.
        text = phrasing.forget_question(fact.about, fact.key, language=language, extra=extra)
        return Question(view.id, text, reason, view)
    rivals = subject.memories.unexpired().facts_at(timezone.now()).filter(slot_digest=view.row.slot_digest)
    current = None
    if reason == "pending":
        current = next(iter(disclosure.sift(subject, reader, rivals).views), None)
    held = current.as_fact.value if current else None
    text = phrasing.question(
        reason, *fact.claim, clause=fact.clause, language=language, current=held, extra=extra
    )
    return Question(view.id, text, reason, view, current)


def last_language(subject: Subject) -> Language | None:
    """The language of what the person said last."""
    latest = subject.memories.unexpired().filter(kind=Kind.MESSAGE, role="user").order_by("-occurred_at")[:3]
    text = "\n".join(record.text[:500] for record in records.load(subject, latest))
    return language_of(text) if text.strip() else None
