"""From a matched clause to statements: negation, the past, dates, contexts and what a value rules out.

Also what a person tells the assistant to remember, forget or always do.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from memoryhub.core.catalogue import KEYS, SELF, KeySpec, normalise_key
from memoryhub.facts.extraction.matching import (
    Filled,
    Finding,
    Subject,
    after_fillers,
    first_match,
    opening,
    relative,
)
from memoryhub.facts.extraction.source import Clause, Sentence, clauses, read_sentence
from memoryhub.facts.extraction.statements import HEDGED_CONFIDENCE, ForgetRequest, Statement
from memoryhub.facts.extraction.values import read_value
from memoryhub.language.dates import find_dates

MAX_NOTE = 500
_FORMER = {
    "city": "former_city",
    "country": "former_city",
    "employer": "former_employer",
    "occupation": "former_occupation",
}
# Stating a value of the first key ends the same value of the others.
_RULES_OUT = {
    "former_city": ("city", "country"),
    "former_employer": ("employer",),
    "former_occupation": ("occupation",),
    "likes": ("dislikes",),
    "hobby": ("dislikes",),
    "dislikes": ("likes", "hobby"),
    "alma_mater": ("school",),
}
_ENDS_TOO = {"likes": ("hobby",), "hobby": ("likes",)}
# "I was in Dali last year" says nothing of today.
_OF_TODAY = {"city", "country", "employer", "occupation", "housing", "school", "school_year", "work_location"}
# "A peanut allergy" and "allergic to peanuts" are one thing.
_IN_EITHER_NUMBER = {"allergy", "dietary_restriction"}
_TAKES_CONTEXT = {
    *("tool", "editor", "operating_system", "programming_language", "database", "computer"),
    *("prefers", "budget", "deadline", "team_size", "priority"),
}


def statements(sentence: Sentence, finding: Finding, now: datetime) -> Iterator[Statement]:
    match, subject = finding.match, finding.subject
    since = _date(sentence, finding, now)
    if match.rule.future and not (since and since > now):
        return
    base = Statement("", "", "", match.rule.about or subject.about, subject.kin, subject.name, since=since)
    if sentence.grammar.cues["hedge"].search(sentence.text, 0, finding.clause.end):
        base = replace(base, confidence=HEDGED_CONFIDENCE)
    past_or_denied = match.tense.negated or match.tense.was
    said = [] if past_or_denied else [replace(base, key=key, ends=True) for key in match.rule.clears]
    for filled in match.filled:
        said += _in_tense(_worded(sentence, finding, filled, base), finding)
    for statement in said:
        if statement.ends and _is_limited(sentence, finding, statement):
            continue
        for each in with_consequences(statement):
            each = _ending(sentence, finding, each) if each.ends else _whole(sentence, finding, each)
            if each.ends and each.key in _IN_EITHER_NUMBER:
                others = sentence.grammar.tagger.other_numbers(each.value)
                yield from (replace(each, value=other, implied=True) for other in others)
            yield each


def with_consequences(statement: Statement) -> Iterator[Statement]:
    ended = (_ENDS_TOO if statement.ends else _RULES_OUT).get(statement.key, ())
    yield from (replace(statement, key=key, ends=True, implied=True, clause="") for key in ended)
    yield statement


def _whole(sentence: Sentence, finding: Finding, statement: Statement) -> Statement:
    """Gives the statement its quote, and the person's own words if the key and value would say less."""
    start, end = finding.stretch or (finding.start, max(finding.clause.end, finding.match.end))
    if sentence.text.startswith(")", end) and "(" in sentence.text[start:end]:
        end += 1
    if _says_more(sentence, finding.left_over, statement):
        start = min(start, finding.subject.start)
        opening_words = sentence.grammar.cues["before_clause"].match(
            sentence.text, start, finding.match.start
        )
        clause = sentence.as_sent(opening_words.end() if opening_words else start, end).strip()
        statement = replace(statement, clause=clause)
    return replace(statement, quote=sentence.as_sent(start, end).strip(), in_passing=finding.in_passing)


def _ending(sentence: Sentence, finding: Finding, statement: Statement) -> Statement:
    """Its quote is only the words that end the fact, so that a reason or what came next can be read too."""
    end = finding.match.end
    if not sentence.grammar.says_something(_without_time(sentence, sentence.text[end : finding.clause.end])):
        end = max(end, finding.clause.end)
    return replace(statement, quote=sentence.as_sent(min(finding.head, finding.match.start), end).strip())


def _is_limited(sentence: Sentence, finding: Finding, statement: Statement) -> bool:
    """ "I don't work at Halden on Fridays" ends nothing."""
    clause, match = finding.clause, finding.match
    if not match.tense.negated or sentence.grammar.cues["no_longer"].search(
        sentence.text, finding.head, clause.end
    ):
        return False
    return _says_more(sentence, _without_time(sentence, finding.left_over), statement)


def _says_more(sentence: Sentence, words: str, statement: Statement) -> bool:
    """Whether the words say anything but the statement's date and its context."""
    words = _without_time(sentence, words) if statement.since else words
    words = sentence.grammar.cues["context"].sub(" ", words) if statement.context else words
    return sentence.grammar.says_something(words)


def _without_time(sentence: Sentence, words: str) -> str:
    return sentence.grammar.cues["time"].sub(" ", words)


def _worded(sentence: Sentence, finding: Finding, filled: Filled, base: Statement) -> Statement:
    value = sentence.as_sent(filled.value.start, filled.value.end).strip(' "“”')
    context = base.context or (_context(sentence, finding) if filled.key in _TAKES_CONTEXT else None)
    since = None if filled.key == "upcoming_plan" else base.since  # The plan holds now, the move later.
    return replace(base, since=since, key=filled.key, value=value, ends=filled.slot.ends, context=context)


def _in_tense(statement: Statement, finding: Finding) -> list[Statement]:
    tense = finding.match.tense
    past = tense.was or tense.used_to
    if tense.negated:
        return [] if past or statement.ends else [replace(statement, ends=True)]
    if tense.back_then and not past and not finding.match.rule.dated and statement.key in _OF_TODAY:
        return []
    if (
        not past
        or statement.ends
        or statement.key.startswith("former_")
        or statement.key in ("hometown", "alma_mater")
    ):
        return [statement]
    if statement.key in _FORMER:
        return [replace(statement, key=_FORMER[statement.key], since=None)]
    return [replace(statement, ends=True, since=None)] if tense.used_to else []


def _date(sentence: Sentence, finding: Finding, now: datetime) -> datetime | None:
    rule = finding.match.rule
    if not (rule.dated or rule.future):
        return None
    dates = find_dates(sentence.as_sent(finding.clause.start, finding.clause.end), now)
    return dates[0].first if dates and (rule.future or dates[0].first <= now) else None


def _context(sentence: Sentence, finding: Finding) -> str | None:
    """The setting named in the clause, or in an opening phrase of its own: "For project A, we use…"."""
    pattern, text, clause = sentence.grammar.cues["context"], sentence.text, finding.clause
    before = text[: clause.start].rstrip(", ")
    found = pattern.search(text, finding.start, clause.end)
    if not found and before:
        found = pattern.fullmatch(text, 0, len(before))
    if not found:
        return None
    return sentence.as_sent(*next(found.span(name) for name, word in found.groupdict().items() if word))


def project_facts(sentence: Sentence, extra: Sequence[KeySpec]) -> Iterator[Statement]:
    """Values for a project's own keys: what follows one of a key's cues, labels or synonyms."""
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


def instructions(sentence: Sentence) -> Iterator[Statement]:
    """ "Always answer in Chinese". An instruction runs to the end of its sentence."""
    grammar, text, end = sentence.grammar, sentence.text, _end(sentence)
    if grammar.cues["not_instructing"].search(text):
        return
    earlier: list[Clause] = []
    for clause in clauses(sentence):
        start = after_fillers(sentence, clause)
        if match := first_match(sentence, grammar.rules["command"], start, end):
            break
        if grammar.says_something(text[start : clause.end]):
            earlier.append(clause)
    else:
        return
    of_speaker = bool(earlier and grammar.cues["speaker"].match(text, after_fillers(sentence, earlier[0])))
    if of_speaker and grammar.cues["own_habit"].match(f"{clause.joiner} {text[start:]}"):
        return  # "I enjoy weddings but always leave early."
    # In "About the recipes, always use grams" the instruction means nothing without its beginning.
    whole = (after_fillers(sentence, earlier[0]), end) if earlier and not of_speaker else None
    for each in match.filled:
        span = whole if whole and each.key != "reply_language" else (each.value.start, each.value.end)
        quote = sentence.as_sent(min(clause.start, span[0]), end)
        yield Statement(each.key, sentence.as_sent(*span)[:MAX_NOTE], quote)


def to_remember(sentence: Sentence) -> tuple[int, int] | None:
    """The part of the sentence that the person asks to have remembered."""
    cues, text = sentence.grammar.cues, sentence.text
    if found := cues["remember"].search(text):
        return (found.end(), _end(sentence)) if found.end() < _end(sentence) else None
    found = cues["remember_after"].search(text)
    return (0, found.start()) if found and found.start() else None


def note(sentence: Sentence, start: int, end: int) -> Iterator[Statement]:
    """What was to be remembered and fits no key, in the person's words."""
    if not sentence.grammar.cues["not_a_note"].search(sentence.text[start:]):
        value = sentence.as_sent(start, end)[:MAX_NOTE]
        yield Statement("note", value, sentence.original, requested=True)


def to_forget(sentence: Sentence) -> tuple[int, int] | None:
    found = sentence.grammar.cues["forget"].search(sentence.text)
    if not found:
        return None
    return next(found.span(name) for name, words in found.groupdict().items() if words)


def forget_request(sentence: Sentence, start: int, end: int) -> ForgetRequest:
    """For words that state no fact: "my address", "where I live", "what I said about Quillon"."""
    grammar, text = sentence.grammar, sentence.text
    owned = grammar.cues["owned"].fullmatch(text, start, end)
    if owned and (key := normalise_key(owned["what"])) in KEYS:
        return ForgetRequest(relative(sentence, owned["relation"]).about if owned["relation"] else SELF, key)
    for key, source in grammar.data["forgettable"].items():
        if grammar.compile(source).fullmatch(text, start, end):
            return ForgetRequest(SELF, key)
    return ForgetRequest(words=sentence.as_sent(*(owned.span("what") if owned else (start, end))))


def _end(sentence: Sentence) -> int:
    closing = sentence.grammar.cues["closing"].search(sentence.text)
    return closing.start() if closing else len(sentence.text)
