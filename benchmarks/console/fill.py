"""Fill a hub's database with encrypted memories and a valid audit chain. `pages` runs this for each hub."""

import json
import random
import re
import sys
from collections.abc import Iterable, Iterator
from copy import copy
from datetime import timedelta
from operator import attrgetter
from types import SimpleNamespace as Event  # far quicker to make than a model
from typing import Any
from uuid import UUID, uuid4

import django

django.setup()

from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from memoryhub.access import keys
from memoryhub.audit import chain, reports
from memoryhub.conversation import messages
from memoryhub.core import actors, audit, people, records, storing
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, Memory
from memoryhub.core.people import Subject
from memoryhub.facts import facts
from memoryhub.rights import erasure
from memoryhub.staff import staff

PROJECT, DAYS, ITEMS_EACH = "bench", 90, 20
MOST_PEOPLE = 1_000
# Text, and how common it is. Religion is the rare category, and no item has a passport.
TEXTS = {
    "Please call me on 13912340987 about the delivery.": 400,
    "Send the invoice to ida@example.org, thanks.": 300,
    "My card is 4111 1111 1111 1111.": 150,
    "I was diagnosed with diabetes last spring.": 149,
    "I am a practising Catholic.": 1,
}
ACTIONS = {"read": 7_000, "write": 2_700, "forget": 150, "reveal": 100, "portal_link": 40, "policy": 10}


def fill(events: int, items: int) -> dict[str, object]:
    chance, system = random.Random(1), actors.system(keys.project_named(PROJECT))
    password = staff.create(system, "dana", staff.ROLES)
    reviewer = staff.actor_of(staff.memberships(staff.account_named("dana").pk)[0])
    agents = [actors.of_key(keys.create(system, keys.NewKey(name=f"agent-{n}"))[0]) for n in range(5)]
    subjects = [
        _person(system, f"person-{number}") for number in range(min(items // ITEMS_EACH, MOST_PEOPLE))
    ]
    fact = facts.write(agents[0], "person-0", facts.NewFact(key="city", value="Porto")).view
    messages.add(agents[0], "person-0", "main", [messages.Turn(role="user", content=text) for text in TEXTS])
    receipt = erasure.erase(system, _person(system, "erased").id)
    _copy(Memory, _memories(chance, items, subjects, agents))
    chain.seal()
    _copy(AuditEvent, _chained(system, _events(chance, events, subjects, agents, reviewer)))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence('memoryhub_auditevent', 'id'), %s)", [2 * events]
        )
        cursor.execute("VACUUM ANALYZE")
    audit.record(system, "sign_in")
    chain.seal()
    while reports.sweep()["events"]:
        pass
    assert fact and receipt
    ids = {"project": system.project_id, "person": subjects[0].id, "fact": fact.id, "key": agents[0].id}
    return {**ids, "password": password, "receipt": receipt["id"], "reviewer": reviewer.id}


def _person(system: Actor, user_id: str) -> Subject:
    with people.lock(system, user_id, create=True) as subject:
        return subject


def _memories(
    chance: random.Random, count: int, subjects: list[Subject], agents: list[Actor]
) -> Iterator[Memory]:
    """Each text is classified once, and then sealed afresh for every row."""
    drafts = [records.draft(subjects[0], "message", {"role": "user", "content": text}) for text in TEXTS]
    assert all(draft.row.level > 1 for draft in drafts)
    now = timezone.now()
    for subject in subjects:
        for draft in chance.choices(drafts, list(TEXTS.values()), k=count // len(subjects)):
            row, agent, body = copy(draft.row), chance.choice(agents), draft.body.to_json()
            body["fields"] = {**body["fields"], "agent_id": agent.name}
            row.id, row.person_id, row.role, row.written_by = uuid4(), subject.id, "user", agent.key_id
            row.created_at = row.occurred_at = now - timedelta(days=chance.uniform(0, DAYS))
            row.reviewed_at = now if chance.random() < 0.3 else None
            row.agent_digest = storing.agent_digest(row.project_id, agent.name)
            row.sealed = subject.key.seal_json(body, "memory.body", row.id)
            yield row


def _events(
    chance: random.Random, count: int, subjects: list[Subject], agents: list[Actor], reviewer: Actor
) -> Iterator[Any]:
    start, step = timezone.now() - timedelta(days=DAYS), timedelta(days=DAYS) / count
    kinds = [(1, []), (2, ["phone"]), (2, ["email"]), (3, ["health"]), (3, ["religion"])]
    for number, action in enumerate(chance.choices(list(ACTIONS), list(ACTIONS.values()), k=count)):
        actor = reviewer if action in ("reveal", "policy") else chance.choice(agents)
        subject = chance.choice(subjects)
        event = Event(id=count + number, project_id=actor.project_id, at=start + number * step, action=action)
        event.person_id = event.sealed_reason = None
        event.memory_ids, event.level, event.categories = [], 0, []
        event.actor_kind, event.actor_id, event.actor_name = actor.kind, actor.id, actor.name
        event.detail = {"read": {"via": "recall"}, "policy": {"changed": {"task_idle": "900"}}}.get(
            action, {}
        )
        if action != "policy":
            event.person_id = subject.id
            event.memory_ids = [UUID(int=chance.getrandbits(128)) for _ in range(chance.randint(1, 5))]
            ((event.level, event.categories),) = chance.choices(kinds, [8_500, 700, 500, 299, 1])
        if action == "reveal":
            event.sealed_reason = subject.key.seal("工单 4182".encode(), "audit.reason", audit._moment(event))
        yield event


def _chained(system: Actor, events: Iterable[Any]) -> Iterator[Any]:
    head = chain.head(system.project_id)  # now, since nothing else can be asked during a COPY

    def linked(sequence: int, digest: bytes) -> Iterator[Any]:
        for event in events:
            event.sequence = sequence = sequence + 1
            event.hash = digest = chain.link_hash(digest, event)
            yield event

    return linked(*head)


@transaction.atomic
def _copy(model: type[Model], rows: Iterable[Any]) -> None:
    """The model's indexes are built again afterwards, which is several times quicker than keeping them up."""
    fields = model._meta.concrete_fields
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values_of = attrgetter(*(field.attname for field in fields))
    with connection.schema_editor() as editor, connection.cursor() as cursor:
        for index in model._meta.indexes:
            editor.remove_index(model, index)
        with cursor.copy(f"COPY {model._meta.db_table} ({columns}) FROM STDIN (FORMAT BINARY)") as stream:
            stream.set_types([re.sub(r"\(\d+\)", "", field.db_type(connection) or "") for field in fields])
            for row in rows:
                stream.write_row(values_of(row))
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        for index in model._meta.indexes:
            editor.add_index(model, index)


if __name__ == "__main__":
    print(json.dumps(fill(*map(int, sys.argv[1:])), default=str))
