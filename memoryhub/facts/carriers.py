"""Finds the sentences, episode lines and facts that carry a piece of information.

Every control rests on this. What is *sure* may be destroyed: the words that a fact was learnt from, a
reply that says them back of the person, and a sentence on which the words and the reader agree. Anything
less is *doubtful*, and may only be hidden. Nothing is changed or shown here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from uuid import UUID

import numpy as np

from memoryhub.core.bodies import has_words
from memoryhub.core.catalogue import SELF
from memoryhub.core.leaves import spliced, whole_words
from memoryhub.core.models import Kind
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import unlearnt
from memoryhub.facts.candidates import Candidates
from memoryhub.facts.information import Information, Overlap, Wording, telling_terms, worded
from memoryhub.facts.likeness import ALIKE, Likeness
from memoryhub.facts.passages import Passage, stands_alone
from memoryhub.inference import reader as learned
from memoryhub.inference.reader import Giveaway
from memoryhub.language import language_of, sentences
from memoryhub.language.gate import is_filler
from memoryhub.language.terms import terms
from memoryhub.language.topics import keywords

# The reader's chance that a sentence states the information, at which one that names it is sure.
_STATES = 0.9
_STATES_A_SUBJECT = 0.75  # the same for a bare subject, which a sentence need only be about
# Its chance that a sentence gives anything away, at which the sentence is doubtful.
_DOUBTFUL = {Overlap.NAMED: 0.17, Overlap.MUCH: 0.4, Overlap.SOME: 0.75, Overlap.NONE: 0.8}
_DOUBTFUL_BESIDE = 0.6  # the same, for a sentence beside a source or in the reply to one
_DOUBTFUL_WITH_NO_CAPITAL = 0.6  # and for one that has a name as an ordinary word
# Of the sentences that lack the words, so many are hidden: those that `likeness` finds alike, and those
# that the reader alone suspects. Among a hundred sentences on like things, it is wrong about several.
_MOST_ALIKE, _MOST_SUSPECTED = 15, 2
_MOST_SUSPECTED_OF_A_SUBJECT = 8  # which people often speak of without naming it
_NEARLY_ALIKE = ALIKE - 0.25  # what its suspicion needs as well, for a whole sentence
_AN_ECHO = 0.3  # the reader's chance from which an unmistakable repeat in a reply is sure
_ECHOED_WORDS = 2  # of a carrier's, that put a sentence of the reply to it in doubt

PASSES = 400  # of the reader, in one search
_PASSES_EACH = 120  # for one information
_LONGEST_READ = 400  # characters. The reader would not see the middle of a longer sentence.
_COPIED = 0.7  # of a line's words, that it shares with the sentence that it was drawn from


@dataclass
class Carrier:
    """Each text is a sentence or a clause, exactly as the record's fields have it."""

    record: Record
    sure: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)
    as_a_whole: bool = False  # It is a fact, and not only the words that it quotes carry the information.
    is_sure_as_a_whole: bool = False

    @property
    def texts(self) -> set[str]:
        return self.sure | self.doubtful


class Carries(IntEnum):
    NO = 0
    DOUBTFUL = 1
    SURE = 2


def find(
    subject: Subject,
    informations: Sequence[Information],
    *,
    without: Collection[UUID] = (),
    among: Sequence[Record] | None = None,
    passes: int = PASSES,
) -> list[Carrier]:
    """Each memory that carries any of `informations`, oldest first. Their own facts are left out.

    So are the memories in `without`. With `among`, only those records are looked at, saved or not.
    """
    if not informations:
        return []
    left_out = {*without, *(each.fact_id for each in informations if each.fact_id)}
    search = _Search(subject, Candidates(subject, informations, left_out, among))
    if among is None:
        informations = unlearnt.with_sources(subject, informations, without)
    search.run(informations, passes)
    return search.carriers()


class _Search:
    def __init__(self, subject: Subject, candidates: Candidates) -> None:
        self._subject, self._candidates = subject, candidates
        self._found: dict[tuple[UUID, str, str], tuple[Passage, Carries]] = {}

    def run(self, informations: Sequence[Information], passes: int) -> None:
        candidates = self._candidates
        sources = {source for each in informations for source in each.sources}
        replies = candidates.replies(sources) if sources else {}
        turns = sources.union(*replies.values())
        drawn = candidates.drawn_from(turns) if turns else {}
        candidates.open(turns.union(*drawn.values()))
        said_in: list[tuple[Wording, set[UUID]]] = []
        said_again: list[tuple[Wording, set[UUID]]] = []
        vectors: dict[str, np.ndarray] = {}
        for place, information in enumerate(informations):
            # The first is the one that was chosen, and the rest may be only its earlier versions.
            sharing = len(informations) - place if place else min(len(informations), 3)
            allowed = min(_PASSES_EACH, passes // sharing)
            said = [*information.sources, *(a for each in information.sources for a in replies.get(each, ()))]
            near = dict.fromkeys([*said, *(derived for turn in said for derived in drawn.get(turn, ()))])
            origins = [each.record for each in candidates.of(information.sources)]
            wording = candidates.wording(information)
            likeness = Likeness(information, wording, origins, vectors)
            judge = _Judge(self._subject, information, wording, likeness, origins, near, allowed)
            self._judge_all(judge, information, near)
            passes -= allowed - judge.passes
            said_in.append((wording, judge.carrying | information.sources.keys()))
            said_again.append((wording, judge.carrying - information.sources.keys()))
        self._follow_replies(said_in)
        self._follow_copies([each.words for each in informations])
        self._follow_facts(said_again)

    def _judge_all(self, judge: "_Judge", information: Information, near: Collection[UUID]) -> None:
        by_words = self._candidates.by_words(judge.wording)
        naming = [each for each in by_words if judge.overlap(each) >= Overlap.MUCH]
        for passage in dict.fromkeys([*self._candidates.of(near), *naming]):
            self._note(judge.parts_of(passage))
        if judge.passes and information.repeated_after is None:
            judged = {*self._candidates.of(near), *naming}
            for passage in _in_turn(by_words, self._candidates.by_meaning(information), judged):
                if not judge.passes:
                    break
                self._note(judge.parts_of(passage))
        self._note((passage, Carries.DOUBTFUL) for passage in judge.likeliest_guesses())

    def _note(self, verdicts: Iterable[tuple[Passage, Carries]]) -> None:
        for passage, verdict in verdicts:
            key = _place(passage)
            if verdict > self._found.get(key, (passage, Carries.NO))[1]:
                self._found[key] = (passage, verdict)

    def _follow_replies(self, said: Sequence[tuple[Wording, set[UUID]]]) -> None:
        """On its own, "The cello is hard" is general talk. In reply to the player, it is not."""
        carrying = {each for _, ids in said for each in ids}
        replies = self._candidates.replies(carrying) if carrying else {}
        self._candidates.open(reply for each in replies.values() for reply in each)
        texts = self._texts_found()
        for wording, ids in said:
            for message in ids:
                spoken = keywords(" ".join(texts[message]))
                for answer in self._candidates.of(replies.get(message, ())):
                    if answer.record.row.role == "user" or self._is_found(answer):
                        continue
                    is_an_echo = len(spoken & keywords(answer.text)) >= _ECHOED_WORDS
                    if is_an_echo or wording.has_a_word_in(answer.terms):
                        self._note([(answer, Carries.DOUBTFUL)])

    def _texts_found(self) -> dict[UUID, list[str]]:
        texts: dict[UUID, list[str]] = defaultdict(list)
        for passage, _ in self._found.values():
            texts[passage.record.row.id].append(passage.text)
        return texts

    def _is_found(self, passage: Passage) -> bool:
        return any(_place(part) in self._found for part in (passage, *passage.clauses()))

    def _follow_copies(self, names: Sequence[str]) -> None:
        """An episode's line, a note or a fact's quote goes the way of the sentence that it was drawn from.

        A fact that the sentence gave is in doubt if its value is a shorter form of one of the `names`.
        """
        said = [each for each in self._found.values() if each[0].record.row.kind == Kind.MESSAGE]
        drawn = self._candidates.drawn_from({passage.record.row.id for passage, _ in said}) if said else {}
        self._candidates.open(each for ids in drawn.values() for each in ids)
        copied: dict[tuple[UUID, str, str], tuple[Passage, Carries]] = {}
        for original, verdict in sorted(said, key=lambda each: each[1]):
            for passage in self._candidates.of(drawn.get(original.record.row.id, ())):
                if passage.field == "clause" or not stands_alone(passage.record):
                    copies = (part for part in passage.clauses() if is_copy(part.text, original.text))
                    copied |= {_place(part): (part, verdict) for part in copies}
                elif passage.field == "value" and _shortens(passage.text, original.text, names):
                    self._note([(passage, Carries.DOUBTFUL)])
        self._found |= copied

    def _follow_facts(self, said: Sequence[tuple[Wording, set[UUID]]]) -> None:
        """A fact that was learnt where it was said again is in doubt, if its value has one of the words."""
        carrying, texts = {each for _, ids in said for each in ids}, self._texts_found()
        drawn = self._candidates.drawn_from(carrying) if carrying else {}
        for wording, ids in said:
            for message in ids:
                for passage in self._candidates.of(drawn.get(message, ())):
                    is_a_piece = passage.field == "value" and any(passage.text in a for a in texts[message])
                    if is_a_piece and wording.has_a_word_in(passage.terms):
                        self._note([(passage, Carries.DOUBTFUL)])

    def carriers(self) -> list[Carrier]:
        return merged(_carrier(*each) for each in self._found.values())


class _Judge:
    """Decides for one information.

    `origins` are its sources. `near` are those, the replies to them, and what draws on either.
    """

    def __init__(
        self,
        subject: Subject,
        information: Information,
        wording: Wording,
        likeness: Likeness,
        origins: Sequence[Record],
        near: Collection[UUID],
        passes: int,
    ) -> None:
        self._subject, self._information, self._near = subject, information, near
        self._reader, self._likeness = learned.current(), likeness
        self._speakers = {each.fields.get("name") for each in origins}
        self._read: dict[str, Giveaway] = {}
        self._guesses: dict[Passage, float] = {}
        self.carrying: set[UUID] = set()  # the person's own messages that carry it
        self.wording, self.passes = wording, passes if self._reader else 0

    def overlap(self, passage: Passage) -> Overlap:
        return self.wording.overlap(passage.text, passage.terms)

    def parts_of(self, passage: Passage) -> list[tuple[Passage, Carries]]:
        """A sentence goes whole, unless it has clauses that lack the words and give nothing away."""
        verdict = self._verdict(passage)
        if verdict is Carries.NO:
            return []
        self._note_speaker(passage)
        parts = passage.clauses()
        most = max(self.wording.share(part.terms) for part in parts)
        others = [part for part in parts if not self._is_a_piece(part)]
        rest = [part for part in others if self.wording.share(part.terms) < most / 4]
        if self._is_quoted(passage):
            quote = self._information.sources[passage.record.row.id]
            rest = rest or [part for part in others if not _overlaps(part.stored, quote)]
        if not rest or len(rest) == len(parts):
            return [(passage, verdict)]
        verdicts: list[Carries] = []
        for part in parts:
            goes_on = bool(verdicts and verdicts[-1]) and part.elaborates
            verdicts.append(
                verdict if part not in rest else Carries.DOUBTFUL if goes_on else self._beside(part)
            )
        return list(zip(parts, verdicts, strict=True))

    def likeliest_guesses(self) -> list[Passage]:
        """Each wording counts once, however many memories have it."""
        ranked = sorted(self._guesses, key=self._guesses.__getitem__, reverse=True)
        alike = list(dict.fromkeys(each.text for each in ranked if self._guesses[each] >= ALIKE))
        suspected = list(dict.fromkeys(each.text for each in ranked if self._guesses[each] < ALIKE))
        most = _MOST_SUSPECTED_OF_A_SUBJECT if self._information.is_bare else _MOST_SUSPECTED
        texts = {*alike[:_MOST_ALIKE], *suspected[:most]}
        likeliest = [each for each in ranked if each.text in texts]
        for passage in likeliest:
            self._note_speaker(passage)
        return likeliest

    def _note_speaker(self, passage: Passage) -> None:
        if passage.record.row.role == "user":
            self.carrying.add(passage.record.row.id)

    def _verdict(self, passage: Passage) -> Carries:
        if self._is_quoted(passage):
            return Carries.DOUBTFUL if self._is_only_alike(passage.record) else Carries.SURE
        record, overlap = passage.record, self.overlap(passage)
        if record.row.id not in self._near and not self._may_repeat(record, overlap):
            return Carries.NO
        is_claim = stands_alone(record) and passage.field != "clause"
        if is_claim and self._information.claim:
            return self._of_another_fact(passage, overlap)
        if is_claim and passage.field == "value" and self._information.is_named_by(passage.text):
            return Carries.SURE
        if record.row.implicit or (record.row.id in self._near and record.row.kind == Kind.MESSAGE):
            if self.wording.is_repeated_in(passage.text, passage.terms):
                return self._of_a_repeat(passage, overlap)
            if not record.row.implicit:
                if overlap < Overlap.MUCH:
                    return (
                        Carries.DOUBTFUL
                        if self._likeness.goes_on_about_it(passage)
                        else self._beside(passage)
                    )
                # Read out of its place, such a reply looks like general talk.
                return max(Carries.DOUBTFUL, self._by_agreement(passage, overlap))
        return self._by_agreement(passage, overlap)

    def _of_a_repeat(self, passage: Passage, overlap: Overlap) -> Carries:
        """An assistant echoes the person. Another person may be speaking of themselves."""
        if self._is_another_speaker(passage.record):
            return Carries.DOUBTFUL
        said = self._ask(passage)
        if said is None:
            is_sure = not self._reader or overlap is Overlap.UNMISTAKABLE or not _is_prose(passage)
            return Carries.SURE if is_sure else Carries.DOUBTFUL
        if passage.record.row.role == "user" or self._may_be_general(passage, overlap):
            return max(Carries.DOUBTFUL, self._by_agreement(passage, overlap))
        return Carries.SURE if 1 - said.nothing >= _AN_ECHO else Carries.DOUBTFUL

    def _is_only_alike(self, source: Record) -> bool:
        """A note gains a source whenever a later sentence seems to say the same, and that is a guess."""
        information = self._information
        if not information.claim or information.claim.key != "note":
            return False
        said_in = {each for each, quote in information.sources.items() if self._has_all_words(quote)}
        return bool(said_in) and source.row.id not in said_in

    def _has_all_words(self, text: str) -> bool:
        held = set(terms(text))
        return self.wording.is_repeated_in(text, held) and self.wording.is_all_in(held)

    def _may_be_general(self, passage: Passage, overlap: Overlap) -> bool:
        """Whether it is an assistant's sentence with a value that it may have said to anyone."""
        is_a_reply = passage.record.row.role == "assistant" and _is_prose(passage)
        return is_a_reply and overlap is not Overlap.UNMISTAKABLE

    def _is_said_of_the_person(self, passage: Passage) -> bool:
        """True of "As you play the cello, ...", and false of "The cello will teach you patience"."""
        return any(self.overlap(each) >= Overlap.NAMED for each in passage.said_of_the_listener())

    def _may_repeat(self, record: Record, overlap: Overlap) -> bool:
        since = self._information.repeated_after
        return since is None or (overlap >= Overlap.NAMED and record.row.occurred_at >= since)

    def _by_agreement(self, passage: Passage, overlap: Overlap) -> Carries:
        said = self._ask(passage)
        if said is None:
            return Carries.DOUBTFUL if overlap >= Overlap.MUCH else Carries.NO
        if self.wording.has_no_capital_in(passage.text) and not self._information.is_bare:
            return Carries.DOUBTFUL if 1 - said.nothing >= _DOUBTFUL_WITH_NO_CAPITAL else Carries.NO
        needed = _STATES_A_SUBJECT if self._information.is_bare else _STATES
        if overlap >= Overlap.NAMED and said.states >= needed and self.wording.is_all_in(passage.terms):
            if self._may_be_general(passage, overlap) and not self._is_said_of_the_person(passage):
                return Carries.DOUBTFUL
            return Carries.DOUBTFUL if self._is_another_speaker(passage.record) else Carries.SURE
        if overlap >= Overlap.NAMED and self._information.is_bare:
            return Carries.DOUBTFUL  # Nothing says in which sense the person means the word.
        is_suspected = 1 - said.nothing >= _DOUBTFUL.get(overlap, 0)
        if is_suspected and overlap >= Overlap.MUCH:
            return Carries.DOUBTFUL
        if self._likeness.goes_on_about_it(passage) or self._names_it_again(passage):
            return Carries.DOUBTFUL
        if overlap is Overlap.NAMED:
            return Carries.NO  # The same word in another sense is alike by every sign but the reader's.
        likeness = self._likeness.of(passage, 1 - said.nothing)
        if self._information.is_a_sentence and likeness < _NEARLY_ALIKE:
            return Carries.NO
        if is_suspected or likeness >= ALIKE:
            self._guesses[passage] = likeness
        return Carries.NO  # until the others have been read

    def _names_it_again(self, passage: Passage) -> bool:
        """The reader often misses the person's own passing mention, such as "northgate has no canteen"."""
        is_their_own = passage.record.row.role == "user" and not self._is_another_speaker(passage.record)
        return is_their_own and self._likeness.has_an_unusual_word(passage)

    def _is_another_speaker(self, record: Record) -> bool:
        name = record.fields.get("name") if record.row.role == "user" else None
        return bool(name and self._speakers and name not in self._speakers)

    def _of_another_fact(self, passage: Passage, overlap: Overlap) -> Carries:
        """One stated in its own right is never destroyed for another, nor hidden for mere likeness."""
        if overlap < Overlap.MUCH:
            return Carries.NO
        return min(self._by_agreement(passage, overlap), Carries.DOUBTFUL)

    def _beside(self, passage: Passage) -> Carries:
        if (said := self._ask(passage)) is None:
            return Carries.NO
        chance = 1 - said.nothing
        gives_it_away = chance >= _DOUBTFUL_BESIDE or self._likeness.of(passage, chance) >= ALIKE
        return Carries.DOUBTFUL if gives_it_away else Carries.NO

    def _is_a_piece(self, clause: Passage) -> bool:
        """Whether it is a part of the information's own words, but for an "oh" or a "well"."""
        said, words = clause.text.rstrip(".。"), self._information.words
        return said in words or (bool(keywords(said)) and keywords(said) <= keywords(words))

    def _is_quoted(self, passage: Passage) -> bool:
        quote = self._information.sources.get(passage.record.row.id)
        return bool(quote) and passage.field == "content" and _overlaps(passage.stored, quote or "")

    def _ask(self, passage: Passage) -> Giveaway | None:
        """None if the reader cannot say, or has had its passes."""
        text = self._as_read(passage)
        if text not in self._read:
            if not (self._reader and self.passes) or len(text) > _LONGEST_READ or is_filler(text):
                return None
            self.passes -= 1
            self._read[text] = self._reader.gives_away(self._as_asked(passage), text)
        return self._read[text]

    def _as_asked(self, passage: Passage) -> str:
        """In a group, people speak of themselves as "I" and of each other as "you", and not by name."""
        claim = self._information.claim
        if (
            claim
            and claim.key != "note"
            and passage.record.row.role == "user"
            and passage.record.fields.get("name")
        ):
            return worded(self._subject, claim._replace(about=SELF), language_of(claim.value))
        return self._information.text

    def _as_read(self, passage: Passage) -> str:
        if passage.field == "value" and passage.record.as_fact.key != "note":
            fact = passage.record.as_fact
            return worded(self._subject, fact.claim, fact.language)
        if len(passage.text) > _LONGEST_READ:
            parts = (part.text for part in passage.clauses() if self.wording.share(part.terms))
            return replace(passage, text=" ".join(parts) or passage.text[:_LONGEST_READ]).reading
        return passage.reading


def _place(passage: Passage) -> tuple[UUID, str, str]:
    return passage.record.row.id, passage.field, passage.stored


def _is_prose(passage: Passage) -> bool:
    """False for a tool's arguments, and for a fact."""
    return passage.field == "content" and passage.record.row.role != "tool"


def _shortens(value: str, sentence: str, names: Sequence[str]) -> bool:
    return value in sentence and any(value in name and 2 * len(value) >= len(name) for name in names)


def _overlaps(text: str, quote: str) -> bool:
    return quote in text or text in quote


def is_copy(line: str, sentence: str) -> bool:
    """Whether a line of an episode or a fact was drawn from that sentence of its source."""
    words = telling_terms(line).keys()
    return sentence in line or len(words & terms(sentence)) >= _COPIED * max(1, len(words))


def merged(found: Iterable[Carrier]) -> list[Carrier]:
    """One for each memory, oldest first. What is sure for one information is not doubtful for another."""
    by_id: dict[UUID, Carrier] = {}
    for each in found:
        carrier = by_id.setdefault(each.record.row.id, Carrier(each.record))
        carrier.sure |= each.sure
        carrier.doubtful |= each.doubtful
        carrier.as_a_whole |= each.as_a_whole
        carrier.is_sure_as_a_whole |= each.is_sure_as_a_whole
    for carrier in by_id.values():
        if carrier.as_a_whole and not carrier.is_sure_as_a_whole:
            carrier.sure, carrier.doubtful = set(), carrier.texts
        carrier.doubtful = {part for text in carrier.doubtful for part in _around(text, carrier.sure)}
    return sorted(by_id.values(), key=lambda each: (each.record.row.occurred_at, each.record.row.position))


def _around(text: str, sure: set[str]) -> list[str]:
    """What is left of a doubtful sentence without its sure clauses."""
    if any(text in each for each in sure):
        return []
    gaps = ((*at, "\n") for each in sure for at in whole_words(each, text))
    return [part.strip() for part in spliced(text, gaps).split("\n") if has_words(part)]


def _carrier(passage: Passage, verdict: Carries) -> Carrier:
    record, texts = passage.record, {passage.stored}
    whole = record.row.kind == Kind.FACT and passage.field in ("value", "wording", "context")
    if whole and stands_alone(record) and len(sentences(record.fields[passage.field])) > 1:
        verdict = Carries.DOUBTFUL  # It says other things too, and no message holds them.
    if verdict is Carries.SURE:
        return Carrier(record, sure=texts, as_a_whole=whole, is_sure_as_a_whole=whole)
    return Carrier(record, doubtful=texts, as_a_whole=whole)


def _in_turn(first: Sequence[Passage], second: Sequence[Passage], done: set[Passage]) -> list[Passage]:
    queues = [[each for each in queue if each not in done] for queue in (first, second)]
    mixed = (queue[at] for at in range(max(map(len, queues))) for queue in queues if at < len(queue))
    return list(dict.fromkeys(mixed))
