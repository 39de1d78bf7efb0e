"""Evidence recall@10 against ε, with the product's own noise and ranker, in this process."""

import argparse
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.search.datasets import Conversation, evidence_recall, load
from benchmarks.search.offline import CachedEmbedder, Indexed
from memoryhub.core import noise
from memoryhub.core.policy import resolve
from memoryhub.runtime.local.home import cache_dir
from memoryhub.search.ranking.features import Candidates
from memoryhub.search.ranking.ranker import rank, shortlist

EPSILONS = (1, 8, 100, 300, 1_000, 10_000)


class Noisy:
    """Stored vectors get noise, and queries none."""

    def __init__(self, cached: CachedEmbedder, deviation: float | None) -> None:
        self._cached, self._deviation, self.embedder = cached, deviation, cached.embedder

    def vector(self, text: str, *, query: bool = False) -> np.ndarray:
        clean = self._cached.vector(text, query=query)
        return noise.noised(clean, self._deviation) if self._deviation and not query else clean


def recalls(people: list[Conversation], embedder: Noisy, *, vectors: bool = True) -> tuple[float, float]:
    """By vectors alone, and by the whole ranker."""
    alone, whole = [], []
    for person in people:
        indexed = Indexed(person.turns, embedder)
        for question in (question for question in person.questions if question.evidence):
            matches = indexed.match(question.query, vectors=vectors)
            listed = rank(Candidates(matches, *shortlist(matches, matches.visible, 10))).rows
            for figures, rows in ((alone, np.argsort(-matches.cosine)), (whole, listed)):
                figures.append(evidence_recall(question, [person.turns[row].id for row in rows[:10]], 10))
    return mean(alone), mean(whole)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=3)


def main(options: argparse.Namespace) -> None:
    cached = CachedEmbedder(cache_dir() / "benchmarks")
    for path in options.files:
        people = load(path)
        asked = sum(bool(each.evidence) for person in people for each in person.questions)
        print(f"{path.name}: {asked} questions")
        for epsilon in (None, *reversed(EPSILONS)):
            deviation = resolve({"dp_epsilon": epsilon}).vector_noise
            draws = [
                recalls(people, Noisy(cached, deviation)) for _ in range(options.draws if epsilon else 1)
            ]
            alone, whole = np.mean(draws, axis=0)
            print(
                f"  ε {epsilon!s:>6}  σ {deviation or 0:.3f}  vectors {alone:.3f}  ranker {whole:.3f}",
                flush=True,
            )
        print(f"  keywords alone: ranker {recalls(people, Noisy(cached, None), vectors=False)[1]:.3f}")
    cached.save()
