"""A sentence as the patterns read it, with the way back to the words as they were sent."""

import re
from dataclasses import dataclass

from memoryhub.core.prompt import strip_recalled
from memoryhub.facts.extraction.grammar import Grammar, grammar_for
from memoryhub.language import language_of, unspaced_language_in

_NOT_THEIR_WORDS = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"""["“「『`][^"“”「」『』`]{1,600}["”」』`]|(?<!\w)['‘][^\n]{6,300}?['’](?!\w)""")
_FIRST_PERSON = re.compile(
    r"\b(?:i|im|my|we|our|always|never|remember|forget)\b|[我俺咱。，]|[.,!] ", re.I | re.A
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2019: "'", 0x3000: " ", 0xA0: " "}


def own_words(text: str) -> str:
    """Blanks what the writer only passes on: our own prompt, code, quoted mail and quoted speech."""
    text = _NOT_THEIR_WORDS.sub(_blank, strip_recalled(text))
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
