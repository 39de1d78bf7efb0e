from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.core.actors import Actor
from memoryhub.core.api_shapes import Listing
from memoryhub.core.operations import operation
from memoryhub.core.paging import Page, Paging
from memoryhub.errors import Invalid
from memoryhub.inputs import Id, Identifier, Input
from memoryhub.webhooks import webhooks

DeliveryStatus = Literal["pending", "delivered", "failed"]


class Webhook(BaseModel):
    id: UUID
    url: str
    events: list[webhooks.Event]
    enabled: bool
    created_at: datetime


class WebhookWithSecret(Webhook):
    secret: str = Field(description="Signs every delivery. It is not shown again.")


class WebhookList(Listing):
    results: list[Webhook]


class DeliveryAttempt(BaseModel):
    at: datetime
    status: int | None = Field(description="The receiver's HTTP status, if it answered.")
    error: str | None
    ms: int


class Delivery(BaseModel):
    model_config = {"from_attributes": True}

    id: UUID = Field(description="Sent as `webhook-id`, the same in every try.")
    webhook_id: UUID
    event: str
    data: dict[str, Any]
    occurred_at: datetime
    status: DeliveryStatus
    attempts: list[DeliveryAttempt]
    next_attempt_at: datetime | None


class DeliveryQuery(Paging):
    status: DeliveryStatus | None = None


class DeliveryList(Listing):
    results: list[Delivery]


class UserLookup(Input):
    user_id: Identifier | None = None
    person_id: Id | None = None


class UserIds(BaseModel):
    user_id: str
    person_id: UUID


@operation("POST /webhooks", status=201)
def add_webhook(actor: Actor, request: webhooks.NewWebhook) -> WebhookWithSecret:
    """Send the project's events to a URL."""
    return WebhookWithSecret(**_fields(webhooks.create(actor, request)))


@operation("GET /webhooks")
def list_webhooks(actor: Actor) -> WebhookList:
    """List the project's webhooks."""
    return WebhookList.of(Page(webhooks.listing(actor)), _fields)


@operation("GET /webhooks/{id}")
def get_webhook(actor: Actor, id: UUID) -> Webhook:
    """Read one webhook."""
    return Webhook(**_fields(webhooks.get(actor, id)))


@operation("PATCH /webhooks/{id}")
def edit_webhook(actor: Actor, request: webhooks.WebhookChange, id: UUID) -> Webhook:
    """Change a webhook, or switch it off or on."""
    return Webhook(**_fields(webhooks.change(actor, id, request)))


@operation("DELETE /webhooks/{id}")
def delete_webhook(actor: Actor, id: UUID) -> None:
    """Delete a webhook and its log."""
    webhooks.delete(actor, id)


@operation("POST /webhooks/{id}/rotate")
def rotate_webhook_secret(actor: Actor, id: UUID) -> WebhookWithSecret:
    """Make a new secret. The old one signs too for 24 hours."""
    return WebhookWithSecret(**_fields(webhooks.rotate_secret(actor, id)))


@operation("POST /webhooks/{id}/test")
def test_webhook(actor: Actor, id: UUID) -> Delivery:
    """Queue a `webhook.test` event."""
    return Delivery.model_validate(webhooks.send_test(actor, id))


@operation("GET /webhooks/{id}/deliveries")
def list_deliveries(actor: Actor, request: DeliveryQuery, id: UUID) -> DeliveryList:
    """List a webhook's deliveries of the last 30 days, newest first."""
    page = webhooks.deliveries(actor, id, request, status=request.status)
    return DeliveryList.of(page, Delivery.model_validate)


@operation("POST /deliveries/{id}/retry")
def retry_delivery(actor: Actor, id: UUID) -> Delivery:
    """Send a delivery again."""
    return Delivery.model_validate(webhooks.redeliver(actor, id))


@operation("GET /users/lookup")
def look_up_user(actor: Actor, request: UserLookup) -> UserIds:
    """Find the `user_id` of the `person_id` in an event, or the other way round."""
    if (request.user_id is None) == (request.person_id is None):
        raise Invalid("Give either user_id or person_id.", field="user_id")
    return UserIds(**webhooks.identify(actor, request.user_id or request.person_id))


def _fields(view: webhooks.WebhookView) -> dict[str, Any]:
    row = view.row
    columns = {"id": row.id, "events": row.events, "enabled": row.enabled, "created_at": row.created_at}
    return {**columns, "url": view.url, "secret": view.secret}
