"""A task's turns cut into sentences and clauses, each of which knows what was said around it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from memoryhub.core.outline import Said
from memoryhub.core.prompt import strip_recalled
from memoryhub.episodes.summarising.reading import MOST_READINGS, Chances, Rationed
from memoryhub.language import Language, language_of, sentences
from memoryhub.language.cues import language_file, load_cues
from memoryhub.language.topics import keywords

MAX_LINE = 240
_ENDS_OF_TURN = 3000  # A pasted document has its point at the start or the end.
_LONGEST_SENTENCE = 600
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_OPENING = 4  # messages of a long task that the reader takes from its start. The rest are its last
_NOT_OWN = 0.3
_GAME = 0.7
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s|\d{1,2}、")
_DECORATION = re.compile(r"^(?:[-*•#>]+\s|\d{1,2}[.)]\s|\d{1,2}、)\s*|\*\*")


@dataclass(eq=False)
class Phrase:
    """A sentence, or a clause of one."""

    text: str
    language: Language
    turn: "Turn"
    listed: bool = False  # an item of a bulleted or numbered list
    chances: Chances | None = None  # the reader's, for the whole sentence
    in_list: bool = False  # such an item, a further sentence of one, or a line that is indented under it
    also_from: tuple[str, ...] = ()  # the other turns whose words it has, if it was put together
    _heard: dict[str, re.Match[str] | None] = field(default_factory=dict)

    def says(self, cue: str) -> re.Match[str] | None:
        if cue not in self._heard:
            self._heard[cue] = load_cues("episodes", self.language)[cue].search(self.text)
        return self._heard[cue]

    def all(self, cue: str) -> Iterator[re.Match[str]]:
        return load_cues("episodes", self.language)[cue].finditer(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return keywords(self.text)

    def words_besides(self, *cues: str) -> frozenset[str]:
        """What it is about, apart from the cues themselves."""
        text = self.text
        for cue in cues:
            text = load_cues("episodes", self.language)[cue].sub(" ", text)
        return keywords(text)

    def clauses(self) -> list["Phrase"]:
        """Pieces that join up to the whole sentence again."""
        cuts = [cut.end() for cut in self.all("clause")]
        cuts = sorted({*cuts, *(cut.end() for cut in re.finditer(r"; |(?<!\d) [—–-] ", self.text))})
        pieces = [self.text[a:b] for a, b in zip([0, *cuts], [*cuts, len(self.text)], strict=True)]
        return [self.part(piece) for piece in pieces if piece.strip()] if cuts else [self]

    def part(self, text: str, also_from: tuple[str, ...] = ()) -> "Phrase":
        return Phrase(text, self.language, self.turn, chances=self.chances, also_from=also_from)

    def says_any(self, *cues: str) -> bool:
        return any(map(self.says, cues))


@dataclass(eq=False)
class Turn:
    id: str
    index: int
    by_user: bool
    before: "Turn | None" = None
    after: "Turn | None" = None
    sentences: list[Phrase] = field(default_factory=list)  # without what was pasted or acted
    on_other_words: bool = False  # a reply to pasted or acted text, which it may repeat or play along with

    def says(self, cue: str) -> Phrase | None:
        """Its last sentence with that cue."""
        return next((sentence for sentence in reversed(self.sentences) if sentence.says(cue)), None)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset().union(*(sentence.words for sentence in self.sentences))

    def earlier(self, limit: int) -> Iterator["Turn"]:
        """The turns before it, nearest first."""
        turn = self.before
        while turn and self.index - turn.index <= limit:
            yield turn
            turn = turn.before

    @property
    def prompt(self) -> Phrase | None:
        """The other side's question that this turn answers."""
        other = self.before
        return other.says("question") if other and other.by_user != self.by_user else None


def read(said: Sequence[Said], reader: Rationed) -> list[Turn]:
    """The turns from the first in which the person says more than hello."""
    spoken = [each for each in said if each.role in ("user", "assistant") and each.text.strip()]
    persons = [each.id for each in spoken if each.role == "user"]
    for_reader = {*persons[:_OPENING], *persons[_OPENING - MOST_READINGS :]}
    turns: list[Turn] = []
    previous, acting, other_words = "", False, False
    for each in spoken:
        turn = Turn(each.id, len(turns), each.role == "user", before=turns[-1] if turns else None)
        prose = _prose(each.text)
        if turn.by_user:
            judged = reader.read(prose, previous) if each.id in for_reader and prose.strip() else None
            chances = {sentence.start: sentence.chances for sentence in judged or ()}
            written = list(_sentences(prose, turn, chances))
            turn.sentences, acting = _in_earnest(written, acting)
            previous, other_words = "", acting or len(turn.sentences) < len(written)
        else:
            turn.sentences = list(_sentences(prose, turn, {}))
            previous, turn.on_other_words = prose, other_words
        if turn.sentences and (turns or _opens(turn)):
            if turn.before:
                turn.before.after = turn
            turns.append(turn)
    return turns


def alone(text: str) -> Phrase:
    """A stored line, to be read for its cues."""
    return Phrase(text, language_of(text), Turn("", 0, by_user=True))


def _opens(turn: Turn) -> bool:
    return turn.by_user and any(
        each.words and not each.says_any("small_talk", "chat") for each in turn.sentences
    )


def _prose(text: str) -> str:
    prose = _CODE.sub("\n", strip_recalled(text))
    if len(prose) > 2 * _ENDS_OF_TURN:
        return f"{prose[:_ENDS_OF_TURN]}\n{prose[-_ENDS_OF_TURN:]}"
    return prose


def _sentences(prose: str, turn: Turn, chances: Mapping[int, Chances]) -> Iterator[Phrase]:
    for start, end in sentences(prose):
        sentence = _DECORATION.sub("", prose[start:end])[:_LONGEST_SENTENCE]
        line = prose.rfind("\n", 0, start) + 1
        if any(character.isalnum() for character in sentence) and not prose.startswith(">", line):
            listed = bool(_BULLET.match(prose, start))
            in_list = bool(_BULLET.match(prose, line)) or prose.startswith(("  ", "\t"), line)
            yield Phrase(sentence, language_of(sentence), turn, listed, chances.get(start), in_list)


def _in_earnest(written: Sequence[Phrase], acting: bool) -> tuple[list[Phrase], bool]:
    """The person's own sentences, and whether a game is going on after them."""
    own = []
    for sentence in written:
        chances = sentence.chances
        acting = acting and not (chances and chances.game_ends >= 0.5)
        if not acting and (handing := sentence.says("hands_over")):
            own.append(sentence.part(sentence.text[: handing.end()]))
            break
        if not acting and not (chances and chances.own < _NOT_OWN):
            own.append(sentence)
    starts = any(each.chances and each.chances.game_starts >= _GAME for each in written)
    return own, acting or starts


def form(name: str, language: Language) -> str:
    return language_file("episodes", language)["forms"][name]


def quoted(phrase: Phrase) -> str:
    return form("quote", phrase.language).format(tidy(phrase.text, MAX_LINE // 2 - 2).rstrip(".。!！"))


def joined(phrases: Sequence[Phrase]) -> str:
    return tidy(form("joiner", phrases[0].language).join(phrase.text for phrase in phrases))


def tidy(text: str, limit: int = MAX_LINE) -> str:
    """One line without a dangling conjunction, cut at a word if it is too long."""
    line = re.sub(
        r"(?:,? (?:and|but)|, (?:so|then|plus|though|although)|[,，;；:：—–-])$", "", " ".join(text.split())
    )
    line = line.strip(" ,，")
    if len(line) <= limit:
        return line
    return (re.sub(r"[A-Za-z0-9*@.-]+$", "", line[: limit - 1]).rstrip(" ,，") or line[: limit - 1]) + "…"


def aside(text: str, detail: str) -> str:
    """The text with what it refers to in brackets."""
    detail = tidy(detail, MAX_LINE // 2).rstrip(".。!！")
    return form("aside", language_of(text)).format(text=text.rstrip(".。!！"), detail=detail)
