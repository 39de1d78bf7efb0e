"""How long each portal page takes for a person with 10,000 memories, against one with 100."""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from functools import partial

import httpx

from memoryhub.runtime.local.processes import wait_until
from support.hub import Hub, running_hub

SIZES = (100, 10_000)
PROJECT = "portal"
_WARM_UP = 3
SHAPES: dict[str, Callable[[int], dict[str, int]]] = {
    "mixed": lambda size: {
        "facts": size * 3 // 10,
        "sessions": size // 10,
        "turns": 6,
        "episodes": size // 10,
    },
    "facts": lambda size: {"facts": size, "sessions": 0, "turns": 0, "episodes": 0},
    "messages": lambda size: {"facts": 0, "sessions": 1, "turns": size, "episodes": 0},
}


def sign_in(hub: Hub, user_id: str) -> httpx.Client:
    link = hub.call("portal", "link", "--project", PROJECT, "--user-id", user_id).strip()
    browser = hub.client()
    browser.get("/me/enter")
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    browser.post("/me/enter", data={"token": link.partition("#")[2]})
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


def fill(hub: Hub, shape: str) -> None:
    wanted = {f"{shape} {size}": SHAPES[shape](size) for size in SIZES}
    hub.evaluate("benchmarks.filler.for_portal", PROJECT, wanted)
    wait_until(lambda: not hub.count("memoryhub_auditevent WHERE sequence IS NULL"), seconds=600)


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
        times = [(milliseconds(small[name]), milliseconds(large[name])) for _ in range(_WARM_UP + rounds)][
            _WARM_UP:
        ]
        few, many = map(statistics.median, zip(*times, strict=True))
        print(f"| {name} | {few:.1f} | {many:.1f} | {many / few:.2f} |", flush=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rounds", type=int, default=40)


def main(options: argparse.Namespace) -> None:
    with running_hub() as hub:
        for shape in options.shapes:
            fill(hub, shape)
            report(shape, [sign_in(hub, f"{shape} {size}") for size in SIZES], options.rounds)
