"""Follows a task's choices to its end, so that only those that still hold are shown as decided."""

import re
from collections.abc import Sequence
from dataclasses import replace

from memoryhub.core.outline import MAX_ITEMS, Item, Outline
from memoryhub.episodes.summarising import changes, checklists, details, references, searching
from memoryhub.episodes.summarising.bookings import Booking, bookings, fails
from memoryhub.episodes.summarising.dialogue import Phrase, Turn, alone, aside, form, tidy
from memoryhub.episodes.summarising.moves import DECISION, REJECTED, TODO, Move
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.episodes.summarising.reasons import reason_nearby, split_reason
from memoryhub.language.topics import keywords

_COMMA = re.compile("[,，]")
_TELLING = 2  # words with which a to-do says enough, though its "it" is not made out
_EVEN = 0.5
_JUST_NOW = 4  # turns within which "never mind" means the last choice


class Course:
    """The decisions, to-dos and refusals so far. `outline` has them."""

    def __init__(self, heads: Outline, reader: Rationed) -> None:
        self.outline, self._reader = heads, reader
        self._moves: dict[tuple[str, ...], list[Move]] = {}  # by the sources of their lines

    def follow(self, turns: Sequence[Turn], made: Sequence[Move]) -> None:
        booked = {booking.turn: booking for booking in bookings(turns)}
        recent = [move for move in made if move.kind in (DECISION, TODO, REJECTED)][-8 * MAX_ITEMS :]
        for turn in turns:
            own = [move for move in recent if move.turn is turn]
            if turn in booked:
                self._book(booked[turn])
            for sentence in turn.sentences:
                self._hear(sentence, [move for move in own if move.sentence is sentence], own)

    def _hear(self, sentence: Phrase, made: Sequence[Move], in_turn: Sequence[Move]) -> None:
        turn, before = sentence.turn, self.outline
        if turn.index and changes.is_change(sentence):
            self.outline = changes.applied(before, sentence, self._reader, linked=True)
        if (
            self.outline == before
            and turn.by_user
            and sentence.says("withdraws")
            and not sentence.says("question")
        ):
            self._withdraw(sentence)
        for move in made:
            if move.kind == TODO:
                self._add(move, self._step(move))
            elif move.kind == REJECTED:
                self._reject(move)
            elif not _is_refused(move):
                self._decide(move, [each.sentence for each in in_turn], before)

    def _decide(self, move: Move, taken: Sequence[Phrase], before: Outline) -> None:
        text, reason = split_reason(move.phrase)
        choice = move.phrase.part(text)
        reason_sources: tuple[str, ...] = (move.turn.id,)
        line = self._new_detail(choice, before) or references.choice(choice, move.sentence)
        if line is None:
            return
        following = move.turn.sentences[move.turn.sentences.index(move.sentence) + 1 :][:1]
        if any(_only_adds_details(each) for each in following if each not in taken):
            line = replace(line, text=aside(line.text, following[0].text))
        if not reason:
            reason, reason_sources = reason_nearby(choice, taken)
        if reason and reason.rstrip(".。") not in line.text:
            line = replace(line, reason=reason, reason_sources=reason_sources)
        words = references.content(alone(line.text))
        if self.outline == before:
            earlier = [each for each in self.outline[DECISION] if move.turn.id != each.sources[0]]
            rivals = [each for each in earlier if self._is_replaced(each, move, words, each is earlier[-1])]
            self.outline = changes.retired(self.outline, rivals)
        self._drop(REJECTED, [each for each in self.outline[REJECTED] if _is_chosen(each, move, words)])
        same = [each for each in self.outline[DECISION] if words and words <= keywords(each.text)]
        if not same or details.kinds(choice):
            self._add(move, line)

    def _step(self, move: Move) -> Item | None:
        """A to-do that does not name its subject is shown with the last choice, or the task's title."""
        phrase, before = move.phrase, move.turn.before
        if move.is_listed:
            line = Item(tidy(phrase.text), (move.turn.id,))
            return _in_context(phrase, self.outline.title) if references.points_elsewhere(phrase) else line
        if not references.stands_alone(phrase):
            says_little = len(phrase.words_besides("action", "when", "filler", "task", "intends")) < _TELLING
            if says_little and before and checklists.items(before):
                return None  # "I'll do those tomorrow" adds nothing to the list.
            if remark := references.remark(phrase, move.sentence):
                return remark
            if says_little:  # "I'll do that tonight" can only mean the advice just given.
                advice = [each for each in self.outline[TODO] if before and each.sources[0] == before.id]
                return _in_context(phrase, advice[0]) if len(advice) == 1 else None
        elif references.content(phrase) & phrase.words_besides("action", "when", "soon"):
            return Item(tidy(phrase.text), (move.turn.id,))
        recent = {turn.id for turn in (move.turn, *move.turn.earlier(_JUST_NOW))}
        chosen = [each for each in self.outline[DECISION] if each.sources[0] in recent]
        return _in_context(phrase, chosen[0] if len(chosen) == 1 else self.outline.title)

    def _new_detail(self, choice: Phrase, before: Outline) -> Item | None:
        """ "Make it Friday" is said of the line that it has just changed."""
        if references.stands_alone(choice) or not details.kinds(choice):
            return None
        touched = [
            each for each in (*self.outline[DECISION], self.outline.title) if each not in before.items()
        ]
        if not touched:
            return None
        line = touched[0]
        self._drop(DECISION, [line])
        new = (changes.new_value(choice, kind) for kind in sorted(details.kinds(choice)))
        text, opens, rest = line.text.rpartition(form("aside", choice.language).split("{detail}")[0][-1])
        kept = [rest[:-1]] if opens and details.kinds(alone(rest)) else []
        text = aside(text.rstrip() if kept else line.text, form("comma", choice.language).join([*kept, *new]))
        return replace(line, text=text, sources=(choice.turn.id, *line.sources))

    def _is_replaced(self, line: Item, move: Move, words: frozenset[str], is_last: bool) -> bool:
        old = references.content(alone(line.text))
        if words <= old or old <= words or move.phrase.says("aside"):
            return False
        turn = move.turn
        is_reversal = turn.says("reversal") or changes.is_change(move.sentence)
        for offer in (each for earlier in turn.earlier(8) for each in earlier.sentences):
            is_either = offer.says("lists") and offer.words & (words - old) and offer.words & (old - words)
            if is_either and (is_reversal or offer.says("either_or")):
                return True
        if is_reversal and is_last and (turn.says("retracts") or words & old):
            return True
        if move.phrase.says("changes") and details.kinds(move.phrase) - details.kinds(alone(line.text)):
            return False  # "Make it Thursday" dates a choice, and does not undo it.
        if is_reversal and is_last and len(words) <= len(old):  # It brings in no new subject.
            relation = self._reader.compare(line.text, move.phrase.text)
            return bool(relation and relation.both_hold < _EVEN)
        return bool(is_reversal or words & old) and changes.replaces(line, move.phrase, self._reader)

    def _reject(self, move: Move) -> None:
        line = (
            references.choice(move.phrase, move.sentence)
            if move.phrase.words_besides("rejected") or move.phrase.says("pointer")
            else None
        )
        if line is None or move.phrase.says("books"):
            return
        if move.phrase.says("label") and references.stands_alone(move.phrase):
            line = Item(tidy(move.phrase.text), (move.turn.id,))
        words = references.content(move.phrase.part(line.text)) - _cue_words(move.phrase)
        earlier = [each for each in self.outline[DECISION] if each.sources[0] != move.turn.id]
        self._drop(DECISION, [each for each in earlier if words and words <= keywords(each.text)])
        self._add(move, line)

    def _withdraw(self, sentence: Phrase) -> None:
        """ "Never mind, I don't need it yet" takes back what was just asked for."""
        recent = {turn.id for turn in sentence.turn.earlier(_JUST_NOW)}
        cue, reply = sentence.says("withdraws"), sentence.turn.after
        if not cue or sentence.says("offers_help") or (reply and fails(reply)):
            return
        lead, tail = sentence.text[: cue.start()], sentence.text[cue.end() :]
        rest = sentence.part(f"{_COMMA.split(lead)[-1]} {_COMMA.split(tail)[0]}")
        words = rest.words_besides("filler", "reversal", "attribute", "books", "when")
        for line in reversed(self.outline[DECISION]):
            is_done = line.sources not in self._moves  # a booking that was made
            is_meant = words & keywords(line.text) if words else line.sources[0] in recent
            if is_meant and (not is_done or sentence.says("cancels")):
                self._drop(DECISION, [line])
                return

    def _book(self, booking: Booking) -> None:
        """Its line takes the place of the requests that led to it. If it failed, they go all the same."""
        led_to = [
            line
            for part in (DECISION, TODO)
            for line in self.outline[part]
            if any(_led_to(move, line, booking) for move in self._moves.get(line.sources, ()))
        ]
        for part in (DECISION, TODO):
            self._drop(part, led_to)
        if line := booking.line:
            if why := next((each for each in led_to if each.reason), None):
                line = replace(line, reason=why.reason, reason_sources=why.reason_sources)
            made = [each for each in self.outline[DECISION] if each.sources not in self._moves]
            replaced = made[-1:] if booking.replaces_last else list(filter(booking.repeats, made))
            self.outline = changes.retired(self.outline, replaced)
            self._drop(
                DECISION, [each for each in self.outline[DECISION] if booking.name <= keywords(each.text)]
            )
            self.outline = self.outline.with_part(DECISION, [*self.outline[DECISION], line])

    def _add(self, move: Move, line: Item | None) -> None:
        if line:
            self._moves.setdefault(line.sources, []).append(move)
            self.outline = self.outline.with_part(move.kind, [*self.outline[move.kind], line])

    def _drop(self, part: str, lines: Sequence[Item]) -> None:
        self.outline = self.outline.with_part(
            part, [each for each in self.outline[part] if each not in lines]
        )


def _in_context(step: Phrase, context: Item) -> Item:
    return Item(aside(tidy(step.text), context.text), tuple(dict.fromkeys((step.turn.id, *context.sources))))


def _only_adds_details(sentence: Phrase) -> bool:
    return (
        bool(details.kinds(sentence)) and not references.content(sentence) and not sentence.says("question")
    )


def _is_refused(move: Move) -> bool:
    """A "sorry, there is none" may be said of something else that the same turn asked for."""
    turn = move.turn
    asks_more = turn.says("searches") and not move.phrase.says("books")
    return bool(turn.after and fails(turn.after) and not asks_more)


def _led_to(move: Move, line: Item, booking: Booking) -> bool:
    if move.is_listed:
        return False
    if move.kind == DECISION and booking.name and booking.name <= keywords(line.text):
        return booking.line is not None or move.sentence in booking.talk
    if move.sentence not in booking.talk or (
        move.kind == TODO and move.phrase.says("soon") and not move.phrase.says("books")
    ):
        return False
    if not booking.line and not fails(booking.turn) and not searching.has_listings(move.turn):
        return bool(move.phrase.says("books"))  # It is all that tells what was booked.
    if booking.line and move.kind == DECISION and not move.phrase.says("decided"):
        return True  # It only narrowed the search.
    is_request = move.phrase.says("books") or not references.stands_alone(move.phrase)
    return bool(is_request or booking.name & keywords(line.text) or move.turn is booking.turn.before)


def _is_chosen(refusal: Item, move: Move, chosen: frozenset[str]) -> bool:
    """Whether a later choice takes what was turned down."""
    phrase = alone(refusal.text)
    refused = references.content(phrase) - _cue_words(phrase)
    is_earlier = refusal.sources[0] != move.turn.id and not move.sentence.says("gives_up")
    return is_earlier and bool(refused and chosen) and (refused <= chosen or chosen <= refused)


def _cue_words(phrase: Phrase) -> frozenset[str]:
    return phrase.words - phrase.words_besides("rejected")
