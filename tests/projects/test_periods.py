import random

import pytest

from memoryhub.core import people, vault
from memoryhub.core.models import IndexEntry, Memory
from memoryhub.projects import lifespans
from memoryhub.rights import erasure, expiry
from memoryhub.worker import work
from tests.projects.timing import DAY, days_to_live, later, left_after, settle, user

CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}],
}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "Rain"}
PLAN = "Help me pick a kiln. Let's go with the Ember 40, because it fits the shed."


def change(project, **patch):
    """Preview, save, and let the job run."""
    shown = project.admin.post("/policy/preview", **patch)
    project.admin.patch("/policy", **patch, preview=shown["preview"])
    settle()
    return shown


def lives(project):
    return [days_to_live(message) for message in project.admin.messages()]


def test_a_new_project_deletes_nothing_by_age(project):
    project.agent.say("Good morning")
    assert project.admin.get("/policy")["message_ttl"] is None
    assert left_after(project, days=50 * 365) == ["Good morning"]


@pytest.mark.parametrize("preset", ["ecommerce", "finance_government"])
def test_a_preset_sets_a_period_which_null_lifts(project, preset):
    assert project.admin.patch("/policy", preset=preset)["message_ttl"] == 365 * DAY
    project.agent.say("Good morning")
    assert lives(project) == [365]
    change(project, message_ttl=None)
    assert lives(project) == [None]
    shown = project.admin.get("/policy")
    assert (shown["preset"], shown["message_ttl"]) == (preset, None)
    assert project.admin.patch("/policy", task_idle=60)["message_ttl"] is None


def test_a_period_spares_pins_and_a_lifespan_of_ones_own_holds(project):
    project.admin.patch("/policy", message_ttl=30 * DAY)
    turns = ["loose", user("born pinned", pinned=True), "pinned later", user("long", ttl=90 * DAY)]
    stored = project.agent.say(*turns, user("brief pin", ttl=DAY, pinned=True))["messages"]
    assert project.agent.patch(f"/messages/{stored[2]['id']}", pinned=True)["expires_at"] is None
    assert left_after(project, days=31) == ["born pinned", "pinned later", "long"]
    assert left_after(project, days=900) == ["born pinned", "pinned later"]


def test_pinned_facts_and_episodes_are_spared_too(project):
    project.admin.patch("/policy", fact_ttl=30 * DAY, episode_ttl=30 * DAY)
    project.agent.state("city", "Leeds")
    project.agent.state("city", "Leeds", pinned=True)
    project.agent.state("employer", "Halden")
    project.agent.say(PLAN)
    project.agent.close()
    (episode,) = project.agent.get("/episodes", user_id="ida")["results"]
    project.agent.patch(f"/episodes/{episode['id']}", pinned=True)
    with later(days=31):
        expiry.sweep()
        assert [fact["value"] for fact in project.agent.facts()] == ["Leeds"]
        assert project.agent.get(f"/episodes/{episode['id']}")["expires_at"] is None


@pytest.mark.parametrize("release", [{"pinned": False}, {"ttl": None}])
def test_without_its_pin_or_its_ttl_a_message_follows_the_period(project, release):
    project.admin.patch("/policy", message_ttl=30 * DAY)
    kept = {"pinned": True} if "pinned" in release else {"ttl": 900 * DAY}
    young, old = project.agent.say(user("young", **kept), user("old", **kept))["messages"]
    with later(days=10):
        assert days_to_live(project.agent.patch(f"/messages/{young['id']}", **release)) == 20
    with later(days=100):
        assert days_to_live(project.agent.patch(f"/messages/{old['id']}", **release)) == 1
        assert project.agent.patch(f"/messages/{old['id']}", pinned=True)["expires_at"] is None


def test_a_null_ttl_means_the_same_in_a_patch_as_in_a_write(project):
    project.admin.patch("/policy", message_ttl=30 * DAY)
    (message,) = project.agent.say(user("Good morning", ttl=None))["messages"]
    assert lives(project) == [30]
    project.agent.patch(f"/messages/{message['id']}", ttl=None)
    assert lives(project) == [30]


def test_an_episode_ends_with_a_quoted_turns_ttl_until_that_is_lifted(project):
    def episode():
        return project.agent.get("/episodes", user_id="ida")["results"][0]

    (message,) = project.agent.say(user(PLAN, ttl=10 * DAY))["messages"]
    project.agent.close()
    change(project, episode_ttl=50 * DAY)
    assert days_to_live(episode()) == 10
    project.agent.patch(f"/messages/{message['id']}", ttl=None)
    assert days_to_live(episode()) == 50


def test_a_longer_period_reaches_what_is_stored_and_its_replicas(project):
    project.admin.patch("/policy", message_ttl=30 * DAY)
    project.agent.say("loose", user("own", ttl=5 * DAY))
    cursor = project.agent.get("/sync", user_id="ida")["cursor"]
    assert project.admin.patch("/policy", message_ttl=700 * DAY)["job_id"]
    settle()
    assert lives(project) == [700, 5]
    (pulled,) = project.agent.get("/sync", user_id="ida", cursor=cursor)["changes"]
    assert days_to_live(pulled) == 700


def test_the_sweep_waits_for_a_longer_period_to_arrive(project):
    project.admin.patch("/policy", message_ttl=7_200)
    settle()
    project.agent.say("loose", user("own", ttl=7_200))
    project.admin.patch("/policy", message_ttl=None)
    with later(hours=3):
        assert expiry.sweep() == {"memories": 1}
        work.drain()
    assert left_after(project, days=900) == ["loose"]


def test_a_shorter_period_deletes_only_after_its_preview(project, make_project):
    other = make_project()
    with later(days=-100):
        project.agent.say("old", user("pinned", pinned=True), user("own", ttl=900 * DAY))
        other.agent.say("elsewhere")
    project.agent.say("new")
    refused = project.admin.send("PATCH", "/policy", message_ttl=30 * DAY)
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "preview_required")
    assert "messages: 1" in refused.json()["error"]["message"]
    harmless = project.admin.post("/policy/preview", message_ttl=300 * DAY)["preview"]
    swapped = project.admin.send("PATCH", "/policy", message_ttl=30 * DAY, preview=harmless)
    assert swapped.json()["error"]["code"] == "stale_preview"
    assert project.row.policy == {}

    shown = change(project, message_ttl=30 * DAY)
    assert (shown["touched"], shown["deletes"]) == (2, {"messages": 1, "facts": 0, "episodes": 0})
    assert left_after(project, days=1) == ["pinned", "own", "new"]
    assert left_after(other, days=900) == ["elsewhere"]


def test_a_preview_that_promised_no_loss_does_not_cover_one(project):
    project.agent.say("Good morning")
    token = project.admin.post("/policy/preview", message_ttl=DAY)["preview"]
    with later(days=2):
        assert project.admin.send("PATCH", "/policy", message_ttl=DAY, preview=token).status_code == 409


def test_a_preview_needs_the_admin_scope_and_a_valid_patch(project):
    assert project.agent.send("POST", "/policy/preview", message_ttl=DAY).status_code == 403
    assert (
        project.admin.send("POST", "/policy/preview", message_ttl=0).json()["error"]["field"] == "message_ttl"
    )


def test_a_legal_hold_keeps_what_a_new_period_ends(project):
    with later(days=-100):
        project.agent.say("old")
    erasure.hold(project.system(), "ida", held=True)
    change(project, message_ttl=DAY)
    assert left_after(project, days=1) == ["old"]
    erasure.hold(project.system(), "ida", held=False)
    assert left_after(project, days=1) == []


def test_a_person_whose_key_is_lost_does_not_stop_a_change_of_period(project):
    project.agent.say("Weather?", {**CALL, "content": "Let me look."}, RESULT, user_id="omar")
    project.agent.close("omar")
    project.agent.say("Good morning")
    omar = people.get_or_404(project.system(), "omar")
    vault.destroy(project.row.id, omar.id)
    job_id = project.admin.patch("/policy", message_ttl=30 * DAY)["job_id"]
    settle()
    assert project.admin.get(f"/jobs/{job_id}")["status"] == "done"
    assert lives(project) == [30]
    assert omar.memories.get(role="user").expires_at


def test_tool_traffic_follows_its_own_period_and_a_pin(project):
    project.admin.patch("/policy", tool_ttl=2 * DAY)
    result = project.agent.say("Weather?", CALL, RESULT)["messages"][2]
    project.agent.close()
    change(project, message_ttl=30 * DAY)
    assert lives(project) == [30, 2, 2]
    change(project, tool_ttl=9 * DAY)
    assert lives(project) == [30, 9, 9]
    project.agent.patch(f"/messages/{result['id']}", pinned=True)
    assert lives(project) == [30, 30, None]
    project.agent.patch(f"/messages/{result['id']}", pinned=False)
    assert lives(project) == [30, 9, 9]


def test_kept_tool_traffic_follows_the_period_of_messages(project):
    project.agent.say("Weather?", CALL, RESULT, keep_tool_results=True)
    project.agent.close()
    assert lives(project) == [None] * 3
    with later(days=2):
        assert project.admin.post("/policy/preview", tool_ttl=60)["deletes"]["messages"] == 0
        assert project.admin.post("/policy/preview", message_ttl=DAY)["deletes"]["messages"] == 3
    change(project, message_ttl=30 * DAY, tool_ttl=2 * DAY)
    assert lives(project) == [30] * 3
    project.agent.say("And tomorrow?", CALL, RESULT)
    project.agent.close()
    assert lives(project) == [30, 30, 30, 30, 2, 2]


def test_what_was_said_while_paused_goes_whatever_the_period(project):
    project.admin.patch("/policy", message_ttl=DAY)
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    project.agent.say(user("off the record", pinned=True))
    project.admin.patch("/policy", message_ttl=None)
    project.agent.close()
    settle()
    assert not Memory.objects.exists()


def test_a_short_lived_message_gets_its_vector_once_it_is_kept(project):
    project.admin.patch("/policy", message_ttl=600)
    project.agent.say({"role": "assistant", "content": "The bees swarmed on Sunday."})
    assert IndexEntry.objects.get().embedder is None
    change(project, message_ttl=None)
    assert IndexEntry.objects.get().sealed_vector


def test_a_preview_counts_exactly_what_goes_for_any_mix_of_ages(project, monkeypatch):
    monkeypatch.setattr(lifespans, "_BATCH", 3)
    monkeypatch.setattr(lifespans, "_PEOPLE_A_TURN", 2)
    chance, ages = random.Random(16), []
    for number in range(40):
        age, kept = (
            chance.randrange(5, 400, 10),
            chance.choice([{}, {}, {"pinned": True}, {"ttl": 999 * DAY}]),
        )
        ages.append(0 if kept else age)
        with later(days=-age):
            turn = {"role": "assistant", "content": "ok", **kept}
            project.agent.say(turn, user_id=f"person-{number % 4}", session_id=str(number), wait=False)
    for days in (300, 350, 120, 20):
        going, ages = sum(age > days for age in ages), [age for age in ages if age < days]
        assert change(project, message_ttl=days * DAY)["deletes"]["messages"] == going
        assert Memory.objects.filter(kind="message").count() == len(ages)
