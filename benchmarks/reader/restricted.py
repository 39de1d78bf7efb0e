"""The restricted topics that a running hub finds in other people's text, through `POST /redact`.

The reader was trained on no row of these files. A label with `?` is one that labellers would disagree on,
and counts neither way. The files with no labels are taken to disclose nothing.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.context.agent import scratch_agent
from benchmarks.reader import labelled
from benchmarks.reader.learnt import report, user_turns
from memoryhub.inference.reader.answers import TOPICS

_ACCOUNTS = ("en-counselchat", "zh-medical")
_UNLABELLED = ("en-arena", "zh-task-prompts", "en-multiwoz", "zh-crosswoz")
_MOST_UNLABELLED = 500

Labelled = tuple[str, frozenset[str]]


def sets(data: Path) -> Iterator[tuple[str, list[Labelled]]]:
    for name in _ACCOUNTS:
        texts = labelled.by_checksum(data, name)
        rows = (row.split("\t") for row in (labelled.LABELS / "topics" / f"{name}.tsv").open())
        yield name, [(texts[each], frozenset(codes.split())) for _, each, codes in rows if each in texts]
    for name in labelled.DEVELOPMENT:
        messages = labelled.real(data, name) + labelled.real(data, name, "test")
        yield name, [(each.laid_out()[0], each.codes) for each in messages]
    for name in _UNLABELLED:
        turns = list(user_turns(data, name))
        chosen = random.Random(0).sample(turns, min(len(turns), _MOST_UNLABELLED))
        yield name, [(text, frozenset()) for text in chosen]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a folder made by `python -m benchmarks sources`")
    parser.add_argument("--show", action="store_true", help="print the texts restricted without a label")


def main(options: argparse.Namespace) -> None:
    with scratch_agent() as agent:
        for name, texts in sets(options.data):
            restricted, without_cause = defaultdict(list), []
            for text, codes in texts:
                found = set(agent.post("/redact", text=text)["categories"]).intersection(TOPICS)
                for topic in codes.intersection(TOPICS):
                    restricted[topic].append(bool(found))
                without_cause.append(bool(found) and not any(code.rstrip("?") in TOPICS for code in codes))
                if options.show and without_cause[-1]:
                    print(f"    {' '.join(sorted(found))}: {text[:300]!r}")
            for topic, outcomes in sorted(restricted.items()):
                report(f"{name}: {topic} restricted", outcomes)
            report(f"{name}: restricted without cause", without_cause)
