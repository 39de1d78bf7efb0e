"""An edit made to a mask is refused at every door, since it would store the mask in place of the value."""

import random

import pytest

from memoryhub.core.written_masks import adds_stars
from memoryhub.sensitivity.masking import mask_value
from tests.sync.replicas import Replica, as_device, setting

PHONE = "+1 415 555 0123"
EDITED_MASKS = {
    ("phone", PHONE): [
        "****0124",
        "***0123",
        "*0124",
        "＊＊＊＊0124",
        "••••0124",
        "+44 ****0123",
        "0123",
        "0124",
    ],
    ("phone", "13912340987"): ["139****0988", "138****0987", "139*0987", "1390987", "139****", "0987"],
    ("email", "ida.berg@example.com"): [
        "i***@example.org",
        "ida***@example.com",
        "i*@example.com",
        "i@example.com",
    ],
    ("address", "北京市朝阳区建国路88号2单元301"): ["上海市****", "北京市", "*"],
}


def code(response):
    return response.json().get("error", {}).get("code")


@pytest.mark.parametrize(("key", "value"), EDITED_MASKS)
def test_a_fact_keeps_its_value_whichever_door_an_edited_mask_comes_through(project, key, value):
    agent, laptop = project.agent, Replica(as_device(project))
    fact = agent.state(key, value)
    for edited in EDITED_MASKS[key, value]:
        (created,) = laptop.push(creates=[{"key": key, "value": edited}])
        codes = [
            laptop.edit(fact, setting(value=edited)).get("error", {}).get("code"),
            created.get("error", {}).get("code"),
            code(agent.send("PATCH", f"/facts/{fact['id']}", value=edited)),
            code(agent.send("POST", "/facts", user_id="ida", key=key, value=edited)),
        ]
        assert codes == ["masked_value"] * 4, edited
    passed_on = project.admin.send("PATCH", f"/facts/{fact['id']}", value=EDITED_MASKS[key, value][0])
    assert code(passed_on) == "masked_value"
    assert [(each["value"], each["sensitivity"]) for each in project.admin.facts()] == [(value, 2)]


@pytest.mark.parametrize("beside", [{"multi": True}, {"context": "at work"}], ids=str)
def test_an_edited_mask_is_not_stored_beside_the_value_either(project, beside):
    project.agent.state("phone", PHONE, **beside)
    for more in (beside, {}):
        response = project.agent.send("POST", "/facts", user_id="ida", key="phone", value="****0124", **more)
        assert code(response) == "masked_value"
    assert project.agent.state("hotel_rating", "****")["value"] == "****"


@pytest.mark.parametrize("value", ["+1 628 555 0123", "+1 415 555 0124", "no phone"])
def test_a_whole_new_value_is_taken(project, value):
    fact = project.agent.state("phone", PHONE)
    assert Replica(as_device(project)).edit(fact, setting(value=value))["outcome"] == "applied"
    assert project.admin.facts()[0]["value"] == value


@pytest.mark.parametrize(
    ("content", "refused"),
    [
        ("Call ****0124, my password is ********", True),
        ("Call 0123, my password is ********", True),
        ("请打****0123，密码是********", True),
        ("Call me, my password is ********", False),
        ("**Call** +1 628 555 0199 ***today***\n***\n2*12 or 2**8", False),
    ],
)
def test_a_message_may_keep_the_stars_that_it_was_stored_with_and_gain_no_others(project, content, refused):
    (message,) = project.agent.say(f"Call {PHONE}, my password is Maple-Otter-62")["messages"]
    response = project.agent.send("PATCH", f"/messages/{message['id']}", content=content)
    assert code(response) == ("masked_value" if refused else None)
    assert (PHONE in project.admin.messages()[0]["content"]) is refused


def test_a_reader_who_sees_a_number_may_star_it_out_of_a_message(project):
    (message,) = project.agent.say(f"Call {PHONE}")["messages"]
    project.admin.patch(f"/messages/{message['id']}", content="Call ****")
    assert project.admin.messages()[0]["content"] == "Call ****"


def test_an_edited_mask_is_refused_in_metadata_an_episode_and_mem0s_update(project):
    fact = project.agent.state("city", "Porto", metadata={"phone": PHONE})
    project.agent.say(f"I need to call the plumber on {PHONE} tomorrow.", "Let's go with the copper pipes.")
    project.agent.close()
    (episode,) = project.agent.get("/episodes", user_id="ida")["results"]
    message = project.agent.messages()[0]
    attempts = [
        project.agent.send("PATCH", f"/facts/{fact['id']}", metadata={"phone": "****0124"}),
        project.agent.send("PATCH", f"/episodes/{episode['id']}", todos=["Call the plumber on ****0124"]),
    ]
    assert [code(attempt) for attempt in attempts] == ["masked_value"] * 2
    reworded = project.agent.client.put(f"/v1/memories/{message['id']}/", json={"text": "Call ****0124"})
    assert (reworded.status_code, "mask" in reworded.text) == (400, True)
    assert PHONE in project.admin.messages()[0]["content"]


def test_any_change_to_the_digits_of_a_mask_is_still_seen_as_one():
    rng = random.Random(12)
    for _ in range(500):
        number = "1" + "".join(rng.choices("3456789", k=rng.choice([9, 10, 15])))
        mask = mask_value(number, rng.choice(["phone", "card", "bank_account"]), full=rng.random() < 0.2)
        edited = "".join(rng.choice("0123456789") if sign.isdigit() else sign for sign in mask)
        edited = edited.replace("*", "", rng.randint(0, 3))
        around = rng.choice(["{}", "Call {} today", "请打{}找我", "({})"])
        assert adds_stars([around.format(edited)], [around.format(number)]), edited
