from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field, RootModel

from memoryhub.api.operations import operation
from memoryhub.api.shapes import Listing
from memoryhub.rules.inputs import Object
from memoryhub.rules.policy import Policy
from memoryhub.services.auditing import audit_chain, audit_trail
from memoryhub.services.base import vault
from memoryhub.services.base.actors import Actor
from memoryhub.services.base.paging import Paging
from memoryhub.services.console import policy_preview
from memoryhub.services.operating import keys
from memoryhub.services.privacy import policies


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


class PolicyPreview(BaseModel):
    policy: Policy = Field(description="As it would be.")
    touched: int | None = Field(description="Stored memories. Null until a large project has been counted.")
    deletes: Overdue = Field(description="What is older than a new period, and would be deleted at once.")
    preview: str = Field(description="Add it to the patch, to save exactly the change that was previewed.")


class Key(BaseModel):
    model_config = {"from_attributes": True}

    id: UUID
    name: str
    prefix: str
    scopes: list[str]
    clearance: int
    created_at: datetime
    used_at: datetime | None
    revoked_at: datetime | None


class KeyWithSecret(Key):
    key: str = Field(description="Shown only here.")


class KeyList(Listing):
    results: list[Key]


class EventQuery(audit_trail.Wanted, Paging):
    pass


class Event(BaseModel):
    """`hash` is SHA-256 over the previous hash and the other members, as compact JSON with sorted keys."""

    id: int
    project: UUID
    sequence: int | None = Field(description="Null for the moment before the event is chained.")
    at: str
    actor_kind: str
    actor_id: str
    actor_name: str
    action: str
    person_id: UUID | None
    memory_ids: list[UUID]
    level: int
    categories: list[str]
    detail: dict[str, Any]
    reason_hash: str | None
    hash: str | None


class EventList(Listing):
    results: list[Event]


class PublicKey(BaseModel):
    algorithm: str = "Ed25519"
    public_key: str


@operation("GET /policy")
def get_policy(actor: Actor) -> Policy:
    """Read the project's policy. Needs the scope `admin`."""
    actor.require("admin")
    return actor.policy


@operation("PATCH /policy")
def change_policy(actor: Actor, request: PolicyPatch) -> PolicyChanged:
    """Change the project's policy. Needs the scope `admin`.

    A period that would delete stored memories at once is refused with a 409 until it has been previewed.
    """
    changed, job = policies.change(actor, request.root)
    return PolicyChanged(**changed.model_dump(), job_id=job.id if job else None)


@operation("POST /policy/preview", writes=False)
def preview_policy(actor: Actor, request: PolicyPatch) -> PolicyPreview:
    """See what a change of policy would do, without saving it. Needs the scope `admin`."""
    preview = policy_preview.of(actor, request.root)
    return PolicyPreview(
        policy=preview.impact.after,
        touched=preview.touched,
        deletes=Overdue(**preview.proposal.overdue),
        preview=preview.proposal.token,
    )


@operation("GET /keys")
def list_keys(actor: Actor) -> KeyList:
    """List the project's keys. Needs the scope `admin`."""
    return KeyList(results=[Key.model_validate(key) for key in keys.listing(actor)], next=None)


@operation("POST /keys", status=201)
def create_key(actor: Actor, request: keys.NewKey) -> KeyWithSecret:
    """Create a key. Needs the scope `admin`."""
    key, secret = keys.create(actor, request)
    return KeyWithSecret(**Key.model_validate(key).model_dump(), key=secret)


@operation("DELETE /keys/{id}")
def revoke_key(actor: Actor, id: UUID) -> None:
    """Revoke a key. Needs the scope `admin`."""
    keys.revoke(actor, id)


@operation("GET /audit")
def list_audit_events(actor: Actor, request: EventQuery) -> EventList:
    """List audit events, newest first. Needs the scope `admin`."""
    return EventList.of(audit_trail.listing(actor, request, request), _event)


@operation("GET /audit/public-key")
def get_public_key(actor: Actor) -> PublicKey:
    """Get the key that verifies this project's receipts and checkpoints."""
    return PublicKey(public_key=vault.signer(actor.project_id).public_key)


def _event(entry: audit_trail.Entry) -> Event:
    digest = entry.event.hash
    return Event(**audit_chain.content(entry.event), hash=bytes(digest).hex() if digest else None)
