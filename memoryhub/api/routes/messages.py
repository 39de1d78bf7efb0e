from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.api.operations import operation
from memoryhub.api.shapes import Filtered, ForSession, Listing, Message
from memoryhub.models import Kind
from memoryhub.rules.inputs import MAX_MESSAGES, Identifier, Input
from memoryhub.services.base.actors import Actor
from memoryhub.services.conversation import messages
from memoryhub.services.knowledge import edits, facts
from memoryhub.services.privacy import forgetting


class NewMessages(ForSession):
    agent_id: Identifier | None = None
    messages: Annotated[list[messages.Turn], Field(min_length=1, max_length=MAX_MESSAGES)]
    keep_tool_results: bool = Field(
        False, description="This task's tool calls and results live as long as other messages."
    )
    wait: bool = Field(False, description="Reply once the messages have been embedded and learnt from.")


class Receipted(BaseModel):
    id: UUID
    sensitivity: int


class Evicted(BaseModel):
    """Turns that left the working window to keep it within its quota. They stay stored and searchable."""

    message_ids: list[UUID] = Field(description="In the order of eviction.")
    freed: int = Field(description="Bytes.")
    used: int = Field(description="Over `quota` only if turns that may not be evicted fill it.")
    quota: int
    episode_id: UUID | None = Field(description="Where they were summarised.")


class MessagesAdded(BaseModel):
    messages: list[Receipted]
    job_id: UUID | None
    job_status: str = "pending"
    paused: bool
    evicted: Evicted | None = None


class MessageQuery(ForSession, Filtered):
    pass


class MessageList(Listing):
    results: list[Message]


class KeepFacts(Input):
    keep_facts: bool = Field(False, description="Keep the facts that were learnt from it.")


@operation("POST /messages", status=201)
def add_messages(actor: Actor, request: NewMessages) -> MessagesAdded:
    """Store turns of a conversation.

    They are durable and found by keyword as soon as this replies. The job embeds them and learns facts.
    """
    added = messages.add(
        actor,
        request.user_id,
        request.session_id,
        request.messages,
        agent_id=request.agent_id,
        keep_tool_results=request.keep_tool_results,
    )
    stored = [Receipted(id=row.id, sensitivity=row.level) for row in added.rows]
    evicted = Evicted(**vars(added.eviction)) if added.eviction else None
    return MessagesAdded(messages=stored, job_id=added.job_id, paused=added.paused, evicted=evicted)


@operation("GET /messages")
def list_messages(actor: Actor, request: MessageQuery) -> MessageList:
    """List a session's messages, in order."""
    page = messages.listing(actor, request.user_id, request.session_id, request, request.keep())
    return MessageList.of(page, Message.of)


@operation("GET /messages/{id}")
def get_message(actor: Actor, id: UUID) -> Message:
    """Read one message."""
    return Message.of(facts.get(actor, id, Kind.MESSAGE).view)


@operation("PATCH /messages/{id}")
def edit_message(actor: Actor, request: edits.MessagePatch, id: UUID) -> Message:
    """Change a message, or how it is kept."""
    return Message.of(edits.edit(actor, id, request, Kind.MESSAGE))


@operation("DELETE /messages/{id}")
def delete_message(actor: Actor, request: KeepFacts, id: UUID) -> None:
    """Forget a message, and the facts that have no other source."""
    forgetting.forget(actor, id, kind=Kind.MESSAGE, keep_facts=request.keep_facts)
