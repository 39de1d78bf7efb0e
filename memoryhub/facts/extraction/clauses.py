"""Cuts a sentence into clauses, and keeps those that assert something."""

from collections.abc import Iterator
from dataclasses import dataclass

from memoryhub.facts.extraction.source import Sentence

MAX_CLAUSE = 300


@dataclass(frozen=True, slots=True)
class Clause:
    start: int
    end: int
    joiner: str  # What stands between it and the clause before: ", and", "but", ",", or nothing.
    asserted: bool


def clauses(sentence: Sentence) -> list[Clause]:
    """Questions, wishes, conditions and reported speech come back with `asserted` false."""
    cues, text = sentence.grammar.cues, sentence.text
    unreal = cues["unreal"].search(text)
    pieces = list(_pieces(sentence))
    found: list[Clause] = []
    asking = False
    for index, (joiner, first, last) in enumerate(pieces):
        given = bool(cues["given"].search(joiner))
        asking = (asking and not given and not cues["pause"].search(joiner)) or _asks(sentence, first, last)
        final = index == len(pieces) - 1
        questioned = asking or (final and not given and bool(cues["question_mark"].search(text, last)))
        imagined = bool(unreal and unreal.start() < last)
        embedded = not joiner and bool(found) and bool(cues["embedding"].search(text, found[-1].start, first))
        asking = asking or embedded
        asserted = not (questioned or imagined or embedded) and last - first <= MAX_CLAUSE
        found.append(Clause(first, last, joiner, asserted))
    return found


def _asks(sentence: Sentence, start: int, end: int) -> bool:
    return bool(sentence.grammar.cues["question"].search(sentence.text[start:end]))


def _pieces(sentence: Sentence) -> Iterator[tuple[str, int, int]]:
    text, cues = sentence.text, sentence.grammar.cues
    closing = cues["closing"].search(text)
    end = closing.start() if closing else len(text)
    joiner, start = "", 0
    for mark in cues["separator"].finditer(text, start, end):
        if start < mark.start():
            yield joiner.strip().lower(), start, mark.start()
            joiner = ""
        joiner += mark[0]
        start = mark.end()
    if start < end:
        yield joiner.strip().lower(), start, end
