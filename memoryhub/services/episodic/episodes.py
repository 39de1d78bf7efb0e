"""Lists, reads, edits and forgets episodes."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BeforeValidator, Field

from memoryhub.errors import NotFound
from memoryhub.models import Kind
from memoryhub.rules.episodes import revising
from memoryhub.rules.episodes.outline import CLOSABLE, PARTS, Outline
from memoryhub.rules.filters import Filter
from memoryhub.rules.inputs import Id, Input, Label, clean
from memoryhub.services.base import disclosure, paging, people
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.disclosure import View
from memoryhub.services.base.paging import Page, Paging
from memoryhub.services.base.people import Subject, Who
from memoryhub.services.base.records import Record
from memoryhub.services.conversation import sessions
from memoryhub.services.knowledge import edits, facts
from memoryhub.services.privacy import forgetting

Status = Literal["open", "done"]
Sentence = Annotated[str, Field(max_length=2_000), BeforeValidator(clean)]


class Line(Input):
    """A line as it was read may be sent back: the ids in it are accepted and not changed."""

    text: Annotated[str, Field(max_length=2_000, pattern=r"\S"), BeforeValidator(clean)]
    reason: Sentence | None = None
    done: bool = False
    sources: list[Id] = []
    reason_sources: list[Id] = []
    closed_by: Id | None = None


Lines = Annotated[
    list[Annotated[Line, BeforeValidator(lambda line: {"text": line} if isinstance(line, str) else line)]],
    Field(max_length=100),
]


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


def outline_of(view: View) -> Outline:
    return Outline.from_fields(view.fields)


def listing(
    actor: Actor,
    who: Who,
    page: Paging,
    *,
    status: Status | None = None,
    session: sessions.Which | None = None,
    keep: Filter | None = None,
) -> Page[View]:
    """Newest first."""
    actor.require("read")
    subject = people.find(actor, who)
    if subject is None:
        return Page()
    episodes = subject.memories.unexpired().filter(kind=Kind.EPISODE)
    if status:
        episodes = episodes.filter(unfinished=status == "open")
    if session is not None:
        found = sessions.find(subject, session)
        episodes = episodes.filter(session=found) if found else episodes.none()
    return paging.memories(subject, episodes, ["-occurred_at", "-id"], page, "episodes", keep=keep)


def get(actor: Actor, episode_id: UUID) -> View:
    return facts.get(actor, episode_id, Kind.EPISODE).view


def edit(actor: Actor, episode_id: UUID, patch: EpisodePatch) -> View:
    actor.require("write")
    with people.writing(actor, people.owner_of(actor, episode_id, Kind.EPISODE)) as subject:
        record = edits.editable(subject, episode_id, patch.version)
        return apply(subject, record, patch.named())


def tick(
    actor: Actor, episode_id: UUID, part: str, index: int, *, done: bool = True, version: int | None = None
) -> View:
    """Close or reopen one to-do or open question, counted from 0."""
    actor.require("write")
    with people.writing(actor, people.owner_of(actor, episode_id, Kind.EPISODE)) as subject:
        record = edits.editable(subject, episode_id, version)
        outline = Outline.from_fields(record.fields)
        if part not in CLOSABLE or not 0 <= index < len(outline[part]):
            raise NotFound("The episode has no such to-do or open question.")
        return _save(subject, record, revising.ticked(outline, done=done, only=(part, index)), {})


def forget(actor: Actor, episode_id: UUID) -> forgetting.Counts:
    """Its turns stay, and it is not written again."""
    return forgetting.forget(actor, episode_id, kind=Kind.EPISODE)


def apply(subject: Subject, record: Record, changes: dict[str, Any]) -> View:
    """Inside `people.writing`. Each line is text, or a dict of `text`, `reason` and `done`."""
    shown = outline_of(disclosure.view(subject, disclosure.reader_for(subject), record))
    outline = revising.edited(Outline.from_fields(record.fields), shown, changes)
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
