"""A caller's own ids for messages, by which a message that is sent again is stored once."""

from collections.abc import Sequence

from memoryhub.core.models import Memory, Session
from memoryhub.core.people import Subject

_STORED = "session_id = %(session)s AND external_digest = ANY(%(digests)s)"


def digest(subject: Subject, external_id: str | None) -> bytes | None:
    """In a group chat each member has ids of their own, so one's message never stands for another's."""
    if external_id is None:
        return None
    author = [str(subject.author_id)] if subject.author_id else []
    return subject.key.digest("external", external_id, *author)


def stored(session: Session, digests: Sequence[bytes | None]) -> dict[bytes | None, Memory]:
    """The session's messages that have these digests, expired ones too."""
    wanted = [each for each in digests if each]
    if not wanted or not session.length:
        return {}
    rows = Memory.objects.whole(_STORED, session=session.id, digests=wanted)
    return {bytes(row.external_digest or b""): row for row in rows}
