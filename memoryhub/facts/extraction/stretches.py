"""How far a finding's words reach, and which of them its key and value leave unsaid.

"I avoid street food" is all said by a key and a value. In "I avoid street food, due to hygiene" the last
three words are left over, so the fact must keep the person's own words.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from memoryhub.facts.extraction import matching
from memoryhub.facts.extraction.matching import Finding
from memoryhub.facts.extraction.source import Clause, Sentence

_MOST_PARTS = 5
# Whatever is said straight after one of these is most likely its reason or its limit.
_OPEN_TO_LIMITS = {
    *("likes", "dislikes", "prefers", "hobby", "fear", "habit", "goal", "upcoming_plan"),
    *("diet", "dietary_restriction", "allergy", "access_need", "medication"),
}


@dataclass(frozen=True, slots=True)
class _Part:
    """A clause that gave a finding, or a run of words that gave none."""

    joined_at: int  # Where its joiner begins.
    clause: Clause
    read: bool


def with_stretches(sentence: Sentence, every: list[Clause], found: list[Finding]) -> list[Finding]:
    parts = list(_parts(sentence, every, [each for each in found if not each.in_passing]))
    return [each if each.in_passing else _stretched(sentence, parts, each, found) for each in found]


def _parts(sentence: Sentence, every: list[Clause], found: list[Finding]) -> Iterator[_Part]:
    last: _Part | None = None
    for clause in every:
        read = any(each.match.start < clause.end and clause.start < each.match.end for each in found)
        if last and not (read or last.read) and _runs_on(sentence, clause):
            last = replace(last, clause=replace(last.clause, end=clause.end))
            continue
        if last:
            yield last
        last = _Part(last.clause.end if last else 0, clause, read)
    if last:
        yield last


def _runs_on(sentence: Sentence, clause: Clause) -> bool:
    """ "The smaller" "and bleaker the better" is one part."""
    listed = "," not in clause.joiner and sentence.grammar.cues["list_joiner"].fullmatch(clause.joiner)
    return not clause.joiner or bool(listed and not matching.opening(sentence, clause, None, None).said)


def _stretched(sentence: Sentence, parts: list[_Part], finding: Finding, found: list[Finding]) -> Finding:
    together = [each for each in found if each.head == finding.head and not each.in_passing]
    reach = max(each.clause.end for each in together)
    own = [
        at for at, part in enumerate(parts) if finding.head < part.clause.end and part.clause.start < reach
    ]
    first = _first_part(sentence, parts, own[0])
    last = _last_part(sentence, parts, own[-1], together[-1])
    start = min(finding.start, parts[first].clause.start) if first else 0
    end = parts[last].clause.end
    return replace(finding, stretch=(start, end), left_over=_left_over(sentence, start, end, found))


def _first_part(sentence: Sentence, parts: list[_Part], index: int) -> int:
    """Takes in "on weekdays" before "I don't eat meat", and the reason before a "so"."""
    cues, text = sentence.grammar.cues, sentence.text
    while index and not (before := parts[index - 1]).read and not _is_request(sentence, before):
        joiner, start = parts[index].clause.joiner, matching.after_fillers(sentence, before.clause)
        leads = cues["leading"].match(text, start, before.clause.end)
        leads = leads or (cues["leading"].match(text) if index == 1 else None)
        if joiner and not cues["result"].search(joiner) and not (leads and joiner == ","):
            break
        index -= 1
    return index


def _last_part(sentence: Sentence, parts: list[_Part], index: int, finding: Finding) -> int:
    limit = min(len(parts) - 1, index + _MOST_PARTS)
    while index < limit and _depends(sentence, parts[index + 1], finding):
        index += 1
    return index


def _depends(sentence: Sentence, part: _Part, finding: Finding) -> bool:
    """Whether the part goes on about the finding, and is not a statement or a request of its own."""
    grammar, clause = sentence.grammar, part.clause
    cues, words = grammar.cues, sentence.text[clause.start : clause.end]
    if part.read:
        return bool(cues["reason"].search(clause.joiner))
    if _is_request(sentence, part) or not grammar.says_something(words):
        return False
    if cues["dependent"].match(sentence.text[part.joined_at : clause.end].lstrip(" ,;:(—–-")):
        return True
    open_to_limits = bool(finding.keys & _OPEN_TO_LIMITS)
    if not clause.joiner:
        return open_to_limits or finding.match.end < part.joined_at  # "Films" "I grew up with".
    added = bool(cues["list_joiner"].fullmatch(clause.joiner))
    if cues["refers_back"].match(words):
        return not added
    if not clause.asserted or matching.opening(sentence, clause, None, None).said:
        return False
    if matching.has_verb(sentence, clause):
        return not added and open_to_limits
    return True


def _is_request(sentence: Sentence, part: _Part) -> bool:
    cues, text, end = sentence.grammar.cues, sentence.text, part.clause.end
    words = text[matching.after_fillers(sentence, part.clause) : end]
    asks = cues["question"].search(words) and not cues["dependent"].match(words)
    return bool(asks or cues["request"].match(words) or cues["question_mark"].match(text, end))


def _left_over(sentence: Sentence, start: int, end: int, found: list[Finding]) -> str:
    """The stretch with blanks for the values, and for the words of a rule that only name its key."""
    text, left = sentence.text, list(sentence.text)
    for finding in found:
        match = finding.match
        first = match.start if finding.in_passing else min(finding.clause.start, match.start)
        left[first : match.end] = " " * (match.end - first)
        for word in sentence.grammar.cues["telling"].finditer(text, first, match.end):
            left[word.start() : word.end()] = word[0]
    for value in (each.value for finding in found for each in finding.match.filled):
        left[value.start : value.end] = " " * (value.end - value.start)
    return "".join(left[start:end])
