"""Stores conversation as it was sent, and reads it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from pydantic import Field, model_validator

from memoryhub import shapes
from memoryhub.conversation import echoes, external_ids, quota, reading_ahead, sessions
from memoryhub.conversation.carryover import Carryover, previous_words
from memoryhub.core import audit, disclosure, jobs, paging, people, records, session_rows, storing
from memoryhub.core.actors import Actor
from memoryhub.core.bodies import Body, Calls, Content, MessageFields, Role, naming_the_member
from memoryhub.core.disclosure import View
from memoryhub.core.filters import Filter
from memoryhub.core.models import Kind, Memory, Session, Task, sql
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject, Who
from memoryhub.core.records import Record
from memoryhub.errors import Rejected
from memoryhub.inputs import Level, Metadata, Moment, Seconds
from memoryhub.shapes import forms, tools


def _roles_as_sent(schema: dict[str, Any]) -> None:
    schema["enum"] = [*schema["enum"], "model"]
    del schema["default"]


class Turn(MessageFields):
    """A message as OpenAI, Anthropic, Gemini, the AI SDK, LiteLLM or LangChain has it, and how to keep it."""

    role: Role = Field(
        "user",
        description="Left out only where the provider has none, as on a Responses item.",
        json_schema_extra=_roles_as_sent,
    )
    content: Content = None
    tool_calls: Calls | None = None
    metadata: Metadata | None = None
    occurred_at: Moment | None = None
    ttl: Seconds | None = None
    sensitivity: Level | None = None
    pinned: bool = False

    @model_validator(mode="before")
    @classmethod
    def _in_stored_form(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            return sent
        added = cls.model_fields.keys() - Turn.model_fields.keys()  # by a subclass, for its own use
        with naming_the_member():
            message = shapes.stored({name: sent[name] for name in sent if name not in added})
        return message | {name: sent[name] for name in added if name in sent}

    @property
    def fields(self) -> dict[str, Any]:
        """What goes into the envelope."""
        given = {name: getattr(self, name) for name in MessageFields.model_fields}
        given["sent_as"] = self.sent_as and self.sent_as.model_dump(exclude_none=True)
        given |= self.model_extra or {}
        return {"content": None, **{name: value for name, value in given.items() if value is not None}}


@dataclass(frozen=True)
class Added:
    rows: list[Memory]  # one for each turn, in order; a repeat has the row stored before
    new: list[Record]
    job_id: UUID | None = None
    paused: bool = False
    eviction: quota.Evicted | None = None


def add(
    actor: Actor,
    who: Who,
    session_id: str,
    turns: Sequence[Turn],
    *,
    agent_id: str | None = None,
    learn: bool = True,
    keep_tool_results: bool = False,
) -> Added:
    """Durable and keyword-searchable on return. The job embeds the turns and learns from them."""
    actor.require("write")
    stored = _stored_ids(actor, who, session_id, turns)
    with (
        reading_ahead.read(actor.policy, [turn.fields for turn in turns], stored),
        people.lock(actor, who, create=True) as subject,
    ):
        session = sessions.find_or_create(subject, session_id)
        task = sessions.open_task(subject, session)
        if keep_tool_results and not task.keeps_tool_results:
            task.keeps_tool_results = True
            task.save(update_fields=["keeps_tool_results"])
        subject.queued.add("embed")
        added = append(subject, session, task, turns, agent_id=agent_id)
        ids = [str(record.row.id) for record in added.new if not record.row.transient]
        # Most turns are replies and tool results, which the job's steps that learn need not even load.
        hint = {} if any(record.row.role == "user" for record in added.new) else {"no_user_turn": True}
        job = jobs.enqueue(subject, "extract" if learn else "embed_written", ids=ids, **hint)
        eviction = quota.admit(subject, task, [record.row for record in added.new])
        return Added(added.rows, [], job.id, subject.is_paused, eviction)


def append(
    subject: Subject, session: Session, task: Task, turns: Sequence[Turn], *, agent_id: str | None = None
) -> Added:
    """Store turns at the end of a session, inside `people.lock`."""
    digests = [external_ids.digest(subject, turn.external_id) for turn in turns]
    stored = _stored_before(subject, session, digests)
    shared = {"session_id": session_rows.name_of(subject, session)}
    if agent_id:
        shared["agent_id"] = agent_id
    columns: dict[str, Any] = {"session": session, "task": task, "transient": subject.is_paused}
    now, rows, new = timezone.now(), [], []
    carryover = Carryover(subject, session, task)
    for number, (turn, digest) in enumerate(zip(turns, digests, strict=True)):
        if digest not in stored:
            session.length += 1
            columns["position"] = session.length
            # Turns with no time of their own get distinct ones, so that sorting by time keeps their order.
            received_at = now + timedelta(microseconds=number)
            try:
                record = _draft(subject, turn, shared, received_at, carryover, columns)
            except Rejected as error:
                where = f"messages[{number}]."
                raise Rejected(where + error.message, field=f"{where}{error.field}") from None
            record.row.external_digest = digest
            new.append(record)
            if digest:
                stored[digest] = record.row
        rows.append(stored[digest] if digest else new[-1].row)
    pair_with_calls(subject, session, new)
    storing.save(subject, new)
    moved_on = {"length": session.length, "last_call": session.last_call, "active_at": now, "closed_at": None}
    sql.update(Session, {"id": session.id}, **moved_on)
    audit.record(subject, "write", [record.row for record in new], kind=Kind.MESSAGE)
    return Added(rows, new)


def listing(
    actor: Actor,
    who: Who,
    which: session_rows.Which,
    page: Paging,
    keep: Filter | None = None,
    *,
    role: str = "",
) -> Page[View]:
    """A session's messages, in order."""
    actor.require("read")
    subject = people.get_or_404(actor, who)
    session = session_rows.get_or_404(subject, which)
    turns = subject.memories.unexpired().filter(session=session, kind=Kind.MESSAGE)
    if role:
        turns = turns.filter(role=role)
    reader = disclosure.reader_for(subject, session)
    return paging.memories(subject, turns, ["position"], page, "messages", reader=reader, keep=keep)


def pair_with_calls(subject: Subject, session: Session, new: Sequence[Record]) -> None:
    """Give each call and its results one `exchange`, which the other items of the same reply share.

    A result whose call came in an earlier request answers the latest call, as providers require.
    """
    places: dict[str | None, int] = {}
    reply = _reply_in_progress(subject, session, new[0]) if new else None
    for record in new:
        row, fields = record.row, record.fields
        if not tools.may_follow_an_item(fields):
            reply = None
        elif forms.is_item(fields):
            reply = reply or row.position
        row.exchange = reply
        if calls := shapes.calls(fields):
            session.last_call = row.exchange = reply or row.position
            places |= {call.id: row.exchange for call in calls if call.id}
        elif results := shapes.results(fields):
            row.exchange = places.get(results[0].call_id, session.last_call)
        elif row.role == "assistant" and tools.outputs(fields):
            row.exchange = reply or row.position


def _reply_in_progress(subject: Subject, session: Session, first: Record) -> int | None:
    """A reply's items may be stored one request at a time."""
    if not tools.may_follow_an_item(first.fields):
        return None
    before = subject.memories.filter(session=session, kind=Kind.MESSAGE, position=first.row.position - 1)
    for record in records.load(subject, before.filter(role="assistant", exchange__isnull=False)):
        if tools.may_follow_an_item(record.fields):
            return record.row.exchange
    return None


def _stored_ids(actor: Actor, who: Who, session_id: str, turns: Sequence[Turn]) -> set[str]:
    """Some callers send the whole conversation each time. This is a look ahead, without the lock."""
    ids = [turn.external_id for turn in turns if turn.external_id]
    subject = people.get(actor, who) if len(ids) > 1 else None
    session = session_rows.get(subject, session_id) if subject else None
    if subject is None or session is None:
        return set()
    writer = subject.by(subject.member.id) if subject.member else subject
    by_digest = {external_ids.digest(writer, each): each for each in ids}
    return {by_digest[digest] for digest in external_ids.stored(session, list(by_digest))}


def _stored_before(
    subject: Subject, session: Session, digests: Sequence[bytes | None]
) -> dict[bytes | None, Memory]:
    """An expired message gives its id up, or a write would be acknowledged and never seen."""
    stored = external_ids.stored(session, digests)
    if expired := [digest for digest, row in stored.items() if row.has_expired]:
        subject.memories.filter(id__in=[stored.pop(each).id for each in expired]).update(external_digest=None)
    return stored


def _draft(
    subject: Subject,
    turn: Turn,
    shared: dict[str, str],
    now: datetime,
    carryover: Carryover,
    columns: dict[str, Any],
) -> Record:
    fields = turn.fields | shared
    occurred_at = turn.occurred_at or now
    if offset := occurred_at.utcoffset():
        fields["utc_offset"] = int(offset.total_seconds() // 60)
    known = carryover.known(fields)
    record = records.draft(
        subject,
        Kind.MESSAGE,
        fields,
        known=known,
        previous=previous_words(fields, carryover.before),
        role=shapes.role_of(fields),
        occurred_at=occurred_at,
        ttl=turn.ttl,
        declared=turn.sensitivity,
        pinned=turn.pinned,
        **columns,
    )
    if repeated := echoes.repeated(subject, record, carryover.before):
        echoes.follow(subject, record, repeated)
        records.grade(subject, record, refuse=False)
    records.note_repeat(record, repeated or echoes.answered(record, carryover.before))
    carryover.note(record, Body(fields, known=known))
    return record
