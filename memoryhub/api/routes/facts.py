from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field, RootModel

from memoryhub.api.operations import operation
from memoryhub.api.shapes import Fact, Filtered, ForPerson, Listing
from memoryhub.models import Kind
from memoryhub.rules.inputs import Input, Label, Moment
from memoryhub.services.base.actors import Actor
from memoryhub.services.knowledge import confirmations, edits, facts
from memoryhub.services.knowledge.statements import Outcome
from memoryhub.services.privacy import forgetting


class NewFact(facts.NewFact, ForPerson):
    pass


class FactWritten(Fact):
    outcome: Outcome


class NotWritten(BaseModel):
    """The person has paused remembering."""

    outcome: Literal["paused"] = "paused"
    paused: Literal[True] = True


class FactOutcome(RootModel[FactWritten | NotWritten]):
    pass


class FactQuery(ForPerson, Filtered):
    as_of: Moment | None = Field(None, description="What held at this time, rather than now.")
    status: facts.Status = "current"
    include_implicit: bool | None = None


class FactList(Listing):
    results: list[Fact]


class Source(BaseModel):
    message_id: UUID
    session_id: str | None
    quote: str
    occurred_at: datetime


class FactWithSources(Fact):
    sources: list[Source]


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


@operation("POST /facts", status=201)
def add_fact(actor: Actor, request: NewFact) -> FactOutcome:
    """State a fact about a person.

    `outcome` says how it met the current fact with the same `about`, `key` and `context`.
    """
    saved = facts.write(actor, request.user_id, request)
    return FactOutcome(
        FactWritten.of(saved.view, actor.policy, outcome=saved.outcome) if saved.view else NotWritten()
    )


@operation("GET /facts")
def list_facts(actor: Actor, request: FactQuery) -> FactList:
    """List the facts that hold now, or held at `as_of`."""
    choice = {name: getattr(request, name) for name in ("as_of", "status", "include_implicit")}
    page = facts.listing(actor, request.user_id, request, keep=request.keep(), **choice)
    return FactList.of(page, lambda view: Fact.of(view, actor.policy))


@operation("GET /facts/{id}")
def get_fact(actor: Actor, id: UUID) -> FactWithSources:
    """Read one fact, with the words that it was learnt from."""
    detail = facts.get(actor, id)
    sources = [
        Source(
            message_id=quote.message.id,
            session_id=quote.message.fields.get("session_id"),
            quote=quote.text,
            occurred_at=quote.message.row.occurred_at,
        )
        for quote in detail.quotes
    ]
    return FactWithSources.of(detail.view, actor.policy, sources=sources)


@operation("PATCH /facts/{id}")
def edit_fact(actor: Actor, request: edits.FactCorrection, id: UUID) -> Fact:
    """Change a fact.

    It keeps its id and every field that is not named. What it said before goes to history.
    """
    return Fact.of(edits.edit(actor, id, request, Kind.FACT), actor.policy)


@operation("DELETE /facts/{id}")
def delete_fact(actor: Actor, id: UUID) -> None:
    """Forget a fact.

    Its history goes too, and its words are removed from the messages and episodes that gave it away.
    """
    forgetting.forget(actor, id, kind=Kind.FACT)


@operation("GET /facts/{id}/history", devices=True)
def get_fact_history(actor: Actor, id: UUID) -> FactList:
    """List every value that a fact has had, oldest first."""
    shown = facts.history(actor, id)
    return FactList(
        results=[Fact.of(view, actor.policy) for view in shown.views], next=None, withheld=shown.withheld
    )


@operation("POST /facts/{id}/confirm")
def confirm_fact(actor: Actor, request: Answer, id: UUID) -> AnswerOutcome:
    """Pass on the person's answer to a question about a fact."""
    answered = confirmations.confirm(actor, id, accept=request.accept, context=request.context)
    if answered.view is None:
        return AnswerOutcome(FactGone(id=id, outcome=answered.outcome))
    return AnswerOutcome(FactAnswered.of(answered.view, actor.policy, outcome=answered.outcome))


@operation("POST /facts/{id}/archive")
def archive_fact(actor: Actor, id: UUID) -> Fact:
    """Put a fact out of use without deleting it."""
    return Fact.of(confirmations.archive(actor, id), actor.policy)


@operation("POST /facts/{id}/restore")
def restore_fact(actor: Actor, id: UUID) -> Fact:
    """Bring an archived fact back."""
    return Fact.of(confirmations.restore(actor, id), actor.policy)
