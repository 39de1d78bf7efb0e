"""Finds the other memories that give a fact away. Forgetting scrubs them, and a mention rule masks them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from uuid import UUID

from django.db.models import Q, QuerySet

from memoryhub.core import disclosure, records
from memoryhub.core.bodies import GAP, has_words
from memoryhub.core.leaves import Fields, Leaf, leaves, rewritten, spliced, whole_words
from memoryhub.core.models import Kind, Link, Memory, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.language import HAN, sentences

_NAME = re.compile(r"(?<![A-Za-z])[A-Z][A-Za-z]{3,}")
_LABELS = ("name", "key", "about")


class Nearness(IntEnum):
    """How close a text is to where the fact was said. Further away, a short value may be a coincidence."""

    ELSEWHERE = 0
    SAME_SESSION = 1
    REPLY = 2
    SOURCE = 3


def revealing_texts(fields: Fields, value: str, quotes: Iterable[str], nearness: Nearness) -> set[str]:
    """The stretches of `fields` that give the fact away."""
    pattern = _pattern(value, nearness)
    quotes = [quote for quote in quotes if quote]
    found: set[str] = set()
    for leaf in leaves(fields):
        if not leaf.label or (leaf.field in _LABELS and nearness < Nearness.SOURCE):
            continue
        if nearness >= Nearness.SAME_SESSION:
            found.update(quote for quote in quotes if quote in leaf.text)
        spots = [match.span() for match in pattern.finditer(leaf.text)] if pattern else []
        if spots and nearness is Nearness.REPLY and leaf.text[0] not in "{[":
            spots = [
                (a, b) for a, b in sentences(leaf.text) if any(a < end and start < b for start, end in spots)
            ]
        found.update(leaf.text[start:end] for start, end in spots)
    return found


def scrubbed(fields: Fields, texts: Iterable[str]) -> Fields:
    texts = list(texts)

    def scrub(leaf: Leaf) -> str:
        if not leaf.label:
            return leaf.text
        return spliced(leaf.text, ((*at, GAP) for text in texts for at in whole_words(text, leaf.text)))

    return rewritten(fields, scrub)


def is_blank(text: str) -> bool:
    return not has_words(text)


def _pattern(value: str, nearness: Nearness) -> re.Pattern[str] | None:
    value = value.strip()
    distinctive = len(HAN.findall(value)) >= 2 or len(value) >= (6 if value.isdigit() else 4)
    if is_blank(value) or not (distinctive or nearness >= Nearness.REPLY):
        return None
    forms = [r"(?i:" + r"\s+".join(map(re.escape, value.split())) + ")"]
    if nearness >= Nearness.SAME_SESSION and len(value.split()) <= 4:
        forms += _NAME.findall(value)  # "Quillon" for "Quillon Mills"
    before = r"(?<![A-Za-z0-9])" if value[0].isascii() else ""
    after = r"(?:s|es)?(?![A-Za-z0-9])" if value[-1].isascii() else ""
    return re.compile(f"{before}(?:{'|'.join(forms)}){after}")


_BATCH = 1_000
_REPLY_WITHIN = 4  # positions after a source, leaving room for a tool call and its result


@dataclass(frozen=True)
class _Origin:
    """Where one fact was said."""

    fact: Record
    quotes: list[str]
    places: dict[UUID, tuple[UUID | None, int]]  # source: its session and position
    siblings: set[UUID]  # what else draws on those sources
    edited: set[UUID]  # facts that were siblings before an edit
    since: datetime
    words: list[str]

    def nearness(self, record: Record) -> Nearness | None:
        row = record.row
        if row.kind == Kind.FACT:
            return self._of_fact(record)
        if row.id in self.places or row.id in self.siblings:
            return Nearness.SOURCE
        gaps = [
            row.position - position for session, position in self.places.values() if session == row.session_id
        ]
        if row.role == "assistant" and any(0 < gap <= _REPLY_WITHIN for gap in gaps):
            return Nearness.REPLY
        if gaps:
            return Nearness.SAME_SESSION
        could_repeat = row.role == "assistant" or row.kind == Kind.EPISODE
        return Nearness.ELSEWHERE if could_repeat and row.occurred_at >= self.since else None

    def _of_fact(self, record: Record) -> Nearness | None:
        """A fact that was stated in its own right is not a repeat of another."""
        fact, memory_id = record.as_fact, record.row.id
        if fact.clause:
            quoted = memory_id in self.siblings or memory_id in self.edited
        else:
            quoted = memory_id in self.siblings and fact.key == "note"
        return Nearness.SAME_SESSION if quoted or record.row.implicit else None


def only_quotes(record: Record) -> bool:
    """Whether it is a fact that stands in its own right, so that only its clause can repeat another."""
    return record.row.kind == Kind.FACT and record.as_fact.key != "note" and not record.row.implicit


def find(subject: Subject, facts: Sequence[Record]) -> Iterator[tuple[Record, set[str]]]:
    """Each memory that shows any of `facts`, with the stretches of text that do."""
    origins = [_origin(subject, fact) for fact in facts]
    if not origins:
        return
    sessions = {session for origin in origins for session, _ in origin.places.values()}
    related = {
        memory_id for origin in origins for memory_id in (*origin.places, *origin.siblings, *origin.edited)
    }
    near = (
        Q(role="assistant")
        | Q(kind=Kind.EPISODE)
        | Q(implicit=True)
        | Q(session__in=sessions)
        | Q(id__in=related)
    )
    for record in each(
        subject, subject.memories.filter(near).exclude(id__in=[fact.row.id for fact in facts])
    ):
        blob = json.dumps(record.fields, ensure_ascii=False).lower()
        fields = {"clause": record.as_fact.clause} if only_quotes(record) else record.fields
        texts: set[str] = set()
        for origin in origins:
            worth_a_look = record.row.id in related or any(word in blob for word in origin.words)
            if worth_a_look and (nearness := origin.nearness(record)) is not None:
                texts |= revealing_texts(fields, origin.fact.as_fact.value, origin.quotes, nearness)
        if texts:
            yield record, texts


def each(subject: Subject, rows: QuerySet[Memory]) -> Iterator[Record]:
    """Open many memories, a batch at a time."""
    ids = list(rows.exclude(state=State.MARKER).values_list("id", flat=True))
    for start in range(0, len(ids), _BATCH):
        yield from records.load(subject, subject.memories.filter(id__in=ids[start : start + _BATCH]))


def _origin(subject: Subject, fact: Record) -> _Origin:
    links = list(Link.objects.filter(derived=fact.row).select_related("source"))
    places = {link.source_id: (link.source.session_id, link.source.position) for link in links}
    beside = dict(Link.objects.filter(source__in=list(places)).values_list("derived", "derived__version_of"))
    edited = set(filter(None, beside.values()))
    since = min(fact.row.created_at, fact.row.valid_from or fact.row.created_at)
    words = [json.dumps(word, ensure_ascii=False)[1:-1] for word in fact.as_fact.value.lower().split()]
    # What was only noticed in a sentence is no reason to lose the rest of it.
    quotes = [] if fact.row.implicit else [disclosure.quote_of(subject, link) for link in links]
    return _Origin(fact, quotes, places, set(beside), edited, since, words)
