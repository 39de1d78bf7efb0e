"""Ranks one person's memories for one reader. It returns ids and scores: nothing is shown or audited here."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self
from uuid import UUID

import numpy as np
from django.utils import timezone

from memoryhub.core import decay, noise, told_topics
from memoryhub.core.access import Reader
from memoryhub.core.classification import detect_in
from memoryhub.core.leaves import spliced
from memoryhub.core.models import Kind, sql
from memoryhub.core.people import Subject
from memoryhub.core.traits import Flag, Hasher, hashed
from memoryhub.inference import embedding
from memoryhub.inference.embedding import Embedder, EmbedderUnavailable
from memoryhub.language.clauses import separate_questions
from memoryhub.search import index_cache, large_spaces
from memoryhub.search.index_cache import PersonIndex
from memoryhub.search.index_rows import uuid_of
from memoryhub.search.ranking import bearing, merging, ranker, statements
from memoryhub.search.ranking.changes import LaterCorrections, taking_back
from memoryhub.search.ranking.corpus import Corpus, Voice
from memoryhub.search.ranking.features import Candidates
from memoryhub.search.ranking.matching import Matches
from memoryhub.search.ranking.query import Query, parse
from memoryhub.search.visibility import Scope, reach
from memoryhub.sensitivity.masking import FULL_MASK

NO_MODEL = "No embedding model is loaded, so only keywords were matched."
_KEPT_HOME = "The query touches a restricted topic and the embedder is remote, so only keywords were matched."
_DROWNED = "The policy's dp_epsilon leaves more noise than meaning in vectors, so only keywords were matched."
_WORTH_A_WIDE_LOOK = 0.05  # the bearing from which a memory brings along whatever may have changed it
_FEWEST_CANDIDATES, _FOR_A_FILTER = 100, 1_000  # from a large space
_OF_TASTES = ("preference", "trait")  # classes of decay
# OFFSET 0 keeps the joins in this order. Before the tables are analysed, the planner starts from all facts.
_SUCCESSORS = """
    SELECT source_id, holder.id FROM memoryhub_link,
    LATERAL (
        SELECT person_id, slot_digest FROM memoryhub_memory
        WHERE id = derived_id AND valid_to <= %(moment)s OFFSET 0
    ) ended,
    LATERAL (
        SELECT id FROM memoryhub_memory
        WHERE person_id = ended.person_id AND slot_digest = ended.slot_digest
            AND kind = 'fact' AND state = 'active'
            AND valid_from <= %(moment)s AND (valid_to IS NULL OR valid_to > %(moment)s) OFFSET 0
    ) holder
    WHERE source_id = ANY(%(messages)s)
"""
_log = logging.getLogger(__name__)


def _embed_query(
    subject: Subject, embedder: Embedder | None, meanings: Sequence[str], whole_text: str
) -> tuple[np.ndarray | None, str | None]:
    """A vector for each of `meanings`, which are drawn from `whole_text`; or none, and the reason."""
    if embedder is None:
        return None, NO_MODEL
    if (subject.policy.vector_noise or 0) > noise.DROWNING:
        return None, _DROWNED
    if embedder.remote:
        policy = subject.policy
        found = detect_in(whole_text, policy)
        consents = (subject.member or subject.person).consents
        topics = (found.topics | told_topics.topics_in(whole_text)) - set(consents)
        if any(policy.treatment(topic).level > 1 for topic in topics):
            return None, _KEPT_HOME
        if found.spans:  # Out of its sentence a value may not be recognised, so only the whole is sent.
            masked = spliced(whole_text, ((span.start, span.end, FULL_MASK) for span in found.spans))
            meanings = [masked] * len(meanings)
    try:
        return embedder.embed(meanings, query=True), None
    except EmbedderUnavailable as error:
        _log.warning("A recall used keywords alone. %s", error)
        return None, f"{error} Only keywords were matched."


class Asking:
    """A query, which may be put to several indexes. `background` is what it leans on, from earlier turns."""

    def __init__(self, text: str, background: str = "") -> None:
        self.text, self.background = text, background
        self._texts = [text, *separate_questions(text)]
        self._numbers: dict[str, int] = {}
        self._numbered: list[Query] = []
        self._embedded: dict[tuple[str, ...], tuple[np.ndarray | None, str | None]] = {}

    def parsed(self, subject: Subject, corpus: Corpus, now: datetime) -> list[Query]:
        """The whole query, and then each question in it."""
        if corpus.speakers:
            return self._parse(corpus, now, subject.key.term)
        # With no speaker and no date, only the hashes differ between indexes, so terms are numbered first.
        if not self._numbered or any(query.periods for query in self._numbered):
            self._numbered = self._parse(corpus, now, self._number)
        hashes = hashed(self._numbers, subject.key.term)
        return [
            replace(a, terms=hashes[a.terms], instances=replace(a.instances, terms=hashes[a.instances.terms]))
            for a in self._numbered
        ]

    def _parse(self, corpus: Corpus, now: datetime, hasher: Hasher) -> list[Query]:
        return [parse(a, corpus, now=now, hasher=hasher, background=self.background) for a in self._texts]

    def _number(self, term: str) -> int:
        return self._numbers.setdefault(term, len(self._numbers))

    def vectors(
        self, subject: Subject, embedder: Embedder | None, queries: Sequence[Query]
    ) -> tuple[Sequence[np.ndarray | None], str | None]:
        """Turned by the subject's key. The embedder is asked again only where the query names a speaker."""
        meanings = tuple(query.meaning for query in queries)
        if not queries[0].speakers:
            meanings = next(iter(self._embedded), meanings)
        if meanings not in self._embedded:
            whole_text = f"{self.text} {self.background}"
            self._embedded[meanings] = _embed_query(subject, embedder, list(meanings), whole_text)
        vectors, notice = self._embedded[meanings]
        return [None] * len(meanings) if vectors is None else list(subject.key.rotate(vectors)), notice


class Hit(NamedTuple):
    id: UUID
    kind: Kind
    task_id: UUID | None
    score: float
    bearing: float  # see ranking.bearing
    letters: int  # its length, as `language.gate.weighed_length` counts it
    outdated: bool  # a message or an episode that stated something no longer true
    unasked: bool  # its mention rule is `on_request` and the query is not about it: do not use it
    place: int  # in `Search.explain`


class Memories:
    """A person's index, as one reader may search it."""

    def __init__(
        self, subject: Subject, reader: Reader, scope: Scope, part: PersonIndex | None = None
    ) -> None:
        self.subject, self.reader, self.scope = subject, reader, scope
        self.embedder = embedding.current()
        self.index = part or index_cache.current(subject, self.embedder)
        implicit = scope.include_implicit and subject.policy.include_implicit
        self.sight, self.eligible, self.unseen, self.notes = reach(
            self.index, reader, replace(scope, include_implicit=implicit)
        )

    @classmethod
    def for_query(cls, subject: Subject, reader: Reader, scope: Scope, asking: Asking, count: int) -> Self:
        """Of a large space, only the part that may hold the best `count` answers."""
        size = large_spaces.size_if_large(subject) if subject.is_space else None
        if size is None:
            return cls(subject, reader, scope)
        embedder = embedding.current()
        queries = asking.parsed(subject, Corpus.of([], 1), scope.as_of or timezone.now())
        vectors = [each for each in asking.vectors(subject, embedder, queries)[0] if each is not None]
        count = _FOR_A_FILTER if scope.screen else max(count, _FEWEST_CANDIDATES)
        part = large_spaces.part_for(
            subject, embedder, queries[0].terms, vectors, kinds=scope.kinds, count=count
        )
        return cls(subject, reader, scope, replace(part, whole_size=size))

    def essentials(self, limit: int) -> dict[UUID, UUID | None]:
        """What must never be missed: the newest facts, and then the newest messages.

        With each comes a later turn that may take it back.
        """
        corpus = self.index.corpus
        rows = np.flatnonzero(self.eligible & corpus.has(Flag.ESSENTIAL))
        places = corpus.places[rows]
        rows = rows[np.lexsort((-places["time"], places["voice"] != Voice.DISTILLED))]
        rows = rows[self.passes(rows)][:limit]
        found: dict[UUID, UUID | None] = dict.fromkeys(self.ids(rows))
        for memory_id, later in zip(list(found), taking_back(corpus, rows, self.eligible), strict=True):
            if later is not None and self.passes(np.array([later]))[0]:
                (found[memory_id],) = self.ids(np.array([later]))
        return found

    def tastes(self) -> np.ndarray:
        """The stated facts with a key that tell what the person likes, avoids or does."""
        fading = [
            each.kind == Kind.FACT and not each.implicit and each.decay in _OF_TASTES
            for each in self.index.profiles
        ]
        return self.eligible & np.array(fading, bool)[self.index.rows["profile"]]

    def passes(self, rows: np.ndarray) -> np.ndarray:
        if self.scope.screen is None:
            return np.ones(len(rows), bool)
        ids = self.ids(rows)
        passed = self.scope.screen(ids)
        return np.array([each in passed for each in ids], bool)

    def ids(self, rows: np.ndarray) -> list[UUID]:
        return [uuid_of(each) for each in self.index.rows["id"][rows].tolist()]

    def profile_has(self, rows: np.ndarray, name: str, value: object) -> np.ndarray:
        same = np.array([getattr(profile, name) == value for profile in self.index.profiles], bool)
        return same[self.index.rows["profile"][rows]]


class Search:
    """One query put to one index."""

    def __init__(self, memories: Memories, asking: Asking) -> None:
        self._memories, self._index, self._scope = memories, memories.index, memories.scope
        self._subject, self._reader = memories.subject, memories.reader
        self._moment = self._scope.as_of or timezone.now()
        corpus = self._index.corpus
        queries = asking.parsed(self._subject, corpus, self._moment)
        vectors, self.notice = asking.vectors(self._subject, memories.embedder, queries)
        # For the whole query, and then for each question in it.
        self._matches = [
            Matches(corpus, query, vector, memories.sight)
            for query, vector in zip(queries, vectors, strict=True)
        ]
        self._ranking: ranker.Ranking | None = None

    def hits(self, count: int = 10, *, least_score: float = 0, or_bearing: float = 0) -> Iterator[Hit]:
        """Best first, with scores that never rise: at least `count`, if there are so many, and often more."""
        self._ranking = ranking = self._rank(count)
        if ranking is None:
            return
        about = self._is_about(ranking.rows) | (self._reader.role != "agent")
        letters, moment = self._index.corpus.traits["letters"], self._moment.timestamp()
        places = np.flatnonzero((ranking.scores >= least_score) | (ranking.bearings >= or_bearing))
        for place, row in zip(places.tolist(), ranking.rows[places].tolist(), strict=True):
            memory_id, task, number, _, _, valid_to, _ = self._index.rows.item(row)
            profile, task_id = self._index.profiles[number], uuid_of(task) if task else None
            live = task_id is not None and task_id == self._reader.live_task
            yield Hit(
                id=uuid_of(memory_id),
                kind=profile.kind,
                task_id=task_id,
                score=round(float(ranking.scores[place]), 4),
                bearing=float(ranking.bearings[place]),
                letters=letters.item(row),
                outdated=profile.kind != Kind.FACT and valid_to <= moment,
                unasked=profile.mention == "on_request" and not (about[place] or live),
                place=place,
            )

    def notes(self) -> dict[UUID, float]:
        """For a context: the statements that may bear on the query, best first, with their closeness."""
        memories = self._memories
        found: dict[UUID, float] = {}
        stated = np.flatnonzero(memories.notes | memories.tastes() if self.is_for_them else memories.notes)
        for matches in self._matches if len(stated) else ():
            rows, closeness = statements.closest(matches, stated)
            unasked = memories.profile_has(rows, "mention", "on_request") & (closeness < bearing.ABOUT_COSINE)
            usable = memories.passes(rows) & ~unasked
            found |= dict(zip(memories.ids(rows[usable]), closeness[usable].tolist(), strict=True))
        return dict(sorted(found.items(), key=lambda each: -each[1]))

    @cached_property
    def odds_on_subject(self) -> float:
        return max(merging.odds_on_subject(each, self._memories.eligible) for each in self._matches)

    @property
    def wants_advice(self) -> bool:
        return statements.wants_advice(self._matches[0])

    @property
    def is_for_them(self) -> bool:
        return statements.is_for_them(self._matches[0])

    def explain(self, hit: Hit) -> dict[str, object]:
        """The parts add up to `total`, which sets the order."""
        assert self._ranking is not None
        ranking, row = self._ranking, self._ranking.rows[hit.place]
        matches = self._matches[ranking.questions[hit.place]]
        return {
            "total": round(float(ranking.totals[hit.place]), 3),
            "parts": {part: round(float(values[hit.place]), 3) for part, values in ranking.parts.items()},
            "cosine": matches.measured_cosine(row),
            "terms_covered": round(float(matches.cover[row]), 3),
            "subject_known": round(float(ranking.subjects[hit.place]), 3),
        }

    def companions(self, hit: Hit) -> tuple[list[UUID], list[UUID]]:
        """The later turns that may change what it says; and, if it is a terse change, what led up to it."""
        assert self._ranking is not None
        row = int(self._ranking.rows[hit.place])
        earlier = self._changes.lead_up_to(row)
        later = self._changes.of(row, widely=hit.bearing >= _WORTH_A_WIDE_LOOK)
        return self._usable(later), self._usable([] if earlier is None else [earlier])

    def withheld(self, listed: Sequence[Hit], limit: int, min_score: float) -> list[UUID]:
        """The memories above the reader's clearance that would have had a place beside `listed`."""
        unseen, rivals = self._unseen_and_rivals(listed)
        found = (ranker.would_be_listed(each, unseen, rivals, limit, min_score) for each in self._matches)
        return self._passing(found) if len(unseen) else []

    def withheld_from_context(self, listed: Sequence[Hit]) -> list[UUID]:
        """The memories above the reader's clearance that bear on the query."""
        unseen, rivals = self._unseen_and_rivals(listed)
        found = (bearing.missed(each, unseen, rivals) for each in self._matches)
        return self._passing(found) if len(unseen) else []

    def _rank(self, count: int) -> ranker.Ranking | None:
        memories, rankings = self._memories, []
        screen = memories.passes if self._scope.screen else None
        successors: dict[int, int] = {}
        for matches in self._matches:
            rows, hop = ranker.shortlist(matches, memories.eligible, count, screen)
            if self._scope.whole_task:
                in_task = self._index.rows["task"] == self._scope.whole_task.bytes
                rows = np.union1d(rows, np.flatnonzero(memories.eligible & in_task))
            if self._scope.window:  # a context has no use for a copy of the question
                rows = rows[~matches.copies[rows]]
            if len(rows):
                successors |= self._successors(rows)
                rows = np.union1d(rows, np.array(list(successors.values()), int))
                rankings.append(ranker.rank(Candidates(matches, rows, hop), self._adjustments(matches, rows)))
            elif not rankings:
                return None
        ranking = ranker.interleaved(rankings)
        return ranker.lifted(ranking, successors) if successors else ranking

    @cached_property
    def _changes(self) -> LaterCorrections:
        return LaterCorrections(self._matches[0], self._memories.eligible)

    def _is_about(self, rows: np.ndarray) -> np.ndarray:
        """In a context, a restricted memory that the reader may see need only bear on the query."""
        about = np.zeros(len(rows), bool)
        for matches in self._matches:
            about |= ranker.is_about(matches, rows)
            if self._scope.window:
                bears = bearing.by_itself(matches, rows, matches.cosine[rows], matches.cover[rows])
                about |= bears & self._memories.profile_has(rows, "floor", 3)
        return about

    def _usable(self, found: list[int]) -> list[UUID]:
        if not found:
            return []
        rows = np.array(found)
        kept_back = self._memories.profile_has(rows, "mention", "on_request")
        if kept_back.any():
            kept_back &= ~self._is_about(rows)
        return self._memories.ids(rows[self._memories.passes(rows) & ~kept_back])

    def _unseen_and_rivals(self, listed: Sequence[Hit]) -> tuple[np.ndarray, np.ndarray]:
        unseen = np.flatnonzero(self._memories.unseen)
        return unseen, self._ranking.rows[[hit.place for hit in listed]] if self._ranking else unseen[:0]

    def _passing(self, found: Iterator[np.ndarray]) -> list[UUID]:
        rows = np.array(list(dict.fromkeys(np.concatenate(list(found)).tolist())), int)
        return self._memories.ids(rows[self._memories.passes(rows)])

    def _outdated(self, rows: np.ndarray) -> np.ndarray:
        """Facts that no longer hold are not among the rows, so these are messages."""
        return self._index.rows["valid_to"][rows] <= self._moment.timestamp()

    def _adjustments(self, matches: Matches, rows: np.ndarray) -> dict[str, np.ndarray]:
        chosen, profiles = self._index.rows[rows], self._index.profiles
        facts = self._memories.profile_has(rows, "kind", Kind.FACT)
        strengths = np.ones(len(rows))
        for place in np.flatnonzero(facts):
            curve = profiles[chosen["profile"][place]].decay
            elapsed = self._moment.timestamp() - chosen["reinforced"][place]
            strengths[place] = decay.strength(curve, elapsed, self._subject.policy.decay_spans)
        return ranker.standing(matches, rows, facts, strengths, self._outdated(rows))

    def _successors(self, rows: np.ndarray) -> dict[int, int]:
        """For each outdated message, the row of the fact that holds now in place of what it stated."""
        outdated = rows[self._outdated(rows)]
        if not len(outdated) or Kind.FACT not in self._scope.kinds:
            return {}
        messages = dict(zip(self._memories.ids(outdated), outdated.tolist(), strict=True))
        found = sql.fetch_often(_SUCCESSORS, {"messages": list(messages), "moment": self._moment})
        return {
            messages[source]: row for source, fact in found if (row := self._eligible_row(fact)) is not None
        }

    def _eligible_row(self, memory_id: UUID) -> int | None:
        rows = np.flatnonzero(self._memories.eligible & (self._index.rows["id"] == memory_id.bytes))
        return next(iter(rows[self._memories.passes(rows)].tolist()), None)
