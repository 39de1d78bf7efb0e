from datetime import datetime

from pydantic import BaseModel

from memoryhub.api.operations import operation
from memoryhub.api.routes.messages import KeepFacts
from memoryhub.api.shapes import ForPerson, ForSession, Listing
from memoryhub.services import forgetting, sessions
from memoryhub.services.actors import Actor
from memoryhub.services.paging import Paging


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


class CloseSession(ForSession):
    wait: bool = False


class SessionClosed(BaseModel):
    session_id: str


class DeleteSession(ForSession, KeepFacts):
    pass


@operation("GET /sessions")
def list_sessions(actor: Actor, request: SessionQuery) -> SessionList:
    """List a person's sessions, newest first."""
    return SessionList.of(sessions.listing(actor, request.user_id, request), _session)


@operation("POST /sessions/close")
def close_session(actor: Actor, request: CloseSession) -> SessionClosed:
    """End the open task and the session."""
    sessions.close(actor, request.user_id, request.session_id)
    return SessionClosed(session_id=request.session_id)


@operation("DELETE /sessions")
def delete_session(actor: Actor, request: DeleteSession) -> None:
    """Forget a session: its messages, its episodes, and the facts that have no other source."""
    forgetting.forget_session(actor, request.user_id, request.session_id, keep_facts=request.keep_facts)


def _session(view: sessions.SessionView) -> Session:
    times = {name: getattr(view.row, name) for name in ("created_at", "active_at", "closed_at")}
    return Session(session_id=view.session_id, messages=view.messages, **times)
