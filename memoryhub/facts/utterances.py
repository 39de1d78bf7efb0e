"""The user messages that a job learns from, each with what is needed to understand it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import TypeVar
from uuid import UUID

from memoryhub import shapes
from memoryhub.core import catalogue, people, records
from memoryhub.core.models import Job, Memory
from memoryhub.core.models.memories import UNEXPIRED_SQL
from memoryhub.core.models.sql import fetch_often
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.facts.extraction import Reading, Statement, extract
from memoryhub.facts.extraction.own_words import OwnWords, own_words
from memoryhub.facts.extraction.wrappers import by_speaker
from memoryhub.facts.names import Names, about_for
from memoryhub.inference import reader

Found = TypeVar("Found")

BATCH = 25
_MOST_PARTS = 100  # of one message, each by a named speaker
_NEARBY = 6  # turns on each side in which to look for other speakers
_WITH_NEARBY = f"""
    id = ANY(%(ids)s::uuid[] || ARRAY(
        SELECT near.id FROM memoryhub_memory said JOIN memoryhub_memory near USING (session_id)
        WHERE said.id = ANY(%(ids)s::uuid[]) AND said.role = 'user'
            AND near.position BETWEEN said.position - {_NEARBY} AND said.position + {_NEARBY}
    ))
    AND role IN ('user', 'assistant') AND NOT transient AND {UNEXPIRED_SQL} ORDER BY session_id, position
"""
_PRESENT = f"id = ANY(%(ids)s) AND {UNEXPIRED_SQL}"
_IS_A_GROUPS = "SELECT 1 FROM memoryhub_session WHERE id = %s AND several_speakers"


@dataclass(frozen=True)
class Utterance:
    record: Record
    previous: Record | None  # the turn before, if someone else took it
    earlier: Record | None  # the speaker's own turn before
    user_id: str
    in_group: bool  # whether the chat has several speakers
    opens_group: bool  # and its session does not say so yet
    to_assistant: bool
    changed: bool = False  # since a job read it
    author: str | None = None  # in a space, where nobody is "the person themselves"

    @property
    def text(self) -> str:
        return _words(self.record)

    @property
    def speaker(self) -> str | None:
        """Set when the chat has several, and this one is not the person themselves."""
        if self.author:
            return self.author
        return self._someone_else(self.record.as_message.name) if self.in_group else None

    @property
    def local_time(self) -> datetime:
        return records.local_time(self.record.row, self.record.fields)

    def read(self, subject: Subject, names: Names | None = None) -> Reading:
        """`names` gains those that the message introduces."""
        names = Names(subject) if names is None else names
        whole, model = Reading(), reader.current()
        if model and (scores := self.record.body.told.get("scores")):
            model.unpack(scores)
        for speaker, text in self._parts():
            reading = extract(
                text,
                self.local_time,
                reader=model,
                previous=_words(self.previous),
                earlier=_words(self.earlier),
                known=names.known_to(speaker),
                extra=subject.policy.key_specs,
                to_assistant=self.to_assistant,
            )
            names.add(speaker, reading.statements)
            whole.statements += [attributed(each, speaker) for each in reading.statements]
            whole.forget += [
                replace(a, about=a.about and about_for(speaker, a.about)) for a in reading.forget
            ]
            whole.unread += reading.unread
            whole.game = whole.game if reading.game is None else reading.game
        return whole

    def own_words(self) -> list[tuple[str | None, OwnWords]]:
        """Of each speaker in the message."""
        previous = _words(self.previous)
        return [(speaker, own_words(text, previous, reader.current())) for speaker, text in self._parts()]

    def _parts(self) -> list[tuple[str | None, str]]:
        parts = by_speaker(self.text)[:_MOST_PARTS]
        if self.author:  # What they paste under another's name is not that member's own word.
            return [(self.author, text) for name, text in parts if not name]
        return [(self._someone_else(name) if name else self.speaker, text) for name, text in parts]

    def _someone_else(self, name: str | None) -> str | None:
        return name if name and name.casefold() != self.user_id.casefold() else None


def attributed(statement: Statement, speaker: str | None) -> Statement:
    return replace(statement, about=about_for(speaker, statement.about), speaker=speaker)


def read_in_turn(subject: Subject, batch: Sequence[Utterance]) -> list[tuple[Utterance, Reading]]:
    """A name that one message introduces is known in the next."""
    names = Names(subject)
    return [(each, each.read(subject, names)) for each in batch]


def batches(job: Job, step: str) -> Iterator[tuple[Subject, list[Utterance]]]:
    """The job's messages from where `step` last stopped, read without the person's lock.

    A step may add to `ids`. No batch reaches across the place `redo`, where such additions begin.
    """
    if job.payload.get("no_user_turn"):
        return
    while (start := job.payload.get(step, 0)) < len(ids := job.payload.get("ids", [])):
        if (subject := learner(job)) is None:
            return
        redo = job.payload.get("redo", 0)
        end = min(start + BATCH, redo if start < redo else len(ids))
        yield subject, _load(subject, ids[start:end])
        job.payload[step] = end


def of_message(subject: Subject, message: Memory) -> Utterance | None:
    """None for a message that is never learnt from."""
    return next(iter(_load(subject, [str(message.id)])), None)


def of_messages(subject: Subject, ids: Sequence[UUID]) -> list[Utterance]:
    """Those that are learnt from, oldest first."""
    return _load(subject, list(map(str, ids)))


def _load(subject: Subject, ids: Sequence[str]) -> list[Utterance]:
    """Assistant text and tool output are never sources, so they come back only as `previous`."""
    chosen = set(map(UUID, ids))
    rows = Memory.objects.whole(_WITH_NEARBY, ids=list(chosen))
    chosen &= {row.id for row in rows if row.role == "user"}
    found: list[Utterance] = []
    for _, turns in groupby(records.load(subject, rows), key=lambda record: record.row.session_id):
        in_turn = _in_a_space if subject.is_space else _in_session
        found += [each for each in in_turn(subject, list(turns)) if each.record.row.id in chosen]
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
        rows = Memory.objects.whole(_PRESENT, ids=[each.record.row.id for each, _ in found])
        present = {record.row.id: record for record in records.load(subject, rows)}
        for utterance, what in found:
            if record := present.get(utterance.record.row.id):
                changed = record.fields != utterance.record.fields
                store(
                    subject.by(record.row.author_id), replace(utterance, record=record, changed=changed), what
                )


def learner(job: Job) -> Subject | None:
    """The job's person, without their lock. None once they have been erased, or while they are paused."""
    subject = people.get_for_job(job.person_id)
    return subject if subject and not subject.person.paused else None


def _in_session(subject: Subject, turns: list[Record]) -> Iterator[Utterance]:
    names = {turn.fields["name"] for turn in turns if turn.row.role == "user" and turn.fields.get("name")}
    is_marked = bool(names and fetch_often(_IS_A_GROUPS, [turns[0].row.session_id]))
    group = is_marked or len(names) > 1
    to_assistant = not group or any(turn.row.role == "assistant" for turn in turns)
    latest: dict[str | None, Record] = {}
    for before, turn in zip([None, *turns], turns, strict=False):
        if turn.row.role != "user":
            continue
        name = turn.fields.get("name")
        other = before and (before.row.role == "assistant" or before.fields.get("name") != name)
        previous, opens = before if other else None, group and not is_marked
        yield Utterance(turn, previous, latest.get(name), subject.user_id, group, opens, to_assistant)
        latest[name] = turn


def _in_a_space(subject: Subject, turns: list[Record]) -> Iterator[Utterance]:
    """Each turn is its author's, whatever `name` it carries."""
    to_assistant = any(turn.row.role == "assistant" for turn in turns)
    latest: dict[UUID | None, Record] = {}
    for before, turn in zip([None, *turns], turns, strict=False):
        shared, author_id = subject.attribution(turn.row), turn.row.author_id
        if turn.row.role != "user" or not (shared and shared.author):
            continue
        other = before and (before.row.role == "assistant" or before.row.author_id != author_id)
        yield Utterance(
            turn,
            before if other else None,
            latest.get(author_id),
            shared.author,
            in_group=True,
            opens_group=False,
            to_assistant=to_assistant,
            author=catalogue.member_name(shared.author),
        )
        latest[author_id] = turn


def _words(message: Record | None) -> str:
    return shapes.words(message.fields.get("content")) if message else ""
