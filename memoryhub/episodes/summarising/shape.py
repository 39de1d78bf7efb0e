"""What the shape of a conversation shows when its wording does not.

Asking for advice has a usual course: options are weighed, the person settles on one, and talk turns from
which to how. A choice such as "half and half feels safest" has no telling word, but it has a place.
"""

from collections.abc import Mapping, Sequence

from memoryhub.episodes.summarising.dialogue import Phrase, Turn

_TERSE = 1.5  # the longest terse turn, in short answers
_BRISK = 0.6  # the share of the person's turns that are terse
_OPTIONS_LAST = 12  # turns for which an option stays on the table
_ENOUGH_SIGNS = 2
_BRIEF_ADVICE = 3  # sentences; a longer answer is a how-to, not a list of errands
_NO_CHOICE = ("question", "hedge", "small_talk", "pleasantry", "pitfall")
_NO_STEP = ("question", "supposes", "small_talk", "pleasantry", "unsettled", "reassures")


def is_terse(turn: Turn) -> bool:
    """Only a short turn counts as a choice without a cue: a long one may name an option by chance."""
    return sum(len(each.text) / each.language.longest["short_answer"] for each in turn.sentences) <= _TERSE


def is_brisk(turns: Sequence[Turn]) -> bool:
    """Whether the person is getting something done rather than telling stories."""
    terse = [is_terse(turn) for turn in turns if turn.by_user]
    return len(terse) > 1 and sum(terse) >= _BRISK * len(terse) and any(_advises(turn) for turn in turns)


def agrees(turn: Turn) -> bool:
    return bool(turn.says("assent"))


def options(turn: Turn) -> frozenset[str]:
    """The words of what is on the table, if a choice is being weighed at all."""
    earlier = list(turn.earlier(_OPTIONS_LAST))
    if not any(each.says("weighs") for each in earlier):
        return frozenset()
    return frozenset().union(*(each.words for each in earlier if each.says("offer") or each.says("weighs")))


def names_option(phrase: Phrase) -> bool:
    pointer = phrase.says("points_back")
    return bool(pointer and pointer["ordinal"]) or bool(phrase.words & options(phrase.turn))


def states_choice(sentence: Phrase) -> bool:
    return bool(sentence.words) and not any(map(sentence.says, _NO_CHOICE))


def turning_point(turns: Sequence[Turn], kinds: Mapping[Turn, str]) -> Turn | None:
    """The person's turn at which talk moves from which to how. `kinds` has each turn's first move."""
    if not is_brisk(turns):
        return None
    first_step = next((turn.index for turn in turns if kinds.get(turn) == "todos"), None)
    scored = [
        (_signs_of_choice(turn, first_step), turn.index)
        for turn in turns[2 : None if first_step is None else first_step + 1]
        if turn.by_user and is_terse(turn) and not turn.says("unsettled") and not turn.says("hedge")
        if any(map(states_choice, turn.sentences)) and any(map(_advises, turn.earlier(_OPTIONS_LAST)))
    ]
    signs, index = max(scored, default=(0, 0))
    return turns[index] if signs >= _ENOUGH_SIGNS else None


def is_next_step(sentence: Phrase) -> bool:
    """Once the matter is settled, far weaker wording is enough to make a to-do."""
    if any(map(sentence.says, _NO_STEP)) or not sentence.words:
        return False
    if sentence.says("pitfall") and sentence.says("past"):
        return False
    if sentence.turn.by_user:
        return any(clause.says("step") and not clause.says("past") for clause in sentence.clauses())
    return len(sentence.turn.sentences) <= _BRIEF_ADVICE and bool(sentence.says("advised_step"))


def _advises(turn: Turn) -> bool:
    return bool(turn.says("weighs") or (not turn.by_user and (turn.says("offer") or turn.says("proposal"))))


def _signs_of_choice(turn: Turn, first_step: int | None) -> int:
    before, after = turn.before, turn.after
    clauses = [clause for sentence in turn.sentences for clause in sentence.clauses()]
    reply = after.sentences[0] if after and not after.by_user else None
    asked_choice = turn.prompt and turn.prompt.says("asks_choice")
    signs = [
        any(map(names_option, turn.sentences)),
        any(clause.says("leaning") or clause.says("command") for clause in clauses),
        agrees(turn) or turn.says("reversal") or turn.says("because"),
        before and not before.by_user and (asked_choice or (not turn.prompt and before.index > 1)),
        before and not turn.prompt and _advises(before),
        reply and (reply.says("acknowledges") or reply.says("either_or") or is_next_step(reply)),
        first_step is not None and first_step - turn.index == 1,
    ]
    against = [
        turn.prompt and not asked_choice,  # It answers a question of fact.
        turn.says("describes"),
        all(clause.says("past") for clause in clauses),
        turn.index == first_step,
        reply and not is_next_step(reply) and (reply.says("consequence") or reply.says("lists")),
    ]
    return sum(map(bool, signs)) - sum(map(bool, against))
