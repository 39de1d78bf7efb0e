"""What a message names without stating anything: people, reference numbers and topics."""

from collections.abc import Iterator

from memoryhub.facts.extraction.own_words import OwnWords
from memoryhub.facts.extraction.source import Sentence, clauses
from memoryhub.facts.extraction.statements import Statement
from memoryhub.facts.extraction.values import read_value
from memoryhub.language import words
from memoryhub.language.words import Span

TOPIC = "recurring_topic"
NOTICED_CONFIDENCE = 0.7
MAX_NOTICED = 8

_SENTENCES_READ = 30


def notice(said: OwnWords) -> list[Statement]:
    """At most a few things, each once. A topic is only a candidate: it takes three messages to count."""
    found: dict[str, Statement] = {}
    for sentence in said.pieces[:_SENTENCES_READ]:
        for clause in clauses(sentence):
            quote = sentence.as_sent(clause.start, clause.end)
            for key, span in _things(sentence, clause.start, clause.end):
                value = sentence.as_sent(*span)
                thing = Statement(key, value, quote, confidence=NOTICED_CONFIDENCE, inferred=True)
                found.setdefault(value.lower(), thing)
    return sorted(found.values(), key=lambda thing: thing.key == TOPIC)[:MAX_NOTICED]


def _things(sentence: Sentence, start: int, end: int) -> Iterator[tuple[str, Span]]:
    grammar, text = sentence.grammar, sentence.text
    for found in grammar.cues["reference"].finditer(text, start, end):
        yield "mentioned_number", found.span("value")
    for found in grammar.cues["someone"].finditer(text, start, end):
        span = next(found.span(name) for name, word in found.groupdict().items() if word)
        known = words.listed(
            grammar.language, (*words.TOPIC_LISTS, "companies", "not_names"), text[slice(*span)]
        )
        if not known and read_value(grammar, grammar.types["mentioned_name"], text, *span):
            yield "mentioned_person", span
    for first, last in grammar.tagger.topics(text[start:end]):
        if not words.listed(
            grammar.language, ("vague", "not_names", "not_topics"), text[start + first : start + last]
        ):
            yield TOPIC, (start + first, start + last)
