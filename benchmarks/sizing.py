"""What a memory costs in disk, CPU and time, and how long a job waits behind another project's backlog."""

import argparse
import itertools
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg

from memoryhub.runtime.local.processes import wait_until
from support.hub import ROOT, Hub, running_hub

_TURNS_A_CALL = 10


def sample_texts() -> list[str]:
    """Chat turns, half English and half Chinese."""
    files = [ROOT / "benchmarks/data" / f"facts-a.{language}.jsonl" for language in ("en", "zh")]
    pairs = zip(*(path.read_text().splitlines() for path in files), strict=False)
    return [json.loads(line)["text"] for pair in pairs for line in pair]


def write(client: httpx.Client, person: int, texts: Iterator[str], turns: int = _TURNS_A_CALL) -> str:
    roles = itertools.cycle(["user", "assistant"])
    messages = [{"role": next(roles), "content": text} for text in itertools.islice(texts, turns)]
    body = {"user_id": f"person-{person}", "session_id": "main", "messages": messages}
    return client.post("/api/v1/messages", json=body).raise_for_status().json()["job_id"]


def settle(hub: Hub) -> None:
    busy = ("memoryhub_job WHERE finished_at IS NULL", "memoryhub_auditevent WHERE sequence IS NULL")
    wait_until(lambda: time.sleep(1) or not any(map(hub.count, busy)), seconds=3600)


def cpu_seconds(hub: Hub) -> dict[str, float]:
    """Children that have ended count towards their parent."""
    families = {
        role: [child, *child.children()]
        for role in ("web", "worker", "postgres")
        if (child := hub.child(role))
    }
    return {role: sum(sum(each.cpu_times()[:4]) for each in family) for role, family in families.items()}


def stored_bytes(hub: Hub) -> dict[str, int]:
    with psycopg.connect(hub.database_url, autocommit=True) as database:
        database.execute("VACUUM")
        sizes = database.execute("SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables")
        return {table.removeprefix("memoryhub_"): size for table, size in sizes}


@contextmanager
def cost_of(hub: Hub, count: int, unit: str) -> Iterator[None]:
    sizes, cpu, started = stored_bytes(hub), cpu_seconds(hub), time.monotonic()
    yield
    settle(hub)
    seconds = time.monotonic() - started
    spent = ", ".join(
        f"{role} {(now - cpu[role]) * 1000 / count:.1f}" for role, now in cpu_seconds(hub).items()
    )
    grown = {table: (size - sizes[table]) // count for table, size in stored_bytes(hub).items()}
    largest = ", ".join(f"{table} {size}" for table, size in grown.items() if size >= 20)
    print(
        f"Each {unit}: {sum(grown.values())} bytes ({largest}); CPU ms: {spent}"
        f"; {count / seconds:.0f} a second"
    )


def job_seconds(client: httpx.Client, texts: Iterator[str]) -> float:
    job, started = write(client, 0, texts, turns=2), time.monotonic()
    wait_until(lambda: client.get(f"/api/v1/jobs/{job}").json()["status"] == "done", seconds=3600)
    return time.monotonic() - started


def fairness(hub: Hub, texts: Iterator[str], *, people: int = 4, messages: int = 1_000) -> None:
    client = hub.client(hub.key("chatting"))
    alone = statistics.median(job_seconds(client, texts) for _ in range(10))
    importer = hub.client(hub.key("importing"))
    for person in range(people):
        turns = [{"role": "user", "content": text} for text in itertools.islice(texts, messages)]
        lines = "\n".join(json.dumps({**turn, "session_id": f"s{n // 250}"}) for n, turn in enumerate(turns))
        importer.post("/api/v1/imports", params={"user_id": f"p{person}"}, content=lines).raise_for_status()
    started, waits = time.monotonic(), []
    while hub.count("memoryhub_job WHERE finished_at IS NULL"):
        waits.append(job_seconds(client, texts))
        time.sleep(0.5)
    print(
        f"A job takes {alone:.2f} s alone. Beside another's {people} imports of {messages:,} messages, "
        f"which took {time.monotonic() - started:.0f} s: median {statistics.median(waits):.2f} s, "
        f"slowest {max(waits):.2f} s of {len(waits)}"
    )


def backup_and_restore(hub: Hub) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for command in ("backup", "restore"):
            started = time.monotonic()
            hub.call(command, f"{folder}/backup")
            seconds, size = time.monotonic() - started, Path(folder, "backup").stat().st_size
            print(f"{command}: {seconds:.1f} s for {size / 1e6:.0f} MB")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--messages", type=int, default=1_500)
    parser.add_argument("--people", type=int, default=50)


def main(options: argparse.Namespace) -> None:
    sample = sample_texts()
    # Numbered, so that no cache of vectors or verdicts can flatter the result.
    texts = (f"{text} #{number}" for number, text in enumerate(itertools.cycle(sample)))
    print(f"A turn has {statistics.mean(len(text.encode()) for text in sample):.0f} bytes of text on average")
    with running_hub() as hub:
        client, key_store = hub.client(hub.key("sizing")), hub.home / "keys/keystore.sqlite3"
        empty = key_store.stat().st_size
        with cost_of(hub, options.messages, "message"):
            for call in range(options.messages // _TURNS_A_CALL):
                write(client, call % options.people, texts)
        print(f"Each person: {(key_store.stat().st_size - empty) // options.people} bytes of key store")
        with cost_of(hub, 300, "recall"):
            for number in range(300):
                body = {"user_id": f"person-{number % options.people}", "query": next(texts)}
                client.post("/api/v1/recall", json=body).raise_for_status()
        backup_and_restore(hub)
        fairness(hub, texts)
