"""What each clause does in the conversation: decide, take on a to-do, or leave something open."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memoryhub.rules.episodes.dialogue import Phrase, Turn
from memoryhub.rules.episodes.reasons import split_reason

DECISION, TODO, OPEN = "decisions", "todos", "open_questions"
_OPTIONS_LAST = 12  # turns for which an option stays on the table
_TERSE = 1.5
_MOST_ADVICE = 3  # to-dos taken from one turn of the assistant
_NO_CHOICE = ("question", "hedge", "past", "small_talk", "pleasantry")
_EARLY = 4
_CLOSING = 3
_ENOUGH_SIGNS = 2
_SHORT = {"en": 70, "zh": 22}  # characters in an answer that only names a choice


@dataclass(frozen=True, slots=True)
class Move:
    kind: str
    phrase: Phrase  # the clause with the cue, and the plain clauses around it
    sentence: Phrase

    @property
    def turn(self) -> Turn:
        return self.phrase.turn


def moves(turns: Sequence[Turn]) -> list[Move]:
    found: list[Move] = []
    decided = False
    for turn in turns:
        # Before anything is settled, the assistant's advice is one option among others.
        settled = decided or turn.index >= len(turns) - _CLOSING
        made = [move for sentence in turn.sentences for move in _moves_in(sentence, settled)]
        made = made if turn.by_user else made[:_MOST_ADVICE]
        made += _implied(turn, made, decided)
        decided = decided or any(move.kind == DECISION for move in made)
        found += made
    return (
        found
        if decided
        else sorted([*found, *_likely_choice(turns, found)], key=lambda move: move.turn.index)
    )


def _likely_choice(turns: Sequence[Turn], made: Sequence[Move]) -> list[Move]:
    """Options were weighed and no cue chose one: the turn at which talk moves from which to how."""
    first_todo = next((move.turn.index for move in made if move.kind == TODO), None)
    used = {move.sentence for move in made}
    candidates = [
        (_signs_of_choice(sentence, first_todo), turn.index, sentence)
        for turn in turns[1:]
        if turn.by_user and _is_terse(turn) and not turn.says("unsettled") and _options(turn)
        for sentence in turn.sentences
        if sentence not in used and not any(map(sentence.says, _NO_CHOICE))
    ]
    signs, _, best = max(candidates, key=lambda each: each[:2], default=(0, 0, None))
    return [Move(DECISION, best, best)] if best and signs >= _ENOUGH_SIGNS else []


def _is_terse(turn: Turn) -> bool:
    """A choice with no cue is made in few words. A long turn shares some with the options by chance."""
    return sum(len(each.text) / _SHORT[each.language] for each in turn.sentences) <= _TERSE


def _signs_of_choice(sentence: Phrase, first_todo: int | None) -> int:
    turn = sentence.turn
    signs = [
        _names_option(sentence),
        any(clause.says("leaning") or clause.says("command") for clause in sentence.clauses()),
        _agrees(turn) or turn.says("reversal"),
        turn.after and not turn.after.by_user and turn.after.sentences[0].says("acknowledges"),
        first_todo is not None and 0 <= first_todo - turn.index <= 1,
        turn.before and turn.before.says("proposal"),
        sentence.says("because"),
    ]
    if not any(signs[:2]):
        return 0
    answers_fact = turn.prompt and not turn.prompt.says("asks_choice")
    return sum(map(bool, signs)) - bool(answers_fact) - bool(sentence.says("describes"))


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
    if (current, kind) == (DECISION, TODO) and clause.language == "zh":  # "定酒店，周五下午办" is one choice.
        return bool(clause.says("task") or clause.says("delegated") or "我" in clause.text or _soon(clause))
    return current != kind


def _soon(clause: Phrase) -> bool:
    return bool(clause.says("soon"))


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
        return bool(_options(turn)) and (_is_terse(turn) or _names_option(clause))
    if not clause.says("leaning"):
        return False
    advised = turn.before and not turn.before.by_user and (_options(turn) or turn.before.says("offer"))
    return _names_option(clause) or bool(advised and _agrees(turn) and _is_terse(turn))


def _is_errand(clause: Phrase) -> bool:
    """ "Then I'll ring them tomorrow" sounds like a choice, but is a thing to do."""
    return bool(clause.says("soon") and clause.says("intends") and not clause.says("chooses"))


def _is_todo(clause: Phrase) -> bool:
    if clause.says("past") and not clause.says("delegated"):
        return False
    if clause.says("adds_errand"):
        return True
    if clause.says("leaning") and not _soon(clause) and (_names_option(clause) or clause.says("concludes")):
        return False
    if clause.says("task") or clause.says("delegated"):
        return not _is_circumstance(clause)
    return bool(clause.says("when") and clause.says("intends")) and not _is_circumstance(clause)


def _is_circumstance(clause: Phrase) -> bool:
    """While options are still being weighed, "I have to keep fit" is a reason, not a to-do."""
    reply = clause.turn.after
    if not reply or reply.by_user or clause.says("asks_reminder") or _soon(clause):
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
    free = [each for each in turn.sentences if all(move.sentence is not each for move in made)]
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
    if sentence.says("pleasantry") or (not _is_terse(turn) and not sentence.says("command")):
        return False
    if not sentence.words or sentence.says("small_talk") or len(sentence.text) > _SHORT[sentence.language]:
        return False
    follows_up = turn.prompt and turn.before and turn.before.sentences[0].says("acknowledges")
    if (decided or follows_up) and turn.prompt and turn.prompt.says("either_or"):
        return bool(sentence.words & turn.prompt.words or turn.prompt.says("asks_choice"))
    if turn.prompt and turn.prompt.says("asks_choice"):
        return bool(_options(turn)) and (sentence is turn.sentences[0] or _names_option(sentence))
    if turn.prompt and not sentence.says("command"):
        return False  # It answers a question of fact.
    if not _names_option(sentence) or sentence.says("describes"):
        return False
    if sentence.says("command") or _agrees(turn) or turn.says("retracts"):
        return True
    return not decided and _only_names(sentence)


def _only_names(sentence: Phrase) -> bool:
    return sentence.words <= _options(sentence.turn) and sentence is sentence.turn.sentences[0]


def _agrees(turn: Turn) -> bool:
    return bool(turn.says("assent"))


def _names_option(phrase: Phrase) -> bool:
    pointer = phrase.says("points_back")
    return bool(pointer and pointer["ordinal"]) or bool(phrase.words & _options(phrase.turn))


def _options(turn: Turn) -> frozenset[str]:
    """The words of what is on the table, if a choice is being weighed at all."""
    earlier = list(turn.earlier(_OPTIONS_LAST))
    if not any(each.says("weighs") for each in earlier):
        return frozenset()
    return frozenset().union(*(each.words for each in earlier if each.says("offer") or each.says("weighs")))
