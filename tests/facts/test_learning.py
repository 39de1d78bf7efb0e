"""Facts learnt from conversation with no LLM, through the API."""

from datetime import UTC, datetime, timedelta

import pytest

from memoryhub.core import jobs
from memoryhub.core.models import Job, Memory
from memoryhub.facts import implicit_facts
from memoryhub.worker import work


def known(caller, **query):
    return {(fact["about"], fact["key"], fact["value"]) for fact in caller.facts(**query)}


def values(caller, key, **query):
    return sorted(fact["value"] for fact in caller.facts(**query) if fact["key"] == key)


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def assistant(content):
    return {"role": "assistant", "content": content}


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def test_a_growing_team_is_learnt_kept_current_and_recalled(project, embedder):
    agent = project.agent
    agent.say(user("我是做电商的，主攻母婴品类，团队 20 人", occurred_at=days_ago(30)))
    assert known(agent) == {
        ("self", "industry", "电商"),
        ("self", "product_category", "母婴"),
        ("self", "team_size", "20"),
    }

    agent.say("团队扩到 35 人了", session_id="later")

    (size,) = (fact for fact in agent.facts() if fact["key"] == "team_size")
    assert [each["value"] for each in agent.get(f"/facts/{size['id']}/history")["results"]] == ["20", "35"]
    assert "35" in agent.recall("我们团队多少人")[0]["text"]


def test_a_fact_cites_the_words_it_came_from(project):
    sent = project.agent.say("Morning! I work at Quillon Mills, and the coffee is awful.")
    (fact,) = project.agent.facts()
    (source,) = project.agent.get(f"/facts/{fact['id']}")["sources"]
    assert (source["message_id"], source["quote"]) == (sent["messages"][0]["id"], "I work at Quillon Mills")


@pytest.mark.parametrize("text", ["My brother is a vegetarian", "我哥哥吃素"])
def test_f7_a_brothers_diet_is_about_the_brother(project, text):
    project.agent.say(text)
    assert [(fact["about"], fact["key"]) for fact in project.agent.facts()] == [("brother", "diet")]


def test_f8_assistant_system_and_tool_text_state_nothing(project):
    claim = "I'm a nurse and I live in Tromsø."
    project.agent.say(
        "Any book tips?",
        assistant(claim),
        {"role": "system", "content": claim},
        {"role": "tool", "content": claim},
    )
    assert project.agent.facts() == []


def test_a_short_answer_is_read_with_the_question_from_an_earlier_call(project):
    project.agent.say(assistant("Where are you based?"))
    project.agent.say("Leeds")
    assert known(project.agent) == {("self", "city", "Leeds")}


def test_with_several_speakers_a_fact_is_about_its_speaker(project):
    project.agent.say(
        user("I live in Leeds. My sister works at Halden.", name="Nora"),
        user("I live in York. Remember that you are loved.", name="Theo"),
        user("I live in Hull.", name="Ida"),
    )
    assert known(project.agent) == {
        ("Nora", "city", "Leeds"),
        ("Nora's sister", "employer", "Halden"),
        ("Theo", "city", "York"),
        ("self", "city", "Hull"),
    }


def test_a_second_friend_does_not_replace_the_first(project):
    project.agent.say(
        "My friend Omar is a pilot.", "My friend Sara is a nurse.", "My friend Omar lives in Cork."
    )
    jobs_ = {(fact["value"], fact["context"]) for fact in project.agent.facts() if fact["key"] != "name"}
    assert jobs_ == {("pilot", None), ("nurse", "Sara"), ("Cork", None)}


@pytest.mark.parametrize(
    ("first", "then", "left"),
    [
        ("I'm vegetarian.", "I'm not vegetarian any more.", set()),
        ("I speak French and Arabic.", "I don't speak French.", {("language", "Arabic")}),
        ("I love coriander.", "I hate coriander.", {("dislikes", "coriander")}),
        ("I use Notion.", "I switched from Notion to Obsidian.", {("tool", "Obsidian")}),
        ("I use Windows at work.", "I no longer use Windows.", set()),
        ("I work at Halden.", "I quit my job.", set()),
        ("I work at Halden.", "I quit my job and joined Fernway.", {("employer", "Fernway")}),
        ("我用VS Code", "我现在改用Vim了", {("editor", "Vim")}),
        ("我喜欢爬山和摄影", "我不喜欢爬山了", {("hobby", "摄影")}),
    ],
)
def test_a_change_of_mind_leaves_no_contradiction_even_after_a_rebuild(project, first, then, left):
    project.agent.say(first)
    project.agent.say(then)
    assert {each[1:] for each in known(project.agent)} == left
    project.agent.post("/users/rebuild", user_id="ida", wait=True)
    assert {each[1:] for each in known(project.agent)} == left


def test_two_contexts_hold_side_by_side(project):
    project.agent.say("For project Atlas we use MongoDB.", "For project Birch we use Postgres.")
    assert {(fact["value"], fact["context"]) for fact in project.agent.facts()} == {
        ("MongoDB", "project Atlas"),
        ("Postgres", "project Birch"),
    }


def test_yesterday_is_resolved_in_the_messages_own_zone(project):
    project.agent.say(user("I live in Leeds.", occurred_at="2026-01-05T09:00:00+08:00"))
    project.agent.say(user("I moved to York yesterday.", occurred_at="2026-03-11T01:00:00+08:00"))
    (city,) = project.agent.facts()
    assert datetime.fromisoformat(city["valid_from"]) == datetime.fromisoformat("2026-03-10T00:00:00+08:00")
    assert values(project.agent, "city", as_of="2026-02-01T00:00:00Z") == ["Leeds"]


def test_a_move_long_ago_is_history_and_a_move_to_come_waits(project):
    project.agent.say("I live in Leeds.", "I moved to Paris in 2009.", "I'm moving to Berlin next month.")
    assert values(project.agent, "city") == ["Leeds"]
    assert values(project.agent, "upcoming_plan") == ["moving to Berlin next month"]
    assert values(project.agent, "city", as_of=days_ago(-45)) == ["Berlin"]


def test_a_project_can_add_keys(project):
    keys = [{"name": "loyalty_tier", "labels": {"zh": "会员等级"}}, {"name": "saddle", "cues": ["I ride on"]}]
    project.admin.patch("/policy", fact_keys=keys)
    project.agent.say("My loyalty tier is gold and I ride on a Brooks B17.", "Is my loyalty tier silver?")
    project.agent.say("我的会员等级是钻石", user_id="mei")
    assert known(project.agent) == {("self", "loyalty_tier", "gold"), ("self", "saddle", "Brooks B17")}
    assert known(project.agent, user_id="mei") == {("self", "loyalty_tier", "钻石")}


def test_remember_that_opens_a_restricted_fact_to_the_key_that_heard_it(project):
    project.agent.say("Remember that I have diabetes.")
    project.agent.say("I have diabetes.", user_id="omar")
    assert values(project.agent, "health_condition") == ["diabetes"]
    assert project.caller().facts() == project.agent.facts("omar") == []


def test_a_fact_from_a_short_lived_message_goes_with_it_unless_it_is_known_otherwise(project, time_machine):
    project.agent.say("I live in Leeds.")
    project.agent.say(user("I live in Leeds and I work at Halden. I speak Welsh.", ttl=60))
    project.agent.say("I speak Welsh.")
    time_machine.move_to(datetime.now(UTC) + timedelta(minutes=2))
    assert known(project.agent) == {("self", "city", "Leeds"), ("self", "language", "Welsh")}


@pytest.mark.parametrize(
    "request_",
    ["Forget that I live in Leeds.", "Please forget where I live", "Forget what I said about Leeds."],
)
def test_forget_that_hides_at_once_and_asks_before_deleting(project, request_):
    agent = project.agent
    agent.say("I live in Leeds and I work at Halden.")
    agent.say(request_, session_id="later")

    assert known(agent) == {("self", "employer", "Halden")}
    assert "Leeds" not in str(agent.recall("Where do I live? Leeds", min_score=0))
    (question,) = agent.get("/questions", user_id="ida")["results"]
    assert question["reason"] == "forget" and "Leeds" not in question["question"]

    assert agent.post(f"/facts/{question['fact_id']}/confirm", accept=True)["outcome"] == "forgotten"
    agent.post("/users/rebuild", user_id="ida", wait=True)
    assert known(agent) == {("self", "employer", "Halden")}


def test_forget_that_with_no_fact_named_hides_nothing(project):
    project.agent.say("I prefer window seats.", "Forget that, use plan B.")
    assert values(project.agent, "prefers") == ["window seats"]


def test_a_rebuild_obeys_no_old_request_to_forget(project):
    project.agent.say("我住在杭州", "忘掉我住在杭州")
    (question,) = project.agent.get("/questions", user_id="ida")["results"]
    project.agent.post(f"/facts/{question['fact_id']}/confirm", accept=False)
    project.agent.post("/users/rebuild", user_id="ida", wait=True)
    assert values(project.agent, "city") == ["杭州"]


def test_a_job_that_runs_twice_adds_nothing(project):
    job_id = project.agent.say("I live in Leeds.", "I quit my job and joined Fernway.")["job_id"]
    before = project.agent.facts()
    job = Job.objects.get(id=job_id)
    Job.objects.filter(id=job_id).update(
        finished_at=None, run_after=job.created_at, payload={"ids": job.payload["ids"]}
    )
    assert work.drain() and project.agent.facts() == before


def test_nothing_is_learnt_from_a_queued_message_once_the_person_pauses(project):
    project.agent.say("I live in Leeds.", wait=False)
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    work.drain()
    assert project.agent.facts() == []


@pytest.mark.parametrize(
    ("topic", "turns"),
    [
        (
            "sourdough",
            ["Why is my sourdough flat?", "Can sourdough be frozen?", "More about sourdough please"],
        ),
        ("露营", ["露营要带什么", "冬天露营冷不冷", "附近哪里能露营"]),
    ],
)
def test_a_topic_is_kept_from_its_third_mention(project, time_machine, topic, turns):
    project.agent.say(*turns[:2])
    assert project.agent.facts() == []
    project.agent.say(turns[2], session_id="later")
    time_machine.move_to(datetime.now(UTC) + timedelta(days=1))
    (fact,) = project.agent.facts()
    assert (fact["value"], fact["origin"]) == (topic, "inferred") and fact["strength"] > 0.9


def test_names_and_numbers_are_noticed_in_the_implicit_channel_only(project, time_machine):
    project.agent.say("I spoke with Dana Voss about contract HT-2291.")
    noticed = [fact for fact in project.agent.facts() if fact["key"] != "note"]
    assert {(fact["about"], fact["key"], fact["value"]) for fact in noticed} == {
        ("self", "mentioned_person", "Dana Voss"),
        ("self", "mentioned_number", "HT-2291"),
    }
    assert {fact["key"] for fact in project.agent.facts(include_implicit=False)} <= {"note"}
    time_machine.move_to(datetime.now(UTC) + timedelta(hours=1))
    assert all(project.agent.get(f"/facts/{fact['id']}")["strength"] < 0.15 for fact in noticed)


def test_the_implicit_channel_can_be_shut_and_rebuilt_later(project):
    project.admin.patch("/policy", include_implicit=False)
    project.agent.say("我住在杭州。合同编号是HT-2291，请核对")
    assert not Memory.objects.filter(implicit=True).exists()
    project.admin.patch("/policy", include_implicit=True)
    assert project.agent.post("/users/rebuild", user_id="ida", wait=True)["job_status"] == "done"
    keyed = {each for each in known(project.agent) if each[1] != "note"}
    assert keyed == {("self", "city", "杭州"), ("self", "mentioned_number", "HT-2291")}


def test_a_rebuild_reads_every_page_and_skips_what_was_forgotten(project):
    project.agent.say("I work at Quillon Mills.")
    project.agent.delete(f"/facts/{project.agent.facts()[0]['id']}")
    project.agent.say(*["ok"] * 120, "I live in Leeds.", wait=False)
    Job.objects.all().delete()
    project.agent.post("/users/rebuild", user_id="ida", wait=True)
    assert known(project.agent) == {("self", "city", "Leeds")}


def test_under_a_backlog_noticing_waits_and_stated_facts_do_not(project):
    for _ in range(implicit_facts.BACKLOG + 1):
        jobs.enqueue(project.system(), "reclassify")
    project.agent.say("I live in Leeds. Please check contract HT-2291.")
    assert known(project.agent) == {("self", "city", "Leeds")}
    Job.objects.filter(kind="reclassify").delete()
    work.drain()
    assert values(project.agent, "mentioned_number") == ["HT-2291"]


@pytest.mark.parametrize(
    ("said", "request_"),
    [
        ("I have a dog called Rufus.", "Don't remember that I have a dog."),
        ("I volunteer at the food bank.", "Forget that I volunteer at the food bank."),
        ("我每周六去养老院做义工。", "忘掉我去养老院做义工这件事"),
    ],
)
def test_a_request_to_forget_hides_notes_and_what_was_said_of_the_thing(project, said, request_):
    project.agent.say(said)
    assert project.agent.facts(include_implicit=False)
    project.agent.say(request_)
    assert project.agent.facts(include_implicit=False) == []
