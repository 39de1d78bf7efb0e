"""Walks through a message's clauses, carrying the subject from one to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from memoryhub.core.catalogue import SELF, favorite_key
from memoryhub.facts.extraction import introductions, matching
from memoryhub.facts.extraction.grammar import Grammar, Rule, Slot
from memoryhub.facts.extraction.matching import Filled, Finding, Match, Opening, Subject
from memoryhub.facts.extraction.source import Clause, Sentence, clauses, read_sentence
from memoryhub.facts.extraction.stretches import with_stretches
from memoryhub.language import sentences

__all__ = ["Finding", "Walk", "walk_after"]

_LAST_CHARACTERS = 600
_LAST_SENTENCES = 3
_INTRODUCING = {"name", "nickname", "age", "occupation", "gender"}
# With no subject of its own, one of these could be said of anything that the clause before has named.
_OF_ANYTHING = {"name", "age", "gender", "school_year"}
# After one of these, a clause with no subject may be about the pet or the children.
_BRINGS_IN = {"pet", "pet_name", "children", "family_member"}


def continuation(sentence: Sentence, before: Finding, rest: list[Clause], opened: Opening) -> Match | None:
    clause = rest[0]
    own = matching.match_clause(sentence, clause, opened, ())
    if tail := matching.match_tail(sentence, before.match, opened.position, clause.end):
        return replace(tail, tense=before.match.tense) if not own or own.rule.weak else None
    if (own and not own.rule.weak) or not _continues_list(sentence, before, rest):
        return None
    return matching.next_in_list(sentence, before.match, clause)


def _continues_list(sentence: Sentence, before: Finding, rest: list[Clause]) -> bool:
    """After a bare comma, only a later "and" shows that this is a list and not an aside."""
    cues, text = sentence.grammar.cues, sentence.text
    if not before.match.filled or not cues["list_gap"].fullmatch(text, before.match.end, before.clause.end):
        return False
    if matching.starts_with_verb(sentence, rest[0]):
        return False
    for clause in rest:
        if cues["list_joiner"].fullmatch(clause.joiner):
            return clause is rest[0] or not cues["speaker"].match(text, clause.start, clause.end)
        if clause.joiner != "," or not sentence.grammar.language.commas_in_lists:
            return False
    return False


def is_command(sentence: Sentence, clause: Clause, opened: Opening, before: Finding | None) -> bool:
    """ "Use Python" asks for something, where "I write Go and use Vim" tells."""
    continues = before is not None and bool(sentence.grammar.cues["list_joiner"].fullmatch(clause.joiner))
    return not continues and bool(
        sentence.grammar.cues["imperative"].match(sentence.text, opened.position, clause.end)
    )


def _subject_after(
    sentence: Sentence, opened: Opening, rest: list[Clause], read: Finding | None
) -> Subject | None:
    """Whom the next clause is about if it does not say. None when that is not sure."""
    grammar, clause, subject = sentence.grammar, rest[0], opened.subject
    cues, words = grammar.cues, sentence.text[opened.position : clause.end]
    joiner = rest[1].joiner if rest[1:] else ""
    if read:
        brings_in = read.keys & _BRINGS_IN and not cues["list_joiner"].fullmatch(joiner)
        return None if brings_in else read.subject
    if not grammar.says_something(cues["lead"].sub("", f"{words} ")):
        return subject
    if not subject or opened.owner or cues["foreign"].search(words):
        return None
    if not opened.said:
        return subject if opened.continues and matching.starts_with_verb(sentence, clause) else None
    return subject if cues["shares_subject"].search(joiner) else None


def _is_sure(sentence: Sentence, match: Match, opened: Opening, before: Finding | None) -> bool:
    """A child's age and a thing's name are never the speaker's."""
    ours = opened.subject is not None and opened.subject.about == SELF
    ages = (each.value for each in match.filled if each.key == "age")
    if ours and any(
        sentence.grammar.cues["childs_age"].fullmatch(sentence.text, a.start, a.end) for a in ages
    ):
        return False
    if opened.said or not match.filled or match.filled[0].key not in _OF_ANYTHING:
        return True
    if before:
        return not ours or bool(before.keys & {*_INTRODUCING, *_OF_ANYTHING, "hometown", "city"})
    return not opened.after_unread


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
    speaking: bool = True  # whether a sentence with no subject would be about the speaker

    def __post_init__(self) -> None:
        if self.last_named and self.last_named != SELF and not self.other:
            names = [name for name, about in self.known.items() if self.last_named in (name, about)]
            only = len(names) == 1
            self.other = matching.called(names[0], self.known[names[0]]) if only else Subject(self.last_named)

    def findings(self, sentence: Sentence) -> list[Finding]:
        found: list[Finding] = []
        carried = self.asked_about if self.answers else Subject() if self.speaking else None
        every, index, unread = clauses(sentence), 0, False
        while index < len(every):
            clause, finding = every[index], None
            if not clause.asserted:
                carried = None
            elif index and (finding := introductions.apposition(sentence, every[index - 1], clause)):
                found.append(finding)
                carried = self.other = matching.as_known(finding.subject)
            else:
                before = found[-1] if found and found[-1].clause.end == every[index - 1].end else None
                opened = matching.opening(sentence, clause, carried, self.other, self.known)
                continues = before is not None and not before.match.rule.weak
                opened = replace(opened, continues=continues, after_unread=unread)
                finding, index = self._whole_phrase(sentence, every, index, opened, before)
                carried = self._keep(sentence, found, finding, opened, [clause, *every[index + 1 :]])
                unread = not finding and sentence.grammar.says_something(
                    sentence.text[opened.position : clause.end]
                )
            self._meet(sentence, found)
            index += 1
        found = _giving_way(_without_lone_guesses(found, understood=not unread))
        self._end_sentence(sentence, found, carried)
        return with_stretches(sentence, every, found)

    def _end_sentence(self, sentence: Sentence, found: list[Finding], carried: Subject | None) -> None:
        """The lines after "Here is a CV", or after a row of a table, are not about the speaker."""
        self.other = self.other and replace(self.other, start=0)
        if found or sentence.grammar.says_something(sentence.text):
            sure = any(not each.match.rule.weak and not each.in_passing for each in found)
            self.speaking = sure and carried is not None and carried.about == SELF

    def _keep(
        self,
        sentence: Sentence,
        found: list[Finding],
        finding: Finding | None,
        opened: Opening,
        rest: list[Clause],
    ) -> Subject | None:
        """Adds all that the clause gives to `found`, and returns the subject for the next."""
        passing, named = introductions.mentioned(sentence, rest[0])
        self.other = matching.as_known(named) if named else self.other
        carried = _subject_after(sentence, opened, rest, finding)
        pet = next((each for one in passing for each in one.match.filled if each.key == "pet_name"), None)
        if pet and finding and "name" in finding.keys:  # "My dog is called Rex" names the pet once.
            finding = None
            carried = matching.called(sentence.as_sent(pet.value.start, pet.value.end), matching.PET)
        found += [*passing, finding] if finding else passing
        if finding and (child := introductions.newcomer(sentence, finding)):
            carried = child
            found += introductions.named_next(sentence, finding, child)
        subject = carried or opened.subject
        if finding:
            self.seen |= finding.keys
            subject = Subject(finding.match.rule.about) if finding.match.rule.about else subject
        if subject and subject.about != SELF and (carried or not named):
            self.other = subject
        if finding or opened.position < rest[0].end:
            self.answers = ()
        return carried

    def _whole_phrase(
        self, sentence: Sentence, every: list[Clause], index: int, opened: Opening, before: Finding | None
    ) -> tuple[Finding | None, int]:
        """The clause's finding, and the last clause that it takes in: "unique," "handmade pieces"."""
        finding, clause = self._finding(sentence, every[index:], opened, before), every[index]
        for last in range(index + 1, len(every)):
            if not matching.phrase_goes_on(sentence, finding.match if finding else None, clause, every[last]):
                break
            clause = replace(clause, end=every[last].end)
            longer = self._finding(sentence, [clause, *every[last + 1 :]], opened, before)
            if longer and longer.match.filled and longer.match.filled[-1].value.end > every[last].start:
                finding, index = longer, last
        return finding, index

    def _meet(self, sentence: Sentence, found: list[Finding]) -> None:
        """A name that the message has introduced is known from there on."""
        for finding in found:
            about = finding.match.rule.about or finding.subject.about
            for each in finding.match.filled:
                if each.key == "pet_name" or (each.key == "name" and about != SELF):
                    name = sentence.as_sent(each.value.start, each.value.end)
                    self.known = {**self.known, name: matching.PET if each.key == "pet_name" else about}

    def _whole(self, sentence: Sentence, clause: Clause, opened: Opening) -> Finding | None:
        """A clause about the speaker that does not begin with them: "Crowds aren't my thing"."""
        ours = (
            opened.subject.about == SELF
            if opened.subject
            else not opened.said and _names_speaker(sentence, clause)
        )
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
        if before and not opened.said and (more := continuation(sentence, before, rest, opened)):
            return Finding(more, before.subject, clause, before.start, follows=before.head)
        if opened.subject is None:
            finding = self._of_a_pet(sentence, clause, before)
        else:
            finding = self._of_subject(sentence, clause, opened, before)
        if not finding or finding.match.rule.weak:
            return self._whole(sentence, clause, opened) or finding
        return finding

    def _of_subject(
        self, sentence: Sentence, clause: Clause, opened: Opening, before: Finding | None
    ) -> Finding | None:
        assert opened.subject
        if not opened.said and not self.answers and is_command(sentence, clause, opened, before):
            return None
        match = matching.match_clause(sentence, clause, opened, self.answers)
        if not match or not _is_sure(sentence, match, opened, before):
            return None
        if before and not opened.said and before.match.tense.used_to:
            match = still_past(sentence, match, clause)
        start = clause.start if opened.subject.about == SELF else min(opened.subject.start, clause.start)
        return Finding(match, opened.subject, clause, start)

    def _of_a_pet(self, sentence: Sentence, clause: Clause, before: Finding | None) -> Finding | None:
        """A "she" that means no relative may still go on from before: "her name is Juno"."""
        if before and (tail := matching.match_tail(sentence, before.match, clause.start, clause.end)):
            return Finding(tail, before.subject, clause, before.start, follows=before.head)
        answer = matching.first_match(sentence, self.answers, clause.start, clause.end)
        return Finding(answer, self.asked_about, clause, clause.start) if answer else None


def _names_speaker(sentence: Sentence, clause: Clause) -> bool:
    return bool(sentence.grammar.cues["names_speaker"].search(sentence.text, clause.start, clause.end))


def _without_lone_guesses(found: list[Finding], *, understood: bool) -> list[Finding]:
    """A bare "29" or "welder" counts only in a sentence that is plainly an introduction.

    "I'm Sorley" gives a name that no list has, so the sentence must not go on with something else.
    """
    found = [each for each in found if understood or not each.match.rule.lone]
    weak = {key for finding in found if finding.match.rule.weak for key in finding.keys}
    strong = {key for finding in found if not finding.match.rule.weak for key in finding.keys}
    if strong & _INTRODUCING or (len(weak) >= 2 and "age" in weak):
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
    # An answer with no subject is about whoever the question was about.
    last = [read_sentence(tail[start:end]) for start, end in sentences(tail)[-1:]]
    return Walk(speaking=not any(each.grammar.cues["asks_of_another"].search(each.text) for each in last))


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
