"""Memories as mem0's `get_all` returns them. Each is a sentence, so each becomes a note."""

from collections.abc import Iterator
from datetime import MAXYEAR, UTC, datetime, time, timedelta
from typing import Any

from memoryhub.imports.formats.owners import as_owner, clues_in, people_in
from memoryhub.imports.formats.records import (
    BadRecord,
    FactRecord,
    Parsed,
    Record,
    Remark,
    as_identifier,
    as_object,
    as_text,
    fingerprint,
    present,
)
from memoryhub.imports.formats.times import TimeReader
from memoryhub.imports.formats.vocabulary import sorted_out


def end_of_lifespan(expiration_date: datetime) -> datetime:
    """mem0's `expiration_date` is a day in UTC, and the memory lasts through it. A time of day is exact."""
    if expiration_date.astimezone(UTC).time() == time.min:
        return expiration_date + timedelta(days=1)
    return expiration_date


def read_memory(entry: Parsed, times: TimeReader) -> Iterator[Record | Remark]:
    if entry.section == "next" and entry.value:
        yield Remark("The file is one page of a longer list. Export and import the other pages too.")
    if entry.section and not isinstance(entry.value, dict):
        return
    memory, other = sorted_out("mem0_fields", as_object(entry.value))
    if not (text := as_text(memory.get("memory")).strip()):
        raise BadRecord("It has no `memory` text.")
    origin = present(
        mem0_id=memory.get("id"), categories=memory.get("categories"), run_id=memory.get("run_id")
    )
    fields = present(
        key="note",
        value=text,
        multi=True,
        agent_id=as_identifier(memory.get("agent_id")),
        occurred_at=times.read(memory.get("created_at") or memory.get("updated_at")),
        expires_at=_expiry(memory.get("expiration_date"), times),
        metadata=origin | as_object(memory.get("metadata")),
    )
    identity = fingerprint("mem0", memory.get("id"), text)
    clues = clues_in(other) | people_in(as_object(memory.get("metadata")))
    yield FactRecord(entry.place, identity, fields, as_owner(memory.get("user_id")), clues)


def _expiry(given: Any, times: TimeReader) -> datetime | None:
    """A bare date is in UTC, whatever zone the file's other times are in."""
    moment = times.read(given, zone=UTC)
    if moment is None or moment.year == MAXYEAR:  # 9999-12-31 is a way to say "never"
        return None
    return end_of_lifespan(moment)
