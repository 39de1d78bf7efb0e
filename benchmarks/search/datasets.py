"""Labelled conversations, read into one shape."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from memoryhub.language import Language, language_of

OWN_DATA = Path(__file__).resolve().parent.parent / "data"
LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Turn:
    id: str
    session: str
    role: str
    name: str | None
    text: str
    occurred_at: datetime


@dataclass(frozen=True)
class Question:
    query: str
    evidence: frozenset[str]  # empty when the subject was never mentioned
    category: str = ""
    update: tuple[str, str] | None = None  # the turn that stated something, and the one that changed it


@dataclass(frozen=True)
class Conversation:
    user_id: str
    turns: list[Turn]
    questions: list[Question]

    @property
    def language(self) -> Language:
        return language_of(" ".join(turn.text for turn in self.turns[:20]))

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(turn.name for turn in self.turns if turn.name))


def load(path: Path) -> list[Conversation]:
    """A LoCoMo file, or a list of `{user_id, sessions, questions}`."""
    people = json.loads(path.read_text(encoding="utf-8"))
    return [_locomo(person) if "qa" in person else _chat(person) for person in people]


def of_typical_size(people: Sequence[Conversation]) -> Conversation:
    """The one nearest to 600 turns."""
    return min(people, key=lambda person: abs(len(person.turns) - 600))


def lengthened(person: Conversation, sources: Sequence[Conversation], size: int = 600) -> Conversation:
    """A long chat: the person's own, and other people's turns in the same language, without their names."""
    others = (
        replace(turn, id=f"{n}/{turn.id}", session=f"{n}/{turn.session}", name=None)
        for n, source in enumerate(sources)
        if source.language == person.language
        for turn in source.turns
    )
    return replace(person, turns=[*person.turns, *islice(others, size - len(person.turns))])


def evidence_recall(question: Question, found: list[str], k: int) -> float:
    return len(question.evidence.intersection(found[:k])) / len(question.evidence)


def _chat(person: dict[str, Any]) -> Conversation:
    turns = [
        Turn(
            message["external_id"],
            session["session_id"],
            message["role"],
            message.get("name"),
            message["content"],
            datetime.fromisoformat(session["occurred_at"]),
        )
        for session in person["sessions"]
        for message in session["messages"]
    ]
    questions = [
        Question(each["query"], frozenset(each["evidence"]), each.get("category", ""))
        for each in person["questions"]
    ]
    return Conversation(person["user_id"], turns, questions)


def _locomo(sample: dict[str, Any]) -> Conversation:
    talk = sample["conversation"]
    turns = [
        Turn(
            turn["dia_id"],
            session,
            "user",
            turn["speaker"],
            f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
            datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC),
        )
        for session in talk
        if re.fullmatch(r"session_\d+", session)
        for turn in talk[session]
    ]
    known = frozenset(turn.id for turn in turns)
    questions = [
        Question(each["question"], evidence, LOCOMO_CATEGORIES[each["category"]])
        for each in sample["qa"]
        if each["category"] in LOCOMO_CATEGORIES
        and (evidence := known.intersection(re.findall(r"D\d+:\d+", " ".join(each["evidence"]))))
    ]
    return Conversation(sample["sample_id"], turns, questions)
