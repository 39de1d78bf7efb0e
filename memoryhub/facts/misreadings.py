"""When a message is read again, takes back what was learnt from it and is no longer read in it.

What a person or an agent wrote, corrected, pinned, confirmed or put away is never touched.
All of it runs inside `people.lock`.
"""

import os
from collections.abc import Sequence

from memoryhub.core import audit, disclosure, records, storing
from memoryhub.core.models import Kind, Link, Memory, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import retractions, slots
from memoryhub.facts.conflicts import Event
from memoryhub.facts.extraction import Reading, Statement
from memoryhub.facts.extraction.statements import HEDGED_CONFIDENCE, STATED_CONFIDENCE
from memoryhub.facts.slots import Slot


def mend(
    subject: Subject, message: Record, reading: Reading, *, erase: bool, mistaken: bool
) -> list[Statement]:
    """Gives what is left to store of the reading. A wrong fact moves to history or, with `erase`, is deleted.

    `mistaken` says that the message has turned out to be acted, or another speaker's.
    """
    read, left = reading.statements, reading.statements
    for link in list(
        Link.objects.filter(source=message.row, derived__kind=Kind.FACT, derived__implicit=False)
    ):
        for fact in records.load(subject, subject.memories.filter(id=link.derived_id)):
            quote = disclosure.quote_of(subject, link)
            # An LLM's facts have other confidences. They stay, unless the whole message was mistaken.
            by_reader = fact.row.confidence in (STATED_CONFIDENCE, HEDGED_CONFIDENCE)
            if not _is_as_learnt(fact.row, message.row) or not (by_reader or mistaken):
                # A new fact from the same words would undo what someone decided about this one.
                left = [each for each in left if not (quote and _overlap(each.quote, quote))]
            elif again := stating(subject, fact, read):
                _complete(subject, fact, again)
            elif not mistaken and quote and any(quote in sentence for sentence in reading.unread):
                continue  # Nothing shows it to be wrong, and nothing would take its place.
            elif not _only_repeats(fact, quote, read):
                take_back(subject, fact.row, link, erase=erase)
    if not any(each.ends or each.is_change or each.key == "note" for each in read):
        retractions.take_back(subject, message.row, unsourced_too=True)
    slots.mark_messages(subject, [message.row.id])
    return left


def stating(subject: Subject, fact: Record, read: Sequence[Statement]) -> Statement | None:
    """The statement, if any, that says just what the fact does. Its context may have come from elsewhere."""
    held = fact.as_fact
    for each in read:
        claim = slots.claim(subject, each.about, each.key, each.value, each.context)
        if (
            not each.ends
            and (claim.about, claim.key) == (held.about, held.key)
            and (
                claim.context == held.context or each.of_project or (each.name and each.name == held.context)
            )
            and slots.value_digest(subject, each.value) == slots.value_of(fact.row)
        ):
            return each
    return None


def events_from(fact: Memory, message_id: object) -> list[Event]:
    return [event for event in slots.events_of(fact) if event.source == str(message_id)]


def take_back(subject: Subject, fact: Memory, link: Link, *, erase: bool) -> None:
    """The fact goes unless it has another source, and whatever it had replaced holds again."""
    slot, events = Slot(subject, bytes(fact.slot_digest or b"")), events_from(fact, link.source_id)
    if fact.id not in slot.rows:  # it has expired
        link.delete()
    elif not erase and events == slots.events_of(fact):
        slot.set_aside(fact, os.urandom(32))
        audit.record(subject, "write", [fact], kind=Kind.FACT, outcome="retracted")
    else:
        link.delete()
        if slot.take_back(fact, events):
            versions = list(subject.memories.filter(version_of=fact.id))
            storing.delete(subject, versions)
            audit.record(subject, "forget", [fact, *versions], cause="source")
        else:
            audit.record(subject, "edit", [fact], fields=["sources"])


def _is_as_learnt(fact: Memory, message: Memory) -> bool:
    decided = fact.corrected or fact.pinned or fact.stamps or fact.reviewed_at or fact.version_of
    return (
        not (decided or fact.opened_to or fact.lowered_to is not None)
        and fact.state in (State.ACTIVE, State.PENDING)
        and fact.confidence < 1  # or it was confirmed
        and fact.chosen_mention == message.chosen_mention
        and (fact.declared or 0) <= max(message.floor, 1)
        and all(event.source for event in slots.events_of(fact))
    )


def _only_repeats(fact: Record, quote: str, read: Sequence[Statement]) -> bool:
    """Whether the words are still read, and were taken for a rewording of the fact."""
    return (
        len(fact.row.events) > 1 and fact.as_fact.value not in quote and any(a.quote == quote for a in read)
    )


def _complete(subject: Subject, fact: Record, read: Statement) -> None:
    if read.clause and not fact.as_fact.clause and len(fact.row.events) == 1 and not fact.row.span_level:
        fact.fields["clause"] = read.clause
        source = subject.memories.filter(derived_links__derived=fact.row)
        records.inherit(subject, fact, [(each, read.quote) for each in records.load(subject, source)])
        records.grade(subject, fact, refuse=False)
        storing.save(subject, [fact])


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one
