"""Pieces of requests and replies that several routes share."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.errors import Invalid
from memoryhub.rules.filters import Filter, compile_filter
from memoryhub.rules.inputs import Identifier, Input, Query, read_json
from memoryhub.rules.policy import Policy
from memoryhub.rules.shapes import forms
from memoryhub.services.base.disclosure import View
from memoryhub.services.base.paging import Page, Paging
from memoryhub.services.knowledge import facts

UserId = Annotated[Identifier, Field(description="The person, by an id of your choosing.")]
SessionId = Annotated[Identifier, Field(description="The conversation, by an id of your choosing.")]


class ForPerson(Input):
    user_id: UserId


class ForSession(ForPerson):
    session_id: SessionId


class Filtered(Paging):
    filters: Query | None = Field(None, description="JSON, in the same grammar as a recall's `filters`.")

    def keep(self) -> Filter | None:
        try:
            raw = read_json(self.filters.encode()) if self.filters else None
        except Invalid as error:
            raise Invalid(f"filters is not JSON. {error.message}", field="filters") from None
        return None if raw is None else compile_filter(raw)


class Fault(BaseModel):
    code: str
    message: str
    field: str | None


class Error(BaseModel):
    error: Fault


class Listing(BaseModel):
    """Subclasses say what `results` holds."""

    results: Any
    next: str | None = Field(description="The URL of the next page.")
    withheld: int = Field(0, description="Memories on this page that are above the key's clearance.")

    @classmethod
    def of(cls, page: Page[Any], render: Callable[[Any], Any]) -> Self:
        """The view turns the cursor into a URL."""
        return cls(results=[render(item) for item in page.items], next=page.cursor, withheld=page.withheld)


class Stored(BaseModel):
    """What every kind of memory has."""

    id: UUID
    kind: Literal["message", "fact", "episode"]
    version: int
    sensitivity: int
    categories: list[str]
    masked: bool
    mention: str
    pinned: bool
    agent_id: str | None
    session_id: str | None
    metadata: dict[str, Any]
    occurred_at: datetime
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None

    @staticmethod
    def common(view: View) -> dict[str, Any]:
        columns = ("id", "kind", "version", "categories", "mention", "pinned", "occurred_at", "created_at")
        return {
            **{name: getattr(view.row, name) for name in (*columns, "updated_at", "expires_at")},
            **{name: view.fields.get(name) for name in ("agent_id", "session_id")},
            "sensitivity": view.row.level,
            "masked": view.masked,
            "metadata": view.fields.get("metadata") or {},
        }


class Overruled(BaseModel):
    """Values that gave way to another edit, each under its field's name."""

    model_config = {"extra": "allow"}

    at: datetime = Field(description="When they were written.")


class Message(Stored):
    model_config = {"extra": "allow"}  # whatever else the message was sent with

    role: str
    content: str | list[Any] | None
    name: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str | None = None
    external_id: str | None = None
    tags: list[str] = []
    history: list[Overruled] = []
    original: dict[str, Any] | None = Field(
        None, description="The message in the shape that it was sent in, unless that is a plain chat message."
    )
    task_id: UUID | None
    evicted: bool = Field(description="It has left the working window to keep the session within its quota.")

    @classmethod
    def of(cls, view: View) -> Self:
        sent = {name: value for name, value in view.fields.items() if name not in ("utc_offset", "sent_as")}
        original = None if forms.is_plain(view.fields) else forms.as_sent(view.fields)
        row = view.row
        return cls(
            **{**sent, **cls.common(view)}, original=original, task_id=row.task_id, evicted=row.evicted
        )


class Fact(Stored):
    about: str
    key: str
    value: Any
    context: str | None
    text: str = Field(description="The fact as a sentence.")
    origin: Literal["stated", "inferred"]
    channel: Literal["explicit", "implicit"]
    confidence: float
    strength: float = Field(description="From 1 down towards 0, as the fact fades.")
    status: Literal["current", "future", "history", "pending", "hidden", "archived"]
    multi: bool
    valid_from: datetime | None
    valid_to: datetime | None

    @classmethod
    def of(cls, view: View, policy: Policy, **more: Any) -> Self:
        row = view.row
        return cls(
            **cls.common(view),
            **{name: view.fields[name] for name in ("about", "key", "context")},
            **{name: getattr(row, name) for name in ("origin", "confidence", "valid_from", "valid_to")},
            value=facts.value_as_sent(view),
            text=view.text,
            channel="implicit" if row.implicit else "explicit",
            strength=round(facts.strength(row, policy), 4),
            status=facts.status_of(row),
            multi=view.fields.get("multi", False),
            **more,
        )
