import json

import pytest

from memoryhub.core.models import AuditEvent
from memoryhub.worker import sweeps
from support.plans import PLANS, context, dialogue, episodes, tool_exchange

pytestmark = pytest.mark.usefixtures("embedder")
EN = PLANS["en"]
MAIN = {"user_id": "ida", "session_id": "main"}


def contents(reply):
    return [message["content"] for message in reply["messages"]]


def test_a_session_reads_as_a_tree_of_tasks_and_tagged_turns(project):
    agent = project.agent
    first = agent.post("/tasks/start", **MAIN, title="Sofa for +44 20 7946 0958")
    sofa = agent.say({"role": "user", "content": "I need a sofa.", "tags": ["home/sofa"]}, "A green one.")
    assert "7946" not in agent.get("/sessions/tree", **MAIN)["results"][0]["title"]
    second = agent.post("/tasks/start", **MAIN, wait=True)
    agent.say({"role": "user", "content": "Now a bike.", "tags": ["sport"]})
    ended, current = agent.get("/sessions/tree", **MAIN)["results"]
    assert [ended["task_id"], current["task_id"]] == [first["task_id"], second["task_id"]]
    assert (ended["status"], current["status"], len(ended["messages"])) == ("ended", "open", 2)
    assert ended["tags"] == {"home/sofa": [sofa["messages"][0]["id"]]}
    (episode,) = episodes(agent)
    assert ended["episode_id"] == episode["id"] and episode["title"].startswith("Sofa for")
    (tagged,) = agent.get("/sessions/tree", **MAIN, tag="home")["results"]
    assert contents(tagged) == ["I need a sofa."]


def test_an_ended_tasks_turns_leave_the_window_and_stay_searchable(project):
    standing = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Call me Cap.", "pinned": True},
    ]
    project.agent.say(*standing, "The kiln is in the barn.")
    project.agent.post("/tasks/end", **MAIN)
    project.agent.say(standing[0], "Where is the kiln?")
    reply = context(project.agent)
    assert contents(reply) == ["Be brief.", "Call me Cap.", "Where is the kiln?"]
    assert "in the barn" in reply["prompt"]


def test_tool_results_live_until_five_minutes_after_their_task_ends(project, later):
    project.agent.say("Weather?", *tool_exchange("sleet"))
    later(minutes=20)
    assert len(context(project.agent)["messages"]) == 3
    project.agent.close()
    for minutes, roles in ((4, ["user", "assistant", "tool"]), (2, ["user"])):
        later(minutes=minutes)
        assert [message["role"] for message in project.agent.messages()] == roles
    assert sweeps.run("expiry").counts == {"memories": 2}


def test_a_paused_persons_conversation_works_and_goes_when_the_task_ends(project):
    project.agent.say("Hello", session_id="before")
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    project.agent.say(*dialogue(*EN.turns))
    reply = context(project.agent)
    assert reply["paused"] and contents(reply) == EN.turns
    assert project.agent.close()["paused"]
    project.admin.patch("/users/controls", user_id="ida", paused=False)
    assert project.agent.messages() == [] and episodes(project.admin) == []


@pytest.fixture
def small(project):
    """A quota that holds four of the test's big turns."""
    project.admin.patch("/policy", session_quota=10_000)
    return project


def big(word, **fields):
    return {"role": "user", "content": f"{word} " + "and so on " * 200, **fields}


def evicted_by(caller, *turns, **fields):
    report = caller.say(*turns, **fields)["evicted"]
    by_id = {each["id"]: (each["content"] or "call").split()[0] for each in caller.messages()}
    return [by_id.get(each, "expired") for each in report["message_ids"]] if report else []


def test_eviction_goes_by_expiry_then_level_and_spares_what_is_pinned(small, later):
    agent = small.agent
    assert not evicted_by(agent, big("pinned", pinned=True), big("guarded", sensitivity=2), big("plain"))
    agent.say(big("brief", ttl=60))
    later(minutes=2)
    assert evicted_by(agent, *tool_exchange(big("result")["content"])) == ["expired"]
    assert evicted_by(agent, big("one", sensitivity=3)) == ["call", "result"]
    assert evicted_by(agent, big("two", sensitivity=3)) == ["plain"]
    assert evicted_by(agent, big("three", sensitivity=3)) == ["guarded"]
    assert evicted_by(agent, big("four", sensitivity=3)) == ["one"]


def test_of_one_level_the_least_recently_used_turn_goes_first(small):
    small.agent.say(big("saffron kiln"), big("walrus"), big("lantern"), *["ok"] * 4)
    assert contents(context(small.agent, "saffron kiln", max_tokens=800))[0].startswith("saffron")
    assert evicted_by(small.agent, big("one"), big("two"))[0] == "walrus"


def test_evicted_turns_are_summarised_reported_audited_and_still_found(small):
    agent = small.agent
    agent.say(big("elsewhere"), session_id="other")
    ids = [each["id"] for each in agent.say(*dialogue(*EN.turns))["messages"]]
    report = agent.say(*(big(f"pad{n}") for n in range(5)))["evicted"]
    assert report["message_ids"][: len(ids)] == ids and report["used"] <= report["quota"] == 10_000
    assert [list(map(str, each.memory_ids)) for each in AuditEvent.objects.filter(action="evict")] == [
        report["message_ids"]
    ]
    reply = context(agent, "what did we choose?", max_tokens=5000)
    assert EN.turns[6] not in contents(reply) and EN.reason in reply["prompt"]
    assert reply["episodes"][0]["id"] == report["episode_id"]
    assert ids[8] in [each["id"] for each in agent.recall("landlord keys")]
    assert not any(each["evicted"] for each in agent.messages(session_id="other"))
    agent.close()
    assert [each["id"] for each in episodes(agent)] == [report["episode_id"]]
    assert EN.todo in json.dumps(episodes(agent))
