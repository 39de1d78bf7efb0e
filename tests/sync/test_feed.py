import threading
from datetime import UTC, datetime, timedelta

import time_machine
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from memoryhub.core.models import AuditEvent, Tombstone
from memoryhub.facts import facts
from memoryhub.recovery import replay
from memoryhub.sync import feed
from memoryhub.worker import sweeps
from tests.sync.replicas import Replica


def later(**span):
    return time_machine.travel(datetime.now(UTC) + timedelta(**span))


def refusal(replica):
    response = replica.caller.send("GET", "/sync", cursor=replica.cursor, **replica.query)
    return response.status_code, response.json()["error"]["code"]


def test_a_replica_follows_every_kind_page_by_page(project):
    project.agent.say("Help me plan a trip. I need to book the ferry.")
    project.agent.close()
    made = [project.agent.state(f"thing_{number}", f"value {number}") for number in range(7)]
    project.agent.state("city", "Porto", user_id="omar")
    replica = Replica(project.agent, limit=3)
    first = replica.page()
    assert len(first["changes"]) == 3 and first["more"]
    project.agent.delete(f"/facts/{made[0]['id']}")
    project.agent.patch(f"/facts/{made[1]['id']}", value="changed")
    changes = replica.pull()
    assert {each["kind"] for each in replica.held.values()} == {"message", "fact", "episode"}
    assert replica.values() == sorted(fact["value"] for fact in project.agent.facts())
    gone = {"id": made[0]["id"], "kind": "fact", "version": 2, "deleted": True, "reason": "deleted"}
    assert [each for each in changes if each["deleted"]] == [gone]


def test_a_replaced_fact_leaves_the_replica(project):
    replica = Replica(project.agent)
    assert replica.values() == []
    project.agent.state("city", "Porto")
    assert replica.values() == ["Porto"]
    project.agent.state("city", "Ghent")
    assert replica.values() == ["Ghent"]


def test_a_pull_with_nothing_new_reads_no_memory_and_leaves_no_event(project):
    project.agent.state("city", "Porto")
    replica = Replica(project.agent)
    replica.pull()
    reads, cursor = AuditEvent.objects.filter(project=project.row, action="read"), replica.cursor
    assert [event.detail["via"] for event in reads] == ["sync"]
    with CaptureQueriesContext(connection) as queries:
        assert replica.pull() == []
    assert len(queries) == 3  # the key, the person, and what has fallen due
    assert reads.count() == 1 and replica.cursor == cursor


def test_the_feed_is_masked_and_names_nothing_that_was_withheld_from_the_start(project):
    project.admin.state("phone", "13912340987")
    project.admin.state("health_condition", "diabetes")
    reply = Replica(project.agent).page()
    assert [each["value"] for each in reply["changes"]] == ["139****0987"] and reply["withheld"] == 1
    assert Replica(project.admin).values() == ["13912340987", "diabetes"]


def test_a_raised_level_consent_and_restriction_reach_the_replica(project):
    city = project.agent.state("city", "Porto")
    project.admin.state("health_condition", "diabetes")
    replica = Replica(project.agent)
    assert replica.values() == ["Porto"]
    for granted, held in ((True, ["Porto", "diabetes"]), (False, ["Porto"])):
        project.admin.post("/users/consent", user_id="ida", category="health", granted=granted)
        assert replica.values() == held
    for restricted, held in ((True, []), (False, ["Porto"])):
        project.admin.patch("/users/controls", user_id="ida", restricted=restricted)
        assert replica.values() == held
    project.admin.patch(f"/facts/{city['id']}", sensitivity=3)
    assert replica.values() == []


def test_expiry_arrives_before_any_sweep_and_under_a_legal_hold(project):
    project.agent.state("city", "Porto", ttl=60)
    project.admin.post("/users/hold", user_id="ida", held=True)
    early, late = Replica(project.agent), Replica(project.agent)
    assert early.values() == late.values() == ["Porto"]
    with later(seconds=61):
        assert early.values() == late.values() == []
        assert early.pull() == []


def test_a_fact_dated_in_the_future_arrives_on_its_date(project):
    project.agent.state("city", "Porto")
    project.agent.state("city", "Ghent", occurred_at=(datetime.now(UTC) + timedelta(days=2)).isoformat())
    replica = Replica(project.agent)
    assert replica.values() == ["Porto"]
    with later(days=3):
        assert replica.values() == ["Ghent"]


def test_a_cursor_from_before_a_pruned_tombstone_says_so(project):
    made = [project.agent.state(f"thing_{number}", f"value {number}") for number in range(4)]
    asleep, awake = Replica(project.agent), Replica(project.agent)
    asleep.pull()
    project.agent.delete(f"/facts/{made[3]['id']}")
    awake.pull()
    with later(days=feed.KEPT.days + 1):
        assert sweeps.run("tombstones").counts["tombstones"] >= 1
    assert not Tombstone.objects.filter(id=made[3]["id"]).exists()
    assert refusal(asleep) == (410, "cursor_expired")
    assert awake.values() == Replica(project.agent, limit=1).values() == ["value 0", "value 1", "value 2"]


def test_a_cursor_does_not_outlive_a_restore_an_erasure_or_its_clearance(project):
    project.agent.state("city", "Porto")
    replica = Replica(project.admin)
    replica.pull()
    replica.caller = project.agent
    assert refusal(replica) == (410, "cursor_expired")
    replica.caller = project.admin
    replay.after_restore(datetime.now(UTC))
    assert refusal(replica) == (410, "cursor_expired")
    replica.cursor = ""
    replica.pull()
    project.admin.post("/users/erase", user_id="ida")
    assert refusal(replica) == (410, "cursor_expired")
    replica.cursor = "nonsense"
    assert refusal(replica) == (400, "invalid")


def test_a_slow_transaction_is_not_overtaken_by_one_that_began_later(transactional_db, project):
    project.agent.state("city", "Porto")
    replica, actor = Replica(project.agent), project.system()
    written, finish = threading.Event(), threading.Event()

    def write(key, *, slowly=False):
        with transaction.atomic():
            facts.write(actor, "ida", facts.NewFact(key=key, value=key))
            if slowly:
                written.set()
                finish.wait(30)
        connection.close()

    slow = threading.Thread(target=write, args=["slow"], kwargs={"slowly": True})
    quick = threading.Thread(target=write, args=["quick"])
    slow.start()
    assert written.wait(30)
    quick.start()
    quick.join(0.5)
    replica.pull()
    finish.set()
    slow.join(), quick.join()
    assert replica.values() == ["Porto", "quick", "slow"]
