"""Train the model that finds allergies, drugs to avoid, access needs and standing instructions.

Without `--write` it only measures the model that is shipped.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.search.datasets import OWN_DATA, load
from memoryhub.inference import essentials
from memoryhub.language import language_of, sentences
from memoryhub.language.cues import load_cues

# Real chat, taken to state no essential. Sentences with a strong cue are left out, as they may.
_ORDINARY = (
    *("en-arena", "en-goemotions", "en-multiwoz", "en-stress", "en-counselchat"),
    *("zh-crosswoz", "zh-stard", "zh-tatoeba", "zh-medical", "zh-weibo", "zh-cold"),
)
_STRONG_CUES = (("allergy",), ("access",), ("order",), ("medicine", "ban"), ("medicine", "reaction"))
_HELD_OUT = ("en-oasst", "en-persuasion", "en-longmemeval", "zh-task-prompts", "zh-tencent-chat")
_KINDS = {"allergy": "warning", "drug": "warning", "access": "warning", "instruction": "instruction"}
_RIDGE = 0.02
_STEPS, _STEP_SIZE = 300, 0.3


def train(texts: Sequence[str], labels: np.ndarray) -> np.ndarray:
    """A column of weights for each column of `labels`, by gradient descent with Adam's step sizes."""
    found = [essentials.features(text) for text in texts]
    slots, values = (np.concatenate(each) for each in zip(*found, strict=True))
    owners = np.arange(len(texts)).repeat([len(own) for own, _ in found])
    columns = []
    for wanted in labels.T:
        weights, mean, square = np.zeros((3, essentials.SLOTS))
        for step in range(1, _STEPS + 1):
            errors = (1 + np.tanh(np.bincount(owners, values * weights[slots]) / 2)) / 2 - wanted
            slope = np.bincount(slots, values * errors[owners], essentials.SLOTS) + _RIDGE * weights
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            size = _STEP_SIZE * (1 - step / _STEPS)
            weights = weights - size * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        columns.append(weights)
    return np.array(columns, np.float16).T


def write(data: Path) -> None:
    written = _lines(OWN_DATA / "essentials-a.jsonl")
    said = [text for name in _ORDINARY for text in _user_turns(data, name)]
    said += [turn.text for person in load(OWN_DATA / "recall-friends.json") for turn in person.turns]
    ordinary = sorted({text[start:end] for text in said for start, end in sentences(text)[:3]})
    ordinary = [sentence for sentence in ordinary if not _has_strong_cue(sentence)]
    kinds = [_KINDS.get(line["kind"]) for line in written] + [None] * len(ordinary)
    labels = np.array([[kind == each for each in essentials.KINDS] for kind in kinds])
    weights = train([line["text"] for line in written] + ordinary, labels)
    np.save(str(files("memoryhub.inference") / essentials.WEIGHTS_FILE), weights)


def measure(data: Path) -> None:
    found = defaultdict(list)
    for line in _lines(OWN_DATA / "essentials-b.jsonl"):
        found[line["kind"], language_of(line["text"])].append(bool(essentials.find(line["text"])))
    for (kind, language), marks in sorted(found.items()):
        print(f"model-written, {kind}, {language}: {sum(marks)} of {len(marks)} marked")
    for name in _HELD_OUT:
        turns = _user_turns(data, name)
        print(f"{name}: {sum(bool(essentials.find(turn)) for turn in turns)} of {len(turns)} turns marked")


def _has_strong_cue(sentence: str) -> bool:
    cues = load_cues("essentials", language_of(sentence))
    return any(all(cues[name].search(sentence) for name in names) for names in _STRONG_CUES)


def _user_turns(data: Path, name: str) -> list[str]:
    turns = []
    for record in _lines(data / "speech" / f"{name}.jsonl"):
        if "text" in record:
            turns.append(record["text"])
        for turn in record.get("turns") or record.get("evidence") or ():
            if turn["role"] == "user":
                turns.append(turn["content"])
    return turns


def _lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the folder whose speech/ has the files named above")
    parser.add_argument("--write", action="store_true", help="train, and replace the shipped weights")


def main(options: argparse.Namespace) -> None:
    if options.write:
        write(options.data)
    measure(options.data)
