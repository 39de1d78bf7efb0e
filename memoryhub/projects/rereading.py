"""Reads stored memories for restricted topics, when the reader is newer than the one that they had.

That may raise a level. It never lowers one, undoes a reviewer's decision or destroys text.
"""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import F, Q

from memoryhub.conversation import echoes
from memoryhub.conversation.carryover import previous_words, turns_before
from memoryhub.core import disclosure, jobs, people, records, storing, told_topics
from memoryhub.core.models import Job, Kind, Link, Memory, Person, State
from memoryhub.core.models.people import READING
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.inference import reader

JOB = "reread"
_PAGE = 25
_PEOPLE_AT_ONCE = 20
_NO_ID = str(UUID(int=0))


def sweep() -> dict[str, int]:
    if reader.current() is None:
        return {"people": 0}
    running = Job.objects.filter(kind=JOB, finished_at=None).count()
    behind = Person.objects.filter(topics_read__lt=READING).annotate(person_id=F("id"))
    return people.for_each(behind, _start, counted_as="people", limit=max(0, _PEOPLE_AT_ONCE - running))


def _start(subject: Subject, _: list[Person]) -> None:
    Person.objects.filter(id=subject.id).update(topics_read=READING)
    jobs.enqueue(subject, JOB, priority=jobs.IMPORT)


def carry_on(job: Job) -> None:
    """One page a turn: the messages in order, and then the facts and episodes, which draw on them."""
    with people.lock_for_job(job.person_id) as subject:
        if subject is None or not subject.has_key:
            return
        if "after" not in job.payload:
            page = _next_messages(subject, job)
        else:
            rest = subject.memories.exclude(kind=Kind.MESSAGE).exclude(state=State.MARKER)
            page = list(rest.filter(id__gt=job.payload["after"]).order_by("id")[:_PAGE])
            if not page:
                return
            job.payload["after"] = str(page[-1].id)
        for record in records.load(subject, page):
            _read_again(subject, record)
    raise jobs.Defer


def _next_messages(subject: Subject, job: Job) -> list[Memory]:
    session, position = job.payload.get("place", (_NO_ID, 0))
    later = Q(session__gt=session) | Q(session=session, position__gt=position)
    page = list(subject.memories.filter(later, kind=Kind.MESSAGE).order_by("session", "position")[:_PAGE])
    job.payload = {"place": (str(page[-1].session_id), page[-1].position)} if page else {"after": _NO_ID}
    return page


def _read_again(subject: Subject, record: Record) -> None:
    body, row = record.body, record.row
    had = set(row.categories)
    read_before = set(told_topics.sentences_of(body))
    body.told = {}
    drawn_from: Sequence[Record] = ()
    if row.kind == Kind.MESSAGE:
        before = turns_before(subject, row.session_id, row.position)
        told_topics.read(body, previous_words(record.fields, before))
        repeated = echoes.repeated(subject, record, before)
        echoes.follow(subject, record, repeated)
        drawn_from = repeated or echoes.answered(record, before)
    elif sources := _sources(subject, record):
        told_topics.pass_over(body)
        records.inherit(subject, record, sources)
        drawn_from = [source for source, _ in sources]
    else:
        told_topics.read(body)
    found = set(told_topics.sentences_of(body))
    body.topics = sorted({*body.topics, *(read_before - found)})
    body.spared = sorted({*body.spared, *({*found, *body.topics} - had)})
    floor, for_review = row.floor, (row.unsure, row.repeats)
    records.grade(subject, record, refuse=False)
    if row.repeats is None and row.reviewed_at is None:
        records.note_repeat(record, drawn_from)
    if set(row.categories) != had or row.floor != floor:
        storing.save(subject, [record], edited=False)
        storing.drop_stored_replies(subject, [row.id])
    elif (row.unsure, row.repeats) != for_review:
        subject.memories.filter(id=row.id).update(unsure=row.unsure, repeats=row.repeats)


def _sources(subject: Subject, record: Record) -> Sequence[records.Source]:
    links = list(Link.objects.filter(derived=record.row, source__kind=Kind.MESSAGE).select_related("source"))
    messages = records.load(subject, [link.source for link in links])
    return [
        (message, disclosure.quote_of(subject, link)) for message, link in zip(messages, links, strict=True)
    ]
