"""The latency of `context` against `recall`, for the same person and queries, in alternation."""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks.context.agent import Agent, scratch_agent
from benchmarks.context.loop import store
from benchmarks.search import datasets
from benchmarks.search.datasets import Conversation

QUERIES = 80
_WARM_UP = 10
_BATCH = 500


def compare(agent: Agent, name: str, conversation: Conversation, session: str, budget: int) -> None:
    times: dict[str, list[float]] = {"/recall": [], "/context": []}
    asked = {"user_id": conversation.user_id, "session_id": session}
    for question in islice(cycle(conversation.questions), _WARM_UP + QUERIES):
        for route, extra in (("/recall", {}), ("/context", {"max_tokens": budget})):
            started = time.perf_counter()
            agent.post(route, query=question.query, **asked, **extra)
            times[route].append(1000 * (time.perf_counter() - started))
    recall, context = (taken[_WARM_UP:] for taken in times.values())
    slow_recall, slow_context = (quantiles(taken, n=20)[-1] for taken in (recall, context))
    print(
        f"{name}: median {median(context):.1f} ms against {median(recall):.1f} ms"
        f" = {median(context) / median(recall):.2f},"
        f" p95 {slow_context:.1f} ms against {slow_recall:.1f} ms = {slow_context / slow_recall:.2f}"
    )


def live_turns(conversation: Conversation, start: int, count: int) -> list[dict[str, str]]:
    turns = enumerate(islice(cycle(conversation.turns), start, start + count), start)
    return [{"role": ("user", "assistant")[at % 2], "content": f"{turn.text} ({at})"} for at, turn in turns]


def fill_to_quota(agent: Agent, person: str, source: Conversation, start: int) -> int:
    """Adds turns until some are evicted. Returns how many the session then has.

    A short lifespan spares them a vector. That speeds up the fill, and both routes alike.
    """
    while True:
        turns = [{**turn, "ttl": 3_600} for turn in live_turns(source, start, _BATCH)]
        added = agent.post("/messages", user_id=person, session_id="live", messages=turns, wait=True)
        start += _BATCH
        if added["evicted"]:
            return start


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--max-tokens", type=int, default=1500)


def main(options: argparse.Namespace) -> None:
    remembered, live, *_ = datasets.load(options.file)
    with scratch_agent() as agent:
        store(agent, remembered)
        compare(agent, "a new session", remembered, "new", options.max_tokens)
        agent.say(remembered.user_id, "live", live_turns(live, 0, 60))
        compare(agent, "a session of 60 turns", remembered, "live", options.max_tokens)
        turns = fill_to_quota(agent, remembered.user_id, live, 60)
        compare(agent, f"a session at its quota ({turns:,} turns)", remembered, "live", options.max_tokens)
