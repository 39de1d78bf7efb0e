"""A piece of information that a control is about, and how much of it the words of a text hold."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from math import log
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from memoryhub import shapes
from memoryhub.core import disclosure, phrasing
from memoryhub.core.bodies import GAP, Claim, has_words
from memoryhub.core.models import Link
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.inputs import Text
from memoryhub.language import HAN, language_of, sentences
from memoryhub.language.cues import load_cues
from memoryhub.language.gate import is_filler, weighed_length
from memoryhub.language.terms import WEAK, query_terms, terms
from memoryhub.language.topics import keywords

LONGEST_SUBJECT = 500  # characters
# Shares of an information's words, each weighed by its rarity.
_NEARLY_ALL = 0.8
_MOST = 0.65
_MUCH = 0.45
_RARITY_AMONG = 50  # Words are weighed as if there were at least so many memories.
_LONGEST_VALUE = 4  # words. Anything longer is a statement, whose first capital makes no name.
_HAN_A_WORD = 3  # characters
_FEW = 12  # memories. A name that more of them have does not point to any one statement.
_RARE = 80  # A word is rare if few memories have it, and at most one in so many.
_LONGEST_BARE = 18  # letters
_NAME = re.compile(r"(?<![^\W\d_])[A-Z][A-Za-z]{2,}|\d{5,}")
_CODE = re.compile(r"\d{5,}|(?=\w*[a-z])(?=\w*\d)\w{5,}")
_SAYS_LITTLE = re.compile(r"[\W_]*(?:\d{1,4}(?:[.,:]\d+)?|[a-z]|true|false|none|null)?[\W_]*", re.IGNORECASE)


@dataclass(frozen=True)
class Information:
    text: str  # as a sentence, or as the subject that the person named
    words: str  # those that name it
    sources: Mapping[UUID, str] = field(default_factory=dict)  # each message that said it, and its words
    claim: Claim | None = None  # if it is a fact's
    fact_id: UUID | None = None
    repeated_after: datetime | None = None  # if only later sentences that have its words are wanted

    @property
    def is_bare(self) -> bool:
        """Whether it is only a few words, which state nothing."""
        return self.text == self.words and weighed_length(self.words) <= _LONGEST_BARE

    @property
    def is_a_sentence(self) -> bool:
        """True of a note or a message's sentence, and false of a key's value or a bare subject."""
        return self.text == self.words and not self.is_bare

    def is_named_by(self, value: str) -> bool:
        """Whether it is a bare subject and a fact's value is the same, as "dog" is for "my dog"."""
        return self.is_bare and bool(keywords(value)) and keywords(value) == keywords(self.words)


def of_facts(subject: Subject, facts: Sequence[Record]) -> list[Information]:
    """One for each fact, in order."""
    sources: dict[UUID, dict[UUID, str]] = defaultdict(dict)
    for link in Link.objects.filter(derived__in=[fact.row.id for fact in facts]):
        sources[link.derived_id][link.source_id] = disclosure.quote_of(subject, link)
    found = []
    for record in facts:
        fact, said_in = record.as_fact, sources[record.row.id]
        if record.row.implicit:  # What was only noticed in a sentence is no reason to lose the rest of it.
            said_in = dict.fromkeys(said_in, "")
        text = fact.wording or worded(subject, fact.claim, fact.language)
        found.append(Information(text, fact.value, said_in, fact.claim, record.row.id))
    return found


def worded(subject: Subject, claim: Claim, language: str) -> str:
    if claim.key == "note":
        return claim.value
    return phrasing.sentence(*claim, language=language, voice="third", extra=subject.policy.key_specs)


def of_sentence(message: Record, sentence: str) -> Information:
    return Information(sentence, sentence, {message.row.id: sentence})


def of_message(message: Record) -> list[Information]:
    """One for each sentence that says something, in a message or in a document's passage."""
    text = shapes.words(message.fields.get("text" if message.row.document else "content"))
    said = (text[start:end] for start, end in sentences(text))
    return [of_sentence(message, each) for each in said if has_words(each) and not is_filler(each)]


def of_subject(text: str) -> Information:
    """For a subject as a person names it, such as "my divorce"."""
    words = _unwrapped(text)
    return Information(words, words)


def names_something(text: str) -> bool:
    """False for "it", "that one" or "everything", which would match anything."""
    return any(weight > WEAK for term, weight in query_terms(f"{_unwrapped(text)} 0").items() if term != "0")


def _unwrapped(subject: str) -> str:
    return load_cues("search", language_of(subject))["round_a_subject"].sub("", subject).strip()


def _a_subject(text: str) -> str:
    if not names_something(text):
        raise ValueError("must have a word that says what it is about")
    return text.strip()


SubjectText = Annotated[Text, Field(max_length=LONGEST_SUBJECT), AfterValidator(_a_subject)]


class Overlap(IntEnum):
    """How much of an information's words a text has."""

    NONE = 0
    SOME = 1
    MUCH = 2
    NAMED = 3  # nearly all, or a name that is among them
    UNMISTAKABLE = 4  # a long number, a code or a name of several words in full, or most of a statement


def telling_terms(words: str) -> dict[str, float]:
    """Single Chinese characters count only where there is nothing else."""
    found = query_terms(words.replace(GAP, " "))
    longer = {term: weight for term, weight in found.items() if not HAN.fullmatch(term)}
    return longer if any(weight > WEAK for weight in longer.values()) else found


class Wording:
    """`holders` says how many of the person's `size` memories have each term."""

    def __init__(self, words: str, holders: Mapping[str, int], size: int) -> None:
        among = max(size, _RARITY_AMONG)
        self.weights = {
            term: weight * log(1 + among / max(1, holders.get(term, 0)))
            for term, weight in telling_terms(words).items()
        }
        self._total = sum(self.weights.values())
        few = {term for term in self.weights if holders.get(term, 0) <= _FEW}
        self._strong = {term for term, weight in telling_terms(words).items() if weight > WEAK}
        self._rare = {term for term in few & self._strong if _RARE * max(1, holders.get(term, 0)) <= size}
        is_value = len(HAN.sub(" ", words).split()) + len(HAN.findall(words)) / _HAN_A_WORD <= _LONGEST_VALUE
        starts = set() if is_value else {start for start, _ in sentences(words)}
        names = [name[0] for name in _NAME.finditer(words) if name.start() not in starts]
        self._names = {name: self.weights.keys() & terms(name) for name in names}
        if not is_value:
            self._names = {name: own for name, own in self._names.items() if own <= few}
        self._is_value = is_value
        self._is_a_statement = weighed_length(words) > _LONGEST_BARE and len(keywords(words)) > 2
        is_vague = not is_value and len(self._strong) < 2
        self._says_little = bool(_SAYS_LITTLE.fullmatch(words)) or is_filler(words) or is_vague
        self._is_unmistakable = is_value and (len(names) > 1 or bool(_CODE.search(words.lower())))

    def share(self, held: Collection[str]) -> float:
        return sum(weight for term, weight in self.weights.items() if term in held) / (self._total or 1)

    def overlap(self, text: str, held: Collection[str]) -> Overlap:
        """`held` are the terms of `text`."""
        share = self.share(held)
        if not share:
            return Overlap.NONE
        if self._says_little:  # "20", "yes" or "we go most weeks" is a coincidence anywhere else.
            return Overlap.SOME
        if share >= _MOST:
            is_whole = self._is_unmistakable and all(term in held for term in self.weights)
            return Overlap.UNMISTAKABLE if is_whole or self._is_a_statement else Overlap.NAMED
        if any(
            own and name in text and all(term in held for term in own) for name, own in self._names.items()
        ):
            return Overlap.NAMED if self._is_value else Overlap.MUCH
        return Overlap.MUCH if share >= _MUCH else Overlap.SOME

    def is_all_in(self, held: Collection[str]) -> bool:
        """False for a text that has only a part of a statement, and so may tell something else."""
        return not self._is_a_statement or self.share(held) >= _NEARLY_ALL

    def has_a_word_in(self, held: Collection[str]) -> bool:
        """Words such as "like" or "thing" do not count."""
        return not self._strong.isdisjoint(held)

    def has_a_rare_word_in(self, held: Collection[str]) -> bool:
        return not self._rare.isdisjoint(held)

    def has_no_capital_in(self, text: str) -> bool:
        """Whether it is a name, and a text that uses capitals has it as an ordinary word."""
        is_a_name = self._is_value and len(self._names) == 1 and len(self.weights) == 1
        return (
            is_a_name and text[:1].isupper() and not any(a in text or a.upper() in text for a in self._names)
        )

    def is_repeated_in(self, text: str, held: Collection[str]) -> bool:
        """For a text that answers the source, where a short value is no coincidence."""
        return self.share(held) >= _MOST or self.overlap(text, held) >= Overlap.NAMED
