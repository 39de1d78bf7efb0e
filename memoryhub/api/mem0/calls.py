"""One function for each call of mem0's client, and the shapes of its replies."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction

from memoryhub import shapes
from memoryhub.api.mem0 import requests, scope
from memoryhub.conversation import messages
from memoryhub.core import jobs, memories, people
from memoryhub.core.actors import Actor
from memoryhub.core.catalogue import SELF
from memoryhub.core.disclosure import View
from memoryhub.core.leaves import HISTORY
from memoryhub.core.models import Job, Kind
from memoryhub.editing import flat_memories
from memoryhub.errors import Conflict, Invalid
from memoryhub.facts import facts, feedback
from memoryhub.rights import erasure, forgetting
from memoryhub.rights.routes import ErasureWaits
from memoryhub.search import recall
from memoryhub.worker import work

Json = dict[str, Any]

# A lifespan counts from when a memory is stored or learnt, so it may end a little after midnight.
_OVERRUN = timedelta(minutes=10)
_STATUS = {"pending": "PENDING", "running": "RUNNING", "done": "SUCCEEDED", "failed": "FAILED"}
_VERDICTS: dict[str, feedback.Verdict] = {
    "POSITIVE": "helpful",
    "NEGATIVE": "wrong",
    "VERY_NEGATIVE": "wrong",
}


def ping(actor: Actor) -> Json:
    return {"status": "ok", "org_id": "memoryhub", "project_id": str(actor.project_id), "user_email": None}


def add(actor: Actor, request: requests.Add) -> Json:
    """Stores the messages. `with_results` completes the reply once this has committed."""
    person, ids = _written_to(request)
    shared = {**(request.metadata or {}), **({"app_id": ids.app_id} if ids.app_id else {})}
    turns = [
        turn.model_copy(
            update={
                "metadata": {**shared, **(turn.metadata or {})} or None,
                "occurred_at": turn.occurred_at or request.timestamp,
                "ttl": turn.ttl or request.ttl(),
            }
        )
        for turn in request.messages
    ]
    added = messages.add(
        actor, person, scope.session_for(ids.run_id), turns, agent_id=ids.agent_id, learn=request.infer
    )
    return {
        "event_id": str(added.job_id),
        "message_ids": [str(row.id) for row in added.rows],
        "paused": added.paused,
    }


def with_results(actor: Actor, request: requests.Add, reply: Json) -> Json:
    job_id = reply["event_id"]
    job = jobs.get(actor, job_id) if request.async_mode else work.finish(actor, job_id)
    person, _ = _written_to(request)
    made = flat_memories.made_from(actor, person, reply["message_ids"])
    results = [_memory(view, person, event="ADD", data={"memory": _text(view)}) for view in made]
    return {**reply, **_event(job), "results": results}


def search(actor: Actor, request: requests.Search) -> Json:
    where, limit = scope.resolve(request.conditions(), wildcard=True), request.top_k or request.limit
    ask = recall.Ask(
        query=request.query,
        limit=2 * limit,  # leaves room for the repeats that are dropped
        kinds=["message", "fact"],
        include_implicit=False,
        min_score=request.threshold,
    )
    found = recall.recall(actor, where.person, ask, keep=where.keep)
    scores = {result.view.id: result.score for result in found.results}
    views = flat_memories.without_repeats([result.view for result in found.results])[:limit]
    results = [_memory(view, where.person, score=scores[view.id]) for view in views]
    return {"results": _only(request.fields, results), "withheld": found.withheld}


def get_all(actor: Actor, request: requests.GetAll) -> Json:
    where, size = scope.resolve(request.conditions(), wildcard=True), request.page_size
    found = flat_memories.listing(
        actor, where.person, start=(request.page - 1) * size, limit=size, keep=where.keep
    )
    return {
        "count": found.total,
        "next": {"page": request.page + 1, "page_size": size} if request.page * size < found.total else None,
        "previous": {"page": request.page - 1, "page_size": size} if request.page > 1 else None,
        "results": _only(request.fields, [_memory(view, where.person) for view in found.views]),
        "withheld": found.withheld,
    }


def get(actor: Actor, id: UUID) -> Json:
    view = memories.get(actor, id, None).view
    return _memory(view, flat_memories.user_id_of(actor, view))


def history(actor: Actor, id: UUID) -> list[Json]:
    view = memories.get(actor, id, None).view
    versions = facts.history(actor, id).views if view.row.kind == Kind.FACT else [view]
    held = [version for version in versions if facts.status_of(version.row) != "pending"]
    return _history_events(str(id), held, flat_memories.user_id_of(actor, view))


def update(actor: Actor, request: requests.Update, id: UUID) -> Json:
    view = flat_memories.reword(actor, id, request.text, request.changes())
    return _memory(view, flat_memories.user_id_of(actor, view), text=_text(view))


def delete(actor: Actor, request: requests.Delete, id: UUID) -> Json:
    forgetting.forget(actor, id)
    return {"message": "Memory deleted successfully!"}


def delete_all(actor: Actor, request: requests.DeleteAll) -> Json:
    actor.require("write")
    if scope.has_wildcard(request.conditions()):
        raise Invalid("A delete takes no wildcard. Name one user_id.", field="user_id")
    where = scope.resolve(request.conditions(), wildcard=False)
    known = people.get(actor, where.person)
    counts = forgetting.forget_all(actor, where.person, keep=where.keep) if known else forgetting.count([])
    return {"message": "Memories deleted successfully!", "counts": counts}


@transaction.atomic
def batch_update(actor: Actor, request: requests.BatchUpdate) -> Json:
    for each in request.memories:
        flat_memories.reword(actor, each.memory_id, each.text, each.changes())
    return {"message": f"Successfully updated {len(request.memories)} memories"}


def batch_delete(actor: Actor, request: requests.BatchDelete) -> Json:
    forgetting.forget_several(actor, [each.memory_id for each in request.memories])
    return {"message": f"Successfully deleted {len(request.memories)} memories"}


def give_feedback(actor: Actor, request: requests.Feedback) -> Json:
    effect = feedback.give(actor, request.memory_id, _VERDICTS[request.feedback])
    return {"id": str(request.memory_id), "feedback": request.feedback, "effect": effect}


def event(actor: Actor, id: UUID) -> Json:
    return {"id": str(id), "event_type": "ADD", **_event(jobs.get(actor, id))}


def entities(actor: Actor) -> Json:
    """All of them in one page, because the client's `reset` deletes only what it is shown."""
    results = [
        {"id": str(person.id), "type": entity, "name": name, "created_at": person.created_at.isoformat()}
        for user_id, person in flat_memories.everyone(actor)
        for entity, name in [scope.entity_of(user_id)]
    ]
    return {"count": len(results), "next": None, "previous": None, "results": results}


def delete_entity(actor: Actor, entity: str, name: str) -> Json:
    if name == "*":
        raise Invalid("A delete takes no wildcard. Name one entity.", field="name")
    receipt = erasure.erase(actor, scope.person_for(entity, name))
    if receipt is None:
        raise Conflict(ErasureWaits().message, code="erasure_waits")
    return {"message": "Entity deleted successfully.", "receipt": receipt}


def _written_to(request: requests.Add) -> tuple[str, scope.Ids]:
    """An add has no use for a filter, so `filters` may only name ids, and `*` is an ordinary character."""
    ids = scope.ids_only(request.conditions())
    entity = next((entity for entity in scope.ENTITIES if getattr(ids, f"{entity}_id")), None)
    if entity is None:
        raise Invalid("One of user_id, agent_id, app_id and run_id is required.", field="user_id")
    return scope.person_for(entity, getattr(ids, f"{entity}_id")), ids


def _event(job: Job) -> Json:
    return {"status": _STATUS[job.status], "error": job.error or None}


def _memory(view: View, person: str, **more: Any) -> Json:
    row, fields = view.row, view.fields
    metadata = dict(fields.get("metadata") or {})
    entity, name = scope.entity_of(person)
    return {
        "id": str(row.id),
        "memory": _text(view),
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


def _text(view: View) -> str:
    """A note about the person is just their words, as a message is."""
    if view.row.is_note and not view.withheld and view.as_fact.about == SELF:
        return view.as_fact.words
    return view.text


def _last_day(view: View) -> str | None:
    if not view.row.ttl or not view.row.expires_at:
        return None
    return (view.row.expires_at - _OVERRUN).date().isoformat()


def _only(fields: Sequence[str] | None, found: list[Json]) -> list[Json]:
    if not fields or not found:
        return found
    if unknown := [name for name in fields if name not in found[0]]:
        raise Invalid(f"fields names '{unknown[0]}', which a memory does not have.", field="fields")
    return [{name: each[name] for name in ("id", *fields)} for each in found]


def _history_events(memory_id: str, versions: Sequence[View], person: str) -> list[Json]:
    """One event for each wording, oldest first."""
    events: list[Json] = []
    for view in versions:
        edits = [old for old in view.fields.get(HISTORY, ()) if "content" in old]
        wordings = [(shapes.words(old["content"]), old["at"]) for old in edits]
        wordings.append((_text(view), (view.row.valid_from or view.row.updated_at).isoformat()))
        memory = _memory(view, person)
        for text, at in wordings:
            event = {
                "user_id": memory["user_id"],
                "metadata": memory["metadata"],
                "id": f"{memory_id}-{len(events)}",
                "memory_id": memory_id,
                "event": "UPDATE" if events else "ADD",
                "old_memory": events[-1]["new_memory"] if events else None,
                "new_memory": text,
                "created_at": at,
                "updated_at": at,
            }
            events.append(event)
    return events
