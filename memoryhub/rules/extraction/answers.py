"""Prepares to read a short answer: "Where are you based?" "Leeds"."""

from dataclasses import replace

from memoryhub.rules.catalogue import favorite_key
from memoryhub.rules.extraction.grammar import Rule
from memoryhub.rules.extraction.reader import Reader
from memoryhub.rules.extraction.source import Sentence, read_sentence
from memoryhub.rules.extraction.subjects import relative
from memoryhub.rules.language import sentences

_LAST_CHARACTERS = 600
_LAST_SENTENCES = 3


def reader_after(previous: str) -> Reader:
    """A reader that expects the answer to the last question in `previous` that asks for a fact."""
    tail = previous[-_LAST_CHARACTERS:]
    for start, end in reversed(sentences(tail)[-_LAST_SENTENCES:]):
        question = read_sentence(tail[start:end])
        if rule := _answer_rule(question):
            theirs = question.grammar.cues["your_relative"].search(question.text)
            if not theirs or any(slot.key.startswith("pet") for slot in rule.slots.values()):
                return Reader([rule])
            subject = relative(question, theirs["relation"])
            return Reader([rule], subject, subject)
    return Reader()


def _answer_rule(question: Sentence) -> Rule | None:
    if not question.grammar.cues["asks"].search(question.text):
        return None
    for pattern, rule in question.grammar.questions:
        if found := pattern.search(question.text):
            noun = found.groupdict().get("noun")
            return _for_key(rule, favorite_key(noun) or "likes") if noun else rule
    return None


def _for_key(rule: Rule, key: str) -> Rule:
    return replace(rule, slots={name: replace(slot, key=key) for name, slot in rule.slots.items()})
