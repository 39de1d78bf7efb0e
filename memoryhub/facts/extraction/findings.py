"""Walks through a message's clauses, carrying the subject from one to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from memoryhub.core.catalogue import SELF, favorite_key
from memoryhub.facts.extraction import matching
from memoryhub.facts.extraction.grammar import Grammar, Rule, Slot
from memoryhub.facts.extraction.matching import Filled, Match, Opening, Subject
from memoryhub.facts.extraction.source import Clause, Sentence, clauses, read_sentence
from memoryhub.facts.extraction.values import Value
from memoryhub.language import sentences

_LAST_CHARACTERS = 600
_LAST_SENTENCES = 3


@dataclass(frozen=True)
class Finding:
    """A match with its place in the sentence. `start` is where the words that it rests on begin."""

    match: Match
    subject: Subject
    clause: Clause
    start: int
    in_passing: bool = False


def continuation(sentence: Sentence, before: Finding, rest: list[Clause], opened: Opening) -> Match | None:
    clause = rest[0]
    own = matching.match_clause(sentence, clause, opened, ())
    if tail := matching.match_tail(sentence, before.match, opened.position, clause.end):
        return replace(tail, tense=before.match.tense) if not own or own.rule.weak else None
    if (own and not own.rule.weak) or not _continues_list(sentence, before, rest):
        return None
    more = matching.next_in_list(sentence, before.match, clause)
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


@dataclass
class Walk:
    """Reads one message. `answers` are the rules for a short answer to the question before it."""

    answers: Sequence[Rule] = ()
    asked_about: Subject = field(default_factory=Subject)
    other: Subject | None = None
    seen: set[str] = field(default_factory=set)  # the keys found so far
    known: Mapping[str, str] = field(default_factory=dict)  # "Maya" is the "daughter", and "Mango" a "pet"
    last_named: str | None = None  # whom "she" means until the message names someone

    def __post_init__(self) -> None:
        if self.last_named and self.last_named != SELF and not self.other:
            names = [name for name, about in self.known.items() if self.last_named in (name, about)]
            only = len(names) == 1
            self.other = matching.called(names[0], self.known[names[0]]) if only else Subject(self.last_named)

    def findings(self, sentence: Sentence) -> list[Finding]:
        found: list[Finding] = []
        carried: Subject | None = self.asked_about if self.answers else Subject()
        every = clauses(sentence)
        for index, clause in enumerate(every):
            if not clause.asserted:
                carried = None
                continue
            opened = matching.opening(sentence, clause, carried, self.other, self.known)
            if index and (introduced := _apposition(sentence, every[index - 1], clause)):
                found.append(introduced)
                carried = self.other = introduced.subject
                self._meet(sentence, found)
                continue
            before = found[-1] if found and found[-1].clause == every[index - 1] else None
            opened = replace(opened, continues=before is not None and not before.match.rule.weak)
            finding = self._finding(sentence, every[index:], opened, before)
            if (carried or opened.said) and (not finding or finding.match.rule.weak):
                finding = self._whole(sentence, clause, opened) or finding
            found += _combined(self._in_passing(sentence, clause), finding)
            carried = opened.subject if finding or opened.said or not is_foreign(sentence, clause) else None
            if finding and (child := _newcomer(sentence, finding)):
                carried = child
                found += _said_next(sentence, finding, child)
            self._take_note(carried, finding, answered=opened.position < clause.end)
            self._meet(sentence, found)
        self.other = self.other and replace(self.other, start=0)
        return _giving_way(_without_lone_guesses(found))

    def _meet(self, sentence: Sentence, found: list[Finding]) -> None:
        """A name that the message has introduced is known from there on."""
        for finding in found:
            about = finding.match.rule.about or finding.subject.about
            for each in finding.match.filled:
                if each.key == "pet_name" or (each.key == "name" and about != SELF):
                    name = sentence.as_sent(each.value.start, each.value.end)
                    self.known = {**self.known, name: matching.PET if each.key == "pet_name" else about}

    def _take_note(self, subject: Subject | None, finding: Finding | None, *, answered: bool) -> None:
        if finding:
            self.seen |= {each.key for each in finding.match.filled}
            subject = Subject(finding.match.rule.about) if finding.match.rule.about else subject
        if subject and subject.about != SELF:
            self.other = subject
        if finding or answered:
            self.answers = ()

    def _whole(self, sentence: Sentence, clause: Clause, opened: Opening) -> Finding | None:
        """A clause about the speaker that does not begin with them: "Crowds aren't my thing"."""
        ours = opened.subject is not None and opened.subject.about == SELF
        rules = (
            rule
            for rule in sentence.grammar.rules["whole"]
            if (self.seen & {*rule.after} if rule.after else ours)
        )
        match = matching.first_match(sentence, rules, matching.after_fillers(sentence, clause), clause.end)
        return (
            Finding(matching.with_tails(sentence, match, clause.end), Subject(), clause, clause.start)
            if match
            else None
        )

    def _finding(
        self, sentence: Sentence, rest: list[Clause], opened: Opening, before: Finding | None
    ) -> Finding | None:
        clause = rest[0]
        if opened.subject is None:
            return self._of_a_pet(sentence, clause, before)
        if before and not opened.said and (more := continuation(sentence, before, rest, opened)):
            return Finding(more, before.subject, clause, before.start)
        commanding = not opened.said and is_command(sentence, clause, opened, before)
        match = (
            None
            if commanding and not self.answers
            else matching.match_clause(sentence, clause, opened, self.answers)
        )
        if match and before and not opened.said and before.match.tense.used_to:
            match = still_past(sentence, match, clause)
        start = clause.start if opened.subject.about == SELF else min(opened.subject.start, clause.start)
        return Finding(match, opened.subject, clause, start) if match else None

    def _of_a_pet(self, sentence: Sentence, clause: Clause, before: Finding | None) -> Finding | None:
        """A "she" that means no relative may still go on from before: "her name is Juno"."""
        if before and (tail := matching.match_tail(sentence, before.match, clause.start, clause.end)):
            return Finding(tail, before.subject, clause, before.start)
        answer = matching.first_match(sentence, self.answers, clause.start, clause.end)
        return Finding(answer, self.asked_about, clause, clause.start) if answer else None

    def _in_passing(self, sentence: Sentence, clause: Clause) -> list[Finding]:
        """What a clause takes for granted wherever it stands: "my wife Anneke", "our beagle"."""
        found = []
        for mark in sentence.grammar.cues["mention"].finditer(sentence.text, clause.start, clause.end):
            named = matching.relative_at(sentence, mark.start(), clause)
            self.other = named.subject if named else self.other
            for rule in sentence.grammar.rules["anywhere"]:
                if match := matching.apply_rule(sentence, rule, mark.start(), clause.end):
                    found.append(Finding(match, Subject(), clause, clause.start))
                    break
            else:
                found += (
                    _introduction(sentence, named, clause, mark.start()) if named and named.introduced else []
                )
        return [replace(each, in_passing=_says_more(sentence, each)) for each in found]


def _says_more(sentence: Sentence, finding: Finding) -> bool:
    """Whether there is more to the sentence than "my wife Anneke"."""
    rest = sentence.text[finding.match.end :]
    before = sentence.text[matching.after_fillers(sentence, finding.clause) : finding.match.start]
    return any(map(str.isalnum, before + rest))


def _apposition(sentence: Sentence, before: Clause, clause: Clause) -> Finding | None:
    """ "Tom (my partner)", "Tom, my partner," and "my partner (Tom)"."""
    if clause.joiner not in ("(", ",") or not before.asserted:
        return None
    for one, other in ((before, clause), (clause, before)):
        relative = matching.relative_at(sentence, matching.after_fillers(sentence, other), other)
        if not relative or not relative.subject or relative.introduced or relative.position < other.end:
            continue
        if name := matching.bare_name(sentence, one):
            subject = replace(
                relative.subject, name=sentence.as_sent(name.start, name.end), start=before.start
            )
            match = Match(_naming(sentence.grammar), before.start, clause.end, [Filled(Slot("name"), name)])
            finding = Finding(match, subject, clause, before.start)
            return replace(finding, in_passing=_says_more(sentence, finding))
    return None


def _combined(passing: list[Finding], finding: Finding | None) -> list[Finding]:
    """ "My dog is called Rex" names the pet once."""
    named_pet = any(each.key == "pet_name" for one in passing for each in one.match.filled)
    repeats = finding and named_pet and any(each.key == "name" for each in finding.match.filled)
    return passing if repeats or not finding else [*passing, finding]


def _newcomer(sentence: Sentence, finding: Finding) -> Subject | None:
    """After "I have a daughter", what follows is about her."""
    last = finding.match.filled[-1] if finding.match.filled else None
    if not last or last.key not in ("children", "family_member") or finding.subject.about != SELF:
        return None
    one = sentence.grammar.cues["one_relative"].fullmatch(sentence.text, last.value.start, last.value.end)
    return matching.relative(sentence, one["relation"], finding.clause.start) if one else None


def _said_next(sentence: Sentence, finding: Finding, subject: Subject) -> list[Finding]:
    """ "A daughter" "named Isla"."""
    start = finding.match.end + sentence.text.startswith(" ", finding.match.end)
    named = sentence.grammar.cues["called"].match(sentence.text, start, finding.clause.end)
    match = named and matching.apply_rule(
        sentence, _naming(sentence.grammar), named.end(), finding.clause.end
    )
    return [Finding(match, subject, finding.clause, finding.start)] if match else []


@cache
def _naming(grammar: Grammar) -> Rule:
    return grammar.rule("{name}")


def _introduction(sentence: Sentence, named: Opening, clause: Clause, start: int) -> list[Finding]:
    assert named.subject and named.subject.name
    end = len(sentence.text[: named.position].rstrip())
    name = Filled(Slot("name"), Value(end - len(named.subject.name), end))
    return [
        Finding(Match(_naming(sentence.grammar), start, end, [name]), named.subject, clause, clause.start)
    ]


def _without_lone_guesses(found: list[Finding]) -> list[Finding]:
    """A bare "29" or "welder" counts only in a sentence that is plainly an introduction."""
    weak = {each.key for finding in found if finding.match.rule.weak for each in finding.match.filled}
    introducing = {"name", "nickname", "age", "occupation", "gender"}
    strong = {each.key for finding in found if not finding.match.rule.weak for each in finding.match.filled}
    if strong & introducing or (len(weak) >= 2 and "age" in weak):
        return [each for each in found if not (each.match.rule.weak and each.match.filled[0].key in strong)]
    return [finding for finding in found if not finding.match.rule.weak]


def _giving_way(found: list[Finding]) -> list[Finding]:
    """Someone who works in Shanghai lives there, unless the sentence says where they do live."""
    sure = {
        (one.subject.about, each.key)
        for one in found
        if not one.match.rule.otherwise
        for each in one.match.filled
    }

    def settled(finding: Finding) -> Finding:
        key, filled = finding.match.rule.otherwise, finding.match.filled
        if not key or (finding.subject.about, filled[0].key) not in sure:
            return finding
        return replace(
            finding, match=replace(finding.match, filled=[Filled(Slot(key), filled[0].value), *filled[1:]])
        )

    return list(map(settled, found))


def walk_after(previous: str, grammar: Grammar) -> Walk:
    """A walk that expects the answer to the last question in `previous` that asks for a fact.

    `grammar` is the answer's, which need not be in the language of the question.
    """
    tail = previous[-_LAST_CHARACTERS:]
    for start, end in reversed(sentences(tail)[-_LAST_SENTENCES:]):
        question = read_sentence(tail[start:end])
        if rule := _answer_rule(question, grammar):
            theirs = question.grammar.cues["your_relative"].search(question.text)
            if not theirs or _key(rule).startswith("pet"):
                return Walk([rule])
            subject = matching.relative(question, theirs["relation"])
            return Walk([rule], subject, subject)
    return Walk()


def _answer_rule(question: Sentence, grammar: Grammar) -> Rule | None:
    if not question.grammar.cues["asks"].search(question.text):
        return None
    for pattern, own in question.grammar.questions:
        if found := pattern.search(question.text):
            rule = next((each for _, each in grammar.questions if _key(each) == _key(own)), None)
            noun = found.groupdict().get("noun")
            return _for_key(rule, favorite_key(noun) or "likes") if rule and noun else rule
    return None


def _key(rule: Rule) -> str:
    return next(iter(rule.slots.values())).key


def _for_key(rule: Rule, key: str) -> Rule:
    return replace(rule, slots={name: replace(slot, key=key) for name, slot in rule.slots.items()})
