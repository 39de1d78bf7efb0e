from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.access import keys, passwords, portal_links
from memoryhub.access.passwords import PortalPassword
from memoryhub.access.portal_links import PortalLink
from memoryhub.core.actors import Actor
from memoryhub.core.api_shapes import ForPerson, Listing
from memoryhub.core.operations import operation
from memoryhub.language import LanguageCode


class NewPortalLink(ForPerson):
    expires_in: Annotated[int, Field(ge=1, le=3_600, description="Seconds.")] = portal_links.LINK_SECONDS
    language: LanguageCode | None = Field(None, description="By default, that of the browser.")


# Neither reply is kept for an Idempotency-Key: that would store the secret that is otherwise only hashed.
@operation("POST /users/portal-link", writes=False)
def create_portal_link(actor: Actor, request: NewPortalLink) -> PortalLink:
    """A link that signs the person in to their portal, once. Needs the scope `portal`."""
    return portal_links.create_link(
        actor, request.user_id, seconds=request.expires_in, language=request.language
    )


@operation("POST /users/portal-password", writes=False)
def create_portal_password(actor: Actor, request: ForPerson) -> PortalPassword:
    """Give the person a generated portal password, in place of any other. Needs the scope `portal`."""
    return passwords.give(actor, request.user_id)


@operation("DELETE /users/portal-password")
def delete_portal_password(actor: Actor, request: ForPerson) -> None:
    """Remove the person's portal password, void their links and sign them out everywhere."""
    passwords.remove(actor, request.user_id)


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
