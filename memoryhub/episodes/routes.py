from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.core.actors import Actor
from memoryhub.core.api_shapes import Filtered, ForPerson, Listing, Overruled, SessionId, Stored
from memoryhub.core.disclosure import View
from memoryhub.core.operations import operation
from memoryhub.core.outline import PARTS, Item
from memoryhub.episodes import episodes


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
        outline = view.outline
        return cls(
            **cls.common(view),
            **{part: [_line(item) for item in outline[part]] for part in PARTS},
            status=outline.status,
            method=outline.method,
            language=outline.language,
            sources=outline.sources,
            title=outline.title.text,
            goal=outline.goal.text,
            task_id=view.row.task_id,
            continues=view.as_episode.continues,
            history=view.as_episode.history,
        )


class EpisodeQuery(ForPerson, Filtered):
    status: episodes.Status | None = None
    session_id: SessionId | None = None


class EpisodeList(Listing):
    results: list[Episode]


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


def _line(item: Item) -> EpisodeLine:
    said = {"text": item.text, "reason": item.reason or None, "closed_by": item.closed_by or None}
    return EpisodeLine.model_validate(
        said | {name: getattr(item, name) for name in ("done", "sources", "reason_sources")}
    )
