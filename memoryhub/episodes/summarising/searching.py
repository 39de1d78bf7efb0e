"""While the assistant looks something up, most of what is said only steers the search."""

from memoryhub.episodes.summarising import naming
from memoryhub.episodes.summarising.dialogue import Phrase, Turn

_LOOK_BACK = 12
_SIGNS = 2
_NAME_WORDS = 2  # that a phrase must share with an offer, where no name in it is made out


def is_on(turn: Turn) -> bool:
    """Whether the person has lately asked for something to be found, or is given listings."""
    return has_listings(turn) or any(
        each.by_user and each.says("seeks") for each in (turn, *turn.earlier(_LOOK_BACK))
    )


def has_listings(turn: Turn) -> bool:
    """Whether the assistant is serving as a directory. One request, or one address, does not show that."""
    last = turn
    for _ in range(_LOOK_BACK):
        last = last.after or last
    around = (last, *last.earlier(last.index - turn.index + _LOOK_BACK))
    return sum(bool(each.says("seeks" if each.by_user else "listing")) for each in around) >= _SIGNS


def picks_a_result(phrase: Phrase) -> bool:
    """Whether it chooses something that the assistant put forward, and not only a kind of thing."""
    if phrase.says("announces") and not has_listings(phrase.turn):
        return True
    if phrase.says_any("any_such", "attribute") or naming.wanted(phrase):
        return False
    told = [each for turn in phrase.turn.earlier(_LOOK_BACK) if not turn.by_user for each in turn.sentences]
    if any(name.words <= phrase.words for each in told for name in naming.names(each)):
        return True
    words = phrase.words_besides("filler", "decided")
    least = 1 if phrase.says("decided") and phrase.language.spaced else _NAME_WORDS
    is_shared = any(len(words & each.words) >= least for each in told if not each.says("question"))
    return is_shared and phrase.says_any("decided", "leaning")


def is_part_of_it(step: Phrase) -> bool:
    """ "I need to be there by six" says what to look for. Nobody has to do it after the talk."""
    turn = step.turn
    if not turn.by_user:
        return has_listings(turn) and not (step.says_any("reminder", "promise") and step.says("deadline"))
    if step.says("asks_reminder"):
        return False
    if step.says("asks_assistant"):
        return bool(turn.after)
    if has_listings(turn):
        is_dated_errand = step.says("action") and step.says("soon") and not step.says("pointer")
        return not is_dated_errand or bool(turn.says("searches") or turn.says("question"))
    if not turn.after:
        return False
    if turn.says("seeks"):
        return not (step.says("task") and step.says("action") and step.says("soon"))
    is_errand = step.says_any("action", "delegated", "soon") and step.words_besides("action", "filler")
    return is_on(turn) and not is_errand
