"""Lists and reads episodes."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BeforeValidator, Field

from memoryhub.core import memories, paging, people, session_rows
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.filters import Filter
from memoryhub.core.models import Kind
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Who
from memoryhub.inputs import Id, Input, clean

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


def listing(
    actor: Actor,
    who: Who,
    page: Paging,
    *,
    status: Status | None = None,
    session: session_rows.Which | None = None,
    keep: Filter | None = None,
) -> Page[View]:
    """Newest first."""
    actor.require("read")
    subject = people.get(actor, who)
    if subject is None:
        return Page()
    episodes = subject.memories.unexpired().filter(kind=Kind.EPISODE)
    if status:
        episodes = episodes.filter(unfinished=status == "open")
    if session is not None:
        found = session_rows.get(subject, session)
        episodes = episodes.filter(session=found) if found else episodes.none()
    return paging.memories(subject, episodes, ["-occurred_at", "-id"], page, "episodes", keep=keep)


def get(actor: Actor, episode_id: UUID) -> View:
    return memories.get(actor, episode_id, Kind.EPISODE).view
