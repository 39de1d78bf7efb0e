"""A project's own terms and patterns. Patterns run on RE2, which never backtracks."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import re2

from memoryhub.sensitivity.folding import Folded, fold
from memoryhub.sensitivity.lexicon import Lexicon
from memoryhub.sensitivity.spans import Span

MAX_PATTERN_LENGTH = 500
MAX_PROGRAM_SIZE = 1_500
MAX_TERMS = 10_000
MAX_TERM_LENGTH = 200
CPU_SECONDS = 2.0


@dataclass(frozen=True)
class CustomRule:
    category: str
    terms: tuple[str, ...] = ()
    pattern: str = ""


def check_rule(rule: CustomRule) -> None:
    """Raise ValueError, naming the cause, unless `rule` can be used."""
    if not rule.category.strip():
        raise ValueError("A rule needs a category.")
    if not rule.terms and not rule.pattern:
        raise ValueError("A rule needs terms or a pattern.")
    if len(rule.terms) > MAX_TERMS:
        raise ValueError(f"A rule can have at most {MAX_TERMS:,} terms.")
    if not all(0 < len(_fold_term(term)) <= MAX_TERM_LENGTH for term in rule.terms):
        raise ValueError(f"Each term must have 1 to {MAX_TERM_LENGTH} characters.")
    if rule.pattern:
        _compile(rule.pattern)


def find_custom(rules: Sequence[CustomRule], text: str, folded: Folded) -> list[Span]:
    """All of a project's patterns share one budget for the text, so adding patterns adds no waiting."""
    deadline = time.thread_time() + CPU_SECONDS
    return [span for rule in rules for span in _find(rule, text, folded, deadline)]


def _find(rule: CustomRule, text: str, folded: Folded, deadline: float) -> Iterator[Span]:
    """Spans in the text as sent. A pattern sees it both as sent and folded, so either spelling matches."""
    found = [(hit.start, hit.end) for hit in _terms(rule.terms).every(folded.lower)] if rule.terms else []
    if rule.pattern:
        found += _matches(rule.pattern, folded.cased, deadline)
        if text != folded.cased:
            encodable = text.encode(errors="replace").decode()
            yield from (Span(rule.category, *span) for span in _matches(rule.pattern, encodable, deadline))
    for start, end in found:
        yield Span(rule.category, folded.original(start), folded.original(end))


def _matches(pattern: str, text: str, deadline: float) -> Iterator[tuple[int, int]]:
    """One search is linear, but a pattern can make every one of many searches read to the end.

    When that uses up the budget, the rest of the text counts as a match rather than going unread.
    """
    matches, read = _compile(pattern).finditer(text), 0
    while time.thread_time() <= deadline:
        found = next(matches, None)
        if found is None:
            return
        read = found.end()
        yield found.span()
    yield read, len(text)


def _fold_term(term: str) -> str:
    return fold(term).lower.strip()


@lru_cache(maxsize=256)
def _terms(terms: tuple[str, ...]) -> Lexicon[None]:
    return Lexicon((_fold_term(term), None) for term in terms)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"A pattern can have at most {MAX_PATTERN_LENGTH} characters.")
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        compiled = re2.compile(pattern, options)
    except (re2.error, UnicodeEncodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(
            f"The pattern is not valid ({cause}). RE2 syntax applies: no look-around or back-references."
        ) from error
    if compiled.programsize > MAX_PROGRAM_SIZE:
        raise ValueError("The pattern is too complex. Use smaller repeat counts.")
    if compiled.search(""):
        raise ValueError("The pattern matches empty text. It must match at least one character.")
    return compiled
