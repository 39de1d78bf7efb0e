"""Which questions are still open at the end of a task, and which to-dos have been done."""

from collections.abc import Iterator, Sequence

from memoryhub.core.outline import MAX_ITEMS, Item, Outline
from memoryhub.episodes.summarising import checklists, references, searching
from memoryhub.episodes.summarising.changes import SURE
from memoryhub.episodes.summarising.dialogue import Phrase, Turn, alone, joined, tidy
from memoryhub.episodes.summarising.moves import DECISION, OPEN, Move
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.language import topics
from memoryhub.language.topics import keywords

_MOST = 0.6  # of a to-do's words


def open_questions(turns: Sequence[Turn], made: Sequence[Move], outline: Outline) -> list[Item]:
    doubts = [(move.turn, _doubt(move)) for move in made if move.kind == OPEN and _is_left(move, made)]
    asked = sorted([*doubts, *_unanswered(turns, made)], key=lambda each: each[0].index)[-4 * MAX_ITEMS :]
    places = {turn.id: turn.index for turn in turns}
    lines: list[Item] = []
    for turn, line in asked:
        later = [each for each in outline[DECISION] if places[each.sources[0]] > turn.index]
        if line is None or (later and turn.index == 0) or searching.has_listings(turn):
            continue
        is_repeat = any(
            each.sources[0] == turn.id and keywords(line.text) <= keywords(each.text) for each in lines
        )
        if not is_repeat and not _is_answered(line, later, turns[turn.index + 1 :]):
            lines.append(line)
    return lines


def _is_left(move: Move, made: Sequence[Move]) -> bool:
    """A doubt that only asks for advice is met by the reply."""
    reply = move.turn.after
    if not reply or reply.says("cannot_answer"):
        return True
    if move.phrase.says("asks_how") or (move.phrase.says("searches") and searching.is_on(move.turn)):
        return False
    if move.phrase.says("lasting"):
        return True
    advises = move.turn.says("question") or reply.says("proposal") or reply.says("offer")
    is_overtaken = any(each.kind == DECISION and each.turn.index > move.turn.index for each in made)
    return move.turn.index > 0 and not advises and not is_overtaken


def _doubt(move: Move) -> Item | None:
    """ "No idea yet" means nothing without the question that it answers."""
    phrase, turn = move.phrase, move.turn
    says_what = references.content(phrase) & phrase.words_besides("unsettled")
    if (
        says_what
        and not references.points_elsewhere(phrase)
        and (phrase.says("states_question") or not turn.prompt)
    ):
        return Item(tidy(phrase.text), (turn.id,))
    asked = [each for each in turn.sentences[: turn.sentences.index(move.sentence)] if each.says("question")]
    question = asked[-1] if asked else turn.prompt
    if question and not question.turn.by_user and question.says("books") and turn.says("declines"):
        return None  # "Shall I book it?" "Not yet."
    if question and references.stands_alone(question) and not question.says("offers_help"):
        return Item(joined([question, phrase]), tuple(dict.fromkeys((turn.id, question.turn.id))))
    return references.remark(phrase, move.sentence) if says_what else None


def _unanswered(turns: Sequence[Turn], made: Sequence[Move]) -> Iterator[tuple[Turn, Item | None]]:
    busy = {move.sentence for move in made} | {
        each for move in made if move.kind == OPEN for each in move.turn.sentences
    }
    for turn in turns[1:]:
        asked = turn.says("question") if turn.by_user else None
        if not asked or asked in busy or asked.says_any("small_talk", "chat") or topics.resumes(asked.text):
            continue
        reply = turn.after
        if reply and (reply.by_user or not reply.says("cannot_answer") or _answers_a_part(asked, reply)):
            continue
        if not asked.says("searches"):
            yield turn, references.remark(asked, asked)


def _answers_a_part(asked: Phrase, reply: Turn) -> bool:
    clauses = (clause for each in reply.sentences for clause in each.clauses())
    return bool(asked.says("several")) and any(
        each.words and not each.says_any("cannot_answer", "question") for each in clauses
    )


def _is_answered(line: Item, decisions: Sequence[Item], later: Sequence[Turn]) -> bool:
    topic = alone(line.text).words_besides("unsettled", "filler")
    if any(topic & keywords(each.text) for each in decisions):
        return True
    told = (
        each
        for turn in later[1:]
        for each in turn.sentences
        if len(each.words & topic) * 2 >= max(3, len(topic))
    )
    return any(
        not each.says_any("question", "unsettled", "cannot_answer", "hedge", "task", "intends")
        for each in told
    )


def reported_done(todo: Item, later: Sequence[Turn], reader: Rationed, *, in_context: bool = True) -> bool:
    """Whether each step of the to-do is said to have been done. Out of its context, one word is no proof."""
    return all(_is_done(step, later, reader, in_context) for step in checklists.steps(alone(todo.text)))


def _is_done(step: Phrase, later: Sequence[Turn], reader: Rationed, in_context: bool) -> bool:
    wanted = step.words_besides("when", "asks_reminder")
    objects = step.words_besides("when", "asks_reminder", "action")
    if in_context and any(_did_it(turn, step) for turn in later if turn.words & wanted):
        return True
    clauses = [
        clause
        for turn in later
        if turn.by_user and turn.words & wanted
        for sentence in turn.sentences
        for clause in sentence.clauses()
        if clause.words & wanted and not clause.says_any("question", "unfinished")
    ]
    if any(_reports(clause, wanted, objects, in_context) for clause in clauses):
        return True
    relations = (reader.compare(step.text, each.text) for each in clauses[-2:] if each.words & objects)
    return any(relation and relation.fulfils >= SURE for relation in relations)


def _did_it(turn: Turn, step: Phrase) -> bool:
    """A ticked box, or the assistant's report of its own work. Either must name most of the step."""
    objects = step.words_besides("when", "task", "action", "not_built", "owns_up", "filler")
    reports = [each for each in turn.sentences if checklists.is_ticked(each)]
    if not turn.by_user and not turn.on_other_words:
        listed = checklists.items(turn)
        reports += [
            clause
            for each in turn.sentences
            if each not in listed and not each.says_any("question", "takes_note")
            for clause in each.clauses()
            if clause.says("finished") and not clause.says_any("unfinished", "not_built", "task")
        ]
    return any(len(each.words & objects) > _MOST * len(objects) for each in reports)


def _reports(clause: Phrase, wanted: frozenset[str], objects: frozenset[str], in_context: bool) -> bool:
    """Ringing someone else does not close "ring the landlord": what it was done to must match too."""
    shared = clause.words & wanted
    nothing_else = in_context and clause.words_besides("finished", "when") <= wanted
    nothing_else = nothing_else or bool(objects and objects <= shared)
    enough = bool(shared and nothing_else) or (len(shared) >= 2 and bool(shared & objects))
    return enough and bool(clause.says("finished"))
