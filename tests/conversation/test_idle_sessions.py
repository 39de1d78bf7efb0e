import pytest

from memoryhub.worker import sweeps, work
from support.plans import PLANS, context, dialogue, episodes, tool_exchange

pytestmark = pytest.mark.usefixtures("embedder")
MAIN = {"user_id": "ida", "session_id": "main"}
DINNER = ["I have diabetes. Ring me on +44 20 7946 0958. What should I cook tonight?", "Try a lentil stew."]
CHINESE_DINNER = ["我有糖尿病，电话是13912340987。今晚做什么菜好？", "可以做清蒸鱼。"]


def contents(reply):
    return [message["content"] for message in reply["messages"]]


@pytest.fixture
def idle(later):
    def wait():
        later(minutes=31)
        sweeps.run("idle_tasks")
        work.drain()

    return wait


@pytest.mark.parametrize(("said", "then"), [(DINNER, "And a dessert?"), (CHINESE_DINNER, "那甜点呢？")])
def test_the_talk_goes_on_after_an_idle_spell(project, idle, said, then):
    project.agent.say(*dialogue(*said))
    idle()
    assert contents(context(project.agent, then)) == said
    project.agent.say(then)
    reply = context(project.agent)
    assert contents(reply) == [*said, then]
    assert said[0] in [hit["text"] for hit in project.agent.recall(said[0], session_id="main")]


def test_it_goes_on_when_the_next_message_comes_before_the_sweep(project, later):
    project.agent.say(*dialogue(*DINNER))
    for words in ("And a dessert?", "And a drink?"):
        later(hours=5)
        project.agent.say(words)
    assert contents(context(project.agent)) == [*DINNER, "And a dessert?", "And a drink?"]


def test_it_is_live_only_for_the_key_that_wrote_it_and_in_its_own_session(project, idle):
    project.agent.say(*dialogue(*DINNER))
    idle()
    assert contents(context(project.caller(), "And a dessert?")) == DINNER[1:]
    assert not any("diabetes" in hit["text"] for hit in project.agent.recall("diabetes"))


@pytest.mark.parametrize("route", ["/tasks/end", "/tasks/start", "/sessions/close"])
def test_an_agent_that_ends_the_talk_ends_it_for_the_idle_tasks_too(project, idle, route):
    project.agent.say(*dialogue(*DINNER))
    idle()
    project.agent.post(route, **MAIN)
    project.agent.say("And a dessert?")
    idle()
    assert contents(context(project.agent, "Well?")) == ["And a dessert?"]
    assert DINNER[0] not in [message["content"] for message in project.agent.messages()]


def test_each_sitting_gets_its_episode_and_tool_results_still_expire(project, idle, later):
    call, result = tool_exchange("sleet")
    project.agent.say(*dialogue(*PLANS["en"].turns), {**call, "content": "I will look."}, result)
    idle()
    later(minutes=6)
    project.agent.say(*dialogue(*PLANS["zh"].turns))
    idle()
    assert len(episodes(project.agent)) == 2
    window = context(project.agent, "Well?", max_tokens=10_000)["messages"]
    assert {"role": "assistant", "content": "I will look."} in window and "sleet" not in str(window)


def test_what_was_said_while_paused_still_goes(project, idle):
    project.agent.say("Hello")
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    project.agent.say(*dialogue(*DINNER))
    idle()
    assert contents(context(project.agent, "And a dessert?")) == ["Hello"]


def test_what_the_person_has_hidden_since_stays_hidden(project, idle):
    first, *_ = project.agent.say("I dropped a vase.", "I live in Ghent.", "Hello")["messages"]
    idle()
    (city,) = (fact for fact in project.agent.facts() if fact["key"] == "city")
    project.admin.patch(f"/facts/{city['id']}", mention="never")
    project.admin.patch(f"/messages/{first['id']}", mention="never")
    window = str(contents(context(project.agent, "Well?")))
    assert "Hello" in window and "Ghent" not in window and "vase" not in window


def test_a_session_that_is_never_closed_carries_only_its_latest_turns(project, later):
    project.agent.say(*dialogue(*DINNER), wait=False)
    for sitting in range(3):
        assert DINNER[0] in contents(context(project.agent, "Well?", max_tokens=10_000))
        later(days=1)
        project.agent.say(*[f"Sitting {sitting}"] * 100, wait=False)
    assert set(contents(context(project.agent, max_tokens=10_000))) == {f"Sitting {n}" for n in range(3)}
