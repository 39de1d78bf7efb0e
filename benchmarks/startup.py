"""Time from `memoryhub up` to a ready server, and the memory of the whole stack at rest."""

import argparse
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from memoryhub.runtime.local.processes import wait_until
from support.hub import Hub, scratch_hub

ROLES = ("web", "worker", "beat", "postgres", "redis")


def seconds_to_ready(hub: Hub) -> float:
    started = time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        starting = thread.submit(lambda: wait_until(hub.is_ready, seconds=600) and time.monotonic())
        hub.start()
        return starting.result() - started


def use(hub: Hub) -> None:
    """Write and recall, so that the web process and the worker both hold the model."""
    client = hub.client(hub.key("startup"))
    for number in range(40):
        message = {"role": "user", "content": f"I bought {number} hives for the orchard, 打算明年养更多蜜蜂"}
        body = {"user_id": "ida", "session_id": "main", "messages": [message], "wait": number == 0}
        client.post("/api/v1/messages", json=body).raise_for_status()
        client.post("/api/v1/recall", json={"user_id": "ida", "query": "beekeeping"}).raise_for_status()


def megabytes_by_role(hub: Hub) -> Counter[str]:
    roles = {child: role for role in ROLES if (child := hub.child(role))}
    sizes: Counter[str] = Counter()
    for process in hub.processes():
        role = roles.get(process) or roles.get(process.parent(), "supervision")
        sizes[role] += process.memory_full_info().pss // 10**6
    return sizes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--starts", type=int, default=3)


def main(options: argparse.Namespace) -> None:
    starts = options.starts
    with scratch_hub() as hub:
        print(f"First start of a new home: {seconds_to_ready(hub):.1f} s")
        times = []
        for _ in range(starts):
            hub.stop()
            times.append(seconds_to_ready(hub))
        print(f"Warm start to /readyz: median {statistics.median(times):.1f} s, slowest {max(times):.1f} s")
        use(hub)
        time.sleep(15)
        sizes = megabytes_by_role(hub)
        parts = ", ".join(f"{role} {size}" for role, size in sizes.most_common())
        print(f"PSS at rest, after use: {sizes.total()} MB ({parts})")
