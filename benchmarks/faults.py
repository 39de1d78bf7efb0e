"""Keep writing while processes are killed at random, then account for every write."""

import argparse
import itertools
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import httpx
import redis

from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.processes import wait_until
from memoryhub.runtime.local.servers import SERVERS
from support.hub import Hub, running_hub

VICTIMS = ("web", "worker", "redis", "postgres")
# How a writer makes a repeat safe. One that has no way sends each call once.
SAFEGUARDS = ("Idempotency-Key", "external_id", "Idempotency-Key", None)
TOPICS = ("I moved the hives to the north field", "下周三去苏州验收新仓库", "The kiln needs a new thermostat")


@dataclass
class Writer:
    client: httpx.Client
    user_id: str
    safeguard: str | None
    acknowledged: list[list[str]] = field(default_factory=list)
    in_doubt: list[list[str]] = field(default_factory=list)
    jobs: list[str] = field(default_factory=list)
    replies: Counter[str] = field(default_factory=Counter)

    def write_until(self, stop: threading.Event) -> None:
        for number in itertools.takewhile(lambda _: not stop.wait(0.5), itertools.count()):
            texts = [f"{TOPICS[number % 3]} ({self.user_id} {number}{part})" for part in "ab"]
            done = wait_until(lambda t=texts, n=number: self.send(t, n), seconds=120 if self.safeguard else 0)
            (self.acknowledged if done else self.in_doubt).append(texts)

    def send(self, texts: list[str], number: int) -> bool:
        turns = [{"role": "user", "content": text} for text in texts]
        if self.safeguard == "external_id":
            turns = [{**turn, "external_id": turn["content"]} for turn in turns]
        headers = {self.safeguard: f"{self.user_id}-{number}"} if self.safeguard == "Idempotency-Key" else {}
        body = {"user_id": self.user_id, "session_id": "main", "messages": turns}
        try:
            reply = self.client.post("/api/v1/messages", json=body, headers=headers)
        except httpx.TransportError:
            self.replies["no answer"] += 1
            return False
        self.replies[str(reply.status_code)] += 1
        if reply.is_success:
            self.jobs.append(reply.json()["job_id"])
        return reply.is_success

    def stored(self) -> Iterator[str]:
        url = f"/api/v1/messages?user_id={self.user_id}&session_id=main"
        while url:
            page = self.client.get(url).raise_for_status().json()
            yield from (message["content"] for message in page["results"])
            url = page["next"]


def is_at_work(hub: Hub, name: str) -> bool:
    if (process := hub.child(name)) is None:
        return False
    if name == "worker":
        pulse = Home(hub.home).run_file("worker.alive")
        return pulse.exists() and pulse.stat().st_mtime > process.create_time() + 1
    return hub.is_ready() if name == "web" else SERVERS[name](Home(hub.home)).answers()


def cause_faults(hub: Hub, kills: int, chance: random.Random) -> Counter[str]:
    """A kill waits only for its own victim to be back at work, so outages overlap."""
    plan = [*itertools.islice(itertools.cycle(VICTIMS), kills), "emptied redis"]
    chance.shuffle(plan)
    for step in plan:
        time.sleep(chance.uniform(1, 6))
        name = step.split()[-1]
        if not wait_until(partial(is_at_work, hub, name), seconds=300):
            sys.exit(f"{name} was not restarted.")
        if step in VICTIMS:
            hub.child(name).kill()
        else:
            redis.Redis.from_url(hub.redis_url).flushall()
    return Counter(plan)


def faults_in(writer: Writer) -> Counter[str]:
    stored = Counter(writer.stored())
    statuses = Counter(writer.client.get(f"/api/v1/jobs/{job}").json().get("status") for job in writer.jobs)
    return Counter(
        {
            "lost": sum(not stored[text] for texts in writer.acknowledged for text in texts),
            "stored twice": sum(count > 1 for count in stored.values()),
            "half-written": sum(stored[first] != stored[second] for first, second in writer.in_doubt),
            "acknowledged jobs not done": statuses.total() - statuses["done"],
            "replies that were 500": writer.replies["500"],
        }
    )


def leftovers(hub: Hub) -> dict[str, int]:
    return {
        "jobs not done": hub.count("memoryhub_job WHERE status <> 'done'"),
        "awaiting a vector": hub.count("memoryhub_indexentry WHERE embedder = ''"),
        "audit events unchained": hub.count("memoryhub_auditevent WHERE sequence IS NULL"),
    }


def has_settled(hub: Hub) -> bool:
    time.sleep(5)
    if not hub.is_ready():
        return False
    left = leftovers(hub)
    print("Working off:", left, file=sys.stderr)
    return not any(left.values())


def run(hub: Hub, *, kills: int, seed: int) -> bool:
    key, stop = hub.key("faults"), threading.Event()
    writers = [Writer(hub.client(key), f"writer-{n}", safeguard) for n, safeguard in enumerate(SAFEGUARDS)]
    with ThreadPoolExecutor(len(writers)) as threads:
        writing = [threads.submit(writer.write_until, stop) for writer in writers]
        try:
            print("Faults:", dict(cause_faults(hub, kills, random.Random(seed))))
        finally:
            stop.set()
    for finished in writing:
        finished.result()
    return account(hub, writers)


def account(hub: Hub, writers: list[Writer]) -> bool:
    started = time.monotonic()
    wait_until(partial(has_settled, hub), seconds=600)
    print(f"Settled {time.monotonic() - started:.0f} s after the last write")
    print("Replies:", dict(sum((writer.replies for writer in writers), Counter())))
    print("Acknowledged messages:", sum(2 * len(writer.acknowledged) for writer in writers))
    faults = Counter(leftovers(hub))
    for writer in writers:
        faults.update(faults_in(writer))
    verdict = hub.run("audit", "verify", check=False)
    for name, count in faults.items():
        print(f"  {name}: {count}")
    print(f"audit verify exits {verdict.returncode}: {(verdict.stdout + verdict.stderr).strip()}")
    return not faults.total() and not verdict.returncode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)


def main(options: argparse.Namespace) -> None:
    with running_hub() as hub:
        if not run(hub, kills=options.kills, seed=options.seed):
            sys.exit("\n".join(line for line in hub.logs().splitlines() if '"error"' in line)[-20_000:] or 1)
