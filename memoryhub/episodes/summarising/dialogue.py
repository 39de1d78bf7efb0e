"""A task's turns cut into sentences and clauses, each of which knows what was said around it.

Also finds, in those surroundings, what a decision chose and why.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from memoryhub.core.outline import Said
from memoryhub.core.prompt import strip_recalled
from memoryhub.language import Language, language_of, sentences
from memoryhub.language.cues import language_file, load_cues
from memoryhub.language.topics import keywords

MAX_LINE = 240
_ENDS_OF_TURN = 3000  # A pasted document has its point at the start or the end.
_LONGEST_SENTENCE = 600
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LOOK_BACK = 8
_SEPARATOR = re.compile(r",? or |, |; |、|，?还是|，?或者?|；|，也可以")
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s|\d{1,2}、")
_DECORATION = re.compile(r"^(?:[-*•#>]+|\d{1,2}[.)、])\s+|\*\*")


@dataclass(eq=False)
class Phrase:
    """A sentence, or a clause of one."""

    text: str
    language: Language
    turn: "Turn"
    listed: bool = False  # an item of a bulleted or numbered list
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
        cuts = sorted({*cuts, *(cut.end() for cut in re.finditer(r"; | [—–-] ", self.text))})
        pieces = [self.text[a:b] for a, b in zip([0, *cuts], [*cuts, len(self.text)], strict=True)]
        return [self.part(piece) for piece in pieces if piece.strip()] if cuts else [self]

    def part(self, text: str) -> "Phrase":
        return Phrase(text, self.language, self.turn)


@dataclass(eq=False)
class Turn:
    id: str
    index: int
    by_user: bool
    before: "Turn | None" = None
    after: "Turn | None" = None
    sentences: list[Phrase] = field(default_factory=list)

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


def read(said: Sequence[Said]) -> list[Turn]:
    """The turns from the first in which the person says more than hello."""
    turns: list[Turn] = []
    for each in said:
        if each.role not in ("user", "assistant"):
            continue
        turn = Turn(each.id, len(turns), each.role == "user", before=turns[-1] if turns else None)
        turn.sentences = list(_sentences(each.text, turn))
        if turn.sentences and (turns or _opens(turn)):
            if turn.before:
                turn.before.after = turn
            turns.append(turn)
    return turns


def _opens(turn: Turn) -> bool:
    return turn.by_user and any(
        each.words and not each.says("small_talk") and not each.says("chat") for each in turn.sentences
    )


def _sentences(text: str, turn: Turn) -> Iterator[Phrase]:
    prose = _CODE.sub("\n", strip_recalled(text))
    if len(prose) > 2 * _ENDS_OF_TURN:
        prose = f"{prose[:_ENDS_OF_TURN]}\n{prose[-_ENDS_OF_TURN:]}"
    for start, end in sentences(prose):
        sentence = _DECORATION.sub("", prose[start:end])[:_LONGEST_SENTENCE]
        if any(character.isalnum() for character in sentence):
            yield Phrase(sentence, language_of(sentence), turn, listed=bool(_BULLET.match(prose, start)))


def form(name: str, language: Language) -> str:
    return language_file("episodes", language)["forms"][name]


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


def split_reason(phrase: Phrase) -> tuple[str, str]:
    """A sentence's choice, and the reason that it gives itself, if it gives one."""
    text = phrase.text
    if cue := phrase.says("therefore"):
        choice, more = split_reason(phrase.part(text[cue.end() :]))
        return choice, form("both", phrase.language).format(
            tidy(text[: cue.start()]), more
        ) if more else tidy(text[: cue.start()])
    cue = phrase.says("because")
    if cue and cue.start() > 3 and len(text) - cue.end() > 2:
        return tidy(text[: cue.start()]), tidy(text[cue.end() :])
    return tidy(text), ""


def reason_nearby(choice: Phrase, taken: Sequence[Phrase]) -> tuple[str, tuple[str, ...]]:
    """The best reason outside the deciding sentence, and its turn. `taken` sentences do another job."""
    turn = choice.turn
    beside = [each for each in turn.sentences if each not in taken and _is_statement(each)]
    stated = [each for each in beside if each.says("because")] or beside[:2]
    found = stated or _given_after(turn) or _led_to(choice) or _praised(choice)
    return (joined(found), (found[0].turn.id,)) if found else ("", ())


def pointed_at(choice: Phrase) -> Phrase | None:
    """The option that "the second one" or "let's do that" means."""
    pointer = choice.says("points_back")
    if pointer and pointer["ordinal"]:
        return _nth_option(choice.turn, pointer["ordinal"].lower(), choice)
    if label := choice.says("label"):
        return _labelled(choice.turn, label[0])
    before = choice.turn.before
    if before and not before.by_user and not choice.words_besides("decided", "accepts", "assent"):
        return before.says("proposal") or before.says("offer")
    return None


def _is_statement(sentence: Phrase) -> bool:
    if sentence.says("question") or sentence.says("small_talk") or sentence.says("accepts"):
        return False
    return len(sentence.words_besides("decided", "reversal")) >= 2


def _given_after(turn: Turn) -> list[Phrase]:
    """ "Why?" "Because it is cheaper." """
    asked = turn.after
    answer = asked.after if asked and not asked.by_user else asked
    if not answer or not answer.by_user:
        return []
    first = answer.sentences[0]
    cue = first.says("because")
    return [first] if (cue and cue.start() < 8) or (answer.prompt and answer.prompt.says("why")) else []


def _led_to(choice: Phrase) -> list[Phrase]:
    """ "Her knees are bad." "Then Yangzhou suits better." "Yangzhou it is." """
    advice = choice.turn.before
    if not advice or advice.by_user or not advice.before or not advice.before.by_user:
        return []
    if not advice.sentences[0].says("consequence") or advice.before.index == 0:
        return []
    return [each for each in advice.before.sentences if _is_statement(each)][:2]


def _praised(choice: Phrase) -> list[Phrase]:
    chosen = choice.words_besides("assent")
    for turn in choice.turn.earlier(_LOOK_BACK):
        for sentence in turn.sentences:
            if turn.index and sentence.words & chosen and sentence.says("merit") and _is_statement(sentence):
                return [] if sentence.says("lists") else [sentence]
    return []


def _nth_option(turn: Turn, ordinal: str, choice: Phrase) -> Phrase | None:
    index = language_file("episodes", choice.language)["ordinals"][ordinal]
    for earlier in turn.earlier(_LOOK_BACK):
        options = _options_in(earlier)
        if len(options) > max(1, index):
            return options[index]
    return None


def _options_in(turn: Turn) -> list[Phrase]:
    marked = [each for each in turn.sentences if each.listed or each.says("label")]
    if len(marked) > 1:
        return marked
    listing = turn.says("lists")
    if not listing:
        return []
    pieces = _SEPARATOR.split(re.split("[:：]", listing.text)[-1].rstrip(".。?？"))
    return [listing.part(piece) for piece in pieces if piece]


def _labelled(turn: Turn, label: str) -> Phrase | None:
    """Where "plan B" was first spelt out."""
    for earlier in reversed(list(turn.earlier(3 * _LOOK_BACK))):
        for sentence in earlier.sentences:
            marks = list(sentence.all("label"))
            for mark, end in zip(marks, [*(each.start() for each in marks[1:]), None], strict=False):
                described = sentence.part(tidy(sentence.text[mark.start() : end]))
                if _same(mark[0], label) and len(described.words_besides("label")) > 0:
                    return described
    return None


def _same(one: str, other: str) -> bool:
    return sorted(one.lower().replace(" ", "")) == sorted(other.lower().replace(" ", ""))
