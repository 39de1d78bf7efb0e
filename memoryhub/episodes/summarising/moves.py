"""What each clause does in the conversation: decide, take on a to-do, or leave something open.

Wording is the first evidence, and the order of turns the second. People weigh options, settle on one, and
then talk about how to do it, so "half and half feels safest" is known for a choice by where it is said.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memoryhub.episodes.summarising.dialogue import Phrase, Turn, split_reason
from memoryhub.language.search_words import myself

_TERSE = 1.5  # the longest terse turn, in short answers
_BRISK = 0.6  # the share of the person's turns that are terse
_OPTIONS_LAST = 12  # turns for which an option stays on the table
_ENOUGH_SIGNS = 2
_BRIEF_ADVICE = 3  # sentences; a longer answer is a how-to, not a list of errands
_NO_CHOICE = ("question", "hedge", "small_talk", "pleasantry", "pitfall")
_NO_STEP = ("question", "supposes", "small_talk", "pleasantry", "unsettled", "reassures")
DECISION, TODO, OPEN = "decisions", "todos", "open_questions"
_MOST_ADVICE = 3  # to-dos taken from one turn of the assistant
_EARLY = 4
_CLOSING = 3


def is_terse(turn: Turn) -> bool:
    """Only a short turn counts as a choice without a cue: a long one may name an option by chance."""
    return sum(len(each.text) / each.language.longest["short_answer"] for each in turn.sentences) <= _TERSE


def is_brisk(turns: Sequence[Turn]) -> bool:
    """Whether the person is getting something done rather than telling stories."""
    terse = [is_terse(turn) for turn in turns if turn.by_user]
    return len(terse) > 1 and sum(terse) >= _BRISK * len(terse) and any(_advises(turn) for turn in turns)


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
        turn.says("assent") or turn.says("reversal") or turn.says("because"),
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


@dataclass(frozen=True, slots=True)
class Move:
    kind: str
    phrase: Phrase  # the clause with the cue, and the plain clauses around it
    sentence: Phrase

    @property
    def turn(self) -> Turn:
        return self.phrase.turn


def moves(turns: Sequence[Turn]) -> list[Move]:
    """Wording is read first. If that finds no choice, the shape of the conversation may show one."""
    found = _in_order(turns, None)
    if any(move.kind == DECISION for move in found):
        return found
    choice = turning_point(turns, {move.turn: move.kind for move in reversed(found)})
    return _in_order(turns, choice) if choice else found


def _in_order(turns: Sequence[Turn], choice: Turn | None) -> list[Move]:
    found: list[Move] = []
    decided, brisk = False, is_brisk(turns)
    for turn in turns:
        # Before anything is settled, the assistant's advice is one option among others.
        settled = decided or turn.index >= len(turns) - _CLOSING
        made = [move for sentence in turn.sentences for move in _moves_in(sentence, settled)]
        made += _implied(turn, made, decided)
        if turn is choice:
            made += [Move(DECISION, each, each) for each in _unclaimed(turn, made) if states_choice(each)][
                -2:
            ]
        elif brisk and settled and turn.index > 1 and all(move.kind == TODO for move in made):
            made += [Move(TODO, each, each) for each in _unclaimed(turn, made) if is_next_step(each)]
        decided = decided or any(move.kind == DECISION for move in made)
        found += made if turn.by_user else made[:_MOST_ADVICE]
    return found


def _unclaimed(turn: Turn, made: Sequence[Move]) -> list[Phrase]:
    return [each for each in turn.sentences if all(move.sentence is not each for move in made)]


def _moves_in(sentence: Phrase, settled: bool) -> Iterator[Move]:
    groups: list[tuple[str | None, str]] = []
    for clause in sentence.clauses():
        kind = _user_move(clause, sentence) if sentence.turn.by_user else _advice(clause, sentence, settled)
        if groups and not _starts_anew(groups[-1][0], kind, clause):
            groups[-1] = (groups[-1][0] or kind, groups[-1][1] + clause.text)
        else:
            groups.append((kind, clause.text))
    return (Move(kind, sentence.part(text), sentence) for kind, text in groups if kind)


def _starts_anew(current: str | None, kind: str | None, clause: Phrase) -> bool:
    if current is None or kind is None:
        return False
    if current == kind == TODO:
        return clause.turn.by_user and bool(
            clause.says("task") or clause.says("delegated") or clause.says("when")
        )
    if (current, kind) == (DECISION, TODO) and clause.language.step_joins_choice:
        names_speaker = myself(clause.language, possessive=False) in clause.text
        return bool(clause.says("task") or clause.says("delegated") or names_speaker or clause.says("soon"))
    return current != kind


def _user_move(clause: Phrase, sentence: Phrase) -> str | None:
    if clause.says("pleasantry"):
        return None
    if clause.says("unsettled"):
        return OPEN
    if clause.says("question") or (sentence.says("question") and sentence.says("asks_first")):
        return TODO if clause.says("asks_reminder") else None
    if clause.turn.index == 0 and clause.turn.after and not clause.says("announces"):
        return TODO if clause.says("asks_reminder") else None  # The opening states the goal.
    hedged = _is_hedged(clause) or sentence.says("supposes")
    if clause.says("decided") and not hedged and not _is_errand(clause):
        return DECISION
    if _is_todo(clause):
        return None if hedged and not (clause.says("when") and clause.says("task")) else TODO
    return DECISION if not hedged and _leans_to_an_option(clause) else None


def _is_hedged(clause: Phrase) -> bool:
    """A doubt in the reason does not weaken the choice: "monthly, because I might move"."""
    return bool(clause.part(split_reason(clause)[0]).says("hedge"))


def _leans_to_an_option(clause: Phrase) -> bool:
    """Wording that chooses only where there is something to choose from."""
    turn = clause.turn
    if clause.says("proposes"):
        return bool(options(turn)) and (is_terse(turn) or names_option(clause))
    if not clause.says("leaning"):
        return False
    advised = turn.before and not turn.before.by_user and (options(turn) or turn.before.says("offer"))
    return names_option(clause) or bool(advised and turn.says("assent") and is_terse(turn))


def _is_errand(clause: Phrase) -> bool:
    """ "Then I'll ring them tomorrow" sounds like a choice, but is a thing to do."""
    return bool(clause.says("soon") and clause.says("intends") and not clause.says("chooses"))


def _is_todo(clause: Phrase) -> bool:
    if clause.says("past") and not clause.says("delegated"):
        return False
    if clause.says("adds_errand"):
        return True
    prefers = clause.says("leaning") and not clause.says("soon")
    if prefers and (names_option(clause) or clause.says("concludes")):
        return False
    if clause.says("task") or clause.says("delegated"):
        return not _is_circumstance(clause)
    return bool(clause.says("when") and clause.says("intends")) and not _is_circumstance(clause)


def _is_circumstance(clause: Phrase) -> bool:
    """While options are still being weighed, "I have to keep fit" is a reason, not a to-do."""
    reply = clause.turn.after
    if not reply or reply.by_user or clause.says("asks_reminder") or clause.says("soon"):
        return False
    weighs = reply.sentences[0].says("consequence") or reply.says("lists")
    return bool(weighs and clause.turn.index <= _EARLY)


def _advice(clause: Phrase, sentence: Phrase, settled: bool) -> str | None:
    if sentence.says("question") or sentence.says("supposes") or clause.says("pleasantry"):
        return None
    if clause.says("promise"):
        return TODO
    reply = clause.turn.after
    taken_up = bool(reply and reply.by_user and reply.says("commits"))
    if clause.says("reminder") and (settled or taken_up or clause.says("when")):
        return TODO
    if clause.says("optional") or not (settled or taken_up):
        return None
    dated = clause.says("imperative") and (clause.says("when") or taken_up)
    return TODO if dated or clause.says("errand") else None


def _implied(turn: Turn, made: Sequence[Move], decided: bool) -> list[Move]:
    """Moves that no cue marks, and that show only in their place in the conversation."""
    if not turn.by_user or turn.index == 0:
        return []
    free = _unclaimed(turn, made)
    kinds = {move.kind for move in made}
    if OPEN not in kinds and (asked := turn.says("question")) and asked in free and _goes_unanswered(turn):
        return [Move(OPEN, asked, asked)]
    if kinds & {DECISION, OPEN}:
        return []
    choice = next((each for each in free if _is_bare_choice(each, decided)), None)
    return [Move(DECISION, choice, choice)] if choice else []


def _goes_unanswered(turn: Turn) -> bool:
    if turn.after is None:
        return not any(turn.sentences[-1].says(cue) for cue in ("small_talk", "chat"))
    return not turn.after.by_user and bool(turn.after.says("cannot_answer"))


def _is_bare_choice(sentence: Phrase, decided: bool) -> bool:
    turn = sentence.turn
    if any(sentence.says(cue) for cue in ("question", "hedge", "rejected", "past", "pitfall")):
        return False
    if sentence.says("accepts"):
        offer = turn.before.says("proposal") if turn.before and not turn.before.by_user else None
        return bool(offer and len(turn.sentences) == 1 and offer.says("question") and not decided)
    if sentence.says("pleasantry") or (not is_terse(turn) and not sentence.says("command")):
        return False
    if (
        not sentence.words
        or sentence.says("small_talk")
        or len(sentence.text) > sentence.language.longest["short_answer"]
    ):
        return False
    follows_up = turn.prompt and turn.before and turn.before.sentences[0].says("acknowledges")
    if (decided or follows_up) and turn.prompt and turn.before and turn.before.says("either_or"):
        return bool(sentence.words & turn.before.words or turn.prompt.says("asks_choice"))
    if turn.prompt and turn.prompt.says("asks_choice"):
        return bool(options(turn)) and (sentence is turn.sentences[0] or names_option(sentence))
    if turn.prompt and not sentence.says("command"):
        return False  # It answers a question of fact.
    if not names_option(sentence) or sentence.says("describes"):
        return False
    if sentence.says("command") or turn.says("assent") or turn.says("retracts"):
        return True
    return not decided and _only_names(sentence)


def _only_names(sentence: Phrase) -> bool:
    return sentence.words <= options(sentence.turn) and sentence is sentence.turn.sentences[0]
