"""A sentence as the patterns read it, cut into clauses, with offsets into the words as they were sent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memoryhub.facts.extraction.grammar import Grammar, grammar_for
from memoryhub.language import language_of, unspaced_language_in

_QUOTED = re.compile(r"""["“「『`][^"“”「」『』`]{1,600}["”」』`]|(?<!\w)['‘][^\n]{6,300}?['’](?!\w)""")
_FIRST_PERSON = re.compile(
    r"\b(?:i|im|my|we|our|always|never|remember|forget)\b|[我俺咱。，]|[.,!] ", re.I | re.A
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2019: "'", 0x3000: " ", 0xA0: " "}
MAX_CLAUSE = 300


def without_quoted_speech(text: str) -> str:
    """Offsets are unchanged."""
    return _QUOTED.sub(lambda found: _blank(found) if _FIRST_PERSON.search(found[0]) else found[0], text)


def _blank(found: re.Match[str]) -> str:
    # A line break ends the sentence, so no value can reach across what was taken out.
    return "\n" * len(found[0])


@dataclass(frozen=True)
class Sentence:
    """`text` has one spelling for each word. Its character i came from `original[slice(*spans[i])]`."""

    original: str
    text: str
    spans: list[tuple[int, int]]
    grammar: Grammar

    def as_sent(self, start: int, end: int) -> str:
        return self.original[self.spans[start][0] : self.spans[end - 1][1]] if start < end else ""


def read_sentence(original: str) -> Sentence:
    grammar = grammar_for(unspaced_language_in(original, at_start=True) or language_of(original))
    text = grammar.tagger.respell(original.translate(_FULL_WIDTH))
    spans = [(index, index + 1) for index in range(len(text))]
    for old, new in grammar.spellings:
        for found in reversed(list(old.finditer(text))):
            start, end = found.span()
            word = found.expand(new)
            text = text[:start] + word + text[end:]
            spans[start:end] = [(spans[start][0], spans[end - 1][1])] * len(word)
    return Sentence(original, text, spans, grammar)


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
