"""Fills a hub's database in bulk. Run a `for_...` function with `Hub.evaluate`.

A memory is prepared once, as a `Template`. Each copy is then sealed and indexed under its own person's key,
and written with COPY. No jobs are queued, so nothing is learnt from it.
"""

import os
import random
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from django.db import connection, models
from django.utils import timezone

from benchmarks.search.datasets import Turn, load, of_typical_size
from benchmarks.search.haystacks import public_set, strangers_passages
from benchmarks.search.offline import CachedEmbedder
from memoryhub.access import keys
from memoryhub.audit import chain, reports
from memoryhub.conversation import messages, sessions
from memoryhub.core import actors, audit, indexing, people, records, storing
from memoryhub.core.actors import Actor
from memoryhub.core.models import AuditEvent, IndexEntry, Kind, Memory, Session
from memoryhub.core.outline import Item, Outline
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.core.traits import FORMAT, TRAITS, speaker_hash, traits
from memoryhub.facts import facts
from memoryhub.inference import embedding
from memoryhub.language.terms import terms
from memoryhub.rights import erasure, register
from memoryhub.rights.models import RightsRequest
from memoryhub.runtime.local.home import cache_dir
from memoryhub.search import packing
from memoryhub.search.chunking import spoken_by
from memoryhub.search.ranking.corpus import VECTOR
from memoryhub.spaces import members, spaces
from memoryhub.staff import staff

Row = dict[str, Any]  # by column; a column that is left out takes the model's default

_WORTH_REINDEXING = 50_000  # rows
_REVISIONS_A_MESSAGE = 2  # through the API: one for its text, and one for its vector


@dataclass(frozen=True)
class Template:
    columns: Row
    body: dict[str, Any]
    session: str | None = None
    # For the search index. A template with no vector is not indexed.
    vector: np.ndarray | None = None
    terms: list[str] = field(default_factory=list)
    traits: bytes = b""

    @classmethod
    def of(cls, record: Record) -> "Template":
        columns = {each.attname: getattr(record.row, each.attname) for each in Memory._meta.concrete_fields}
        return cls(columns, record.body.to_json())

    def with_columns(self, **columns: Any) -> "Template":
        return replace(self, columns=self.columns | columns)

    def indexed(self, text: str, vector: np.ndarray) -> "Template":
        packed = traits(text, speaker=None, said_at=self.columns["occurred_at"], hasher=hash)
        return replace(self, vector=vector, terms=terms(text), traits=packed)


def write(subject: Subject, templates: Sequence[Template], *, announce: bool = True) -> list[UUID]:
    """Store a copy of each template. Without `announce`, the copies lie behind every sync cursor."""
    ids = [uuid4() for _ in templates]
    revisions = storing.next_revisions(subject, len(ids)) if announce else [1] * len(ids)
    names = {template.session for template in templates if template.session}
    session_named = {name: sessions.find_or_create(subject, name) for name in names}
    rows = []
    for template, row_id, revision in zip(templates, ids, revisions, strict=True):
        sealed = subject.key.seal_json(template.body, "memory.body", row_id, subject.author_id)
        row = dict(template.columns, id=row_id, project_id=subject.actor.project_id, person_id=subject.id)
        row.update(sealed=sealed, size=len(sealed), version=1, revision=revision, index_revision=revision)
        row["author_id"] = subject.author_id
        if template.session:
            session = session_named[template.session]
            session.length += 1
            row.update(session_id=session.id, position=session.length)
        if row["kind"] == Kind.FACT:
            row["slot_digest"] = os.urandom(32)  # Only one open fact may hold a slot.
        elif row["kind"] == Kind.EPISODE:
            row["thread"] = row_id
        rows.append(row)
    Session.objects.bulk_update(session_named.values(), ["length"], batch_size=200)
    _copy(Memory, rows)
    _index(subject, dict(zip(ids, templates, strict=True)))
    return ids


def _index(subject: Subject, templates: dict[UUID, Template]) -> None:
    """A person's entries are sealed, as under the default policy, and a space's are open."""
    vectors = {row_id: each.vector for row_id, each in templates.items() if each.vector is not None}
    embedder = embedding.current() if vectors else None
    if embedder is None:
        return
    key = subject.key
    hasher = cache(lambda term: key.term(term) & 0xFFFF_FFFF)
    rotated = key.rotate(np.stack(list(vectors.values()))).astype(VECTOR)
    entries = []
    for row_id, vector in zip(vectors, rotated, strict=True):
        template = templates[row_id]
        packed = np.frombuffer(template.traits, TRAITS).copy()
        packed["speaker"] = speaker_hash(template.body["fields"].get("name") or "", hasher)
        words = np.array(sorted(map(hasher, template.terms)), "<u4")
        if subject.is_space:
            header = struct.pack(">hh", len(vector), 0)  # of a halfvec
            searched = {"terms": words.tobytes(), "vector": header + vector.tobytes()}
            searched["term_set"] = indexing.term_set(words.tobytes())
        else:
            searched = {
                "sealed_terms": key.seal(words.tobytes(), "index.terms", row_id),
                "sealed_vector": key.seal(vector.tobytes(), "index.vectors", row_id),
            }
        entries.append(
            {
                "person_id": subject.id,
                "memory_id": row_id,
                "format": FORMAT,
                "embedder": embedder.id,
                "text_digest": os.urandom(12),
                "traits": key.seal(packed.tobytes(), "index.traits", row_id),
                **searched,
            }
        )
    _copy(IndexEntry, entries)


def _copy(model: type[models.Model], rows: Iterable[Row], *, with_ids: bool = False) -> None:
    """`rows` must make no query, because the connection is busy until the COPY ends."""
    fields = [each for each in model._meta.concrete_fields if with_ids or not each.db_returning]
    defaults = {each.attname: each.get_default() for each in fields}
    columns = ", ".join(f'"{each.column}"' for each in fields)
    # psycopg knows neither a type's length nor halfvec, which is given in its binary form.
    types = [re.sub(r"\(\d+\)", "", each.db_type(connection)).replace("halfvec", "bytea") for each in fields]
    statement = f"COPY {model._meta.db_table} ({columns}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, cursor.copy(statement) as stream:
        stream.set_types(types)
        for row in rows:
            stream.write_row([row.get(name, default) for name, default in defaults.items()])


@contextmanager
def _filling(model: type[models.Model], count: int) -> Iterator[None]:
    """For many rows, building the indexes afterwards is several times quicker than keeping them up."""
    indexes = model._meta.indexes if count >= _WORTH_REINDEXING else []
    with connection.schema_editor(atomic=False) as editor:
        for index in indexes:
            editor.remove_index(model, index)
        yield
        for index in indexes:
            editor.add_index(model, index)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would, within a minute
        if indexes:
            cursor.execute("CHECKPOINT")


def _system(project: str) -> Actor:
    return actors.system(keys.project_named(project))


def for_pulls(project: str, user_id: str, copies: int) -> int:
    """Copy one of the person's memories, unseen by their devices. Returns how many they then have."""
    with _filling(Memory, copies), people.lock(_system(project), user_id) as subject:
        (record,) = records.load(subject, subject.memories.all()[:1])
        write(subject, [Template.of(record)] * copies, announce=False)
        return subject.memories.count()


def for_decay(people_count: int, facts_each: int) -> None:
    """Each person gets one guessed fact and copies of it, numbered by `position`."""
    actor = _system("decay")
    with _filling(Memory, people_count * facts_each):
        for number in range(people_count):
            facts.write(actor, f"p{number}", facts.NewFact(key="trait", value="curious", origin="inferred"))
            with people.lock(actor, f"p{number}") as subject:
                (record,) = records.load(subject, subject.memories.all())
                template = Template.of(record)
                write(subject, [template.with_columns(position=n) for n in range(1, facts_each)])


def for_scale(project: str, data: str, user_id: str, sizes: dict[str, int]) -> None:
    """Each person gets the conversation of `user_id`, and then made-up turns until they have their size.

    Their block lacks their latest turns. In a few people's store it is as far behind as a running hub lets
    it fall. Many people are spread evenly up to that, or the first write of each would call for a new block.
    """
    own: list[Template] = []
    others: list[Template] = []
    for person in load(Path(data)):
        turns = _templates(person.turns)
        if person.user_id == user_id:
            own = turns
        else:
            others += turns
    padding = list(_blends(others, max(sizes.values())))
    latest = {}
    with _filling(Memory, sum(sizes.values())):
        for number, (name, size) in enumerate(sizes.items()):
            turns = own + padding[: max(size - len(own), 0)]
            behind = packing.changes_allowed(len(turns)) // _REVISIONS_A_MESSAGE
            if len(sizes) > behind:
                behind -= number % behind
            with people.lock(_system(project), name, create=True) as subject:
                write(subject, turns[:-behind])
            latest[subject.id] = turns[-behind:]
    with _filling(Memory, 0):
        for person_id, turns in latest.items():
            packing.pack(person_id)
            with people.lock(_system(project), person_id) as subject:
                write(subject, turns)


def with_blocks() -> None:
    """Do at once what the sweep would, for a store that was kept from before a change of format."""
    for person_id in packing.due().values_list("id", flat=True):
        packing.pack(person_id)


def for_unrelated_space(data: str, name: str, size: int, unrelated: int) -> None:
    """In the project `name`: that set's people, and the space `shared` with strangers' passages.

    Two more members have nothing to do with either: `colleague` has `size` memories, and `newcomer` none.
    """
    askers = public_set(Path(data), name)
    passages = _templates(strangers_passages(Path(data), askers, size + unrelated))
    own = {person.user_id: _templates(person.turns) for person in askers}
    _fill_spaces(name, own | {"colleague": passages[:size], "newcomer": []}, {"shared": passages[size:]})


def share_histories(data: str, name: str) -> None:
    """After `for_unrelated_space`: each person writes their history in the space too, under their own ids."""
    with _filling(Memory, 0):
        for person in public_set(Path(data), name):
            prefix = f"{person.user_id}/"
            turns = [
                replace(turn, id=prefix + turn.id, session=prefix + turn.session) for turn in person.turns
            ]
            with people.lock(_system(name), people.InSpace("shared", person.user_id)) as space:
                write(space, _templates(turns))


def for_timed_spaces(project: str, data: str, size: int, large: int) -> None:
    """`typical` has up to `size` turns. Three spaces have as many passages, and `large` blends those."""
    askers = public_set(Path(data), "locomo-dev")
    turns = _templates(of_typical_size(askers).turns[:size])
    passages = _templates(strangers_passages(Path(data), askers, 3 * len(turns)))
    shared = {f"small-{number}": passages[number * len(turns) :][: len(turns)] for number in range(3)}
    shared["large"] = list(_blends(passages, large))
    _fill_spaces(project, {"typical": turns, "warm-up": turns[:10]}, shared)


def _fill_spaces(project: str, own: dict[str, list[Template]], shared: dict[str, list[Template]]) -> None:
    """Everyone is in every space, and the last of them has written it."""
    actor, author = _system(project), list(own)[-1]
    with _filling(Memory, sum(map(len, shared.values()))):
        for user_id, turns in own.items():
            with people.lock(actor, user_id, create=True) as subject:
                write(subject, turns)
        for space_id, passages in shared.items():
            spaces.create(actor, space_id)
            for user_id in own:
                members.add(actor, space_id, user_id, "writer")
            with people.lock(actor, people.InSpace(space_id, author)) as space:
                write(space, passages)


@cache
def _embedder() -> CachedEmbedder:
    return CachedEmbedder(cache_dir() / "benchmarks")


def _templates(turns: Sequence[Turn]) -> list[Template]:
    templates = [_turn(turn, _embedder()) for turn in turns]
    _embedder().save()
    return templates


def _turn(turn: Turn, embedder: CachedEmbedder) -> Template:
    """It is not classified, so a default key sees it."""
    expiry = timezone.now() + timedelta(days=365)
    columns = {"kind": "message", "role": turn.role, "occurred_at": turn.occurred_at, "expires_at": expiry}
    fields = {"role": turn.role, "name": turn.name, "content": turn.text}
    fields.update(external_id=turn.id, session_id=turn.session)
    template = Template(columns, {"fields": fields}, turn.session)
    return template.indexed(turn.text, embedder.vector(spoken_by(turn.name, turn.text)))


def _blends(sources: Sequence[Template], count: int) -> Iterator[Template]:
    """Half of one turn and half of another, with the mean of their vectors, so that no two are alike."""
    pairs = np.random.default_rng(0).integers(len(sources), size=(count, 2))
    for number, (a, b) in enumerate(pairs):
        first, second, session = sources[a], sources[b], f"blends-{number // 25}"
        text = _halves(first.body["fields"]["content"], second.body["fields"]["content"])
        fields = dict(first.body["fields"], content=text, external_id=f"blend-{number}", session_id=session)
        vector = first.vector + second.vector
        vector /= np.linalg.norm(vector)
        words = _halves(first.terms, second.terms)
        yield replace(first, body={"fields": fields}, session=session, vector=vector, terms=words)


def _halves(first: Any, second: Any) -> Any:
    return first[: len(first) // 2] + second[len(second) // 2 :]


_THINGS = ("kiln", "ladder", "tent", "printer", "bicycle", "kayak", "lamp", "desk", "camera", "oven", "drill")
_KEYS = ("hobby", "skill", "likes", "tool", "visited", "goal", "note", "pet", "learning", "language")
_LINES = ("Help me choose a {}.", "The green {} and the grey one both fit.", "Let's go with the green {}.")


def for_portal(project: str, people_wanted: dict[str, dict[str, int]]) -> None:
    """By `user_id`: how many `facts`, `sessions`, `turns` in each, and `episodes`."""
    embedder = embedding.current()
    assert embedder, "The benchmark needs the embedding model."
    vector_of = cache(lambda text: embedder.embed([text])[0])
    with _filling(Memory, 0):
        for user_id, counts in people_wanted.items():
            with people.lock(_system(project), user_id, create=True) as subject:
                templates = []
                for record in _portal_records(subject, counts):
                    source = indexing.indexable(subject, record)
                    template = replace(Template.of(record), session=record.fields.get("session_id"))
                    templates.append(
                        template.indexed(f"{source.text}\n{source.keywords}", vector_of(source.text))
                    )
                ids = write(subject, templates)
                _copy(AuditEvent, _portal_events(subject, ids))


def _portal_records(subject: Subject, counts: dict[str, int]) -> Iterator[Record]:
    """One fact in ten is a guess, so that there is something to check."""
    for number in range(counts["facts"]):
        at = timezone.now() - timedelta(minutes=number)
        key, value = _KEYS[number // 10 % len(_KEYS)], _THINGS[number % len(_THINGS)]
        fields = {"about": "self", "key": key, "value": value, "context": None, "language": "en"}
        record = records.draft(subject, Kind.FACT, fields, occurred_at=at, valid_from=at, reinforced_at=at)
        record.row.origin = "stated" if number % 10 else "inferred"
        record.row.decay = "preference"
        yield record
    for number in range(counts["sessions"]):
        for turn in range(counts["turns"]):
            role, thing = ("user", "assistant")[turn % 2], _THINGS[(number + turn // 6) % len(_THINGS)]
            text = _LINES[turn % len(_LINES)].format(thing)
            fields = {"role": role, "content": text, "session_id": f"session {number}"}
            yield records.draft(subject, Kind.MESSAGE, fields, role=role)
    for number in range(counts["episodes"]):
        goal, _, decision = (Item(line.format(_THINGS[number % len(_THINGS)])) for line in _LINES)
        outline = Outline(
            title=goal, goal=goal, parts={"decisions": (decision,), "todos": (Item("Order it."),)}
        )
        yield records.draft(subject, Kind.EPISODE, outline.to_fields(), unfinished=True)


def _portal_events(subject: Subject, ids: list[UUID]) -> Iterator[Row]:
    """A write of each memory, and a recall of five for every ten, or enough to fill a page."""
    chance = random.Random(0)
    event = {"project_id": subject.actor.project_id, "person_id": subject.id}
    event.update(actor_kind="key", actor_id="benchmark", actor_name="Benchmark")
    for memory_id in ids:
        yield dict(event, at=timezone.now(), action="write", memory_ids=[memory_id])
    for _ in range(max(len(ids) // 10, 15)):
        yield dict(event, at=timezone.now(), action="read", memory_ids=chance.sample(ids, 5))


_DAYS, _ITEMS_EACH, _MOST_PEOPLE = 90, 20, 1_000
# Text, and how common it is. Religion is the rare category, and no item has a passport.
_SENSITIVE = {
    "Please call me on 13912340987 about the delivery.": 400,
    "Send the invoice to ida@example.org, thanks.": 300,
    "My card is 4111 1111 1111 1111.": 150,
    "I was diagnosed with diabetes last spring.": 149,
    "I am a practising Catholic.": 1,
}
_ACTIONS = {"read": 7_000, "write": 2_700, "forget": 150, "reveal": 100, "portal_link": 40, "policy": 10}
_DETAILS = {"read": {"via": "recall"}, "policy": {"changed": {"task_idle": "900"}}}
_EVENTS_A_REQUEST = 100
_REVIEWS = """
    INSERT INTO memoryhub_review
        (project_id, person_id, memory_id, event_id, at, decision, detected, level, sampled, before)
    SELECT project_id, person_id, id, 0, reviewed_at, 'approve', level, level, false, '[]'
    FROM memoryhub_memory WHERE reviewed_at IS NOT NULL
"""
_RESERVE_EVENT_IDS = """
    SELECT setval(ids, nextval(ids) + %s) FROM pg_get_serial_sequence('memoryhub_auditevent', 'id') AS ids
"""


def for_console(events: int, items: int) -> dict[str, object]:
    """Sensitive memories and a valid audit chain. Returns the ids that the pages' addresses need."""
    chance, system = random.Random(1), _system("bench")
    password = staff.create(system, "dana", staff.ROLES)
    reviewer = staff.actor_of(staff.memberships(staff.account_named("dana").pk)[0])
    agents = [actors.of_key(keys.create(system, keys.NewKey(name=f"agent-{n}"))[0]) for n in range(5)]
    fact = facts.write(agents[0], "person-0", facts.NewFact(key="city", value="Porto")).view
    turns = [messages.Turn(role="user", content=text) for text in _SENSITIVE]
    messages.add(agents[0], "person-0", "main", turns)
    with people.lock(system, "erased", create=True) as erased:
        drafts = [
            records.draft(erased, Kind.MESSAGE, {"role": "user", "content": text}) for text in _SENSITIVE
        ]
    receipt = erasure.erase(system, erased.id)
    people_count, subjects = min(items // _ITEMS_EACH, _MOST_PEOPLE), []
    with _filling(Memory, items):
        for number in range(people_count):
            with people.lock(system, f"person-{number}", create=True) as subject:
                chosen = chance.choices(drafts, list(_SENSITIVE.values()), k=items // people_count)
                write(subject, [_written_by(chance.choice(agents), draft, chance) for draft in chosen])
            subjects.append(subject)
    _review_and_register(chance, subjects, events // _EVENTS_A_REQUEST)
    _seal_all()
    _write_chained(system, _console_events(chance, events, subjects, agents, reviewer), events)
    audit.record(system, "sign_in")
    _seal_all()
    while reports.sweep()["events"]:
        pass
    assert fact and receipt
    ids = {"project": system.project_id, "person": subjects[0].id, "fact": fact.id, "key": agents[0].id}
    return {**ids, "password": password, "receipt": receipt["id"]}


def _review_and_register(chance: random.Random, subjects: list[Subject], requests: int) -> None:
    """A decision on each reviewed memory, and requests of which one in fifty is still open."""

    def request(subject: Subject) -> RightsRequest:
        kind, at = chance.choice(register.Kind.values), timezone.now() - timedelta(chance.uniform(0, _DAYS))
        row = register.draft(subject.actor, kind, bytes(subject.person.digest), at)
        row.person_id = subject.id
        if chance.random() > 0.02:
            row.state, row.outcome, row.closed_at = "done", "answered", at
        return row

    RightsRequest.objects.bulk_create(map(request, chance.choices(subjects, k=requests)), batch_size=1_000)
    with connection.cursor() as cursor:
        cursor.execute(_REVIEWS)
        cursor.execute("VACUUM ANALYZE memoryhub_review, memoryhub_rightsrequest")


def _seal_all() -> None:
    while AuditEvent.objects.filter(sequence=None).exists():
        chain.seal()


def _written_by(agent: Actor, draft: Record, chance: random.Random) -> Template:
    template, now = Template.of(draft), timezone.now()
    at = now - timedelta(days=chance.uniform(0, _DAYS))
    template.body["fields"] = dict(draft.fields, agent_id=agent.name)
    return template.with_columns(
        role="user",
        written_by=agent.key_id,
        agent_digest=storing.agent_digest(agent.project_id, agent.name),
        created_at=at,
        occurred_at=at,
        reviewed_at=now if chance.random() < 0.3 else None,
    )


def _console_events(
    chance: random.Random, count: int, subjects: list[Subject], agents: list[Actor], reviewer: Actor
) -> Iterator[Any]:
    """As namespaces, which are far quicker to make than models."""
    start, step = timezone.now() - timedelta(days=_DAYS), timedelta(days=_DAYS) / count
    kinds = [(1, []), (2, ["phone"]), (2, ["email"]), (3, ["health"]), (3, ["religion"])]
    for number, action in enumerate(chance.choices(list(_ACTIONS), list(_ACTIONS.values()), k=count)):
        actor = reviewer if action in ("reveal", "policy") else chance.choice(agents)
        subject = chance.choice(subjects)
        event: Any = SimpleNamespace(project_id=actor.project_id, at=start + number * step, action=action)
        event.person_id = event.sealed_reason = None
        event.memory_ids, event.level, event.categories = [], 0, []
        event.actor_kind, event.actor_id, event.actor_name = actor.kind, actor.id, actor.name
        event.detail = _DETAILS.get(action, {})
        if action != "policy":
            event.person_id = subject.id
            event.memory_ids = [UUID(int=chance.getrandbits(128)) for _ in range(chance.randint(1, 5))]
            event.level, event.categories = chance.choices(kinds, [8_500, 700, 500, 299, 1])[0]
        if action == "reveal":
            event.sealed_reason = subject.key.seal("工单 4182".encode(), "audit.reason", audit._moment(event))
        yield event


def _write_chained(system: Actor, events: Iterable[Any], count: int) -> None:
    """An event's hash covers its id, so the ids are reserved first."""
    with connection.cursor() as cursor:
        cursor.execute(_RESERVE_EVENT_IDS, [count])
        (last_id,) = cursor.fetchone()

    def linked(sequence: int, digest: bytes) -> Iterator[Row]:
        for event_id, event in enumerate(events, last_id - count + 1):
            sequence += 1
            event.id, event.sequence = event_id, sequence
            event.hash = digest = chain.link_hash(digest, event)
            yield vars(event)

    with _filling(AuditEvent, count):
        _copy(AuditEvent, linked(*chain.head(system.project_id)), with_ids=True)
