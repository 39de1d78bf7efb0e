from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.core.actors import Actor
from memoryhub.core.api_shapes import Listing
from memoryhub.core.operations import operation
from memoryhub.core.paging import Paging
from memoryhub.rights import casework, models, register


class RightsRequest(BaseModel):
    id: UUID
    person_id: UUID | None = Field(description="Null if nothing was stored under the `user_id`.")
    kind: casework.KindName
    channel: str = Field(description="`portal`, `api`, `letter` or `console`.")
    state: casework.StateName = Field(description="`held` is an erasure that waits for a legal hold.")
    outcome: str | None
    owner: str | None
    note: str
    received_at: datetime
    due_at: datetime
    overdue: bool
    closed_at: datetime | None
    collected_at: datetime | None = Field(description="When the person used the link to their copy.")

    @classmethod
    def of(cls, row: models.RightsRequest) -> Self:
        worked_out = {
            "outcome": row.outcome or None,
            "owner": row.owner or None,
            "note": register.note_of(row),
        }
        stored = {name: getattr(row, name) for name in cls.model_fields if name not in worked_out}
        return cls.model_validate(stored | worked_out)


class RequestQuery(casework.Wanted, Paging):
    pass


class RequestList(Listing):
    results: list[RightsRequest]


@operation("GET /requests")
def list_requests(actor: Actor, request: RequestQuery) -> RequestList:
    """List people's requests for access, erasure, correction and restriction, newest first.

    Needs the scope `admin`, as do all routes under `/requests`.
    """
    return RequestList.of(casework.listing(actor, request, request), RightsRequest.of)


@operation("POST /requests", status=201)
def record_request(actor: Actor, request: casework.NewRequest) -> RightsRequest:
    """Record a request that came another way, such as by letter. This does not carry it out."""
    return RightsRequest.of(casework.record(actor, request))


@operation("GET /requests/{id}")
def get_request(actor: Actor, id: UUID) -> RightsRequest:
    """See where a request stands."""
    return RightsRequest.of(casework.get(actor, id))


@operation("PATCH /requests/{id}")
def change_request(actor: Actor, request: casework.RequestChange, id: UUID) -> RightsRequest:
    """Change the owner, the deadline or the note of a request that is not closed."""
    return RightsRequest.of(casework.change(actor, id, request))


@operation("POST /requests/{id}/close")
def close_request(actor: Actor, request: casework.Closing, id: UUID) -> RightsRequest:
    """Close a request for good. Closing a held erasure calls the erasure off."""
    return RightsRequest.of(casework.close(actor, id, request))
