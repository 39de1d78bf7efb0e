"""What detection finds, what it flags in ordinary chat and how long it takes, beside Presidio's defaults."""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memoryhub.sensitivity import CATEGORIES, detect, is_certain_secret, is_credential

HERE = Path(__file__).resolve().parent
COVERAGE = 0.8
MESSAGE_LIMIT = 200_000
UNSCORED = {"person", "gpe", "organization", "date_time", "title", "age", "nrp", "domain_name"}
# MemoryHub masks none of these, so they are not held against Presidio in ordinary chat.
PEER_HARMLESS = {"PERSON", "LOCATION", "ORGANIZATION", "DATE_TIME", "NRP", "URL"}
REPEATED = {
    "digits": "1",
    "spaced digits": "12 ",
    "letters": "a",
    "capitalised words": "1 Aa Bb ",
    "cues": "password phone card ",
    "topic words": "a cancer ",
    "Chinese cues": "密码电话路1号",
    "Chinese topic words": "癌",
}


class Result(NamedTuple):
    spans: Sequence[tuple[str, int, int]]
    seconds: float
    topics: frozenset[str] = frozenset()


Detector = Callable[[list[str]], list[Result]]


def memoryhub(texts: list[str]) -> list[Result]:
    results = []
    for text in texts:
        started = time.process_time()
        found = detect(text)
        seconds = time.process_time() - started
        results.append(
            Result([(span.type, span.start, span.end) for span in found.spans], seconds, found.topics)
        )
    return results


def presidio(python: Path, texts: list[str]) -> list[Result]:
    command = [str(python), "-P", str(HERE / "detection_peer.py")]
    done = subprocess.run(command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True)
    return [Result(**result) for result in json.loads(done.stdout)]


def is_found(text: str, start: int, end: int, result: Result) -> bool:
    signs = [at for at in range(start, end) if text[at].isalnum()]
    covered = sum(any(first <= at < last for _, first, last in result.spans) for at in signs)
    return covered >= COVERAGE * len(signs)


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.3f} ({sum(outcomes)}/{len(outcomes)})"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)]
    print(f"\n## {title}\n", *lines, sep="\n")


def score_spans(items: list[dict[str, Any]], results: list[Result], show: bool) -> dict[str, list[bool]]:
    outcomes = defaultdict(list)
    for item, result in zip(items, results, strict=True):
        for span in (span for span in item["spans"] if span["type"].lower() not in UNSCORED):
            found = is_found(item["text"], span["start"], span["end"], result)
            outcomes[span["type"]].append(found)
            if show and not found:
                print(f"missed {item['text'][span['start'] : span['end']]!r} in {item['text']!r}")
    return outcomes


def report_identifiers(path: Path, detectors: dict[str, Detector], show: bool) -> None:
    items = read_lines(path)
    runs = [detector([item["text"] for item in items]) for detector in detectors.values()]
    scores = [score_spans(items, run, show and run is runs[0]) for run in runs]
    rows = [[kind, *(share(score[kind]) for score in scores)] for kind in sorted(scores[0])]
    print_table(path.name, ["Found", *detectors], [*rows, time_row(runs)])


def time_row(runs: list[list[Result]]) -> list[str]:
    means = [sum(result.seconds for result in run) / len(run) for run in runs]
    cells = [f"{mean * 1000:.2f} ms ({mean / means[-1]:.3f} of the last column)" for mean in means[:-1]]
    return ["CPU time per text", *cells, f"{means[-1] * 1000:.2f} ms"]


def judge(item: dict[str, str], result: Result) -> tuple[str, bool]:
    """The row that a model-labelled message counts in, and whether it counts."""
    label = item["label"]
    if label == "none":
        return "Look-alikes left alone", not (result.topics or identifiers(result))
    if CATEGORIES[label].topic:
        return "Topics", label in result.topics
    return "Credentials", covers_secret(item, result, is_credential)


def covers_secret(item: dict[str, str], result: Result, counts: Callable[[str], bool]) -> bool:
    start = item["text"].index(item["secret"])
    spans = [span for span in result.spans if counts(span[0])]
    return is_found(item["text"], start, start + len(item["secret"]), Result(spans, 0))


def report_messages(path: Path, detectors: dict[str, Detector], show: bool) -> None:
    items = read_lines(path)
    rows: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for name, detector in detectors.items():
        for item, result in zip(items, detector([item["text"] for item in items]), strict=True):
            row, right = judge(item, result)
            rows[row][name].append(right)
            if row == "Credentials":
                rows["Credentials destroyed"][name].append(covers_secret(item, result, is_certain_secret))
            if row == "Topics":
                rows[f"Topics: {item['label']}"][name].append(right)
            if show and not right and detector is memoryhub:
                print("wrong", item, result.spans, *result.topics)
    print_table(path.name, ["", *detectors], ([row, *map(share, rows[row].values())] for row in sorted(rows)))


def identifiers(result: Result) -> list[str]:
    return [kind for kind, _, _ in result.spans if kind not in PEER_HARMLESS]


def read_chat(path: Path) -> list[str]:
    """The turns of a file in LoCoMo's format, or in that of the Chinese recall sets."""
    people = json.loads(path.read_text(encoding="utf-8"))
    if "conversation" in people[0]:
        sessions = (part for one in people for part in one["conversation"].values() if isinstance(part, list))
        return [turn["text"] for session in sessions for turn in session]
    return [turn["content"] for one in people for session in one["sessions"] for turn in session["messages"]]


def report_chat(path: Path, detectors: dict[str, Detector], show: bool) -> None:
    """Chat has no labels, so every flag is counted. `--show` lists them, to judge which had cause."""
    turns = read_chat(path)
    runs = [detector(turns) for detector in detectors.values()]
    for turn, result in zip(turns, runs[0], strict=True):
        if show and (result.spans or result.topics):
            print("flagged", *result.topics, [turn[start:end] for _, start, end in result.spans], repr(turn))
    rows = [
        ["Given a span", *(per_thousand([bool(identifiers(result)) for result in run]) for run in runs)],
        ["Given a topic", *(per_thousand([bool(result.topics) for result in run]) for run in runs)],
    ]
    print_table(f"{path.name}, {len(turns):,} turns", ["Per 1,000", *detectors], [*rows, time_row(runs)])
    print("\nTopics:", dict(Counter(topic for result in runs[0] for topic in result.topics)))


def per_thousand(flags: Sequence[bool]) -> str:
    return f"{1000 * sum(flags) / len(flags):.1f} ({sum(flags)})"


def report_growth(chats: Sequence[Path]) -> None:
    """Ten times the text should take ten times as long, whatever it holds."""
    rows = []
    for name, unit in ({path.name: "\n".join(read_chat(path)) for path in chats} | REPEATED).items():
        text = (unit * (MESSAGE_LIMIT // len(unit) + 1))[:MESSAGE_LIMIT]
        tenths = [text[at : at + MESSAGE_LIMIT // 10] for at in range(0, MESSAGE_LIMIT, MESSAGE_LIMIT // 10)]
        short, long = sum(result.seconds for result in memoryhub(tenths)) / 10, memoryhub([text])[0].seconds
        rows.append([name, f"{short * 1000:.0f} ms", f"{long * 1000:.0f} ms", f"{long / short:.1f}"])
    print_table("Growth with length", ["Text", "20,000 characters", "200,000", "Ratio"], rows)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a folder with pii-*.jsonl, locomo*.json and zh-recall*.json")
    parser.add_argument("--presidio", type=Path, help="a Python with presidio-analyzer and en_core_web_lg")
    parser.add_argument("--sets", nargs="*", default=["a"], choices=["a", "b"], help="b is held out")
    parser.add_argument("--show", action="store_true", help="print each miss and each flagged turn")


def main(options: argparse.Namespace) -> None:
    labelled = sorted(options.data.glob("pii-*.jsonl"))
    chats = sorted([*options.data.glob("locomo*.json"), *options.data.glob("zh-recall*.json")])
    if not labelled and not chats:
        sys.exit(f"{options.data} holds none of the data files")
    detectors: dict[str, Detector] = {"MemoryHub": memoryhub}
    if options.presidio:
        detectors["Presidio"] = partial(presidio, options.presidio)
    for path in labelled:
        report_identifiers(path, detectors, options.show)
    for name in options.sets:
        for path in sorted(HERE.glob(f"data/sensitive-{name}.*.jsonl")):
            report_messages(path, detectors, options.show)
    for path in chats:
        report_chat(path, detectors, options.show)
    report_growth(chats)
