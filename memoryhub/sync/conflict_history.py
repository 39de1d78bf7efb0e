"""Keeps the values that lost to another writer's edit. `at` is when they were written."""

import os
from datetime import UTC, datetime

from memoryhub.core import history, records, storing
from memoryhub.core.leaves import HISTORY, Fields
from memoryhub.core.models import State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.editing import edits
from memoryhub.facts import slots
from memoryhub.facts.conflicts import Event


def keep_as_version(subject: Subject, fact: Record, at: float, changes: Fields) -> None:
    """As a version of the fact that never held, in a slot of its own so that it never competes."""
    version, when = slots.duplicate(subject, fact.row), datetime.fromtimestamp(at, UTC)
    edits.set_fields(subject, version, changes)
    row = version.row
    row.state, row.version_of, row.events, row.stamps = State.ACTIVE, fact.row.id, [], None
    row.slot_digest, row.value_digest = os.urandom(32), slots.value_digest(subject, version.as_fact.value)
    slots.add_event(row, Event(when, 0, "stated", slots.value_of(row)))
    row.valid_from = row.valid_to = when
    records.grade(subject, version)
    storing.save(subject, [version])


def keep_within(subject: Subject, record: Record, at: float, values: Fields) -> None:
    """In the history of a message or an episode, which keeps its version."""
    record.fields[HISTORY] = history.extended(record.fields, datetime.fromtimestamp(at, UTC), values)
    record.row.lowered_to = record.row.reviewed_at = None  # nobody has judged the overruled text
    records.grade(subject, record)
    storing.save(subject, [record], edited=False)
