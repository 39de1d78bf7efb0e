"""Marks the messages and episodes that still say what has been corrected or rejected. Inside `people.lock`.

A fact's own sources learn from its timeline when it ends. The rest are found here, such as a reply that
repeats one. No text is changed.
"""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.utils import timezone

from memoryhub.core import disclosure, records, storing
from memoryhub.core.bodies import has_words
from memoryhub.core.leaves import whole_words
from memoryhub.core.models import Kind, Link
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import carriers, information, retractions, slots
from memoryhub.facts.carriers import Carrier
from memoryhub.facts.information import Information

_PASSES = 40  # of the reader


def said_by(subject: Subject, fact: Record) -> Information:
    """Take this before the fact changes, while it has its sources."""
    (said,) = information.of_facts(subject, [fact])
    return said


def reject(subject: Subject, fact: Record, slot: slots.Slot) -> None:
    """Call before the fact is ended or deleted. A wrong guess says nothing against what it was drawn from."""
    if not fact.row.implicit:
        holding = slot.holding(timezone.now())
        right = records.load(subject, [holding] if holding and holding.id != fact.row.id else [])
        mark(subject, said_by(subject, fact), right=right[0].as_fact.value if right else "")


def mark(subject: Subject, wrong: Information, *, right: str = "", without: Collection[UUID] = ()) -> None:
    """`right` is the value that holds in its place, if one does."""
    if not has_words(wrong.words):
        return
    found = carriers.find(subject, [wrong], without=without, passes=_PASSES)
    found = [each for each in found if _says_so(each, wrong, right)]
    messages = [a for a in found if a.record.row.kind == Kind.MESSAGE and not _holds_good(subject, a, wrong)]
    marked = {each.record.row.id for each in messages}
    episodes = [a for a in found if a.record.row.kind == Kind.EPISODE and _draws_on(a.record, marked)]
    for each in (*messages, *episodes):
        words = [wrong.words] if _names(each.texts, wrong.words) else each.texts
        each.record.body.outdated = sorted({*each.record.body.outdated, *words})
        if each.record.row.lapses_at:  # It may have been set for a change that is yet to come.
            each.record.row.lapses_at = min(each.record.row.lapses_at, timezone.now())
        records.grade(subject, each.record, refuse=False)
    storing.save(subject, [each.record for each in (*messages, *episodes)], edited=False)
    _end_notes(subject, [each.record for each in found if each.is_sure_as_a_whole])


def unmark(subject: Subject, said: Information) -> None:
    """Undo `mark`, once what was said holds again."""
    changed = []
    for each in carriers.find(subject, [said], passes=_PASSES):
        body = each.record.body
        left = [words for words in body.outdated if words != said.words and words not in each.texts]
        if left != body.outdated:
            body.outdated = left
            records.grade(subject, each.record, refuse=False)
            changed.append(each.record)
    storing.save(subject, changed, edited=False)
    slots.mark_messages(subject, [each.row.id for each in changed if each.row.kind == Kind.MESSAGE])


def _says_so(carrier: Carrier, wrong: Information, right: str) -> bool:
    """ "I moved from Leeds to York" is as true as it was."""
    if carrier.record.row.id in wrong.sources:
        return True
    return bool(carrier.sure or _names(carrier.texts, wrong.words)) and not _names(carrier.texts, right)


def _names(texts: Collection[str], value: str) -> bool:
    return any(whole_words(value.casefold(), text.casefold()) for text in texts)


def _holds_good(subject: Subject, message: Carrier, wrong: Information) -> bool:
    """Whether those words are the source of a fact that stands, such as "I was born in Leeds"."""
    if message.record.row.id in wrong.sources:
        return False
    standing = subject.memories.facts_at(timezone.now()).filter(implicit=False, is_note=False)
    links = Link.objects.filter(source=message.record.row, derived__in=standing)
    quotes = filter(None, (disclosure.quote_of(subject, link) for link in links))
    return any(quote in text or text in quote for quote in quotes for text in message.texts)


def _draws_on(episode: Record, messages: set[UUID]) -> bool:
    """One whose turns have expired is judged by its own words."""
    sources = set(Link.objects.filter(derived=episode.row).values_list("source", flat=True))
    return not sources or not sources.isdisjoint(messages)


def _end_notes(subject: Subject, facts: Sequence[Record]) -> None:
    """A note that only says it again goes to history with it."""
    notes = subject.memories.facts_at(timezone.now()).filter(is_note=True, corrected=False)
    for row in notes.filter(id__in=[fact.row.id for fact in facts]):
        slot = slots.Slot(subject, bytes(row.slot_digest or b""))
        retractions.end(subject, slot, slots.value_of(row), max(timezone.now(), row.occurred_at))
