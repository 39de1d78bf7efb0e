"""The user messages that a job learns from, each with what is needed to understand it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from datetime import timezone as zone
from itertools import groupby
from typing import TypeVar
from uuid import UUID

from django.db.models.expressions import RawSQL

from memoryhub import shapes
from memoryhub.core import people, records
from memoryhub.core.catalogue import SELF
from memoryhub.core.models import Job, Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts.extraction import Reading, extract

Found = TypeVar("Found")

BATCH = 25
_NEARBY = 6  # turns on each side in which to look for other speakers
_WITH_NEARBY = f"""
    SELECT unnest(%s::uuid[] || ARRAY(
        SELECT near.id FROM memoryhub_memory said JOIN memoryhub_memory near USING (session_id)
        WHERE said.id = ANY(%s::uuid[]) AND said.role = 'user'
            AND near.position BETWEEN said.position - {_NEARBY} AND said.position + {_NEARBY}
    ))
"""


@dataclass(frozen=True)
class Utterance:
    record: Record
    previous: Record | None  # the turn before, if someone else took it
    speaker: str | None  # set when the chat has several, and this one is not the person themselves
    to_assistant: bool
    changed: bool = False  # since a job read it

    @property
    def text(self) -> str:
        return shapes.words(self.record.as_message.content)

    @property
    def local_time(self) -> datetime:
        offset = timedelta(minutes=self.record.as_message.utc_offset or 0)
        return self.record.row.occurred_at.astimezone(zone(offset))

    def read(self, subject: Subject) -> Reading:
        previous = shapes.words(self.previous.as_message.content) if self.previous else ""
        extra = subject.policy.key_specs
        return extract(
            self.text, self.local_time, previous=previous, extra=extra, to_assistant=self.to_assistant
        )

    def about(self, said: str) -> str:
        """Whom "I" or "my sister" refers to when this speaker says it."""
        if self.speaker is None:
            return said
        return self.speaker if said == SELF else f"{self.speaker}'s {said.replace('_', ' ')}"


def batches(job: Job, step: str) -> Iterator[tuple[Subject, list[Utterance]]]:
    """The job's messages from where `step` last stopped, read without the person's lock."""
    ids = job.payload.get("ids", [])
    for start in range(job.payload.get(step, 0), len(ids), BATCH):
        if (subject := learner(job)) is None:
            return
        yield subject, _load(subject, ids[start : start + BATCH])
        job.payload[step] = start + BATCH


def of_message(subject: Subject, message: Memory) -> Utterance | None:
    """None for a message that is never learnt from."""
    return next(iter(_load(subject, [str(message.id)])), None)


def _load(subject: Subject, ids: Sequence[str]) -> list[Utterance]:
    """Assistant text and tool output are never sources, so they come back only as `previous`."""
    chosen = set(map(UUID, ids))
    spoken = Memory.objects.unexpired().filter(role__in=("user", "assistant"), transient=False)
    nearby = spoken.filter(id__in=RawSQL(_WITH_NEARBY, [list(chosen), list(chosen)]))
    rows = list(nearby.order_by("session_id", "position"))
    chosen &= {row.id for row in rows if row.role == "user"}
    found: list[Utterance] = []
    for _, turns in groupby(records.load(subject, rows), key=lambda record: record.row.session_id):
        found += [each for each in _in_session(subject, list(turns)) if each.record.row.id in chosen]
    return sorted(found, key=lambda each: (each.record.row.occurred_at, each.record.row.position))


def store_each(
    job: Job, found: Sequence[tuple[Utterance, Found]], store: Callable[[Subject, Utterance, Found], None]
) -> None:
    """Under the person's lock, with each message as it is now. Meanwhile some may have gone or changed."""
    if not found:
        return
    with people.lock_for_job(job.person_id) as subject:
        if subject is None or subject.person.paused:
            return
        subject.queued.add("embed")  # A later step of the same job sees to it.
        rows = Memory.objects.unexpired().filter(id__in=[each.record.row.id for each, _ in found])
        present = {record.row.id: record for record in records.load(subject, rows)}
        for utterance, what in found:
            if record := present.get(utterance.record.row.id):
                changed = record.fields != utterance.record.fields
                store(subject, replace(utterance, record=record, changed=changed), what)


def learner(job: Job) -> Subject | None:
    """The job's person, without their lock. None once they have been erased, or while they are paused."""
    subject = people.get_for_job(job.person_id)
    return subject if subject and not subject.person.paused else None


def _in_session(subject: Subject, turns: list[Record]) -> Iterator[Utterance]:
    names = {turn.fields["name"] for turn in turns if turn.row.role == "user" and turn.fields.get("name")}
    group = len(names) > 1
    to_assistant = not group or any(turn.row.role == "assistant" for turn in turns)
    for before, turn in zip([None, *turns], turns, strict=False):
        name = turn.fields.get("name") if group else None
        speaker = name if name and name.casefold() != subject.user_id.casefold() else None
        other = before and (
            before.row.role == "assistant" or before.fields.get("name") != turn.fields.get("name")
        )
        yield Utterance(turn, before if other else None, speaker, to_assistant)
