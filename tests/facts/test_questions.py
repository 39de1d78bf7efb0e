"""Ask, don't guess."""

from datetime import UTC, datetime, timedelta

from memoryhub.core import disclosure, people
from memoryhub.core.paging import Paging
from memoryhub.facts import questions


def listed(caller, **query):
    return caller.get("/questions", user_id="ida", **query)["results"]


def confirm_list(caller, query, session_id="main"):
    return caller.post("/context", user_id="ida", session_id=session_id, query=query, max_tokens=1000)[
        "confirm"
    ]


def test_a_guess_against_a_stated_fact_becomes_a_question_that_one_call_answers(project):
    project.agent.state("city", "Leeds")
    project.agent.state("city", "York", origin="inferred")
    (question,) = listed(project.agent)
    assert (
        question["reason"] == "pending" and "Leeds" in question["question"] and "York" in question["question"]
    )
    project.agent.post(f"/facts/{question['fact_id']}/confirm", accept=True)
    assert [fact["value"] for fact in project.agent.facts()] == ["York"] and listed(project.agent) == []


def test_an_explicit_fact_at_its_floor_is_kept_and_asked_about(project, time_machine):
    project.agent.state("prefers", "plan B")
    project.agent.state("allergy", "peanuts")
    project.agent.state("editor", "Vim", pinned=True)
    time_machine.move_to(datetime.now(UTC) + timedelta(days=300))
    assert listed(project.agent) == []
    time_machine.move_to(datetime.now(UTC) + timedelta(days=60))
    (question,) = listed(project.agent)
    assert question["question"] == "Last I heard, you prefer plan B. Still the case?"
    assert project.agent.post(f"/facts/{question['fact_id']}/confirm", accept=True)["strength"] > 0.99
    assert listed(project.agent) == []


def test_a_hedged_statement_is_asked_about_in_the_persons_language(project):
    project.agent.say("我好像对猫毛过敏")
    (question,) = listed(project.agent)
    assert question["reason"] == "low_confidence" and "你对猫毛过敏" in question["question"]
    assert "you are allergic to 猫毛" in listed(project.agent, language="en")[0]["question"]


def test_a_reply_carries_two_relevant_questions_and_a_session_gets_none_twice(project):
    for sport in ("tennis", "squash", "padel"):
        project.agent.state("hobby", f"{sport} lessons", confidence=0.3)
    project.agent.say("Hello there")
    rounds = [confirm_list(project.agent, "hobby lessons") for _ in range(3)]
    assert [len(each) for each in rounds] == [2, 1, 0]
    assert len({question["fact_id"] for each in rounds for question in each}) == 3
    assert len(confirm_list(project.agent, "hobby lessons", "another")) == 2


def test_only_a_request_to_forget_is_asked_whatever_the_subject(project):
    project.agent.state("car", "Saab", confidence=0.3)
    project.agent.say("I live in Leeds.", "Forget that I live in Leeds.")
    subject = people.get_or_404(project.system(), "ida")
    reader = disclosure.outside_reader(subject)
    assert [each.reason for each in questions.pick(subject, reader, None, [])] == ["forget"]


def test_questions_follow_clearance_and_mention_rules_but_the_person_sees_all(project):
    project.admin.state("phone", "13912340987", confidence=0.3)
    project.admin.state("health_condition", "diabetes", confidence=0.3)
    project.admin.state("employer", "Halden", confidence=0.3, mention="never")
    page = project.agent.get("/questions", user_id="ida")
    (question,) = page["results"]
    assert "139****0987" in question["question"] and page["withheld"] == 1
    assert len(questions.listing(project.person(), None, Paging()).items) == 3
