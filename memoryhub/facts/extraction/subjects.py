"""Who a clause is about."""

from dataclasses import dataclass, replace

from memoryhub.core.catalogue import SELF, normalise_about
from memoryhub.facts.extraction.clauses import Clause
from memoryhub.facts.extraction.source import Sentence
from memoryhub.facts.extraction.values import read_value


@dataclass(frozen=True, slots=True)
class Subject:
    about: str = SELF
    kin: str | None = None  # 哥哥 and 弟弟 are both `brother`.
    name: str | None = None
    plural: bool = False
    start: int = 0  # Where the clause that named the subject begins.


@dataclass(frozen=True, slots=True)
class Opening:
    """A clause's subject, and where the rest of the clause begins. `subject` is None for a stranger."""

    subject: Subject | None
    position: int
    said: bool = True
    owner: bool = False  # "My…" or "her…": what follows is something of theirs.
    continues: bool = False  # It is left out because the clause before has it.
    introduced: bool = False  # The subject's name stands in this clause.


def opening(sentence: Sentence, clause: Clause, carried: Subject | None, other: Subject | None) -> Opening:
    """`carried` is the subject of the clause before, and `other` whom "he" or "she" would mean."""
    cues, text = sentence.grammar.cues, sentence.text
    start = after_fillers(sentence, clause)
    lead = cues["lead"].match(text, start, clause.end)
    for position in dict.fromkeys((start, lead.end() if lead else start)):
        if relative := relative_at(sentence, position, clause):
            return relative
        if found := cues["speaker"].match(text, position, clause.end):
            subject = Subject(plural=bool(found["plural"]), start=clause.start)
            return Opening(subject, found.end(), owner=bool(found["owner"]))
        if found := cues["pronoun"].match(text, position, clause.end):
            return Opening(other, found.end(), owner=bool(found["owner"]))
        if cues["stranger"].match(text, position, clause.end):
            return Opening(None, position)
    return Opening(carried, start, said=False)


def after_fillers(sentence: Sentence, clause: Clause) -> int:
    fillers = sentence.grammar.cues["fillers"].match(sentence.text, clause.start, clause.end)
    return fillers.end() if fillers else clause.start


def relative_at(sentence: Sentence, position: int, clause: Clause) -> Opening | None:
    grammar, text = sentence.grammar, sentence.text
    found = grammar.cues["relative"].match(text, position, clause.end)
    if not found:
        return None
    subject, position = relative(sentence, found["relation"], clause.start), found.end()
    if owner := grammar.cues["owner"].match(text, position, clause.end):
        return Opening(subject, owner.end(), owner=True)
    named = grammar.cues["named"].match(text, position, clause.end)
    if named and read_value(grammar, grammar.types["relative_name"], text, *named.span("name")):
        return Opening(
            replace(subject, name=sentence.as_sent(*named.span("name"))), named.end(), introduced=True
        )
    return Opening(subject, position)


def relative(sentence: Sentence, word: str, start: int = 0) -> Subject:
    return Subject(normalise_about(word), sentence.grammar.data["kin"].get(word.lower()), start=start)
