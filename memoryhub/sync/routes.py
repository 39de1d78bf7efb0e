from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, SerializerFunctionWrapHandler, model_serializer

from memoryhub.access import devices
from memoryhub.conversation.routes import Message
from memoryhub.core.actors import Actor
from memoryhub.core.api_shapes import Fault, ForPerson, UserId
from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind
from memoryhub.core.operations import operation
from memoryhub.episodes.routes import Episode
from memoryhub.facts.routes import Fact
from memoryhub.inputs import Input, clean
from memoryhub.sync import feed, pushing


class Synced(Input):
    user_id: UserId | None = Field(None, description="A device token needs none.")


class PullRequest(feed.Pull, Synced):
    pass


class PushRequest(pushing.Batch, Synced):
    pass


class SyncedFact(Fact):
    deleted: Literal[False] = False


class SyncedMessage(Message):
    deleted: Literal[False] = False
    text: str


class SyncedEpisode(Episode):
    deleted: Literal[False] = False
    text: str


class Removal(BaseModel):
    id: UUID
    kind: Literal["message", "fact", "episode"]
    version: int
    deleted: Literal[True] = True
    reason: Literal["deleted", "unavailable"] = Field(description="What is `unavailable` may come back.")


class Switches(BaseModel):
    paused: bool = False
    keep_days: int | None = None


class ChangePage(BaseModel):
    changes: list[Removal | SyncedFact | SyncedMessage | SyncedEpisode]
    cursor: str
    more: bool = Field(description="Pull again at once.")
    withheld: int
    controls: Switches


class Copy(BaseModel):
    memory: SyncedFact | SyncedMessage | SyncedEpisode


class Outcome(BaseModel):
    """Members that have nothing to say are left out."""

    action: pushing.Action
    outcome: Literal[
        "added", "reinforced", "superseded", "archived", "pending", "paused",
        "applied", "merged", "lost", "deleted", "rejected",
    ]  # fmt: skip
    id: UUID | None = None
    version: int | None = None
    ref: str | None = Field(None, description="The `id` that a create was sent with.")
    lost: list[int] = Field([], description="The patch's operations that a later writer overruled, from 0.")
    replayed: bool = False
    error: Fault | None = None

    @classmethod
    def of(cls, result: pushing.Result) -> Self:
        return cls(**{**vars(result), "error": result.error and clean(result.error.described)})

    @model_serializer(mode="wrap")
    def _brief(self, serialise: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # noqa: ANN202
        """With no return type, so that the API reference keeps the fields."""
        return {name: value for name, value in serialise(self).items() if value}


class Outcomes(BaseModel):
    results: list[Outcome] = Field(description="Creates, then edits, then deletes, each in the order sent.")


class TokenRequest(devices.NewToken, ForPerson):
    pass


class DeviceToken(BaseModel):
    token: str
    expires_at: datetime
    user_id: str
    person_id: UUID = Field(description="Another one means that the person was erased in between.")


class Device(BaseModel):
    id: UUID
    device_id: str | None
    name: str | None
    created_at: datetime
    seen_at: datetime
    revoked_at: datetime | None


class DeviceList(BaseModel):
    results: list[Device]
    next: None = None


@operation("GET /sync", devices=True)
def pull_changes(actor: Actor, request: PullRequest) -> ChangePage:
    """What has changed in a person's memory since a cursor, oldest first.

    A cursor that can no longer be served gets a 410: empty the replica and start again without one.
    """
    found = feed.pull(actor, request.user_id, request)
    return ChangePage(
        changes=[
            _copy(actor, each) if isinstance(each, View) else Removal(**vars(each)) for each in found.changes
        ],
        cursor=found.cursor,
        more=found.more,
        withheld=found.withheld,
        controls=Switches.model_validate(found.person or {}, from_attributes=True),
    )


@operation("POST /sync", devices=True)
def push_changes(actor: Actor, request: PushRequest) -> Outcomes:
    """Send a device's creates, JSON Patch edits and deletes. Sending one again changes nothing."""
    return Outcomes(results=[Outcome.of(each) for each in pushing.push(actor, request.user_id, request)])


@operation("GET /sync/{id}", devices=True)
def get_copy(actor: Actor, id: UUID) -> Copy:
    """One memory as the feed would give it, for a replica that has dropped its own copy."""
    return Copy(memory=_copy(actor, feed.one(actor, id)))


# The reply is not kept for an Idempotency-Key, since it is a credential.
@operation("POST /devices/token", writes=False)
def create_device_token(actor: Actor, request: TokenRequest) -> DeviceToken:
    """A short-lived token for one device of one person. Needs the scopes `portal`, `read` and `write`."""
    return DeviceToken(**vars(devices.issue(actor, request.user_id, request)), user_id=request.user_id)


@operation("GET /devices")
def list_devices(actor: Actor, request: ForPerson) -> DeviceList:
    """A person's devices. Needs the scope `portal`."""
    return DeviceList(results=[Device(**each.described) for each in devices.listing(actor, request.user_id)])


@operation("DELETE /devices/{id}")
def revoke_device(actor: Actor, id: UUID) -> None:
    """Revoke a device for good. It wipes its replica on next contact. Needs the scope `portal`."""
    devices.revoke(actor, id)


def _copy(actor: Actor, view: View) -> Any:
    if view.row.kind == Kind.FACT:
        return SyncedFact.of(view, actor)
    if view.row.kind == Kind.MESSAGE:
        return SyncedMessage(**{**dict(Message.of(view)), "text": view.text, "deleted": False})
    return SyncedEpisode(**dict(Episode.of(view)), text=view.text)
