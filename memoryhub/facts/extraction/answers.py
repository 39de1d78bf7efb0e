"""Prepares to read a short answer: "Where are you based?" "Leeds"."""

from dataclasses import replace

from memoryhub.core.catalogue import favorite_key
from memoryhub.facts.extraction.grammar import Grammar, Rule
from memoryhub.facts.extraction.reader import Reader
from memoryhub.facts.extraction.source import Sentence, read_sentence
from memoryhub.facts.extraction.subjects import relative
from memoryhub.language import sentences

_LAST_CHARACTERS = 600
_LAST_SENTENCES = 3


def reader_after(previous: str, grammar: Grammar) -> Reader:
    """A reader that expects the answer to the last question in `previous` that asks for a fact.

    `grammar` is the answer's, which need not be in the language of the question.
    """
    tail = previous[-_LAST_CHARACTERS:]
    for start, end in reversed(sentences(tail)[-_LAST_SENTENCES:]):
        question = read_sentence(tail[start:end])
        if rule := _answer_rule(question, grammar):
            theirs = question.grammar.cues["your_relative"].search(question.text)
            if not theirs or _key(rule).startswith("pet"):
                return Reader([rule])
            subject = relative(question, theirs["relation"])
            return Reader([rule], subject, subject)
    return Reader()


def _answer_rule(question: Sentence, grammar: Grammar) -> Rule | None:
    if not question.grammar.cues["asks"].search(question.text):
        return None
    for pattern, own in question.grammar.questions:
        if found := pattern.search(question.text):
            rule = next((each for _, each in grammar.questions if _key(each) == _key(own)), None)
            noun = found.groupdict().get("noun")
            return _for_key(rule, favorite_key(noun) or "likes") if rule and noun else rule
    return None


def _key(rule: Rule) -> str:
    return next(iter(rule.slots.values())).key


def _for_key(rule: Rule, key: str) -> Rule:
    return replace(rule, slots={name: replace(slot, key=key) for name, slot in rule.slots.items()})
