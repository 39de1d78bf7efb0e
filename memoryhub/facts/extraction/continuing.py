"""How a clause with no subject of its own goes on from the one before."""

from dataclasses import dataclass, replace

from memoryhub.facts.extraction.clauses import Clause
from memoryhub.facts.extraction.matching import Match, match_clause, match_tail, next_in_list
from memoryhub.facts.extraction.source import Sentence
from memoryhub.facts.extraction.subjects import Opening, Subject


@dataclass(frozen=True)
class Finding:
    """A match with its place in the sentence. `start` is where the words that it rests on begin."""

    match: Match
    subject: Subject
    clause: Clause
    start: int


def continuation(sentence: Sentence, before: Finding, rest: list[Clause], opened: Opening) -> Match | None:
    clause = rest[0]
    own = match_clause(sentence, clause, opened, ())
    if tail := match_tail(sentence, before.match, opened.position, clause.end):
        return replace(tail, tense=before.match.tense) if not own or own.rule.weak else None
    if (own and not own.rule.weak) or not _continues_list(sentence, before, rest):
        return None
    more = next_in_list(sentence, before.match, clause)
    # After "hiking with friends", an "and" more likely goes on about the friends than names a hobby.
    last = before.match.filled[-1].value
    phrase = sentence.grammar.cues["has_preposition"].search(sentence.text, last.start, last.end)
    return None if more and phrase and not more.filled[0].value.key else more


def _continues_list(sentence: Sentence, before: Finding, rest: list[Clause]) -> bool:
    """After a bare comma, only a later "and" shows that this is a list and not an aside."""
    cues, text = sentence.grammar.cues, sentence.text
    if not before.match.filled or not cues["list_gap"].fullmatch(text, before.match.end, before.clause.end):
        return False
    if _starts_with_verb(sentence, rest[0]):
        return False
    for clause in rest:
        if cues["list_joiner"].fullmatch(clause.joiner):
            return clause is rest[0] or not cues["speaker"].match(text, clause.start, clause.end)
        if clause.joiner != "," or not sentence.grammar.language.commas_in_lists:
            return False
    return False


def _starts_with_verb(sentence: Sentence, clause: Clause) -> bool:
    first, *others = sentence.text[clause.start : clause.end].split() or [""]
    return bool(others) and sentence.grammar.tagger.is_verb(first)


def is_command(sentence: Sentence, clause: Clause, opened: Opening, before: Finding | None) -> bool:
    """ "Use Python" asks for something, where "I write Go and use Vim" tells."""
    continues = before is not None and bool(sentence.grammar.cues["list_joiner"].fullmatch(clause.joiner))
    return not continues and bool(
        sentence.grammar.cues["imperative"].match(sentence.text, opened.position, clause.end)
    )


def is_foreign(sentence: Sentence, clause: Clause) -> bool:
    """Whether a clause that no rule knows has a subject of its own, which the next clause would share."""
    return bool(sentence.grammar.cues["foreign"].search(sentence.text[clause.start : clause.end]))


def still_past(sentence: Sentence, match: Match, clause: Clause) -> Match:
    if clause.joiner not in (",", "and") or sentence.grammar.cues["present"].search(
        sentence.text, clause.start, clause.end
    ):
        return match
    return replace(match, tense=replace(match.tense, used_to=True))
