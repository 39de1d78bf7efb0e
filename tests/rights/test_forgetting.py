import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub.core import ledger
from memoryhub.core.models import IndexEntry, Link, Memory
from memoryhub.recovery import replay
from memoryhub.rights import controls
from memoryhub.worker import sweeps

SAID = "I work at Quillon Mills. The kiln arrives on Friday."
ECHO = {"role": "assistant", "content": "How is life at Quillon? I can track that delivery."}


def held(project, user_id="ida"):
    return json.dumps(project.admin.post("/users/export", user_id=user_id), ensure_ascii=False)


def learnt(project, key):
    return next(fact for fact in project.admin.facts() if fact["key"] == key)


def agent_sees(project):
    agent = project.agent
    recalled = agent.recall("Where do I work? Quillon Mills", min_score=0)
    context = agent.post(
        "/context", user_id="ida", session_id="later", query="Where do I work?", max_tokens=900
    )
    return json.dumps(
        [recalled, context, agent.messages(), agent.facts(), agent.get("/episodes", user_id="ida")]
    )


def test_forgetting_a_fact_takes_its_sentence_its_echoes_and_its_history(project):
    project.agent.state("employer", "Halden Forge", occurred_at="2020-01-01")
    project.agent.say(SAID, ECHO)
    project.agent.close()
    project.agent.say(
        {"role": "assistant", "content": "Since you are at Quillon Mills, try the canteen."},
        session_id="next",
    )
    project.agent.delete(f"/facts/{learnt(project, 'employer')['id']}")
    everything = held(project)
    assert ("Quillon" in everything, "Halden" in everything) == (False, False)
    assert "kiln arrives on Friday" in everything
    assert "I can track that delivery" in everything
    assert project.admin.recall("Quillon Mills") == []


def test_forgetting_one_fact_of_a_sentence_keeps_the_others_and_cleans_their_quotes(project):
    project.agent.say(
        "我是做电商的，主攻母婴品类，团队 20 人", {"role": "assistant", "content": "好的。母婴是个大市场。"}
    )
    project.agent.delete(f"/facts/{learnt(project, 'product_category')['id']}")
    assert {"industry", "team_size"} <= {fact["key"] for fact in project.agent.facts()}
    assert "母婴" not in held(project)


def test_a_short_value_is_not_scrubbed_from_longer_numbers_or_other_sessions(project):
    project.agent.say("My team has 20 people.", {"role": "assistant", "content": "Good. Plans for 2026?"})
    project.agent.say({"role": "assistant", "content": "It costs 20 euros."}, session_id="shop")
    project.agent.delete(f"/facts/{learnt(project, 'team_size')['id']}")
    assert project.admin.messages()[1]["content"] == "Good. Plans for 2026?"
    assert project.admin.messages(session_id="shop")[0]["content"] == "It costs 20 euros."


def test_a_forgotten_fact_is_not_learnt_from_an_older_message_but_can_be_said_again(project):
    project.agent.delete(f"/facts/{project.agent.state('city', 'Leeds')['id']}")
    project.agent.say({"role": "user", "content": "I live in Leeds.", "occurred_at": "2026-01-01"})
    assert project.agent.facts() == []
    project.agent.say("I live in Leeds.")
    assert [fact["value"] for fact in project.agent.facts()] == ["Leeds"]


@pytest.mark.parametrize("keep_facts", [False, True])
def test_deleting_a_session_forgets_what_only_it_taught(project, keep_facts):
    project.agent.say("I live in Leeds.", SAID)
    project.agent.say("I live in Leeds.", session_id="other")
    project.agent.close()
    project.agent.delete("/sessions", user_id="ida", session_id="main", keep_facts=keep_facts)
    assert {fact["key"] for fact in project.agent.facts()} - {"note"} == (
        {"city", "employer"} if keep_facts else {"city"}
    )
    assert [
        session["session_id"] for session in project.agent.get("/sessions", user_id="ida")["results"]
    ] == ["other"]
    assert ("kiln" in held(project)) == keep_facts  # as a note


def test_forgetting_everything_keeps_the_persons_choices(project):
    project.agent.say(SAID)
    project.agent.say(SAID, user_id="omar")
    project.admin.post("/users/consent", user_id="ida", category="health", granted=True)
    assert project.agent.post("/users/forget", user_id="ida")["counts"]["messages"] == 1
    person = project.person().person_id
    assert not any(model.objects.filter(person_id=person).exists() for model in (Memory, IndexEntry, Link))
    assert project.agent.get("/users/controls", user_id="ida")["consents"] == ["health"]
    assert "Quillon" in held(project, "omar")


def test_replaying_a_forget_everything_spares_what_was_imported_after_it(project):
    project.agent.state("city", "Leeds")
    project.agent.post("/users/forget", user_id="ida")
    ledger.flush()
    project.agent.state("city", "Porto")
    Memory.objects.update(created_at=timezone.now() - timedelta(days=9))
    replay.after_restore(timezone.now())
    assert [fact["value"] for fact in project.agent.facts()] == ["Porto"]


def test_never_covers_the_sentence_the_echo_and_episodes_until_it_is_lifted(project):
    project.agent.say(SAID, ECHO)
    project.agent.close()
    fact = learnt(project, "employer")
    project.agent.patch(f"/facts/{fact['id']}", mention="never")
    assert "Quillon" not in agent_sees(project)
    assert project.admin.recall("Quillon Mills") == []
    assert "kiln" in agent_sees(project)
    assert "Quillon Mills" in held(project)


def test_on_request_covers_the_sentence_too(project):
    project.agent.say(SAID)
    project.agent.close()
    project.agent.patch(f"/facts/{learnt(project, 'employer')['id']}", mention="on_request")
    assert "Quillon" not in json.dumps(project.agent.recall("a good pasta recipe", min_score=0))
    assert "Quillon" in json.dumps(project.agent.recall("Where do I work?"))
    project.agent.patch(f"/facts/{learnt(project, 'employer')['id']}", mention=None)
    assert project.agent.messages()[0]["mention"] == "silent"


def test_while_paused_the_conversation_works_and_leaves_nothing(project):
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    assert project.agent.say(SAID)["paused"]
    assert project.agent.state("city", "Leeds") == {"outcome": "paused", "paused": True}
    assert (len(project.agent.messages()), project.admin.messages(), project.agent.facts()) == (1, [], [])
    project.agent.close()
    sweeps.run("expiry")
    assert not Memory.objects.exists()


def test_restricted_memory_is_stored_and_never_recalled(project):
    project.agent.say(SAID)
    project.agent.close()
    project.admin.patch("/users/controls", user_id="ida", restricted=True)
    assert "Quillon" not in agent_sees(project)
    assert "Quillon" in held(project)
    project.admin.patch("/users/controls", user_id="ida", restricted=False)
    assert "Quillon" in agent_sees(project)


def test_a_restriction_covers_the_open_task_until_it_is_lifted(project):
    project.agent.say(SAID)
    for restricted, turns in ((True, 0), (False, 1)):
        project.admin.patch("/users/controls", user_id="ida", restricted=restricted)
        assert len(project.agent.messages()) == turns


def test_limits_on_age_and_amount_are_previewed_and_spare_what_is_pinned(project):
    for number in range(5):
        when = (timezone.now() - timedelta(days=100 * number)).isoformat()
        project.agent.state(f"shelf_{number}", "full", occurred_at=when, pinned=number == 4)
    assert controls.preview(project.person(), None, keep_days=150, keep_count=None)["facts"] == 2
    assert controls.preview(project.person(), None, keep_days=None, keep_count=1)["facts"] == 3
    project.admin.patch("/users/controls", user_id="ida", keep_days=150)
    assert [fact["key"] for fact in project.agent.facts()] == ["shelf_0", "shelf_1", "shelf_4"]
    with time_machine.travel(timezone.now() + timedelta(days=60)):
        assert sweeps.run("retention").counts == {"memories": 1}


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_forgotten_value_is_not_noticed_again_in_what_was_said_before(project, rebuilt):
    def topics():
        return [fact["value"] for fact in project.admin.facts() if fact["key"] == "recurring_topic"]

    for number in range(4):
        project.agent.say("Any tips for sourdough?", session_id=f"day {number}")
    project.agent.delete(f"/facts/{learnt(project, 'recurring_topic')['id']}")
    if rebuilt:
        project.admin.post("/users/rebuild", user_id="ida", wait=True)
    for number in range(3):
        assert topics() == []
        project.agent.say("Any tips for sourdough?", session_id=f"later {number}")
    assert topics() == ["sourdough"]
