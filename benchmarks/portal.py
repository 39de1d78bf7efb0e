"""How long each portal page takes for a person with 10,000 memories, against one with 100.

python -m benchmarks.portal
"""

import argparse
import random
import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx
import psycopg

from benchmarks.hub import ALL_SCOPES, Hub, running_hub
from memoryhub.local.processes import wait_until

SIZES = (100, 10_000)
THINGS = ("kiln", "ladder", "tent", "printer", "bicycle", "kayak", "lamp", "desk", "camera", "oven", "drill")
KEYS = ("hobby", "skill", "likes", "tool", "visited", "goal", "note", "pet", "learning", "language")


class Writer:
    def __init__(self, api: httpx.Client, user_id: str) -> None:
        self.api, self.user_id, self.random = api, user_id, random.Random(0)

    def post(self, path: str, **fields: Any) -> Any:
        return (
            self.api.post(f"/api/v1{path}", json={"user_id": self.user_id, **fields})
            .raise_for_status()
            .json()
        )

    def facts(self, count: int) -> None:
        """One in ten is a guess, so that there is something to check."""
        for number in range(count):
            value, origin = f"{self.random.choice(THINGS)} {number}", "stated" if number % 10 else "inferred"
            self.post("/facts", key=KEYS[number // 10 % len(KEYS)], value=value, origin=origin)

    def say(self, session_id: str, count: int) -> None:
        thing = self.random.choice(THINGS)
        lines = (
            f"Help me choose a {thing}.",
            "There are two that fit.",
            f"Let's go with the green {thing}.",
            "Done.",
        )
        turns = [
            {"role": ("user", "assistant")[n % 2], "content": f"{lines[n % 4]} ({n})"} for n in range(count)
        ]
        for start in range(0, count, 500):
            self.post("/messages", session_id=session_id, messages=turns[start : start + 500])

    def recalls(self, count: int) -> None:
        for _ in range(count):
            self.post("/recall", query=self.random.choice(THINGS), limit=5)


def mixed(writer: Writer, size: int) -> None:
    """Three tenths facts, six tenths messages, and an episode for every six messages."""
    writer.facts(size * 3 // 10)
    for number in range(size // 10):
        writer.say(f"session {number}", 6)
        writer.post("/sessions/close", session_id=f"session {number}")


SHAPES: dict[str, Callable[[Writer, int], None]] = {
    "mixed": mixed,
    "facts": lambda writer, size: writer.facts(size),
    "messages": lambda writer, size: writer.say("one long session", size),
}


def sign_in(hub: Hub, writer: Writer) -> httpx.Client:
    browser = hub.client()
    browser.get("/me/enter")
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    browser.post("/me/enter", data={"token": writer.post("/users/portal-link")["url"].partition("#")[2]})
    return browser


def pages(browser: httpx.Client) -> dict[str, Callable[[], httpx.Response]]:
    def first_link(path: str, to: str) -> str | None:
        found = re.search(rf'href="(/me/{to}/[\w-]+)"', browser.get(path).text)
        return found[1] if found else None

    conversation = first_link("/me/conversations", "conversations")
    paths = {
        "What is remembered": "/me/",
        "The same, pinned only": "/me/?show=pinned",
        "Needs your check": "/me/check",
        "One memory": first_link("/me/", "memories") or first_link(conversation or "", "memories"),
        "Timeline": "/me/timeline",
        "Conversations": "/me/conversations",
        "One conversation": conversation,
        "Activity": "/me/activity",
        "Activity, staff only": "/me/activity?show=staff",
        "Controls": "/me/controls",
        "Erase everything": "/me/erase",
    }
    calls = {name: partial(browser.get, path) for name, path in paths.items() if path}
    return {**calls, "Search": partial(browser.post, "/me/", data={"q": "kayak"})}


def milliseconds(call: Callable[[], httpx.Response]) -> float:
    started = time.perf_counter()
    call().raise_for_status()
    return (time.perf_counter() - started) * 1_000


def fill(hub: Hub, api: httpx.Client, shape: str) -> list[httpx.Client]:
    writers = [Writer(api, f"{shape} {size}") for size in SIZES]
    for writer, size in zip(writers, SIZES, strict=True):
        SHAPES[shape](writer, size)
    wait_until(lambda: not hub.count("memoryhub_job WHERE finished_at IS NULL"), seconds=3_600)
    for writer, size in zip(writers, SIZES, strict=True):
        writer.recalls(max(size // 10, 15))
    with psycopg.connect(hub.database_url, autocommit=True) as database:
        database.execute("VACUUM ANALYZE")  # as autovacuum would, within a minute
    return [sign_in(hub, writer) for writer in writers]


def report(shape: str, browsers: list[httpx.Client], rounds: int) -> None:
    """The two people take turns, so that both meet the same load."""
    held = [
        sum(int(n.replace(",", "")) for n in re.findall(r"<dd>([\d,]+)", b.get("/me/erase").text)[:3])
        for b in browsers
    ]
    print(
        f"\n| Page ({shape}) | {held[0]:,} memories, ms | {held[1]:,} memories, ms | Ratio |"
        "\n|---|---|---|---|"
    )
    small, large = map(pages, browsers)
    for name in small:
        times = [(milliseconds(small[name]), milliseconds(large[name])) for _ in range(rounds + 3)][3:]
        few, many = map(statistics.median, zip(*times, strict=True))
        print(f"| {name} | {few:.1f} | {many:.1f} | {many / few:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    with running_hub(env={"MEMORYHUB_RATE_LIMIT": "0"}) as hub:
        api = hub.client(hub.key("portal", scopes=ALL_SCOPES))
        filled = {shape: fill(hub, api, shape) for shape in options.shapes}
        for shape, browsers in filled.items():
            report(shape, browsers, options.rounds)


if __name__ == "__main__":
    main()
