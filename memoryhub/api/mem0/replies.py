"""Memories in the shapes that mem0's client hands to its callers."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from memoryhub import shapes
from memoryhub.api.mem0 import scope
from memoryhub.core.disclosure import View
from memoryhub.core.leaves import HISTORY
from memoryhub.errors import Invalid

# A lifespan counts from when a memory is stored or learnt, so it may end a little after midnight.
_OVERRUN = timedelta(minutes=10)


def memory(view: View, person: str, **more: Any) -> dict[str, Any]:
    row, fields = view.row, view.fields
    metadata = dict(fields.get("metadata") or {})
    entity, name = scope.entity_of(person)
    return {
        "id": str(row.id),
        "memory": view.text,
        "user_id": name if entity == "user" else None,
        "agent_id": fields.get("agent_id"),
        "app_id": metadata.pop("app_id", None),
        "run_id": scope.run_of(fields.get("session_id")),
        "metadata": metadata or None,
        "categories": [category] if (category := scope.category_of(fields)) else [],
        "created_at": row.occurred_at.isoformat(),
        "updated_at": row.updated_at.isoformat(),
        "expiration_date": _last_day(view),
        "kind": row.kind,
        "role": fields.get("role"),
        "sensitivity": row.level,
        **more,
    }


def _last_day(view: View) -> str | None:
    if not view.row.ttl or not view.row.expires_at:
        return None
    return (view.row.expires_at - _OVERRUN).date().isoformat()


def only(fields: Sequence[str] | None, found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not fields or not found:
        return found
    if unknown := [name for name in fields if name not in found[0]]:
        raise Invalid(f"fields names '{unknown[0]}', which a memory does not have.", field="fields")
    return [{name: each[name] for name in ("id", *fields)} for each in found]


def history(memory_id: str, versions: Sequence[View], person: str) -> list[dict[str, Any]]:
    """One event for each wording, oldest first."""
    wordings = [
        (text, at, view)
        for view in versions
        for text, at in (
            *(
                (shapes.words(old["content"]), old["at"])
                for old in view.fields.get(HISTORY, ())
                if "content" in old
            ),
            (view.text, (view.row.valid_from or view.row.updated_at).isoformat()),
        )
    ]
    return [
        {
            **{name: memory(view, person)[name] for name in ("user_id", "metadata")},
            "id": f"{memory_id}-{number}",
            "memory_id": memory_id,
            "event": "UPDATE" if number else "ADD",
            "old_memory": wordings[number - 1][0] if number else None,
            "new_memory": text,
            "created_at": at,
            "updated_at": at,
        }
        for number, (text, at, view) in enumerate(wordings)
    ]
