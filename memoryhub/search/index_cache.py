"""Each process keeps recently searched indexes in memory, checked against the person's row on every use."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import numpy as np
from django.conf import settings
from django.db import transaction

from memoryhub.core.people import Subject
from memoryhub.inference.embedding import Embedder
from memoryhub.search import index_blocks, index_rows
from memoryhub.search.index_rows import Profile
from memoryhub.search.ranking.corpus import Corpus, among, kept_and_added

# An index that nobody asks for is never checked, so it must not outlast a deletion for long.
_IDLE_SECONDS = 3600
_FAR_BEHIND = 1_000  # revisions
_OVERHEAD_BYTES = 8192
NO_EMBEDDER = "none"


@dataclass(frozen=True)
class PersonIndex:
    """`rows` runs parallel to the corpus."""

    basis: tuple[UUID, str]  # the person's epoch and the embedder: if either changes, nothing is kept
    revision: int
    corpus: Corpus
    rows: np.ndarray
    profile_numbers: dict[str, int]
    # For a part of a large space's index: see `large_spaces`.
    sampled: np.ndarray | None = None
    whole_size: int | None = None

    @cached_property
    def profiles(self) -> list[Profile]:
        return [Profile.parse(text) for text in self.profile_numbers]

    @cached_property
    def nbytes(self) -> int:
        return self.corpus.nbytes + self.rows.nbytes + _OVERHEAD_BYTES


class _Shelf:
    """The least recently used index goes first. The one just used stays, whatever its size."""

    def __init__(self) -> None:
        self._indexes: OrderedDict[UUID, tuple[PersonIndex, float]] = OrderedDict()
        self._lock = threading.Lock()
        self.nbytes = 0

    def get(self, person_id: UUID) -> PersonIndex | None:
        with self._lock:
            return self._indexes.get(person_id, (None,))[0]

    def put(self, person_id: UUID, index: PersonIndex) -> None:
        now, room = time.monotonic(), settings.INDEX_CACHE_MB * 2**20
        with self._lock:
            self._drop(person_id)
            self._indexes[person_id] = (index, now)
            self.nbytes += index.nbytes
            while (oldest := next(iter(self._indexes))) != person_id and (
                self.nbytes > room or now - self._indexes[oldest][1] > _IDLE_SECONDS
            ):
                self._drop(oldest)

    def discard(self, person_id: UUID) -> None:
        with self._lock:
            self._drop(person_id)

    def _drop(self, person_id: UUID) -> None:
        if person_id in self._indexes:
            self.nbytes -= self._indexes.pop(person_id)[0].nbytes


shelf = _Shelf()
# Requests for one cold person wait for a single load.
_loading = [threading.Lock() for _ in range(64)]


def current(subject: Subject, embedder: Embedder | None) -> PersonIndex:
    basis = (subject.person.epoch, embedder.id if embedder else NO_EMBEDDER)
    with _loading[subject.id.int % len(_loading)]:
        index = shelf.get(subject.id)
        if index is None or index.basis != basis or _is_far_behind(subject, index):
            index = load(subject, embedder)
        index = caught_up(subject, index)
        # A transaction that is rolled back hands its revisions out again.
        transaction.on_commit(lambda: shelf.put(subject.id, index))
    return index


def _is_far_behind(subject: Subject, index: PersonIndex) -> bool:
    """As after an import. Starting afresh is then hardly slower, and far quicker if there is a block."""
    return subject.person.revision - index.revision > max(index.corpus.size, _FAR_BEHIND)


def load(subject: Subject, embedder: Embedder | None) -> PersonIndex:
    """Past the cache: from the person's block and the rows that it lacks, or from the rows alone."""
    basis = (subject.person.epoch, embedder.id if embedder else NO_EMBEDDER)
    block = index_blocks.read(subject, basis[1])
    if block is None:
        nothing = Corpus.of([], embedder.dimension if embedder else 1)
        return caught_up(subject, PersonIndex(basis, 0, nothing, np.empty(0, index_rows.ROW), {}))
    profiles = {text: number for number, text in enumerate(block.profiles)}
    corpus, rows = block.corpus, block.rows
    if block.left_out:
        added, documents = index_rows.chosen(subject, block.left_out, basis[1], profiles)
        kept = np.ones(len(rows), bool)
        corpus, rows = corpus.merged(kept, documents), kept_and_added(rows, kept, added)
    return caught_up(subject, PersonIndex(basis, block.revision, corpus, rows, profiles))


def caught_up(subject: Subject, index: PersonIndex) -> PersonIndex:
    if index.revision >= subject.person.revision:
        return index
    profiles = dict(index.profile_numbers)
    rows, documents, deleted = index_rows.changes(subject, index.revision, index.basis[1], profiles)
    kept = ~among(index.rows["id"], np.concatenate([rows["id"], deleted]))
    corpus = index.corpus.merged(kept, documents)
    rows = kept_and_added(index.rows, kept, rows)
    return PersonIndex(index.basis, subject.person.revision, corpus, rows, profiles)
