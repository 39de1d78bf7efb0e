"""How a later sentence outdates earlier lines, in the same task or in another."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from memoryhub.core.outline import Item, Outline
from memoryhub.episodes.summarising import details
from memoryhub.episodes.summarising.dialogue import Phrase, alone, aside, form
from memoryhub.episodes.summarising.reading import Rationed
from memoryhub.episodes.summarising.references import content
from memoryhub.language.topics import keywords

SURE = 0.8  # of the reader's comparison
_CHANGE = 0.6


def is_change(sentence: Phrase) -> bool:
    if not sentence.turn.by_user or sentence.says_any("supposes", "unsettled", "keeps"):
        return False
    reply = sentence.turn.after
    if reply and not reply.by_user and reply.sentences[0].says("fails"):
        return False
    if sentence.says("question"):
        return bool(sentence.says("asks_change"))
    if sentence.says_any("changes", "calls_off") or (sentence.says("decided") and sentence.says("gives_up")):
        return not sentence.says("doubts")
    return bool(sentence.chances and sentence.chances.change >= _CHANGE and not sentence.says("hedge"))


def applied(
    outline: Outline, change: Phrase, reader: Rationed, *, linked: bool, closed_by: str = ""
) -> Outline:
    """The outline once the change is made. `linked`: the change is known to be said of this task."""
    about = _subject(change)
    known, given_up = keywords(outline.text), _given_up(change)
    if not linked and not any(_is_enough(words & known, words, change) for words in (about, given_up)):
        return outline
    if (
        change.says("whole_task")
        and not (given_up or about) & known - _kind_of_task(change)
        and about - _kind_of_task(change)
    ):
        return outline  # It names another trip or project.
    lines = [
        each for part in ("decisions", "todos") for each in outline[part] if not (each.done or each.edited)
    ]
    if change.says("calls_off") and _is_whole_task(outline, change, given_up, linked):
        return retired(outline, [*lines, *outline["open_questions"]], closed_by)
    if named := [each for each in lines if _is_enough(given_up & keywords(each.text), given_up, change)]:
        return retired(
            outline,
            [each for each in named if not _chosen(change) <= keywords(each.text)] or named,
            closed_by,
        )
    if details.kinds(change):
        return _with_new_details(outline, lines, change, closed_by)
    related = [each for each in lines if linked or about & keywords(each.text)]
    return retired(outline, [each for each in related[-4:] if replaces(each, change, reader)], closed_by)


def replaces(line: Item, later: Phrase, reader: Rationed) -> bool:
    relation = reader.compare(line.text, later.text)
    return bool(relation and relation.replaces + relation.ends >= SURE)


def retired(
    outline: Outline, lines: Sequence[Item], closed_by: str = "", kinds: Collection[str] = ()
) -> Outline:
    """With those lines moved to `rejected`. If only `kinds` of detail changed, the rest of each stays."""
    for part in ("decisions", "todos", "open_questions"):
        for line in [each for each in outline[part] if each in lines and not (each.edited or each.done)]:
            phrase = alone(line.text)
            rest = details.without(phrase, kinds)
            stays = bool(
                kinds
                and content(phrase.part(rest)) - keywords(" ".join(m[0] for m in phrase.all("detail_word")))
            )
            kept = [
                replace(each, text=rest) if each is line else each
                for each in outline[part]
                if stays or each is not line
            ]
            old = form("comma", phrase.language).join(
                v for kind in sorted(kinds) for v in details.values(phrase, kind)
            )
            text = form("outdated", phrase.language).format(aside(old, rest) if stays else line.text)
            outline = outline.with_part(part, kept)
            if closed_by or not kinds:
                gone = Item(text, line.sources, done=bool(closed_by), closed_by=closed_by)
                outline = outline.with_part("rejected", [*outline["rejected"], gone])
    return outline


def still_retired(old: Outline, new: Outline) -> Outline:
    """`new`, written afresh from the same turns, without what later tasks have outdated in `old`."""
    for gone in (each for each in old["rejected"] if each.closed_by):
        told, sources = alone(gone.text), set(gone.sources)
        left = [each for part in ("decisions", "todos") for each in old[part] if each.sources == gone.sources]
        stayed = next((each for each in left if each.text.rstrip(".。!！") in gone.text), None)
        kinds = details.kinds(told) - details.kinds(alone(stayed.text)) if stayed else set()
        again = [
            each
            for part in ("decisions", "todos", "open_questions")
            for each in new[part]
            if sources & set(each.sources) and told.words & keywords(each.text) and each not in old[part]
        ]
        new = _heads_without(retired(new, again, gone.closed_by, kinds), kinds)
    return new


def _with_new_details(outline: Outline, lines: Sequence[Item], change: Phrase, closed_by: str) -> Outline:
    """A change of date or amount bears on the lines that it names, or else on the task as a whole."""
    about = _subject(change)
    heading = keywords(f"{outline.title.text} {outline.goal.text}")
    for kind in sorted(details.kinds(change)):
        new = new_value(change, kind).lower()
        stale = [each for each in lines if (old := _values(each.text, kind)) and new not in old]
        named = [each for each in stale if (about - heading) & keywords(each.text)]
        named = named or [each for each in stale if _values(each.text, kind) & _values(change.text, kind)]
        is_general = not about or bool(about & heading) or bool(change.says("whole_task"))
        if not named and is_general:
            decided = [each for each in stale if each in outline["decisions"]]
            named = [each for each in decided if about & keywords(each.text)] or decided[-1:]
        in_goal = _values(outline.goal.text, kind)
        is_shared = any(in_goal & _values(each.text, kind) for each in named)
        if in_goal and new not in in_goal and (is_shared or (is_general and not named)):
            outline = _heads_without(outline, {kind})
        outline = retired(outline, named, closed_by, {kind})
        lines = [
            each
            for part in ("decisions", "todos")
            for each in outline[part]
            if not (each.done or each.edited)
        ]
    return outline


def _heads_without(outline: Outline, kinds: Collection[str]) -> Outline:
    title, goal = (
        each if each.edited else replace(each, text=details.without(alone(each.text), kinds) or each.text)
        for each in (outline.title, outline.goal)
    )
    return replace(outline, title=title, goal=goal)


def _values(text: str, kind: str) -> set[str]:
    return {value.lower() for value in details.values(alone(text), kind)}


def new_value(change: Phrase, kind: str) -> str:
    """The last one, unless that is what is given up: "Friday instead of Monday"."""
    cue = change.says("gives_up")
    ahead = details.values(change.part(change.text[: cue.start()]), kind) if cue else []
    return (ahead or details.values(change, kind))[-1]


def _subject(change: Phrase) -> frozenset[str]:
    bare = change.part(details.without(change, details.kinds(change)))
    words = bare.words_besides("changes", "calls_off", "asks_change", "detail_word", "reversal", "filler")
    return frozenset(word for word in words if len(word) > 1)


def _given_up(change: Phrase) -> frozenset[str]:
    """The words for what no longer holds: "Lisbon" in "Porto instead of Lisbon" and in "Lisbon is off"."""
    for clause in change.clauses():
        if cue := clause.says("gives_up"):
            rest = clause.part(clause.text[cue.end() :])
            end = rest.says("given_up_ends")
            if words := _subject(rest.part(rest.text[: end.start() if end else None])):
                return words
        if cue := clause.says("calls_off"):
            return _subject(clause.part(clause.text[: cue.start()]))
    return frozenset()


def _chosen(change: Phrase) -> frozenset[str]:
    return _subject(change) - _given_up(change)


def _is_enough(shared: frozenset[str], words: frozenset[str], change: Phrase) -> bool:
    """One word in common is enough only if it is a name, or all that there is."""
    names = keywords(" ".join(word for word in change.text.split()[1:] if word[0].isupper()))
    return len(shared) >= 2 or bool(shared and (shared == words or shared & names))


def _kind_of_task(change: Phrase) -> frozenset[str]:
    return change.words - change.words_besides("whole_task")


def _is_whole_task(outline: Outline, change: Phrase, given_up: frozenset[str], linked: bool) -> bool:
    if not change.says("whole_task"):
        return False
    rest = given_up - _kind_of_task(change)
    known = rest & keywords(outline.text)
    return len(known) * 2 > len(rest) if rest else linked or bool(given_up & keywords(outline.goal.text))
