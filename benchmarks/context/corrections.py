"""Whether a correction or cancellation reaches the prompt together with what it changes."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from benchmarks.context.agent import Agent, Json, scratch_agent
from memoryhub.core.prompt import inert
from memoryhub.language import language_of

_BUDGET = 600


def prompt_for(agent: Agent, user_id: str, case: Json) -> str:
    turns = [{"role": "user", "content": text} for text in (case["first"], *case["between"], case["then"])]
    sessions = [turns] if case["same_session"] else [turns[:-1], turns[-1:]]
    for number, messages in enumerate(sessions):
        agent.say(user_id, f"told-{number}", messages)
        agent.close(user_id, f"told-{number}")
    agent.say(user_id, "asked", [{"role": "user", "content": case["query"]}], wait=False)
    return agent.post("/context", user_id=user_id, session_id="asked", max_tokens=_BUDGET)["prompt"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--show", action="store_true", help="print the cases in which the change is missing")


def main(options: argparse.Namespace) -> None:
    cases = map(json.loads, options.file.read_text(encoding="utf-8").splitlines())
    outcomes = defaultdict(list)
    with scratch_agent() as agent:
        for number, case in enumerate(cases):
            prompt = prompt_for(agent, f"person-{number}", case)
            has_first, has_later = inert(case["first"]) in prompt, inert(case["then"]) in prompt
            if has_first:
                kind = "a change" if case["changes"] else "a change of something else"
                outcomes[language_of(case["first"]), kind].append(has_later)
            if options.show and case["changes"] and not has_later:
                print(case)
    for (language, kind), found in sorted(outcomes.items()):
        print(f"{language}, {kind}: quoted with the first turn in {sum(found)} of {len(found)}")
