"""Lets a caller repeat a write safely. The reply is stored in the transaction of the write itself."""

import json
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from memoryhub.core import people, vault
from memoryhub.core.actors import Actor
from memoryhub.core.models import Memory, Person, StoredReply
from memoryhub.crypto.datakey import DataKey
from memoryhub.errors import Conflict, Invalid, NotFound
from memoryhub.inputs import MAX_IDENTIFIER

KEPT = timedelta(hours=24)
_TEXT_MEMBERS = frozenset({"value", "content", "text", "title", "memory"})
_LISTS = frozenset({"results", "facts", "fact", "episodes", "destroyed", "hidden"})


def once(actor: Actor, key: str, route: str, request: Any, write: Callable[[], Any]) -> tuple[Any, bool]:
    """The JSON reply of `write`, and whether it is a replay."""
    if not 0 < len(key) <= MAX_IDENTIFIER:
        raise Invalid(f"Idempotency-Key must have 1 to {MAX_IDENTIFIER} characters.", field="Idempotency-Key")
    hasher = vault.project_key(actor.project_id)
    digest = hasher.digest("idempotency", actor.id, key)
    request_digest = hasher.digest("request", route, json.dumps(request, sort_keys=True))
    with transaction.atomic():
        with connection.cursor() as cursor:  # A twin request waits here, and then finds the reply.
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [int.from_bytes(digest[:8], signed=True)])
        if stored := StoredReply.objects.select_related("person").filter(digest=digest).first():
            return _replayed(stored, request_digest), True
        reply = write()
        ids = list(_memories_quoted(reply))
        person = _person(actor, request, ids)
        stored = StoredReply(
            digest=digest,
            project_id=actor.project_id,
            person=person,
            request_digest=request_digest,
            memory_ids=ids,
        )
        author = _author(ids) if person and person.is_space else None
        stored.sealed = _key(actor.project_id, person).seal_json(reply, "reply.body", digest.hex(), author)
        stored.save(force_insert=True)
        return reply, False


def sweep() -> dict[str, int]:
    return {"replies": StoredReply.objects.filter(created_at__lt=timezone.now() - KEPT).delete()[0]}


def _replayed(stored: StoredReply, request_digest: bytes) -> Any:
    if bytes(stored.request_digest) != request_digest:
        message = "This Idempotency-Key was used for a different request."
        raise Conflict(message, field="Idempotency-Key", code="idempotency_mismatch")
    if stored.sealed is None:
        raise NotFound("This write was done, and what it wrote has since been forgotten.", code="forgotten")
    key = _key(stored.project_id, stored.person)
    return key.unseal_json(stored.sealed, "reply.body", bytes(stored.digest).hex())


def _key(project_id: UUID, person: Person | None) -> DataKey:
    return vault.person_key(person) if person else vault.project_key(project_id)


def _person(actor: Actor, request: Any, ids: list[UUID]) -> Person | None:
    """Whose key seals the reply, so that it goes when they are erased."""
    named = request if isinstance(request, dict) else {}
    user_id, space_id = named.get("user_id"), named.get("space_id")
    if isinstance(space_id, str) and (ids or user_id is None):
        return people.space_row(actor, space_id)
    if actor.person_id or isinstance(user_id, str):
        subject = people.get(actor, user_id)
        return subject.person if subject else None
    memory = Memory.objects.filter(id__in=ids, project_id=actor.project_id).select_related("person").first()
    return memory.person if memory else None


def _author(ids: list[UUID]) -> UUID | None:
    return Memory.objects.filter(id__in=ids).values_list("author_id", flat=True).first()


def _memories_quoted(reply: Any) -> Iterator[UUID]:
    if isinstance(reply, dict):
        if _TEXT_MEMBERS & set(reply) and isinstance(reply.get("id"), str):
            yield UUID(reply["id"])
        reply = [value for name, value in reply.items() if name in _LISTS]
    for member in reply if isinstance(reply, list) else ():
        yield from _memories_quoted(member)
