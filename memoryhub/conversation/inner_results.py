"""Expires the tool results that lie inside a message with someone's words, which must itself stay.

Anthropic and Gemini let a user's message hold results, and the AI SDK's UI messages hold them in a reply.
"""

from collections.abc import Iterable

from django.db.models import QuerySet

from memoryhub.core import audit, jobs, people, records, storing
from memoryhub.core.models import Job, Kind, Memory
from memoryhub.core.people import Subject
from memoryhub.core.records import Record
from memoryhub.shapes import tools, words

_A_DAY = 86_400


def expire_later(subject: Subject, turns: QuerySet[Memory]) -> None:
    """Call as the task of `turns` ends."""
    if ids := [str(record.row.id) for record in _holding_results(subject, turns)]:
        jobs.enqueue(subject, "expire_results", delay=subject.policy.tool_ttl, ids=ids)


def expire(job: Job) -> None:
    with people.lock_for_job(job.person_id) as subject:
        if subject is None:
            return
        if subject.person.legal_hold:
            raise jobs.Defer(_A_DAY)
        turns = subject.memories.unexpired().filter(id__in=job.payload["ids"], kind=Kind.MESSAGE)
        found = list(_holding_results(subject, turns))
        for record in found:
            record.fields["content"] = tools.without_inner_results(record.fields["content"])
            record.body.drop_unused()
            records.grade(subject, record, refuse=False)
        if found:
            storing.save(subject, found)
            storing.drop_stored_replies(subject, [record.row.id for record in found])
            audit.record(
                subject, "edit", [record.row for record in found], fields=["content"], cause="lifespan"
            )


def _holding_results(subject: Subject, turns: QuerySet[Memory]) -> Iterable[Record]:
    """A pin or a `ttl` is the caller's own choice for all of a message."""
    rows = turns.filter(exchange__isnull=False, role__in=("user", "assistant"), pinned=False, ttl=None)
    for record in records.load(subject, rows):
        content = record.fields["content"]
        if words(content).strip() and tools.without_inner_results(content) != content:
            yield record
