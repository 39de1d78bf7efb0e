"""Which of the writer's people or pets a text is about."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memoryhub.core.catalogue import SELF
from memoryhub.facts.extraction import matching
from memoryhub.facts.extraction.source import Clause, read_sentence
from memoryhub.facts.extraction.statements import Statement

NAMING_KEYS = ("name", "pet_name")
_READ = 600
_WORD_START = re.compile(r"\b[A-Za-z]|[^\x00-\x7f]")


class Someone(NamedTuple):
    about: str
    name: str | None = None
    kin: str | None = None  # 哥哥 and 弟弟 are both `brother`.


def named_in(text: str, known: Mapping[str, str]) -> list[Someone]:
    """In the order of the text. `known` gives the `about` of each name that the writer has introduced."""
    sentence = read_sentence(text[:_READ])
    whole = Clause(0, len(sentence.text), "", asserted=True)
    found: dict[int, Someone] = {}
    for name, about in known.items():
        if place := _place_of(name, sentence.text):
            found[place.start()] = Someone(name if about == matching.PET else about, name)
    has_named_pet = any(known[each.name or ""] == matching.PET for each in found.values())
    for mark in sentence.grammar.cues["mention"].finditer(sentence.text):
        opening = matching.relative_at(sentence, mark.start(), whole)
        if opening and opening.subject and not (has_named_pet and opening.subject.about in matching.PETS):
            found[mark.start()] = Someone(opening.subject.about, opening.subject.name, opening.subject.kin)
    return [found[place] for place in sorted(found)]


def is_meant_in(text: str, someone: Someone) -> bool:
    """Whether the text has a "he" or "she" that can be them."""
    sentence = read_sentence(text[:_READ])
    starts = (word.start() for word in _WORD_START.finditer(sentence.text))
    pronouns = filter(None, (sentence.grammar.cues["pronoun"].match(sentence.text, at) for at in starts))
    return any((each["he"] or each["she"]) and matching.may_mean(each, someone.about) for each in pronouns)


def introduced(statements: Iterable[Statement]) -> dict[str, str]:
    """The `about` of each name that the statements give to someone else."""
    naming = (each for each in statements if each.key in NAMING_KEYS and not each.ends)
    known = {each.value: each.about if each.key == "name" else matching.PET for each in naming}
    return {name: about for name, about in known.items() if about != SELF}


def _place_of(name: str, text: str) -> re.Match[str] | None:
    """In lower case a name may be any word, as "will" is, so then it counts only where the text opens."""
    spelled = re.escape(name)
    return re.search(rf"(?<![A-Za-z])(?:{spelled}|^(?i:{spelled}))(?![A-Za-z])", text)
