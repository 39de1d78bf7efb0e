"""Memories as mem0's `get_all` returns them. Each is a sentence, so each becomes a note."""

from collections.abc import Iterator

from memoryhub.formats.records import (
    BadRecord,
    Entry,
    FactRecord,
    Record,
    Remark,
    as_identifier,
    as_object,
    as_text,
    fingerprint,
    present,
)
from memoryhub.formats.times import TimeReader


def read_memory(entry: Entry, times: TimeReader) -> Iterator[Record | Remark]:
    if entry.section == "next" and entry.value:
        yield Remark("The file is one page of a longer list. Export and import the other pages too.")
    if entry.section and not isinstance(entry.value, dict):
        return
    memory = as_object(entry.value)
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
        expires_at=times.read(memory.get("expiration_date")),
        metadata=origin | as_object(memory.get("metadata")),
    )
    identity = fingerprint("mem0", memory.get("id"), text)
    yield FactRecord(entry.place, identity, fields, as_identifier(memory.get("user_id")))
