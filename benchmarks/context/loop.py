"""The agent's loop over HTTP, with a default key and default settings: what reaches the model."""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import mean, median

from benchmarks.context.agent import Agent, Json, scratch_agent
from benchmarks.reader.learnt import WHOLE
from benchmarks.search.datasets import Conversation, Question, Turn
from benchmarks.search.haystacks import PUBLIC_SETS, public_set, unrelated_requests
from memoryhub.core.prompt import inert
from memoryhub.inference import embedding
from memoryhub.language import tokens
from memoryhub.language.topics import keywords

BUDGETS = dict.fromkeys(PUBLIC_SETS, 1500) | {"en-prefeval": 600}
_UNRELATED = {"en": "en-oasst", "zh": "zh-task-prompts"}
_UNRELATED_A_SET = 100
_PROFILE = re.compile(r"<user_profile>.*</user_profile>\n", re.DOTALL)
_LABELS = re.compile(r"^- (?:\[[^\]]*\] )?")


@dataclass(frozen=True)
class Outcome:
    question: Question
    present: frozenset[str]  # the evidence turns that the prompt quotes
    kept: frozenset[str]  # those, and the ones whose whole meaning a line gives in other words
    tokens: int
    tokens_besides_profile: int
    lines: int
    lines_beside_the_point: int


def store(agent: Agent, person: Conversation) -> None:
    for session, turns in groupby(person.turns, key=lambda turn: turn.session):
        agent.say(person.user_id, session, [message_of(turn) for turn in turns])
        agent.close(person.user_id, session)


def ask(agent: Agent, person: Conversation, session: str, query: str, budget: int) -> dict[str, Json]:
    """The reply in each order. The stored order is the README's, and does not wait for the turn's job."""
    names = {"user_id": person.user_id, "session_id": session}
    by_query = agent.post("/context", **names, query=query, max_tokens=budget)
    agent.post("/messages", **names, messages=[{"role": "user", "content": query}])
    return {"stored": agent.post("/context", **names, max_tokens=budget), "query": by_query}


def judge(person: Conversation, question: Question, reply: Json, count: tokens.Counter) -> Outcome:
    """A turn is present if the prompt has its whole text, or the part of a long one that matched."""
    prompt = reply["prompt"]
    quoted = {each["external_id"] for each in reply["earlier_messages"]}
    evidence = {turn.id: inert(turn.text) for turn in person.turns if turn.id in question.evidence}
    whole = {name for name, text in evidence.items() if text in prompt}
    present = frozenset(whole | (quoted & question.evidence))
    besides_profile = _PROFILE.sub("", prompt)
    lines = [line for line in besides_profile.splitlines() if line.startswith("- ")]
    on_the_point = [line for line in lines if any(_quotes(line, text) for text in evidence.values())]
    return Outcome(
        question,
        present,
        present | {name for name, text in evidence.items() if _is_reworded_in(prompt, text)},
        count(prompt),
        count(besides_profile),
        len(lines),
        len(lines) - len(on_the_point),
    )


def measure(
    agent: Agent, data: Path, name: str, count: tokens.Counter, *, keep_questions: bool, most: int | None
) -> dict[str, list[Outcome]]:
    """The outcomes in each order."""
    people = public_set(data, name)
    outcomes = defaultdict(list)
    for person in people[:most]:
        store(agent, person)
        share = _UNRELATED_A_SET // len(people)
        unrelated = unrelated_requests(data, _UNRELATED[person.language], person, share)
        for number, question in enumerate([*person.questions, *unrelated]):
            for order, reply in ask(agent, person, f"asked-{number}", question.query, BUDGETS[name]).items():
                assert reply["tokens"] <= BUDGETS[name] and reply["notice"] is None
                outcomes[order].append(judge(person, question, reply, count))
            if not keep_questions:
                agent.forget(person.user_id, f"asked-{number}")
    return outcomes


def figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    asked = [each for each in outcomes if each.question.evidence]
    unrelated = [each for each in outcomes if not each.question.evidence]
    found = {
        "evidence in the prompt": mean(len(each.present) / len(each.question.evidence) for each in asked),
        "or its whole meaning, in a fact": mean(len(a.kept) / len(a.question.evidence) for a in asked),
        "median tokens": median(each.tokens for each in asked),
        "lines beside the point": sum(each.lines_beside_the_point for each in asked)
        / sum(each.lines for each in asked),
        "median tokens, unrelated request": median(each.tokens_besides_profile for each in unrelated),
        "unrelated requests under 100 tokens": mean(each.tokens_besides_profile < 100 for each in unrelated),
    }
    updates = [(each.question.update, each.present) for each in asked if each.question.update]
    if newer_present := [newer in present for (older, newer), present in updates if older in present]:
        found["newer turn present with the older"] = mean(newer_present)
    return found


def message_of(turn: Turn) -> dict[str, str]:
    message = {
        "role": turn.role,
        "content": turn.text,
        "external_id": turn.id,
        "occurred_at": turn.occurred_at.isoformat(),
    }
    if turn.name:
        message["name"] = turn.name
    return message


def _is_reworded_in(prompt: str, text: str) -> bool:
    wanted = keywords(text)
    return any(len(wanted & keywords(line)) >= WHOLE * len(wanted) > 0 for line in prompt.splitlines())


def _quotes(line: str, text: str) -> bool:
    """Whether the line holds the text, or 40 characters of it."""
    line = _LABELS.sub("", line)
    return text in line or any(line[at : at + 40] in text for at in range(0, len(line) - 40, 10))


def _counter() -> Callable[[str], int]:
    embedding.prepare()
    return tokens.with_subwords(embedding.current().count_tokens)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a folder made by `python -m benchmarks sources`")
    parser.add_argument("--only", nargs="+", choices=PUBLIC_SETS, default=PUBLIC_SETS)
    parser.add_argument("--people", type=int, help="only the first so many of each set")
    parser.add_argument("--clearance", type=int, default=1, help="of the key; 3 is shown restricted turns")
    parser.add_argument("--keep-questions", action="store_true", help="leave each one among the memories")


def main(options: argparse.Namespace) -> None:
    count = _counter()
    with scratch_agent(options.clearance) as agent:
        for name in options.only:
            outcomes = measure(
                agent, options.data, name, count, keep_questions=options.keep_questions, most=options.people
            )
            stored, by_query = figures(outcomes["stored"]), figures(outcomes["query"])
            print(f"{f'{name}, {BUDGETS[name]} tokens':40} {'stored':>8} {'query':>8}")
            for figure, value in stored.items():
                print(f"  {figure:38} {value:8.4g} {by_query.get(figure, 0):8.4g}", flush=True)
