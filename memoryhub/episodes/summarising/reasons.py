"""What a decision chose, when it only points, and why."""

import re
from collections.abc import Sequence

from memoryhub.episodes.summarising.dialogue import Phrase, Turn, form, joined, tidy
from memoryhub.language.cues import language_file

_LOOK_BACK = 8
_SEPARATOR = re.compile(r",? or |, |; |、|，?还是|，?或者?|；|，也可以")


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
