"""Finds who a clause is about, and tries the rules on what it says of them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memoryhub.core.catalogue import SELF, favorite_key, normalise_about
from memoryhub.facts.extraction.grammar import Rule, Slot
from memoryhub.facts.extraction.source import Clause, Sentence
from memoryhub.facts.extraction.values import Value, read_value, run_on
from memoryhub.language.words import Span

PET = "pet"
PETS = ("dog", "cat")
# Whom "he" cannot mean, and whom "she" cannot.
_WOMEN = {
    *("mother", "wife", "girlfriend", "daughter", "sister", "grandmother", "granddaughter", "aunt", "niece"),
    *("mother_in_law", "sister_in_law"),
}
_MEN = {
    *("father", "husband", "boyfriend", "son", "brother", "grandfather", "grandson", "uncle", "nephew"),
    *("father_in_law", "brother_in_law"),
}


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
    after_unread: bool = False  # No rule knew the clause before.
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
            return replace(relative, subject=relative.subject and as_known(relative.subject))
        if named := _known_at(sentence, position, clause, known or {}):
            return named
        if found := cues["speaker"].match(text, position, clause.end):
            subject = Subject(plural=bool(found["plural"]), start=clause.start)
            return Opening(subject, found.end(), owner=bool(found["owner"]))
        if found := cues["pronoun"].match(text, position, clause.end):
            if other and not may_mean(found, other.about):
                other = None
            meant = other and (other if not clause.joiner else replace(other, start=clause.start))
            return Opening(meant, found.end(), owner=bool(found["owner"]))
        if cues["stranger"].match(text, position, clause.end):
            return Opening(None, position)
    if cues["addresses_speaker"].match(text, start, clause.end):
        carried = Subject(start=clause.start)
    return Opening(carried, start, said=False)


def may_mean(pronoun: re.Match[str], about: str) -> bool:
    """ "He" is never the daughter."""
    return about not in (_WOMEN if pronoun["he"] else _MEN if pronoun["she"] else ())


def called(name: str, about: str, start: int = 0) -> Subject:
    """A pet's facts are filed under its name, and a person's under what they are to the speaker."""
    return Subject(name, start=start) if about == PET else Subject(about, name=name, start=start)


def as_known(subject: Subject) -> Subject:
    """ "My dog Rex" is Rex."""
    return called(subject.name, PET, subject.start) if subject.name and subject.about in PETS else subject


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


def starts_with_verb(sentence: Sentence, clause: Clause) -> bool:
    first, *others = sentence.text[clause.start : clause.end].split() or [""]
    return bool(others) and sentence.grammar.tagger.is_verb(first)


def has_verb(sentence: Sentence, clause: Clause) -> bool:
    words = sentence.text[clause.start : clause.end]
    return starts_with_verb(sentence, clause) or bool(sentence.grammar.cues["predicate"].search(words))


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
    back_then: bool = False  # It names a time that is over or soon will be, where verbs do not show it.


@dataclass(frozen=True)
class Match:
    rule: Rule
    start: int
    end: int
    filled: list[Filled] = field(default_factory=list)
    tense: Tense = Tense()


@dataclass(frozen=True)
class Finding:
    """A match with its place in the sentence. `start` is where the words that it rests on begin."""

    match: Match
    subject: Subject
    clause: Clause
    start: int
    follows: int | None = None  # Where the list that it goes on with begins.
    in_passing: bool = False
    stretch: Span | None = None  # Its words, with the clauses that depend on them.
    left_over: str = ""  # Those of them that no rule or value accounts for.

    @property
    def head(self) -> int:
        return self.clause.start if self.follows is None else self.follows

    @property
    def keys(self) -> set[str]:
        return {each.key for each in self.match.filled}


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
    grammar, kind = sentence.grammar, sentence.grammar.types[slot.type]
    value = read_value(grammar, kind, sentence.text, start, end)
    return run_on(grammar, kind, sentence.text, value, end) if value and slot.last else value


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
                match = with_tails(sentence, replace(match, tense=tense), clause.end)
                if _ends_mid_phrase(sentence, match, clause):
                    continue
                if not rule.weak:
                    return match
                weak = weak or match
    return weak


def _ends_mid_phrase(sentence: Sentence, match: Match, clause: Clause) -> bool:
    """ "A Brother printer" is no brother, and "the Australia hills" are no country."""
    grammar, text = sentence.grammar, sentence.text
    if not match.filled or match.filled[-1].value.end < match.end:
        return False
    if (kind := match.filled[-1].slot.type) and grammar.types[kind].shape:
        return False  # A number or a date is whole, whatever follows it.
    following = grammar.tagger.cut(text, match.end, clause.end, grammar.cues["stop"])
    word = text[slice(*following[0])] if following else ""
    return word.isalpha() and grammar.tagger.is_noun(word) and not grammar.cues["no_noun"].fullmatch(word)


def phrase_goes_on(sentence: Sentence, match: Match | None, clause: Clause, following: Clause) -> bool:
    """Whether a value may reach into the next clause: "games like Myst" "and Riven"."""
    cues, text = sentence.grammar.cues, sentence.text
    if not following.joiner:
        which = cues["which"].match(text, following.start, following.end)
        return bool(match and (which or cues["left_open"].search(text, match.end, clause.end)))
    if not following.asserted:
        return False
    listed = bool(cues["list_joiner"].fullmatch(following.joiner))
    last = match.filled[-1].value if match and match.filled else None
    in_phrase = listed and last and cues["has_preposition"].search(text[last.start : last.end])
    describing = sentence.grammar.tagger.is_adjective(text[: clause.end].rpartition(" ")[2])
    if not in_phrase and not (describing and (listed or following.joiner == ",")):
        return False
    start = following.start
    if (
        cues["activity"].match(text, start)
        or cues["pointing"].match(text, start)
        or cues["dependent"].match(text, start)
    ):
        return False
    return not has_verb(sentence, following) and not opening(sentence, following, None, None).said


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
