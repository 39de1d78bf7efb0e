import json
import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub.core.models import Memory
from memoryhub.editing import review
from memoryhub.rights import erasure
from support.fixtures import portal
from support.fixtures.portal import words
from tests.console.cast import events

PHONE, HEALTH = "Call me on 13912340987.", "I was diagnosed with diabetes last spring."


def said(project, text, **fields):
    return project.agent.say(text, wait=False, **fields)["messages"][0]["id"]


def queued(reviewer, **filters):
    return re.findall(r'<li id="m-([\w-]+)"', reviewer.get("queue", **filters).text)


@pytest.fixture
def phone(project):
    return said(project, PHONE, agent_id="helpdesk")


@pytest.fixture
def health(project):
    return said(project, HEALTH, user_id="omar", agent_id="coach")


def test_the_queue_lists_sensitive_items_masked_and_audits_the_view(project, reviewer, phone, health):
    said(project, "I like tea.")
    page = reviewer.get("queue").text
    assert "139****0987" in page
    assert not re.search("13912340987|diabetes|like tea", page)
    assert [(e.detail["via"], e.actor_name) for e in events(project, "read")] == [
        ("queue", reviewer.name)
    ] * 2


def test_each_filter_narrows_the_queue(project, reviewer, phone, health):
    other = project.caller()
    card = other.say("My card is 4111 1111 1111 1111.", wait=False)["messages"][0]["id"]
    Memory.objects.filter(id=card).update(created_at=timezone.now() - timedelta(days=3))
    yesterday = timezone.now().date() - timedelta(days=1)
    assert queued(reviewer) == [health, phone, card]
    assert queued(reviewer, level=3) == queued(reviewer, category="health") == [health]
    assert queued(reviewer, agent_id="helpdesk") == queued(reviewer, level=2, since=yesterday) == [phone]
    by_key = queued(reviewer, key=Memory.objects.get(id=card).written_by)
    assert by_key == queued(reviewer, until=yesterday) == [card]


@pytest.mark.parametrize(
    "filters",
    [{"level": "9"}, {"since": "soon"}, {"until": "9999-12-31"}, {"agent_id": "a\x00"}, {"key": "x"}],
)
def test_a_bad_filter_is_named_and_lists_nothing(reviewer, phone, filters):
    assert f'id="id_{next(iter(filters))}_error"' in reviewer.get("queue", **filters).text
    assert queued(reviewer, **filters) == []


def test_a_reveal_needs_a_reason_shows_one_item_and_reaches_the_persons_activity(
    project, reviewer, phone, health
):
    assert (
        "diabetes"
        not in reviewer.get("reveal", health).text + reviewer.post("reveal", health, reason=" ").text
    )
    assert events(project, "reveal") == []
    shown = words(reviewer.post("reveal", health, reason="Complaint 77"))
    assert HEALTH in shown
    assert "0987" not in shown
    activity = portal.visitor(project, "omar").read("/me/activity")
    assert reviewer.name in activity
    assert "Complaint 77" in activity


def test_reveals_stop_at_the_hourly_limit_and_start_again(project, reviewer, phone, monkeypatch):
    monkeypatch.setattr(review, "REVEALS_PER_HOUR", 2)
    replies = [reviewer.post("reveal", phone, reason="Check") for _ in range(3)]
    assert [("13912340987" in each.text, each.status_code) for each in replies] == [(True, 200)] * 2 + [
        (False, 429)
    ]
    assert [event.detail["code"] for event in events(project, "refusal")] == ["rate_limited"]
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        assert "13912340987" in reviewer.post("reveal", phone, reason="Check").text


def test_approving_in_bulk_clears_items_and_can_be_undone(project, reviewer, phone, health):
    cleared = json.loads(reviewer.do("approve", id=[phone, health])["HX-Trigger"])["cleared"]
    assert (cleared["ids"], cleared["waiting"]) == ([phone, health], "")
    assert (queued(reviewer), queued(reviewer, show="reviewed")) == ([], [health, phone])
    reviewer.do("reopen", id=f"{phone} {health}")
    assert queued(reviewer) == [health, phone]


def test_redacting_leaves_nothing_to_reveal(project, reviewer, phone, health):
    reviewer.confirm("redact", id=[phone, health])
    assert queued(reviewer) == []
    assert "13912340987" not in str(project.admin.messages())
    assert "diabetes" not in reviewer.post("reveal", health, reason="Check").text


def test_a_bulk_delete_says_which_part_a_legal_hold_stopped(project, reviewer, phone, health):
    erasure.hold(project.system(), "omar", held=True)
    reply = words(reviewer.confirm("delete", id=[health, phone]))
    assert reply == "Deleted: 1. Left as they were, under a legal hold: 1."
    assert queued(reviewer) == [health]
    assert [event.detail["code"] for event in events(project, "refusal")] == ["legal_hold"]
    assert reviewer.post("delete", id=phone).status_code == 404


def test_deleting_names_the_facts_that_go_too(project, reviewer):
    message = project.agent.say("I live in Leeds.")["messages"][0]["id"]
    assert "Facts and versions that go too 1" in reviewer.read("delete", id=message)
    reviewer.confirm("delete", id=message)
    assert project.agent.facts() == []
