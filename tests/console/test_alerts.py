import re

import pytest

from memoryhub.core import people
from memoryhub.rights import erasure
from memoryhub.staff.models import AlertNote
from memoryhub.worker import sweeps, work
from support.fixtures.portal import words
from tests.console.cast import Member, events


@pytest.fixture
def alert(project, admin):
    admin.post("new_key", name="Back door", scopes=["read"], clearance=3)
    return events(project, "key_create")[-1].id


def open_alerts(reviewer):
    return int(re.search(r"Alerts not signed off (\d+)", reviewer.read("report"))[1])


def test_an_alert_takes_notes_and_stays_open_until_it_is_signed_off(project, reviewer, alert):
    colleague, before = Member(project, "reviewer"), open_alerts(reviewer)
    reviewer.do("alert", alert, note="Asked Omar")
    assert re.search("Back door.*Asked Omar", colleague.read("alerts", show="open"))
    colleague.do("alert", alert, note="工单 88", sign_off="true")
    assert "Back door" not in reviewer.read("alerts", show="open")
    assert open_alerts(reviewer) == before - 1
    assert re.search(f"Signed off {colleague.name}.*工单 88", reviewer.read("report"))
    assert re.search(f"{reviewer.name}.*Asked Omar {colleague.name}.*工单 88", reviewer.read("alert", alert))
    assert [event.detail for event in events(project, "alert_sign_off")] == [{"alert": alert}]
    assert b"Asked Omar" not in bytes(AlertNote.objects.get(alert_id=alert, signs_off=False).sealed)


def test_a_second_sign_off_is_refused_and_keeps_what_was_typed(project, reviewer, alert):
    Member(project, "reviewer").do("alert", alert, sign_off="true")
    refused = words(reviewer.post("alert", alert, note="My own finding", sign_off="true"))
    assert re.search("just signed this off.*My own finding", refused)
    assert len(events(project, "alert_sign_off")) == AlertNote.objects.filter(alert_id=alert).count() == 1


def test_an_empty_note_and_an_event_that_is_no_alert_are_refused(project, reviewer, alert):
    assert "Write the note first" in words(reviewer.post("alert", alert, note=" "))
    project.agent.state("city", "Porto")
    assert reviewer.get("alert", events(project, "write")[0].id).status_code == 404


def test_signing_off_ones_own_action_is_marked(project, reviewer):
    both = Member(project, "admin", "reviewer")
    both.post("new_key", name="Mine", scopes=["read"], clearance=3)
    both.do("alert", events(project, "key_create")[-1].id, sign_off="true")
    assert "Their own action" in reviewer.read("alerts")


def test_a_note_about_a_person_goes_with_their_erasure_and_the_sign_off_stays(project, admin, reviewer):
    project.agent.state("city", "Porto")
    admin.post("portal_link", people.get_or_404(project.system(), "ida").id)
    alert = events(project, "portal_link")[0].id
    reviewer.do("alert", alert, note="Ida rang about her move", sign_off="true")
    assert "Ida rang" in reviewer.read("alert", alert)
    erasure.erase(project.system(), "ida")
    assert "Signed off This note went with" in reviewer.read("alert", alert)


def test_an_alert_goes_once_to_a_webhook_that_wants_it(project, admin, receiver):
    project.admin.post("/webhooks", url=receiver.url, events=["alert.raised"])
    project.agent.state("city", "Porto")
    admin.post("new_key", name="Back door", scopes=["read"], clearance=3)
    for name in ("audit", "webhooks", "webhooks"):
        assert not sweeps.run(name).error
    work.drain()
    assert len(receiver.received) == 1
    assert receiver.data_of("alert.raised") == [
        {
            "project_id": str(project.row.id),
            "person_id": None,
            "audit_event_id": events(project, "key_create")[-1].id,
            "action": "key_create",
            "actor_kind": "staff",
        }
    ]
