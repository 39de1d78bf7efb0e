"""Values for the keys that a project adds: what follows one of a key's cues, labels or synonyms."""

import re
from collections.abc import Iterator, Sequence

from memoryhub.core.catalogue import KeySpec
from memoryhub.facts.extraction.clauses import Clause, clauses
from memoryhub.facts.extraction.source import Sentence, read_sentence
from memoryhub.facts.extraction.statements import Statement
from memoryhub.facts.extraction.subjects import Subject, opening
from memoryhub.facts.extraction.values import read_value


def project_facts(sentence: Sentence, extra: Sequence[KeySpec]) -> Iterator[Statement]:
    for clause in clauses(sentence) if extra else ():
        subject = opening(sentence, clause, Subject(), None).subject
        for spec in extra if clause.asserted and subject else ():
            if subject and (value := _value(sentence, clause, spec)):
                yield Statement(spec.name, value, sentence.as_sent(clause.start, clause.end), subject.about)


def _value(sentence: Sentence, clause: Clause, spec: KeySpec) -> str | None:
    grammar, text = sentence.grammar, sentence.text
    names = (spec.name, *spec.synonyms, *spec.labels.values())
    for phrase in sorted({*spec.cues, *(name.replace("_", " ") for name in names)}, key=len, reverse=True):
        found = _phrase_in(text, clause, phrase)
        if not found or grammar.cues["negation"].search(text, clause.start, found.start()):
            continue
        link = grammar.cues["link"].match(text, found.end(), clause.end)
        if link and (link["verb"] or phrase in spec.cues):
            value = read_value(grammar, grammar.types["custom"], text, link.end(), clause.end)
            return sentence.as_sent(value.start, value.end) if value else None
    return None


def _phrase_in(text: str, clause: Clause, phrase: str) -> re.Match[str] | None:
    spelled = phrase if phrase.lower() in text.lower() else read_sentence(phrase).text
    return re.compile(rf"(?<![a-z]){re.escape(spelled)}(?![a-z]{{2}})", re.I).search(
        text, clause.start, clause.end
    )
