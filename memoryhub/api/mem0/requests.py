"""What mem0's client sends. An option that would change the result, and that we lack, is refused."""

import ast
import math
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field

from memoryhub.api.mem0.scope import Scoped
from memoryhub.conversation.messages import Turn
from memoryhub.errors import Invalid
from memoryhub.imports.formats.mem0 import end_of_lifespan
from memoryhub.inputs import (
    MAX_MESSAGES,
    MAX_QUERY,
    MAX_TTL,
    Id,
    Identifier,
    Input,
    Moment,
    Object,
    Query,
    Share,
    Text,
    read_json,
)

MAX_BATCH = 1_000


def _unsupported(value: Any) -> Any:
    if value:
        raise ValueError("is not supported by MemoryHub")
    return value


def _from_unix(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    try:
        return datetime.fromtimestamp(value, UTC)
    except (OverflowError, OSError, ValueError):
        raise ValueError("must be a Unix time in seconds") from None


def _from_text(value: Any) -> Any:
    """In a query string the client writes filters as a Python literal; other callers write JSON."""
    if not isinstance(value, str) or len(value) > MAX_QUERY:
        return value
    try:
        return read_json(value.encode(errors="replace"))
    except Invalid:
        try:
            return ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise ValueError("cannot be read") from None


Unsupported = Annotated[Any, AfterValidator(_unsupported)]
Time = Annotated[Moment, BeforeValidator(_from_unix)]


class Expiring(Input):
    expiration_date: Moment | None = None

    def ttl(self) -> int | None:
        if self.expiration_date is None:
            return None
        seconds = math.ceil((end_of_lifespan(self.expiration_date) - timezone.now()).total_seconds())
        if not 1 <= seconds <= MAX_TTL:
            raise Invalid("expiration_date must lie in the next hundred years.", field="expiration_date")
        return seconds


class Add(Scoped, Expiring):
    messages: Annotated[list[Turn], Field(min_length=1, max_length=MAX_MESSAGES)]
    metadata: Object | None = None
    infer: bool = True
    timestamp: Time | None = None
    async_mode: bool = False
    custom_categories: Unsupported = None
    custom_instructions: Unsupported = None
    agent_custom_instructions: Unsupported = None
    structured_data_schema: Unsupported = None
    includes: Unsupported = None
    excludes: Unsupported = None
    immutable: Unsupported = None
    enable_graph: Unsupported = None


class Reading(Scoped):
    filters: Annotated[Object, BeforeValidator(_from_text)] | None = None
    metadata: Object | None = None
    categories: list[Identifier] | None = None
    fields: list[Identifier] | None = None
    latest_only: bool = True  # replaced facts are only ever in `history`
    show_expired: Unsupported = None
    enable_graph: Unsupported = None

    def conditions(self) -> list[dict[str, Any]]:
        more = [{name: getattr(self, name)} for name in ("metadata", "categories") if getattr(self, name)]
        return super().conditions() + more


class Search(Reading):
    query: Query
    top_k: Annotated[int, Field(ge=1, le=500)] | None = None
    limit: Annotated[int, Field(ge=1, le=500)] = 10
    threshold: Share = 0.1
    # Every search is by keyword and by meaning, and is reranked.
    rerank: bool = True
    keyword_search: bool = True
    reference_date: Unsupported = None


class GetAll(Reading):
    page: Annotated[int, Field(ge=1, le=10**6)] = 1
    page_size: Annotated[int, Field(ge=1, le=1_000)] = 100
    start_date: Moment | None = None
    end_date: Moment | None = None

    def conditions(self) -> list[dict[str, Any]]:
        bounds = {name: time for name, time in (("gte", self.start_date), ("lte", self.end_date)) if time}
        return super().conditions() + ([{"created_at": bounds}] if bounds else [])


class DeleteAll(Scoped):
    filters: Annotated[Object, BeforeValidator(_from_text)] | None = None


class Delete(Input):
    delete_linked: bool = True  # a fact's earlier versions always go with it


class Update(Expiring):
    text: Annotated[Text, Field(pattern=r"\S")] | None = None
    metadata: Object | None = None
    timestamp: Unsupported = None

    def changes(self) -> dict[str, Any]:
        lifespan = {"ttl": self.ttl()} if "expiration_date" in self.model_fields_set else {}
        return lifespan | ({} if self.metadata is None else {"metadata": self.metadata})


class Named(Input):
    memory_id: Id


class NamedUpdate(Update, Named):
    pass


class BatchUpdate(Input):
    memories: Annotated[list[NamedUpdate], Field(min_length=1, max_length=MAX_BATCH)]


class BatchDelete(Input):
    memories: Annotated[list[Named], Field(min_length=1, max_length=MAX_BATCH)]


class Feedback(Named):
    feedback: Literal["POSITIVE", "NEGATIVE", "VERY_NEGATIVE"]
    feedback_reason: Text | None = Field(None, description="Accepted, and not stored.")
