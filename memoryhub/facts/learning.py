"""The explicit channel: stores what the rules read in a message, and obeys "forget that…"."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.utils import timezone

from memoryhub.core import audit, catalogue, decisions, records, storing
from memoryhub.core.bodies import GAP, Claim
from memoryhub.core.models import Job, Kind, Link, Memory, State
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts import extraction, mention_masks, retractions, slots, statements, utterances
from memoryhub.facts.extraction import ForgetRequest
from memoryhub.facts.extraction.forgetting import DETAILS, means
from memoryhub.facts.statements import Statement
from memoryhub.facts.utterances import Utterance

# "I moved last week" also says where the speaker lives now. "I moved in 2009" is only history.
_STILL_SO = timedelta(days=365)
# Someone has one mother, and a new manager replaces the last. Friends and sisters come in numbers.
_ONE_AT_A_TIME = {
    "mother",
    "father",
    "wife",
    "husband",
    "partner",
    "girlfriend",
    "boyfriend",
    "fiance",
    "manager",
}


def learn(job: Job) -> None:
    """A job step. With `past` in the payload no request is obeyed, and `again` marks a rebuild."""
    for subject, batch in utterances.batches(job, "ruled"):
        read = [
            (each, reading) for each in batch if (reading := each.read(subject)).statements or reading.forget
        ]
        utterances.store_each(job, read, partial(_obey, job))


def _obey(job: Job, subject: Subject, utterance: Utterance, reading: extraction.Reading) -> None:
    if utterance.changed:
        reading = utterance.read(subject)
    past = bool(job.payload.get("past"))
    stated = reading.statements
    if past:
        stated = [replace(each, requested=False) for each in stated]
    store(subject, utterance, stated, again=bool(job.payload.get("again")) or job.attempts > 1)
    if not past:
        for request in reading.forget:
            _hide(subject, utterance, request)


def store(
    subject: Subject,
    utterance: Utterance,
    read: Sequence[extraction.Statement],
    *,
    again: bool = False,
    decay: str | None = None,
) -> None:
    """Under the person's lock. A statement whose quote has left the message meanwhile is passed over."""
    guessing = subject.policy.include_implicit and subject.person.guesses
    for each in read:
        masked = GAP in each.value or (each.key != "note" and "***" in each.value)
        if masked or each.quote not in utterance.text or (each.inferred and not guessing):
            continue
        each = replace(each, about=utterance.about(each.about))
        each = replace(each, context=_which_one(subject, each))
        if each.ends:
            _end(subject, utterance, each, only_if_held=each.implied or again)
        else:
            statements.state(subject, _statement(utterance, each, decay))


def _statement(utterance: Utterance, read: extraction.Statement, decay: str | None) -> Statement:
    source = utterance.record.row
    history = read.since is not None and source.occurred_at - read.since > _STILL_SO
    return Statement(
        read.key,
        read.value,
        read.about,
        read.context,
        origin="inferred" if read.inferred else "stated",
        confidence=read.confidence,
        occurred_at=read.since if history else None,
        since=read.since,
        decay=decay,
        source=utterance.record,
        quote=read.quote,
        opened_to=source.written_by if read.requested else None,
        ttl=source.ttl,
        mention=source.chosen_mention or None,
    )


def _which_one(subject: Subject, read: extraction.Statement) -> str | None:
    """The first friend to be named is `friend`. Another's facts take their name as context."""
    if not read.name or read.about in _ONE_AT_A_TIME:
        return read.context
    slot = slots.slot_digest(subject, Claim(read.about, "name", "", read.context), multi=False)
    named = subject.memories.unexpired().facts_at(timezone.now()).filter(slot_digest=slot)
    if named.exclude(value_digest=slots.value_digest(subject, read.name)).exists():
        return read.name
    return read.context


def _end(subject: Subject, utterance: Utterance, read: extraction.Statement, *, only_if_held: bool) -> None:
    """With no context given, the value ends in every context that has it."""
    at = utterance.record.row.occurred_at
    held = subject.memories.unexpired().facts_at(at).filter(occurred_at__lte=at)
    if read.value:
        held = held.filter(value_digest=slots.value_digest(subject, read.value))
    contexts = {
        fact.as_fact.context
        for fact in records.load(subject, held)
        if (fact.as_fact.about, fact.as_fact.key) == (catalogue.normalise_about(read.about), read.key)
        and read.context in (None, fact.as_fact.context)
        and not fact.row.source_links.filter(source=utterance.record.row).exists()
    }
    if not contexts and not only_if_held:
        contexts = {read.context}
    for context in contexts:
        value, source = read.value or None, utterance.record.row
        retractions.retract(subject, read.key, value, about=read.about, context=context, at=at, source=source)


def _hide(subject: Subject, utterance: Utterance, request: ForgetRequest) -> None:
    if request.about:
        request = replace(request, about=utterance.about(request.about))
    asked = utterance.record.row
    facts = subject.memories.unexpired().filter(kind=Kind.FACT, state__in=(State.ACTIVE, State.PENDING))
    opened = records.load(subject, facts.exclude(source_links__source=asked))
    earlier = [fact for fact in opened if _said_before(fact.row, asked)]
    meant = [f for f in earlier if means(request, f.as_fact.about, f.as_fact.key, f.as_fact.value)]
    details = {row_id for fact in meant for row_id in _details(fact, earlier)} - {f.row.id for f in meant}
    for fact in (*meant, *(fact for fact in earlier if fact.row.id in details)):
        # Hiding one fact may have masked the next, so each is read afresh.
        (fresh,) = records.load(subject, subject.memories.filter(id=fact.row.id))
        _hide_fact(subject, fresh, utterance.record)


def _hide_fact(subject: Subject, record: Record, request: Record) -> None:
    """The message `request` said "forget that". Agents stop seeing the fact, and a yes deletes it."""
    decisions.set_state(subject, record, State.HIDDEN)
    storing.save(subject, [record])
    storing.link(subject, record.row, [(request, "")])
    mention_masks.spread(subject, record)
    audit.record(subject, "edit", [record.row], fields=["hidden"])


def _details(fact: Record, others: Sequence[Record]) -> list[UUID]:
    """A pet's name goes with the pet, if they were told together and no other pet was."""
    key = fact.as_fact.key
    if key not in DETAILS:
        return []
    together = Link.objects.filter(source__derived_links__derived=fact.row).exclude(derived=fact.row)
    ids = set(together.values_list("derived", flat=True))
    keys = {other.row.id: other.as_fact.key for other in others if other.row.id in ids}
    return [] if key in keys.values() else [row_id for row_id in keys if keys[row_id] in DETAILS[key]]


def _said_before(fact: Memory, request: Memory) -> bool:
    """A job that runs late must not hide what was said after the request."""
    return fact.occurred_at <= request.occurred_at or fact.created_at <= request.created_at
