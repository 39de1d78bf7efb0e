import re
from datetime import timedelta

import time_machine
from django.utils import timezone

from memoryhub.core import jobs
from memoryhub.core.models import Job
from memoryhub.projects import statistics, usage
from memoryhub.projects.models import Usage
from memoryhub.runtime import meter
from memoryhub.webhooks.models import Delivery
from memoryhub.worker import sweeps, work


def sample(project, operation, count, *, seconds=0.025, ago=timedelta()):
    buckets = [count * (bound == seconds) for bound in (*meter.BUCKETS, None)]
    minute = (timezone.now() - ago).replace(second=0, microsecond=0)
    return meter.Sample(project.row.id, operation, minute, count, 0, buckets)


def test_the_overview_adds_up_the_chosen_period_of_its_own_project(project, make_project, admin):
    usage.record(
        [sample(project, "recall", 90), sample(project, "write", 3), sample(make_project(), "write", 50)]
    )
    usage.record(
        [sample(project, "recall", 10, seconds=0.1), sample(project, "write", 4, ago=timedelta(days=3))]
    )
    assert "Writes 3 Recalls 100 Recall p95 80 ms" in admin.read("overview")
    totals = [re.search(r"Writes (\d+)", admin.read("overview", period=name))[1] for name in usage.PERIODS]
    assert totals == ["3", "3", "7", "7"]
    assert admin.get("overview", period="century").status_code == 400
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        usage.sweep()
    assert set(Usage.objects.values_list("seconds", flat=True)) == {usage.HOUR}


def test_the_overview_counts_memories_by_level_and_layer(project, admin):
    assert f"memoryhub key create --project {project.name}" in admin.read("overview")
    project.agent.say("Hello there.", "Call me on 13912340987.", wait=False)
    project.agent.state("city", "Porto", user_id="omar")
    page = admin.read("overview")
    assert "Public 0 Personal 2 Sensitive 1 Restricted 0" in page
    assert "Messages 2 Facts 1 Episodes 0" in page
    assert "three steps" not in page


def test_a_large_project_is_counted_by_the_sweep_and_only_while_someone_looks(project, admin, monkeypatch):
    monkeypatch.setattr(statistics, "_SMALL", 2)
    monkeypatch.setattr(statistics, "_REST", 0)
    project.agent.state("city", "Porto")
    assert "Counting stored memories" in admin.read("overview")
    statistics.sweep()
    project.agent.state("name", "Ida")
    assert statistics.sweep() == {"projects": 0}
    assert "Counted: just now Memories 1" in admin.read("overview")
    assert statistics.sweep() == {"projects": 1}
    assert "Memories 2" in admin.read("overview")


def test_a_project_that_has_grown_large_since_its_count_is_not_counted_by_the_page(
    project, admin, monkeypatch
):
    monkeypatch.setattr(statistics, "_SMALL", 2)
    admin.read("overview")
    project.agent.state("city", "Porto")
    assert "Counted: just now Memories 0" in admin.read("overview")


def test_a_key_is_shown_once_shows_its_last_use_and_stops_when_revoked(project, admin):
    dialog = admin.post("new_key", name="Helpdesk", scopes=["read"], clearance=2).text
    secret = re.search(r"mh_\w+", dialog)[0]
    assert re.search(r"Helpdesk \S+ read Sensitive [\w, ]+ Never", admin.read("keys"))

    def use():
        return project.agent.send(
            "GET", "/facts", user_id="ida", headers={"Authorization": f"Bearer {secret}"}
        )

    assert use().status_code == 200
    page = admin.get("keys").text
    assert secret not in page
    assert re.search(r"Helpdesk \S+ read Sensitive [\w, ]+ just now", admin.read("keys"))
    admin.do("revoke_key", re.search(r'<tr id="k-([\w-]+)', page)[1])
    assert use().status_code == 401
    assert "Helpdesk" in admin.read("keys", show="revoked")


def test_a_failed_job_shows_its_cause_and_runs_when_retried(project, admin, monkeypatch):
    def refuse(job):
        raise jobs.Fail("The LLM answered 401.")

    monkeypatch.setitem(work.STEPS, "extract", [refuse])
    first, second = (jobs.enqueue(project.system(), "extract") for _ in range(2))
    work.drain()
    assert "Extract facts The LLM answered 401." in admin.read("jobs")
    assert "Failed jobs 2" in admin.read("overview")
    monkeypatch.setitem(work.STEPS, "extract", [])
    admin.do("retry", first.id)
    work.drain()
    assert [Job.objects.get(id=job.id).status for job in (first, second)] == ["done", "failed"]
    admin.do("retry_all")
    work.drain()
    assert "No failed jobs" in admin.read("jobs")


def test_each_sweep_shows_its_last_run_and_a_stopped_worker_is_pointed_out(admin):
    assert "expiry 1 minute Never" in admin.read("jobs")
    for name in ("expiry", "census", "audit_tally", "audit_check", "usage", "staff_sessions"):
        assert not sweeps.run(name).error
    assert "expiry 1 minute just now" in admin.read("jobs")
    with time_machine.travel(timezone.now() + timedelta(minutes=5)):
        assert "No sweep has run" in admin.read("overview")


def test_a_delivery_that_is_being_tried_again_shows_as_failing(project, admin, receiver):
    hook_id = project.admin.post("/webhooks", url=receiver.url)["id"]
    Delivery.objects.create(webhook_id=hook_id, event="job.failed", failures=2)
    Delivery.objects.create(webhook_id=hook_id, event="person.erased")
    page = admin.read("webhook", hook_id, status="failing")
    assert ("job.failed" in page, "person.erased" in page) == (True, False)
    assert "Trying again" in admin.read("webhooks")
    assert "Waiting now: 2" in admin.read("webhook_delete", hook_id)
