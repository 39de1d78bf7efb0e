"""Reads "from now on, send everything to…" as the person's address.

As an instruction it would be in every prompt, with the one part that matters masked.
"""

from memoryhub.facts.extraction.source import Sentence
from memoryhub.facts.extraction.statements import Statement
from memoryhub.language import language_of
from memoryhub.language.clauses import asks
from memoryhub.language.cues import load_cues
from memoryhub.sensitivity import detect


def address_in(sentence: Sentence) -> Statement | None:
    text = sentence.original
    opening = load_cues("statements", language_of(text))["delivers_to"].match(text)
    if opening is None or asks(text):
        return None
    for span in detect(text).spans:
        if span.type == "address" and not text[opening.end() : span.start].strip(" :："):
            return Statement("address", text[span.start : span.end], text[: span.end].strip())
    return None
