"""Finds who a clause is about, and tries the rules on what it says of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memoryhub.core.catalogue import SELF, favorite_key, normalise_about
from memoryhub.facts.extraction.grammar import Rule, Slot
from memoryhub.facts.extraction.source import Clause, Sentence
from memoryhub.facts.extraction.values import Value, read_value

PET = "pet"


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


def opening(
    sentence: Sentence,
    clause: Clause,
    carried: Subject | None,
    other: Subject | None,
    known: Mapping[str, str] | None = None,
) -> Opening:
    """`carried` is the subject of the clause before, and `other` whom "he" or "she" would mean."""
    cues, text = sentence.grammar.cues, sentence.text
    start = after_fillers(sentence, clause)
    lead = cues["lead"].match(text, start, clause.end)
    for position in dict.fromkeys((start, lead.end() if lead else start)):
        if relative := relative_at(sentence, position, clause):
            return relative
        if named := _known_at(sentence, position, clause, known or {}):
            return named
        if found := cues["speaker"].match(text, position, clause.end):
            subject = Subject(plural=bool(found["plural"]), start=clause.start)
            return Opening(subject, found.end(), owner=bool(found["owner"]))
        if found := cues["pronoun"].match(text, position, clause.end):
            return Opening(other, found.end(), owner=bool(found["owner"]))
        if cues["stranger"].match(text, position, clause.end):
            return Opening(None, position)
    return Opening(carried, start, said=False)


def called(name: str, about: str, start: int = 0) -> Subject:
    """A pet's facts are filed under its name, and a person's under what they are to the speaker."""
    return Subject(name, start=start) if about == PET else Subject(about, name=name, start=start)


def _known_at(sentence: Sentence, position: int, clause: Clause, known: Mapping[str, str]) -> Opening | None:
    grammar, text = sentence.grammar, sentence.text
    for name in sorted(filter(None, known), key=len, reverse=True):
        end = position + len(name)
        if end > clause.end or text[position:end].lower() != grammar.tagger.respell(name).lower():
            continue
        if ended := grammar.cues["name_end"].match(text, end, clause.end):
            owner = grammar.cues["owner"].match(text, end, clause.end)
            return Opening(called(name, known[name], clause.start), (owner or ended).end(), owner=bool(owner))
    return None


def bare_name(sentence: Sentence, clause: Clause) -> Value | None:
    """The name that is all of a clause: "Tom" in "Tom (my partner) is veggie"."""
    grammar, text, start = sentence.grammar, sentence.text, after_fillers(sentence, clause)
    if not grammar.cues["bare_name"].fullmatch(text, start, clause.end):
        return None
    name = read_value(grammar, grammar.types["relative_name"], text, start, clause.end)
    return name if name and name.end == clause.end else None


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


@dataclass(frozen=True, slots=True)
class Filled:
    slot: Slot
    value: Value

    @property
    def key(self) -> str:
        return self.value.key or self.slot.key


@dataclass(frozen=True, slots=True)
class Tense:
    """What the words between subject and verb have said."""

    be: bool = False
    own: bool = False  # "Been a nurse" can only be the speaker, where "is a nurse" can be anyone.
    negated: bool = False
    was: bool = False
    used_to: bool = False


@dataclass(frozen=True)
class Match:
    rule: Rule
    start: int
    end: int
    filled: list[Filled] = field(default_factory=list)
    tense: Tense = Tense()


def apply_rule(sentence: Sentence, rule: Rule, start: int, end: int) -> Match | None:
    found = rule.pattern.match(sentence.text, start, end)
    if not found:
        return None
    filled, reached = [], found.end()
    for name, slot in rule.slots.items():
        if found[name] is None:
            continue
        value = read_slot(sentence, slot, *found.span(name))
        if not value or not (slot.last or _only_padding(sentence, value.end, found.end(name))):
            return None
        key = favorite_key(found["noun"]) if slot.key == "favorite" else slot.key
        filled.append(Filled(replace(slot, key=key or "likes"), value))
        reached = value.end if slot.last else reached
    return (
        None
        if sentence.grammar.cues["unfinished"].match(sentence.text, reached, end)
        else Match(rule, start, reached, filled)
    )


def read_slot(sentence: Sentence, slot: Slot, start: int, end: int) -> Value | None:
    if slot.type is None:
        return Value(start, end)
    return read_value(sentence.grammar, sentence.grammar.types[slot.type], sentence.text, start, end)


def _only_padding(sentence: Sentence, start: int, end: int) -> bool:
    return bool(sentence.grammar.cues["padding"].fullmatch(sentence.text, start, end))


def first_match(sentence: Sentence, rules: Iterable[Rule], start: int, end: int) -> Match | None:
    return next(filter(None, (apply_rule(sentence, rule, start, end) for rule in rules)), None)


def match_clause(
    sentence: Sentence, clause: Clause, opened: Opening, answers: Sequence[Rule]
) -> Match | None:
    """The first rule that fits. `answers` read a short answer to the question before."""
    weak = None
    for position, tense in _steps(sentence, clause, opened):
        for rule in (*_rules(sentence, opened, tense), *(() if tense.negated else answers)):
            match = (
                apply_rule(sentence, rule, position, clause.end) if _allowed(rule, opened, tense) else None
            )
            if match and (opened.said or not _has_own_verb(sentence, match, clause)):
                if not rule.weak:
                    return with_tails(sentence, replace(match, tense=tense), clause.end)
                weak = weak or replace(match, tense=tense)
    return weak and with_tails(sentence, weak, clause.end)


def _steps(sentence: Sentence, clause: Clause, opened: Opening) -> Iterator[tuple[int, Tense]]:
    """The clause from after the subject, then from after each adverb, auxiliary and negation in turn."""
    cues, position = sentence.grammar.cues, opened.position
    tense = Tense(
        used_to=bool(cues["formerly"].match(sentence.text, clause.start, clause.end)) and opened.said
    )
    yield position, tense
    while step := cues["step"].match(sentence.text, position, clause.end):
        position = step.end()
        tense = replace(tense, **{name: True for name, word in step.groupdict().items() if word})
        yield position, tense


def _rules(sentence: Sentence, opened: Opening, tense: Tense) -> Iterator[Rule]:
    rules = sentence.grammar.rules
    if tense.be or tense.was:
        yield from rules["be"]
    elif opened.owner:
        yield from rules["own"] or rules["do"]
    else:
        yield from rules["do"]
        if not opened.said:
            yield from (rule for rule in (*rules["own"], *rules["be"]) if not rule.said)


def _allowed(rule: Rule, opened: Opening, tense: Tense) -> bool:
    subject = opened.subject
    if subject is None or (rule.said and not (opened.said or opened.continues or tense.own or tense.used_to)):
        return False
    speaker = subject.about == SELF
    return {None: True, "self": speaker, "we": speaker and subject.plural, "other": not speaker}[rule.who]


def _has_own_verb(sentence: Sentence, match: Match, clause: Clause) -> bool:
    """ "Living in Leeds is dear" has a subject after all, and it is not the speaker."""
    return bool(sentence.grammar.cues["own_verb"].search(sentence.text, match.end, clause.end))


def with_tails(sentence: Sentence, match: Match, end: int) -> Match:
    """Adds what follows the value: "a nurse" "at Halden" "in Leeds"."""
    while tail := match_tail(sentence, match, match.end, end):
        match = replace(match, end=tail.end, filled=match.filled + tail.filled)
    return match


def match_tail(sentence: Sentence, head: Match, start: int, end: int) -> Match | None:
    keys = {each.key for each in head.filled if not each.slot.ends}
    rules = [rule for rule in sentence.grammar.rules["tail"] if keys.intersection(rule.after)]
    padding = sentence.grammar.cues["padding"].match(sentence.text, start, end)
    tail = first_match(sentence, rules, padding.end() if padding else start, end)
    return tail if tail and tail.end > start else None


def next_in_list(sentence: Sentence, head: Match, clause: Clause) -> Match | None:
    """Reads the clause as one more value for the slot that ended the clause before: "jazz" "and blues"."""
    grammar, text = sentence.grammar, sentence.text
    slot = head.filled[-1].slot if head.filled else None
    if not slot or not slot.type or not grammar.types[slot.type].listed:
        return None
    lead = grammar.cues["list_lead"].match(text, clause.start, clause.end)
    value = read_slot(sentence, slot, lead.end() if lead else clause.start, clause.end)
    if not value or not grammar.cues["list_end"].match(text, value.end, clause.end):
        return None
    return Match(head.rule, clause.start, value.end, [Filled(slot, value)], head.tense)
