"""Obeys "forget that…": what it means is hidden, until the person confirms or takes it back.

The question is asked about a fact. Where none was learnt, a hidden note stands in for the subject.
"""

from uuid import UUID

from memoryhub import shapes
from memoryhub.core import audit, catalogue, decisions, records, storing
from memoryhub.core.bodies import GAP
from memoryhub.core.models import Kind, Link, Memory, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record, Source
from memoryhub.facts import mention_masks, relating, slots
from memoryhub.facts.conflicts import Event
from memoryhub.facts.extraction import ForgetRequest
from memoryhub.facts.extraction.forgetting import means, subject_in
from memoryhub.facts.information import LONGEST_SUBJECT, Information, names_something
from memoryhub.language import language_of, sentences


def obey(subject: Subject, message: Record, request: ForgetRequest, last_turn: Record | None) -> None:
    """Under the person's lock. `last_turn` is their own, before `message`."""
    if request.last_turn and (named := subject_in(_words(message))):
        request = ForgetRequest(words=named)
    facts = subject.memories.unexpired().filter(kind=Kind.FACT, state__in=(State.ACTIVE, State.PENDING))
    opened = records.load(subject, facts.exclude(source_links__source=message.row))
    earlier = {fact.row.id: fact for fact in opened if _said_before(fact.row, message.row)}
    meant = [f for f in earlier.values() if means(request, f.as_fact.about, f.as_fact.key, f.as_fact.value)]
    if request.last_turn and last_turn:
        taught = facts.filter(source_links__source=last_turn.row, implicit=False).values_list("id", flat=True)
        meant = [earlier[each] for each in taught if each in earlier]
    details = [detail for fact in meant for detail in relating.details_of(subject, fact)]
    ids = list(dict.fromkeys(fact.row.id for fact in (*meant, *details) if fact.row.id in earlier))
    words, said = _subject_of(request, message, last_turn)
    if not ids and words and not _is_obeyed(subject, message, words):
        _stand_in(subject, words, said, message)
    also = [Information(words, words, {each.row.id: quote for each, quote in said})] if words else []
    for place, fact_id in enumerate(ids):
        _hide(subject, fact_id, message, also if place == 0 else [])


def is_stand_in(subject: Subject, row: Memory) -> bool:
    return bytes(row.slot_digest or b"") == _own_slot(subject, row.id)


def _subject_of(
    request: ForgetRequest, message: Record, last_turn: Record | None
) -> tuple[str, list[Source]]:
    """The words for what is to go, and where they were said."""
    if request.last_turn:
        words = _words(last_turn).replace(GAP, "")[:LONGEST_SUBJECT].strip() if last_turn else ""
        return (words, [(last_turn, words)]) if last_turn and names_something(words) else ("", [])
    text = _words(message)
    asking = (text[start:end] for start, end in sentences(text))
    quote = next((each for each in asking if request.words.casefold() in each.casefold()), "")
    return (request.words, [(message, quote)]) if names_something(request.words) else ("", [])


def _is_obeyed(subject: Subject, message: Record, words: str) -> bool:
    """A job may run twice, and a person may ask twice."""
    hidden = subject.memories.filter(kind=Kind.FACT, state=State.HIDDEN)
    return (
        Link.objects.filter(source=message.row, derived__in=hidden, sealed_quote=None).exists()
        or hidden.filter(value_digest=slots.value_digest(subject, words)).exists()
    )


def _stand_in(subject: Subject, words: str, said: list[Source], request: Record) -> None:
    fields = {"about": catalogue.SELF, "key": "note", "value": words, "context": None, "multi": True}
    record = records.draft(
        subject,
        Kind.FACT,
        {**fields, "language": language_of(_words(request))},
        drawn_from=said,
        state=State.HIDDEN,
        origin="stated",
        written_by=request.row.written_by,
        valid_from=request.row.occurred_at,
        value_digest=slots.value_digest(subject, words),
    )
    row = record.row
    row.slot_digest = _own_slot(subject, row.id)
    slots.add_event(row, Event(request.row.occurred_at, 0, "stated", slots.value_of(row)))
    storing.save(subject, [record])
    storing.link(subject, row, said)
    mention_masks.spread(subject, record)
    audit.record(subject, "write", [row], kind=Kind.FACT, outcome="hidden")


def _own_slot(subject: Subject, fact_id: UUID) -> bytes:
    return subject.key.digest("stand-in", str(fact_id))


def _hide(subject: Subject, fact_id: UUID, request: Record, also: list[Information]) -> None:
    (record,) = records.load(subject, subject.memories.filter(id=fact_id))  # The last may have masked it.
    decisions.set_state(subject, record, State.HIDDEN)
    records.grade(subject, record, refuse=False)
    storing.save(subject, [record])
    storing.link(subject, record.row, [(request, "")])
    mention_masks.spread(subject, record, also)
    audit.record(subject, "edit", [record.row], fields=["hidden"])


def _words(message: Record) -> str:
    return shapes.words(message.fields.get("content"))


def _said_before(fact: Memory, request: Memory) -> bool:
    """A job that runs late must not hide what was said after the request."""
    return fact.occurred_at <= request.occurred_at or fact.created_at <= request.created_at
