"""Columns that let a window or an episode be chosen before anything is decrypted."""

from memoryhub import shapes
from memoryhub.core.models import Kind, Memory
from memoryhub.core.prompt import strip_recalled
from memoryhub.core.records import Record
from memoryhub.language import tokens, topics
from memoryhub.shapes import opaque

STANDING = 3  # the salience of a system message; 1 and 2 are strengths of constraint


_READ = 8_000


def take(record: Record) -> None:
    row = record.row
    if row.kind == Kind.EPISODE:
        record.fields["status"] = status = record.outline.status
        row.unfinished, row.thread = status == "open", row.thread or row.id
    elif row.kind == Kind.MESSAGE:
        row.tokens = shapes.message_tokens(record.fields, tokens.rough)
        row.salience = STANDING if row.role == "system" else _constraint(record)


def size(record: Record) -> int:
    """The bytes of a sealed record that count against its session's quota. Opaque data does not."""
    return len(record.row.sealed) - opaque.size(record.fields)


def _constraint(record: Record) -> int:
    row = record.row
    past = Memory.task.is_cached(row) and row.task and row.task.ended_at  # as an import's turns are
    if row.role != "user" or past:
        return 0
    return topics.constraint_strength(strip_recalled(shapes.words(record.fields.get("content"))[:_READ]))
