"""Forgets one memory, one session or everything, together with all that was derived from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from memoryhub.conversation import sessions
from memoryhub.core import (
    audit,
    decisions,
    disclosure,
    ledger,
    people,
    records,
    session_rows,
    storing,
    tellings,
)
from memoryhub.core.actors import Actor
from memoryhub.core.filters import Filter
from memoryhub.core.models import Forgotten, Job, Kind, Link, Memory, Session, State
from memoryhub.core.models.memories import by_kind
from memoryhub.core.people import Subject, Who
from memoryhub.core.records import Record
from memoryhub.episodes import episode_store
from memoryhub.facts import clauses, occurrences, slots
from memoryhub.facts.occurrences import scrubbed

Counts = dict[str, int]


@dataclass(frozen=True)
class Reach:
    """What a forgetting takes with it, for the page that asks before it is done."""

    facts: list[Memory]  # earlier versions of a fact, and facts with no other source than these messages
    episodes: list[Memory]  # rewritten, or deleted if nothing is left of them


def forget(actor: Actor, memory_id: UUID, *, kind: str | None = None, keep_facts: bool = False) -> Counts:
    """Needs no clearance, since nothing is shown. `keep_facts` keeps the facts learnt from a message."""
    actor.require("write")
    with people.lock(actor, people.owner_of(actor, memory_id, kind)) as subject:
        return forget_rows(subject, list(subject.memories.filter(id=memory_id)), keep_facts=keep_facts)


@transaction.atomic
def forget_several(actor: Actor, memory_ids: Iterable[UUID]) -> None:
    """All or none, even when forgetting one would have taken another with it."""
    actor.require("write")
    by_owner = defaultdict(list)
    for memory_id in memory_ids:
        by_owner[people.owner_of(actor, memory_id)].append(memory_id)
    for owner in sorted(by_owner):
        with people.lock(actor, owner) as subject:
            forget_rows(subject, list(subject.memories.filter(id__in=by_owner[owner])))


def forget_session(actor: Actor, who: Who, which: session_rows.Which, *, keep_facts: bool = False) -> Counts:
    actor.require("write")
    with people.lock(actor, who) as subject:
        session = session_rows.get_or_404(subject, which)
        rows = list(subject.memories.filter(session=session))
        counts = forget_rows(subject, rows, keep_facts=keep_facts, session=session.id)
        session.delete()
        return counts


def forget_all(actor: Actor, who: Who, *, keep: Filter | None = None) -> Counts:
    """Every memory of a person, or those that `keep` matches. Their key, consents and controls stay."""
    actor.require("write")
    with people.lock(actor, who) as subject:
        if keep:
            return _forget_matches(subject, keep)
        subject.refuse_if_held()
        revision = subject.person.revision
        counts = wipe(subject, timezone.now(), revision)
        ledger.note(subject, "forget_all", revision=revision)
        audit.record(subject, "forget", counts=counts, scope="everything")
        return counts


def _forget_matches(subject: Subject, keep: Filter) -> Counts:
    """A fact that was also told to an agent, or in a session, that does not match stays there."""
    subject.refuse_if_held()
    reader = disclosure.reader_for(subject)
    matches, shared = [], []
    for record in occurrences.each(subject, subject.memories.all()):
        shown = disclosure.view(subject, reader, record).filterable
        told = tellings.of(
            record.fields if record.row.kind == Kind.FACT else {**shown, tellings.ALSO_TOLD: ()}
        )
        left = [each for each in told if not keep(tellings.as_told(shown, each))]
        if not left:
            matches.append(record.row)
        elif left != told:
            record.body.fields = tellings.with_only(record.fields, left)
            records.grade(subject, record, refuse=False)
            shared.append(record)
    if shared:
        rows = [fact.row for fact in shared]
        storing.save(subject, shared)
        audit.record(subject, "edit", rows, fields=["agent_id", "session_id"])
        links = Link.objects.filter(derived__in=rows, source__in=matches)
        unlinked = list(links.values_list("derived", flat=True))
        links.delete()
        clauses.follow_sources(subject, unlinked)
    return forget_rows(subject, matches)


def forget_rows(
    subject: Subject, rows: Sequence[Memory], *, keep_facts: bool = False, session: UUID | None = None
) -> Counts:
    subject.refuse_if_held()
    gone = remove(subject, rows, keep_facts=keep_facts)
    facts = [slots.fact_digest(subject, row).hex() for row in gone if row.kind == Kind.FACT]
    ids = [str(row.id) for row in gone]
    ledger.note(
        subject, "forget", ids=ids, keep_facts=keep_facts, facts=facts, session=session and str(session)
    )
    gone = [row for row in gone if row.state != State.MARKER]
    audit.record(subject, "forget", gone)
    return count(gone)


def reach(subject: Subject, rows: Sequence[Memory], *, keep_facts: bool = False) -> Reach:
    messages = {row.id for row in rows if row.kind == Kind.MESSAGE}
    derived = list(subject.memories.filter(source_links__source__in=messages).distinct()) if messages else []
    learnt = [] if keep_facts else _only_from(messages, [row for row in derived if row.kind == Kind.FACT])
    facts = [row for row in rows if row.kind == Kind.FACT]
    whole_slots = [row.slot_digest for row in facts if row.state != State.PENDING and not _is_history(row)]
    versions = slots.with_versions(subject, whole_slots)
    versions |= Q(version_of__in=[row.id for row in (*facts, *learnt)])
    own = {row.id for row in rows}
    related = (*learnt, *subject.memories.filter(versions, kind=Kind.FACT))
    going = {row.id: row for row in related if row.id not in own}
    episodes = [row for row in derived if row.kind == Kind.EPISODE and row.id not in own]
    return Reach(list(going.values()), episodes)


def remove(subject: Subject, rows: Sequence[Memory], *, keep_facts: bool = False) -> list[Memory]:
    """The work of forgetting, without its audit event and ledger entry. Returns every row deleted."""
    reached = reach(subject, rows, keep_facts=keep_facts)
    gone = {row.id: row for row in (*rows, *reached.facts)}
    facts = [row for row in gone.values() if row.kind == Kind.FACT and row.state != State.MARKER]
    to_scrub = []
    opened = records.load(subject, facts)
    for record, texts in occurrences.find(subject, opened):
        if record.row.kind == Kind.FACT and not occurrences.only_quotes(record):
            gone.setdefault(record.row.id, record.row)
        elif record.row.id not in gone:
            to_scrub.append((record, texts))
    never_again(subject, (slots.fact_digest(subject, row) for row in gone.values() if row.kind == Kind.FACT))
    never_again(subject, (slots.word_digest(subject, fact.as_fact.value) for fact in opened))
    scrubbed_rows = [record.row for record, _ in to_scrub]
    drew_on = {row.id: row for row in (*reached.episodes, *episode_store.drawing_on(subject, scrubbed_rows))}
    # An LLM's episode may hold the fact in other words too, so a match anywhere has it written again.
    drew_on |= {row.id: row for row in scrubbed_rows if row.kind == Kind.EPISODE and row.task_id}
    _scrub(subject, to_scrub, facts)
    messages = [] if keep_facts else [row.id for row in rows if row.kind == Kind.MESSAGE]
    taught = list(Link.objects.filter(source__in=messages).values_list("derived", flat=True))
    storing.delete(subject, list(gone.values()))
    clauses.follow_sources(subject, taught)
    sessions.drop_titles(subject, (fact.as_fact.value for fact in opened))
    episode_store.rewrite(subject, list(drew_on.values()), [*gone, *(row.id for row in scrubbed_rows)])
    return list(gone.values())


def never_again(subject: Subject, digests: Iterable[bytes], at: datetime | None = None) -> None:
    rows = [
        Forgotten(person_id=subject.id, digest=digest, at=at or timezone.now()) for digest in set(digests)
    ]
    Forgotten.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["person", "digest"], update_fields=["at"]
    )


def wipe(subject: Subject, until: datetime, revision: int) -> Counts:
    """Delete what there was at `revision`. Times cannot decide it: a later import may carry older ones."""
    rows = list(subject.memories.filter(revision__lte=revision).only("id", "kind", "state", "version"))
    storing.delete(subject, rows)
    storing.next_revisions(subject, max(0, revision - subject.person.revision))
    Session.objects.filter(person_id=subject.id, active_at__lte=until, memory=None).delete()
    subject.person.import_set.filter(created_at__lte=until).delete()
    Job.objects.filter(person_id=subject.id, created_at__lte=until, finished_at=None).update(
        status=Job.Status.DONE, finished_at=timezone.now(), lease=None
    )
    return count(rows)


def count(rows: Iterable[Memory]) -> Counts:
    return by_kind(Counter(row.kind for row in rows if row.state != State.MARKER))


def _is_history(row: Memory) -> bool:
    return row.valid_to is not None and row.valid_to <= timezone.now()


def _only_from(messages: set[UUID], facts: list[Memory]) -> list[Memory]:
    """A fact that an agent wrote, or the person confirmed, has a source of its own."""
    elsewhere = set(
        Link.objects.filter(derived__in=facts).exclude(source__in=messages).values_list("derived", flat=True)
    )
    return [
        row
        for row in facts
        if row.id not in elsewhere and all(event.source for event in slots.events_of(row))
    ]


def _scrub(subject: Subject, found: Sequence[tuple[Record, set[str]]], facts: Sequence[Memory]) -> None:
    for record, texts in found:
        was, body = decisions.snapshot(record), record.body
        if record.row.kind == Kind.FACT:
            clauses.scrub(record, texts)
        else:
            body.fields = scrubbed(body.fields, texts)
        decisions.note_scrub(subject, was, record, facts)
        for mask in body.mention_masks.values():
            mask["texts"] = scrubbed({"texts": mask["texts"]}, texts)["texts"]
        body.drop_unused()
        records.grade(subject, record, refuse=False)
        _scrub_quotes(subject, record, texts)
    storing.save(subject, [record for record, _ in found])
    storing.drop_stored_replies(subject, [record.row.id for record, _ in found])


def _scrub_quotes(subject: Subject, message: Record, texts: set[str]) -> None:
    """Other facts may quote the same sentence."""
    for link in Link.objects.filter(source=message.row).exclude(sealed_quote=None):
        quote = scrubbed({"quote": disclosure.quote_of(subject, link)}, texts)["quote"]
        link.sealed_quote = storing.sealed_quote(
            subject, message.row, quote if quote in message.body.all_text else ""
        )
        link.save(update_fields=["sealed_quote"])
