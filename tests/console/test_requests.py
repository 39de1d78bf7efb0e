import json
import re
from datetime import timedelta
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

import pytest
import time_machine
from django.utils import timezone

from memoryhub.core import people
from memoryhub.core.models import Person
from memoryhub.errors import Unavailable
from memoryhub.projects import policies
from memoryhub.rights import erasure, export
from memoryhub.worker import work
from support.fixtures.portal import Visitor, visitor, words


@pytest.fixture
def ida(project):
    project.agent.state("phone", "13912340987")
    return people.get_or_404(project.system(), "ida").id


def hidden(response):
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', response.text))


def issued(reviewer, person_id):
    return re.search(
        r"/me/copy#([\w-]+)", reviewer.post("access_link", person_id, reason="Saw a passport").text
    )[1]


def collect(token):
    return Visitor().post("/me/copy", {"token": token})


def close(member, row):
    return member.post("request_close", row, outcome="withdrawn", **hidden(member.get("request_close", row)))


def only_request(project):
    (row,) = project.admin.get("/requests")["results"]
    return row


def test_a_link_gives_the_complete_copy_once_and_the_register_shows_it(project, reviewer, ida):
    project.admin.post("/requests", user_id="ida", kind="access")
    assert "/me/copy" not in reviewer.post("access_link", ida, reason=" ").text
    replaced, token = issued(reviewer, ida), issued(reviewer, ida)
    assert "Not collected yet" in reviewer.read("request", only_request(project)["id"])
    assert not collect(replaced).streaming
    archive = ZipFile(BytesIO(collect(token).getvalue()))
    assert "13912340987" in archive.read("my-memory.html").decode()
    assert json.loads(archive.read("my-memory.json"))["facts"][0]["value"] == "13912340987"
    assert not collect(token).streaming
    row = only_request(project)
    assert (row["outcome"], row["owner"], bool(row["collected_at"])) == ("collected", reviewer.name, True)
    assert "Collected on" in reviewer.read("request", row["id"])
    assert "Link to a complete copy" in reviewer.read("alerts")
    assert "Saw a passport" in visitor(project).read("/me/activity")


@pytest.mark.parametrize("ending", ["a week", "closing", "a restore", "erasure"])
def test_a_link_stops_working_after(project, reviewer, ida, ending):
    token = issued(reviewer, ida)
    if ending == "closing":
        assert "HX-Trigger" in close(reviewer, only_request(project)["id"])
    elif ending == "a restore":
        Person.objects.filter(id=ida).update(epoch=uuid4())
    elif ending == "erasure":
        assert "asked for a copy" in reviewer.read("erase", ida)
        erasure.erase(project.system(), "ida")
    with time_machine.travel(timezone.now() + timedelta(days=7 if ending == "a week" else 0)):
        assert not collect(token).streaming


def test_a_link_does_not_open_where_it_was_issued_and_the_attempt_is_on_record(project, reviewer, ida):
    token = issued(reviewer, ida)
    assert "not for staff" in words(reviewer.client.post("/me/copy", {"token": token}))
    assert "browser, and refused" in reviewer.read("alerts")
    assert f"{reviewer.name} tried the link" in visitor(project).read("/me/activity")
    assert collect(token).streaming


def test_a_request_is_not_closed_from_a_dialog_that_knew_nothing_of_its_link(project, reviewer, ida):
    row = project.admin.post("/requests", user_id="ida", kind="access")["id"]
    shown = hidden(reviewer.get("request_close", row))
    token = issued(reviewer, ida)
    assert "nothing was done" in words(reviewer.post("request_close", row, outcome="answered", **shown))
    assert collect(token).streaming


def test_a_copy_that_fails_does_not_spend_the_link(reviewer, ida, monkeypatch):
    def fail(subject):
        raise Unavailable("The key store cannot be reached.")

    token = issued(reviewer, ida)
    with monkeypatch.context() as patched:
        patched.setattr(export, "document_of", fail)
        assert collect(token).status_code == 503
    assert collect(token).streaming


def test_a_masked_export_says_so_and_answers_no_request(project, admin, ida):
    assert "does not answer an access request" in admin.read("person_export", ida)
    download = admin.client.post(admin.url("person_export", ida))
    assert "-masked.json" in download["Content-Disposition"]
    assert "masked" in download.json()["notice"]
    assert project.admin.get("/requests")["results"] == []


def test_an_overdue_letter_stands_out_until_its_deadline_is_moved(project, admin, ida):
    today = timezone.localdate()
    letter = {"kind": "correction", "received": today - timedelta(days=40), "owner": admin.name}
    assert "Nothing is stored under exactly" in words(admin.post("request_record", user_id="Ida", **letter))
    admin.do("request_record", user_id="ida", **letter)
    assert "past their deadline: 1" in admin.read("overview")
    assert "Correction Letter, e-mail or call ida Overdue" in words(admin.post("requests", user_id="ida"))
    row = only_request(project)["id"]
    change = {**hidden(admin.get("request_change", row)), "due": today, "owner": ""}
    admin.do("request_change", row, **change)
    assert "past their deadline" not in admin.read("overview")
    assert "nothing was done" in words(admin.post("request_change", row, **change))


def test_a_letter_has_the_same_day_in_every_zone(project, admin, ida):
    admin.client.cookies["zone"] = "America/Los_Angeles"
    admin.do("request_record", user_id="ida", kind="correction", received="2024-03-05")
    for zone in ("Pacific/Honolulu", "Pacific/Auckland"):
        admin.client.cookies["zone"] = zone
        assert "Received on Mar 5, 2024" in admin.read("request", only_request(project)["id"])
        assert "Received on Mar 5, 2024" in admin.read("requests")


def test_a_request_from_a_stranger_is_recorded_once_the_id_is_confirmed(project, admin):
    letter = {"user_id": "nobody", "kind": "access", "received": timezone.localdate()}
    admin.do("request_record", **letter, **hidden(admin.post("request_record", **letter)))
    assert "Nothing is stored of this person" in admin.read("request", only_request(project)["id"])


@pytest.mark.parametrize("change", ["the hold is lifted", "more is stored"])
def test_erasing_asks_again_when(project, admin, ida, change):
    erasure.hold(project.system(), "ida", held=change == "the hold is lifted")
    shown = hidden(admin.get("erase", ida))
    if change == "the hold is lifted":
        erasure.hold(project.system(), "ida", held=False)
    else:
        project.agent.state("city", "Porto")
    again = admin.post("erase", ida, word="erase", **shown)
    assert "nothing was done" in words(again)
    assert 'value="erase"' not in again.text
    assert project.agent.facts()
    receipt = admin.do("erase", ida, word="erase", **hidden(again))["HX-Redirect"]
    assert f"Erased by Staff member {admin.name}" in words(admin.client.get(receipt))


def test_a_hold_is_not_lifted_from_a_dialog_that_gave_no_warning_of_the_erasure(project, reviewer, ida):
    reviewer.do("hold", ida, on="true", reason="Case 9")
    shown = hidden(reviewer.get("hold", ida))
    project.admin.post("/users/erase", user_id="ida")
    project.admin.post("/requests", user_id="ida", kind="access")
    again = reviewer.post("hold", ida, reason="Closed", **shown)
    assert re.search("asked for a copy.*Lift and erase", words(again))
    receipt = reviewer.do("hold", ida, reason="Closed", **hidden(again))["HX-Redirect"]
    assert "It waited for a legal hold" in words(reviewer.client.get(receipt))


def test_lifting_a_hold_first_counts_what_only_the_hold_was_keeping(project, reviewer, ida):
    project.agent.state("mood", "calm", ttl=60)
    reviewer.do("hold", ida, on="true", reason="Case 9")
    with time_machine.travel(timezone.now() + timedelta(minutes=2)):
        assert "deleted for good: 1" in reviewer.read("hold", ida)
    policies.change(project.system(), {"categories": {"phone": {"action": "redact"}}})
    work.drain()
    dialog = reviewer.get("hold", ida)
    assert "redacted for good: 1" in words(dialog)
    project.agent.state("city", "Porto")  # which lifting the hold does not touch
    reviewer.do("hold", ida, reason="Closed", **hidden(dialog))
    work.drain()
    assert "13912340987" not in str(project.admin.facts())


def test_only_a_reviewer_withdraws_a_waiting_erasure_or_reads_the_grounds(project, admin, reviewer, ida):
    reviewer.do("hold", ida, on="true", reason="Case 9")
    project.admin.post("/users/erase", user_id="ida")
    assert ["Case 9" in member.read("person", ida) for member in (reviewer, admin)] == [True, False]
    assert close(admin, only_request(project)["id"]).status_code == 403
    reviewer.do("erase_withdraw", ida)
    assert (only_request(project)["state"], len(project.agent.facts())) == ("withdrawn", 1)
