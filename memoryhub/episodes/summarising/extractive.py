"""Writes an outline from the conversation's own sentences."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memoryhub.core.outline import MAX_ITEMS, PARTS, Item, Outline, Said, distinct
from memoryhub.episodes.summarising import details, references
from memoryhub.episodes.summarising.deciding import Course
from memoryhub.episodes.summarising.dialogue import MAX_LINE, Phrase, Turn, alone, joined, read, tidy
from memoryhub.episodes.summarising.leftovers import open_questions, reported_done
from memoryhub.episodes.summarising.moves import OPEN, TODO, Move, moves
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.language import Language, language_of, topics

_GOAL_TURNS = 3
_TOPIC_WORDS = 3  # that a bare request to resume may have
_STAND_INS = range(0xF0000, 0xFFFFE)  # a private-use plane
_STAND_IN = re.compile("[\U000f0000-\U000ffffd]")


def summarise(said: Sequence[Said], reader: Rationed | None = None) -> Outline | None:
    """None if nothing was said beyond greetings, or beyond a request to go on with earlier work."""
    reader = reader or Rationed(None)
    turns = read(said, reader)
    goal = _goal(turns)
    if not goal:
        return None
    source = (goal[0].turn.id,)
    heads = Outline(_language(turns), title=Item(_title(goal), source), goal=Item(joined(goal), source))
    made = moves(turns)
    course = Course(heads, reader)
    course.follow(turns, made)
    outline = course.outline
    parts = {
        **outline.parts,
        OPEN: open_questions(turns, made, outline),
        TODO: _ticked(outline[TODO][-MAX_ITEMS:], turns, reader),
        "pitfalls": list(_pitfalls(turns, made)),
    }
    outline = replace(outline, parts={part: distinct(parts.get(part, ())) for part in PARTS})
    spoken = [each for turn in turns if turn.by_user for each in turn.sentences]
    says_more = any(
        references.content(each) and not each.says_any("small_talk", "pleasantry")
        for each in spoken
        if each not in goal and not topics.resumes(each.text)
    )
    return None if only_resumes(outline) and not says_more else outline


def only_resumes(outline: Outline) -> bool:
    """Whether it holds nothing but "let's go on with that trip plan"."""
    goal = outline.goal
    if any(outline.parts.values()) or goal.edited or not topics.resumes(goal.text):
        return False
    return len(topics.resumed_topic(goal.text)) <= _TOPIC_WORDS and not alone(goal.text).says("finished")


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
    around = chosen[max(0, start - 1) : start + 2]
    first, *rest = [each for each in around if each is chosen[start] or _bears_on(each, chosen[start])]
    greeting = first.says("greeting")
    return [
        first.part(first.text[greeting.end() :]) if greeting and greeting.end() < len(first.text) else first,
        *rest,
    ]


def _bears_on(sentence: Phrase, goal: Phrase) -> bool:
    if sentence.says("aside"):
        return False
    is_linked = sentence.says_any("goal", "goes_on", "question") or not references.stands_alone(goal)
    return bool(
        is_linked
        or sentence.words & goal.words
        or details.kinds(sentence)
        or not sentence.says("own_subject")
    )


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


def _ticked(todos: Sequence[Item], turns: Sequence[Turn], reader: Rationed) -> list[Item]:
    places = {turn.id: turn.index for turn in turns}

    # "I'll do that tonight" quotes the advice that it takes up, which then needs no line of its own.
    def is_quoted(advice: Item) -> bool:
        words = tidy(advice.text, MAX_LINE // 2).rstrip(".。!！")
        return any(advice.sources[0] in each.sources[1:] and words in each.text for each in todos)

    return [
        replace(each, done=reported_done(each, turns[places[each.sources[0]] + 1 :], reader))
        for each in todos
        if not is_quoted(each)
    ]


def _pitfalls(turns: Sequence[Turn], made: Sequence[Move]) -> Iterator[Item]:
    used = {move.sentence for move in made}
    for sentence in (each for turn in turns if not turn.on_other_words for each in turn.sentences):
        is_pitfall = (
            sentence not in used
            and sentence.says("pitfall")
            and not sentence.says_any("question", "fails", "recalls")
        )
        if is_pitfall and (line := references.remark(sentence, sentence)):
            yield line


def summarise_around(said: Sequence[Said], spans: Iterable[str], reader: Rationed) -> Outline | None:
    """`summarise`, with each of `spans` either quoted whole or not at all: half a number escapes its mask."""
    longest_first = sorted(set(filter(None, spans)), key=len, reverse=True)
    stand_ins = dict(zip(longest_first, map(chr, _STAND_INS), strict=False))
    if not stand_ins:
        return summarise(said, reader)
    pattern = re.compile("|".join(map(re.escape, stand_ins)))
    originals = {ord(stand_in): span for span, stand_in in stand_ins.items()}

    def with_placeholders(turn: Said) -> Said:
        text = pattern.sub(lambda found: stand_ins[found[0]], _STAND_IN.sub("", turn.text))
        return replace(turn, text=text)

    def with_spans(item: Item) -> Item:
        return replace(item, text=item.text.translate(originals), reason=item.reason.translate(originals))

    outline = summarise([with_placeholders(turn) for turn in said], reader)
    return outline.mapped(with_spans) if outline else None
