"""The reader's answers against the labels that are kept for development.

Thresholds were chosen with these in sight, so they are no held-out figures: `real-facts` gives those.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.reader import labelled
from memoryhub.inference import reader
from memoryhub.inference.reader.answers import TOPICS, Chances, Giveaway, Relation

_FEWEST = 10  # positives, below which a figure says nothing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the folder of public data sets")


def main(options: argparse.Namespace) -> None:
    reader.prepare(print)
    model = reader.current()
    for name in labelled.DEVELOPMENT:
        chances, answers = [], []
        for message in labelled.real(options.data, name):
            text, lines = message.laid_out()
            for each in model.read(text):
                if line := lines.get((each.start, each.end)):
                    chances.append([*each.chances, *each.topics.values()])
                    answers.append(line.answers)
        _report(name, (*Chances._fields, *TOPICS), np.array(chances), np.array(answers))
    pairs = labelled.split_pairs("pairs")[1]
    chances = [model.compare(pair.earlier, pair.later) for pair in pairs]
    answers = np.eye(len(Relation._fields), dtype=bool)[[pair.relation for pair in pairs]]
    _report("model-written pairs", Relation._fields, np.array(chances), answers)
    pairs = labelled.split_pairs("carries")[1]
    chances = [model.gives_away(pair.earlier, pair.later) for pair in pairs]
    answers = np.eye(len(Giveaway._fields), dtype=bool)[[pair.giveaway for pair in pairs]]
    _report("model-written giveaways", Giveaway._fields, np.array(chances), answers)


def _report(title: str, names: tuple[str, ...], chances: np.ndarray, answers: np.ndarray) -> None:
    print(f"{title}: positives, average precision, and precision/recall at 0.3, 0.5, 0.7 and 0.9")
    for name, chance, wanted in zip(names, chances.T, answers.T, strict=True):
        if wanted.sum() < _FEWEST:
            continue
        ranked = wanted[np.argsort(-chance)]
        average = (ranked.cumsum() / np.arange(1, len(ranked) + 1))[ranked].mean()
        found = [chance >= least for least in (0.3, 0.5, 0.7, 0.9)]
        points = [f"{(at & wanted).sum() / max(1, at.sum()):.2f}/{at[wanted].mean():.2f}" for at in found]
        print(f"  {name:15}{wanted.sum():5}  {average:.3f}  {'  '.join(points)}")
