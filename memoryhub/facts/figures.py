"""Figures in statements, which the reader tells apart poorly: to it, "six months" is much like "nine"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryhub.language import language_of
from memoryhub.language.clauses import clauses
from memoryhub.language.cues import Cues, load_cues
from memoryhub.language.dates import days_in
from memoryhub.language.topics import keywords

_UNIT = re.compile(r"(?:st|nd|rd|th)?[ -]?([a-z]+|\w)")
_MEASURES = ("weekday", "clock", "duration")  # Cues for figures that are of one kind, whatever their unit.
_APPOINTED = ("weekday", "clock")
_ALIKE = 2 / 3  # of the words of the shorter clause
_SHARED = 3  # keywords
# The reader's chance from which two statements with different figures are of one thing.
_ONE_THING, _ONE_RUNNING_THING = 0.45, 0.15


class _Count(NamedTuple):
    figure: str
    unit: str
    phrase: str  # the two as they were written
    words: frozenset[str]  # what it is a figure of


def among(text: str) -> set[str]:
    """Its numbers, and its days of the week."""
    return {_spelled(figure) for figure in _figures(text.casefold(), _cues(text))}


def has_moved(earlier: str, later: str, related: float = 0.0, *, is_event: bool = False) -> bool:
    """Whether `later` gives another figure for the same thing.

    `related` is the reader's chance that the two do not simply both hold. The less their words agree, the
    more of it is needed. `is_event` says that one of them tells of a single occasion.
    """
    before, now = among(earlier), among(later)
    if not (before - now and now - before):
        return False
    is_running = bool(_cues(later)["running"].search(later))
    added = [each for each in _counts(later) if each.figure not in before]
    dropped = [each for each in _counts(earlier) if each.figure not in now]
    in_one_unit = [(old, new) for old in dropped for new in added if old.unit == new.unit != ""]
    for old, new in in_one_unit:
        if is_running and _are_alike(old.words, new.words):
            return True
        if new.unit in _APPOINTED and not is_event and old.words == new.words and len(new.words) > 1:
            return True
    if added and len(_subject(earlier) & _subject(later)) >= _SHARED:
        return related >= (_ONE_RUNNING_THING if is_running else _ONE_THING)
    return is_running and bool(in_one_unit) and related >= _ONE_THING


def began_apart(earlier: str, later: str) -> bool:
    """A time so far only grows: "married for six years now" does not replace "together for ten years"."""
    if not _cues(later)["running"].search(later):
        return False
    old, new = ([each for each in _counts(text) if each.unit == "duration"] for text in (earlier, later))
    if len(old) != 1 or len(new) != 1 or old[0].words >= new[0].words:
        return False
    return 0 < days_in(new[0].phrase) < days_in(old[0].phrase)


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return len(one & other) >= _ALIKE * min(len(one), len(other)) > 0


def _counts(text: str) -> Iterator[_Count]:
    """Leaves out the figure of a second thing, and one that is only aimed at."""
    cues = _cues(text)
    for clause in (text[start:end].casefold() for start, end in clauses(text)):
        if cues["apart"].search(clause):
            continue
        for figure in _figures(clause, cues):
            unit, end = _unit(figure, cues)
            rest = cues["running"].sub(" ", f"{clause[: figure.start()]} {clause[end:]}")
            # "It's been a month now" is a figure of whatever the statement is about.
            yield _Count(
                _spelled(figure), unit, clause[figure.start() : end], keywords(rest) or _subject(text)
            )


def _figures(text: str, cues: Cues) -> list[re.Match[str]]:
    days = list(cues["weekday"].finditer(text))
    numbers = cues["figure"].finditer(text)
    return days + [each for each in numbers if not any(a.start() <= each.start() < a.end() for a in days)]


def _unit(figure: re.Match[str], cues: Cues) -> tuple[str, int]:
    """What the figure counts, and where the words for that end."""
    for name in _MEASURES:
        if measure := cues[name].match(figure.string, figure.start()):
            return name, measure.end()
    if word := _UNIT.match(figure.string, figure.end()):
        return word[1].removesuffix("s"), word.end()
    return "", figure.end()


def _subject(text: str) -> frozenset[str]:
    return keywords(_cues(text)["stance"].sub(" ", text))


def _spelled(figure: re.Match[str]) -> str:
    return figure[0].removesuffix("s")


def _cues(text: str) -> Cues:
    return load_cues("statements", language_of(text))
