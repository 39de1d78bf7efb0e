"""The state of a plan: what the person last said of it, and whether its time has gone by."""

from typing import Annotated, Literal

from django.utils import timezone
from pydantic import Field

from memoryhub.core.disclosure import View
from memoryhub.core.models import Kind, State

PlanState = Annotated[
    Literal["upcoming", "changed", "cancelled", "done", "past"] | None,
    Field(description="Null unless the fact is a plan."),
]


def state_of(view: View) -> PlanState:
    row = view.row
    status = (view.as_fact.plan or {}).get("status") if row.kind == Kind.FACT else None
    if status is None:
        return None
    end = row.valid_to or (row.lapses_at if row.state != State.ACTIVE else None)
    if end is None or end > timezone.now():
        return "upcoming"  # even if words that were since corrected had called it off
    if status != "upcoming":
        return status
    return "changed" if row.version_of or end != row.lapses_at else "past"
