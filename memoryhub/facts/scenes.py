"""What a conversation has become: a game, whose turns are not in earnest, or a chat among several speakers.

Jobs may run in any order, so a turn that changes the scene gives the turns that must be read again.
All of it runs inside `people.lock`.
"""

import json
from typing import Any
from uuid import UUID

from memoryhub.core.models import Memory, Session, Task
from memoryhub.core.models.sql import fetch_often
from memoryhub.core.people import Subject

_MOST_READ_AGAIN = 500


def is_acted(message: Memory) -> bool:
    """A game lasts until a turn ends it, or until its task ends."""
    earlier = [starts for place, starts in _games(message) if place < message.position + (not starts)]
    return bool(earlier) and earlier[-1]


def note_game(subject: Subject, message: Memory, starts: bool | None) -> list[UUID]:
    """`starts` is False if the message ends a game, and None if it does neither."""
    games = _games(message)
    now = [game for game in games if game[0] != message.position]
    now = sorted(now if starts is None else [*now, [message.position, starts]])
    if now == games or message.task_id is None:
        return []
    Task.objects.filter(id=message.task_id).update(games=now)
    if not any(starts for _, starts in games + now):
        return []
    return _user_turns(subject, task_id=message.task_id, position__gt=message.position)


def note_speakers(subject: Subject, message: Memory) -> list[UUID]:
    """Call for a message with another speaker's near it."""
    unmarked = Session.objects.filter(memory=message, several_speakers=False)
    if unmarked.update(several_speakers=True):
        return _user_turns(subject, session_id=message.session_id)
    return []


def _games(message: Memory) -> list[list[Any]]:
    if message.task_id is None:
        return []
    found = fetch_often("SELECT games::text FROM memoryhub_task WHERE id = %s", [message.task_id])
    return json.loads(found[0][0]) if found else []


def _user_turns(subject: Subject, **which: object) -> list[UUID]:
    turns = subject.memories.filter(role="user", **which).order_by("position")
    return list(turns.values_list("id", flat=True)[:_MOST_READ_AGAIN])
