"""What each clause does in the conversation: decide, reject, take on a to-do, or leave something open.

Sure wording counts alone. Looser wording counts unless the reader is against it. The reader finds the rest,
with the help of a sentence's place: people weigh options, settle on one, and then talk about how to do it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memoryhub.episodes.summarising import checklists, details, searching
from memoryhub.episodes.summarising.dialogue import Phrase, Turn
from memoryhub.episodes.summarising.reasons import split_reason
from memoryhub.episodes.summarising.references import content, points_elsewhere
from memoryhub.language import topics
from memoryhub.language.search_words import myself

DECISION, TODO, OPEN, REJECTED = "decisions", "todos", "open_questions", "rejected"
_LIKELY = 0.4  # a chance at which the reader needs no cue
_POSSIBLE = 0.05  # one that is enough in the right place
_UNLIKELY = 0.03  # one below which it overrules loose wording
_RULED_OUT = 0.003  # and one below which it overrules wording and place together
_OPTIONS_LAST = 12  # turns for which an option stays on the table
_JUST_OFFERED = 3  # and for which a choice need not name it
_BRIEF = 3  # sentences. A longer turn is a story or a how-to, where loose wording turns up by chance
_MOST_ADVICE = 3  # to-dos taken from one turn of the assistant
_EARLY = 4
_CLOSING = 3
_NO_STEP = ("question", "pleasantry", "small_talk")
_NO_MOVE = (*_NO_STEP, "searches", "aside")


@dataclass(frozen=True, slots=True)
class Move:
    kind: str
    phrase: Phrase  # the clause with the cue, and the clauses around it that are on the same matter
    sentence: Phrase
    is_listed: bool = False  # an item in a list of the work that is left

    @property
    def turn(self) -> Turn:
        return self.phrase.turn


def moves(turns: Sequence[Turn]) -> list[Move]:
    found: list[Move] = []
    decided = False
    outdated = checklists.outdated(turns)
    for turn in turns:
        listed = checklists.items(turn)
        sentences = [each for each in turn.sentences if each not in listed]
        # Before anything is settled, a step is one option among others.
        settled = decided or turn.index >= len(turns) - _CLOSING
        made: list[Move] = []
        if turn.by_user:
            made = [move for sentence in sentences for move in _persons_moves(sentence, settled)]
            decided = decided or any(move.kind == DECISION for move in made)
        elif not turn.on_other_words and not listed:
            just_decided = any(move.kind == DECISION and move.turn is turn.before for move in found[-_BRIEF:])
            advice = [each for each in sentences if _is_advice(each, settled, just_decided)]
            made = [Move(TODO, each, each) for each in advice[:_MOST_ADVICE]]
        found += [move for move in made if move.kind != TODO or not searching.is_part_of_it(move.phrase)]
        if turn not in outdated:
            found += [Move(TODO, step, each, is_listed=True) for each in listed for step in listed[each]]
    return found


def names_option(phrase: Phrase) -> bool:
    earlier = list(phrase.turn.earlier(_OPTIONS_LAST))
    if not any(each.says("weighs") for each in earlier):
        return False
    offers = (each for each in earlier if each.says("offer") or each.says("weighs"))
    return bool(phrase.says("ordinal")) or any(phrase.words & each.words for each in offers)


def _persons_moves(sentence: Phrase, settled: bool) -> Iterator[Move]:
    turn = sentence.turn
    resumes = topics.resumes(sentence.text) and (turn.index == 0 or not sentence.says("decided"))
    if resumes and not sentence.says_any("announces", "changes", "unsettled", "task"):
        return
    clauses = sentence.clauses()
    kinds = [_by_wording(clause, sentence) for clause in clauses]
    if set(kinds) <= {None, REJECTED} and (kind := _by_reader(sentence, settled) or _by_place(sentence)):
        kinds = _placed(kind, clauses, kinds)
    groups: list[tuple[str | None, str]] = []
    for clause, kind in zip(clauses, kinds, strict=True):
        if groups and _goes_with(groups[-1][0], sentence.part(groups[-1][1]), kind, clause):
            groups[-1] = (groups[-1][0] or kind, groups[-1][1] + clause.text)
        else:
            groups.append((kind, clause.text))
    yield from (Move(kind, sentence.part(text), sentence) for kind, text in groups if kind)


def _placed(kind: str, clauses: Sequence[Phrase], kinds: Sequence[str | None]) -> list[str | None]:
    """Gives what the whole sentence does to the clause that is likeliest to do it."""
    barred = _NO_STEP if kind == TODO else _NO_MOVE
    free = [at for at, each in enumerate(clauses) if not kinds[at] and not each.says_any(*barred)]
    if kind == DECISION and not free and REJECTED in kinds:
        return [DECISION if each else None for each in kinds]  # "no repair just a new one"
    if kind == DECISION and clauses[0].says("accepts"):
        free = [at for at in free if names_option(clauses[at]) and _is_plain(clauses[at])] or [0]
    if not free or (kind == REJECTED and REJECTED in kinds):
        return list(kinds)
    cues = ("step",) if kind == TODO else ("leaning", "command")
    best = max(
        free, key=lambda at: (clauses[at].says_any(*cues), names_option(clauses[at]), bool(clauses[at].words))
    )
    return [kind if at == best else each for at, each in enumerate(kinds)]


def _is_plain(clause: Phrase) -> bool:
    return not clause.says_any("past", "hedge", "merit")


def _is_an_option(clause: Phrase) -> bool:
    is_remark = clause.says("describes") and not clause.says("command")
    return not is_remark and not clause.says_any(*_NO_MOVE) and _is_plain(clause) and names_option(clause)


def _repeats_an_offer(phrase: Phrase) -> bool:
    """Whether it is only words that the assistant has just used: "the oak" in "the oak, with two drawers"."""
    words = content(phrase)
    if not words or phrase.says_any(*_NO_MOVE, "rejected"):
        return False
    return any(words <= each.words for each in phrase.turn.earlier(_JUST_OFFERED) if not each.by_user)


def _answers_which(phrase: Phrase) -> bool:
    asked = phrase.turn.prompt
    return bool(asked and asked.says("asks_choice") and content(phrase) and not phrase.says_any(*_NO_MOVE))


def _answers_a_fact(phrase: Phrase) -> bool:
    """ "How do you water?" "Sprinkler, evenings." It sounds like a choice, and says how things are."""
    asked = phrase.turn.prompt
    if not asked or phrase is not phrase.turn.sentences[0]:
        return False
    return not asked.says_any("asks_choice", "proposal", "asks_approval", "either_or")


def _goes_with(current: str | None, so_far: Phrase, kind: str | None, clause: Phrase) -> bool:
    """Whether the clause belongs in one line with the words before it."""
    if clause.says("aside"):
        return False
    if current is None:
        if kind == DECISION and (
            _repeats_an_offer(so_far) or (points_elsewhere(clause) and _answers_which(so_far))
        ):
            return True
        is_lead = so_far.says("states_question") or details.kinds(so_far) or so_far.says("question")
        return bool(kind and is_lead and (kind == OPEN or not so_far.says_any("question", "searches")))
    if kind is None:
        is_spelt_out = so_far.says("decided") and clause.says("command") and not clause.says_any(*_NO_MOVE)
        if current == DECISION and not content(so_far) and (is_spelt_out or _is_an_option(clause)):
            return True
        if so_far.says("accepts"):
            return bool(clause.says("because"))
        if clause.says_any("question", "searches", "pleasantry", "small_talk"):
            return current == OPEN and not clause.says("searches")
        is_related = clause.says_any("because", "goes_on") or clause.words & so_far.words
        return bool(
            is_related or current == OPEN or (details.kinds(clause) and not clause.says("own_subject"))
        )
    if current == kind == TODO:
        return not clause.says_any("task", "delegated", "when")
    if (current, kind) == (DECISION, TODO) and clause.language.step_joins_choice:
        names_speaker = myself(clause.language, possessive=False) in clause.text
        return not (clause.says_any("task", "delegated", "soon") or names_speaker)
    return current == kind


def _by_wording(clause: Phrase, sentence: Phrase) -> str | None:
    turn = clause.turn
    if clause.says("pleasantry"):
        return None
    if clause.says("unsettled"):
        return OPEN
    if clause.says("asks_reminder"):
        return TODO
    if clause.says("question") or (sentence.says("question") and sentence.says("asks_first")):
        return DECISION if clause.says("asks_change") else None
    hedged = _is_hedged(clause) or sentence.says("supposes")
    if clause.says("changes") and not hedged and not clause.says("keeps"):
        return DECISION
    if turn.index == 0 and turn.after and not clause.says("announces"):
        return None  # The opening states the goal.
    if clause.says("searches") and not clause.says_any("announces", "soon"):
        return None
    if clause.says("decided") and not hedged and not _is_errand(clause):
        return DECISION
    if _is_todo(clause) and not _is_request(clause, sentence):
        return None if hedged and not (clause.says("when") and clause.says("task")) else TODO
    if clause.says("not_built") and turn.index:
        return TODO
    if clause.says("rejected") and not hedged:
        is_doubted = clause.chances and clause.chances.rejects < _RULED_OUT and not names_option(clause)
        return None if is_doubted else REJECTED
    return DECISION if not hedged and _leans_to_an_option(clause, sentence) else None


def _leans_to_an_option(clause: Phrase, sentence: Phrase) -> bool:
    if not clause.says("leaning"):
        return False
    if _follows_refusal(clause, sentence):
        return True
    least = _UNLIKELY if clause.turn.says("searches") else _RULED_OUT
    is_doubted = clause.chances and clause.chances.decides < least
    return names_option(clause) and not is_doubted and not _answers_a_fact(sentence)


def _by_reader(sentence: Phrase, settled: bool) -> str | None:
    chances = sentence.chances
    if not chances or (sentence.turn.index == 0 and sentence.turn.after) or _is_hedged(sentence):
        return None
    if sentence.says("small_talk") or all(
        each.says_any("small_talk", "pleasantry") for each in sentence.clauses()
    ):
        return None  # A bare "ok" may only mean "I see". Its place tells.
    if chances.to_do >= max(_LIKELY, chances.decides):
        return None if sentence.says("searches") and not sentence.says_any("task", "intends") else TODO
    is_refusal = chances.rejects >= _LIKELY > chances.decides
    if chances.decides >= chances.to_do and not is_refusal and _is_choice(sentence, chances.decides):
        return DECISION
    if chances.to_do >= (_RULED_OUT if settled else _POSSIBLE) and _is_next_step(sentence):
        return TODO
    return REJECTED if chances.rejects >= _LIKELY and names_option(sentence) else None


def _is_choice(sentence: Phrase, chance: float) -> bool:
    """The less sure the reader is, the more the wording and the place must show."""
    turn, clauses = sentence.turn, sentence.clauses()
    if all(each.says_any(*_NO_MOVE) for each in clauses):
        return False  # "Ok, what is their address?"
    is_worded = any(each.says_any("leaning", "command") for each in clauses)
    if sentence.says("exclaims") and not is_worded and not _answers_which(sentence):
        return False  # "Way to go!"
    if _answers_a_fact(sentence) or (
        sentence.says("describes") and not is_worded and not turn.says("assent")
    ):
        return False
    is_agreed = turn.says("assent") or turn.says("because") or _answers_which(sentence)
    signs = sum(map(bool, (is_worded, names_option(sentence), is_agreed)))
    if len(turn.sentences) > _BRIEF and not is_worded:
        return False
    if chance >= _LIKELY:
        is_offered = any(each.says("weighs") or each.says("offer") for each in turn.earlier(_JUST_OFFERED))
        return bool(signs) or (is_offered and not sentence.says("exclaims"))
    if turn.says("searches") or sentence.says_any("question", "books", "past", "pitfall"):
        return False
    return chance >= _RULED_OUT and signs >= (1 if chance >= _POSSIBLE and not turn.prompt else 2)


def _is_next_step(sentence: Phrase) -> bool:
    if (
        sentence.says_any(*_NO_STEP, "supposes")
        or sentence.turn.says("searches")
        or _is_request(sentence, sentence)
    ):
        return False
    return any(clause.says("step") and not clause.says("past") for clause in sentence.clauses())


def _by_place(sentence: Phrase) -> str | None:
    """A yes to a proposal, or the name of an option in answer to "which?"."""
    turn = sentence.turn
    before = turn.before
    if not before or before.by_user or sentence is not turn.sentences[0] or turn.says("declines"):
        return None
    first = sentence.clauses()[0]
    if first.says("accepts"):
        asked = turn.prompt
        is_put = asked and asked.says_any("proposal", "asks_approval") and not asked.says("offers_help")
        return (
            DECISION if is_put or (first.says("approves") and not asked and before.says("proposal")) else None
        )
    if _only_names_an_option(sentence):
        return DECISION
    is_short = len(sentence.text) <= sentence.language.longest["short_answer"]
    is_asked = turn.prompt and turn.prompt.says("asks_choice") and is_short and names_option(first)
    return DECISION if is_asked and not sentence.says_any("hedge", "rejected", "past") else None


def _only_names_an_option(sentence: Phrase) -> bool:
    """ "Fine, a refund then", where a refund was one side of an "or"."""
    first, turn = sentence.clauses()[0], sentence.turn
    if sentence.says_any("question", "hedge", "rejected", "searches", "unsettled", "past", "pitfall"):
        return False
    if sentence.says("exclaims") and not (turn.prompt or sentence.says("assent")):
        return False
    words = content(first)
    earlier = (each for before in turn.earlier(_OPTIONS_LAST) for each in before.sentences)
    is_option = any(each.says("lists") and words < each.words for each in earlier)
    if not (turn.prompt or first.says_any("assent", "describes") or searching.has_listings(turn)):
        is_option = is_option or _repeats_an_offer(first)
    return bool(words and is_option and (sentence.says_any("assent", "reversal") or not turn.prompt))


def _follows_refusal(clause: Phrase, sentence: Phrase) -> bool:
    before = clause.turn.before
    if before and not before.by_user and before.says("fails"):
        return True
    return bool(sentence.part(sentence.text[: sentence.text.find(clause.text)]).says("rejected"))


def _is_hedged(clause: Phrase) -> bool:
    """A doubt in the reason does not weaken the choice: "monthly, because I might move"."""
    return bool(clause.part(split_reason(clause)[0]).says("hedge"))


def _is_errand(clause: Phrase) -> bool:
    """ "Then I'll ring them tomorrow" sounds like a choice, but is a thing to do."""
    return bool(clause.says("soon") and clause.says("intends") and not clause.says("chooses"))


def _is_todo(clause: Phrase) -> bool:
    if clause.says("past") and not clause.says("delegated"):
        return False
    is_chosen = clause.chances and clause.chances.decides >= _LIKELY > clause.chances.to_do
    if is_chosen and clause.chances and clause.chances.to_do < _POSSIBLE:
        return False
    if clause.says("leaning") and not clause.says("soon") and (is_chosen or names_option(clause)):
        return False
    is_dated = clause.says("soon") or (
        clause.says("when")
        and clause.chances
        and clause.chances.to_do >= _POSSIBLE
        and not clause.turn.says("searches")
    )
    if not clause.says_any("task", "delegated") and not (is_dated and clause.says("intends")):
        return False
    ends_the_talk = clause.turn.after is None and clause.says("task")
    if ends_the_talk or (clause.says("action") and clause.says("soon")):
        return True
    is_errand = clause.says_any("action", "delegated")
    is_doubted = (
        clause.chances.to_do < (_RULED_OUT if is_errand else _UNLIKELY) if clause.chances else not is_errand
    )
    return not is_doubted and not _is_circumstance(clause)


def _is_request(clause: Phrase, sentence: Phrase) -> bool:
    """ "I need to book a table" is for the assistant to do, if it sets about it."""
    reply = clause.turn.after
    is_taken_up = clause.says("books") and reply and (reply.says("question") or reply.says("books"))
    return bool(is_taken_up or sentence.says("searches")) and not clause.says("soon")


def _is_circumstance(clause: Phrase) -> bool:
    """While options are still being weighed, "I have to keep fit" is a reason, not a to-do."""
    reply = clause.turn.after
    if not reply or reply.by_user:
        return False
    weighs = reply.sentences[0].says("consequence") or reply.says("lists")
    return bool(weighs and clause.turn.index <= _EARLY)


def _is_advice(sentence: Phrase, settled: bool, just_decided: bool) -> bool:
    """Whether the assistant leaves the person, or itself, something to do after the talk."""
    if sentence.says_any("question", "supposes", "pleasantry", "reassures"):
        return False
    turn, reply = sentence.turn, sentence.turn.after
    if sentence.says_any("not_built", "owns_up"):
        return True
    taken_up = bool(reply and reply.by_user and reply.says("commits"))
    if sentence.says("reminder") and not (sentence.says("offers_help") and turn.says("question")):
        return settled or taken_up or sentence.says_any("soon", "deadline")
    if sentence.says("promise"):
        is_last_word = not (reply and reply.after) and not sentence.says_any("books", "searches")
        return (is_last_word or sentence.says_any("soon", "deadline")) and not sentence.says("hands_it")
    if sentence.says_any("offers_help", "reference") or (sentence.says("pitfall") and sentence.says("past")):
        return False
    is_report = sentence.says_any("describes", "pitfall", "finished")
    is_next = just_decided and len(turn.sentences) == 1 and not is_report
    is_due = taken_up or is_next or (settled and sentence.says_any("soon", "deadline"))
    if is_due and sentence.says("imperative") and not sentence.says("optional"):
        return True
    is_unasked = turn.before and not turn.before.says("searches")
    is_brief = len(turn.sentences) <= _BRIEF and not turn.says("confirms") and not sentence.says("exclaims")
    is_step = sentence.says("advised_step") and not sentence.says("decided")  # "Short it is" only agrees.
    return bool(settled and is_unasked and is_brief and is_step)
