"""mem0 and Hindsight, each in an environment of its own, with no LLM and no telemetry."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from benchmarks.search.datasets import Conversation
from benchmarks.search.systems import Answer, JsonClient, as_one_text
from memoryhub.inference.embedding.choice import DEFAULT_MODEL
from memoryhub.language import search_words
from support.hub import Hub, free_port

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DIMENSIONS = 384
_HINDSIGHT_BATCH = 100


class Mem0:
    def __init__(self, process: subprocess.Popen[str], *, rerank: bool = False) -> None:
        self._process, self._rerank = process, rerank

    def reranking(self) -> "Mem0":
        return Mem0(self._process, rerank=True)

    def store(self, person: Conversation) -> None:
        self._call(user_id=person.user_id, turns=[(turn.id, as_one_text(turn)) for turn in person.turns])

    def ask(self, user_id: str, query: str) -> Answer:
        return self._call(user_id=user_id, query=query, rerank=self._rerank)

    def _call(self, **request: Any) -> Answer:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if line := self._process.stdout.readline():
            return Answer(*json.loads(line))
        raise RuntimeError("mem0 stopped. Its log is in the peers' folder.")


class Hindsight:
    """One bank for each person. Reranking is a setting of the bank."""

    def __init__(self, client: JsonClient, *, rerank: bool, budget: str, banks: dict[str, bool]) -> None:
        self._client, self._rerank, self._budget, self._banks = client, rerank, budget, banks

    def variant(self, *, rerank: bool, budget: str) -> "Hindsight":
        return Hindsight(self._client, rerank=rerank, budget=budget, banks=self._banks)

    def store(self, person: Conversation) -> None:
        items = [
            {"content": as_one_text(turn), "timestamp": turn.occurred_at.isoformat(), "document_id": turn.id}
            for turn in person.turns
        ]
        for start in range(0, len(items), _HINDSIGHT_BATCH):
            self._send("POST", person.user_id, "memories", {"items": items[start : start + _HINDSIGHT_BATCH]})

    def ask(self, user_id: str, query: str) -> Answer:
        if self._banks.get(user_id) != self._rerank:
            self._send("PATCH", user_id, "config", {"updates": {"enable_reranking": self._rerank}})
            self._banks[user_id] = self._rerank
        asked = {"query": query, "budget": self._budget, "max_tokens": 1024, "include": {"entities": None}}
        reply, seconds = self._send("POST", user_id, "memories/recall", asked)
        return Answer(list(dict.fromkeys(result["document_id"] for result in reply["results"]))[:10], seconds)

    def _send(self, method: str, bank: str, path: str, body: Any) -> tuple[Any, float]:
        return self._client.send(method, f"/v1/default/banks/{quote(bank)}/{path}", body)


@contextmanager
def mem0(peers: Path, hub: Hub, store: str) -> Iterator[Mem0]:
    """`store` is "qdrant", which is embedded and has BM25, or "pgvector"."""
    folder = hub.home / f"mem0-{store}"
    place = (
        {"path": str(folder / "vectors")}
        if store == "qdrant"
        else {"connection_string": _database(hub, "mem0")}
    )
    config = {
        "vector_store": {"provider": store, "config": {**place, "embedding_model_dims": DIMENSIONS}},
        "embedder": {"provider": "huggingface", "config": {"model": DEFAULT_MODEL}},
        "reranker": {"provider": "sentence_transformer", "config": {"model": RERANKER}},
        "llm": {
            "provider": "openai",
            "config": {"api_key": "unused", "openai_base_url": f"{hub.url}/unused"},
        },
        "history_db_path": str(folder / "history.db"),
    }
    command = [peers / "mem0/bin/python", "-P", Path(__file__).with_name("mem0_worker.py")]
    folder.mkdir()
    with _running(
        command, {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}, peers / f"mem0-{store}.log"
    ) as process:
        print(json.dumps([config, search_words.words("en", "stop")]), file=process.stdin, flush=True)
        yield Mem0(process)


@contextmanager
def hindsight(peers: Path, hub: Hub) -> Iterator[Hindsight]:
    port, database = free_port(), conninfo_to_dict(_database(hub, "hindsight"))
    settings = {
        "LLM_PROVIDER": "none",
        "HOST": "127.0.0.1",
        "PORT": str(port),
        "DATABASE_URL": "postgresql://{user}:{password}@/{dbname}".format(**database),
        "EMBEDDINGS_LOCAL_MODEL": DEFAULT_MODEL,
        "RERANKER_LOCAL_MODEL": RERANKER,
        "OTEL_TRACES_ENABLED": "false",
        "LOG_LEVEL": "warning",
    }
    env = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
    env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "PGHOST": str(database["host"])}
    with _running(
        [peers / "hindsight/bin/hindsight-api"], env, peers / "hindsight.log", talks=False
    ) as process:
        while not _is_healthy(port):
            if process.poll() is not None:
                raise RuntimeError("Hindsight did not start. Its log is in the peers' folder.")
            time.sleep(0.5)
        yield Hindsight(JsonClient(port), rerank=False, budget="mid", banks={})


def _is_healthy(port: int) -> bool:
    with suppress(OSError, RuntimeError):
        return bool(JsonClient(port).send("GET", "/health"))
    return False


def _database(hub: Hub, name: str) -> str:
    """A database of its own, in the PostgreSQL server that MemoryHub uses."""
    with psycopg.connect(hub.database_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{hub.database_url.rpartition('/')[0]}/{name}"


@contextmanager
def _running(
    command: list, env: dict[str, str], log: Path, *, talks: bool = True
) -> Iterator[subprocess.Popen[str]]:
    env = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", **env}
    with log.open("w") as errors:
        output = subprocess.PIPE if talks else errors
        process = subprocess.Popen(
            command, env=env, cwd=log.parent, stdin=subprocess.PIPE, stdout=output, stderr=errors, text=True
        )
        try:
            yield process
        finally:
            process.terminate()
            process.wait()
