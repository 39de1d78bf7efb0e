"""Reads facts out of one message with no LLM.

A sentence is cut into clauses. The subject, adverbs and negations are taken off each, and
the rules in the language's folder are tried on what is left. So one rule, "live in {city}", serves
"I live in", "my sister still lives in", "we no longer live in" and "used to live in".
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memoryhub.core.catalogue import KeySpec
from memoryhub.facts.extraction import meaning
from memoryhub.facts.extraction.findings import Walk, walk_after
from memoryhub.facts.extraction.meaning import project_facts
from memoryhub.facts.extraction.source import Sentence, own_words, read_sentence
from memoryhub.facts.extraction.statements import ForgetRequest, Reading, Statement
from memoryhub.language import sentences

__all__ = ["ForgetRequest", "Reading", "Statement", "extract", "meant_sentences"]

# The middle of a very long message is a pasted document, and not the writer speaking.
FIRST_SENTENCES, LAST_SENTENCES = 150, 50
MAX_SENTENCE = 1200
MAX_ANSWER = 120
MAX_STATEMENTS = 100


def extract(
    text: str,
    now: datetime,
    *,
    previous: str = "",
    extra: Sequence[KeySpec] = (),
    to_assistant: bool = True,
    known: Mapping[str, str] | None = None,
    last_named: str | None = None,
) -> Reading:
    """What `text`, written at `now`, states. `previous` is the turn before, in case it asked something.

    Between people (`to_assistant` false), "remember that…" and "always…" are only talk.
    `known` and `last_named` are as in `Walk`.
    """
    meant, reading = meant_sentences(text), Reading()
    short = len(text) <= MAX_ANSWER and len({sentence.grammar for sentence in meant}) == 1
    walk = walk_after(previous, meant[0].grammar) if short else Walk()
    walk = replace(walk, known=known or {}, last_named=last_named)
    for sentence in meant:
        if to_assistant and (span := meaning.to_forget(sentence)):
            reading.forget += _forgetting(sentence, span, now, extra)
        else:
            reading.statements += _stated(sentence, walk, now, extra, to_assistant)
    distinct = {(s.about, s.key, s.value.lower(), s.context, s.name, s.ends): s for s in reading.statements}
    kept = list(distinct.values())[:MAX_STATEMENTS]
    reading.statements = [each for each in kept if not any(_is_fuller(other, each) for other in kept)]
    return reading


def _is_fuller(one: Statement, other: Statement) -> bool:
    """我姓赵，叫赵一鸣 gives one name."""
    same = one.key == other.key == "name" and (one.about, one.name) == (other.about, other.name)
    return same and one.value != other.value and other.value in one.value


def meant_sentences(text: str) -> list[Sentence]:
    """The writer's own sentences, without jokes, and up to where a story or a text to work on begins."""
    own = own_words(text)
    meant: list[Sentence] = []
    spans = sentences(own)
    for start, end in spans[:FIRST_SENTENCES] + spans[FIRST_SENTENCES:][-LAST_SENTENCES:]:
        sentence = read_sentence(own[start : min(end, start + MAX_SENTENCE)])
        cues = sentence.grammar.cues
        if joke := cues["joke"].search(sentence.text):
            meant = meant if joke.start() else meant[:-1]
        elif fiction := cues["fiction"].search(sentence.text):
            return [*meant, read_sentence(sentence.as_sent(0, fiction.start()))]
        else:
            meant.append(sentence)
    return meant


def _stated(
    sentence: Sentence, walk: Walk, now: datetime, extra: Sequence[KeySpec], to_assistant: bool
) -> list[Statement]:
    span = meaning.to_remember(sentence) if to_assistant else None
    if span is None:
        found = _facts(sentence, walk, now, extra)
        return [*found, *(meaning.instructions(sentence) if to_assistant else ())]
    walk.answers = ()
    wanted = read_sentence(sentence.as_sent(*span))
    found = [*_facts(wanted, walk, now, extra), *meaning.instructions(wanted)]
    asked = [replace(each, requested=True) for each in found] or list(meaning.note(sentence, *span))
    return [*_facts(read_sentence(sentence.as_sent(0, span[0])), walk, now, extra), *asked]


def _facts(sentence: Sentence, walk: Walk, now: datetime, extra: Sequence[KeySpec]) -> list[Statement]:
    findings = walk.findings(sentence)
    found = [each for finding in findings for each in meaning.statements(sentence, finding, now)]
    return [*found, *project_facts(sentence, extra)]


def _forgetting(
    sentence: Sentence, span: tuple[int, int], now: datetime, extra: Sequence[KeySpec]
) -> list[ForgetRequest]:
    stated = _facts(read_sentence(sentence.as_sent(*span)), Walk(), now, extra)
    named = [ForgetRequest(each.about, each.key, each.value) for each in stated if not each.ends]
    return named or [meaning.forget_request(sentence, *span)]
