"""Searches long-term memory and the open task for one turn of a conversation. It opens no memory."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memoryhub.core.models import Kind
from memoryhub.search.searching import Hit, Memories, Search

# A line of the usual length is quoted if it has this chance of bearing on the turn.
LEAST_BEARING = 0.001
_LEAST_SCORE = 0.02  # for a turn of the window, or an episode
_OUT_OF_THE_WINDOW = 0.05  # turns the score of such a turn into a bearing


class Line(NamedTuple):
    """A fact or a message that may be quoted."""

    id: UUID
    score: float
    bearing: float
    changes: list[UUID]  # later turns that may correct it, without which it is not quoted
    lead_up: list[UUID]  # what a terse correction was said after


@dataclass
class Matched:
    hits: list[Hit] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)  # best first
    own: dict[UUID, float] = field(default_factory=dict)  # the score of each turn of the window's tasks
    withheld: list[UUID] = field(default_factory=list)
    notice: str | None = None


def match(
    memories: Memories, query: str, background: str, tasks: Collection[UUID], most_lines: int
) -> Matched:
    """`tasks` are those whose turns are in the window."""
    search = Search(memories, query, background=background)
    matched = Matched(notice=search.notice)
    elsewhere: list[Hit] = []
    for hit in search.hits(most_lines, least_score=_LEAST_SCORE, or_bearing=LEAST_BEARING / 2):
        if hit.unasked:
            continue
        if hit.kind == Kind.MESSAGE and hit.task_id in tasks:
            if len(matched.own) < most_lines:
                matched.own[hit.id] = hit.score
                matched.hits.append(hit)
                matched.lines.append(Line(hit.id, hit.score, hit.score * _OUT_OF_THE_WINDOW, [], []))
        elif len(elsewhere) < most_lines:
            elsewhere.append(hit)
            matched.hits.append(hit)
            if hit.kind != Kind.EPISODE and hit.bearing >= LEAST_BEARING / 2:
                matched.lines.append(Line(hit.id, hit.score, hit.bearing, *search.companions(hit)))
    matched.withheld = search.withheld_from_context(elsewhere)
    return matched
