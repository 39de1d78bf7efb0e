import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import IntegrityError, transaction
from django.utils import timezone

from memoryhub.core import people, records
from memoryhub.core.models import Memory
from memoryhub.editing import edits
from memoryhub.facts import retractions, statements
from memoryhub.facts.statements import Statement


def on(month):
    return f"2026-{month:02}-01T12:00:00Z"


def values(agent, **query):
    return sorted(str(fact["value"]) for fact in agent.facts(**query))


def test_moving_away_and_back_supersedes_twice_and_as_of_answers(project):
    agent = project.agent
    written = [
        agent.state("city", city, occurred_at=on(n)) for city, n in [("Porto", 1), ("Ghent", 4), ("Porto", 7)]
    ]
    assert [fact["outcome"] for fact in written] == ["added", "superseded", "superseded"]
    assert values(agent) == ["Porto"]
    assert values(agent, as_of=on(5)) == ["Ghent"]
    assert values(agent, as_of="2025-01-01") == []
    history = agent.get(f"/facts/{written[-1]['id']}/history")["results"]
    assert [(fact["value"], fact["valid_to"]) for fact in history] == [
        ("Porto", on(4)),
        ("Ghent", on(7)),
        ("Porto", None),
    ]


def test_late_news_goes_straight_to_history(project):
    agent = project.agent
    agent.state("team_size", 35, occurred_at=on(6))
    assert agent.state("team_size", "12", occurred_at=on(2))["outcome"] == "archived"
    assert [fact["value"] for fact in agent.facts()] == [35]
    assert values(agent, as_of=on(3)) == ["12"]


def test_later_is_judged_against_the_latest_reinforcement(project):
    agent = project.agent
    first = agent.state("city", "Porto", occurred_at=on(1))
    again = agent.state("city", " porto ", occurred_at=on(7))
    assert (again["outcome"], again["id"], again["value"]) == ("reinforced", first["id"], "Porto")
    assert agent.state("city", "Ghent", occurred_at=on(4))["outcome"] == "archived"
    assert [fact["id"] for fact in agent.facts()] == [first["id"]]
    assert [values(agent, as_of=on(n)) for n in (2, 5, 8)] == [["Porto"], ["Ghent"], ["Porto"]]


def test_equal_times_go_by_arrival(project):
    project.agent.state("city", "Porto", occurred_at=on(1))
    assert project.agent.state("city", "Ghent", occurred_at=on(1))["outcome"] == "superseded"
    assert values(project.agent) == ["Ghent"]


def test_other_contexts_people_and_many_valued_keys_hold_together(project):
    agent = project.agent
    written = [
        agent.state("editor", "Vim"),
        agent.state("editor", "Zed", context="project A"),
        agent.state("editor", "Emacs", about="my sister"),
        agent.state("language", "Dutch"),
        agent.state("language", "Welsh"),
        agent.state("shelf", "top", multi=True),
        agent.state("shelf", "low", multi=True),
    ]
    assert {fact["outcome"] for fact in written} == {"added"}
    assert agent.state("shelf", "top")["outcome"] == "reinforced"
    assert len(agent.facts()) == 7


def test_a_guess_waits_for_confirmation_and_never_replaces_what_was_stated(project):
    agent = project.agent
    agent.state("city", "Porto", occurred_at=on(1))
    guess = agent.state("city", "Ghent", origin="inferred")
    assert (guess["outcome"], values(agent), values(agent, status="pending")) == (
        "pending",
        ["Porto"],
        ["Ghent"],
    )
    assert agent.state("city", "Ghent", origin="inferred")["id"] == guess["id"]
    assert agent.post(f"/facts/{guess['id']}/confirm", accept=True)["origin"] == "stated"
    assert (values(agent), values(agent, status="pending")) == (["Ghent"], [])


def test_a_pending_fact_can_be_turned_down_or_kept_in_its_own_context(project):
    agent = project.agent
    agent.state("city", "Porto")
    wrong, summer = (agent.state("city", city, origin="inferred") for city in ("Ghent", "Faro"))
    assert agent.post(f"/facts/{wrong['id']}/confirm", accept=False)["deleted"]
    agent.post(f"/facts/{summer['id']}/confirm", accept=True, context="in summer")
    assert {(fact["value"], fact["context"]) for fact in agent.facts()} == {
        ("Porto", None),
        ("Faro", "in summer"),
    }


def test_a_stated_fact_replaces_a_guess_whatever_the_dates(project):
    project.agent.state("city", "Ghent", origin="inferred", occurred_at=on(6))
    assert project.agent.state("city", "Porto", occurred_at=on(2))["outcome"] == "superseded"
    assert values(project.agent) == ["Porto"]


def test_a_fact_dated_in_the_future_becomes_current_on_its_date(project):
    agent, moving = project.agent, timezone.now() + timedelta(days=10)
    agent.state("city", "Porto")
    assert agent.state("city", "Ghent", occurred_at=moving.isoformat())["status"] == "future"
    assert values(agent) == ["Porto"]
    with time_machine.travel(moving + timedelta(seconds=1)):
        assert values(agent) == ["Ghent"]


def test_an_expired_fact_is_invisible_takes_no_part_and_revives_nothing(project):
    agent = project.agent
    agent.state("city", "Porto", occurred_at=on(1))
    brief = agent.state("city", "Ghent", ttl=60, occurred_at=on(6))
    with time_machine.travel(timezone.now() + timedelta(seconds=61)):
        assert values(agent) == []
        assert agent.send("GET", f"/facts/{brief['id']}").status_code == 404
        assert agent.state("city", "Faro", occurred_at=on(9))["outcome"] == "added"
        assert values(agent, as_of=on(7)) == []


def test_a_patch_keeps_the_id_and_unnamed_fields_and_leaves_history(project):
    agent = project.agent
    fact = agent.state("city", "Porto", metadata={"from": "form"}, agent_id="shop", ttl=9000, context="home")
    changed = agent.patch(f"/facts/{fact['id']}", value="Ghent", version=1)
    kept = ("id", "metadata", "agent_id", "expires_at", "context")
    assert [changed[name] for name in kept] == [fact[name] for name in kept]
    assert (changed["value"], changed["version"]) == ("Ghent", 2)
    assert [each["value"] for each in agent.get(f"/facts/{fact['id']}/history")["results"]] == [
        "Porto",
        "Ghent",
    ]
    assert agent.send("PATCH", f"/facts/{fact['id']}", value="Faro", version=1).status_code == 409
    assert agent.send("PATCH", f"/facts/{fact['id']}", user_id="omar").json()["error"]["field"] == "user_id"
    assert agent.state("city", "Ghent", context="home")["id"] == fact["id"]


def test_a_patch_into_another_slot_supersedes_what_is_there(project):
    agent = project.agent
    agent.state("city", "Porto")
    other = agent.state("hometown", "Ghent")
    agent.patch(f"/facts/{other['id']}", key="city")
    assert [(fact["id"], fact["key"]) for fact in agent.facts()] == [(other["id"], "city")]


def test_an_archived_fact_can_be_restored(project):
    fact = project.agent.state("city", "Porto")
    project.agent.post(f"/facts/{fact['id']}/archive")
    assert (values(project.agent), values(project.agent, status="archived")) == ([], ["Porto"])
    assert project.agent.post(f"/facts/{fact['id']}/restore")["status"] == "current"


def test_what_is_extracted_waits_behind_the_persons_own_correction(project):
    fact = project.agent.state("city", "Porto")
    edits.edit(project.person(), fact["id"], edits.FactPatch(value="Faro"))
    sent = project.agent.say("Ghent, these days", wait=False)["messages"][0]
    with people.lock(project.system(), "ida") as subject:
        (source,) = records.load(subject, subject.memories.filter(id=sent["id"]))
        statement = Statement("city", "Ghent", source=source, quote="Ghent, these days")
        assert statements.state(subject, statement).outcome == "pending"
        assert statements.state(subject, statement) is None
    assert values(project.agent) == ["Faro"]


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_the_same_statements_gives_the_same_facts(project, seed):
    chance = random.Random(seed)
    days = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in chance.sample(range(300), 12)]
    said = [
        (chance.choice(["city", "language"]), chance.choice("ABC"), day, chance.random() < 0.25)
        for day in days
    ]

    def timeline(user_id):
        with people.lock(project.system(), user_id, create=True) as subject:
            for key, value, day, retracted in chance.sample(said, len(said)):
                if retracted:
                    retractions.retract(subject, key, value, at=day)
                else:
                    statements.state(subject, Statement(key, value, occurred_at=day))
        held = (project.agent.facts(user_id, as_of=day.isoformat()) for day in sorted(days)[2::3])
        return [sorted((fact["key"], fact["value"]) for fact in facts) for facts in held]

    first = timeline("ida")
    assert any(first)
    assert timeline("omar") == timeline("mei") == first


def test_the_database_itself_refuses_two_current_facts_in_a_slot(project):
    project.agent.state("city", "Porto", occurred_at=on(1))
    project.agent.state("city", "Ghent", occurred_at=on(2))
    with pytest.raises(IntegrityError), transaction.atomic():
        Memory.objects.update(valid_to=None)


def test_parallel_writes_for_a_new_person_leave_one_current_fact(live_project):
    def write(month):
        return live_project.agent.state("city", f"Town {month}", occurred_at=on(month))

    with ThreadPoolExecutor(8) as pool:
        written = list(pool.map(write, range(1, 12)))
    assert values(live_project.agent) == ["Town 11"]
    history = live_project.agent.get(f"/facts/{written[0]['id']}/history")["results"]
    assert [fact["value"] for fact in history] == [f"Town {month}" for month in range(1, 12)]


def test_facts_page_and_filter(project):
    agent = project.agent
    for floor in range(7):
        agent.state(
            f"room_{floor}", "free", metadata={"floor": floor}, agent_id="desk" if floor % 2 else None
        )
    page = agent.get(
        "/facts", user_id="ida", limit=2, filters=json.dumps({"metadata": {"floor": {"gte": 2}}})
    )
    seen = page["results"]
    while page["next"]:
        page = agent.client.get(page["next"]).json()
        seen += page["results"]
    assert [fact["metadata"]["floor"] for fact in seen] == [2, 3, 4, 5, 6]
    assert len(agent.facts(filters='{"agent_id": "desk"}')) == 3


def test_a_guess_that_an_agent_rewords_stays_a_guess(project):
    agent = project.agent
    guess = agent.state("drink", "tea", origin="inferred", confidence=0.7)
    changed = agent.patch(f"/facts/{guess['id']}", value="green tea")
    kept = ("id", "origin", "channel", "confidence", "status")
    assert [changed[name] for name in kept] == [guess[name] for name in kept]
    agent.state("beverage", "cocoa")
    assert agent.patch(f"/facts/{guess['id']}", key="beverage")["status"] == "pending"
    assert values(agent) == ["cocoa"]


def test_a_guess_becomes_stated_by_its_origin_or_by_the_persons_correction(project):
    agent = project.agent
    one, other = (agent.state(key, "tea", origin="inferred") for key in ("drink", "gift"))
    stated = agent.patch(f"/facts/{one['id']}", origin="stated")
    assert (stated["origin"], stated["channel"], stated["confidence"]) == ("stated", "explicit", 1)
    assert agent.send("PATCH", f"/facts/{one['id']}", origin="inferred").json()["error"]["field"] == "origin"
    assert edits.edit(project.person(), other["id"], edits.FactPatch(value="jam")).row.origin == "stated"


def test_a_patch_of_occurred_at_moves_a_fact_in_its_timeline(project):
    agent = project.agent
    agent.state("city", "Porto", occurred_at=on(1))
    path = f"/facts/{agent.state('city', 'Ghent', occurred_at=on(4))['id']}"
    assert agent.patch(path, occurred_at=on(6))["valid_from"] == on(6)
    assert [values(agent, as_of=on(month)) for month in (5, 7)] == [["Porto"], ["Ghent"]]
    assert len(agent.get(f"{path}/history")["results"]) == 2
    assert agent.patch(path, value="Faro", occurred_at=on(3))["status"] == "current"
    assert [values(agent, as_of=on(month)) for month in (2, 5, 7)] == [["Porto"], ["Faro"], ["Faro"]]


def test_a_patch_of_multi_lets_another_value_hold_beside_it(project):
    agent = project.agent
    assert agent.patch(f"/facts/{agent.state('port', 'Hull')['id']}", multi=True)["multi"]
    assert agent.state("port", "Goole", multi=True)["outcome"] == "added"
    assert values(agent, as_of="") == ["Goole", "Hull"]
