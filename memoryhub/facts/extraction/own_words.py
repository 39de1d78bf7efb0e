"""The sentences of a message that its writer says in earnest, each with what the reader makes of it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from memoryhub.facts.extraction.source import Sentence, read_sentence, without_quoted_speech
from memoryhub.facts.extraction.wrappers import unwrapped
from memoryhub.inference.reader import Judged, Reader
from memoryhub.inference.reader.passages import at_either_end
from memoryhub.language import language_of, sentences
from memoryhub.language.clauses import asks
from memoryhub.language.cues import load_cues

_MOST_PIECES = 50
MAX_SENTENCE = 1200

_OWN = 0.5
_OWN_WHEN_PLAIN = 0.1
_LONGEST_PLAIN = 400
_OPENS_WITH_A_COLON = re.compile(r"^([^\n:：]{1,24})[:：]", re.MULTILINE)
_ENDS_A_PASTE = re.compile(r"""[\n"”」’']""")
_SETS_APART = re.compile(r"""[\n:："“「]""")
_OWN_AFTER_A_CUE = 0.95  # after "translate:" or "imagine"
_GAME_STARTS, _GAME_ENDS = 0.7, 0.4  # A game that is wrongly thought to be on loses facts.


@dataclass(frozen=True)
class Said:
    """One sentence. `pieces` are what the patterns read of it: all but any quoted speech."""

    text: str
    pieces: list[Sentence]
    judged: Judged | None  # None without a reader


@dataclass(frozen=True)
class OwnWords:
    text: str  # the message without its wrappers, which `Judged` points into
    said: list[Said]
    game: bool | None = None  # True if it starts a role-play or the like, and False if it ends one

    @property
    def pieces(self) -> list[Sentence]:
        return [piece for each in self.said for piece in each.pieces]


def own_words(message: str, previous: str = "", reader: Reader | None = None) -> OwnWords:
    text = unwrapped(message)
    shown = _OPENS_WITH_A_COLON.sub(_comma_after_a_lead_in, text)
    judged = {(each.start, each.end): each for each in reader.read(shown, previous)} if reader else {}
    if _is_plain(shown):
        judged = {span: _as_own(each) for span, each in judged.items()}
    else:
        judged = dict(zip(judged, _with_pastes_whole(text, judged.values()), strict=True))
    spans = list(judged) if reader else at_either_end(sentences(text))
    said: list[Said] = []
    game, least_own = None, _OWN
    for span, pieces in zip(spans, _pieces(text, spans), strict=True):
        one = Said(text[span[0] : span[1]], pieces, judged.get(span))
        if one.judged and one.judged.chances.game_starts >= _GAME_STARTS:
            return OwnWords(text, said, game=True)
        if one.judged and one.judged.chances.game_ends >= _GAME_ENDS:
            game = False
        if jokes := [found for piece in pieces if (found := piece.grammar.cues["joke"].search(piece.text))]:
            said = said if jokes[0].start() else said[:-1]
        elif (opening := _before_fiction(pieces)) is not None:
            said.append(Said(" ".join(piece.original for piece in opening), opening, one.judged))
            if reader is None:
                break
            least_own = _OWN_AFTER_A_CUE
        elif one.judged is None or one.judged.chances.own >= least_own:
            said.append(one)
    return OwnWords(text, said, game)


def _comma_after_a_lead_in(found: re.Match[str]) -> str:
    """To the reader a colon suggests pasted text, which after "big news:" it is not."""
    is_lead_in = load_cues("statements", language_of(found[1]))["lead_in"].fullmatch(found[1].strip())
    return f"{found[1]}," if is_lead_in else found[0]


def _is_plain(text: str) -> bool:
    """Pasted text comes with a request, a colon, quote marks or lines of its own."""
    if len(text) > _LONGEST_PLAIN or _SETS_APART.search(text.strip()):
        return False
    return not any(asks(text[start:end]) for start, end in sentences(text))


def _with_pastes_whole(text: str, judged: Iterable[Judged]) -> Iterator[Judged]:
    """Pasted text runs on to the end of its line or its closing quote mark, however personal it sounds."""
    pasted, end = 0, 0
    for each in judged:
        if _ENDS_A_PASTE.search(text, max(0, end - 1), each.start):
            pasted = 0
        if pasted > 1 or (pasted and each.chances.own < _OWN_AFTER_A_CUE):
            each = replace(each, chances=each.chances._replace(own=0.0))
        pasted, end = (pasted + 1 if each.chances.own < _OWN else 0), each.end
        yield each


def _as_own(judged: Judged) -> Judged:
    """The chances given that the words are the person's own, unless the reader is sure that they are not."""
    chances = judged.chances
    if chances.own < _OWN_WHEN_PLAIN:
        return judged
    telling = ("own", "worth_keeping", "lasting", "event", "plan", "about_others")
    given = {name: min(1.0, getattr(chances, name) / chances.own) for name in telling}
    return replace(judged, chances=chances._replace(**given))


def _pieces(text: str, spans: list[tuple[int, int]]) -> list[list[Sentence]]:
    bare, starts = without_quoted_speech(text), [start for start, _ in spans]
    found: list[list[Sentence]] = [[] for _ in spans]
    for start, end in sentences(bare):
        place = bisect_right(starts, start) - 1
        if place >= 0 and start < spans[place][1] and len(found[place]) < _MOST_PIECES:
            found[place].append(read_sentence(bare[start : min(end, start + MAX_SENTENCE)]))
    return found


def _before_fiction(pieces: list[Sentence]) -> list[Sentence] | None:
    """If a story or a text to work on begins in the sentence, what stands before it."""
    for place, piece in enumerate(pieces):
        if fiction := piece.grammar.cues["fiction"].search(piece.text):
            return [*pieces[:place], read_sentence(piece.as_sent(0, fiction.start()))]
    return None
