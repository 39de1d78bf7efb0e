"""Fit the ranker's weights on a mixture of data sets, and score each with weights fitted without it."""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.search import examples
from benchmarks.search.datasets import OWN_DATA, Conversation, Question, lengthened, load
from benchmarks.search.examples import Example
from benchmarks.search.haystacks import PUBLIC_SETS, among_real_chat, public_set, unrelated_requests
from benchmarks.search.offline import CachedEmbedder, Indexed
from benchmarks.search.weights import SET_WEIGHTS, Examples, fit, fit_ranking
from memoryhub.runtime.local.home import cache_dir
from memoryhub.search.ranking.ranker import Weights, interleaved, rank

NON_COMMERCIAL = "locomo-dev"
_LONG_CHATS = "recall-assistant-a"
_UNRELATED = {"en": "en-arena", "zh": "zh-stard"}
_MOST_UNRELATED = 60


def people_of(data: Path, name: str) -> list[Conversation]:
    if name in PUBLIC_SETS:
        return public_set(data, name)
    people = load(OWN_DATA / f"{name}.json")
    if name in ("recall-requests", "recall-chains", "recall-tastes"):
        return [among_real_chat(data, person) for person in people]
    return people


def collect(data: Path, name: str, embedder: CachedEmbedder) -> Iterator[Example]:
    people = people_of(data, name)
    padding = (
        public_set(data, "en-longmemeval") + public_set(data, "zh-recall") if name == _LONG_CHATS else []
    )
    for number, person in enumerate(people):
        others = [other for other in people if other is not person]
        found = list(examples.in_a_recall(person, others, Indexed(person.turns, embedder)))
        count = min(len(person.questions), _MOST_UNRELATED)
        unrelated = unrelated_requests(data, _UNRELATED[person.language], person, count // 3)
        unrelated += _everyday_requests(person, count - count // 3)
        found += examples.in_the_loop(person, unrelated, embedder)
        if padding:
            long = lengthened(person, padding[number:] + padding[:number])
            found += examples.in_a_long_chat(long, Indexed(long.turns, embedder))
        yield from (replace(example, person=person.user_id) for example in found)


def _everyday_requests(person: Conversation, count: int) -> list[Question]:
    """The real ones are long and formal. Without these, any short query would seem to need memory."""
    lines = (OWN_DATA / f"requests.{person.language}.txt").read_text(encoding="utf-8").splitlines()
    return [
        Question(line, frozenset(), "unrelated")
        for line in random.Random(person.user_id).sample(lines, count)
    ]


def without(every: Examples, *names: str) -> Examples:
    return {name: found for name, found in every.items() if name in SET_WEIGHTS and name not in names}


def report(name: str, scored: Sequence[tuple[Example, Weights]]) -> None:
    """Evidence recall@10 for LoCoMo and @5 for the rest, beside each half of the first pass."""
    depth = 10 if name == NON_COMMERCIAL else 5
    figures = defaultdict(list)
    for example, weights in scored:
        if example.kind != "asked":
            continue
        matches = example.whole.matches
        orders = (
            interleaved([rank(each, weights=weights) for each in example.candidates]).rows,
            np.argsort(-matches.bm25),
            np.argsort(-matches.cosine),
        )
        recalls = [example.evidence[order[:depth]].sum() / example.evidence.sum() for order in orders]
        for group in {"", example.question.category}:
            figures[group].append(recalls)
    for group, recalls in sorted(figures.items()):
        ranker, bm25, vectors = np.mean(recalls, axis=0)
        label = f"  {group}" if group else f"{name} @{depth}"
        print(f"{label:32} ranker {ranker:.3f}  BM25 {bm25:.3f}  vectors {vectors:.3f}  n={len(recalls)}")


def report_by_conversation(every: Examples, shipped: Weights) -> None:
    """What the non-commercial set adds to the mixture, on conversations like its own."""
    scored = []
    for person in dict.fromkeys(example.person for example in every[NON_COMMERCIAL]):
        others = [example for example in every[NON_COMMERCIAL] if example.person != person]
        weights = shipped | {"ranking": fit_ranking(without(every) | {NON_COMMERCIAL: others})}
        scored += [(each, weights) for each in every[NON_COMMERCIAL] if each.person == person]
    report(NON_COMMERCIAL, scored)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a folder made by `python -m benchmarks sources`")
    parser.add_argument("--write", action="store_true", help="replace weights.json")


def main(options: argparse.Namespace) -> None:
    embedder = CachedEmbedder(cache_dir() / "benchmarks")
    names = dict.fromkeys([*PUBLIC_SETS, *SET_WEIGHTS])
    every = {name: list(collect(options.data, name, embedder)) for name in names}
    embedder.save()
    shipped = fit(without(every))
    if options.write:
        target = Path(str(files("memoryhub.search.ranking") / "weights.json"))
        target.write_text(json.dumps(shipped, indent=2) + "\n")
    for name in (*PUBLIC_SETS, "recall-notes"):
        weights = fit(without(every, name))
        report(name, [(example, weights) for example in every[name]])
    print("LoCoMo again, each conversation with weights fitted on the mixture and the other four")
    report_by_conversation(every, shipped)
