"""Edits an episode, and ticks off its lines."""

from typing import Any
from uuid import UUID

from pydantic import Field

from memoryhub.core import disclosure, people
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind
from memoryhub.core.outline import CLOSABLE, PARTS, Outline
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.editing import edits
from memoryhub.episodes.episodes import Lines, Sentence, Status
from memoryhub.episodes.summarising import revising
from memoryhub.errors import NotFound
from memoryhub.inputs import Label


class EpisodePatch(edits.Patch):
    """A list replaces the one stored. A line may be given as plain text."""

    title: Label = ""
    goal: Sentence = ""
    decisions: Lines = []
    open_questions: Lines = []
    todos: Lines = []
    rejected: Lines = []
    pitfalls: Lines = []
    status: Status = Field("open", description="`done` closes every to-do and open question.")

    def named(self) -> dict[str, Any]:
        changes = super().named()
        for part in changes.keys() & set(PARTS):
            changes[part] = [line.model_dump(include={"text", "reason", "done"}) for line in changes[part]]
        return changes


def edit(actor: Actor, episode_id: UUID, patch: EpisodePatch) -> View:
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, episode_id, Kind.EPISODE)) as subject:
        record = edits.editable(subject, episode_id, patch.version)
        return apply(subject, record, patch.named())


def tick(
    actor: Actor, episode_id: UUID, part: str, index: int, *, done: bool = True, version: int | None = None
) -> View:
    """Close or reopen one to-do or open question, counted from 0."""
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, episode_id, Kind.EPISODE)) as subject:
        record = edits.editable(subject, episode_id, version)
        outline = record.outline
        if part not in CLOSABLE or not 0 <= index < len(outline[part]):
            raise NotFound("The episode has no such to-do or open question.")
        return _save(subject, record, revising.ticked(outline, done=done, only=(part, index)), {})


def apply(subject: Subject, record: Record, changes: dict[str, Any]) -> View:
    """Inside `people.lock`. Each line is text, or a dict of `text`, `reason` and `done`."""
    shown = disclosure.view(subject, disclosure.reader_for(subject), record).outline
    outline = revising.edited(record.outline, shown, changes)
    if changes.get("status", shown.status) != shown.status:
        outline = revising.ticked(outline, done=changes["status"] == "done")
    rest = {name: value for name, value in changes.items() if name not in ("title", "goal", "status", *PARTS)}
    return _save(subject, record, outline, rest)


def _save(subject: Subject, record: Record, outline: Outline, rest: dict[str, Any]) -> View:
    changed = {name: value for name, value in outline.to_fields().items() if record.fields.get(name) != value}
    edits.apply(subject, record, changed | rest)
    view = disclosure.view(subject, disclosure.reader_for(subject), record)
    disclosure.record_read(subject, [view], "episode")
    return view
