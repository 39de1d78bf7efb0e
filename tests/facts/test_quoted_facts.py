"""Facts that quote the person, and plans, as replies, edits, forgetting and exports treat them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from memoryhub.core.models import Memory
from memoryhub.editing import review
from memoryhub.worker import work
from support.fixtures.portal import visitor
from support.fixtures.quoted import learn, say
from tests.imports.exports import as_json, upload
from tests.sync.replicas import Replica, setting

LAPTOPS = "I don't like laptops with touchscreens"


def text_of(project, fact):
    return project.agent.get(f"/facts/{fact}")["text"]


def exported(project, user_id="ida"):
    return project.admin.post("/users/export", user_id=user_id)


def stored(project, fact):
    return next(each for each in exported(project)["facts"] if each["id"] == fact)


@pytest.mark.parametrize(
    ("words", "at", "date"),
    [
        ("I fly to Lisbon tomorrow", "2026-03-02T23:30:00-08:00", "tomorrow = 2026-03-03"),
        ("我明天飞里斯本", "2026-03-02T01:30:00+08:00", "明天 = 2026-03-03"),
    ],
)
def test_a_plan_is_dated_by_the_speakers_clock_until_it_has_passed(project, time_machine, words, at, date):
    time_machine.move_to(datetime.fromisoformat(at) + timedelta(hours=1))
    end = datetime.fromisoformat(at) + timedelta(days=2)
    fact = learn(project, words, at=at, plan="upcoming", until=end, confidence=0.6, origin="inferred")
    (listed,) = project.agent.facts()
    assert date in listed["text"]
    assert (listed["plan_state"], listed["status"]) == ("upcoming", "current")
    found = project.agent.recall(words, kinds=["fact"])[0]
    assert (found["text"], found["fact"]["plan_state"]) == (listed["text"], "upcoming")
    feed = project.agent.get("/sync", user_id="ida")
    assert listed["text"] in [each["text"] for each in feed["changes"]]
    ida = visitor(project)
    assert date in ida.read("/me/check")
    assert "Coming up" in ida.read("/me/")
    assert words not in ida.read("/me/", show="past_plans")

    time_machine.move_to(end + timedelta(hours=1))
    assert project.agent.get(f"/facts/{fact}")["plan_state"] == "past"
    (gone,) = project.agent.get("/sync", user_id="ida", cursor=feed["cursor"])["changes"]
    assert (gone["id"], gone["deleted"]) == (fact, True)
    page = visitor(project).read("/me/", show="past_plans")
    assert words in page
    assert "Date has passed" in page


def test_only_the_same_words_said_again_move_a_date(project):
    fact = learn(project, "the report is due tomorrow", "deadline", "report", at="2026-03-02T09:00:00+00:00")
    learn(project, "the report is due today", "deadline", "report", at="2026-03-03T09:00:00+00:00")
    assert "tomorrow = 2026-03-03" in text_of(project, fact)
    learn(project, "the report is due tomorrow", "deadline", "report", at="2026-03-09T09:00:00+00:00")
    assert "tomorrow = 2026-03-10" in text_of(project, fact)


def test_a_birthday_gets_no_year_and_is_no_plan(project):
    fact = project.agent.state("birthday", "5 May")
    assert (fact["text"], fact["plan_state"]) == ("The user's birthday is 5 May.", None)


@pytest.mark.parametrize(
    ("change", "quotes"),
    [
        ({"value": "tablets"}, False),
        ({"key": "likes"}, False),
        ({"about": "daughter"}, False),
        ({"value": "laptops", "pinned": True}, True),
        ({"context": "at work"}, True),
    ],
)
def test_an_edit_of_what_a_fact_says_drops_its_clause(project, change, quotes):
    fact = learn(project, LAPTOPS, "dislikes", "laptops")
    assert ("touchscreens" in project.agent.patch(f"/facts/{fact}", **change)["text"]) == quotes
    assert ("touchscreens" in stored(project, fact).get("clause", "")) == quotes


def test_a_note_quotes_what_the_portal_or_a_device_corrects_it_to(project):
    fact, ida = learn(project, LAPTOPS), visitor(project)
    assert "touchscreens" in ida.get(f"/me/memories/{fact}/correct").text
    ida.do(f"/me/memories/{fact}/correct", target=fact, version=1, value="I like small laptops")
    assert text_of(project, fact) == "The user said: “I like small laptops”"
    Replica(project.agent, "phone").edit(project.agent.get(f"/facts/{fact}"), setting(value="I like tablets"))
    assert text_of(project, fact) == "The user said: “I like tablets”"


def test_a_corrected_plan_keeps_its_date_unless_it_names_another(project, time_machine):
    time_machine.move_to(datetime(2026, 3, 2, 9, tzinfo=UTC))
    end = datetime(2026, 3, 4, tzinfo=UTC)
    fact = learn(project, "I fly to Rome tomorrow", plan="upcoming", until=end)
    time_machine.move_to(datetime(2026, 3, 3, 9, tzinfo=UTC))
    edited = project.agent.patch(f"/facts/{fact}", value="I fly to Milan tomorrow")
    assert "tomorrow = 2026-03-03" in edited["text"]
    assert Memory.objects.get(id=fact).lapses_at == end
    project.agent.patch(f"/facts/{fact}", value="I fly to Milan on 20 March")
    assert Memory.objects.get(id=fact).lapses_at == datetime(2026, 3, 21, tzinfo=UTC)
    states = [each["plan_state"] for each in project.agent.get(f"/facts/{fact}/history")["results"]]
    assert states == ["changed", "changed", "upcoming"]


def test_a_clause_is_masked_and_redacted_wherever_its_value_is(project):
    source = say(project, "Send it over.")
    fact = learn(project, "try me on 55501234 after six", "phone", "55501234", source=source)
    reply = project.agent.get(f"/facts/{fact}")
    assert "55501234" not in json.dumps(reply)
    assert "after six" in reply["text"]
    review.redact(project.staff("reviewer"), fact)
    assert "55501234" not in json.dumps(stored(project, fact))


@pytest.mark.parametrize(
    ("words", "city", "employer"),
    [
        ("I live in Leeds and work at Quillon", "Leeds", "Quillon"),
        ("我住在苏州，在青禾科技上班", "苏州", "青禾科技"),
    ],
)
def test_hiding_or_forgetting_a_fact_reaches_the_clause_of_its_sibling(project, words, city, employer):
    source = say(project, words)
    home = learn(project, words, "city", city, source=source)
    job = learn(project, words, "employer", employer, source=source)
    project.agent.patch(f"/facts/{home}", context="weekdays")
    project.agent.patch(f"/facts/{job}", mention="never")
    assert employer not in text_of(project, home)
    assert city in text_of(project, home)
    project.admin.delete(f"/facts/{job}")
    assert employer not in json.dumps(exported(project), ensure_ascii=False)
    assert city in text_of(project, home)


@pytest.mark.parametrize("method", ["DELETE", "PATCH"])
def test_a_clause_goes_with_the_message_that_said_it(project, method):
    first = say(project, "I avoid laptops since Bob broke mine")
    fact = learn(project, "I avoid laptops since Bob broke mine", "dislikes", "laptops", source=first)
    learn(project, LAPTOPS, "dislikes", "laptops")
    project.agent.call(method, f"/messages/{first.id}", **({"content": "Hello"} if method == "PATCH" else {}))
    assert text_of(project, fact) == f"The user said: “{LAPTOPS}”"


@pytest.mark.parametrize("is_contested", [False, True])
def test_an_import_keeps_the_clause_the_plan_and_its_end(project, is_contested):
    end = (datetime.now(UTC) + timedelta(days=3)).replace(microsecond=0)
    if is_contested:
        project.agent.state("city", "Ghent", user_id="ben", occurred_at="2020-01-01T00:00:00Z")
    fact = learn(project, "I am in Rome until tomorrow", "city", "Rome", plan="upcoming", until=end)
    learn(project, LAPTOPS)
    assert upload(project.admin, as_json(exported(project)), user_id="ben").status_code == 202
    work.drain()
    theirs = {each["key"]: each for each in project.agent.facts("ben")}
    own = project.agent.get(f"/facts/{fact}")
    assert all(theirs["city"][name] == own[name] for name in ("text", "plan_state", "valid_to"))
    assert Memory.objects.get(id=theirs["city"]["id"]).lapses_at == end
    assert f"Preferences You said: “{LAPTOPS}”" in visitor(project, "ben").read("/me/")
