"""How often storing a text under the default policy destroys part of it, or masks a possible secret.

A path is a JSONL file of chat, or a folder of source code and documentation. Neither has labels, so every
destroyed value is counted. `--show` lists them, to judge which were credentials.
"""

import argparse
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.detection import print_table, read_lines
from memoryhub.core import policy
from memoryhub.core.bodies import Body
from memoryhub.core.classification import classify, scan

SUFFIXES = {".py", ".js", ".ts", ".pm", ".sh", ".h", ".html", ".md", ".rst", ".txt", ".toml", ".yaml", ".yml"}
LARGEST_FILE = 200_000
LINES_IN_A_PASTE = 80
DEFAULTS = policy.resolve({})


def is_in(half: str | None, name: str) -> bool:
    return half is None or "ab"[zlib.crc32(name.encode()) % 2] == half


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for member in value:
            yield from strings_in(member)
    elif isinstance(value, dict):
        yield from strings_in([member for name, member in value.items() if name not in ("id", "label")])


def chat(path: Path, half: str | None) -> Iterator[str]:
    for record in read_lines(path):
        if is_in(half, record["id"]):
            yield from [record["text"]] if "text" in record else strings_in(record)


def pastes(folder: Path, half: str | None, files: int) -> Iterator[str]:
    """Pieces of the folder's files, as someone might paste them. Files are drawn by a hash of the name."""
    found = (path for path in folder.rglob("*") if path.suffix in SUFFIXES and path.is_file())
    names = [str(path.relative_to(folder)) for path in found if path.stat().st_size < LARGEST_FILE]
    drawn = sorted((name for name in names if is_in(half, name)), key=lambda name: zlib.crc32(name.encode()))
    for name in drawn[:files]:
        lines = (folder / name).read_text(encoding="utf-8", errors="replace").splitlines()
        for start in range(0, len(lines), LINES_IN_A_PASTE):
            yield "\n".join(lines[start : start + LINES_IN_A_PASTE])


def show_destroyed(text: str) -> None:
    for mark in scan(Body({"content": text}), DEFAULTS).marks:
        if DEFAULTS.treatment(mark.category).action == "redact":
            before, after = text[max(0, mark.start - 50) : mark.start], text[mark.end : mark.end + 20]
            print(json.dumps(f"{before}«{text[mark.start : mark.end][:60]}»{after}", ensure_ascii=False))


def measure(texts: Iterator[str], show: bool) -> list[str]:
    total = altered = doubted = 0
    for text in texts:
        body = Body({"content": text})
        found = classify(body, DEFAULTS, base=1)
        total += 1
        doubted += "possible_secret" in found.categories
        if body.fields["content"] != text:
            altered += 1
            if show:
                show_destroyed(text)
    return [f"{total:,}", f"{altered:,}", f"{doubted:,}"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", help="JSONL files with `id` and `text`, or folders")
    parser.add_argument("--half", choices=["a", "b"], help="split by a hash of the id or name; b is held out")
    parser.add_argument("--files", type=int, default=1_500, help="how many files to draw from each folder")
    parser.add_argument("--show", action="store_true", help="print each destroyed value")


def main(options: argparse.Namespace) -> None:
    rows = []
    for path in options.paths:
        texts = pastes(path, options.half, options.files) if path.is_dir() else chat(path, options.half)
        rows.append([path.name, *measure(texts, options.show)])
    print_table("Stored under the default policy", ["", "Texts", "Altered", "With a possible secret"], rows)
