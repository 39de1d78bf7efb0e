"""Finds the earlier task that a person is coming back to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q

from memoryhub.models import Kind, Memory, Task
from memoryhub.rules import topics
from memoryhub.rules.access import Reader
from memoryhub.rules.episodes import revising
from memoryhub.rules.episodes.outline import Outline
from memoryhub.rules.filters import Filter
from memoryhub.services import disclosure
from memoryhub.services.disclosure import View
from memoryhub.services.people import Subject
from memoryhub.services.ranking import Hit

_LEADERS = 4  # hits that may point at an episode
_LIKELY = 0.15
_CERTAIN = 0.6
_RECENT = 10
_THREAD = 3  # episodes of one topic that are shown


@dataclass(frozen=True)
class Resumed:
    episodes: list[View] = field(default_factory=list)  # of one topic, newest first
    asked_for: bool = False


@dataclass(frozen=True)
class Finder:
    subject: Subject
    reader: Reader
    keep: Filter | None = None

    def find(self, task: Task | None, query: str, hits: Sequence[Hit], *, opening: str) -> Resumed:
        """`opening` is how the person began the open task, or the query if they have only just begun."""
        asked = topics.resumes(query)
        if asked and not topics.resumed_topic(query):
            hits = ()  # Whatever matches "that plan" does so by chance.
        lead = self._on_topic(task, query, hits, asked)
        if lead is None and task and task.resumes:
            lead, asked = next(iter(self._episodes(Q(id=task.resumes))), None), True
        if lead is None and (not opening or (topics.resumes(opening) and not topics.resumed_topic(opening))):
            lead, asked = self._latest(only_open=not opening), True
        thread = self._episodes(Q(thread=lead.row.thread), _THREAD) if lead else []
        if lead and all(each.id != lead.id for each in thread):
            thread[-1:] = [lead]
        return Resumed(thread + self._so_far(task, thread), asked)

    def _on_topic(self, task: Task | None, query: str, hits: Sequence[Hit], asked: bool) -> View | None:
        """The episode that the query matches, or whose turns it does."""
        own = task.id if task else None
        leaders = [hit for hit in hits if hit.task_id != own or own is None][:_LEADERS]
        leaders = [hit for hit in leaders if hit.kind != Kind.FACT and hit.score >= _LIKELY]
        if not leaders:
            return None
        found = self._episodes(
            Q(task__in=[hit.task_id for hit in leaders]) | Q(id__in=[hit.id for hit in leaders])
        )
        words = topics.resumed_topic(query) if asked else topics.keywords(query)
        for hit in leaders:
            for view in (
                each for each in found if hit.id == each.id or hit.task_id == each.row.task_id is not None
            ):
                if view.row.mention == "on_request" and all(each.id != view.id for each in hits):
                    continue
                certain = hit.id == view.id and hit.score >= _CERTAIN
                if asked or revising.returns_to(words, Outline.from_fields(view.fields), alike=certain):
                    return view
        return None

    def _latest(self, *, only_open: bool) -> View | None:
        free = Q(mention__in=("silent", "free"))
        recent = self._episodes(free & Q(unfinished=True) if only_open else free, _RECENT)
        outlines = [Outline.from_fields(view.fields) for view in recent]
        return recent[revising.most_resumable(outlines)] if recent else None

    def _so_far(self, task: Task | None, thread: Sequence[View]) -> list[View]:
        """The summary of the open task's evicted turns."""
        wanted: UUID | None = task.episode_id if task else None
        return self._episodes(Q(id=wanted)) if wanted and all(each.id != wanted for each in thread) else []

    def _episodes(self, which: Q, limit: int = 2 * _LEADERS) -> list[View]:
        stored = self.subject.memories.unexpired().filter(which, kind=Kind.EPISODE)
        rows: list[Memory] = list(stored.order_by("-occurred_at", "-created_at")[:limit])
        views = disclosure.sift(self.subject, self.reader, rows).views
        return [view for view in views if self.keep is None or self.keep(view.filterable)]
