"""An open loop: requests go out on schedule whatever the replies, and are timed from when they were due."""

import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.search.datasets import Conversation
from benchmarks.search.systems import JsonClient
from benchmarks.search.timing import Latency
from support.hub import Hub

_READS_TO_A_WRITE = 4
_CONNECTIONS = 64
_WAITING = "memoryhub_job WHERE finished_at IS NULL AND run_after < now() + interval '1 minute'"


@dataclass(frozen=True)
class Outcome:
    everything: Latency
    reads: Latency
    writes: Latency
    errors: int
    backlog: int  # jobs unfinished two seconds after the last reply

    def __str__(self) -> str:
        apart = f"reads {self.reads}; writes {self.writes}"
        return f"{self.everything}  ({apart})  {self.errors} errors, backlog {self.backlog}"


class Traffic:
    def __init__(self, hub: Hub, key: str, people: Sequence[str], source: Conversation) -> None:
        self._hub, self._key, self._people, self._source = hub, key, people, source
        self._local = threading.local()
        self._chance = random.Random(0)

    def run(self, rate: int, seconds: int) -> Outcome:
        start, sent = time.perf_counter(), []
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            for number in range(rate * seconds):
                due, write = start + number / rate, number % (_READS_TO_A_WRITE + 1) == 0
                request = self._write() if write else self._read()
                time.sleep(max(0, due - time.perf_counter()))
                sent.append((write, pool.submit(self._send, *request, due)))
        time.sleep(2)
        timed = [(write, future.result()) for write, future in sent if future.exception() is None]
        latencies = (
            Latency.of([taken for write, taken in timed if write in which])
            for which in ((True, False), (False,), (True,))
        )
        return Outcome(*latencies, len(sent) - len(timed), self._hub.count(_WAITING))

    def _read(self) -> tuple[str, dict]:
        query = self._chance.choice(self._source.questions).query
        return "/api/v1/recall", {"user_id": self._chance.choice(self._people), "query": query}

    def _write(self) -> tuple[str, dict]:
        message = {"role": "user", "content": self._chance.choice(self._source.turns).text}
        where = {"user_id": self._chance.choice(self._people), "session_id": "live"}
        return "/api/v1/messages", {**where, "messages": [message]}

    def _send(self, path: str, body: dict, due: float) -> float:
        if not hasattr(self._local, "client"):
            self._local.client = JsonClient(self._hub.port, self._key)
        self._local.client.send("POST", path, body)
        return time.perf_counter() - due
