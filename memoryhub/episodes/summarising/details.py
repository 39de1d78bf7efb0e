"""The dates, times and amounts in a phrase. They can change while the choice itself stands."""

import re
from collections.abc import Collection, Iterator

from memoryhub.episodes.summarising.dialogue import Phrase, tidy

_KINDS = ("day", "clock", "party", "length", "money")  # each is a cue


def found(phrase: Phrase) -> Iterator[tuple[str, re.Match[str]]]:
    return ((kind, match) for kind in _KINDS for match in phrase.all(kind))


def kinds(phrase: Phrase) -> set[str]:
    return {kind for kind in _KINDS if phrase.says(kind)}


def values(phrase: Phrase, kind: str) -> list[str]:
    """Without the word that leads to each, so that "on Friday" and "Friday" are the same."""
    texts = (phrase.part(match[0]) for match in phrase.all(kind))
    return [each.text[lead.end() :] if (lead := each.says("leads_to")) else each.text for each in texts]


def without(phrase: Phrase, unwanted: Collection[str]) -> str:
    cut = {at for kind, match in found(phrase) if kind in unwanted for at in range(*match.span())}
    if not cut:
        return phrase.text
    text = "".join(letter for at, letter in enumerate(phrase.text) if at not in cut)
    text = re.sub(r"(?<=[(（])[,，、 ]+|[,，、 ]+(?=[,，、.。!?)）])", "", text)
    return tidy(re.sub(r" ?[(（][)）]", "", text))
