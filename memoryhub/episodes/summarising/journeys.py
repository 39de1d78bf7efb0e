"""Says what a train or flight number stands for: from where to where it goes, and when."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoryhub.episodes.summarising import details, naming
from memoryhub.episodes.summarising.dialogue import Phrase, Turn, form

_LOOK_BACK = 24
_LONGEST_PLACE = 3  # words


@dataclass(frozen=True, slots=True)
class Journey:
    text: str  # "train TR4594 from Ely to Cambridge"
    route: str  # "from Ely to Cambridge", or "" if neither place was said
    times: list[Phrase]  # "departs 11:29"
    sources: tuple[str, ...]


def journey(number: Phrase, latest: Phrase) -> Journey | None:
    """None if the number is not a vehicle's. `latest` is the sentence that books or chooses it."""
    talk = _about_travel(latest)
    vehicles = [each.part(cue["vehicle"].lower()) for each in talk if (cue := each.says("vehicle"))]
    if not vehicles:
        return None
    places = {end: place for end in ("origin", "destination") if (place := _place(talk, end))}
    if len({place.text.lower() for place in places.values()}) < len(places):
        places = {}  # One of the two was misheard, and there is no telling which.
    language = number.language
    route = form("joiner", language).join(form(end, language).format(at.text) for end, at in places.items())
    text = form("journey", language).format(vehicle=vehicles[0].text, number=number.text, route=route)
    times = _times(number, talk)
    sources = tuple(each.turn.id for each in (number, vehicles[0], *places.values(), *times))
    return Journey(text.strip(), route, times, sources)


def _about_travel(latest: Phrase) -> list[Phrase]:
    """Nearest first, from the turn that first spoke of a vehicle since another one was booked."""
    turns: list[Turn] = []
    for turn in (latest.turn, *latest.turn.earlier(_LOOK_BACK)):
        is_booked = turn is not latest.turn and not turn.by_user and turn.says("confirms")
        asked = [each for later in turns if later.by_user for each in later.sentences]
        is_swap = any(each.says_any("instead", "rejected") for each in asked)
        if is_booked and any(each.says("vehicle") for each in asked):
            has_route = any(each.says_any("origin", "destination") for each in asked)
            if has_route or not is_swap:  # "Book the earlier flight instead" keeps the route.
                break
        turns.append(turn)
    while turns and not turns[-1].says("vehicle"):
        turns.pop()
    return [each for turn in turns for each in reversed(turn.sentences)]


def _place(talk: Sequence[Phrase], end: str) -> Phrase | None:
    """The last that was said. The assistant's questions only guess at one."""
    for sentence in talk:
        if not sentence.turn.by_user and sentence.says_any("question", "fails"):
            continue
        for lead in sentence.all(end):
            rest = sentence.part(sentence.text[lead.end() :])
            stop = rest.says("place_ends")
            place = naming.leading(rest.part(rest.text[: stop.start() if stop else None]))
            is_short = len(place.text) > 1 and len(place.text.split()) <= _LONGEST_PLACE
            if is_short and place.words and not place.says_any("not_a_place", "attribute"):
                return place
    return None


def _times(number: Phrase, talk: Sequence[Phrase]) -> list[Phrase]:
    """Only those that the assistant gave with the number. The ones that were asked for are limits."""
    times: dict[str, Phrase] = {}
    for sentence in talk:
        if sentence.turn.by_user or [name.text for name in naming.names(sentence)] != [number.text]:
            continue
        rest = sentence.part(sentence.text.partition(number.text)[2])
        for kind in ("departs", "arrives"):
            if (cue := rest.says(kind)) and len(details.values(rest.part(cue[0]), "clock")) == 1:
                times.setdefault(kind, rest.part(form(kind, rest.language).format(cue["time"])))
    return [times[kind] for kind in ("departs", "arrives") if kind in times]
