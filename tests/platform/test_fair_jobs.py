from memoryhub.errors import Unavailable
from memoryhub.models import Job
from memoryhub.services.base import jobs
from memoryhub.services.operating import work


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


def test_a_key_store_that_is_down_uses_up_none_of_a_jobs_tries(project, monkeypatch):
    def step(job):
        raise Unavailable("The key store cannot be reached.", code="keystore_unavailable")

    monkeypatch.setitem(work.STEPS, "note", [step])
    job = jobs.enqueue(project.system(), "note")
    work.drain()
    job.refresh_from_db()
    assert (job.status, job.attempts) == (Job.Status.PENDING, 0)
