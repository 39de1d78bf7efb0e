"""Writes an outline from the conversation's own sentences."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from memoryhub.core.outline import MAX_ITEMS, Item, Outline, Said, distinct
from memoryhub.episodes.summarising.dialogue import (
    Phrase,
    Turn,
    form,
    joined,
    pointed_at,
    read,
    reason_nearby,
    split_reason,
    tidy,
)
from memoryhub.episodes.summarising.moves import DECISION, OPEN, TODO, Move, moves
from memoryhub.language import Language, language_of
from memoryhub.language.topics import keywords

_GOAL_TURNS = 3
_STAND_INS = range(0xF0000, 0xFFFFE)  # a private-use plane
_STAND_IN = re.compile("[\U000f0000-\U000ffffd]")


def summarise(said: Sequence[Said]) -> Outline | None:
    """None if nothing was said beyond greetings."""
    turns = read(said)
    goal = _goal(turns)
    if not goal:
        return None
    made = moves(turns)
    decisions, reversed_ = _decisions(made)
    parts = {
        DECISION: decisions,
        OPEN: _open_questions(made),
        TODO: _todos(made, turns),
        "rejected": [*reversed_, *_asides(turns, made, "rejected")],
        "pitfalls": list(_asides(turns, made, "pitfall")),
    }
    source = (goal[0].turn.id,)
    return Outline(
        language=_language(turns),
        title=Item(_title(goal), source),
        goal=Item(joined(goal), source),
        parts={part: distinct(items) for part, items in parts.items()},
    )


def _language(turns: Sequence[Turn]) -> Language:
    spoken = [turn for turn in turns if turn.by_user] or turns
    return language_of(" ".join(sentence.text for turn in spoken[:40] for sentence in turn.sentences[:2]))


def _goal(turns: Sequence[Turn]) -> list[Phrase]:
    spoken = (
        [
            each
            for each in turn.sentences
            if each.words and not each.says("small_talk") and not each.says("chat")
        ]
        for turn in turns
        if turn.by_user
    )
    candidates = [sentences for sentences, _ in zip(filter(None, spoken), range(_GOAL_TURNS), strict=False)]
    if not candidates:
        return []
    # A later turn that answers a question about the matter is detail, not the goal.
    asking = (each for each in candidates if any(s.says("goal") for s in each) and not _is_detail(each[0]))
    chosen = next(asking, candidates[0])
    start = next((index for index, each in enumerate(chosen) if each.says("goal")), 0)
    first, *rest = chosen[max(0, start - 1) : start + 2]
    greeting = first.says("greeting")
    return [
        first.part(first.text[greeting.end() :]) if greeting and greeting.end() < len(first.text) else first,
        *rest,
    ]


def _is_detail(sentence: Phrase) -> bool:
    earlier = list(sentence.turn.earlier(2 * _GOAL_TURNS))
    opening = [each for turn in earlier if turn.by_user for each in turn.sentences]
    return any(
        len(each.words) > 1 and not each.says("small_talk") and not each.says("chat") for each in opening
    )


def _title(goal: Sequence[Phrase]) -> str:
    sentence = next((each for each in goal if len(each.words) > 1 and not each.says("chat")), goal[0])
    lead = sentence.says("title_lead")
    text = sentence.text[lead.end() if lead else 0 :] or sentence.text
    limit = sentence.language.longest["title"]
    cuts = (re.match(rf".{{{limit // 3},{limit}}}(?=[{marks}]\D)", text) for marks in (":：;；", ",，"))
    if len(text) > limit and (clause := next(filter(None, cuts), None)):
        text = clause[0]
    text = tidy(text.rstrip(".。!！"), limit)
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text


def _decisions(made: Sequence[Move]) -> tuple[list[Item], list[Item]]:
    """The decisions that stand, and those that a later one took back."""
    standing: list[tuple[Turn, Item]] = []
    taken_back: list[Item] = []
    by_turn = [(turn, list(own)) for turn, own in groupby(made, key=lambda move: move.turn)]
    deciding = [(turn, own) for turn, own in by_turn if any(move.kind == DECISION for move in own)]
    for turn, own in deciding[-2 * MAX_ITEMS :]:
        item = _decision([move.phrase for move in own if move.kind == DECISION], [m.sentence for m in own])
        if standing and turn.says("reversal") and _takes_back(turn, *standing[-1]):
            taken_back.append(replace(standing.pop()[1], reason="", reason_sources=()))
        standing.append((turn, item))
    return [item for _, item in standing], taken_back


def _takes_back(turn: Turn, earlier: Turn, decision: Item) -> bool:
    if turn.says("retracts") or turn.words & keywords(decision.text):
        return True
    rivals = (each for each in earlier.earlier(8) if each.says("offer"))
    return any(each.words & turn.words and each.words & earlier.words for each in rivals)


def _decision(phrases: Sequence[Phrase], taken: Sequence[Phrase]) -> Item:
    choice = phrases[0].part(joined(phrases))
    text, reason = split_reason(choice)
    sources: tuple[str, ...] = (choice.turn.id,)
    reason_sources = sources
    if not reason:
        reason, reason_sources = reason_nearby(choice, taken)
    if option := pointed_at(choice.part(text)):
        text = _aside(text, option)
        sources += (option.turn.id,)
    return Item(text, sources, *((reason, reason_sources) if reason.rstrip(".。") not in text else ()))


def _aside(text: str, detail: Phrase) -> str:
    return form("aside", detail.language).format(
        text=text.rstrip(".。"), detail=tidy(detail.text).rstrip(".。")
    )


def _open_questions(made: Sequence[Move]) -> list[Item]:
    """ "Leave it for now" only says again that the question before it is open."""
    doubts = [move for move in made if move.kind == OPEN][-4 * MAX_ITEMS :]
    again = {
        id(b)
        for a, b in pairwise(doubts)
        if a.turn is b.turn and len(b.phrase.words_besides("unsettled")) < 2
    }
    return [_with_context(move) for move in doubts if id(move) not in again and _stays_open(move, made)]


def _stays_open(move: Move, made: Sequence[Move]) -> bool:
    """Doubt on the way to a decision is not an open question."""
    later = [each for each in made if each.kind == DECISION and each.turn.index > move.turn.index]
    if move.turn.index == 0 and move.turn.after:
        return not later and bool(move.phrase.says("lasting"))
    if move.phrase.says("asks_how") and move.turn.after and not move.turn.after.says("cannot_answer"):
        return False  # A request for advice, which the next turn gave.
    if not later:
        return True
    topic = keywords(_with_context(move).text)
    if any(topic & each.phrase.words for each in later):
        return False
    decided_before = any(each.kind == DECISION and each.turn.index <= move.turn.index for each in made)
    return bool(decided_before or move.phrase.says("lasting") or move.phrase.says("question"))


def _with_context(move: Move) -> Item:
    """ "No idea yet" means nothing without the question that it answers."""
    text, turn = tidy(move.phrase.text), move.turn
    if move.phrase.says("states_question") or move.phrase.says("question"):
        return Item(text, (turn.id,))
    place = turn.sentences.index(move.sentence)
    asked = [each for each in turn.sentences[:place] if each.says("question") or each.says("states_question")]
    question = asked[-1] if asked else turn.prompt
    if question and (place < 2 or asked):
        return Item(joined([question, move.phrase]), tuple(dict.fromkeys((turn.id, question.turn.id))))
    vague = place and len(move.phrase.words_besides("unsettled")) < 2
    return Item(joined([turn.sentences[place - 1], move.phrase]) if vague else text, (turn.id,))


def _todos(made: Sequence[Move], turns: Sequence[Turn]) -> list[Item]:
    todos: list[tuple[Move, Item]] = []
    for move in (each for each in made if each.kind == TODO):
        item = Item(tidy(move.phrase.text), (move.turn.id,))
        if todos and _repeats(move, todos[-1][0]):
            first = todos[-1][1]
            text = _aside(first.text, move.phrase) if move.phrase.says("when") else first.text
            todos[-1] = (todos[-1][0], Item(text, (*first.sources, *item.sources)))
        else:
            todos.append((move, _spelt_out(move, item)))
    latest = todos[-MAX_ITEMS:]
    return [replace(item, done=reported_done(item, turns[move.turn.index + 1 :])) for move, item in latest]


def _repeats(move: Move, earlier: Move) -> bool:
    if move.turn.before is not earlier.turn:
        return False
    own = move.phrase.words_besides("when", "commits")
    return len(own & earlier.phrase.words) * 2 >= len(own)


def _spelt_out(move: Move, item: Item) -> Item:
    """ "I'll do that tonight" takes its meaning from the turn before."""
    before = move.turn.before
    if before and not move.phrase.words_besides("when", "commits"):
        return Item(_aside(item.text, before.sentences[-1]), (*item.sources, before.id))
    return item


def reported_done(todo: Item, later: Sequence[Turn], *, in_context: bool = True) -> bool:
    """Whether the person says that the to-do has been done. Out of its context, one word is no proof."""
    if not later:
        return False
    phrase = Phrase(todo.text, language_of(todo.text), later[0])
    wanted = phrase.words_besides("when", "asks_reminder")
    objects = phrase.words_besides("when", "asks_reminder", "action")
    clauses = (
        clause
        for turn in later
        if turn.by_user and turn.words & wanted
        for sentence in turn.sentences
        if not sentence.says("question")
        for clause in sentence.clauses()
    )
    return any(_reports(clause, wanted, objects, in_context) for clause in clauses)


def _reports(clause: Phrase, wanted: frozenset[str], objects: frozenset[str], in_context: bool) -> bool:
    """Ringing someone else does not close "ring the landlord": what it was done to must match too."""
    shared = clause.words & wanted
    nothing_else = in_context and clause.words_besides("finished", "when") <= wanted
    enough = bool(shared and nothing_else) or (len(shared) >= 2 and bool(shared & objects))
    return enough and bool(clause.says("finished")) and not clause.says("unfinished")


def _asides(turns: Sequence[Turn], made: Sequence[Move], cue: str) -> Iterator[Item]:
    used = {move.sentence for move in made}
    for turn in turns if cue == "pitfall" else [each for each in turns[1:] if each.by_user]:
        for sentence in turn.sentences:
            if sentence not in used and sentence.says(cue) and not sentence.says("question"):
                yield _aside_item(sentence, cue)


def _aside_item(sentence: Phrase, cue: str) -> Item:
    before = sentence.turn.before
    if before and len(sentence.words_besides(cue)) < 3 and not sentence.words & before.words:
        meant = before.sentences[-1]
        if sentence is sentence.turn.sentences[0] and (cue == "pitfall" or not sentence.says("label")):
            return Item(_aside(tidy(sentence.text), meant), (sentence.turn.id, before.id))
    return Item(tidy(sentence.text), (sentence.turn.id,))


def summarise_around(said: Sequence[Said], spans: Iterable[str]) -> Outline | None:
    """`summarise`, with each of `spans` either quoted whole or not at all: half a number escapes its mask."""
    longest_first = sorted(set(filter(None, spans)), key=len, reverse=True)
    stand_ins = dict(zip(longest_first, map(chr, _STAND_INS), strict=False))
    if not stand_ins:
        return summarise(said)
    pattern = re.compile("|".join(map(re.escape, stand_ins)))
    originals = {ord(stand_in): span for span, stand_in in stand_ins.items()}

    def with_placeholders(turn: Said) -> Said:
        text = pattern.sub(lambda found: stand_ins[found[0]], _STAND_IN.sub("", turn.text))
        return replace(turn, text=text)

    def with_spans(item: Item) -> Item:
        return replace(item, text=item.text.translate(originals), reason=item.reason.translate(originals))

    outline = summarise([with_placeholders(turn) for turn in said])
    return outline.mapped(with_spans) if outline else None
