"""The facts that a running hub learns from real turns with an LLM, against those that it learns without.

It uses the endpoint that MEMORYHUB_LLM_BASE_URL and MEMORYHUB_LLM_MODEL name. Each turn is at most one call.
Every difference is printed, to be judged: `+` is there only with the LLM, and `-` only without it.
"""

import argparse
import os
import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.context.agent import Agent, Json, scratch_agent
from benchmarks.reader.learnt import facts_of, records
from support.hub import ALL_SCOPES, running_hub

_SHORTEST = 20  # bytes. Shorter turns are mostly greetings.


@dataclass(frozen=True)
class Case:
    """One person's messages. Each request ends with one turn of theirs."""

    source: str
    requests: list[list[Json]]


@dataclass
class Outcome:
    facts: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)
    seconds: float = 0.0


def sample(data: Path, size: int, seed: int) -> list[Case]:
    """About `size` turns: a third from each file."""
    chance, share = random.Random(seed), max(1, size // 3)
    cases = []
    for name in ("en-persuasion", "zh-tencent-chat"):
        cases += [Case(name, [turns]) for turns in chance.sample(list(_exchanges(data, name)), share)]
    updates = [turns for turns in _updates(data) if len(turns) == 2]
    chosen = chance.sample(updates, max(1, (size - 2 * share) // 2))
    return cases + [Case("en-longmemeval", [[turn] for turn in turns]) for turns in chosen]


def _exchanges(data: Path, name: str) -> Iterator[list[Json]]:
    for record in records(data, name):
        turns = record.get("turns") or [{"role": "user", "content": record["text"]}]
        turns = [{"role": turn["role"], "content": turn["content"]} for turn in turns]
        for before, turn in zip([None, *turns], turns, strict=False):
            if turn["role"] == "user" and len(turn["content"].encode()) >= _SHORTEST:
                yield [before, turn] if before and before["role"] == "assistant" else [turn]


def _updates(data: Path) -> Iterator[list[Json]]:
    for record in records(data, "en-longmemeval"):
        if record["type"] == "knowledge-update":
            said = (turn for turn in record["evidence"] if turn["role"] == "user")
            yield sorted(said, key=lambda turn: turn["occurred_at"])


def learn(agent: Agent, user_id: str, case: Case) -> Outcome:
    """A job that is not done after its first try counts as a failure."""
    outcome = Outcome()
    for number, messages in enumerate(case.requests):
        started = time.monotonic()
        sent = agent.post("/messages", user_id=user_id, session_id=str(number), messages=messages, wait=True)
        outcome.seconds += time.monotonic() - started
        if sent["job_status"] != "done":
            job = agent.client.get(f"/api/v1/jobs/{sent['job_id']}").raise_for_status().json()
            outcome.failures.append(job["error"] or job["status"])
    for status in ("current", "pending", "history"):
        outcome.facts |= {_line(status, fact) for fact in facts_of(agent, user_id, status)}
    everything = agent.client.get("/api/v1/facts", params={"user_id": user_id}).raise_for_status().json()
    outcome.facts |= {_line("guess", fact) for fact in everything["results"] if fact["origin"] == "inferred"}
    if outcome.failures:
        agent.post("/users/erase", user_id=user_id)  # so that its later tries do not slow the next calls
    return outcome


def _line(status: str, fact: Json) -> str:
    value = "" if fact["key"] == "note" else f"={fact['value']}"
    return f"{status} {fact['about']}/{fact['key']}{value}: {fact['text']}"


def _compare(number: int, case: Case, alone: Outcome, helped: Outcome) -> Counter[str]:
    gained, lost = sorted(helped.facts - alone.facts), sorted(alone.facts - helped.facts)
    if gained or lost or helped.failures:
        print(f"{number}. [{case.source}]", *(repr(each[-1]["content"]) for each in case.requests))
        for sign, lines in (("+", gained), ("-", lost), ("failed:", helped.failures)):
            print("".join(f"    {sign} {line}\n" for line in lines), end="", flush=True)
    return Counter(
        {
            "turns": len(case.requests),
            "facts without the LLM": len(alone.facts),
            "only with it": len(gained),
            "only without it": len(lost),
            "failed jobs": len(helped.failures),
        }
    )


def _report_cost(usage: list[Json], seconds: float) -> None:
    tallies = [each for each in usage if each["purpose"] == "facts"]
    calls, sent, written = (
        sum(each[name] for each in tallies) for name in ("calls", "prompt_tokens", "completion_tokens")
    )
    if calls:
        print(f"{calls} calls. Each added {seconds / calls:.1f} s,", end=" ")
        print(f"with {sent / calls:.0f} prompt tokens and {written / calls:.0f} completion tokens")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a folder made by `python -m benchmarks sources`")
    parser.add_argument("--size", type=int, default=40, help="turns in the sample")
    parser.add_argument("--seed", type=int, default=1)


def main(options: argparse.Namespace) -> None:
    settings = {name: value for name, value in os.environ.items() if name.startswith("MEMORYHUB_LLM_")}
    if not settings.get("MEMORYHUB_LLM_BASE_URL"):
        raise SystemExit("Set MEMORYHUB_LLM_BASE_URL and MEMORYHUB_LLM_MODEL.")
    cases = sample(options.data, options.size, options.seed)
    with scratch_agent(clearance=3) as agent:
        alone = [learn(agent, f"p{number}", case) for number, case in enumerate(cases)]
    tallies: dict[str, Counter[str]] = {case.source: Counter() for case in cases}
    added_seconds = 0.0
    with running_hub(env=settings) as hub:
        agent = Agent(hub.client(hub.key(scopes=ALL_SCOPES, clearance=3), timeout=900))
        for number, case in enumerate(cases):
            helped = learn(agent, f"p{number}", case)
            tallies[case.source].update(_compare(number + 1, case, alone[number], helped))
            added_seconds += helped.seconds - alone[number].seconds
        usage = agent.client.get("/api/v1/llm-usage").raise_for_status().json()["results"]
    for source, tally in tallies.items():
        print(f"{source}:", ", ".join(f"{count} {name}" for name, count in tally.items()))
    _report_cost(usage, added_seconds)
