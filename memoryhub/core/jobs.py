"""Work still to do is a row, written with its cause. A Celery task names it, and `worker.work` runs it."""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from memoryhub.core import audit, live, paging
from memoryhub.core.actors import Actor
from memoryhub.core.models import Job, sql
from memoryhub.core.paging import Page, Paging
from memoryhub.core.people import Subject
from memoryhub.errors import Conflict, NotFound

BULK = 10  # the priority of work that nobody is waiting for
IMPORT = BULK - 1  # in the bulk queue, but ahead of the embedding and learning that an import queues


class JobError(Exception):
    """A handler's way to end a try. The message is shown to callers, so it holds no memory text."""


class Retry(JobError):
    """Try again with backoff, and not before `after` seconds. The fifth time, the job fails."""

    def __init__(self, message: str, *, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after or 0.0


class Fail(JobError):
    """Another try would end the same way."""


class Defer(JobError):
    """Come back in `seconds` without using up a try, as when there is more to do or no room for it."""

    def __init__(self, seconds: float = 0) -> None:
        super().__init__("")
        self.seconds = seconds


def enqueue(by: Actor | Subject, kind: str, *, priority: int = 0, delay: float = 0, **payload: Any) -> Job:
    """`payload` takes ids and counts, never text. A person's jobs go when the person is erased."""
    job = Job(
        project_id=(by.actor if isinstance(by, Subject) else by).project_id,
        person_id=by.id if isinstance(by, Subject) else None,
        kind=kind,
        payload=payload,
        priority=priority,
        run_after=timezone.now() + timedelta(seconds=delay),
    )
    sql.insert([job])
    if not delay:
        send(job)
    return job


def queue_of(job: Job) -> str:
    if job.awaits_llm:
        return "llm"
    if job.priority >= IMPORT:
        return "bulk"
    return "default"


def send(job: Job) -> None:
    """Send the job's task once the transaction commits. If it is lost, `lost_work` sends it again."""
    live.send_task(f"memoryhub.tasks.job.{job.kind}", job.id, queue=queue_of(job))


def get(actor: Actor, job_id: UUID) -> Job:
    job = Job.objects.filter(id=job_id, project_id=actor.project_id).first()
    if job is None or actor.person_id not in (None, job.person_id):
        raise NotFound("There is no such job.")
    return job


def unfinished(job_id: UUID | None) -> UUID | None:
    """The same id, unless the job has been done or cleared away."""
    if job_id and Job.objects.filter(id=job_id).exclude(status=Job.Status.DONE).exists():
        return job_id
    return None


@transaction.atomic
def retry(actor: Actor, job_id: UUID) -> Job:
    actor.require("write", "admin")
    job = get(actor, job_id)
    failed = Job.objects.filter(id=job.id, status=Job.Status.FAILED)
    if not failed.update(status=Job.Status.PENDING, attempts=0, finished_at=None, run_after=timezone.now()):
        raise Conflict("Only a failed job can be retried.")
    audit.record(actor, "job_retry", person_id=job.person_id, job=str(job.id))
    send(job)
    return get(actor, job_id)


def retry_failed(actor: Actor) -> None:
    actor.require("admin")
    failed = Job.objects.filter(project_id=actor.project_id, status=Job.Status.FAILED)
    for job_id in list(failed.values_list("id", flat=True)):
        with suppress(Conflict, NotFound):  # retried by someone else, or erased with its person
            retry(actor, job_id)


def listing(actor: Actor, status: str, page: Paging) -> Page[Job]:
    """Newest first."""
    actor.require("admin")
    found = Job.objects.filter(project_id=actor.project_id, status=status)
    return paging.rows(found, ["-created_at", "-id"], page)


def latest(actor: Actor, kinds: Collection[str], limit: int) -> list[Job]:
    """Newest first. The index is by status, so each status is read by itself."""
    actor.require("read")
    of_kinds = Job.objects.filter(project_id=actor.project_id, kind__in=kinds).order_by("-created_at")
    found = [job for status in Job.Status.values for job in of_kinds.filter(status=status)[:limit]]
    return sorted(found, key=lambda job: job.created_at, reverse=True)[:limit]


def counts(actor: Actor) -> dict[str, int]:
    """Of the jobs that are not done."""
    actor.require("admin", "review")
    statuses = [status for status in Job.Status.values if status != Job.Status.DONE]
    unfinished = Job.objects.filter(project_id=actor.project_id, status__in=statuses)
    return dict.fromkeys(statuses, 0) | dict(unfinished.values_list("status").annotate(Count("id")))
