"""Cuts a long text down to its start, its end and the parts that a query is about."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, zip_longest

from memoryhub.language import language_of
from memoryhub.language.tokens import ATTACHMENT_TOKENS, Counter
from memoryhub.language.topics import keywords
from memoryhub.shapes.opaque import Readable

_MOST_WORDS = 24
_MOST_MATCHES = 0.7  # of the limit; the start and the end have the rest
_WEAK_MATCH = 0.4  # of the best piece's score
_LONGEST_PIECE = 100  # tokens
_SHORTEST_PIECE = 12
_RECORD_END = re.compile(r"[}\]],\s*(?=[{\[\"])")
# Where else to cut, best first: between paragraphs, lines, sentences, clauses and words.
_CUTS = [re.compile(cut) for cut in (r"\n\s*\n", r"\n|\\n", r"[.!?]\s|[。！？；]", r"[,;，、]\s*", r"\s")]


def shortened(text: str, query: str, limit: int, count: Counter) -> str:
    """At most `limit` tokens, with a mark wherever something was left out. The mark itself always stays."""
    readable = Readable(text)
    gap = language_of(query or readable.text).data("shortening")["gap"]
    pieces = _pieces(readable.text, limit, count)

    def cost(part: str) -> int:
        files = sum(ord(sign) >= 0xF0000 for sign in part) if readable.text != text else 0
        return count(part) + files * ATTACHMENT_TOKENS

    gap_cost = count(gap.format(characters=len(text))) + 2
    chosen = _choose(pieces, _matches(pieces, query), limit, cost, gap_cost)
    # Pieces may cost more together than apart. The last to be chosen matter least.
    while (excess := cost(result := _joined(pieces, chosen, gap)) - limit) > 0 and chosen:
        while excess > 0 and chosen:
            excess -= max(1, cost(pieces[chosen.pop()]))
    return readable.restored(result)


def _pieces(text: str, limit: int, count: Counter) -> list[str]:
    """Small enough that a start, an end and a few matches fit the limit together."""
    middle = len(text) // 2
    sample = text[:300] + text[middle : middle + 300] + text[-300:]
    tokens = min(_LONGEST_PIECE, max(_SHORTEST_PIECE, limit // 8))
    longest = max(4, tokens * len(sample) // max(1, count(sample)))
    pieces, start = [], 0
    while start < len(text):
        end = _cut(text, start + longest // 4, start + longest)
        pieces.append(text[start:end])
        start = end
    return pieces


def _cut(text: str, earliest: int, latest: int) -> int:
    if latest + (latest - earliest) // 2 >= len(text):  # or the last piece would be tiny
        return len(text)
    if not _RECORD_END.search(text, earliest, latest):  # A record is worth a longer piece.
        further = _RECORD_END.search(text, earliest, 2 * latest - earliest)
        if further:
            return further.end()
    for pattern in (_RECORD_END, *_CUTS):
        if ends := [found.end() for found in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest


def _matches(pieces: Sequence[str], query: str) -> list[int]:
    """The pieces that hold the query's rarer words, best first. Each word's best piece comes early."""
    folded = [piece.lower() for piece in pieces]
    scores: dict[int, float] = {}
    holders = []
    for word in sorted(keywords(query), key=lambda word: (-len(word), word))[:_MOST_WORDS]:
        # A stem may end in a letter that its word lacks: "batteri".
        stem = word.removesuffix("i") or word
        places = [at for at, piece in enumerate(folded) if stem in piece and _has_word(piece, stem)]
        if places and len(places) * 2 <= len(pieces):
            holders.append(places)
            for at in places:
                scores[at] = scores.get(at, 0.0) + math.log(len(pieces) / len(places))
    ranked = sorted(scores, key=lambda at: -scores[at])
    strong = [at for at in ranked if scores[at] >= _WEAK_MATCH * scores[ranked[0]]]
    best_of_each = [max(places, key=scores.__getitem__) for places in sorted(holders, key=len)]
    return list(dict.fromkeys([*strong[:1], *best_of_each, *strong]))


def _has_word(piece: str, stem: str) -> bool:
    """A number must be whole: order 17 is not in 4170. A short word must begin one: "ann" in "planned"."""
    if stem.isdecimal():
        return re.search(rf"(?<!\d){stem}(?!\d)", piece) is not None
    if stem.isascii() and len(stem) <= 3:
        return re.search(rf"(?<![a-z]){re.escape(stem)}", piece) is not None
    return True


def _choose(pieces: Sequence[str], matches: Sequence[int], limit: int, cost: Counter, gap: int) -> list[int]:
    """The pieces to keep, those that matter most first."""
    chosen: dict[int, None] = {}
    spent = gap
    last = len(pieces) - 1

    def take(at: int, up_to: float) -> bool:
        nonlocal spent
        if at in chosen or not 0 <= at <= last:
            return True
        touches = at - 1 in chosen or at + 1 in chosen or at in (0, last)
        price = cost(pieces[at]) + (0 if touches else gap)
        if spent + price > up_to:
            return False
        chosen[at] = None
        spent += price
        return True

    for at in (0, last, *matches[:1]):
        take(at, limit)
    allowance = spent + (limit - spent) * _MOST_MATCHES
    for at in _with_neighbours(matches):
        if not take(at, allowance):
            break
    for at in _from_both_ends(len(pieces)):
        if not take(at, limit):
            break
    return list(chosen)


def _with_neighbours(matches: Sequence[int]) -> Iterator[int]:
    """A record or an answer often runs on past the piece that names it."""
    leading = matches[:3]
    yield from leading
    for step in (1, -1):
        yield from (at + step for at in leading)
    for at in matches[3:]:
        yield from (at, at + 1)


def _from_both_ends(length: int) -> Iterator[int]:
    """Two pieces from the start for each one from the end."""
    backwards = range(length - 1, length // 2, -1)
    return chain.from_iterable(zip_longest(range(0, length, 2), range(1, length, 2), backwards, fillvalue=0))


def _joined(pieces: Sequence[str], chosen: Sequence[int], gap: str) -> str:
    kept = set(chosen)
    stretches = []
    for is_kept, places in groupby(range(len(pieces)), key=kept.__contains__):
        stretch = "".join(pieces[at] for at in places)
        stretches.append(stretch.strip("\n") if is_kept else gap.format(characters=len(stretch)))
    return "\n".join(stretches)
