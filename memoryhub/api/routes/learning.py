from datetime import date, datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.api.operations import operation
from memoryhub.api.shapes import ForPerson, Listing
from memoryhub.rules.inputs import Id, Input
from memoryhub.rules.phrasing import Reason
from memoryhub.services.base import llm_calls
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.paging import Paging
from memoryhub.services.extracting import rebuilding
from memoryhub.services.knowledge import calibration, feedback, questions


class Row(BaseModel):
    model_config = {"from_attributes": True}


class QuestionQuery(ForPerson, Paging):
    language: Literal["en", "zh"] | None = Field(
        None, description="By default, the one the person last used."
    )


class Question(Row):
    fact_id: UUID
    question: str
    reason: Reason


class QuestionList(Listing):
    results: list[Question]


class NewFeedback(Input):
    id: Id = Field(description="The recalled memory.")
    verdict: feedback.Verdict


class FeedbackTaken(BaseModel):
    id: UUID
    effect: feedback.Effect


class Rebuild(ForPerson):
    wait: bool = Field(False, description="Reply once the messages have been read again.")


class RebuildStarted(BaseModel):
    job_id: UUID
    job_status: str = "pending"


class Calibration(Row):
    id: UUID
    decay: str
    before: float = Field(description="T or τ, in seconds.")
    after: float
    samples: int
    created_at: datetime
    undone_at: datetime | None


class CalibrationList(Listing):
    results: list[Calibration]
    samples: dict[str, int] = Field(description="Feedback at hand for the next fit, by decay class.")


class UsageQuery(Input):
    days: Annotated[int, Field(ge=1, le=366)] = 30


class LlmUsage(Row):
    day: date
    purpose: str
    calls: int
    prompt_tokens: int
    completion_tokens: int


class LlmUsageList(Listing):
    results: list[LlmUsage]


@operation("GET /questions")
def list_questions(actor: Actor, request: QuestionQuery) -> QuestionList:
    """List what is worth asking the person.

    Pass each answer to `POST /facts/{fact_id}/confirm`.
    """
    page = questions.listing(actor, request.user_id, request, language=request.language)
    return QuestionList.of(page, Question.model_validate)


@operation("POST /feedback")
def give_feedback(actor: Actor, request: NewFeedback) -> FeedbackTaken:
    """Say whether a recalled memory was helpful, wrong or outdated."""
    return FeedbackTaken(id=request.id, effect=feedback.give(actor, request.id, request.verdict))


@operation("POST /users/rebuild", status=202)
def rebuild(actor: Actor, request: Rebuild) -> RebuildStarted:
    """Learn from a person's stored messages again.

    Nothing is deleted, and nothing that was forgotten comes back.
    """
    return RebuildStarted(job_id=rebuilding.start(actor, request.user_id).id)


@operation("GET /calibrations")
def list_calibrations(actor: Actor) -> CalibrationList:
    """List how feedback has moved the project's decay spans, newest first."""
    moves = [Calibration.model_validate(move) for move in calibration.history(actor)]
    return CalibrationList(results=moves, next=None, withheld=0, samples=calibration.samples(actor))


@operation("POST /calibrations/{id}/undo")
def undo_calibration(actor: Actor, id: UUID) -> Calibration:
    """Put a decay span back to what it was."""
    return Calibration.model_validate(calibration.undo(actor, id))


@operation("GET /llm-usage")
def list_llm_usage(actor: Actor, request: UsageQuery) -> LlmUsageList:
    """Count the project's LLM calls and tokens, by day."""
    tallies = [LlmUsage.model_validate(row) for row in llm_calls.usage(actor, request.days)]
    return LlmUsageList(results=tallies, next=None, withheld=0)
