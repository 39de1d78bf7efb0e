import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.utils import timezone

from memoryhub.core import jobs
from memoryhub.core.models import Job
from memoryhub.errors import Unavailable
from memoryhub.runtime.local.processes import wait_until
from memoryhub.worker import sweeps, work


def test_one_projects_backlog_does_not_hold_up_anothers_jobs(make_project, monkeypatch):
    importing, chatting, tidying = (make_project().system() for _ in range(3))
    ran = []
    monkeypatch.setitem(work.STEPS, "note", [lambda job: ran.append(job.payload["name"])])
    for _ in range(30):
        jobs.enqueue(importing, "note", name="flood")
    jobs.enqueue(chatting, "note", name="own bulk", priority=jobs.BULK)
    jobs.enqueue(chatting, "note", name="urgent")
    jobs.enqueue(tidying, "note", name="bulk", priority=jobs.BULK)

    assert work.drain() == 33

    assert set(ran[:3]) == {"flood", "urgent", "bulk"}
    assert set(ran[3:5]) == {"flood", "own bulk"}


def drain_and_close():
    try:
        return work.drain()
    finally:
        connection.close()


def test_long_bulk_jobs_leave_half_of_a_workers_threads_free(transactional_db, make_project, monkeypatch):
    importing, chatting = make_project().system(), make_project().system()
    over, begun, half = threading.Event(), [], settings.WORKER_THREADS // 2
    monkeypatch.setitem(work.STEPS, "long", [begun.append, lambda job: over.wait(60)])
    monkeypatch.setitem(work.STEPS, "note", [])
    for priority in [jobs.IMPORT, jobs.BULK] * half:
        jobs.enqueue(importing, "long", priority=priority)

    with ThreadPoolExecutor(settings.WORKER_THREADS) as threads:
        try:
            for count in range(1, half + 1):
                threads.submit(drain_and_close)
                assert wait_until(lambda count=count: len(begun) == count, seconds=30)
            jobs.enqueue(chatting, "note")
            assert threads.submit(drain_and_close).result(timeout=30) == 1
            assert len(begun) == half
        finally:
            over.set()

    assert not Job.objects.exclude(status=Job.Status.DONE).exists()


def test_a_key_store_that_is_down_uses_up_none_of_a_jobs_tries(project, monkeypatch):
    def step(job):
        raise Unavailable("The key store cannot be reached.", code="keystore_unavailable")

    monkeypatch.setitem(work.STEPS, "note", [step])
    job = jobs.enqueue(project.system(), "note")
    work.drain()
    job.refresh_from_db()
    assert (job.status, job.attempts) == (Job.Status.PENDING, 0)


def test_jobs_done_over_a_week_ago_are_cleared_batch_by_batch_and_failed_ones_stay(project, monkeypatch):
    monkeypatch.setattr(sweeps, "_BATCH", 2)
    for status, days in [*[("done", 8)] * 5, ("done", 6), ("failed", 8)]:
        job = jobs.enqueue(project.system(), "note")
        Job.objects.filter(id=job.id).update(status=status, finished_at=timezone.now() - timedelta(days=days))
    assert sweeps.run("old_jobs").counts == {"jobs": 5}
    assert sorted(Job.objects.values_list("status", flat=True)) == ["done", "failed"]
