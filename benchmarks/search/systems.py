"""What is measured: each system stores a conversation, and answers a query with message ids."""

import http.client
import json
import math
import time
from collections import Counter
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from benchmarks.search.datasets import Conversation, Turn
from memoryhub.inputs import MAX_MESSAGES
from memoryhub.language.terms import terms
from support.hub import Hub


class Answer(NamedTuple):
    ids: list[str]
    seconds: float


class System(Protocol):
    def store(self, person: Conversation) -> None:
        """Returns once the turns can be searched."""

    def ask(self, user_id: str, query: str) -> Answer:
        """The best ten."""


class JsonClient:
    """One kept-alive connection, with as little as possible between the clock and the socket."""

    def __init__(self, port: int, key: str = "") -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=900)
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )
        self._used = time.monotonic()

    def send(self, method: str, path: str, body: Any = None) -> tuple[Any, float]:
        if time.monotonic() - self._used > 4:  # The server may have closed it.
            self._connection.close()
            self._connection.connect()
        start = time.perf_counter()
        self._connection.request(
            method, path, None if body is None else json.dumps(body).encode(), self._headers
        )
        response = self._connection.getresponse()
        text = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} answered {response.status}: {text[:300]!r}")
        self._used = time.monotonic()
        return json.loads(text), time.perf_counter() - start


class MemoryHub:
    def __init__(self, hub: Hub, *, clearance: int = 1, project: str = "benchmark", **options: Any) -> None:
        self.client = JsonClient(hub.port, hub.key(project, clearance=clearance))
        self._options = options

    def store(self, person: Conversation) -> None:
        """Returns once every turn has its vector and has been learnt from."""
        jobs = []
        for session, turns in groupby(person.turns, lambda turn: turn.session):
            messages = [_message(turn) for turn in turns]
            for start in range(0, len(messages), MAX_MESSAGES):
                batch = {
                    "user_id": person.user_id,
                    "session_id": session,
                    "messages": messages[start:][:MAX_MESSAGES],
                }
                jobs.append(self.client.send("POST", "/api/v1/messages", batch)[0]["job_id"])
        for job in reversed(jobs):
            while (state := self.client.send("GET", f"/api/v1/jobs/{job}")[0])["status"] != "done":
                if state["status"] == "failed":
                    raise RuntimeError(state["error"])
                time.sleep(0.1)

    def ask(self, user_id: str, query: str) -> Answer:
        asked = {"user_id": user_id, "query": query, "kinds": ["message"], **self._options}
        reply, seconds = self.client.send("POST", "/api/v1/recall", asked)
        if reply["mode"] != "hybrid":
            raise RuntimeError(reply["notice"])
        return Answer([result["external_id"] for result in reply["results"]], seconds)


class Bm25:
    """Okapi BM25 (k1 1.2, b 0.75) over "Speaker: text", with MemoryHub's terms."""

    def __init__(self) -> None:
        self._people: dict[str, dict[str, Counter[str]]] = {}

    def store(self, person: Conversation) -> None:
        self._people[person.user_id] = {turn.id: Counter(terms(as_one_text(turn))) for turn in person.turns}

    def ask(self, user_id: str, query: str) -> Answer:
        start, turns = time.perf_counter(), self._people[user_id]
        usual = sum(counts.total() for counts in turns.values()) / len(turns)
        scores: Counter[str] = Counter()
        for term in dict.fromkeys(terms(query)):
            holders = {name: counts for name, counts in turns.items() if term in counts}
            rarity = math.log(1 + (len(turns) - len(holders) + 0.5) / (len(holders) + 0.5))
            for name, counts in holders.items():
                scores[name] += rarity * counts[term] / (counts[term] + 0.3 + 0.9 * counts.total() / usual)
        return Answer([name for name, _ in scores.most_common(10)], time.perf_counter() - start)


def as_one_text(turn: Turn) -> str:
    return f"{turn.name}: {turn.text}" if turn.name else turn.text


def _message(turn: Turn) -> dict[str, str]:
    fields = {"role": turn.role, "content": turn.text, "external_id": turn.id, "name": turn.name}
    return {name: value for name, value in fields.items() if value} | {
        "occurred_at": turn.occurred_at.isoformat()
    }
