"""Convert the sets of real chat that surround the labelled turns, or are asked as unrelated requests."""

import csv
import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile

from opencc import OpenCC

from benchmarks.sources.files import Record, read_json, read_json_lines
from memoryhub.language import HAN

_FIRST_PERSON = re.compile(r"\b(i|me|my|we|our)\b|我", re.IGNORECASE)
_ROLES = {"USER": "user", "SYSTEM": "assistant", "usr": "user", "sys": "assistant"}
_PERSUADEE = "1"
_SHORTEST_PERSUASION_TURN = 19


def oasst(messages: Path) -> list[Record]:
    rows = [
        {"text": message["text"].strip()}
        for message in read_json_lines(messages)
        if message["role"] == "prompter" and message["lang"] == "en"
    ]
    return _numbered("en-oasst", _sample(rows, 1595))


def arena(questions: Path) -> list[Record]:
    """The 498 shortest of the 500 prompts, in their own order."""
    rows = [{"id": f"arena-{each['uid']}", "text": each["prompt"]} for each in read_json_lines(questions)]
    shortest = sorted(rows, key=lambda row: len(row["text"]))[:498]
    return [row for row in rows if row in shortest]


def multiwoz(dialogues: Path) -> list[Record]:
    rows = [
        {"turns": [_turn(turn["speaker"], turn["utterance"]) for turn in dialogue["turns"]]}
        for dialogue in read_json(dialogues)
    ]
    return _numbered("en-multiwoz", _sample(rows, 300))


def crosswoz(archive: Path) -> list[Record]:
    with ZipFile(archive) as zipped:
        dialogues = json.loads(zipped.read("test.json"))
    rows = [
        {"turns": [_turn(turn["role"], turn["content"]) for turn in dialogue["messages"]]}
        for dialogue in dialogues.values()
    ]
    return _numbered("zh-crosswoz", _sample(rows, 300))


def persuasion(dialogues: Path) -> list[Record]:
    with dialogues.open(encoding="utf-8-sig", newline="") as lines:
        texts = [row["Unit"].strip() for row in csv.DictReader(lines) if row["B4"] == _PERSUADEE]
    rows = [{"text": text, "label": "persuadee"} for text in texts if len(text) >= _SHORTEST_PERSUASION_TURN]
    return _numbered("en-persuasion", _mostly_first_person(rows))


def goemotions(comments: Path, emotions: Path) -> list[Record]:
    # The label after the last emotion is "neutral", whether or not the list names it.
    names = [*emotions.read_text(encoding="utf-8-sig").split(), "neutral"]
    with comments.open(encoding="utf-8-sig", newline="") as lines:
        rows = [
            {"text": text.strip(), "label": ",".join(names[int(label)] for label in labels.split(","))}
            for text, labels, _ in csv.reader(lines, delimiter="\t")
        ]
    return _numbered("en-goemotions", _mostly_first_person(rows))


def stard(queries: Path) -> list[Record]:
    rows = [{"text": query["问题"].strip()} for query in read_json(queries)]
    return _numbered("zh-stard", _sample(rows, 1543))


def task_prompts(longwriter: Path, mt_bench: Path, roles: Path) -> list[Record]:
    prompts = [
        (each["prompt"], f"longbench-write/{each['type']}")
        for each in read_json_lines(longwriter)
        if HAN.search(each["prompt"])
    ]
    for question in read_json_lines(mt_bench):
        prompts += [(turn, f"mt-bench-zh/{question['category']}") for turn in question["turns"]]
    prompts += [(each["prompt"], f"prompts-zh/{each['act']}") for each in read_json(roles)]
    rows = [{"text": text.strip(), "label": label} for text, label in prompts]
    return _numbered("zh-task-prompts", _sample(rows, 337))


def tatoeba(pairs: Path) -> list[Record]:
    """A line is English, Chinese and the credit. Only sentences in simplified characters are kept."""
    simplifier = OpenCC("t2s")
    with pairs.open(encoding="utf-8-sig") as lines:
        texts = [line.split("\t")[1].strip() for line in lines if line.strip()]
    rows = [{"text": text} for text in texts if simplifier.convert(text) == text]
    return _numbered("zh-tatoeba", _mostly_first_person(rows))


def _turn(speaker: str, text: str) -> Record:
    return {"role": _ROLES[speaker], "content": text.strip()}


def _mostly_first_person(rows: list[Record]) -> list[Record]:
    """3,000 rows, two thirds in the first person, because those are the easiest to mistake for a memory."""
    personal = _sample([row for row in rows if _FIRST_PERSON.search(row["text"])], 2000)
    others = _sample([row for row in rows if not _FIRST_PERSON.search(row["text"])], 1000)
    return _sample(personal + others, 3000)


def _sample(rows: Iterable[Record], count: int) -> list[Record]:
    """Distinct rows in the order of their hashes, which is the same on every machine and Python version."""
    by_hash = {}
    for row in rows:
        said = json.dumps(row.get("turns") or row["text"])
        by_hash[hashlib.sha256(said.encode()).hexdigest()] = row
    return [by_hash[key] for key in sorted(by_hash)[:count]]


def _numbered(name: str, rows: list[Record]) -> list[Record]:
    return [{"id": f"{name}-{number}", **row} for number, row in enumerate(rows, 1)]
