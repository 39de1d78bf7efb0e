"""Chooses the process for a request.

A process runs Python on one core, so a heavy request slows every other in it several times over.
Requests are therefore kept away from a process that is held up. Otherwise a person's requests go to the
same process, which has their index in memory.
"""

import mmap
import os
import re
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, NamedTuple

LARGE_BYTES = 32 * 2**10
SLOW_SECONDS = 0.1
_HEAD_START_SECONDS = 60  # A large body counts as slow from the start, and as slower than any small one.
_WORTH_QUEUEING = 3.5  # requests, to reach the process that has the person's index
_NOBODY = 0
_USER_ID = re.compile(rb'\buser(?:_id)?(?:"\s*:\s*"|=)([^"&]+)')


class Hint(NamedTuple):
    """What can be told of a request without parsing it. A wrong guess costs only speed."""

    person: int = _NOBODY
    is_large: bool = False

    @classmethod
    def of_small(cls, query: bytes, body: bytes) -> "Hint":
        named = _USER_ID.search(query) or _USER_ID.search(body)
        return cls(zlib.crc32(named[1]) if named else _NOBODY)


class Load:
    """Of one process. Its threads note their longest-running work in memory that the front process shares."""

    def __init__(self) -> None:
        self.requests = 0  # counted by the front process
        self._oldest = memoryview(mmap.mmap(-1, 16)).cast("d")  # when it began, and for whom
        self._working: list[tuple[float, int]] = []
        self._lock = threading.Lock()
        self._publish()

    @contextmanager
    def working_on(self, hint: Hint) -> Iterator[None]:
        work = (time.monotonic() - (_HEAD_START_SECONDS if hint.is_large else 0), hint.person)
        with self._lock:
            self._working.append(work)
            self._publish()
        try:
            yield
        finally:
            with self._lock:
                self._working.remove(work)
                self._publish()

    def held_up_for(self) -> float:
        """In seconds. 0 unless something in it is slow."""
        seconds = time.monotonic() - self._oldest[0]
        return seconds if seconds > SLOW_SECONDS else 0

    def is_held_up_by(self, person: int) -> bool:
        return person != _NOBODY and self._oldest[1] == person and self.held_up_for() > 0

    def _publish(self) -> None:
        self._oldest[0], self._oldest[1] = min(self._working, default=(float("inf"), _NOBODY))


def choose(loads: Sequence[Load], hint: Hint) -> int:
    """A place in `loads`. Neither large bodies nor one person's slow requests can take every process."""
    places = range(len(loads) // 2 if hint.is_large else 0, len(loads))
    for place in places:
        if loads[place].is_held_up_by(hint.person):
            return place

    def cost(place: int) -> tuple[float, float]:
        is_usual = hint.person != _NOBODY and place == hint.person % len(loads)
        return loads[place].held_up_for(), loads[place].requests - (_WORTH_QUEUEING if is_usual else 0)

    return min(places, key=cost)


# Set for a request that the front process has passed on.
relayed: ContextVar[tuple[Load, Hint] | None] = ContextVar("relayed", default=None)


@contextmanager
def at_work(query: bytes = b"", body: IO[bytes] | None = None) -> Iterator[None]:
    """Goes round what a thread does for a request. Waiting for a client or an upstream holds nothing up.

    Only here does it show whose a large body is. Their other requests then follow it to this process.
    """
    if current := relayed.get():
        load, hint = current
        if hint.is_large:
            hint = hint._replace(person=Hint.of_small(query, _either_end(body) if body else b"").person)
        with load.working_on(hint):
            yield
    else:
        yield


def _either_end(body: IO[bytes]) -> bytes:
    """Clients put a request's ids before its bulk, or after it. The file is left at its start."""
    body.seek(max(0, body.seek(0, os.SEEK_END) - LARGE_BYTES))
    ending = body.read()
    body.seek(0)
    opening = body.read(LARGE_BYTES)
    body.seek(0)
    return opening + ending
