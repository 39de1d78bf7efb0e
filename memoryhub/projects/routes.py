from uuid import UUID

from pydantic import BaseModel, Field, RootModel

from memoryhub.core.actors import Actor
from memoryhub.core.operations import operation
from memoryhub.core.policy import Policy
from memoryhub.inputs import Input, Object, Text
from memoryhub.projects import policies, redaction


class PolicyPatch(RootModel[Object]):
    """A JSON merge patch over the policy. Null puts a member back to its default.

    For `message_ttl`, `fact_ttl` and `episode_ttl`, null is no limit under every preset. `fact_keys` takes
    the whole list, or an object by name that changes only those keys. `preview` takes the value that
    `POST /policy/preview` gave for the same patch.
    """


class PolicyChanged(Policy):
    job_id: UUID | None = Field(description="The job that applies the change to what is stored, if needed.")


class Overdue(BaseModel):
    messages: int
    facts: int
    episodes: int


class Lost(BaseModel):
    redacted: int = Field(description="Stored memories that would lose text, for good.")
    redacted_after_hold: int = Field(description="Those that would when their legal hold is lifted.")
    held: int = Field(description="Those that would be held, and deleted unless consent comes in time.")
    unreadable: int = Field(description="Those that were not read, because their person's key is missing.")


class LostSample(BaseModel):
    id: UUID
    text: str = Field(description="As this key reads it today.")
    after: str | None = Field(description="Once redacted. Null if it is only held, or is masked.")


class PolicyPreview(BaseModel):
    policy: Policy = Field(description="As it would be.")
    touched: int | None = Field(description="Stored memories. Null until a large project has been counted.")
    deletes: Overdue = Field(description="What is older than a new period, and would be deleted at once.")
    losses: Lost | None = Field(description="Null while a job reads a large project. Ask again.")
    samples: list[LostSample] = Field(description="Up to five of the losses. Needs the scope `read`.")
    preview: str | None = Field(
        description="Add it to the patch, to save only what was previewed. Null as long as `losses` is."
    )


@operation("GET /policy")
def get_policy(actor: Actor) -> Policy:
    """Read the project's policy. Needs the scope `admin`."""
    actor.require("admin")
    return actor.policy


@operation("PATCH /policy")
def change_policy(actor: Actor, request: PolicyPatch) -> PolicyChanged:
    """Change the project's policy. Needs the scope `admin`.

    A period that would delete stored memories at once is refused with a 409 until it has been previewed.
    The actions `redact`, `reject` and `ask` reach what is stored too: preview them first.
    """
    changed, job = policies.change(actor, request.root)
    return PolicyChanged(**changed.model_dump(), job_id=job.id if job else None)


@operation("POST /policy/preview", writes=False)
def preview_policy(actor: Actor, request: PolicyPatch) -> PolicyPreview:
    """See what a change of policy would do, without saving it. Needs the scope `admin`."""
    preview = policies.preview(actor, request.root)
    return PolicyPreview(
        policy=preview.impact.after,
        touched=preview.touched,
        deletes=Overdue(**preview.proposal.overdue),
        losses=Lost(**vars(preview.trial.losses)) if preview.trial.losses else None,
        samples=[
            LostSample(id=each.view.id, text=each.view.text, after=each.after) for each in preview.samples
        ],
        preview=preview.token,
    )


class TextToCheck(Input):
    text: Text


class Span(BaseModel):
    type: str
    start: int = Field(description="In code points of the text as sent.")
    end: int = Field(description="Exclusive.")


class Redacted(BaseModel):
    sensitivity: int
    categories: list[str]
    spans: list[Span]
    masked: str


@operation("POST /redact", writes=False)
def redact(actor: Actor, request: TextToCheck) -> Redacted:
    """Find and mask what is sensitive in a text. Nothing is stored."""
    found = redaction.redact(actor, request.text)
    spans = [Span(type=mark.category, start=mark.start, end=mark.end) for mark in found.marks]
    return Redacted(sensitivity=found.level, categories=found.categories, spans=spans, masked=found.masked)
