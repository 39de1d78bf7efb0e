"""Which parts of a text ask for something, and which tell something. Only the latter can be evidence."""

import re
from collections.abc import Iterator

from memoryhub.language import for_rules, sentences
from memoryhub.language.gate import is_filler, weighed_length
from memoryhub.language.search_words import cue

# A longer query is a passage, and the caller wants similar text. A "when" or "today" in it is not a question.
LONGEST_QUESTION = 300
_CLAUSE_END = re.compile(r"[,，;；:：]\s*| - |(?<=[^\x00-\x7f]) +(?=[^\x00-\x7f])")
_PAUSE = re.compile(r"(?:[，；]|[,;](?!\d))\s*| [-–—] |(?<=[^\x00-\x7f]) +(?=[^\x00-\x7f])")
_SHORTEST_STATEMENT = 8  # letters: less is a lead-in, such as "by the way"
_MOST_QUESTIONS = 4


def asks(sentence: str) -> bool:
    return sentence.rstrip().endswith(("?", "？")) or bool(cue("asking").search(for_rules(sentence)))


def only_asks(text: str) -> bool:
    """True of "whats our budget", and false of "we are four, whats a good game"."""
    spoken = [text[start:end] for start, end in sentences(text)]
    told = (clause for sentence in spoken for clause in _statements(sentence))
    has_substance = (weighed_length(each) >= _SHORTEST_STATEMENT and not is_filler(each) for each in told)
    return any(map(asks, spoken)) and not any(has_substance)


def separate_questions(text: str) -> list[str]:
    """The questions of a text that asks several things, or else nothing."""
    found: list[str] = []
    if len(text) > LONGEST_QUESTION or text.strip().count("\n") >= _MOST_QUESTIONS:
        return found
    for start, end in sentences(text):
        for question in filter(asks, _cut_between_questions(text[start:end])):
            if found and cue("leaning").search(question):
                found[-1] += f" {question}"
            else:
                found.append(question)
    return found[:_MOST_QUESTIONS] if len(found) > 1 else []


def clauses(sentence: str) -> list[tuple[int, int]]:
    """The offsets of each clause. One that is too short to say anything stays with its neighbour."""
    pauses = [pause.span() for pause in _PAUSE.finditer(sentence)]
    for joint in cue("next_statement").finditer(sentence):
        pauses.append((len(sentence[: joint.start()].rstrip()), joint.start()))
    found: list[tuple[int, int]] = []
    start = 0
    for end, following in [*sorted(pauses), (len(sentence), len(sentence))]:
        if weighed_length(sentence[start:end]) >= _SHORTEST_STATEMENT:
            found.append((start, end))
            start = following
    if start < len(sentence):
        found.append((found.pop()[0] if found else 0, len(sentence)))
    return found


def _statements(sentence: str) -> Iterator[str]:
    """Its clauses before the first that asks, and any later one in which the speaker says "I"."""
    clauses = [clause for clause in _CLAUSE_END.split(sentence) if clause.strip()]
    asked = False
    for clause in clauses:
        if cue("asking").search(clause) or (not asked and asks(clause)):
            asked = True
        elif not asked or cue("first_person").search(clause):
            yield clause


def _cut_between_questions(sentence: str) -> list[str]:
    """A cut needs a question on each side of it."""
    questions, start = [], 0
    for joint in cue("next_question").finditer(sentence):
        before, after = sentence[start : joint.start()], sentence[joint.end() :]
        if cue("asking").search(before) and cue("asking").search(after):
            questions.append(before.strip())
            start = joint.end()
    return [*questions, sentence[start:].strip()]
