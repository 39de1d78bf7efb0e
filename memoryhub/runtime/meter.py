"""Counts and times each project's requests by the minute, for the console."""

import logging
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from uuid import UUID

from django import db

from memoryhub.runtime.trace import Operation, Trace

logger = logging.getLogger(__name__)

# Upper bounds in seconds. A sample has one more count, for anything slower.
BUCKETS = (0.002, 0.005, 0.01, 0.015, 0.025, 0.04, 0.06, 0.1, 0.15, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)
FLUSH_SECONDS = 2
_MAX_UNSTORED = 20_000


@dataclass
class Sample:
    """One project's requests of one kind in one minute. `errors` counts the 5xx replies among them."""

    project_id: UUID
    operation: Operation
    minute: datetime
    count: int
    errors: int
    buckets: list[int]


class Meter:
    """Counts in memory and stores the counts in batches. While the database is down, they wait."""

    def __init__(self, store: Callable[[list[Sample]], None]) -> None:
        self._store = store
        self._samples: dict[tuple[UUID, Operation, datetime], Sample] = {}
        self._counting = threading.Lock()

    def count(self, trace: Trace, *, status: int, seconds: float) -> None:
        if trace.project_id is None:
            return
        minute = datetime.now(UTC).replace(second=0, microsecond=0)
        buckets = [0] * (len(BUCKETS) + 1)
        buckets[bisect_left(BUCKETS, seconds)] = 1
        errors = 1 if status >= 500 else 0
        self._add(Sample(trace.project_id, trace.operation, minute, count=1, errors=errors, buckets=buckets))

    def flush(self) -> None:
        with self._counting:
            samples, self._samples = list(self._samples.values()), {}
        if not samples:
            return
        try:
            self._store(samples)
        except db.Error as error:
            logger.warning("Request counts could not be stored: %s", error)
            if len(samples) < _MAX_UNSTORED:
                for sample in samples:
                    self._add(sample)

    def _add(self, sample: Sample) -> None:
        with self._counting:
            kept = self._samples.setdefault((sample.project_id, sample.operation, sample.minute), sample)
            if kept is not sample:
                kept.count += sample.count
                kept.errors += sample.errors
                kept.buckets = [a + b for a, b in zip(kept.buckets, sample.buckets, strict=True)]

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
