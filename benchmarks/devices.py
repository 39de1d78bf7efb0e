"""What syncing costs: the bytes of one edit, a pull with nothing new, and search in the browser."""

import argparse
import shutil
import time
from collections.abc import Sequence
from itertools import cycle, islice, zip_longest
from pathlib import Path
from statistics import median, quantiles

import httpx
from playwright.sync_api import Browser, Page, Request, sync_playwright

from benchmarks.search.datasets import load
from benchmarks.search.systems import JsonClient
from support.application import OPEN, application
from support.hub import ALL_SCOPES, Hub, running_hub

PROJECT = "benchmark"
PULLS = 300
_BATCH = 500
_SEARCH = """async (queries) => {
  const times = [];
  for (const query of queries) {
    const start = performance.now();
    await memory.search(query, { local: true });
    times.push(performance.now() - start);
  }
  return times;
}"""


def fill(client: httpx.Client, user_id: str, texts: Sequence[str], count: int) -> None:
    """As the assistant's turns, from which no facts are learnt, so that the count is exact."""
    turns = [{"role": "assistant", "content": text} for text in islice(cycle(texts), count)]
    for start in range(0, count, _BATCH):
        batch = {"user_id": user_id, "session_id": f"s{start}", "messages": turns[start : start + _BATCH]}
        client.post("/api/v1/messages", json=batch).raise_for_status()


def edit_bytes(page: Page, client: httpx.Client, hub: Hub) -> None:
    fact = client.post("/api/v1/facts", json={"user_id": "editor", "key": "city", "value": "Porto"}).json()
    page.evaluate(OPEN, {"url": hub.url, "userId": "editor", "autoSync": False})
    page.evaluate("memory.sync()")
    requests: list[Request] = []
    page.on("request", lambda request: requests.append(request))
    page.evaluate(
        "async (id) => { await memory.update(id, { value: 'Ghent' }); await memory.sync() }", fact["id"]
    )
    for name, request in zip(("empty pull", "one-field edit", "pull of that edit"), requests, strict=True):
        sizes, reply = request.sizes(), request.response()
        assert reply
        sent, received = len(request.post_data_buffer or b""), len(reply.body())
        headers = sizes["requestHeadersSize"] + sizes["responseHeadersSize"]
        print(f"{name}: bodies {sent} + {received} = {sent + received} bytes, headers {headers} bytes")


def local_search(page: Page, hub: Hub, user_id: str, queries: list[str]) -> None:
    options = {"url": hub.url, "userId": user_id, "autoSync": False}
    page.evaluate(OPEN, options)
    started = time.perf_counter()
    page.evaluate("memory.sync()")
    print(f"first sync: {time.perf_counter() - started:.1f} s")
    page.reload()
    page.evaluate(OPEN, {**options, "name": "so that the module is loaded"})
    opening = page.evaluate("""async () => {
      const start = performance.now();
      memory = await openOne({ name: "" });
      return performance.now() - start;
    }""")
    first, *rest = page.evaluate(_SEARCH, queries)
    held, size = page.evaluate("[memory.list().length, memory.status.bytes]")
    print(
        f"{held:,} memories, {size / 2**20:.1f} MB: open {opening:.0f} ms, first search {first:.0f} ms,"
        f" then median {median(rest):.1f} ms, p95 {quantiles(rest, n=20)[-1]:.1f} ms"
    )


def grown(hub: Hub, client: httpx.Client, texts: Sequence[str], size: int) -> str:
    """The address of a pull with nothing new, for a person with `size` memories.

    100 are written through the API. The rest are copies of one row, at revisions that the cursor has passed.
    """
    user_id, copies = f"pulls-{size}", size - 100
    fill(client, user_id, texts, 100)
    _settle(hub)
    cursor = client.get("/api/v1/sync", params={"user_id": user_id}).json()["cursor"]
    held = hub.evaluate("benchmarks.filler.for_pulls", PROJECT, user_id, copies)
    assert held == size
    return f"/api/v1/sync?user_id={user_id}&cursor={cursor}"


def empty_pulls(client: JsonClient, addresses: dict[int, str]) -> None:
    """In alternation, so that both people see the same machine."""
    sizes = list(addresses)
    times: dict[int, list[float]] = {size: [] for size in sizes}
    for _ in range(PULLS):
        for size, address in addresses.items():
            reply, seconds = client.send("GET", address)
            assert reply["changes"] == []
            times[size].append(1000 * seconds)
    for size, taken in times.items():
        print(
            f"nothing new at {size:,}: median {median(taken):.2f} ms,"
            f" p95 {quantiles(taken, n=20)[-1]:.2f} ms, ratio {median(taken) / median(times[sizes[0]]):.2f}"
        )


def _in_browser(browser: Browser, hub: Hub, client: httpx.Client, queries: list[str]) -> None:
    with application(client) as app:
        for user_id in ("editor", "500", "5000"):
            page = browser.new_context().new_page()
            page.goto(app.origin)
            if user_id == "editor":
                edit_bytes(page, client, hub)
            else:
                local_search(page, hub, user_id, queries)


def _settle(hub: Hub) -> None:
    while hub.count("memoryhub_job WHERE finished_at IS NULL"):
        time.sleep(1)


def _mixed(lists: list[list[str]]) -> list[str]:
    return [each for row in zip_longest(*lists) for each in row if each]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--memories", type=int, default=100_000)


def main(options: argparse.Namespace) -> None:
    sets = [load(path) for path in options.files]
    texts = _mixed([[turn.text for person in people for turn in person.turns] for people in sets])
    queries = _mixed([[each.query for person in people for each in person.questions] for people in sets])[
        :190
    ]
    with running_hub(env={"MEMORYHUB_EMBEDDING_MODEL": "none"}) as hub:
        key = hub.key(PROJECT, scopes=ALL_SCOPES, clearance=3)
        client = hub.client(key)
        for count in (500, 5_000):
            fill(client, str(count), texts, count)
        addresses = {size: grown(hub, client, texts, size) for size in (100, options.memories)}
        empty_pulls(JsonClient(hub.port, key), addresses)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            _in_browser(browser, hub, client, queries)
