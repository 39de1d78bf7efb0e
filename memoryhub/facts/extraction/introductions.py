"""The people and pets that a sentence brings in, and their names."""

from dataclasses import replace
from functools import cache

from memoryhub.core.catalogue import SELF
from memoryhub.facts.extraction import matching
from memoryhub.facts.extraction.grammar import Grammar, Rule, Slot
from memoryhub.facts.extraction.matching import Filled, Finding, Match, Opening, Subject
from memoryhub.facts.extraction.source import Clause, Sentence
from memoryhub.facts.extraction.values import Value


def mentioned(sentence: Sentence, clause: Clause) -> tuple[list[Finding], Subject | None]:
    """What a clause takes for granted, as in "my wife Anneke" or "our beagle", and whom it names last."""
    found, last = [], None
    for mark in sentence.grammar.cues["mention"].finditer(sentence.text, clause.start, clause.end):
        named = matching.relative_at(sentence, mark.start(), clause)
        last = named.subject if named else last
        rules = sentence.grammar.rules["anywhere"]
        if match := matching.first_match(sentence, rules, mark.start(), clause.end):
            found.append(Finding(match, Subject(), clause, clause.start))
        elif named and named.introduced:
            found.append(_introduction(sentence, named, clause, mark.start()))
    return [_marked(sentence, each) for each in found], last


def _introduction(sentence: Sentence, named: Opening, clause: Clause, start: int) -> Finding:
    assert named.subject and named.subject.name
    end = len(sentence.text[: named.position].rstrip())
    name = Filled(Slot("name"), Value(end - len(named.subject.name), end))
    return Finding(Match(_naming(sentence.grammar), start, end, [name]), named.subject, clause, clause.start)


def apposition(sentence: Sentence, before: Clause, clause: Clause) -> Finding | None:
    """ "Tom (my partner)", "Tom, my partner," and "my partner (Tom)"."""
    if clause.joiner not in ("(", ",") or not before.asserted:
        return None
    for one, other in ((before, clause), (clause, before)):
        relative = matching.relative_at(sentence, matching.after_fillers(sentence, other), other)
        if not relative or not relative.subject or relative.introduced or relative.position < other.end:
            continue
        if value := matching.bare_name(sentence, one):
            name = sentence.as_sent(value.start, value.end)
            subject = replace(relative.subject, name=name, start=before.start)
            match = Match(_naming(sentence.grammar), before.start, clause.end, [Filled(Slot("name"), value)])
            return _marked(sentence, Finding(match, subject, clause, before.start))
    return None


def _marked(sentence: Sentence, finding: Finding) -> Finding:
    """It is said in passing unless it is all that the sentence says."""
    text, match = sentence.text, finding.match
    rest = f"{text[: match.start]} {text[match.end :]}"
    ends = any(each.slot.ends for each in match.filled)
    return replace(finding, in_passing=not ends and sentence.grammar.says_something(rest))


def newcomer(sentence: Sentence, finding: Finding) -> Subject | None:
    """After "I have a daughter", what follows is about her."""
    last = finding.match.filled[-1] if finding.match.filled else None
    if not last or last.key not in ("children", "family_member") or finding.subject.about != SELF:
        return None
    one = sentence.grammar.cues["one_relative"].fullmatch(sentence.text, last.value.start, last.value.end)
    return matching.relative(sentence, one["relation"], finding.clause.start) if one else None


def named_next(sentence: Sentence, finding: Finding, subject: Subject) -> list[Finding]:
    """ "A daughter" "named Isla"."""
    start, end = finding.match.end, finding.clause.end
    start += sentence.text.startswith(" ", start)
    named = sentence.grammar.cues["called"].match(sentence.text, start, end)
    match = named and matching.apply_rule(sentence, _naming(sentence.grammar), named.end(), end)
    return [Finding(replace(match, start=start), subject, finding.clause, finding.start)] if match else []


@cache
def _naming(grammar: Grammar) -> Rule:
    return grammar.rule("{name}")
