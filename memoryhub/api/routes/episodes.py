from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.api.operations import operation
from memoryhub.api.shapes import Filtered, ForPerson, Listing, Overruled, SessionId, Stored
from memoryhub.rules.episodes.outline import PARTS, Item
from memoryhub.rules.inputs import Input
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.disclosure import View
from memoryhub.services.episodic import episodes
from memoryhub.services.prompting import snapshot


class EpisodeLine(BaseModel):
    text: str
    reason: str | None
    done: bool
    sources: list[UUID] = Field(description="The messages that it rests on.")
    reason_sources: list[UUID]
    closed_by: UUID | None = Field(description="The later episode that closed it.")


class Episode(Stored):
    title: str
    goal: str
    decisions: list[EpisodeLine]
    open_questions: list[EpisodeLine]
    todos: list[EpisodeLine]
    rejected: list[EpisodeLine] = Field(description="Options turned down.")
    pitfalls: list[EpisodeLine]
    status: episodes.Status = Field(description="`open` while a to-do or a question is.")
    method: str = Field(description="`extractive` or `llm`.")
    language: str
    task_id: UUID | None
    continues: UUID | None = Field(description="The earlier episode on the same topic.")
    sources: list[UUID]
    history: list[Overruled]

    @classmethod
    def of(cls, view: View) -> Self:
        outline = episodes.outline_of(view)
        return cls(
            **cls.common(view),
            **{part: [_line(item) for item in outline[part]] for part in PARTS},
            **{name: getattr(outline, name) for name in ("status", "method", "language", "sources")},
            title=outline.title.text,
            goal=outline.goal.text,
            task_id=view.row.task_id,
            continues=view.fields.get("continues"),
            history=view.fields.get("history", []),
        )


class EpisodeQuery(ForPerson, Filtered):
    status: episodes.Status | None = None
    session_id: SessionId | None = None


class EpisodeList(Listing):
    results: list[Episode]


class Tick(Input):
    part: Literal["todos", "open_questions"] = "todos"
    index: Annotated[int, Field(ge=0, description="Its place in the list, from 0.")]
    done: bool = True
    version: int | None = None


class ProfileFact(BaseModel):
    id: UUID
    about: str
    key: str
    value: str
    occurred_at: datetime = Field(description="When it was last stated.")


class OpenEpisode(BaseModel):
    id: UUID
    title: str
    occurred_at: datetime
    decisions: list[str]
    open_questions: list[str]
    todos: list[str]


class Snapshot(BaseModel):
    profile: list[ProfileFact]
    episodes: list[OpenEpisode]
    truncated: bool = Field(description="More is stored than fits.")
    withheld: int


@operation("GET /episodes")
def list_episodes(actor: Actor, request: EpisodeQuery) -> EpisodeList:
    """List the records of a person's finished tasks, newest first."""
    page = episodes.listing(
        actor,
        request.user_id,
        request,
        status=request.status,
        session=request.session_id,
        keep=request.keep(),
    )
    return EpisodeList.of(page, Episode.of)


@operation("GET /episodes/{id}")
def get_episode(actor: Actor, id: UUID) -> Episode:
    """Read one episode."""
    return Episode.of(episodes.get(actor, id))


@operation("PATCH /episodes/{id}")
def edit_episode(actor: Actor, request: episodes.EpisodePatch, id: UUID) -> Episode:
    """Change an episode. What is written here outlasts any later summary of the task."""
    return Episode.of(episodes.edit(actor, id, request))


@operation("POST /episodes/{id}/tick")
def tick_off(actor: Actor, request: Tick, id: UUID) -> Episode:
    """Close or reopen one to-do or open question."""
    view = episodes.tick(actor, id, request.part, request.index, done=request.done, version=request.version)
    return Episode.of(view)


@operation("DELETE /episodes/{id}")
def delete_episode(actor: Actor, id: UUID) -> None:
    """Forget an episode. Its messages stay, and it is not written again."""
    episodes.forget(actor, id)


@operation("GET /snapshot")
def get_snapshot(actor: Actor, request: ForPerson) -> Snapshot:
    """A person's profile and open episodes, in under 5 KB."""
    return Snapshot(**snapshot.take(actor, request.user_id))


def _line(item: Item) -> EpisodeLine:
    said = {"text": item.text, "reason": item.reason or None, "closed_by": item.closed_by or None}
    return EpisodeLine.model_validate(
        said | {name: getattr(item, name) for name in ("done", "sources", "reason_sources")}
    )
