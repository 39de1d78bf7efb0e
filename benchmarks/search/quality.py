"""Evidence recall through the HTTP API of a running `memoryhub up`, with plain BM25 beside it."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import mean

from benchmarks.search.datasets import Conversation, evidence_recall, load
from benchmarks.search.systems import Bm25, MemoryHub, System
from benchmarks.search.unmentioned import about_strangers, absent_subjects, near_misses
from support.hub import Hub, running_hub

AT_DEFAULT = "clearance 3, default min_score"


def measure(hub: Hub, path: Path, part: str) -> dict[tuple[str, str], list[float]]:
    people, bm25 = load(path), Bm25()
    writer = MemoryHub(hub, project=path.stem)
    systems: dict[str, System] = {
        "clearance 3": MemoryHub(hub, project=path.stem, clearance=3, min_score=0),
        "default key": MemoryHub(hub, project=path.stem, min_score=0),
        AT_DEFAULT: MemoryHub(hub, project=path.stem, clearance=3),
        "BM25": bm25,
    }
    figures = defaultdict(list)
    for person in people:
        writer.store(person)
        bm25.store(person)
        for figure, system, value in _recall(person, systems):
            figures[figure, system].append(value)
        others = [other for other in people if other is not person]
        unanswerable = {
            "absent subject": absent_subjects(person, part),
            "near miss": near_misses(person, others),
            "stranger": about_strangers(person, others),
        }
        for kind, questions in unanswerable.items():
            for question in questions:
                figure = ", ".join(filter(None, ("nothing returned", kind, question.category)))
                figures[figure, AT_DEFAULT].append(
                    not systems[AT_DEFAULT].ask(person.user_id, question.query).ids
                )
    return figures


def _recall(person: Conversation, systems: Mapping[str, System]) -> Iterator[tuple[str, str, float]]:
    for question in (question for question in person.questions if question.evidence):
        for name, system in systems.items():
            found = system.ask(person.user_id, question.query).ids
            yield "recall@5", name, evidence_recall(question, found, 5)
            yield "recall@10", name, evidence_recall(question, found, 10)
            if question.category:
                yield f"recall@5, {question.category}", name, evidence_recall(question, found, 5)
                yield f"recall@10, {question.category}", name, evidence_recall(question, found, 10)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--unmentioned", choices="ab", default="b", help="the weights were fitted with set a")


def main(options: argparse.Namespace) -> None:
    with running_hub() as hub:
        for path in options.files:
            print(path.name)
            for (figure, system), values in sorted(measure(hub, path, options.unmentioned).items()):
                if values:
                    print(f"  {figure:34} {system:32} {mean(values):.3f}  n={len(values)}", flush=True)
