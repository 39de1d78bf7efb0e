import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import redis
from django.db import connection

from memoryhub.core import jobs
from memoryhub.core.models import Job
from memoryhub.runtime.local.processes import wait_until
from memoryhub.worker import work
from support.fixtures.llm import Hang
from support.hub import ROOT, frozen


def test_one_projects_backlog_does_not_hold_up_anothers_jobs(make_project, monkeypatch):
    flooding, chatting = make_project().system(), make_project().system()
    ran = []
    monkeypatch.setitem(work.STEPS, "note", [lambda job: ran.append(job.payload["name"])])
    flood = [jobs.enqueue(flooding, "note", name="flood") for _ in range(30)]
    jobs.enqueue(chatting, "note", name="bulk", priority=jobs.BULK)
    jobs.enqueue(chatting, "note", name="urgent")

    work.run_task(str(flood[0].id), "default")

    assert "urgent" in ran[:3]
    assert len(ran) == 31 and "bulk" not in ran


def run_task(job):
    try:
        work.run_task(str(job.id), jobs.queue_of(job))
    finally:
        connection.close()


def test_long_bulk_jobs_take_only_the_bulk_threads(transactional_db, make_project, monkeypatch, settings):
    importing, chatting = make_project().system(), make_project().system()
    over, begun, limit = threading.Event(), [], settings.QUEUE_THREADS["bulk"]
    monkeypatch.setitem(work.STEPS, "long", [begun.append, lambda job: over.wait(60)])
    monkeypatch.setitem(work.STEPS, "note", [])
    long = [jobs.enqueue(importing, "long", priority=each) for each in [jobs.IMPORT, jobs.BULK] * limit]

    with ThreadPoolExecutor(limit + 1) as threads:
        try:
            for job in long:
                threads.submit(run_task, job)
            assert wait_until(lambda: len(begun) == limit, seconds=30)
            threads.submit(run_task, jobs.enqueue(chatting, "note")).result(timeout=30)
            assert Job.objects.get(kind="note").status == "done"
            assert len(begun) == limit
        finally:
            over.set()

    assert not Job.objects.exclude(status=Job.Status.DONE).exists()


def test_a_job_moves_to_the_llm_queue_after_its_rules_and_is_done_only_after_the_llm(project, llm):
    llm.script({"facts": []})
    job_id = project.agent.say("I live in Ghent.", wait=False)["job_id"]

    work.run_task(job_id, "default")
    assert [fact["value"] for fact in project.agent.facts()] == ["Ghent"]
    assert (project.agent.get(f"/jobs/{job_id}")["status"], llm.requests) == ("pending", [])

    work.run_task(job_id, "llm")
    job = project.agent.get(f"/jobs/{job_id}")
    assert (job["status"], job["attempts"], len(llm.requests)) == ("done", 1, 1)


def test_an_episode_is_written_by_rules_before_its_job_waits_for_the_llm(project, llm):
    project.agent.say("Let's plan the trip to Lisbon. I need to renew my passport.", wait=False)
    job_id = project.agent.post("/sessions/close", user_id="ida", session_id="main")["job_id"]

    work.run_task(job_id, "default")

    assert len(project.agent.get("/episodes", user_id="ida")["results"]) == 1
    assert (Job.objects.get(id=job_id).awaits_llm, llm.requests) == (True, [])


def say(client, user_id):
    body = {
        "user_id": user_id,
        "session_id": "main",
        "messages": [{"role": "user", "content": "I live in Ghent."}],
    }
    return client.post("/api/v1/messages", json=body).raise_for_status().json()


def cities(client, user_id):
    facts = client.get("/api/v1/facts", params={"user_id": user_id}).raise_for_status().json()["results"]
    return [fact["value"] for fact in facts]


def sweeps_run(hub):
    with psycopg.connect(hub.database_url) as database:
        ((now,),) = database.execute("SELECT clock_timestamp()")
    since = f"memoryhub_sweep WHERE name IN ('audit', 'census') AND started_at > '{now}'"
    return wait_until(lambda: hub.count(since) == 2, seconds=60)


def test_an_llm_that_never_answers_holds_up_only_llm_work(make_hub, llm_server):
    llm_server.script(Hang)
    env = {
        "MEMORYHUB_LLM_BASE_URL": llm_server.url,
        "MEMORYHUB_LLM_MODEL": "any",
        "MEMORYHUB_LLM_TIMEOUT": "600",
    }
    hub = make_hub(env=env)
    client = hub.client(hub.key())
    assert client.get("/readyz").json()["degraded"] == []

    people = [f"person-{number}" for number in range(12)]
    for user_id in people:
        say(client, user_id)
    assert wait_until(lambda: len(llm_server.requests) == 4, seconds=60)  # every thread of the LLM queue
    last = say(client, "latecomer")

    assert wait_until(lambda: hub.count("memoryhub_job WHERE awaits_llm") == 13, seconds=60)
    assert [cities(client, user_id) for user_id in [*people, "latecomer"]] == [["Ghent"]] * 13
    assert wait_until(lambda: hub.count("memoryhub_indexentry WHERE embedder = ''") == 0, seconds=60)
    assert sweeps_run(hub)
    assert client.get(f"/api/v1/jobs/{last['job_id']}").json()["status"] == "pending"
    assert len(llm_server.requests) == 4

    inspect = [sys.executable, "-m", "celery", "-A", "memoryhub", "inspect", "active", "--timeout=5"]
    active = subprocess.run(inspect, env=hub.env, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "memoryhub.tasks.job.extract" in active.stdout and "memoryhub.llm" in active.stdout

    with psycopg.connect(hub.database_url) as database:
        database.execute("UPDATE memoryhub_job SET created_at = created_at - interval '30 seconds'")
    assert client.get("/readyz").json() == {"status": "ready", "degraded": ["llm"]}


def test_no_job_is_lost_when_redis_is_emptied(hub):
    client, broker = hub.client(hub.key("redis-emptied")), redis.Redis.from_url(hub.redis_url)
    people = [f"person-{number}" for number in range(10)]
    with frozen(hub.child("worker")):
        job_ids = [say(client, user_id)["job_id"] for user_id in people]
        last_id = job_ids[-1].encode()
        assert wait_until(lambda: last_id in b"".join(broker.lrange("memoryhub.default", 0, -1)), seconds=30)
        broker.flushall()

    def statuses():
        return [client.get(f"/api/v1/jobs/{job_id}").json()["status"] for job_id in job_ids]

    assert wait_until(lambda: statuses() == ["done"] * 10, seconds=90)
    assert [cities(client, user_id) for user_id in people] == [["Ghent"]] * 10
    assert sweeps_run(hub)


@pytest.mark.skipif(sys.platform != "linux", reason="Priorities are set on Linux alone.")
def test_the_worker_yields_the_cores_to_the_web_server(hub):
    web, worker = hub.child("web"), hub.child("worker")
    assert wait_until(lambda: worker.nice() == max(web.nice(), 10), seconds=60)
    assert os.getsid(worker.pid) == os.getsid(web.pid)
    assert len({os.getpgid(each.pid) for each in (web, worker, hub.process)}) == 3
