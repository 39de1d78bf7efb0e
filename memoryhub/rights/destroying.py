"""Destroys the sentences that carry something, and keeps what drew on them true. Inside `people.lock`."""

from collections.abc import Collection, Sequence
from uuid import UUID

from memoryhub.core import decisions, disclosure, records, storing
from memoryhub.core.models import Kind, Link, Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.episodes import episode_store
from memoryhub.facts import clauses
from memoryhub.facts.scrubbing import scrubbed


def cut(subject: Subject, found: Sequence[tuple[Record, set[str]]], facts: Sequence[Memory] = ()) -> None:
    """Each record loses its texts. `facts` are those being forgotten, if that is the cause."""
    for record, texts in found:
        was = decisions.snapshot(record)
        take_out(record, texts)
        decisions.note_scrub(subject, was, record, facts)
        records.grade(subject, record, refuse=False)
    _cut_from_quotes(subject, {record.row.id: (record, texts) for record, texts in found})
    storing.save(subject, [record for record, _ in found])
    storing.drop_stored_replies(subject, [record.row.id for record, _ in found])


def take_out(record: Record, texts: set[str]) -> None:
    """From the opened record, which then keeps no copy of them. Nothing is saved."""
    body = record.body
    if record.row.kind == Kind.FACT:
        _cut_from_fact(record, texts)
    else:
        body.fields = scrubbed(body.fields, texts)
    for mask in body.mention_masks.values():
        mask["texts"] = _left_of(mask["texts"], texts, body.all_text)
    body.drop_unused()


def episodes_to_rewrite(subject: Subject, cut_from: Collection[Memory]) -> list[Memory]:
    """An LLM's episode may hold it in other words too, so a match anywhere has it written again."""
    own = [row for row in cut_from if row.kind == Kind.EPISODE and row.task_id]
    return [*episode_store.drawing_on(subject, cut_from), *own]


def _cut_from_fact(fact: Record, texts: set[str]) -> None:
    if fact.fields.get("clause"):
        clauses.scrub(fact, texts)
    if fact.fields.get("metadata"):
        fact.body.fields = fact.fields | scrubbed({"metadata": fact.fields["metadata"]}, texts)


def _left_of(masked: list[str], cut: set[str], text: str) -> list[str]:
    """A mask stays on what is left of its sentence."""
    left = scrubbed({"texts": [each for each in masked if each not in cut]}, cut)["texts"]
    return [each for each in left if each in text and any(map(str.isalnum, each))]


def _cut_from_quotes(subject: Subject, found: dict[UUID, tuple[Record, set[str]]]) -> None:
    """Other facts may quote the same sentence."""
    for link in Link.objects.filter(source__in=list(found)).exclude(sealed_quote=None):
        message, texts = found[link.source_id]
        quote = scrubbed({"quote": disclosure.quote_of(subject, link)}, texts)["quote"]
        kept = quote if quote in message.body.all_text else ""
        link.sealed_quote = storing.sealed_quote(subject, message.row, kept)
        link.save(update_fields=["sealed_quote"])
