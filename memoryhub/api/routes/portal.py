from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from memoryhub.api.operations import operation
from memoryhub.api.shapes import ForPerson
from memoryhub.services.base.actors import Actor
from memoryhub.services.portal import passwords, portal_access


class NewPortalLink(ForPerson):
    expires_in: Annotated[int, Field(ge=1, le=3_600, description="Seconds.")] = portal_access.LINK_SECONDS
    language: Literal["en", "zh"] | None = Field(None, description="By default, that of the browser.")


class PortalLink(BaseModel):
    url: str
    expires_at: datetime


class PortalPassword(BaseModel):
    url: str
    password: str


# Neither reply is kept for an Idempotency-Key: that would store the secret that is otherwise only hashed.
@operation("POST /users/portal-link", writes=False)
def create_portal_link(actor: Actor, request: NewPortalLink) -> PortalLink:
    """A link that signs the person in to their portal, once. Needs the scope `portal`."""
    link = portal_access.create_link(
        actor, request.user_id, seconds=request.expires_in, language=request.language
    )
    return PortalLink(url=link.url, expires_at=link.expires_at)


@operation("POST /users/portal-password", writes=False)
def create_portal_password(actor: Actor, request: ForPerson) -> PortalPassword:
    """Give the person a generated portal password, in place of any other. Needs the scope `portal`."""
    given = passwords.give(actor, request.user_id)
    return PortalPassword(url=given.url, password=given.password)


@operation("DELETE /users/portal-password")
def delete_portal_password(actor: Actor, request: ForPerson) -> None:
    """Remove the person's portal password, void their links and sign them out everywhere."""
    passwords.remove(actor, request.user_id)
