"""What the assistant booked or ordered, gathered from the turns that settled it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memoryhub.core.outline import Item
from memoryhub.episodes.summarising import details, journeys, naming
from memoryhub.episodes.summarising.dialogue import Phrase, Turn, alone, aside, form

_LOOK_BACK = 12


@dataclass(frozen=True, slots=True)
class Booking:
    turn: Turn  # in which the assistant said how it went
    line: Item | None  # None if it failed, or if what was booked cannot be told
    name: frozenset[str]  # the words of the name of what was asked for
    talk: Sequence[Phrase]  # the sentences that led to it
    route: str = ""  # of a journey

    def repeats(self, earlier: Item) -> bool:
        """Whether an earlier booking was for the same journey on the same day."""
        if not self.line or not self.route or self.route.lower() not in earlier.text.lower():
            return False
        days = [details.values(alone(each.text.lower()), "day") for each in (earlier, self.line)]
        return days[0] == days[1]

    @property
    def replaces_last(self) -> bool:
        """ "Book the other one instead", where nothing has failed, takes the place of the last booking."""
        is_swap = any(each.says("books") and each.says("instead") for each in self.talk if each.turn.by_user)
        return is_swap and not any(fails(each.turn) for each in self.talk)


def bookings(turns: Sequence[Turn]) -> Iterator[Booking]:
    for turn in turns:
        if turn.by_user or turn.on_other_words or not turn.before or not turn.before.by_user:
            continue
        told = [each for each in turn.sentences if _confirms(each)]
        if not told and not fails(turn):
            continue
        asked = turn.before.says("books") or next(
            (each for each in turn.before.sentences if each.says("accepts")), turn.before.sentences[-1]
        )
        talk = [*_rest_of_request(asked), *naming.on_the_matter(asked)]
        if not any(each.says("books") for each in (*told, *talk)):
            continue
        name = _named_in(turn, told)
        if name is None:
            name = naming.in_focus(asked)
        elif _was_left_behind(name, talk):
            talk = list(turn.before.sentences)
        if not told or not name:
            yield Booking(turn, None, name.words if name else frozenset(), talk)
            continue
        journey = journeys.journey(name, told[0]) if naming.is_number(name) else None
        yield Booking(
            turn, _line(told, talk, name, journey), name.words, talk, journey.route if journey else ""
        )


def _named_in(turn: Turn, told: Sequence[Phrase]) -> Phrase | None:
    leading = turn.sentences[: turn.sentences.index(told[0])] if told else []
    numbered = [each for each in turn.sentences if told and any(map(naming.is_number, naming.names(each)))]
    for sentences in (told, leading, numbered):
        if len(named := [name for each in sentences for name in naming.names(each)]) == 1:
            return named[0]
    return None


def _was_left_behind(name: Phrase, talk: Sequence[Phrase]) -> bool:
    """Whether the talk has turned to another matter since it was offered."""
    offers = [
        each for turn in name.turn.earlier(_LOOK_BACK) for each in turn.sentences if name.text in each.text
    ]
    return bool(offers) and not any(each in talk for each in offers)


def fails(reply: Turn) -> bool:
    """Whether the assistant says that what was asked for cannot be had."""
    return not reply.by_user and bool(reply.says("fails")) and not any(map(_confirms, reply.sentences))


def _confirms(sentence: Phrase) -> bool:
    cue = sentence.says("confirms")
    if not cue:
        return False
    lead = sentence.part(sentence.text[: cue.end()]).clauses()[-1]
    return not lead.says_any("fails", "supposes", "asks_first", "not_yet")


def _rest_of_request(asked: Phrase) -> list[Phrase]:
    """The sentences after it in its turn, last first, unless they turn to something else."""
    rest: list[Phrase] = []
    for each in asked.turn.sentences[asked.turn.sentences.index(asked) + 1 :]:
        if naming.wanted(each) or each.says("aside"):
            break
        rest.insert(0, each)
    return rest


def _line(
    told: Sequence[Phrase], talk: Sequence[Phrase], name: Phrase, journey: journeys.Journey | None
) -> Item | None:
    """What was booked, and the details that were settled last."""
    turn = told[0].turn
    terms = {kind: term for kind, term in _terms([*told, *talk]).items() if not term.says("is_limit")}
    if "length" in terms and "clock" in terms and terms["clock"].turn is not turn:
        del terms["clock"]
    if journey:
        if "length" in terms or not journey.route:
            return None  # Nights are not booked on a train, and a number alone tells nothing.
        about, drawn_on = journey.text, journey.sources
        extras = [*(terms[kind] for kind in ("day", "party") if kind in terms), *journey.times]
    else:
        shown = naming.shown(name, [*reversed(turn.sentences), *talk])
        if naming.is_number(shown) and not any(each.says("orders") for each in told):
            return None
        about, drawn_on = shown.text, (shown.turn.id,)
        extras = [term for kind, term in terms.items() if not shown.says(kind)]
    kind = "ordered" if any(each.says("orders") for each in told) else "booked"
    text = form(kind, name.language).format(about)
    if extras:
        text = aside(text, form("comma", name.language).join(each.text for each in extras))
    sources = (talk[0].turn.id, turn.id, *drawn_on, *(each.turn.id for each in extras))
    return Item(text, tuple(dict.fromkeys(sources)))


def _terms(talk: Sequence[Phrase]) -> dict[str, Phrase]:
    """The last word on each detail. One that the assistant questioned after that is left out."""
    terms: dict[str, Phrase | None] = {}
    for sentence in talk:
        is_settled = sentence.turn.by_user or _confirms(sentence)
        if not is_settled and not fails(sentence.turn):
            continue
        for kind in sorted(details.kinds(sentence) - {"money"}):
            values = details.values(sentence, kind)
            terms.setdefault(kind, sentence.part(values[0]) if is_settled and len(values) == 1 else None)
    return {kind: term for kind, term in sorted(terms.items()) if term}
