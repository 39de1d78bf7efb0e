"""Only a certain secret is destroyed. A doubtful one is kept, and masked for all but its own conversation."""

import json

import pytest

CODE = """def check(raw):
    password = hashlib.sha256(raw).hexdigest()
    return find("pw='" + password + "'")
"""
DOUBTFUL = "I set DB_PASSWORD=sunshine and the build still fails"
MASKED = "I set DB_PASSWORD=******** and the build still fails"


def contents(caller):
    return [message["content"] for message in caller.messages()]


def test_code_about_passwords_is_ordinary_text(project):
    (message,) = project.agent.say(CODE)["messages"]
    project.agent.close()
    assert (message["sensitivity"], contents(project.caller())) == (1, [CODE])


def test_a_doubtful_secret_is_whole_in_its_own_conversation_and_masked_elsewhere(project):
    project.agent.say(DOUBTFUL, "My password is Maple-Otter-62")
    context = project.agent.post("/context", user_id="ida", session_id="main", max_tokens=2000)
    assert [turn["content"] for turn in context["messages"]] == [DOUBTFUL, "My password is ********"]
    assert contents(project.caller(clearance=2))[0] == MASKED
    project.agent.close()
    assert contents(project.agent)[0] == MASKED
    assert contents(project.admin) == [DOUBTFUL, "My password is ********"]
    assert DOUBTFUL in json.dumps(project.admin.post("/users/export", user_id="ida"))


def test_the_rest_of_its_message_is_used_as_usual_and_the_value_is_in_nothing_made_from_it(project):
    (message,) = project.agent.say(DOUBTFUL, "Remember that my wifi password is moonbeam")["messages"][:1]
    project.agent.close()
    assert project.agent.get(f"/messages/{message['id']}")["mention"] == "silent"
    assert project.agent.recall("build fails", kinds=["message"])[0]["text"] == MASKED
    later = project.agent.post(
        "/context", user_id="ida", session_id="next", max_tokens=2000, query="wifi password, and the build"
    )
    everything = json.dumps([later, project.agent.facts(), project.agent.get("/episodes", user_id="ida")])
    assert "build" in everything
    assert "sunshine" not in everything
    assert "moonbeam" not in everything


def test_a_declared_level_still_covers_the_whole_message(project):
    project.agent.say({"role": "user", "content": DOUBTFUL, "sensitivity": 2})
    assert (contents(project.caller()), contents(project.caller(clearance=2))) == ([], [MASKED])


def test_a_project_that_rejects_passwords_takes_a_doubtful_one_and_may_choose_to_destroy_it(project):
    project.admin.patch("/policy", categories={"password": {"action": "reject"}})
    project.agent.say(DOUBTFUL)
    project.admin.patch("/policy", categories={"possible_secret": {"action": "redact"}})
    project.agent.say(DOUBTFUL, user_id="omar", wait=False)
    assert contents(project.admin) == [DOUBTFUL]
    assert project.admin.messages(user_id="omar")[0]["content"] == MASKED


@pytest.mark.parametrize(
    ("first", "then", "kept"),
    [
        ("My password is 100000", "The flat costs 100000", "The flat costs 100000"),
        ("My password is 482913", "Noted: 482913.", "Noted: ********."),
        (
            "I forgot my password, my laptop is Latitude7420",
            "Restart the Latitude7420",
            "Restart the Latitude7420",
        ),
    ],
)
def test_an_echo_is_destroyed_only_if_it_is_surely_the_secret(project, first, then, kept):
    project.agent.say(first, then, wait=False)
    assert contents(project.admin)[1] == kept
    assert "********" in contents(project.caller())[1]


def test_a_longer_number_that_holds_a_pin_is_left_alone(project):
    project.agent.say("My password is 482913", "Order 74829130 is late", wait=False)
    assert contents(project.caller())[1] == "Order 74829130 is late"


@pytest.mark.parametrize(
    ("question", "kept"),
    [
        ("Please enter your password.", "********"),
        ("请问您的密码是多少？", "********"),
        ("Which error do you get for the password?", "E10427"),
        ("Is it the laptop that refuses your password?", "E10427"),
    ],
)
def test_a_bare_answer_is_destroyed_only_if_the_question_asked_for_the_secret(project, question, kept):
    project.agent.say({"role": "assistant", "content": question}, "E10427", wait=False)
    assert (contents(project.admin)[1], contents(project.caller())[1]) == (kept, "********")
