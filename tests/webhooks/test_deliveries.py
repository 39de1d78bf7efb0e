from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from memoryhub.core import jobs, people
from memoryhub.rights import erasure
from memoryhub.webhooks import sender
from memoryhub.webhooks.deliveries import BACKOFF
from memoryhub.worker import sweeps, work
from support.fixtures.receiver import HANG


def tick():
    """What a worker does every two seconds."""
    for name in ("audit", "webhooks"):
        assert not sweeps.run(name).error
    work.drain()


def later(seconds):
    return time_machine.travel(timezone.now() + timedelta(seconds=seconds))


@pytest.fixture
def hook(project, receiver):
    return project.admin.post("/webhooks", url=receiver.url)


@pytest.fixture
def log(project, hook):
    return lambda **fields: project.admin.get(f"/webhooks/{hook['id']}/deliveries", **fields)["results"]


def test_a_change_is_sent_once_signed_and_with_ids_only(project, receiver, hook, log):
    fact = project.agent.state("city", "Porto", user_id="ida@example.org")
    project.agent.facts("ida@example.org")
    tick()
    tick()
    (sent,) = receiver.received
    event = Webhook(hook["secret"]).verify(sent.body, sent.headers)
    person_id = str(people.get_or_404(project.system(), "ida@example.org").id)
    assert event["type"] == "memory.changed"
    assert event["data"] == {
        "project_id": str(project.row.id),
        "person_id": person_id,
        "memory_ids": [fact["id"]],
    }
    assert sent.path == "/hook?token=t0ken"
    assert [(each["id"], each["status"]) for each in log()] == [(sent.headers["webhook-id"], "delivered")]


def test_pending_sensitive_deleted_and_erased_are_each_announced(project, receiver, hook):
    city = project.agent.state("city", "Porto")
    guess = project.agent.state("city", "Ghent", origin="inferred")
    (_, phone) = project.agent.say("Hello there", "请打13912340987找我", wait=False)["messages"]
    tick()
    assert [data["memory_ids"] for data in receiver.data_of("confirmation.pending")] == [[guess["id"]]]
    assert [phone["id"]] in [data["memory_ids"] for data in receiver.data_of("sensitive.stored")]
    project.agent.delete(f"/facts/{city['id']}")
    receipt = erasure.erase(project.system(), "ida")
    tick()
    assert city["id"] in receiver.data_of("memory.deleted")[0]["memory_ids"]
    (erased,) = receiver.data_of("person.erased")
    assert (erased["receipt_id"], erased["person_id"]) == (receipt["id"], receipt["person_id"])
    assert not any(
        word in each.body for each in receiver.received for word in ("Porto", "13912340987", "ida")
    )


def test_a_failed_job_is_announced(project, receiver, hook, monkeypatch):
    def step(job):
        raise jobs.Fail("No.")

    monkeypatch.setitem(work.STEPS, "doomed", [step])
    job = jobs.enqueue(project.system(), "doomed")
    work.drain()
    tick()
    assert [data["job_id"] for data in receiver.data_of("job.failed")] == [str(job.id)]


def test_a_webhook_hears_only_its_own_events_of_its_own_project_from_now_on(make_project, receiver):
    ours, theirs = make_project(), make_project()
    ours.agent.delete(f"/facts/{ours.agent.state('city', 'Leeds')['id']}")
    hook = ours.admin.post("/webhooks", url=receiver.url, events=["memory.deleted"])
    facts = [project.agent.state("city", "Porto")["id"] for project in (ours, theirs)]
    ours.agent.delete(f"/facts/{facts[0]}")
    theirs.agent.delete(f"/facts/{facts[1]}")
    tick()
    assert [each.event["data"]["memory_ids"] for each in receiver.received] == [facts[:1]]
    assert theirs.admin.send("GET", f"/webhooks/{hook['id']}/deliveries").status_code == 404
    assert (
        theirs.admin.send(
            "POST", f"/deliveries/{receiver.received[0].headers['webhook-id']}/retry"
        ).status_code
        == 404
    )
    assert ours.agent.send("GET", "/webhooks").status_code == 403


def test_a_refused_delivery_is_tried_again_later_under_the_same_id(project, receiver, hook, log):
    receiver.steps = [500, (429, {"Retry-After": "600"}), 200]
    project.admin.post(f"/webhooks/{hook['id']}/test")
    for seconds, tries in ((0, 1), (1, 1), (10, 2), (300, 2), (700, 3), (90_000, 3)):
        with later(seconds):
            tick()
        assert len(receiver.received) == tries
    assert len({each.headers["webhook-id"] for each in receiver.received}) == 1
    assert [attempt["status"] for attempt in log()[0]["attempts"]] == [500, 429, 200]


def test_after_the_last_try_a_delivery_fails_and_can_be_sent_by_hand(project, receiver, hook, log):
    receiver.steps = [503]
    project.admin.post(f"/webhooks/{hook['id']}/test")
    for turn in range(len(BACKOFF) + 2):
        with later(turn * 100_000):
            tick()
    (failed,) = log(status="failed")
    assert len(failed["attempts"]) == len(BACKOFF) + 1
    receiver.steps = [200]
    project.admin.post(f"/deliveries/{failed['id']}/retry")
    tick()
    assert log()[0]["status"] == "delivered"


def test_a_receiver_that_answers_gone_is_switched_off(project, receiver, hook):
    receiver.steps = [410]
    for city in ("Porto", "Ghent"):
        project.agent.state("city", city)
        with later(60):
            tick()
    assert len(receiver.received) == 1
    assert project.admin.get(f"/webhooks/{hook['id']}")["enabled"] is False


def test_a_redirect_is_not_followed(project, receiver, hook, log):
    receiver.steps = [(307, {"Location": receiver.url})]
    project.admin.post(f"/webhooks/{hook['id']}/test")
    tick()
    assert len(receiver.received) == 1
    assert "Redirects are not followed" in log()[0]["attempts"][0]["error"]


def test_a_receiver_that_hangs_is_given_up_on(receiver, settings):
    receiver.steps = [HANG]
    event = {"secrets": [sender.new_secret()], "event_id": "1", "body": "{}"}
    attempt = sender.send(url=receiver.url, allowed=settings.WEBHOOK_ALLOWED_NETWORKS, timeout=0.2, **event)
    assert attempt.error == "The receiver did not answer within 0.2 seconds."


def test_the_receiver_is_refused_once_its_network_is_not_allowed(project, receiver, hook, log, settings):
    settings.WEBHOOK_ALLOWED_NETWORKS = []
    project.admin.post(f"/webhooks/{hook['id']}/test")
    tick()
    assert receiver.received == []
    assert "MEMORYHUB_WEBHOOK_ALLOWED_NETWORKS" in log()[0]["attempts"][0]["error"]
    refusal = project.admin.send("POST", "/webhooks", url=receiver.url)
    assert (refusal.status_code, refusal.json()["error"]["field"]) == (400, "url")


def test_the_old_secret_signs_too_for_a_day(project, receiver, hook):
    new = project.admin.post(f"/webhooks/{hook['id']}/rotate")["secret"]
    project.admin.post(f"/webhooks/{hook['id']}/test")
    tick()
    for secret in (new, hook["secret"]):
        assert Webhook(secret).verify(receiver.received[0].body, receiver.received[0].headers)
    with later(86_500):
        project.admin.post(f"/webhooks/{hook['id']}/test")
        tick()
        assert Webhook(new).verify(receiver.received[1].body, receiver.received[1].headers)
        with pytest.raises(WebhookVerificationError, match="No matching signature"):
            Webhook(hook["secret"]).verify(receiver.received[1].body, receiver.received[1].headers)


def test_the_secret_is_shown_once_and_stored_encrypted_with_the_url(project, hook):
    assert "secret" not in project.admin.get("/webhooks")["results"][0]
    with connection.cursor() as cursor:
        cursor.execute("SELECT sealed FROM memoryhub_webhook WHERE id = %s", [hook["id"]])
        stored = bytes(cursor.fetchone()[0])
    assert b"t0ken" not in stored
    assert hook["secret"].encode() not in stored
