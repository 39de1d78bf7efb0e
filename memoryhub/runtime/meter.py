"""Counts and times each project's requests by the minute, for the console."""

import logging
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple
from uuid import UUID

from django import db

from memoryhub.runtime.trace import Operation, Trace

logger = logging.getLogger(__name__)

# Upper bounds in seconds. A sample has one more count, for anything slower.
BUCKETS = (0.002, 0.005, 0.01, 0.015, 0.025, 0.04, 0.06, 0.1, 0.15, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)
FLUSH_SECONDS = 2
_MAX_UNSTORED = 20_000


class Kind(NamedTuple):
    project_id: UUID | None
    operation: Operation
    minute: datetime
    route: str
    method: str
    status: int


@dataclass
class Tally:
    seconds: float = 0.0
    buckets: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))

    def add(self, other: "Tally") -> None:
        self.seconds += other.seconds
        self.buckets = [mine + theirs for mine, theirs in zip(self.buckets, other.buckets, strict=True)]


@dataclass(frozen=True)
class Sample:
    """One project's requests of one kind in one minute. `errors` counts the 5xx replies among them."""

    project_id: UUID
    operation: Operation
    minute: datetime
    count: int
    errors: int
    buckets: list[int]


Tallies = dict[Kind, Tally]


class Meter:
    """Counts in memory and stores the counts in batches. While the database is down, they wait."""

    def __init__(self, store: Callable[[list[Sample]], None]) -> None:
        self._store = store
        self._fresh: Tallies = {}
        self._unstored: Tallies = {}
        self._counting = threading.Lock()

    def count(self, trace: Trace, *, method: str, status: int, seconds: float) -> None:
        minute = datetime.now(UTC).replace(second=0, microsecond=0)
        kind = Kind(trace.project_id, trace.operation, minute, trace.route, method, status)
        with self._counting:
            tally = self._fresh.setdefault(kind, Tally())
            tally.seconds += seconds
            tally.buckets[bisect_left(BUCKETS, seconds)] += 1

    def flush(self) -> None:
        with self._counting:
            fresh, self._fresh = self._fresh, {}
        for kind, tally in fresh.items():
            self._unstored.setdefault(kind, Tally()).add(tally)
        if not self._unstored:
            return
        try:
            self._store(_samples(self._unstored))
        except db.Error as error:
            logger.warning("Request counts could not be stored: %s", error)
            if len(self._unstored) < _MAX_UNSTORED:
                return
        self._unstored.clear()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Flush in the background, and once more on the way out."""
        stop = threading.Event()
        thread = threading.Thread(target=self._flush_until, args=[stop], name="meter", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(timeout=2)

    def _flush_until(self, stop: threading.Event) -> None:
        while not stop.wait(FLUSH_SECONDS):
            self.flush()
        self.flush()


def _samples(tallies: Tallies) -> list[Sample]:
    """The tallies that belong to a project, added up by operation and minute."""
    groups: dict[tuple[UUID, Operation, datetime], list[tuple[int, Tally]]] = {}
    for kind, tally in tallies.items():
        if kind.project_id:
            groups.setdefault((kind.project_id, kind.operation, kind.minute), []).append((kind.status, tally))
    return [_sample(*group, members) for group, members in sorted(groups.items(), key=lambda item: item[0])]


def _sample(
    project: UUID, operation: Operation, minute: datetime, members: list[tuple[int, Tally]]
) -> Sample:
    buckets = [sum(counts) for counts in zip(*(tally.buckets for _, tally in members), strict=True)]
    errors = sum(sum(tally.buckets) for status, tally in members if status >= 500)
    return Sample(project, operation, minute, sum(buckets), errors, buckets)


def percentile(buckets: Sequence[int], share: float) -> float | None:
    """Seconds within which `share` of the requests finished, interpolated as Prometheus does."""
    if not any(buckets):
        return None
    totals = list(accumulate(buckets))
    rank = share * totals[-1]
    index = next(place for place, total in enumerate(totals) if total and total >= rank)
    if index == len(BUCKETS):
        return BUCKETS[-1]
    lower = BUCKETS[index - 1] if index else 0.0
    return BUCKETS[index] - (BUCKETS[index] - lower) * (totals[index] - rank) / buckets[index]
