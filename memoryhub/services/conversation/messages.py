"""Stores conversation as it was sent, and reads it back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal
from uuid import UUID

from django.utils import timezone
from pydantic import AfterValidator, Field

from memoryhub.errors import Rejected
from memoryhub.models import Kind, Memory, Session, Task
from memoryhub.rules.bodies import Body, message_text
from memoryhub.rules.filters import Filter
from memoryhub.rules.inputs import (
    MAX_MESSAGE,
    Identifier,
    Input,
    Json,
    Label,
    Level,
    Moment,
    Object,
    Seconds,
    Text,
)
from memoryhub.rules.window import call_ids
from memoryhub.services.base import audit, disclosure, jobs, paging, people, records, storing
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.disclosure import View
from memoryhub.services.base.paging import Page, Paging
from memoryhub.services.base.people import Subject, Who
from memoryhub.services.base.records import Record
from memoryhub.services.conversation import quota, sessions
from memoryhub.services.conversation.carryover import Carryover

_COLUMNS = {"occurred_at", "ttl", "sensitivity", "pinned"}


def _content(content: Any) -> Any:
    parts = content if isinstance(content, list) else []
    if not isinstance(content, str | list | None) or not all(isinstance(part, str | dict) for part in parts):
        raise ValueError("must be text, a list of parts or null")
    return _short_enough("content", content)


def _short_enough(name: str, value: Any) -> Any:
    if len(message_text({name: value})) > MAX_MESSAGE:
        raise ValueError(f"must have at most {MAX_MESSAGE:,} characters")
    return value


Content = Annotated[
    Json,
    AfterValidator(_content),
    Field(json_schema_extra={"type": ["string", "array", "null"], "items": {"type": ["object", "string"]}}),
]
Tags = Annotated[list[Label], Field(max_length=32)]


class Turn(Input):
    """An OpenAI chat message, and how it is to be kept."""

    role: Literal["user", "assistant", "system", "developer", "tool"]
    content: Content = None
    name: Identifier | None = None
    tool_calls: Annotated[list[Object], AfterValidator(lambda v: _short_enough("tool_calls", v))] | None = (
        None
    )
    tool_call_id: Identifier | None = None
    external_id: Identifier | None = Field(None, description="A repeat within the session is stored once.")
    occurred_at: Moment | None = None
    ttl: Seconds | None = None
    sensitivity: Level | None = None
    pinned: bool = False
    metadata: Object | None = None
    tags: Tags | None = None
    # What OpenAI-compatible SDKs add to a reply, so that it can be passed on as it is.
    refusal: Text | None = None
    annotations: Json = None
    audio: Json = None
    function_call: Json = None
    parsed: Json = None
    reasoning: Json = None
    reasoning_content: Json = None
    reasoning_details: Json = None


@dataclass(frozen=True)
class Added:
    rows: list[Memory]  # one for each turn, in order; a repeat has the row stored before
    new: list[Record]
    job_id: UUID | None = None
    paused: bool = False
    eviction: quota.Eviction | None = None


def add(
    actor: Actor,
    who: Who,
    session_id: str,
    turns: Sequence[Turn],
    *,
    agent_id: str | None = None,
    learn: bool = True,
) -> Added:
    """Durable and keyword-searchable on return. The job embeds the turns and learns from them."""
    actor.require("write")
    with people.writing(actor, who, create=True) as subject:
        session = sessions.find_or_create(subject, session_id)
        task = sessions.open_task(subject, session)
        subject.queued.add("embed")
        added = append(subject, session, task, turns, agent_id=agent_id)
        ids = [str(record.row.id) for record in added.new if not record.row.transient]
        job = jobs.enqueue(subject, "extract" if learn else "embed_written", ids=ids)
        eviction = quota.admit(subject, task, [record.row for record in added.new])
        return Added(added.rows, [], job.id, subject.person.paused, eviction)


def append(
    subject: Subject, session: Session, task: Task, turns: Sequence[Turn], *, agent_id: str | None = None
) -> Added:
    """Store turns at the end of a session, inside `people.writing`."""
    digests = [
        subject.key.digest("external", turn.external_id) if turn.external_id else None for turn in turns
    ]
    stored = _stored_before(subject, session, [digest for digest in digests if digest])
    shared = {
        "session_id": sessions.name_of(subject, session),
        **({"agent_id": agent_id} if agent_id else {}),
    }
    columns = {"session": session, "task": task, "transient": subject.person.paused}
    now, rows, new = timezone.now(), [], []
    carryover = Carryover(subject, session, task)
    for number, (turn, digest) in enumerate(zip(turns, digests, strict=True)):
        if digest not in stored:
            session.length += 1
            with _located(number):
                # Turns with no time of their own still get one each, so that their order is their time's.
                record = _draft(
                    subject, turn, shared, now + timedelta(microseconds=number), carryover, columns
                )
            record.row.position, record.row.external_digest = session.length, digest
            new.append(record)
            stored |= {digest: record.row} if digest else {}
        rows.append(stored[digest] if digest else new[-1].row)
    pair_with_calls(session, new)
    storing.save(subject, new)
    moved_on = {"length": session.length, "last_call": session.last_call, "active_at": now, "closed_at": None}
    Session.objects.filter(id=session.id).update(**moved_on)
    audit.record(subject, "write", [record.row for record in new], kind=Kind.MESSAGE)
    return Added(rows, new)


def listing(
    actor: Actor, who: Who, which: sessions.Which, page: Paging, keep: Filter | None = None, *, role: str = ""
) -> Page[View]:
    """A session's messages, in order."""
    actor.require("read")
    subject = people.access(actor, who)
    session = sessions.access(subject, which)
    turns = subject.memories.unexpired().filter(session=session, kind=Kind.MESSAGE)
    if role:
        turns = turns.filter(role=role)
    reader = disclosure.reader_for(subject, session)
    return paging.memories(subject, turns, ["position"], page, "messages", reader=reader, keep=keep)


def pair_with_calls(session: Session, new: Sequence[Record]) -> None:
    """A result whose call came in an earlier request answers the latest call, as chat APIs require."""
    places: dict[str, int] = {}
    for record in new:
        if ids := call_ids(record.fields):
            session.last_call = record.row.exchange = record.row.position
            places |= dict.fromkeys(ids, record.row.position)
        elif record.row.role == "tool":
            record.row.exchange = places.get(record.fields.get("tool_call_id", ""), session.last_call)


def _stored_before(subject: Subject, session: Session, digests: list[bytes]) -> dict[bytes | None, Memory]:
    """An expired message gives its id up, or a write would be acknowledged and never seen."""
    if not digests:
        return {}
    repeats = subject.memories.filter(session=session, external_digest__in=digests)
    repeats.filter(expires_at__lte=timezone.now()).update(external_digest=None)
    return {bytes(row.external_digest or b""): row for row in repeats}


def _draft(
    subject: Subject,
    turn: Turn,
    shared: dict[str, str],
    now: datetime,
    carryover: Carryover,
    columns: dict[str, Any],
) -> Record:
    sent = {name: value for name, value in turn if name not in _COLUMNS and value is not None}
    fields = {"content": None, **sent, **shared}
    occurred_at = turn.occurred_at or now
    if offset := occurred_at.utcoffset():
        fields["utc_offset"] = int(offset.total_seconds() // 60)
    known = carryover.known(fields)
    record = records.draft(
        subject,
        Kind.MESSAGE,
        fields,
        known=known,
        role="system" if turn.role == "developer" else turn.role,
        occurred_at=occurred_at,
        ttl=turn.ttl,
        declared=turn.sensitivity,
        pinned=turn.pinned,
        **columns,
    )
    carryover.note(record, Body(fields, known=known))
    return record


@contextmanager
def _located(number: int) -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        where = f"messages[{number}]."
        raise Rejected(where + error.message, field=f"{where}{error.field}") from None
