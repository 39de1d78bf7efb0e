"""What a query asks for: its terms, whom and when it is about, and the text to embed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import numpy as np

from memoryhub.core.traits import DAY, LONGEST_HAN_NAME, Hasher, day_of, hashed, speaker_hash
from memoryhub.language import (
    HAN,
    LANGUAGES,
    Language,
    clauses,
    for_rules,
    language_of,
    search_words,
    sentences,
)
from memoryhub.language.dates import DateMention, find_dates
from memoryhub.language.gate import weighed_length
from memoryhub.language.terms import WEAK, query_terms, terms
from memoryhub.search.ranking.corpus import Corpus

ASKS = ("when", "number", "name", "assistant", "past", "latest", "advice")
BACKGROUND_WEIGHT = 0.7

_DAYS_IN_A_YEAR = 365
_WORD = re.compile(rf"({HAN.pattern}+)|(?:(?!{HAN.pattern})[^\W\d_])+")
_POSSESSIVE = re.compile(r"['’]s\b|的")
_LONG_NUMBER = re.compile(r"(?!(?:19|20)\d\d-\d\d-\d\d(?!\d))\d(?:[ ()-]{0,2}\d){6,}")
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r"(?<=[^.!?\s] )[A-Z][a-z]+")

Span = tuple[int, int]
# The terms that a text must all have, to hold a word or a phrase.
Phrase = frozenset[str]
_MOST_KINDS = 4


@dataclass(frozen=True)
class Instances:
    """Words and phrases for instances of the kinds that a query names."""

    terms: np.ndarray
    phrases: np.ndarray  # the number of the phrase that each term is in
    stands_for: np.ndarray  # phrase x query term: whether the term is in the name of the phrase's kind


@dataclass(frozen=True)
class Query:
    meaning: str  # the text to embed
    language: Language
    terms: np.ndarray
    weights: np.ndarray
    numeric: np.ndarray  # which terms hold a digit
    proper: np.ndarray  # which terms may name someone in place of a speaker
    speakers: tuple[int, ...]
    periods: tuple[Span, ...]  # in days since 1970
    past_periods: tuple[Span, ...]  # those that may be when something was said
    asks: frozenset[str]
    personal: bool  # it says "I" or names a speaker
    wants_a_choice: bool
    is_asking: bool
    is_passage: bool  # too long to be one question
    letters: int
    instances: Instances


def parse(text: str, corpus: Corpus, *, now: datetime, hasher: Hasher, background: str = "") -> Query:
    """`background` is what the text refers to, such as the thing that its "it" stands for."""
    is_question = len(text) <= clauses.LONGEST_QUESTION and text.strip().count("\n") < 2
    cued = for_rules(text)
    asks = frozenset(name for name in ASKS if is_question and search_words.cue(f"asks_{name}").search(cued))
    dates = _dates(text, corpus, now) if is_question else []
    names = dict(_speakers_named(text, corpus, hasher)) if corpus.speakers else {}
    selves = sorted([*names, *(found.span() for found in search_words.cue("the_user").finditer(cued))])
    weights = _weighed_terms(text, selves, dates, background)
    proper = _other_names(text, dates) if is_question and corpus.speakers and not selves else set()
    periods = {
        date: (day_of(date.first), day_of(date.last)) for date in dates if not _is_this_year(date, now)
    }
    return Query(
        meaning=_without_long_numbers(f"{_in_first_person(text, selves)} {background}".strip()),
        language=language_of(text),
        terms=hashed(weights, hasher),
        weights=np.array(list(weights.values()), np.float32),
        numeric=np.array([bool(_DIGIT.search(term)) for term in weights], bool),
        proper=np.array([term in proper for term in weights], bool),
        speakers=tuple(dict.fromkeys(names.values())),
        periods=tuple(periods.values()),
        past_periods=tuple(days for date, days in periods.items() if date.last <= now or "past" in asks),
        asks=asks,
        personal=bool(selves or search_words.cue("first_person").search(cued)),
        wants_a_choice=is_question and bool(search_words.cue("wants_a_choice").search(cued)),
        is_asking=any(clauses.asks(text[start:end]) for start, end in sentences(text)),
        is_passage=not is_question,
        letters=weighed_length(text),
        instances=_instances(list(weights), hasher),
    )


def _instances(asked: list[str], hasher: Hasher) -> Instances:
    found: list[str] = []
    phrases: list[int] = []
    stands_for: list[list[bool]] = []
    for name, members in _kinds_named(asked).items():
        in_name = [term in name for term in asked]
        for member in members:
            if not member.issubset(asked):
                found += member
                phrases += [len(stands_for)] * len(member)
                stands_for.append(in_name)
    table = np.array(stands_for, bool).reshape(len(stands_for), len(asked))
    return Instances(hashed(found, hasher), np.array(phrases, int), table)


def _dates(text: str, corpus: Corpus, now: datetime) -> list[DateMention]:
    """If nothing has been said since the June before now, "in June" means the last one with memories."""
    dates = find_dates(text, now, looks_back=True)
    if not dates or not corpus.size or dates[0].last > now:
        return dates
    newest = corpus.places["time"].max()
    if dates[0].first.timestamp() > newest > DAY:
        return find_dates(text, datetime.fromtimestamp(newest, UTC), looks_back=True)
    return dates


def _is_this_year(date: DateMention, now: datetime) -> bool:
    """In "how old is she this year", the year means "now". It does not say when that was said."""
    return date.first <= now < date.last and (date.last - date.first).days >= _DAYS_IN_A_YEAR


def _speakers_named(text: str, corpus: Corpus, hasher: Hasher) -> Iterator[tuple[Span, int]]:
    taken = 0
    for start, end in _possible_names(text):
        if start >= taken and (speaker := speaker_hash(text[start:end], hasher)) in corpus.speakers:
            taken = end
            yield (start, end), speaker


def _possible_names(text: str) -> Iterator[Span]:
    capitals = text[1:] != text[1:].lower()
    for word in _WORD.finditer(text):
        if word.group(1):
            for start in range(word.start(), word.end() - 1):
                longest = min(start + LONGEST_HAN_NAME, word.end())
                yield from ((start, end) for end in range(longest, start + 1, -1))
        elif not (capitals and word.group().islower()):
            yield word.span()


def _other_names(text: str, dates: list[DateMention]) -> set[str]:
    """The terms of capitalised words, in a question that is not about the one who asks."""
    if search_words.cue("first_person").search(text):
        return set()
    found = (name for name in _NAME.finditer(text) if not any(d.start <= name.start() < d.end for d in dates))
    return {term for name in found for term in terms(name.group())}


def _weighed_terms(
    text: str, selves: list[Span], dates: list[DateMention], background: str
) -> dict[str, float]:
    """Speakers and dates have features of their own, and as words would match the wrong turns."""
    letters = list(text)
    for start, end in [*selves, *((date.start, date.end) for date in dates)]:
        letters[start:end] = " " * (end - start)
    subject = query_terms("".join(letters))
    if not any(weight > WEAK for weight in subject.values()):
        subject = query_terms(text)
    dated = {term: WEAK for date in dates for term in query_terms(text[date.start : date.end])}
    behind = {term: weight * BACKGROUND_WEIGHT for term, weight in query_terms(background).items()}
    return dated | behind | subject


def _in_first_person(text: str, selves: list[Span]) -> str:
    language = language_of(text)
    for start, end in reversed(selves):
        owns = _POSSESSIVE.match(text, end)
        text = (
            text[:start]
            + search_words.myself(language, possessive=bool(owns))
            + text[owns.end() if owns else end :]
        )
    return text


def _without_long_numbers(text: str) -> str:
    """Only the last four digits of a masked number are indexed, so only they should move the vector."""
    return _LONG_NUMBER.sub(lambda number: "****" + "".join(_DIGIT.findall(number.group()))[-4:], text)


def _kinds_named(query_terms: Collection[str]) -> dict[Phrase, list[Phrase]]:
    """The instances of each kind among the terms, so that "pet" finds a memory that says only "beagle"."""
    named = [
        (name, members)
        for term in query_terms
        for name, members in _by_one_term().get(term, {}).items()
        if all(each in query_terms for each in name)
    ]
    return dict(named[:_MOST_KINDS])


@cache
def _by_one_term() -> dict[str, dict[Phrase, list[Phrase]]]:
    names: dict[str, list[Phrase]] = defaultdict(list)
    members: dict[str, list[Phrase]] = defaultdict(list)
    for language in LANGUAGES:
        for kind, lists in language.data("kinds").items():
            names[kind] += _listed_phrases(lists["names"])
            members[kind] += _listed_phrases(lists["members"])
    found: dict[str, dict[Phrase, list[Phrase]]] = defaultdict(dict)
    for kind, own_names in names.items():
        for name in own_names:
            found[min(name)].setdefault(name, []).extend(members[kind])
    return dict(found)


def _listed_phrases(listed: str) -> list[Phrase]:
    phrases = (terms(entry.strip()) for entry in listed.split(",") if entry.strip())
    # The pairs of a Chinese word imply its single characters.
    return [frozenset([term for term in phrase if len(term) > 1] or phrase) for phrase in phrases if phrase]
