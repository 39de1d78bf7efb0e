"""What an LLM is asked, and which of its answers are believed.

The model only proposes. A fact stands if its quote is found in something that the user asserted, its
value is in that quote's language, and the rules have not read those words already.
"""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import Any

from memoryhub.core import catalogue
from memoryhub.core.bodies import GAP
from memoryhub.core.catalogue import SELF, KeySpec
from memoryhub.facts.extraction import meaning, meant_sentences
from memoryhub.facts.extraction.matching import opening
from memoryhub.facts.extraction.source import Clause, Sentence, clauses
from memoryhub.facts.extraction.statements import Statement
from memoryhub.inputs import clean
from memoryhub.language import DEFAULT_LANGUAGE, language_of, unspaced_language_in
from memoryhub.language.gate import is_filler, weighed_length
from memoryhub.language.terms import terms

STATED_CONFIDENCE = 0.8
INFERRED_CONFIDENCE = 0.6
MAX_VALUE = 300
TOKENS_PER_FACT = 120

_MOST_FACTS = 30
_LONGEST_NAME = 24

_FACT = {
    "quote": {"type": "string"},
    "about": {"type": ["string", "null"]},
    "key": {"type": "string"},
    "value": {"type": "string"},
    "context": {"type": ["string", "null"]},
    "origin": {"type": ["string", "null"], "enum": ["stated", "inferred", "retracted", None]},
}


def _strict(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def schema(characters: int) -> dict[str, Any]:
    """The list is bounded, because a small model repeats one fact until it runs out of tokens."""
    most = min(_MOST_FACTS, 4 + characters // 15)
    return _strict({"facts": {"type": "array", "items": _strict(_FACT), "maxItems": most}})


def instructions(extra: Sequence[KeySpec]) -> str:
    keys = [spec.name for spec in (*extra, *catalogue.KEYS.values()) if spec.group != "noticed"]
    text = files(__package__).joinpath("instructions.txt").read_text(encoding="utf-8")
    return text.replace("{keys}", ", ".join(keys)).strip()


def believed(
    proposal: Mapping[str, Any], text: str, ruled: Sequence[Statement], extra: Sequence[KeySpec] = ()
) -> Statement | None:
    """The proposal as a statement of the user message `text`, from which the rules read `ruled`."""
    value, key = " ".join(clean(proposal["value"]).split()).rstrip(".。,，!！"), _key(proposal, extra)
    quote = _as_written(proposal["quote"], text)
    if not key or not quote or _is_whole_sentence(key, value, quote, extra):
        return None
    if not _is_usable(value, quote) or not (place := _asserting_clause(text, quote, value)):
        return None
    literal = _contains(quote, value)
    inferred = proposal["origin"] == "inferred" or not (literal or value.isdigit())
    if not literal and proposal["origin"] != "inferred" and not _rests_on(value, quote):
        return None
    context = proposal["context"]
    statement = Statement(
        key,
        value,
        quote,
        _about(proposal["about"], text, *place),
        context if context and _contains(quote, context) and len(context) < len(quote) / 2 else None,
        ends=proposal["origin"] == "retracted",
        confidence=INFERRED_CONFIDENCE if inferred else STATED_CONFIDENCE,
        inferred=inferred,
    )
    return None if any(_clashes(statement, each, extra) for each in ruled) else statement


def _key(proposal: Mapping[str, Any], extra: Sequence[KeySpec]) -> str | None:
    """A key of the model's own must be written as asked, and not be just any word of the quote."""
    proposed, said = proposal["key"], proposal["quote"].lower().split()
    key = catalogue.normalise_key(proposed, extra)
    known = key in catalogue.KEYS or any(key == spec.name for spec in extra)
    if catalogue.spec_for(key, extra).group == "noticed":
        return None
    copied = proposed in said and not {("my", proposed), ("our", proposed)} & set(pairwise(said))
    return key if known or (re.fullmatch(r"[a-z][a-z0-9_]{0,63}", proposed) and not copied) else None


def _is_whole_sentence(key: str, value: str, quote: str, extra: Sequence[KeySpec]) -> bool:
    """A goal or a note may be a sentence. A city or a job is not."""
    spec = catalogue.spec_for(key, extra)
    return not spec.multi and _contains(value, quote) and weighed_length(value) > _LONGEST_NAME


def _contains(text: str, part: str) -> bool:
    return "".join(part.casefold().split()) in "".join(text.casefold().split())


def _as_written(quote: str, text: str) -> str | None:
    """Models change case, spacing and the full stop. They saw masks, so a mask stands for any span."""
    pieces = re.split(r"\S*?\*{3,}[\w@.]*", quote.strip(" .。!！\"'“”"), flags=re.ASCII)
    source = r".{1,80}?".join(r"\s*".join(map(re.escape, piece.split())) for piece in pieces[:3])
    found = re.search(source.replace("'", "['’]"), text, re.IGNORECASE) if any(pieces) else None
    return found[0] if found else None


def _is_usable(value: str, quote: str) -> bool:
    if (
        not 0 < len(value) <= MAX_VALUE
        or "***" in value
        or GAP in value
        or (is_filler(value) and not value.isdigit())
    ):
        return False
    if _contains(quote, value) or not any(map(str.isalpha, value)):
        return True
    # A reworded value must not be a translation.
    return language_of(quote).spaced == (unspaced_language_in(value) is None)


def _rests_on(value: str, quote: str) -> bool:
    """A number may have been spelt out, and words may have been put in another form."""
    if value.isdigit():
        return not re.search(r"\d", quote)
    return bool(set(terms(value)) & set(terms(quote)))


def _asserting_clause(text: str, quote: str, value: str) -> tuple[Sentence, Clause] | None:
    """None if the words are only in a question, a joke, a story, recalled text or a request to forget."""
    wanted = value if _contains(quote, value) and len(value) < len(quote) / 2 else quote
    for sentence in meant_sentences(text):
        overlaps = _contains(sentence.original, quote) or _contains(quote, sentence.original.rstrip(".。!！"))
        for clause in clauses(sentence) if overlaps and not meaning.to_forget(sentence) else ():
            said = sentence.as_sent(clause.start, clause.end)
            if clause.asserted and (_contains(said, wanted) or _contains(wanted, said)):
                return sentence, clause
    return None


def _about(proposed: str | None, text: str, sentence: Sentence, clause: Clause) -> str:
    """A clause that begins "my brother" is about him, whatever the model says."""
    subject = opening(sentence, clause, None, None).subject
    if subject and subject.about != SELF:
        return subject.about
    about = catalogue.normalise_about(proposed)
    known = catalogue.relation_label(about, DEFAULT_LANGUAGE) is not None
    return about if known or (not subject and len(about) <= 64 and _contains(text, about)) else SELF


def _clashes(proposed: Statement, ruled: Statement, extra: Sequence[KeySpec]) -> bool:
    if ruled.key == "note" and proposed.key != "note" and not ruled.requested:
        return False  # The rules found no key for these words, and the model has.
    same_words = bool(ruled.value) and (
        _contains(proposed.value, ruled.value) or _contains(ruled.value, proposed.value)
    )
    same_slot = (proposed.about, proposed.key) == (ruled.about, ruled.key) and not ruled.ends
    return same_words or (same_slot and not catalogue.spec_for(ruled.key, extra).multi)
