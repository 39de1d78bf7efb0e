"""When, by the speaker's own clock, the words behind a line of the prompt were said."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone
from uuid import UUID

from memoryhub.core import records
from memoryhub.core.disclosure import View
from memoryhub.core.leaves import Fields
from memoryhub.core.models import Kind, Link, Memory
from memoryhub.core.outline import Item
from memoryhub.core.people import Subject
from memoryhub.language.dates import find_dates


def local_time(row: Memory, fields: Fields) -> datetime:
    return row.occurred_at.astimezone(timezone(timedelta(minutes=fields.get("utc_offset", 0))))


class SaidTimes:
    """A fact or an episode has no zone, and may span days. So one that names a date is traced to its turn."""

    def __init__(self, subject: Subject, views: Iterable[View]) -> None:
        facts, turns = [], set()
        for view in views:
            if view.row.kind == Kind.FACT and find_dates(view.text, view.row.occurred_at):
                facts.append(view.id)
            elif view.row.kind == Kind.EPISODE:
                outline = view.outline
                turns.update(outline.sources[:1])
                for item in outline.items():
                    if find_dates(f"{item.text}\n{item.reason}", view.row.occurred_at):
                        turns.update(item.sources[:1])
        links = Link.objects.filter(derived__in=facts).order_by("source__occurred_at")
        self._source_of: dict[UUID, UUID] = dict(links.values_list("derived", "source")) if facts else {}
        ids = [*map(UUID, turns), *self._source_of.values()]
        sources = records.load(subject, subject.memories.filter(id__in=ids)) if ids else []
        self._times = {str(each.row.id): local_time(each.row, each.fields) for each in sources}

    def day_of(self, episode: View) -> str:
        sources = episode.outline.sources
        begun = self._times.get(sources[0]) if sources else None
        return episode.row.occurred_at.astimezone(begun.tzinfo if begun else UTC).date().isoformat()

    def of(self, view: View, item: Item | None = None) -> datetime:
        """`item` is a line of the episode `view`."""
        source = item.sources[0] if item and item.sources else str(self._source_of.get(view.id))
        return self._times.get(source) or local_time(view.row, view.fields)
