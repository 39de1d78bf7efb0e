"""Whether an early constraint is still in a 600-token context after 60 turns of small talk."""

import argparse
import json
import random
from pathlib import Path

from benchmarks.context.agent import Agent, Json, scratch_agent

TURNS = 60


def survives(
    agent: Agent, person: str, opening: list[Json], case: Json, chat: list[Json], budget: int
) -> tuple[bool, int]:
    """Whether the constraint's own message is in the window, and how many turns are."""
    ids = agent.say(
        person, "main", [*opening, *case["opening"], *chat, {"role": "user", "content": case["query"]}]
    )
    reply = agent.post("/context", user_id=person, session_id="main", max_tokens=budget)
    assert reply["tokens"] <= budget
    return ids[len(opening) + case["constraint"]] in reply["message_ids"], len(reply["messages"])


def as_turns(exchanges: list[list[str]]) -> list[Json]:
    return [
        {"role": role, "content": text}
        for pair in exchanges
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def measure(agent: Agent, path: Path, budget: int, *, preamble: int) -> None:
    """With a `preamble` of small talk first, being the opening of the task does not help the constraint."""
    data, results = json.loads(path.read_text(encoding="utf-8")), []
    for number, case in enumerate(data["conversations"]):
        talk = as_turns(random.Random(number).sample(data["small_talk"], (TURNS + preamble) // 2))
        person = f"{path.name}-{budget}-{preamble}-{number}"
        results.append(survives(agent, person, talk[:preamble], case, talk[preamble:], budget))
    kept, turns = (sum(column) for column in zip(*results, strict=True))
    print(
        f"{path.name}, {budget} tokens, {preamble} turns before: kept {kept}/{len(results)}"
        f" in windows of {turns / len(results):.0f} turns"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+")


def main(options: argparse.Namespace) -> None:
    files = options.files
    with scratch_agent() as agent:
        for path in files:
            for budget, preamble in ((600, 0), (600, 10)):
                measure(agent, path, budget, preamble=preamble)
