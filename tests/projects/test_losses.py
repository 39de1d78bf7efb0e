"""A change of policy shows what it would destroy, and destroys no more than that."""

import re

import pytest

from memoryhub.core import records
from memoryhub.core.models import Job, Memory, Project
from memoryhub.projects import losses
from memoryhub.rights import erasure
from memoryhub.worker import work
from support.fixtures.portal import words
from tests.console.cast import Member, events
from tests.console.test_policy import changes_in, save
from tests.projects.timing import DAY, later, settle

RULE = {"level": 2, "action": "redact", "pattern": r"M-\d{6}"}
MEMBERS = {"categories": {"member_number": RULE}}
NOTHING = {"redacted": 0, "redacted_after_hold": 0, "held": 0, "unreadable": 0}


def say(project, *texts, user_id="ida"):
    project.agent.say(*texts, user_id=user_id, wait=False)
    Job.objects.filter(kind="extract").delete()  # so that the messages are all that is stored


def stored(project, user_id="ida"):
    return [message["content"] for message in project.admin.messages(user_id)]


def preview(project, patch=MEMBERS):
    return project.admin.post("/policy/preview", **patch)


@pytest.fixture
def large(monkeypatch):
    for name, value in {"_FEW_MEMORIES": 0, "_BATCH": 2, "_PEOPLE_A_BATCH": 2, "_TURN_SECONDS": 0}.items():
        monkeypatch.setattr(losses, name, value)


@pytest.mark.parametrize("action", ["redact", "reject"])
def test_the_preview_of_a_new_pattern_counts_and_shows_what_is_then_redacted(project, make_project, action):
    say(make_project(), "Ticket M-999999")
    say(project, "Ticket M-123456", "Good morning")
    patch = {"categories": {"member_number": {**RULE, "action": action}}}
    shown = preview(project, patch)
    assert (shown["touched"], shown["losses"]) == (1, {**NOTHING, "redacted": 1})
    (sample,) = shown["samples"]
    assert stored(project) == [sample["text"], "Good morning"] == ["Ticket M-123456", "Good morning"]
    assert [event.detail for event in events(project, "policy_trial")] == [{"matches": 1}]
    assert "policy" in [event.detail["via"] for event in events(project, "read")]
    project.admin.patch("/policy", **patch, preview=shown["preview"])
    settle()
    assert stored(project) == [sample["after"], "Good morning"]
    assert "123456" not in sample["after"]


def test_what_would_be_held_or_waits_for_a_legal_hold_is_counted_apart(project):
    say(project, "Ticket M-123456", "Write to ida@example.org")
    say(project, "Ticket M-654321", user_id="omar")
    erasure.hold(project.system(), "omar", held=True)
    shown = preview(project, {"categories": {"member_number": RULE, "email": {"action": "ask"}}})
    assert shown["losses"] == {**NOTHING, "redacted": 1, "redacted_after_hold": 1, "held": 1}


def test_a_token_does_not_cover_more_than_its_preview_showed(project):
    token = preview(project)["preview"]
    say(project, "Ticket M-123456")
    raised = re.sub(r"-0-0-0-0-", "-9-9-9-9-", token)
    for wrong in (token, raised, "", 7):
        refused = project.admin.send("PATCH", "/policy", **MEMBERS, preview=wrong)
        assert refused.json()["error"]["code"] == "stale_preview"
    assert project.row.policy == {}


def test_a_periods_token_covers_what_comes_of_age_meanwhile_but_no_more_old_memories(project):
    with later(days=-3):
        say(project, "Old")
    with later(days=-1, minutes=5):
        say(project, "Nearly old")
    token = preview(project, {"message_ttl": DAY})["preview"]
    with later(days=-2):
        say(project, "Imported", user_id="omar")
    assert project.admin.send("PATCH", "/policy", message_ttl=DAY, preview=token).status_code == 409
    token = preview(project, {"message_ttl": DAY})["preview"]
    with later(minutes=10):
        assert project.admin.patch("/policy", message_ttl=DAY, preview=token)["message_ttl"] == DAY


@pytest.mark.parametrize("action", ["redact", "ask"])
def test_a_change_that_shows_no_loss_causes_none_where_detection_now_finds_more(project, action):
    say(project, "Ticket M-123456")
    Project.objects.filter(id=project.row.id).update(
        policy={"categories": {"member_number": {**RULE, "action": action}}}
    )
    assert preview(project, {"seal_index": False})["losses"] == NOTHING
    project.admin.patch("/policy", seal_index=False)
    settle()
    row = Memory.objects.get(project=project.row, kind="message")
    assert (stored(project), row.categories, row.held_until) == (["Ticket M-123456"], ["member_number"], None)


def test_a_job_counts_a_large_project_once_and_holds_none_of_its_terms(project, large, monkeypatch):
    for user_id in ("ida", "omar", "mei"):
        say(project, "Ticket M-123456", "Hello", "And M-654321", user_id=user_id)
    assert [preview(project)[name] for name in ("losses", "preview")] == [None, None]
    work.drain()
    monkeypatch.setattr(records, "grade", lambda *_, **__: None)
    shown = preview(project)
    assert (shown["losses"], len(shown["samples"])) == ({**NOTHING, "redacted": 6}, 5)
    assert "member_number" not in str(Job.objects.get(kind=losses.JOB).payload)
    with later(hours=2):
        assert project.admin.send("PATCH", "/policy", **MEMBERS, preview=shown["preview"]).status_code == 409
    assert project.admin.patch("/policy", **MEMBERS, preview=shown["preview"])["job_id"]


def test_a_count_that_failed_is_not_taken_for_nothing(project, large):
    say(project, "Ticket M-123456")
    preview(project)
    Job.objects.filter(kind=losses.JOB).update(status=Job.Status.FAILED)
    assert project.admin.send("POST", "/policy/preview", **MEMBERS).status_code == 409


def test_the_console_asks_again_when_more_would_be_redacted_than_it_showed(project):
    admin = Member(project, "admin")
    dialog = admin.post("policy_rule", name="member_number", **RULE)
    assert "No stored memory would be redacted" in words(dialog)
    say(project, "Ticket M-123456", "Call 13912340987 about M-654321")
    again = admin.post("policy_save", changes=changes_in(dialog))
    assert re.search("Nothing is saved yet.*2 stored memories will have text redacted", words(again))
    assert "Ticket M-123456 → Ticket" in words(again) and "13912340987" not in again.text
    save(admin, again)
    assert "member_number" in project.row.policy["categories"]


def test_the_console_saves_nothing_while_a_large_project_is_being_read(project, large):
    admin = Member(project, "admin")
    say(project, "Ticket M-123456")
    changes = changes_in(admin.post("policy_rule", name="member_number", **RULE))
    assert "Reading every memory" in words(admin.post("policy_save", changes=changes))
    assert "HX-Retarget" not in admin.post("policy_trial", changes=changes)
    assert project.row.policy == {}
    work.drain()
    counted = admin.post("policy_trial", changes=changes)
    assert (counted["HX-Retarget"], "1 stored memory will have" in words(counted)) == ("#dialog", True)
    save(admin, counted)
