"""While the assistant looks something up, most of what the person says only steers the search."""

from memoryhub.episodes.summarising import naming
from memoryhub.episodes.summarising.dialogue import Phrase, Turn

_LOOK_BACK = 12
_NAME_WORDS = 2  # that a phrase must share with an offer, where no name in it is made out


def is_on(turn: Turn) -> bool:
    """Whether the person has lately asked for something to be found."""
    return any(each.by_user and each.says("seeks") for each in (turn, *turn.earlier(_LOOK_BACK)))


def names_a_result(phrase: Phrase) -> bool:
    """Whether it repeats the name of something that the assistant put forward."""
    told = [each for turn in phrase.turn.earlier(_LOOK_BACK) if not turn.by_user for each in turn.sentences]
    if any(name.words <= phrase.words for each in told for name in naming.names(each)):
        return True
    words = phrase.words_besides("attribute", "filler", "decided")
    least = 1 if phrase.says("decided") and phrase.language.spaced else _NAME_WORDS
    return any(len(words & each.words) >= least for each in told if not each.says("question"))


def is_condition(step: Phrase) -> bool:
    """ "I need to be there by six" says what to look for. Nobody has to do it after the talk."""
    turn = step.turn
    if not turn.by_user or not turn.after or step.says("asks_reminder"):
        return False
    if step.says("asks_assistant"):
        return True
    if turn.says("seeks"):
        return not (step.says("task") and step.says("action") and step.says("soon"))
    is_errand = step.says_any("action", "delegated", "soon") and step.words_besides("action", "filler")
    return is_on(turn) and not is_errand
