"""The history of messages and episodes."""

import json
from itertools import permutations

import pytest

from tests.sync.replicas import Replica, ago, setting

PHONE = "13912340987"


@pytest.fixture
def laptop(project):
    return Replica(project.admin, "laptop")


@pytest.fixture
def phone(project):
    return Replica(project.admin, "phone")


@pytest.fixture
def message(project):
    project.agent.say("Lunch at noon")
    return project.agent.messages()[0]


@pytest.fixture
def episode(project):
    project.agent.say("Help me plan a trip to Ghent.", "I need to book the ferry tomorrow.")
    project.agent.close()
    return project.agent.get("/episodes", user_id="ida")["results"][0]


def read(caller, memory):
    return caller.get(f"/{memory['kind']}s/{memory['id']}")


def exported(project):
    return json.dumps(project.admin.post("/users/export", user_id="ida"))


@pytest.mark.parametrize("order", list(permutations([0, 1])))
@pytest.mark.parametrize(("kind", "field"), [("message", "content"), ("episode", "title")])
def test_the_loser_is_kept_whichever_arrives_first(request, project, laptop, phone, order, kind, field):
    memory = request.getfixturevalue(kind)
    sends = [(laptop, "At one", ago(minutes=9)), (phone, "At two", ago(minutes=5))]
    for replica, text, when in (sends[at] for at in order):
        replica.edit(memory, setting(**{field: text}), when)
    now = read(project.agent, memory)
    (loser,) = now["history"]
    assert (now[field], loser[field], loser["at"][:19]) == ("At two", "At one", sends[0][2][:19])


def test_edits_that_do_not_conflict_leave_no_history(project, laptop, phone, message):
    laptop.edit(message, setting(content="At one"), ago(minutes=5))
    phone.edit(message, setting(content="At one", pinned=True), ago(minutes=9))
    phone.edit(read(project.agent, message), setting(content="At two"))
    assert read(project.agent, message)["history"] == []


def test_a_loser_is_masked_and_redacted_like_the_field_that_it_was_for(project, laptop, phone, message):
    laptop.edit(message, setting(content="At two", metadata={"id": "none", "password": "none"}))
    secrets = {"id": PHONE, "password": "Maple-Otter-62"}
    phone.edit(message, setting(content=f"Ring {PHONE}", metadata=secrets), ago(minutes=5))
    (loser,) = read(project.agent, message)["history"]
    assert (loser["content"], loser["metadata"]["id"]) == ("Ring 139****0987", "139****0987")
    assert PHONE in exported(project) and "Maple" not in exported(project)


def test_forgetting_a_fact_reaches_a_loser(project, laptop, phone):
    project.agent.say("I work at Quillon Mills.")
    (message,), (fact,) = project.agent.messages(), project.agent.facts()
    laptop.edit(message, setting(content="Yes, I work at Quillon Mills."))
    phone.edit(message, setting(content="I work at Quillon Mills. It rains."), ago(minutes=5))
    project.agent.delete(f"/facts/{fact['id']}")
    assert "It rains" in exported(project) and "Quillon" not in exported(project)


def test_forgetting_a_turn_reaches_the_losers_of_its_episode(project, laptop, phone, episode):
    laptop.edit(episode, setting(todos=[]))
    phone.edit(episode, setting(todos=["Book the early ferry"]), ago(minutes=5))
    assert "ferry" in json.dumps(read(project.agent, episode)["history"])
    project.agent.delete(f"/messages/{project.agent.messages()[1]['id']}")
    assert "ferry" not in exported(project)
