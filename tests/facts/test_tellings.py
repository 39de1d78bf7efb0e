"""A fact that is told to several agents, or in several sessions."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.core import tellings
from memoryhub.core.leaves import leaves
from support.fixtures.quoted import learn


@pytest.fixture
def fact(project):
    learn(project, "I never eat coriander", agent_id="chef", session_id="dinner")
    return learn(project, "I never eat coriander", agent_id="travel", session_id="trip")


def under(project, **ids):
    return [each["id"] for each in project.agent.facts(filters=json.dumps(ids))]


def test_it_is_found_under_each(project, fact):
    for ids in ({"agent_id": "chef"}, {"agent_id": "travel"}, {"session_id": "trip"}):
        assert under(project, **ids) == [fact]
        assert [each["id"] for each in project.agent.recall("coriander", kinds=["fact"], filters=ids)] == [
            fact
        ]
    assert under(project, agent_id="shop") == under(project, agent_id="chef", session_id="trip") == []
    listed = project.agent.client.get("/v1/memories/?user_id=ida&agent_id=travel&run_id=trip").json()
    assert [(each["id"], each["agent_id"]) for each in listed] == [(fact, "chef")]


@pytest.mark.parametrize("level", [1, 3])
@pytest.mark.parametrize(("one", "other"), [("chef", "travel"), ("travel", "chef")])
def test_deleting_one_agents_memories_leaves_it_to_the_other(project, fact, one, other, level):
    project.admin.patch(f"/facts/{fact}", sensitivity=level)
    assert project.agent.client.delete(f"/v1/memories/?user_id=ida&agent_id={one}").is_success
    assert [each["agent_id"] for each in project.admin.facts()] == [other]
    assert project.admin.facts(filters=json.dumps({"agent_id": one})) == []
    assert project.agent.client.delete(f"/v1/memories/?user_id=ida&agent_id={other}").is_success
    assert project.admin.facts() == []


@settings(max_examples=10)
@given(st.lists(st.sampled_from(["chef", "travel", "shop"]), min_size=1, max_size=6))
def test_no_agent_is_lost_and_no_leaf_moves_however_often_it_is_told(agents):
    first = fields = {"value": "tea", "agent_id": "first", "metadata": {"n": 1}}
    for number, agent in enumerate([*agents, *["chatty"] * 105]):
        fields = tellings.joined(fields, {"agent_id": agent, "session_id": str(number)})
    assert {each["agent_id"] for each in tellings.of(fields)} == {"first", "chatty", *agents}
    assert len(tellings.of(fields)) == 100
    assert leaves(fields)[: len(leaves(first))] == leaves(first)
