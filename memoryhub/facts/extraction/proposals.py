"""What an LLM is asked, and the quote check on its answers.

The model only proposes. A proposal goes further if its quote is found in something that the person asserted
in their own words, and its value is in that quote's language.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from typing import Any, Literal, get_args

from memoryhub.core import catalogue
from memoryhub.core.bodies import GAP
from memoryhub.core.catalogue import SELF, KeySpec
from memoryhub.facts.extraction import meaning
from memoryhub.facts.extraction.matching import Subject, opening
from memoryhub.facts.extraction.notes import MAX_NOTE
from memoryhub.facts.extraction.own_words import OwnWords, Said
from memoryhub.facts.extraction.source import Clause, Sentence, clauses
from memoryhub.facts.extraction.statements import Statement
from memoryhub.inference.reader import Judged
from memoryhub.inputs import clean
from memoryhub.language import LANGUAGES, language_of, unspaced_language_in
from memoryhub.language.gate import is_filler, weighed_length
from memoryhub.language.terms import terms
from memoryhub.language.topics import keywords

STATED_CONFIDENCE = 0.8
INFERRED_CONFIDENCE = 0.6
MAX_VALUE = 300
TOKENS_PER_FACT = 120

_MOST_FACTS = 30
_MOST_IDS = 4
_LONGEST_NAME = 24
_NUMBER = re.compile(r"\d+")

Action = Literal["add", "guess", "correct", "merge", "end"]
_TEXT_OR_NULL = {"type": ["string", "null"]}
_FACT = {
    "quote": {"type": "string"},
    "action": {"type": "string", "enum": [*get_args(Action)]},
    "ids": {"type": ["array", "null"], "items": {"type": "string"}, "maxItems": _MOST_IDS},
    **dict.fromkeys(("about", "key", "value", "context"), _TEXT_OR_NULL),
}


@dataclass(frozen=True)
class Proposal:
    """An answer that has passed the quote check."""

    action: Action
    sentence: str  # the one that the quote is in
    judged: Judged | None  # None without a reader
    about: str
    statement: Statement | None  # None for a merge or an ending


def _strict(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "required": [*properties],
        "additionalProperties": False,
        "properties": properties,
    }


def schema(sentences: int) -> dict[str, Any]:
    """The list is bounded, because a small model repeats one fact until it runs out of tokens.

    The bound comes last, so that a server can reuse its work on the rest of the prompt.
    """
    most = min(_MOST_FACTS, 1 + sentences)
    return _strict({"facts": {"type": "array", "items": _strict(_FACT), "maxItems": most}})


def instructions(extra: Sequence[KeySpec]) -> str:
    keys = [spec.name for spec in (*catalogue.KEYS.values(), *extra) if spec.group != "noticed"]
    text = files(__package__).joinpath("instructions.txt").read_text(encoding="utf-8")
    return text.replace("{keys}", ", ".join(keys)).strip()


def checked(
    answer: Mapping[str, Any], words: OwnWords, known: Mapping[str, str], extra: Sequence[KeySpec] = ()
) -> Proposal | None:
    """None unless `words` bear the answer out. `known` gives the `about` of each name."""
    states = answer["action"] not in ("merge", "end")
    quote = _as_written(answer["quote"], words.text)
    value = " ".join(clean(answer["value"] or "").split()).rstrip(".。,，!！") if states else ""
    if not quote or not keywords(quote) or not (place := _asserting_clause(words, quote, value)):
        return None
    said, sentence, clause = place
    subject = opening(sentence, clause, None, None, known).subject
    about, whole = _about(answer["about"], said.text, subject), said.text.strip()
    if not states:
        return Proposal(answer["action"], whole, said.judged, about, None)
    key, literal = _key(answer, extra), contains(quote, value)
    if not key or not _is_usable(value, quote) or _is_whole_sentence(key, value, quote, extra):
        return None
    if len(whole) > MAX_NOTE or not (literal or answer["action"] == "guess" or _rests_on(value, quote)):
        return None
    inferred, context = answer["action"] == "guess" or not literal, answer["context"]
    statement = Statement(
        key,
        value,
        whole,
        about,
        context if context and contains(quote, context) and len(context) < len(quote) / 2 else None,
        subject.name if subject else None,
        confidence=INFERRED_CONFIDENCE if inferred else STATED_CONFIDENCE,
        inferred=inferred,
        clause="" if inferred else whole,
    )
    return Proposal(answer["action"], whole, said.judged, about, statement)


def contains(text: str, part: str) -> bool:
    """Whatever the case and spacing."""
    return "".join(part.casefold().split()) in "".join(text.casefold().split())


def has_numbers_of(text: str, part: str) -> bool:
    return set(_NUMBER.findall(part)) <= set(_NUMBER.findall(text))


def _key(answer: Mapping[str, Any], extra: Sequence[KeySpec]) -> str | None:
    """A key of the model's own must be written as asked, and not be just any word of the quote."""
    proposed, said = answer["key"] or "", answer["quote"].lower().split()
    key = catalogue.normalise_key(proposed, extra)
    known = key in catalogue.KEYS or any(key == spec.name for spec in extra)
    if catalogue.spec_for(key, extra).group == "noticed":
        return None
    copied = proposed in said and not {("my", proposed), ("our", proposed)} & set(pairwise(said))
    return key if known or (re.fullmatch(r"[a-z][a-z0-9_]{0,63}", proposed) and not copied) else None


def _is_whole_sentence(key: str, value: str, quote: str, extra: Sequence[KeySpec]) -> bool:
    """A goal or a note may be a sentence. A city or a job is not."""
    spec = catalogue.spec_for(key, extra)
    return not spec.multi and contains(value, quote) and weighed_length(value) > _LONGEST_NAME


def _as_written(quote: str, text: str) -> str | None:
    """Models change case, spacing and the full stop. They saw masks, so a mask stands for any span."""
    pieces = re.split(r"\S*?\*{3,}[\w@.]*", quote.strip(" .。!！\"'“”"), flags=re.ASCII)
    source = r".{1,80}?".join(r"\s*".join(map(re.escape, piece.split())) for piece in pieces[:3])
    found = re.search(source.replace("'", "['’]"), text, re.IGNORECASE) if any(pieces) else None
    return found[0] if found else None


def _is_usable(value: str, quote: str) -> bool:
    if not 0 < len(value) <= MAX_VALUE or "***" in value or GAP in value or not has_numbers_of(quote, value):
        return False
    if is_filler(value) and not value.isdigit():
        return False
    # A reworded value must not be a translation.
    return contains(quote, value) or language_of(quote).spaced == (unspaced_language_in(value) is None)


def _rests_on(value: str, quote: str) -> bool:
    """Words may have been put in another form."""
    return bool(set(terms(value)) & set(terms(quote)))


def _asserting_clause(words: OwnWords, quote: str, value: str) -> tuple[Said, Sentence, Clause] | None:
    """None if the words are only in a question, a wish or a request to forget."""
    literal = value if contains(quote, value) else ""
    wanted = literal if literal and len(value) < len(quote) / 2 else quote
    for said in words.said:
        for piece in said.pieces:
            overlaps = contains(piece.original, quote) or contains(quote, piece.original.rstrip(".。!！"))
            if not overlaps or not contains(piece.original, literal) or meaning.to_forget(piece):
                continue
            for clause in clauses(piece):
                text = piece.as_sent(clause.start, clause.end)
                if clause.asserted and (contains(text, wanted) or contains(wanted, text)):
                    return said, piece, clause
    return None


def _about(proposed: str | None, sentence: str, subject: Subject | None) -> str:
    """A clause that begins "my brother" is about him. Anyone else must be named in the sentence."""
    if subject and subject.about != SELF:
        return subject.about
    about = catalogue.normalise_about(proposed)
    words = (word for each in LANGUAGES for word in catalogue.relation_words(each))
    is_named = any(catalogue.normalise_about(word) == about and contains(sentence, word) for word in words)
    return about if is_named or (len(about) <= 64 and contains(sentence, about)) else SELF
