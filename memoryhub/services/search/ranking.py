"""Ranks one person's memories for one reader. It returns ids and scores: nothing is shown or audited here."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.utils import timezone

from memoryhub import embedding
from memoryhub.embedding import Embedder, EmbedderUnavailable
from memoryhub.models import Kind, Link
from memoryhub.rules import decay, noise
from memoryhub.rules.access import Reader
from memoryhub.rules.leaves import spliced
from memoryhub.rules.masking import FULL_MASK
from memoryhub.rules.scanning import detect_in
from memoryhub.rules.search import ranker
from memoryhub.rules.search.matching import Matches
from memoryhub.rules.search.query import parse
from memoryhub.services.base.people import Subject
from memoryhub.services.search import index_cache
from memoryhub.services.search.index_rows import uuid_of
from memoryhub.services.search.index_sight import Scope, reach

NO_MODEL = "No embedding model is loaded, so only keywords were matched."
_KEPT_HOME = "The query touches a restricted topic and the embedder is remote, so only keywords were matched."
_DROWNED = "The policy's dp_epsilon leaves more noise than meaning in vectors, so only keywords were matched."
_log = logging.getLogger(__name__)


class Hit(NamedTuple):
    id: UUID
    kind: Kind
    task_id: UUID | None
    score: float
    outdated: bool  # a message that stated something no longer true
    unasked: bool  # its mention rule is `on_request` and the query is not about it: do not use it
    place: int  # in `Search.explain`


class Search:
    """One query put to one index. `background` is what the query leans on, from earlier turns."""

    def __init__(
        self, subject: Subject, reader: Reader, text: str, scope: Scope, *, background: str = ""
    ) -> None:
        self._subject, self._reader, self._scope = subject, reader, scope
        self._moment = scope.as_of or timezone.now()
        self.notice: str | None = None  # why meaning was not matched, if it was not
        embedder = embedding.current()
        self._index = index = index_cache.current(subject, embedder)
        query = parse(text, index.corpus, now=self._moment, hasher=subject.key.term, background=background)
        vector = self._vector(embedder, query.meaning, f"{text} {background}")
        implicit = scope.include_implicit and subject.policy.include_implicit
        sight, self._eligible, self._unseen = reach(index, reader, replace(scope, include_implicit=implicit))
        self._matches = Matches(index.corpus, query, vector, sight)
        self._ranking: ranker.Ranking | None = None

    def hits(self, count: int = 10) -> Iterator[Hit]:
        """Best first, with scores that never rise: at least `count`, if there are so many, and often more."""
        rows = self._shortlist(count)
        if not len(rows):
            return
        successors = self._successors(rows)
        rows = np.union1d(rows, list(successors.values())) if successors else rows
        self._ranking = ranking = ranker.rank(self._matches, rows, self._adjustments(rows), above=successors)
        about = ranker.is_about(self._matches, ranking.rows) | (self._reader.role != "agent")
        for place, row in enumerate(self._index.rows[ranking.rows].tolist()):
            memory_id, task, number, _, _, valid_to, _ = row
            profile, task_id = self._index.profiles[number], uuid_of(task) if task else None
            live = task_id is not None and task_id == self._reader.live_task
            yield Hit(
                id=uuid_of(memory_id),
                kind=profile.kind,
                task_id=task_id,
                score=round(float(ranking.scores[place]), 4),
                outdated=profile.kind == Kind.MESSAGE and valid_to <= self._moment.timestamp(),
                unasked=profile.mention == "on_request" and not (about[place] or live),
                place=place,
            )

    def explain(self, hit: Hit) -> dict[str, object]:
        """The parts add up to `total`, which sets the order."""
        assert self._ranking is not None
        ranking, row = self._ranking, self._ranking.rows[hit.place]
        return {
            "total": round(float(ranking.totals[hit.place]), 3),
            "parts": {part: round(float(values[hit.place]), 3) for part, values in ranking.parts.items()},
            "cosine": self._matches.measured_cosine(row),
            "terms_covered": round(float(self._matches.cover[row]), 3),
            "subject_known": round(ranking.subject, 3),
        }

    def withheld(self, listed: Sequence[Hit], limit: int, min_score: float) -> list[UUID]:
        """The memories above the reader's clearance that would have had a place beside `listed`."""
        unseen = np.flatnonzero(self._unseen)
        if not len(unseen):
            return []
        rivals = self._ranking.rows[[hit.place for hit in listed]] if self._ranking else unseen[:0]
        rows = ranker.would_be_listed(self._matches, unseen, rivals, limit, min_score)
        return self._ids(rows[self._passes(rows)] if self._scope.screen else rows)

    def _vector(self, embedder: Embedder | None, meaning: str, text: str) -> np.ndarray | None:
        if embedder is None:
            self.notice = NO_MODEL
            return None
        if (self._subject.policy.vector_noise or 0) > noise.DROWNING:
            self.notice = _DROWNED
            return None
        if embedder.remote and (meaning := self._fit_to_send(meaning, text)) == "":
            self.notice = _KEPT_HOME
            return None
        try:
            return self._subject.key.rotate(embedder.embed([meaning], query=True)[0])
        except EmbedderUnavailable as error:
            _log.warning("A recall used keywords alone. %s", error)
            self.notice = f"{error} Only keywords were matched."
            return None

    def _fit_to_send(self, meaning: str, text: str) -> str:
        policy = self._subject.policy
        found = detect_in(text, policy)
        if any(
            policy.treatment(topic).level > 1 for topic in found.topics - set(self._subject.person.consents)
        ):
            return ""
        return (
            spliced(text, ((span.start, span.end, FULL_MASK) for span in found.spans))
            if found.spans
            else meaning
        )

    def _shortlist(self, count: int) -> np.ndarray:
        scope = self._scope
        rows = ranker.shortlist(self._matches, self._eligible, count, self._passes if scope.screen else None)
        if scope.whole_task is None:
            return rows
        return np.union1d(
            rows, np.flatnonzero(self._eligible & (self._index.rows["task"] == scope.whole_task.bytes))
        )

    def _passes(self, rows: np.ndarray) -> np.ndarray:
        ids = self._ids(rows)
        passed = self._scope.screen(ids) if self._scope.screen else ids
        return np.array([each in passed for each in ids], bool)

    def _ids(self, rows: np.ndarray) -> list[UUID]:
        return [uuid_of(each) for each in self._index.rows["id"][rows].tolist()]

    def _outdated(self, rows: np.ndarray) -> np.ndarray:
        """Facts that no longer hold are not among the rows, so these are messages."""
        return self._index.rows["valid_to"][rows] <= self._moment.timestamp()

    def _adjustments(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        chosen, profiles = self._index.rows[rows], self._index.profiles
        facts = np.array([profile.kind == Kind.FACT for profile in profiles])[chosen["profile"]]
        strengths = np.ones(len(rows))
        for place in np.flatnonzero(facts):
            curve, elapsed = (
                profiles[chosen["profile"][place]].decay,
                self._moment.timestamp() - chosen["reinforced"][place],
            )
            strengths[place] = decay.strength(curve, elapsed, self._subject.policy.decay_spans)
        return ranker.standing(self._matches, rows, facts, strengths, self._outdated(rows))

    def _successors(self, rows: np.ndarray) -> dict[int, int]:
        """For each outdated message, the row of the fact that holds now in place of what it stated."""
        outdated = rows[self._outdated(rows)]
        if not len(outdated) or Kind.FACT not in self._scope.kinds:
            return {}
        messages = dict(zip(self._ids(outdated), outdated.tolist(), strict=True))
        ended = Link.objects.filter(source_id__in=messages, derived__valid_to__lte=self._moment)
        slots = {
            source: bytes(slot or b"")
            for source, slot in ended.values_list("source_id", "derived__slot_digest")
        }
        facts = self._subject.memories.facts_at(self._moment).filter(slot_digest__in=set(slots.values()))
        holders = {
            bytes(slot or b""): self._eligible_row(fact)
            for slot, fact in facts.values_list("slot_digest", "id")
        }
        return {
            messages[source]: row for source, slot in slots.items() if (row := holders.get(slot)) is not None
        }

    def _eligible_row(self, memory_id: UUID) -> int | None:
        rows = np.flatnonzero(self._eligible & (self._index.rows["id"] == memory_id.bytes))
        return next(iter(rows[self._passes(rows)].tolist()), None)
