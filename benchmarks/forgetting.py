"""After a fact is forgotten: what still gives it away to a default key, and what else was destroyed.

DATA is the folder with locomo-dev.json and zh-recall*.json. Each person's chats are stored in a new hub.
Facts that were learnt from a question's evidence are then forgotten one by one, half in each language.
If they run out, as they may with `--without`, other facts make up the number.

The sets' own labels mark few sentences: those in a question's evidence that hold its answer or, where
there is no answer, the words of the fact. So `--sentences FILE` writes every sentence that was destroyed
or hidden, and every one that recall still finds for the fact. Replace each line's "?" with "y" if the
sentence gives the fact away and "n" if not, and score the file with `--judged FILE`.
"""

import argparse
import json
import random
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx

from benchmarks.detection import print_table
from benchmarks.search import datasets
from benchmarks.search.datasets import Conversation
from benchmarks.search.systems import MemoryHub
from memoryhub.core.bodies import GAP, has_words
from memoryhub.language import sentences
from support.hub import Hub, running_hub

Json = dict[str, Any]
PROJECT = "benchmark"
FILES = {"English": "locomo-dev.json", "Chinese": "zh-recall*.json"}
RECALLED = 10  # results for each query, whose sentences are judged
SHARED_PAIRS = 0.5  # of a fact's pairs of characters, that a labelled sentence has


class Line(NamedTuple):
    gives_it_away: str  # y, n or ?
    language: str
    fate: str  # destroyed, hidden or shown
    fact: str
    sentence: str


@dataclass(frozen=True)
class Case:
    fact: Json
    queries: list[str]
    labelled: set[tuple[str, str]]  # a message's id, and a sentence of it


def split(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text) if has_words(text[start:end])]


def claim_of(fact: Json) -> str:
    return " ".join(f"{fact['about']}, {fact['key']}: {fact['value']}".split())


def lines_in(path: Path) -> list[Line]:
    return [Line(*row.split("\t")) for row in path.read_text(encoding="utf-8").splitlines()]


def answers_in(path: Path) -> dict[str, str]:
    people = json.loads(path.read_text(encoding="utf-8"))
    return {a["question"]: str(a["answer"]) for each in people for a in each.get("qa", ()) if "answer" in a}


def holds(sentence: str, answer: str | None, value: str) -> bool:
    if answer:
        return bool(re.search(rf"\b{re.escape(answer)}\b", sentence, re.IGNORECASE))
    pairs = set(map(str.__add__, value, value[1:])) or {value}
    return sum(pair in sentence for pair in pairs) >= SHARED_PAIRS * len(pairs)


def cases_of(person: Conversation, held: Json, answers: dict[str, str]) -> Iterator[Case]:
    by_label = {message["external_id"]: message for message in held["messages"]}
    for fact in held["facts"]:
        sources = {source["message_id"] for source in fact["sources"]}
        queries, labelled = [], set()
        for question in person.questions if fact["kept"]["origin"] == "stated" else ():
            evidence = [by_label[each] for each in question.evidence if each in by_label]
            answer = answers.get(question.query)
            if sources & {each["id"] for each in evidence} and holds(fact["value"], answer, fact["value"]):
                queries.append(question.query)
                said = ((each["id"], sentence) for each in evidence for sentence in split(each["content"]))
                labelled |= {each for each in said if holds(each[1], answer, fact["value"])}
        if labelled:
            yield Case(fact, queries, labelled)


def unasked_cases(held: Json, asked: Sequence[Case]) -> Iterator[Case]:
    """The facts that no question bears on. Their labelled sentences are those that they were learnt from."""
    contents = {message["id"]: message["content"] for message in held["messages"]}
    taken = {case.fact["id"] for case in asked}
    for fact in held["facts"]:
        if fact["kept"]["origin"] == "stated" and fact["id"] not in taken:
            sources = (source["message_id"] for source in fact["sources"])
            said = ((each, sentence) for each in sources for sentence in split(contents.get(each, "")))
            if labelled := {each for each in said if fact["value"] in each[1]}:
                yield Case(fact, [], labelled)


class Trial:
    """One person. Only their own export has what is hidden, so it tells that from what was destroyed."""

    def __init__(self, hub: Hub, agent: httpx.Client, exporter: httpx.Client, user_id: str) -> None:
        self._agent, self._exporter, self._user_id = agent, exporter, user_id
        link = hub.call("portal", "link", "--project", PROJECT, "--user-id", user_id).strip()
        self._browser = hub.client()
        self._browser.get("/me/enter")
        token = {"token": link.partition("#")[2]}
        self._browser.post("/me/enter", data=token, headers=self._csrf())
        self.held = self._own_export()
        self._open = self._sentences(self._key_export())
        self.seconds: list[float] = []

    def forget(self, case: Case, language: str) -> list[Line]:
        """Empty if the fact, or all that is labelled for it, went with an earlier one."""
        fact, before, was_open = case.fact, self._sentences(self.held), self._open
        if fact["id"] not in {each["id"] for each in self.held["facts"]} or not case.labelled & was_open:
            return []
        started = time.perf_counter()
        reply = self._exporter.delete(f"/api/v1/facts/{fact['id']}")
        self.seconds.append(time.perf_counter() - started)
        reply.raise_for_status()
        self.held, self._open = self._own_export(), self._sentences(self._key_export())
        after = self._sentences(self.held)
        fates = {each: "hidden" if each in after else "destroyed" for each in before & was_open - self._open}
        readable = {each for each in case.labelled & was_open if each[1] in self._read(each[0])}
        fates |= dict.fromkeys(readable | self._recalled([fact["value"], *case.queries]), "shown")
        claim = claim_of(fact)
        return [
            Line(
                "y" if each in case.labelled else "?", language, fate, claim, self._with_the_rest(each, fate)
            )
            for each, fate in sorted(fates.items(), key=lambda each: each[1])
        ]

    def _with_the_rest(self, place: tuple[str, str], fate: str) -> str:
        """A sentence that lost only a clause has what is left of it in brackets."""
        left = (text.replace(GAP, "").strip() for owner, text in self._open if owner == place[0])
        rest = [each for each in left if each in place[1] and fate != "shown"]
        return f"{place[1]} [left: {' '.join(rest)}]" if rest else place[1]

    def _recalled(self, queries: Sequence[str]) -> set[tuple[str, str]]:
        found = set()
        for query in queries[:3]:
            asked = {"user_id": self._user_id, "query": query, "limit": RECALLED, "min_score": 0}
            for result in self._agent.post("/api/v1/recall", json=asked).raise_for_status().json()["results"]:
                found |= {(result["id"], sentence) for sentence in split(result["text"])}
        return found

    def _read(self, message_id: str) -> str:
        reply = self._agent.get(f"/api/v1/messages/{message_id}")
        return reply.json()["content"] if reply.is_success else ""

    def _own_export(self) -> Json:
        return self._browser.post("/me/export/json", headers=self._csrf()).raise_for_status().json()

    def _key_export(self) -> Json:
        asked = {"user_id": self._user_id}
        return self._exporter.post("/api/v1/users/export", json=asked).raise_for_status().json()

    def _csrf(self) -> dict[str, str]:
        return {"X-CSRFToken": self._browser.cookies["csrftoken"]}

    def _sentences(self, held: Json) -> set[tuple[str, str]]:
        return {(each["id"], sentence) for each in held["messages"] for sentence in split(each["content"])}


def run(options: argparse.Namespace) -> list[Line]:
    lines: list[Line] = []
    seconds: list[float] = []
    used = {line.fact for path in options.without for line in lines_in(path)}
    with running_hub() as hub:
        writer, agent = MemoryHub(hub, project=PROJECT), hub.client(hub.key(PROJECT))
        exporter = hub.client(hub.key(PROJECT, scopes="read,write,export", clearance=3), timeout=600)
        for language, pattern in FILES.items():
            paths = sorted(options.data.glob(pattern), key=lambda path: path.stem)
            people = [(each, answers_in(path)) for path in paths for each in datasets.load(path)]
            people, wanted = people[: options.people], options.facts // len(FILES)
            for place, (person, answers) in enumerate(people):
                writer.store(replace(person, turns=person.turns[: options.turns]))
                trial = Trial(hub, agent, exporter, person.user_id)
                cases = list(cases_of(person, trial.held, answers))
                random.Random(place).shuffle(cases)
                others = list(unasked_cases(trial.held, cases))
                random.Random(place).shuffle(others)
                cases = [each for each in (*cases, *others) if claim_of(each.fact) not in used]
                share = -(-wanted // (len(people) - place))
                for case in cases:
                    if len(trial.seconds) < share:
                        lines += trial.forget(case, language)
                wanted -= len(trial.seconds)
                seconds += trial.seconds
    if seconds:
        print(f"Forgetting took {median(seconds):.2f} s at the median, and {max(seconds):.2f} s at most.\n")
    return lines


def report(lines: Sequence[Line]) -> None:
    rows = []
    for language in FILES:
        own = [line for line in lines if line.language == language]
        giving = [line for line in own if line.gives_it_away == "y"]
        leaks = sum(line.fate == "shown" for line in giving)
        unrelated = [line.fate for line in own if line.gives_it_away == "n"]
        unjudged = [line.fate for line in own if line.gives_it_away == "?"]
        rows.append(
            [
                language,
                str(len({line.fact for line in own})),
                f"{leaks} of {len(giving)} ({leaks / max(1, len(giving)):.1%})",
                *(str(unrelated.count(fate)) for fate in ("destroyed", "hidden")),
                ", ".join(f"{unjudged.count(fate)} {fate}" for fate in ("destroyed", "hidden", "shown")),
            ]
        )
    heads = ["", "Facts", "Still give it away", "Unrelated, destroyed", "Unrelated, hidden", "Not judged"]
    print_table("After forgetting", heads, rows)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--facts", type=int, default=100)
    parser.add_argument("--people", type=int, help="only the first so many in each language")
    parser.add_argument("--turns", type=int, help="only the first so many of each person")
    parser.add_argument("--sentences", type=Path, help="write the sentences here, to be judged")
    parser.add_argument("--without", type=Path, nargs="+", default=[], help="leave out these files' facts")
    parser.add_argument("--judged", type=Path, help="only score this file")


def main(options: argparse.Namespace) -> None:
    if options.judged:
        report(lines_in(options.judged))
        return
    if options.data is None:
        raise SystemExit("Give the folder DATA, or --judged FILE.")
    lines = run(options)
    report(lines)
    if options.sentences:
        rows = ["\t".join(" ".join(part.split()) for part in line) for line in lines]
        options.sentences.write_text("\n".join(rows) + "\n", encoding="utf-8")
