"""Finds why a choice was made. A remark that only stands near a choice is not its reason."""

from collections.abc import Sequence

from memoryhub.episodes.summarising.dialogue import Phrase, Turn, form, joined, tidy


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
    """The reason outside the deciding sentence, and its turn. `taken` sentences do another job."""
    beside = [each for each in choice.turn.sentences if each not in taken and _is_statement(each)]
    found = (
        [each for each in beside if _explains(each, choice)][:2]
        or _given_after(choice.turn)
        or _led_to(choice)
    )
    return (joined(found), (found[0].turn.id,)) if found else ("", ())


def _explains(sentence: Phrase, choice: Phrase) -> bool:
    because = sentence.says("because")
    if because and because.start() < 8:
        return True
    is_about_it = sentence.says("goes_on") or sentence.words & choice.words_besides("decided")
    return bool(is_about_it and sentence.says("merit"))


def _is_statement(sentence: Phrase) -> bool:
    if sentence.says_any("question", "small_talk", "accepts", "aside", "searches", "pleasantry"):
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
    told = advice.before.sentences
    is_followed = advice.sentences[0].words & choice.words_besides("decided")
    return told if is_followed and len(told) == 1 and _is_statement(told[0]) else []
