"""Joins a new episode to the earlier one on its topic, and closes what it reports done."""

from collections.abc import Sequence

from memoryhub.core import audit, records
from memoryhub.core.models import Kind, Task
from memoryhub.core.outline import Outline, Said
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.episodes import episode_store
from memoryhub.episodes.summarising import revising
from memoryhub.language import topics

_RECENT = 30
_UNFINISHED = 70


def connect(subject: Subject, task: Task, episode: Record, said: Sequence[Said]) -> None:
    outline = episode.outline
    earlier = [(record, record.outline) for record in _earlier(subject, task, episode)]
    if previous := _continued(task, outline, earlier):
        episode.row.thread = previous.row.thread or previous.row.id
        episode.fields["continues"] = str(previous.row.id)
        episode_store.restate(subject, episode, outline)
    unfinished = [(record, old) for record, old in earlier if old.status == "open"]
    sequel = revising.Sequel(str(episode.row.id), outline, said)
    for record, old in unfinished:
        new = sequel.closing(old, linked=episode.row.thread in (record.row.thread, record.row.id))
        if new != old:
            episode_store.restate(subject, record, new)
            audit.record(subject, "edit", [record.row], closed_by=str(episode.row.id))


def _earlier(subject: Subject, task: Task, episode: Record) -> list[Record]:
    """Newest first."""
    others = subject.memories.unexpired().filter(kind=Kind.EPISODE, occurred_at__lte=episode.row.occurred_at)
    newest = others.exclude(id=episode.row.id).order_by("-occurred_at")
    resumed = newest.filter(id=task.resumes) if task.resumes else ()
    rows = {
        row.id: row for row in (*newest[:_RECENT], *newest.filter(unfinished=True)[:_UNFINISHED], *resumed)
    }
    return records.load(subject, rows.values())


def _continued(task: Task, outline: Outline, earlier: Sequence[tuple[Record, Outline]]) -> Record | None:
    if resumed := next((record for record, _ in earlier if record.row.id == task.resumes), None):
        return resumed
    if earlier and topics.resumes(outline.goal.text) and not topics.resumed_topic(outline.goal.text):
        return earlier[revising.most_resumable([old for _, old in earlier])][0]
    scored = [(revising.affinity(outline, old), record) for record, old in earlier]
    affinity, record = max(scored, key=lambda each: each[0], default=(0.0, None))
    return record if affinity else None
