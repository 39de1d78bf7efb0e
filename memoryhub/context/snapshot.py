"""A person's profile and open episodes in under 5 KB. Made on each read, so never out of date."""

import json
from collections.abc import Sequence
from typing import Any

from memoryhub.context import profile
from memoryhub.core import dating, disclosure, people, plans
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, Memory
from memoryhub.core.outline import Item
from memoryhub.core.people import Who
from memoryhub.episodes.summarising.dialogue import tidy
from memoryhub.language import language_for

MAX_BYTES = 4_900
_PROFILE_BYTES = 2_800
_EPISODES = 10
_LINES = 3
_LINE = 120

Json = dict[str, Any]


def take(actor: Actor, who: Who) -> Json:
    """As JSON, since the limit is on its bytes. `truncated` says that something did not fit."""
    actor.require("read")
    snapshot: Json = {"profile": [], "episodes": [], "truncated": False, "withheld": 0}
    if (subject := people.get(actor, who)) is None:
        return snapshot
    reader = disclosure.reader_for(subject)
    unfinished = subject.memories.unexpired().filter(
        kind=Kind.EPISODE, unfinished=True, mention__in=("silent", "free")
    )
    facts = disclosure.sift(subject, reader, Memory.objects.matching(subject.id, profile.CANDIDATES))
    episodes = disclosure.sift(subject, reader, unfinished.order_by("-occurred_at", "id")[: _EPISODES + 1])
    snapshot["withheld"] = facts.withheld + episodes.withheld
    offered = [(view, _fact(actor, view)) for view in profile.of(subject, facts.views)]
    shown = _fit(snapshot, "profile", offered, _PROFILE_BYTES)
    offered = [(view, _episode(view)) for view in episodes.views[:_EPISODES]]
    shown += _fit(snapshot, "episodes", offered, MAX_BYTES)
    snapshot["truncated"] |= len(episodes.views) > _EPISODES
    disclosure.record_read(subject, shown, "snapshot", withheld=snapshot["withheld"])
    return snapshot


def _fit(snapshot: Json, part: str, offered: Sequence[tuple[View, Json]], limit: int) -> list[View]:
    shown = []
    for view, entry in offered:
        if _size(snapshot) + _size(entry) + 2 <= limit:
            snapshot[part].append(entry)
            shown.append(view)
        else:
            snapshot["truncated"] = True
    return shown


def _size(value: Json) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def _fact(actor: Actor, view: View) -> Json:
    stated = {"about": view.as_fact.about, "key": view.as_fact.key, "value": view.as_fact.value}
    shown = {"text": dating.dated_text(actor, view), "plan_state": plans.state_of(view)}
    occurred_at = view.row.occurred_at.isoformat(timespec="seconds")
    return {"id": str(view.id), **stated, **shown, "occurred_at": occurred_at}


def _episode(view: View) -> Json:
    outline = view.outline
    limit = _LINE if language_for(outline.language).spaced else _LINE // 2

    def lines(items: Sequence[Item]) -> list[str]:
        return [tidy(item.text, limit) for item in items if not item.done][-_LINES:]

    return {
        "id": str(view.id),
        "title": tidy(outline.title.text, limit),
        "occurred_at": view.row.occurred_at.isoformat(timespec="seconds"),
        **{part: lines(outline[part]) for part in ("decisions", "open_questions", "todos")},
    }
