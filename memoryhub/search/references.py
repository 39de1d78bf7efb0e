"""Reads a query together with the things recently named in its session."""

from memoryhub import shapes
from memoryhub.core import disclosure
from memoryhub.core.access import Reader
from memoryhub.core.models import Kind, Session
from memoryhub.core.people import Subject
from memoryhub.core.prompt import strip_recalled
from memoryhub.language import topics


def background(subject: Subject, reader: Reader, session: Session | None, query: str) -> str:
    """The things that the query leans on. Words of recent turns: to search with, never to show."""
    if session is None or not topics.leans(query):
        return ""
    spoken = subject.memories.unexpired().filter(
        session=session, kind=Kind.MESSAGE, role__in=("user", "assistant")
    )
    views = disclosure.sift(subject, reader, spoken.order_by("-position")[: topics.LOOK_BACK]).views
    recent = [(view.row.role, strip_recalled(shapes.words(view.fields["content"])[:8_000])) for view in views]
    return topics.expand(query, recent[::-1]).removeprefix(query).strip()
