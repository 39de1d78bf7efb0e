"""The turns of a session that may go into a reply's window. It opens few more of them than can fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.utils import timezone

from memoryhub import shapes
from memoryhub.context import queries, result_budget
from memoryhub.conversation import window
from memoryhub.conversation.window import REACH, Turn
from memoryhub.core.disclosure import View
from memoryhub.core.models import Session, Task, sql
from memoryhub.core.models.memories import UNEXPIRED_SQL
from memoryhub.core.storing import STANDING
from memoryhub.language.tokens import MESSAGE_OVERHEAD, Counter
from memoryhub.shapes import replay

_CONSTRAINTS = 30  # looked at from each end of a long task
_OPENING = 6  # turns in which a task is set out
_REPLY_SHARE = 0.8  # what the person said counts for more than what they were told
_RELEVANT = 0.05
_LEADING = 5  # relevant turns whose neighbours are looked at too
_SURPLUS = 1.3  # stored token counts are rough
_MOST_BYTES = 30_000_000  # files cost few tokens, and providers refuse a larger request

_COLUMNS = "id, position, role, pinned, salience, tokens, exchange, bytes"
_TURNS = (
    "SELECT id, position, role, pinned, salience, tokens, exchange, octet_length(sealed) AS bytes"
    " FROM memoryhub_memory WHERE session_id = %(session)s AND kind = 'message'"
    f" AND {UNEXPIRED_SQL}"
)
_RESIDENT = f"{_TURNS} AND position > %(start)s AND task_id = ANY(%(tasks)s::uuid[]) AND NOT evicted"
_STANDING = f"{_TURNS} AND (pinned OR salience = {STANDING})"
_ALL = f"{_RESIDENT} UNION {_STANDING}"
_CANDIDATES = f"""
WITH picked AS (
    SELECT {_COLUMNS} FROM (
        SELECT *, sum(least(tokens, CASE WHEN exchange IS NULL THEN %(room)s / 8 ELSE %(result)s END))
            OVER (ORDER BY position DESC) AS spent
        FROM ({_RESIDENT} ORDER BY position DESC LIMIT %(recent)s) AS latest
    ) AS costed WHERE spent <= %(room)s
    UNION ALL ({_RESIDENT} AND role = 'user' ORDER BY position DESC LIMIT 1)
    UNION ALL ({_RESIDENT} AND position <= %(start)s + {_OPENING})
    UNION ALL ({_RESIDENT} AND position > %(task_start)s AND position <= %(task_start)s + {_OPENING})
    UNION ALL ({_RESIDENT} AND salience > 0 ORDER BY position LIMIT {_CONSTRAINTS})
    UNION ALL ({_RESIDENT} AND salience > 0 ORDER BY position DESC LIMIT {_CONSTRAINTS})
    UNION ALL ({_RESIDENT} AND position = ANY(ARRAY(
        SELECT position + generate_series({REACH[0]}, {REACH[-1]})
        FROM memoryhub_memory WHERE id = ANY(%(leading)s::uuid[])
    )))
    UNION ALL ({_RESIDENT} AND id = ANY(%(relevant)s::uuid[]))
    UNION ALL ({_STANDING})
)
SELECT * FROM picked
UNION {_TURNS} AND exchange = ANY(ARRAY(SELECT exchange FROM picked WHERE exchange IS NOT NULL))
"""
# A read never waits for a writer just to say what it used.
_MARK_USED = """
UPDATE memoryhub_memory SET used_at = %s
WHERE id IN (SELECT id FROM memoryhub_memory WHERE id = ANY(%s::uuid[]) FOR NO KEY UPDATE SKIP LOCKED)
"""


class _Row(NamedTuple):
    id: UUID
    position: int
    role: str
    pinned: bool
    salience: int
    tokens: int
    exchange: int | None
    bytes: int


@dataclass
class Shortlist:
    """What is known of the candidate turns before they are opened."""

    worth: dict[UUID, float] = field(default_factory=dict)
    required: set[UUID] = field(default_factory=set)
    tokens: int = 0  # roughly, and no more than the budget
    budget: int = 0

    def turns(self, views: Iterable[View], count: Counter, query: str = "") -> list[Turn]:
        """Tool results that are too large are shortened, keeping what bears on `query`.

        A system message that was sent again counts once, at its first place.
        """
        chosen = sorted((each for each in views if each.id in self.worth), key=lambda each: each.row.position)
        turns: dict[object, Turn] = {}
        for view in chosen:
            turns.setdefault(view.text if view.row.role == "system" else view.id, self._turn(view, count))
        return result_budget.fitted(list(turns.values()), self.budget, count, query or _latest_words(chosen))

    def _turn(self, view: View, count: Counter) -> Turn:
        row = view.row
        may_hold_masks = view.masked or row.categories or row.version > 1
        fields = replay.without_broken_signatures(view.fields) if may_hold_masks else view.fields
        if row.exchange or row.role == "tool":
            count = result_budget.bounded(count, self.budget)
        tokens = shapes.message_tokens(fields, count)
        return Turn(row.position, fields, tokens, view.id in self.required, self.worth[view.id], row.exchange)


def shortlist(
    session: Session | None, task: Task | None, relevance: Mapping[UUID, float], budget: int
) -> Shortlist:
    """`relevance` runs from 0 to 1."""
    if session is None or session.closed_at:
        return Shortlist()
    rows = _candidates(session, task, relevance, budget)
    talk_start, task_start = _starts(session, task)
    required = {row.id for row in rows if row.pinned or row.salience == STANDING}
    required |= {row.id for row in _spoken_after(task_start, rows)[-1:]}
    opening = {
        row.id
        for start in (talk_start, task_start)
        for row in _spoken_after(start, rows)[:3]
        if row.position <= start + _OPENING
    }
    by_position = {row.position: relevance.get(row.id, 0.0) for row in rows}
    worth = {
        row.id: window.worth(
            age=rows[-1].position - row.position,
            topical=window.nearby(row.position, by_position) * (1 if row.role == "user" else _REPLY_SHARE),
            constraint=row.salience % STANDING,
            opening=row.id in opening,
        )
        for row in rows
    }
    chosen = _affordable(rows, worth, required, budget)
    tokens = min(budget, sum(row.tokens for row in chosen))
    return Shortlist({row.id: worth[row.id] for row in chosen}, required, tokens, budget)


def tasks_of(session: Session | None, task: Task | None) -> list[UUID]:
    """Those whose turns are in the window: the open one, and those before it that were only idle."""
    idle = session.idle_tasks if session else []
    return [*idle, task.id] if task else idle


def mark_used(ids: Sequence[UUID]) -> None:
    if ids:
        with connection.cursor() as cursor:
            cursor.execute(_MARK_USED, [timezone.now(), list(ids)])


def _starts(session: Session, task: Task | None) -> tuple[int, int]:
    """The positions after which the talk, and the open task, begin."""
    task_start = task.start if task else session.length
    return session.talk_start if session.idle_tasks else task_start, task_start


def _spoken_after(start: int, rows: Sequence[_Row]) -> list[_Row]:
    return [row for row in rows if row.position > start and row.role == "user"]


def _latest_words(views: Sequence[View]) -> str:
    spoken = [view for view in views if view.row.role == "user"]
    return queries.of_turn(spoken[-1]) if spoken else ""


def _candidates(
    session: Session, task: Task | None, relevance: Mapping[UUID, float], budget: int
) -> list[_Row]:
    start, task_start = _starts(session, task)
    recent = budget // (MESSAGE_OVERHEAD + 1) + 1
    values: dict[str, Any] = {
        "session": session.id,
        "tasks": tasks_of(session, task),
        "start": start,
        "task_start": task_start,
        "now": timezone.now(),
        "recent": recent,
        "room": int(budget * _SURPLUS),
        "result": min(result_budget.SMALLEST_RESULT, budget // 8),
        "leading": sorted(relevance, key=relevance.__getitem__)[-_LEADING:],
        "relevant": [each for each, share in relevance.items() if share >= _RELEVANT],
    }
    all_may_fit = session.length - start <= recent and not session.last_call
    found = sql.fetch_often(_ALL, values) if all_may_fit else sql.fetch(_CANDIDATES, values)
    return sorted(map(_Row._make, found), key=lambda row: row.position)


def _affordable(
    rows: Sequence[_Row], worth: Mapping[UUID, float], required: set[UUID], budget: int
) -> list[_Row]:
    groups: dict[int, list[_Row]] = {}
    for row in rows:
        groups.setdefault(row.exchange or row.position, []).append(row)

    spoke_at = max((row.position for row in rows if row.role == "user"), default=0)
    latest = max((row.exchange or 0 for row in rows), default=0)

    def priority(group: list[_Row]) -> tuple[bool, bool, float]:
        in_progress = (group[0].exchange or 0) > spoke_at
        needed = any(row.id in required for row in group) or (in_progress and group[0].exchange == latest)
        return needed, in_progress, max(worth[row.id] for row in group)

    chosen: list[_Row] = []
    left, bytes_left = budget * _SURPLUS, _MOST_BYTES
    for group in sorted(groups.values(), key=priority, reverse=True):
        cost, size = sum(map(_least_cost, group)), sum(row.bytes for row in group)
        if priority(group)[0] or (cost <= left and size <= bytes_left):
            left -= cost
        elif left > 0 and cost <= 2 * budget and size <= bytes_left:
            # Stored counts are rough, so it may fit. Charge it little, to keep smaller groups in reserve.
            left -= min(cost, budget * (_SURPLUS - 1))
        else:
            continue
        chosen += group
        bytes_left -= size
    return chosen


def _least_cost(row: _Row) -> int:
    """Any turn of an exchange may hold results, and those can be shortened."""
    return row.tokens if row.exchange is None else min(row.tokens, result_budget.SMALLEST_RESULT)
