from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.api.operations import operation
from memoryhub.api.routes.messages import KeepFacts
from memoryhub.api.shapes import ForPerson, ForSession, Listing, Message
from memoryhub.rules.inputs import Label
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.paging import Paging
from memoryhub.services.conversation import session_tree, sessions
from memoryhub.services.privacy import forgetting


class SessionQuery(ForPerson, Paging):
    pass


class Session(BaseModel):
    session_id: str
    messages: int
    created_at: datetime
    active_at: datetime
    closed_at: datetime | None


class SessionList(Listing):
    results: list[Session]


class Ending(ForSession):
    wait: bool = Field(False, description="Reply once the task's episode has been written.")


class TaskEnded(BaseModel):
    session_id: str
    task_id: UUID | None = Field(description="The session's last task.")
    job_id: UUID | None = Field(description="Writes its episode. Null if that is done already.")
    job_status: str = "pending"
    paused: bool


class NewTask(Ending):
    title: Label | None = Field(None, description="Becomes the episode's title.")


class TaskStarted(TaskEnded):
    task_id: UUID = Field(description="The new task.")
    job_id: UUID | None = Field(description="Writes the episode of the task that this one ended.")


class TreeQuery(ForSession, Paging):
    tag: Label | None = Field(None, description="Only turns with this tag, or one below it such as `tag/x`.")


class Branch(BaseModel):
    task_id: UUID
    title: str | None
    status: Literal["open", "ended"]
    started_at: datetime
    ended_at: datetime | None
    episode_id: UUID | None
    tags: dict[str, list[UUID]] = Field(description="For each tag, the messages on this page that carry it.")
    messages: list[Message]


class Tree(Listing):
    results: list[Branch]


class DeleteSession(ForSession, KeepFacts):
    pass


@operation("GET /sessions")
def list_sessions(actor: Actor, request: SessionQuery) -> SessionList:
    """List a person's sessions, newest first."""
    return SessionList.of(sessions.listing(actor, request.user_id, request), _session)


@operation("GET /sessions/tree")
def read_session_tree(actor: Actor, request: TreeQuery) -> Tree:
    """Read a session as its tasks, each with its tagged turns. `limit` counts turns."""
    page = session_tree.read(actor, request.user_id, request.session_id, request, tag=request.tag)
    return Tree.of(page, _branch)


@operation("POST /sessions/close")
def close_session(actor: Actor, request: Ending) -> TaskEnded:
    """End the open task and the session."""
    return _ended(request, sessions.close(actor, request.user_id, request.session_id))


@operation("DELETE /sessions")
def delete_session(actor: Actor, request: DeleteSession) -> None:
    """Forget a session: its messages, its episodes, and the facts that have no other source."""
    forgetting.forget_session(actor, request.user_id, request.session_id, keep_facts=request.keep_facts)


@operation("POST /tasks/start", status=201)
def start_task(actor: Actor, request: NewTask) -> TaskStarted:
    """Begin a new task in a session, ending the one that was open."""
    task, ended = sessions.start(actor, request.user_id, request.session_id, request.title)
    return TaskStarted(**_ended(request, ended).model_dump() | {"task_id": task.id})


@operation("POST /tasks/end")
def end_task(actor: Actor, request: Ending) -> TaskEnded:
    """End a session's open task. Its episode is written, and its turns leave the working window."""
    return _ended(request, sessions.end(actor, request.user_id, request.session_id))


def _ended(request: Ending, ended: sessions.Ended) -> TaskEnded:
    status = "pending" if ended.job_id else "done"
    return TaskEnded(session_id=request.session_id, job_status=status, **vars(ended))


def _session(view: sessions.SessionView) -> Session:
    times = {name: getattr(view.row, name) for name in ("created_at", "active_at", "closed_at")}
    return Session(session_id=view.session_id, messages=view.messages, **times)


def _branch(branch: session_tree.Branch) -> Branch:
    tags: dict[str, list[UUID]] = {}
    for view in branch.turns:
        for tag in dict.fromkeys(view.fields.get("tags") or ()):
            tags.setdefault(tag, []).append(view.id)
    return Branch(
        task_id=branch.task.id,
        title=branch.title or None,
        status="ended" if branch.task.ended_at else "open",
        started_at=branch.task.started_at,
        ended_at=branch.task.ended_at,
        episode_id=branch.episode.id if branch.episode else None,
        tags=tags,
        messages=[Message.of(view) for view in branch.turns],
    )
