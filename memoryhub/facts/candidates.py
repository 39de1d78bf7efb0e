"""The memories that may carry a piece of information: by their words, their meaning or their place."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from memoryhub.core import records
from memoryhub.core.models import Kind, Link, Memory, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.core.traits import hashed
from memoryhub.facts import passages
from memoryhub.facts.information import Information, Wording, telling_terms
from memoryhub.facts.passages import Passage
from memoryhub.inference import embedding
from memoryhub.language.terms import fold
from memoryhub.search import index_cache, large_spaces
from memoryhub.search.index_rows import uuid_of
from memoryhub.search.ranking.corpus import NO_VECTOR

_BATCH = 1_000
_NEAREST = 30  # memories for each information, and as many again that have no vector yet
_MOST_BY_MEANING = 20  # informations
_REPLY_WITHIN = 6  # positions after a source, leaving room for tool calls and their results
_COMMON = 200  # A word that more memories have is looked for only if there is no rarer one.
_MOST_NEEDLES = 200  # With more, it is quicker to open every memory.
_ESCAPED = "\\\\u"  # A tool's JSON may spell any letter so.


def each(subject: Subject, rows: QuerySet[Memory]) -> Iterator[Record]:
    """Open many memories, a batch at a time."""
    yield from _opened(subject, list(rows.exclude(state=State.MARKER).values_list("id", flat=True)))


def _opened(subject: Subject, ids: Sequence[UUID]) -> Iterator[Record]:
    for start in range(0, len(ids), _BATCH):
        rows = subject.memories.filter(id__in=ids[start : start + _BATCH]).exclude(state=State.MARKER)
        yield from records.load(subject, rows)


class Candidates:
    """Opens each memory once, however many informations there are. With `among`, no other is looked at."""

    def __init__(
        self,
        subject: Subject,
        informations: Sequence[Information],
        without: Collection[UUID],
        among: Sequence[Record] | None,
    ) -> None:
        self._subject, self._without, self._is_closed = subject, without, among is not None
        self._passages: dict[UUID, list[Passage]] = {}
        self._by_term: dict[str, list[Passage]] = defaultdict(list)
        self._holders: dict[str, int] = {}
        self._size = 0
        self._texts = list(dict.fromkeys(each.text for each in informations))
        self._wanted = {term for each in informations for term in telling_terms(each.words)}
        if among is not None:
            self._add(record for record in among if record.row.id not in without)
            return
        embedder = embedding.current()
        if subject.author_id:  # In a space, only what one member wrote is looked at.
            written = list(subject.memories.values_list("id", flat=True))
            self._index = large_spaces.part_with(subject, embedder, written)
        else:
            self._index = index_cache.current(subject, embedder)
        self._embedder = embedder if embedder and not embedder.remote else None
        wanted, self._size = list(self._wanted), self._index.corpus.size
        hits = self._index.corpus.words.hits(hashed(wanted, subject.key.term))
        self._holders = dict(zip(wanted, np.bincount(hits.term, minlength=len(wanted)).tolist(), strict=True))
        self.open(self._holding({needle for each in informations for needle in self._needles(each)}))

    def wording(self, information: Information) -> Wording:
        return Wording(information.words, self._holders, self._size)

    def open(self, ids: Iterable[UUID]) -> None:
        new = {each for each in ids if each not in self._passages and each not in self._without}
        if not self._is_closed:
            self._add(_opened(self._subject, list(new)))

    def of(self, ids: Iterable[UUID]) -> list[Passage]:
        """The passages of those memories that have been opened."""
        return [passage for each in ids for passage in self._passages.get(each, ())]

    def by_words(self, wording: Wording) -> list[Passage]:
        """Those with most of the words first."""
        found = dict.fromkeys(each for term in self._rarer(wording.weights) for each in self._by_term[term])
        return sorted(found, key=lambda each: (-wording.share(each.terms), *_order(each)))

    def by_meaning(self, information: Information) -> list[Passage]:
        """Empty for all but the first few informations."""
        return self.of(self._passages if self._is_closed else self._nearest.get(information.text, ()))

    @cached_property
    def _nearest(self) -> dict[str, list[UUID]]:
        """The nearest first, in turn with the newest that have no vector. A remote embedder is not asked."""
        corpus, texts = self._index.corpus, self._texts[:_MOST_BY_MEANING]
        queries = self._subject.key.rotate(self._embedder.embed(texts)) if self._embedder else None
        found = {}
        for number, text in enumerate(texts):
            cosines = corpus.vectors.cosines(None if queries is None else queries[number], corpus.size)
            order = np.lexsort((-corpus.places["time"], -cosines))
            lacks_one = cosines[order] == NO_VECTOR
            both = [self._first(order[which]) for which in (~lacks_one, lacks_one)]
            found[text] = [ids[place] for place in range(_NEAREST) for ids in both if place < len(ids)]
        self.open(each for ids in found.values() for each in ids)
        return found

    def replies(self, sources: Collection[UUID]) -> dict[UUID, list[UUID]]:
        """For each message, the turns that answer it: up to the next one of the same role."""
        messages = self._subject.memories.filter(kind=Kind.MESSAGE).exclude(session=None)
        said = list(messages.filter(id__in=list(sources)).values_list("id", "session", "position", "role"))
        turns = messages.filter(session__in={session for _, session, _, _ in said})
        placed = {
            (s, p): (id, role) for id, s, p, role in turns.values_list("id", "session", "position", "role")
        }
        found: dict[UUID, list[UUID]] = defaultdict(list)
        for source, session, position, role in said:
            has_been_answered = False
            for later in range(position + 1, position + 1 + _REPLY_WITHIN):
                turn, its_role = placed.get((session, later), (None, None))
                if its_role == role and has_been_answered:
                    break
                if turn and (its_role != role or later == position + 1):  # In a group, all are users.
                    found[source].append(turn)
                    has_been_answered |= its_role != role
        return found

    def drawn_from(self, messages: Collection[UUID]) -> dict[UUID, list[UUID]]:
        """The facts and episodes of each message."""
        found: dict[UUID, list[UUID]] = defaultdict(list)
        for source, derived in Link.objects.filter(source__in=list(messages)).values_list(
            "source", "derived"
        ):
            found[source].append(derived)
        return found

    def _first(self, rows: np.ndarray) -> list[UUID]:
        ids = map(uuid_of, self._index.rows["id"][rows[: _NEAREST + len(self._without)]])
        return [each for each in ids if each not in self._without][:_NEAREST]

    def _add(self, opened: Iterable[Record]) -> None:
        for record in opened:
            self._passages[record.row.id] = passages.of(record)
            for passage in self._passages[record.row.id]:
                for term in passage.terms & self._wanted:
                    self._by_term[term].append(passage)

    def _rarer(self, terms: Collection[str]) -> list[str]:
        by_rarity = sorted(terms, key=lambda term: (self._holders.get(term, 0), term))
        return [term for term in by_rarity if self._holders.get(term, 0) <= _COMMON] or by_rarity[:1]

    def _needles(self, information: Information) -> list[str]:
        """A stem may end in a letter that the word lacks, and an irregular form has another stem."""
        stems = self._rarer(telling_terms(information.words))
        written = [word for word in fold(information.words).split() if set(telling_terms(word)) & set(stems)]
        return [
            stem[:-1] if len(stem) > 3 and stem.endswith(("i", "s")) else stem for stem in stems
        ] + written

    def _holding(self, needles: set[str]) -> Iterator[UUID]:
        """The index lacks masked words, metadata and a model's reasoning, so the envelopes are searched."""
        rows = self._subject.memories.exclude(state=State.MARKER)
        if len(needles) > _MOST_NEEDLES:
            yield from rows.values_list("id", flat=True)
            return
        for memory_id, sealed in rows.values_list("id", "sealed").iterator(_BATCH):
            body = fold(self._subject.key.unseal(sealed, "memory.body", memory_id).decode())
            if _ESCAPED in body or any(needle in body for needle in needles):
                yield memory_id


def _order(passage: Passage) -> tuple[float, str]:
    return -passage.record.row.occurred_at.timestamp(), passage.stored
