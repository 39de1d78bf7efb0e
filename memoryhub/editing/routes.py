"""Routes that change a stored memory."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field, RootModel

from memoryhub.conversation.routes import Message
from memoryhub.core.actors import Actor
from memoryhub.core.models import Kind
from memoryhub.core.operations import operation
from memoryhub.editing import confirmations, edits
from memoryhub.episodes.routes import Episode
from memoryhub.facts.routes import Fact
from memoryhub.inputs import Input, Label


@operation("PATCH /messages/{id}")
def edit_message(actor: Actor, request: edits.MessagePatch, id: UUID) -> Message:
    """Change a message, or how it is kept."""
    return Message.of(edits.edit(actor, id, request, Kind.MESSAGE))


class Answer(Input):
    accept: bool
    context: Label | None = Field(
        None, description="Keep a pending fact beside the current one, in this context."
    )


class FactAnswered(Fact):
    outcome: confirmations.Outcome


class FactGone(BaseModel):
    id: UUID
    outcome: confirmations.Outcome
    deleted: Literal[True] = True


class AnswerOutcome(RootModel[FactAnswered | FactGone]):
    pass


@operation("PATCH /facts/{id}")
def edit_fact(actor: Actor, request: edits.FactCorrection, id: UUID) -> Fact:
    """Change a fact.

    It keeps its id and every field that is not named. What it said before goes to history.
    """
    return Fact.of(edits.edit(actor, id, request, Kind.FACT), actor)


@operation("POST /facts/{id}/confirm")
def confirm_fact(actor: Actor, request: Answer, id: UUID) -> AnswerOutcome:
    """Pass on the person's answer to a question about a fact."""
    answered = confirmations.confirm(actor, id, accept=request.accept, context=request.context)
    if answered.view is None:
        return AnswerOutcome(FactGone(id=id, outcome=answered.outcome))
    return AnswerOutcome(FactAnswered.of(answered.view, actor, outcome=answered.outcome))


@operation("POST /facts/{id}/archive")
def archive_fact(actor: Actor, id: UUID) -> Fact:
    """Put a fact out of use without deleting it."""
    return Fact.of(confirmations.archive(actor, id), actor)


@operation("POST /facts/{id}/restore")
def restore_fact(actor: Actor, id: UUID) -> Fact:
    """Bring an archived fact back."""
    return Fact.of(confirmations.unarchive(actor, id), actor)


class Tick(Input):
    part: Literal["todos", "open_questions"] = "todos"
    index: Annotated[int, Field(ge=0, description="Its place in the list, from 0.")]
    done: bool = True
    version: int | None = None


@operation("PATCH /episodes/{id}")
def edit_episode(actor: Actor, request: edits.EpisodePatch, id: UUID) -> Episode:
    """Change an episode. What is written here outlasts any later summary of the task."""
    return Episode.of(edits.edit_episode(actor, id, request))


@operation("POST /episodes/{id}/tick")
def tick_off(actor: Actor, request: Tick, id: UUID) -> Episode:
    """Close or reopen one to-do or open question."""
    view = edits.tick(actor, id, request.part, request.index, done=request.done, version=request.version)
    return Episode.of(view)
