"""Runs jobs. A job is claimed under a lease that is renewed while it runs, so a killed worker's returns.

Celery cannot do two things that are done here. It cannot divide one process's threads between queues, and a
process for each queue would load the embedding model each time (about 400 MB). And its queues are first in,
first out, so one project's backlog would hold up the others. So a backlog waits in rows, not in Redis.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from memoryhub.audit import status
from memoryhub.conversation import sessions
from memoryhub.core import actors, audit, jobs, live
from memoryhub.core.actors import Actor
from memoryhub.core.models import Job, sql
from memoryhub.episodes import summaries
from memoryhub.errors import HubError, Unavailable
from memoryhub.facts import implicit_facts, learning, llm_learning, mention_masks, rebuilding
from memoryhub.imports import import_runs
from memoryhub.inference import llm
from memoryhub.projects import lifespans, losses, policies, rereading
from memoryhub.search import vectors
from memoryhub.webhooks import deliveries

TRIES = 5
LEASE = timedelta(seconds=30)
WAIT_SECONDS = 120


def _learn_by_rules(job: Job) -> None:
    with vectors.made_meanwhile(job):
        learning.learn(job)
        implicit_facts.notice_or_put_off(job)
        mention_masks.cover_by_meaning(job)


# The steps of each kind of job. A step may run twice, and must check that its person still exists.
STEPS: dict[str, Sequence[Callable[[Job], None]]] = {
    "summarise": [
        summaries.summarise,
        vectors.embed_written,
        summaries.improve_by_llm,
        vectors.embed_written,
    ],
    "share_metadata": [summaries.share_metadata],
    "embed": [vectors.embed],
    "embed_written": [mention_masks.cover_by_meaning, vectors.embed_written],
    "extract": [_learn_by_rules, vectors.embed_written, llm_learning.learn],
    "notice": [implicit_facts.notice_now, vectors.embed_written],
    "rebuild": [
        rebuilding.take_page,
        learning.learn,
        implicit_facts.notice_now,
        vectors.embed_written,
        llm_learning.learn,
        mention_masks.spread_again,
        rebuilding.turn_page,
    ],
    "expire_results": [sessions.expire_inner_results],
    "import": [import_runs.carry_on],
    "deliver": [deliveries.deliver],
    "reclassify": [policies.reclassify],
    losses.JOB: [losses.count],
    rereading.JOB: [rereading.carry_on],
    lifespans.JOB: [lifespans.apply_periods],
    "verify_audit": [status.check],
}
# Before one of these steps, a worker moves the job to the `llm` queue.
LLM_STEPS = {llm_learning.learn, summaries.improve_by_llm}

# Which rows are in each queue, as `jobs.queue_of` decides it for one.
_IN_QUEUE = {
    "default": f"NOT awaits_llm AND priority < {jobs.IMPORT}",
    "bulk": f"NOT awaits_llm AND priority >= {jobs.IMPORT}",
    "llm": "awaits_llm",
}
_FIRST_DUE = """(
    SELECT id FROM memoryhub_job WHERE finished_at IS NULL AND run_after <= %(now)s AND {}
    ORDER BY project_id, priority, run_after LIMIT 1 FOR UPDATE SKIP LOCKED
)"""
_JOB = sql.Columns(Job)

logger = logging.getLogger(__name__)
stopping = threading.Event()  # set when the worker is asked to shut down
_free_threads = {queue: threading.Semaphore(settings.QUEUE_THREADS[queue]) for queue in _IN_QUEUE}
_last_project = dict.fromkeys(_IN_QUEUE, UUID(int=0))  # the one that this process served last


def run_task(job_id: str, queue: str) -> None:
    """Run the job, and then any that had to wait for a thread of the same queue.

    With no thread free, the job stays in its row until a running task comes to it.
    """
    if not _free_threads[queue].acquire(blocking=False):
        return
    try:
        if job := _claim(_FIRST_DUE.format(f"id = %(id)s AND {_IN_QUEUE[queue]}"), id=job_id):
            _run(job, may_call_llm=queue == "llm")
        while not stopping.is_set() and (job := _claim_in_turn(queue)):
            _run(job, may_call_llm=queue == "llm")
    finally:
        _free_threads[queue].release()


def send_waiting() -> dict[str, int]:
    """Send tasks for due jobs: those whose message was lost, whose worker died, or whose delay is over."""
    sent = 0
    for queue, condition in _IN_QUEUE.items():
        due = _JOB.where(
            f"finished_at IS NULL AND run_after <= %s AND {condition}"
            " ORDER BY project_id, priority, run_after LIMIT %s",
            [timezone.now(), settings.QUEUE_THREADS[queue]],
        )
        for job in due:
            jobs.send(job)
            sent += 1
    return {"jobs": sent}


def drain() -> int:
    """Run every due job in this thread, without Celery. Returns how many tries that took."""
    tries = 0
    while job := _claim_in_turn("default") or _claim_in_turn("bulk") or _claim_in_turn("llm"):
        _run(job, may_call_llm=True)
        tries += 1
    return tries


def finish(actor: Actor, job_id: UUID) -> Job:
    """For callers that wait: give the job one try now, or wait for the try that a worker has begun."""
    deadline = time.monotonic() + WAIT_SECONDS
    while (job := jobs.get(actor, job_id)).finished_at is None and time.monotonic() < deadline:
        if mine := _claim(_FIRST_DUE.format("id = %(id)s"), id=job_id):
            _run(mine, may_call_llm=True)
        elif job.status == Job.Status.PENDING and job.run_after > timezone.now():
            break
        else:
            time.sleep(0.01)
    return job


def _claim_in_turn(queue: str) -> Job | None:
    """Go round the projects that have work, so that one's backlog cannot starve another."""
    of_next_project = _FIRST_DUE.format(f"{_IN_QUEUE[queue]} AND project_id > %(last_project)s")
    of_first_project = _FIRST_DUE.format(_IN_QUEUE[queue])
    job = _claim(f"coalesce({of_next_project}, {of_first_project})", last_project=_last_project[queue])
    if job:
        _last_project[queue] = job.project_id
    return job


def _claim(which: str, **values: Any) -> Job | None:
    """One statement, as every stored message has a job."""
    now = timezone.now()
    claimed = sql.fetch_often(
        "UPDATE memoryhub_job SET status = 'running', lease = %(lease)s, run_after = %(until)s,"
        f" attempts = attempts + 1 WHERE id = {which} RETURNING {_JOB.sql}",
        {"lease": uuid4(), "now": now, "until": now + LEASE, **values},
    )
    return _JOB.build(claimed[0]) if claimed else None


def _run(job: Job, *, may_call_llm: bool) -> None:
    try:
        if job.attempts > 2 * TRIES:
            raise jobs.Fail("The worker stopped every time that it ran this job.")
        with _lease_renewed(job):
            for step in STEPS[job.kind]:
                job.awaits_llm = step in LLM_STEPS and llm.configured() is not None
                if job.awaits_llm and not may_call_llm:
                    _put_back(job, 0, attempts=job.attempts - 1)
                    jobs.send(job)
                    return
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
    return _update_leased(job, lease=None, payload=job.payload, awaits_llm=job.awaits_llm, **columns)


def _update_leased(job: Job, **columns: Any) -> bool:
    return bool(sql.update(Job, {"id": job.id, "lease": job.lease}, **columns))


@contextmanager
def _lease_renewed(job: Job) -> Iterator[None]:
    over = threading.Event()

    def renew() -> None:
        while not over.wait(LEASE.total_seconds() / 3):
            with suppress(OperationalError, InterfaceError):
                _update_leased(job, run_after=timezone.now() + LEASE)
            connection.close()

    threading.Thread(target=renew, name="lease", daemon=True).start()
    try:
        yield
    finally:
        over.set()
