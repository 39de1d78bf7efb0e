"""The benchmark's people. Runs inside `memoryhub shell`.

Memories are classified, sealed, indexed and embedded as usual, but saved in bulk and with no extraction.
Their texts come from a small set, so that each is embedded once.
"""

import os
import random
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache
from unittest import mock

import numpy as np
from django.db import connection
from django.utils import timezone

from memoryhub.access import keys
from memoryhub.conversation import sessions
from memoryhub.core import actors, people, records, storing
from memoryhub.core.models import AuditEvent, Job, Kind, Memory
from memoryhub.core.outline import Item, Outline
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.inference import embedding
from memoryhub.search import vectors

THINGS = ("kiln", "ladder", "tent", "printer", "bicycle", "kayak", "lamp", "desk", "camera", "oven", "drill")
KEYS = ("hobby", "skill", "likes", "tool", "visited", "goal", "note", "pet", "learning", "language")
LINES = ("Help me choose a {}.", "The green {} and the grey one both fit.", "Let's go with the green {}.")


def build(project: str, people_wanted: dict[str, dict[str, int]]) -> None:
    """By `user_id`: how many `facts`, `sessions`, `turns` in each, and `episodes`."""
    actor, embedder = actors.system(keys.project_named(project)), embedding.current()
    assert embedder, "The benchmark needs the embedding model."
    embed = embedder.embed
    vector = cache(lambda text: embed([text])[0])
    with mock.patch.object(embedder, "embed", lambda texts, **_: np.stack([vector(text) for text in texts])):
        for user_id, counts in people_wanted.items():
            with people.lock(actor, user_id, create=True) as subject:
                _fill(subject, **counts)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would, within a minute


def _fill(subject: Subject, *, facts: int, sessions: int, turns: int, episodes: int) -> None:
    made = [*_facts(subject, facts), *_messages(subject, sessions, turns), *_episodes(subject, episodes)]
    subject.queued.add("embed")
    storing.save(subject, made)
    for start in range(0, len(made), 64):
        ids = [record.row.id for record in made[start : start + 64]]
        vectors.embed_written(Job(person_id=subject.id, payload={"ids": ids}))
    AuditEvent.objects.bulk_create(_events(subject, [record.row for record in made]), batch_size=1_000)


def _facts(subject: Subject, count: int) -> Iterator[Record]:
    """One in ten is a guess, so that there is something to check."""
    for number in range(count):
        at = timezone.now() - timedelta(minutes=number)
        claim = {"key": KEYS[number // 10 % len(KEYS)], "value": THINGS[number % len(THINGS)]}
        yield records.draft(
            subject,
            Kind.FACT,
            {"about": "self", **claim, "context": None, "language": "en"},
            origin="stated" if number % 10 else "inferred",
            decay="preference",
            slot_digest=os.urandom(32),
            **dict.fromkeys(("occurred_at", "valid_from", "reinforced_at"), at),
        )


def _messages(subject: Subject, count: int, turns: int) -> Iterator[Record]:
    for number in range(count):
        session = sessions.find_or_create(subject, f"session {number}")
        for turn in range(turns):
            role, thing = ("user", "assistant")[turn % 2], THINGS[(number + turn // 6) % len(THINGS)]
            fields = {"role": role, "content": LINES[turn % len(LINES)].format(thing)}
            yield records.draft(subject, Kind.MESSAGE, fields, role=role, session=session, position=turn + 1)


def _episodes(subject: Subject, count: int) -> Iterator[Record]:
    for number in range(count):
        goal, _, decision = (Item(line.format(THINGS[number % len(THINGS)])) for line in LINES)
        outline = Outline(
            title=goal, goal=goal, parts={"decisions": (decision,), "todos": (Item("Order it."),)}
        )
        yield records.draft(subject, Kind.EPISODE, outline.to_fields())


def _events(subject: Subject, rows: Sequence[Memory]) -> Iterator[AuditEvent]:
    """A write of each memory, and a recall of five for every ten, or enough to fill a page."""
    choose = random.Random(0).sample
    deeds = [("write", [row]) for row in rows]
    deeds += [("read", choose(rows, 5)) for _ in range(max(len(rows) // 10, 15))]
    for action, named in deeds:
        yield AuditEvent(
            project_id=subject.actor.project_id,
            person_id=subject.id,
            actor_kind="key",
            actor_id="benchmark",
            actor_name="Benchmark",
            action=action,
            memory_ids=[row.id for row in named],
        )
