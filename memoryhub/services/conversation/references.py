"""Reads a query together with the things recently named in its session."""

from memoryhub.models import Kind, Session
from memoryhub.rules import topics
from memoryhub.rules.access import Reader
from memoryhub.rules.bodies import content_text
from memoryhub.rules.prompt import strip_recalled
from memoryhub.services.base import disclosure
from memoryhub.services.base.people import Subject


def background(subject: Subject, reader: Reader, session: Session | None, query: str) -> str:
    """The things that the query leans on. Words of recent turns: to search with, never to show."""
    if session is None or not topics.leans(query):
        return ""
    spoken = subject.memories.unexpired().filter(
        session=session, kind=Kind.MESSAGE, role__in=("user", "assistant")
    )
    views = disclosure.sift(subject, reader, spoken.order_by("-position")[: topics.LOOK_BACK]).views
    recent = [(view.row.role, strip_recalled(content_text(view.fields["content"])[:8_000])) for view in views]
    return topics.expand(query, recent[::-1]).removeprefix(query).strip()
