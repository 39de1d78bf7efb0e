"""Latencies that can be compared, since whatever else the machine does falls on all of them alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memoryhub.inference import embedding

_WARM_UP = 5
_IN_A_ROW = 10

Timed = Callable[[str], float]


class Latency(NamedTuple):
    p50: float
    p95: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Latency":
        return cls(*(1000 * np.percentile(seconds, [50, 95])).round(2).tolist())

    def __str__(self) -> str:
        return f"p50 {self.p50:8.1f} ms  p95 {self.p95:8.1f} ms"


def in_turns(contenders: Mapping[str, Timed], queries: Sequence[str]) -> dict[str, Latency]:
    """Each contender answers ten queries, and then the next one answers the same ten."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for timed in contenders.values():
        for query in queries[:_WARM_UP]:
            timed(f"{query} Please.")
    for start in range(0, len(queries), _IN_A_ROW):
        for name, timed in contenders.items():
            seconds[name] += [timed(query) for query in queries[start : start + _IN_A_ROW]]
    return {name: Latency.of(values) for name, values in seconds.items()}


def embedding_alone(query: str) -> float:
    embedder = embedding.current()
    start = time.perf_counter()
    embedder.embed([query], query=True)
    return time.perf_counter() - start
