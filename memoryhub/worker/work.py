"""Runs jobs. A job is claimed under a lease that is renewed while it runs, so a killed worker's returns."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.audit import status
from memoryhub.conversation import inner_results
from memoryhub.core import actors, audit, jobs, live
from memoryhub.core.actors import Actor
from memoryhub.core.models import Job
from memoryhub.episodes import summaries
from memoryhub.errors import HubError, Unavailable
from memoryhub.facts import implicit_facts, learning, llm_learning, rebuilding
from memoryhub.imports import import_runs
from memoryhub.projects import lifespans, policies
from memoryhub.search import vectors
from memoryhub.webhooks import deliveries

TRIES = 5
LEASE = timedelta(seconds=30)
WAIT_SECONDS = 120

# The steps of each kind of job. A step may run twice, and must check that its person still exists.
STEPS: dict[str, Sequence[Callable[[Job], None]]] = {
    "summarise": [summaries.summarise, vectors.embed_written],
    "share_metadata": [summaries.share_metadata],
    "embed": [vectors.embed],
    "embed_written": [vectors.embed_written],
    "extract": [learning.learn, implicit_facts.notice_or_put_off, vectors.embed_written, llm_learning.learn],
    "notice": [implicit_facts.notice_now, vectors.embed_written],
    "rebuild": [
        rebuilding.take_page,
        learning.learn,
        implicit_facts.notice_now,
        vectors.embed_written,
        llm_learning.learn,
        rebuilding.turn_page,
    ],
    "expire_results": [inner_results.expire],
    "import": [import_runs.carry_on],
    "deliver": [deliveries.deliver],
    "reclassify": [policies.reclassify],
    lifespans.JOB: [lifespans.apply_periods],
    "verify_audit": [status.check],
}

_FIRST_DUE = """(
    SELECT id FROM memoryhub_job WHERE finished_at IS NULL AND run_after <= %(now)s AND {}
    ORDER BY project_id, priority, run_after LIMIT 1 FOR UPDATE SKIP LOCKED
)"""

logger = logging.getLogger(__name__)
_turn = {"project": UUID(int=0)}  # the one that this process served last
# A bulk job can run for a minute, so some threads are kept for the jobs and sweeps that are waited for.
_room_for_bulk = threading.Semaphore(max(1, settings.WORKER_THREADS // 2))


def drain(seconds: float = float("inf")) -> int:
    """Run due jobs until none is left, or hand over to a fresh task when the time is up."""
    deadline, done = time.monotonic() + seconds, 0
    while _run_next():
        done += 1
        if time.monotonic() > deadline:
            live.wake_worker()
            break
    return done


def finish(actor: Actor, job_id: UUID) -> Job:
    """For callers that wait: give the job one try now, or wait for the try that a worker has begun."""
    deadline = time.monotonic() + WAIT_SECONDS
    while (job := jobs.get(actor, job_id)).finished_at is None and time.monotonic() < deadline:
        if mine := _claim(_FIRST_DUE.format("id = %(id)s"), id=job_id):
            _run(mine)
        elif job.status == Job.Status.PENDING and job.run_after > timezone.now():
            break
        else:
            time.sleep(0.01)
    return job


def _run_next() -> bool:
    with ExitStack() as room:
        if has_room := _room_for_bulk.acquire(blocking=False):
            room.callback(_room_for_bulk.release)
        if (job := _claim_in_turn(bulk=has_room)) is None:
            return False
        if job.priority < jobs.IMPORT:
            room.close()
        _run(job)
    return True


def _claim_in_turn(*, bulk: bool) -> Job | None:
    """Go round the projects that have work, so that one's backlog cannot starve another."""
    wanted = "true" if bulk else f"priority < {jobs.IMPORT}"
    later, first = _FIRST_DUE.format(f"{wanted} AND project_id > %(last_project)s"), _FIRST_DUE.format(wanted)
    job = _claim(f"coalesce({later}, {first})", last_project=_turn["project"])
    if job:
        _turn["project"] = job.project_id
    return job


def _claim(which: str, **values: Any) -> Job | None:
    """One statement, as every stored message has a job."""
    now = timezone.now()
    claimed = Job.objects.raw(
        "UPDATE memoryhub_job SET status = 'running', lease = %(lease)s, run_after = %(until)s,"
        f" attempts = attempts + 1 WHERE id = {which} RETURNING *",
        {"lease": uuid4(), "now": now, "until": now + LEASE, **values},
    )
    return next(iter(claimed), None)


def _run(job: Job) -> None:
    try:
        if job.attempts > 2 * TRIES:
            raise jobs.Fail("The worker stopped every time that it ran this job.")
        with _lease_renewed(job):
            for step in STEPS[job.kind]:
                step(job)
    except jobs.Defer as later:
        _put_back(job, later.seconds, attempts=job.attempts - 1)
    except jobs.Retry as error:
        _try_again(job, str(error), error.after)
    except (OperationalError, InterfaceError):
        raise  # The lease runs out, and the job is claimed again.
    except Unavailable as error:
        if error.code == "keystore_unavailable":  # an outage is not the job's fault
            _put_back(job, 2, attempts=job.attempts - 1)
        else:
            _try_again(job, error.message)
    except (jobs.Fail, HubError) as error:
        _fail(job, str(error))
    except Exception as error:  # A fault of ours must not leave the job running for ever.
        logger.exception("Job %s (%s) raised", job.id, job.kind)
        _try_again(job, f"An internal error ({type(error).__name__}). The log has the traceback.")
    else:
        _update(job, status=Job.Status.DONE, error="", finished_at=timezone.now())


def _try_again(job: Job, error: str, after: float = 0) -> None:
    if job.attempts >= TRIES:
        _fail(job, error)
    else:
        _put_back(job, max(after, 2 ** (job.attempts - 1)), error=error)


def _put_back(job: Job, seconds: float, **columns: Any) -> None:
    _update(job, status=Job.Status.PENDING, run_after=timezone.now() + timedelta(seconds=seconds), **columns)


@transaction.atomic
def _fail(job: Job, error: str) -> None:
    if _update(job, status=Job.Status.FAILED, error=error, finished_at=timezone.now()):
        actor = actors.system(job.project)
        audit.record(actor, "job_failed", person_id=job.person_id, job=str(job.id), kind=job.kind)
        live.changed(job.project_id)


def _update(job: Job, **columns: Any) -> bool:
    """Only while the lease is still ours. A handler's notes in `payload` are kept for its next try."""
    return bool(_leased(job).update(lease=None, payload=job.payload, **columns))


def _leased(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(id=job.id, lease=job.lease)


@contextmanager
def _lease_renewed(job: Job) -> Iterator[None]:
    over = threading.Event()

    def renew() -> None:
        while not over.wait(LEASE.total_seconds() / 3):
            with suppress(OperationalError, InterfaceError):
                _leased(job).update(run_after=timezone.now() + LEASE)
            connection.close()

    threading.Thread(target=renew, name="lease", daemon=True).start()
    try:
        yield
    finally:
        over.set()
