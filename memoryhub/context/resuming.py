"""Finds the earlier task that a person is coming back to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.utils import timezone

from memoryhub.core import disclosure
from memoryhub.core.access import Reader
from memoryhub.core.disclosure import View
from memoryhub.core.filters import Filter
from memoryhub.core.models import Kind, Memory, Task
from memoryhub.core.people import Subject
from memoryhub.episodes.summarising import revising
from memoryhub.episodes.summarising.extractive import only_resumes
from memoryhub.language import topics
from memoryhub.search.searching import Hit

_LEADERS = 4  # hits that may point at an episode
_LIKELY = 0.15
_CERTAIN = 0.6
_STILL_CURRENT = timedelta(days=60)
_THREAD = 3  # episodes of one topic that are shown
_OLDER_OPEN = 3  # and older ones besides, that have something open

POINTED_AT = (
    "id = ANY(%(episodes)s::uuid[]"
    " || ARRAY(SELECT episode_id FROM memoryhub_task WHERE id = ANY(%(tasks)s::uuid[]))) AND kind = 'episode'"
)
_NEWEST = "ORDER BY occurred_at DESC, created_at DESC LIMIT"
_SAME_THREAD = f"thread = %(thread)s AND kind = 'episode' AND mention <> 'on_request' {_NEWEST} 30"
_RECENT = f"kind = 'episode' AND mention IN ('silent', 'free') AND (unfinished OR %(any)s) {_NEWEST} 10"


@dataclass(frozen=True)
class Resumed:
    episodes: list[View] = field(default_factory=list)  # of one topic, newest first
    asked_for: bool = False  # the person asked to resume it, or has said nothing yet
    offered: bool = False  # nothing has been said yet
    leads: bool = True  # false if the query only touches its topic, so that the messages that match go first


class Finder:
    """`values` go with POINTED_AT, whose rows `find` takes."""

    def __init__(
        self,
        subject: Subject,
        reader: Reader,
        task: Task | None,
        query: str,
        hits: Sequence[Hit],
        keep: Filter | None,
    ) -> None:
        self._subject, self._reader, self._task, self._keep = subject, reader, task, keep
        self._asked = topics.resumes(query)
        self._words = topics.resumed_topic(query) if self._asked else topics.keywords(query)
        self._means_the_last = bool(self._asked and topics.says("earlier_work", query))
        self._matched = {hit.id for hit in hits}
        # Whatever matches a bare "go on with that plan" does so by chance.
        elsewhere = [hit for hit in hits if task is None or hit.task_id != task.id] if self._words else []
        self._leaders = [
            hit for hit in elsewhere[:_LEADERS] if hit.kind != Kind.FACT and hit.score >= _LIKELY
        ]

    @property
    def values(self) -> dict[str, Any]:
        own = (self._task.resumes, self._task.episode_id) if self._task else ()
        return {
            "episodes": [*(hit.id for hit in self._leaders), *filter(None, own)],
            "tasks": [hit.task_id for hit in self._leaders if hit.task_id],
        }

    def find(self, pointed_at: Sequence[Memory], opening: Sequence[str] | None) -> Resumed:
        """`opening` is what the person has said in a task that has only just begun, or else None."""
        readable = self._readable(pointed_at)
        views = {view.id: view for view in readable if not only_resumes(view.outline)}
        task = self._task
        matching = self._on_topic(readable)
        taken_up = views.get(task.resumes) if task and task.resumes else None
        lead = matching or taken_up
        asked = self._asked
        if lead is None and opening is not None:
            if not opening or any(map(_is_bare_request, opening)):
                lead, asked = self._latest(finished_too=bool(opening)), True
            elif asked:
                lead = self._named()
        thread = self._thread(lead) if lead else []
        evicted = views.get(task.episode_id) if task and task.episode_id else None
        episodes = list({view.id: view for view in (*thread, evicted) if view}.values())
        is_best_match = bool(matching and self._leaders[0].id == matching.id)
        leads = asked or is_best_match or bool(taken_up or evicted)
        return Resumed(episodes, asked, offered=opening == [], leads=leads)

    def _on_topic(self, episodes: Sequence[View]) -> View | None:
        """The episode that the query matches, or whose turns it does."""
        for hit in self._leaders:
            for view in episodes:
                itself = hit.id == view.id
                if not itself and (hit.task_id is None or hit.task_id != view.row.task_id):
                    continue
                if view.row.mention == "on_request" and view.id not in self._matched:
                    continue
                # A session that only went on with a task stands for that task.
                meant = self._thread(view) if only_resumes(view.outline) else [view]
                is_alike = itself and hit.score >= _CERTAIN
                for each in meant:
                    if self._asked or revising.returns_to(self._words, each.outline, alike=is_alike):
                        return each
        return None

    def _named(self) -> View | None:
        """The open task that a request to resume means, when the search has led to none."""
        recent = self._open(Memory.objects.matching(self._subject.id, _RECENT, any=False))
        for view in recent:
            if 2 * len(self._words & topics.keywords(view.outline.text)) > len(self._words):
                return view
        return self._latest(finished_too=True) if self._means_the_last else None

    def _latest(self, *, finished_too: bool) -> View | None:
        recent = self._open(Memory.objects.matching(self._subject.id, _RECENT, any=finished_too))
        if not finished_too:  # Nobody has asked, so a task that was dropped long ago is not brought up.
            recent = [view for view in recent if timezone.now() - view.row.occurred_at < _STILL_CURRENT]
        outlines = [view.outline for view in recent]
        return recent[revising.most_resumable(outlines)] if recent else None

    def _thread(self, lead: View) -> list[View]:
        rows = Memory.objects.matching(self._subject.id, _SAME_THREAD, thread=lead.row.thread)
        rows = [row for row in rows if row.id != lead.id]
        latest = self._open(rows[: 2 * _THREAD])[: _THREAD - 1]
        # A to-do is not lost because several sessions on its topic have come and gone since.
        shown = {view.id for view in latest}
        still_open = [row for row in rows if row.unfinished and row.id not in shown][:_OLDER_OPEN]
        others = [*latest, *self._open(still_open)]
        views = others if only_resumes(lead.outline) else [lead, *others]
        return sorted(views, key=lambda view: view.row.occurred_at, reverse=True)

    def _open(self, rows: Sequence[Memory]) -> list[View]:
        return [view for view in self._readable(rows) if not only_resumes(view.outline)]

    def _readable(self, rows: Sequence[Memory]) -> list[View]:
        views = disclosure.sift(self._subject, self._reader, rows).views
        return [view for view in views if self._keep is None or self._keep(view.filterable)]


def _is_bare_request(text: str) -> bool:
    return topics.resumes(text) and not topics.resumed_topic(text)
