"""Obeys "forget that…": the facts that it means are hidden, until the person confirms or takes it back."""

from memoryhub.core import audit, decisions, records, storing
from memoryhub.core.models import Kind, Memory, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import mention_masks, relating
from memoryhub.facts.extraction import ForgetRequest
from memoryhub.facts.extraction.forgetting import means


def obey(subject: Subject, message: Record, request: ForgetRequest, last_turn: Record | None) -> None:
    """Under the person's lock. `last_turn` is their own, before `message`."""
    facts = subject.memories.unexpired().filter(kind=Kind.FACT, state__in=(State.ACTIVE, State.PENDING))
    opened = records.load(subject, facts.exclude(source_links__source=message.row))
    earlier = {fact.row.id: fact for fact in opened if _said_before(fact.row, message.row)}
    meant = [f for f in earlier.values() if means(request, f.as_fact.about, f.as_fact.key, f.as_fact.value)]
    if request.last_turn and last_turn:
        taught = facts.filter(source_links__source=last_turn.row, implicit=False).values_list("id", flat=True)
        meant = [earlier[each] for each in taught if each in earlier]
    details = [detail for fact in meant for detail in relating.details_of(subject, fact)]
    for fact_id in dict.fromkeys(fact.row.id for fact in (*meant, *details) if fact.row.id in earlier):
        # Hiding one fact may have masked the next, so each is read afresh.
        (fresh,) = records.load(subject, subject.memories.filter(id=fact_id))
        _hide(subject, fresh, message)


def _hide(subject: Subject, record: Record, request: Record) -> None:
    decisions.set_state(subject, record, State.HIDDEN)
    storing.save(subject, [record])
    storing.link(subject, record.row, [(request, "")])
    mention_masks.spread(subject, record)
    audit.record(subject, "edit", [record.row], fields=["hidden"])


def _said_before(fact: Memory, request: Memory) -> bool:
    """A job that runs late must not hide what was said after the request."""
    return fact.occurred_at <= request.occurred_at or fact.created_at <= request.created_at
