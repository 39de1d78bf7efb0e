"""Lists of the work that is left, as people and coding agents write them."""

import re
from collections.abc import Iterator, Sequence

from memoryhub.episodes.summarising.dialogue import Phrase, Turn

_BOX = re.compile(r"\[(?P<mark>[ xX])\]\s*")
_AFTER_COLON = re.compile(r"[:：]\s*")


def items(turn: Turn) -> dict[Phrase, list[Phrase]]:
    """Each sentence that belongs to such a list, with its to-dos. A heading or a ticked box has none."""
    found: dict[Phrase, list[Phrase]] = {}
    is_under_heading = False
    for sentence in () if turn.on_other_words else turn.sentences:
        if box := _BOX.match(sentence.text):
            found[sentence] = [] if is_ticked(sentence) else [sentence.part(sentence.text[box.end() :])]
        elif sentence.says("work_left") and not sentence.says("question"):
            found[sentence] = list(_in_one_line(sentence))
            is_under_heading = not found[sentence]
        elif not sentence.listed:
            is_under_heading = is_under_heading and sentence.in_list
        elif is_under_heading:
            found[sentence] = [sentence]
    return found


def is_ticked(sentence: Phrase) -> bool:
    box = _BOX.match(sentence.text)
    return bool(box and box["mark"] != " ")


def outdated(turns: Sequence[Turn]) -> set[Turn]:
    """The assistant's turns whose lists no longer stand: it has given a newer one, or has done it all."""
    own = [turn for turn in turns if not turn.by_user]
    reports = [turn for turn in own if items(turn) or turn.says("all_done")]
    return set(reports[:-1])


def _in_one_line(heading: Phrase) -> Iterator[Phrase]:
    """ "To do: add a test, bump the version" has two. Commas that only list things do not part it."""
    _, *rest = _AFTER_COLON.split(heading.text, maxsplit=1)
    if rest and not heading.part(rest[0]).says("nothing_left"):
        yield from (step for step in steps(heading.part(rest[0])) if step.words)


def steps(todo: Phrase) -> list[Phrase]:
    """The parts of a to-do that are done one by one: "fix the charts and update the docs"."""
    cuts = [at for cut in todo.all("next_step") if cut.start() for at in cut.span()]
    edges = [0, *cuts, len(todo.text)]
    return [todo.part(todo.text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
