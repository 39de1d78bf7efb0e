"""What a message names without stating anything: people, reference numbers and topics."""

import re
from collections.abc import Iterator
from itertools import groupby

from memoryhub.facts.extraction import meant_sentences
from memoryhub.facts.extraction.clauses import clauses
from memoryhub.facts.extraction.source import Sentence
from memoryhub.facts.extraction.statements import Statement
from memoryhub.facts.extraction.values import Span, read_value
from memoryhub.language import words

TOPIC = "recurring_topic"
NOTICED_CONFIDENCE = 0.7
MAX_NOTICED = 8

_READ = 2_000
_ENGLISH_WORD = re.compile(r"[^\W\d_][\w+#'-]*|[^\w\s]")
_ADJECTIVE_ENDING = re.compile(r"(?:y|al|ic|ous|ive|ful|less|ble|ish|ing|ed|[ae]nt|some|ar|ate|ile)$|-")
_TOPIC_LISTS = ("hobbies", "played", "tools", "editors", "databases", "cities", "countries", "languages")


def notice(text: str) -> list[Statement]:
    """At most a few things, each once. A topic is only a candidate: it takes three messages to count."""
    found: dict[str, Statement] = {}
    for sentence in meant_sentences(text[:_READ]):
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
        known = words.listed(grammar.language, (*_TOPIC_LISTS, "companies", "not_names"), text[slice(*span)])
        if not known and read_value(grammar, grammar.types["mentioned_name"], text, *span):
            yield "mentioned_person", span
    topics = _english_topics if grammar.language == "en" else _chinese_topics
    for first, last in topics(text[start:end]):
        if not words.listed(
            grammar.language, ("vague", "not_names", "not_topics"), text[start + first : start + last]
        ):
            yield TOPIC, (start + first, start + last)


def _english_topics(clause: str) -> Iterator[Span]:
    """Each uncommon noun or name, and each pair of nouns: "sourdough", "kitchen renovation"."""
    tokens = list(_ENGLISH_WORD.finditer(clause))
    for is_noun, group in groupby(tokens, key=lambda token: _is_english_noun(token[0])):
        run = list(group)
        if not is_noun or (len(tokens) == len(run) and run[0][0].istitle()):  # "Thanks, Mel" is no topic.
            continue
        special = [token for token in run if _stands_out(token[0], first=token.start() == 0)]
        if len(run) > 1 and all(token[0].istitle() for token in run):
            yield run[0].start(), run[-1].end()
        elif special:
            yield from (token.span() for token in special)
        elif len(run) == 2:
            yield run[0].start(), run[1].end()


def _is_english_noun(word: str) -> bool:
    if len(word) < 3 or "'" in word or words.listed("en", ("vague", "not_topics"), word):
        return False
    tag = words.english_tag(word) or "NN"
    # The dictionary has a rare noun as an adjective if it was only ever seen before another noun.
    modifier = tag == "JJ" and not _ADJECTIVE_ENDING.search(word) and not words.is_everyday_english(word)
    return modifier or tag.startswith("NN") or words.listed("en", _TOPIC_LISTS, word)


def _stands_out(word: str, *, first: bool) -> bool:
    if words.listed("en", _TOPIC_LISTS, word) or (word[0].isupper() and not first):
        return True
    return len(word) > 4 and not any(map(words.is_everyday_english, (word, word.removesuffix("s"))))


def _chinese_topics(clause: str) -> Iterator[Span]:
    position = 0
    for word, tag in words.chinese_tags(clause):
        named = tag in ("n", "ns", "nz", "nt", "vn") or (tag == "eng" and len(word) > 2)
        if len(word) > 1 and (named or words.listed("zh", (*_TOPIC_LISTS, "industries"), word)):
            yield position, position + len(word)
        position += len(word)
