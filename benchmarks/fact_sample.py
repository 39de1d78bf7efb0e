"""Prints a seeded sample of the facts that the rules read in real conversations, to judge by their quotes.

Takes LoCoMo's format, or `[{sessions: [{messages}]}]`. `--skip` leaves out the first conversations.
"""

import argparse
import json
import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memoryhub.facts.extraction import extract

Turn = tuple[str | None, str]  # the speaker, or None for the assistant, and the text


def sessions(conversation: dict[str, Any]) -> Iterator[list[Turn]]:
    for name, turns in conversation.get("conversation", {}).items():
        if re.fullmatch(r"session_\d+", name):
            yield [(turn["speaker"], turn["text"]) for turn in turns]
    for session in conversation.get("sessions", ()):
        yield [("self" if turn["role"] == "user" else None, turn["content"]) for turn in session["messages"]]


def facts(conversation: dict[str, Any]) -> dict[tuple[str, ...], str]:
    """Each distinct fact, with its first quote."""
    found: dict[tuple[str, ...], str] = {}
    for turns in sessions(conversation):
        for (_, previous), (speaker, text) in zip([(None, ""), *turns], turns, strict=False):
            reading = extract(
                text if speaker else "", datetime.now(UTC), previous=previous, to_assistant=speaker == "self"
            )
            for each in reading.statements:
                if speaker and not each.ends:
                    found.setdefault((speaker, each.about, each.key, each.value), each.quote)
    return found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)


def main(options: argparse.Namespace) -> None:
    conversations = json.loads(options.file.read_text(encoding="utf-8"))[options.skip :]
    every = [fact for conversation in conversations for fact in facts(conversation).items()]
    chosen = random.Random(options.seed).sample(every, min(options.size, len(every)))
    for number, ((_, about, key, value), quote) in enumerate(chosen, 1):
        print(f"{number}. {about} {key} = {value}  «{quote}»")
    print(f"{len(chosen)} of {len(every)} facts")
