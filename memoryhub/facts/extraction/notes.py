"""What a message says that no key holds, in the person's own words. The learned reader picks it out."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memoryhub.core.catalogue import SELF, spec_for
from memoryhub.facts.extraction import people
from memoryhub.facts.extraction.own_words import OwnWords, Said
from memoryhub.facts.extraction.people import Someone
from memoryhub.facts.extraction.statements import Statement
from memoryhub.inference.reader import Judged, Reader
from memoryhub.inference.reader.answers import Chances
from memoryhub.language import language_of
from memoryhub.language.clauses import asks, only_asks
from memoryhub.language.cues import load_cues
from memoryhub.language.gate import is_filler
from memoryhub.language.search_words import cue
from memoryhub.language.topics import keywords

MAX_NOTE = 500
# Chances from which the reader is believed.
WORTH_KEEPING = 0.3
_WORDED_SO = 0.2  # if the words themselves tell of a taste, a limit, a habit or a change
_RUNNING_FIGURE = 0.1  # such as a count so far
LIKELY = 0.5
_PLAN = 0.75  # Most intentions are for the task in hand, such as the train that is being booked.
_POINTING_OUTSIDE = 0.8  # if the words point at something that the message does not name
_WITH_NO_SUBJECT, _SURE = 0.75, 0.92
_WORTH_ADDING = 0.3  # to the note before it, which it goes on from
_INSTRUCTION = _WARNING = 0.75  # These are in every prompt.
_LONGEST_WITH_AN_INSTRUCTION = 600  # The rules of a longer brief are for that one task.
_STANDS_ALONE = 3  # keywords
_SHORT_ANSWER = 40  # characters

_CLAUSE_END = re.compile(r"[,，;；：]\s*|: | [-–—]+ |(?<=[^\x00-\x7f]) +(?=[^\x00-\x7f])")
_NO_STATEMENT = re.compile(r"[\W\d]*|/[\w:-]+")  # a bare number, or a command such as /commit
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+")
_LOOSE_ENDS = " \t\n,，;；:：、-–—"


@dataclass
class Noting:
    """Goes through one message. `last_named` is whom "she" would mean before the message names anyone."""

    reader: Reader
    words: OwnWords
    known: dict[str, str]
    last_named: Someone | None
    to_assistant: bool
    is_answer: bool  # The turn before asked something.
    notes: list[Statement] = field(default_factory=list)
    _before: Said | None = None
    _noted_before: bool = False

    def take(self, said: Said, keyed: Sequence[Statement]) -> None:
        """`keyed` is what the patterns have read in the sentence."""
        assert said.judged
        self.known |= people.introduced(keyed)
        count, covered = len(self.notes), [each for each in keyed if not each.in_passing]
        last = self.notes[-1] if self.notes else None
        if covered and _warns_of_more(said.judged, keyed):
            words = self._told_part(said.text)
            self._add(words, said.judged, next(iter(people.named_in(words, self.known)), None))
        elif covered:
            for rest in _uncovered(said.text, [each.quote for each in covered]):
                self._take_rest(rest, _without_lead_in(said.text), covered[0])
        else:
            self._take_whole(said, said.judged)
        self._noted_before = not covered and (
            len(self.notes) > count or (bool(last) and last != self.notes[-1])
        )
        self._before = said
        if named := people.named_in(said.text, self.known):
            self.last_named = named[-1]
        elif self.last_named and not people.is_meant_in(said.text, self.last_named) and keywords(said.text):
            self.last_named = None  # The sentence may have named a stranger.

    def with_whole_meaning(self, said: Said, keyed: Sequence[Statement]) -> list[Statement]:
        """A taste is qualified by all else that its sentence tells, so it quotes that unless it is bare."""
        stated = [each for each in keyed if not (each.ends or each.in_passing)]
        if not stated or not all(_is_a_taste(each.key) for each in stated):
            return list(keyed)
        words = self._told_part(said.text)
        pieces = _uncovered(words, [each.quote for each in keyed])
        if _says("myself", stated[0].quote) and any(_says("own_subject", each) for each in pieces):
            return list(keyed)  # The rest is a statement of its own.
        rest = " ".join(pieces)
        most = max(len(each.value.split()) if len(stated) > 1 else 0 for each in stated)
        is_bare = (
            not keywords(rest) and most < 2 and all(len(keywords(a.value)) < _STANDS_ALONE for a in stated)
        )
        if is_bare or len(words) > MAX_NOTE or any(each.value not in words for each in stated):
            return list(keyed)
        return [replace(each, quote=words, clause=words) if each in stated else each for each in keyed]

    def _take_whole(self, said: Said, judged: Judged) -> None:
        chances = judged.chances
        tells = max(chances.worth_keeping, chances.change, chances.instruction) >= _WORDED_SO
        if not tells and (asks(said.text) or not _says("figure", said.text)):
            return
        words = self._told_part(said.text)
        named = next(iter(people.named_in(words, self.known)), None)
        opens_leaning = named is None and _says("leans", words)
        may_lean = named is None and not _instructs(chances)
        leans = opens_leaning or (may_lean and (_points_back(words) or self._goes_on(words)))
        if leans and self._noted_before and (joined := self._from(self.notes[-1].quote, words)):
            if chances.worth_keeping >= _WORTH_ADDING or _says("figure", words):
                self.notes[-1] = _continued(self.notes[-1], joined, chances)
            return
        if leans and self.last_named and people.is_meant_in(words, self.last_named):
            named = self.last_named
        elif leans and (joined := self._from(self._pointed_at(), words)):
            named = self.last_named if self._goes_on(words) else None
            words = joined
        elif (opens_leaning and len(keywords(words)) < _STANDS_ALONE) or self._only_answers(words):
            return
        is_unclear = not (named and named is self.last_named) and _is_of_a_stranger(words)
        is_unclear |= named is None and _points_back(words) and chances.worth_keeping < _POINTING_OUTSIDE
        if is_unclear and self.last_named and people.is_meant_in(words, self.last_named):
            named, is_unclear = self.last_named, False
        self._add(words, judged, named, is_unclear=is_unclear)

    def _take_rest(self, rest: str, sentence: str, beside: Statement) -> None:
        """What is left of a sentence is judged by itself, as the keyed part may be all that it tells."""
        words = self._told_part(load_cues("statements", language_of(rest))["dangling"].sub("", rest))
        if len(keywords(words)) < 2 or not (judged := self._alone(words)):
            return
        named = next(iter(people.named_in(words, self.known)), None)
        if named is None and beside.about != SELF and not _says("myself", words):
            named = Someone(beside.about, beside.name, beside.context)
            judged = replace(judged, chances=judged.chances._replace(about_others=1.0))
        if named is None and (_points_back(words) or _is_of_a_stranger(words)) and words in sentence:
            words = sentence[: sentence.find(words) + len(words)]
        self._add(words, judged, named)

    def _add(self, words: str, judged: Judged, named: Someone | None, *, is_unclear: bool = False) -> None:
        chances = judged.chances
        is_for_the_task = max(chances.decides, chances.rejects) > max(chances.lasting, chances.event, LIKELY)
        is_for_the_task |= _only_intends(words, chances) and chances.worth_keeping < _PLAN
        minor = max(chances.worth_keeping, chances.lasting) < _least_chance(words) or is_for_the_task
        minor |= is_unclear and chances.warning < LIKELY
        key = self._key(words, judged)
        is_change = chances.change >= (_WORDED_SO if cue("change").search(words) else LIKELY)
        minor = minor and key != "instruction"
        if (
            key is None
            or (minor and not is_change)
            or len(words) > MAX_NOTE
            or _NO_STATEMENT.fullmatch(words)
        ):
            return
        opens = bool(named and named.name and words.casefold().startswith(named.name.casefold()))
        who = named if named and (opens or chances.about_others >= LIKELY) else Someone(SELF)
        is_plan = key == "note" and chances.plan >= max(LIKELY, chances.lasting, chances.event)
        if is_plan and _says("wish", words):
            return
        note = Statement(
            key,
            words,
            words,
            who.about,
            who.kin,
            who.name,
            group="goals" if is_plan else judged.group,
            is_plan=is_plan,
            is_event=chances.event > max(chances.lasting, chances.plan),
            is_change=is_change,
            of_project=chances.about_project >= LIKELY,
            minor=minor,
        )
        self.notes.append(_reworded(note, words))

    def _key(self, words: str, judged: Judged) -> str | None:
        chances = judged.chances
        if _instructs(chances):
            standing = self.to_assistant and len(self.words.text) <= _LONGEST_WITH_AN_INSTRUCTION
            for_good = (
                _says("for_good", words) and max(chances.instruction, chances.worth_keeping) >= _WORTH_ADDING
            )
            return "instruction" if standing and (for_good or chances.instruction >= _INSTRUCTION) else None
        return "precaution" if _warns(chances) else "note"

    def _told_part(self, text: str) -> str:
        """Without a lead-in, and without a request at either end if what is left is still worth keeping."""
        text = _without_lead_in(text)
        clauses = _clauses(text)
        told = [(a, b) for a, b in clauses if not _is_request(text, a, b) or _says("telling", text[a:b])]
        # After a request that tells something, the rest of the sentence is still that request.
        if any(cue("asking").search(text[start:end]) for start, end in told):
            told.append(clauses[-1])
        if not told or (told[0], told[-1]) == (clauses[0], clauses[-1]):
            return text
        part = _without_lead_in(text[told[0][0] : told[-1][1]])
        judged = self._alone(part) if keywords(part) else None
        return part if judged and judged.chances.worth_keeping >= WORTH_KEEPING else text

    def _goes_on(self, words: str) -> bool:
        """After a sentence about someone else, one with no subject may be about either of the two."""
        return bool(self._before and self.last_named) and not _says("myself", words)

    def _pointed_at(self) -> str:
        """The sentence before, if it names anything."""
        before = _without_lead_in(self._before.text) if self._before else ""
        return before if len(keywords(before)) > 1 else ""

    def _only_answers(self, words: str) -> bool:
        """ "About two years" tells something only beside its question."""
        if not self.is_answer or len(words) > _SHORT_ANSWER:
            return False
        judged = self._alone(words)
        return not judged or max(judged.chances.worth_keeping, judged.chances.change) < _WORTH_ADDING

    def _alone(self, words: str) -> Judged | None:
        return max(self.reader.read(words), key=lambda each: each.chances.worth_keeping, default=None)

    def _from(self, first: str, last: str) -> str | None:
        """The message from the words `first` through `last`, if they are neighbours and not too long."""
        text = self.words.text
        start = text.find(first) if first else -1
        end = text.find(last, start + len(first))
        between = text[start + len(first) : end]
        if start < 0 or end < 0 or "\n\n" in between or len(between) > _SHORT_ANSWER:
            return None
        joined = text[start : end + len(last)]
        return joined if len(joined) <= MAX_NOTE else None


def _is_a_taste(key: str) -> bool:
    return key == "diet" or spec_for(key).group == "preferences"


def _instructs(chances: Chances) -> bool:
    return chances.instruction > max(chances.lasting, chances.event, chances.plan)


def _warns(chances: Chances) -> bool:
    return chances.warning >= _WARNING and chances.change < LIKELY


def _warns_of_more(judged: Judged, keyed: Sequence[Statement]) -> bool:
    """An allergy that only an age's quote holds would be lost at the next birthday."""
    return _warns(judged.chances) and not any(spec_for(each.key).group == "health" for each in keyed)


def _is_of_a_stranger(words: str) -> bool:
    """Whether it has a "he" or "she" that nothing before it explains. Alone, such a note tells nothing."""
    pronoun = load_cues("statements", language_of(words))["he_or_she"].search(words)
    if pronoun is None:
        return False
    before = words[: pronoun.start()]
    return not (_says("introduces", before) or any(map(keywords, _CAPITALISED.findall(before))))


def _only_intends(words: str, chances: Chances) -> bool:
    """ "I might take my new kayak" also tells that they have one."""
    return chances.plan > max(chances.lasting, chances.event) and not _says("possessive", words)


def _points_back(words: str) -> bool:
    """Whether it has an "it" or a "this charity" with little more than a verb before it to explain that."""
    cues = load_cues("statements", language_of(words))
    pointer = cues["points_back"].search(words)
    if pointer is None:
        return False
    before = words[: pointer.start()]
    if _says("possessive", before) or _says("article", before):
        return False
    return len(keywords(cues["figure"].sub(" ", before))) < _STANDS_ALONE


def _is_request(text: str, start: int, end: int) -> bool:
    """After an aside, "are long" goes on with the statement, though a question could open that way too."""
    clause = text[start:end]
    goes_on = start > 0 and _says("predicate", clause) and not clause.endswith(("?", "？"))
    return asks(clause) and not goes_on


def _says(name: str, words: str) -> bool:
    return bool(load_cues("statements", language_of(words))[name].search(words))


def _least_chance(words: str) -> float:
    """Words in which the person does not appear seldom tell anything of them, least of all in a question."""
    if _says("asks_of_memory", words):
        return math.inf
    if (only_asks(words) or _says("asks", words)) and not _says("telling", words):
        return _SURE if _says("myself", words) else math.inf
    if not _says("myself", words):
        return _WITH_NO_SUBJECT
    if _says("figure", words) and _says("running", words):
        return _RUNNING_FIGURE
    return _WORDED_SO if cue("lasting").search(words) else WORTH_KEEPING


def _reworded(note: Statement, words: str) -> Statement:
    value = words.rstrip(".。") if note.key == "instruction" else words
    return replace(note, value=value, quote=words, clause="" if note.key == "instruction" else words)


def _continued(note: Statement, words: str, chances: Chances) -> Statement:
    """The added sentence may be the one that warns, or that tells of a change."""
    if note.key == "note" and _warns(chances):
        note = replace(note, key="precaution", minor=False, is_plan=False)
    return _reworded(replace(note, is_change=note.is_change or chances.change >= LIKELY), words)


def _clauses(text: str) -> list[tuple[int, int]]:
    cuts = list(_CLAUSE_END.finditer(text))
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(text)]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def _without_lead_in(text: str) -> str:
    text = text.strip(_LOOSE_ENDS)
    lead_in = load_cues("statements", language_of(text))["lead_in"]
    for start, end in _clauses(text):
        if not (is_filler(text[start:end]) or is_filler(lead_in.sub("", text[start:end]))):
            return text[start:]
    return ""


def _uncovered(sentence: str, quotes: Sequence[str]) -> list[str]:
    """The stretches of the sentence that lie outside every quote."""
    letters = list(sentence)
    for quote in quotes:
        if sentence in quote:
            return []
        start = sentence.find(quote)
        if start >= 0:
            letters[start : start + len(quote)] = "\n" * len(quote)
    return [rest for rest in "".join(letters).split("\n") if rest.strip(_LOOSE_ENDS)]
