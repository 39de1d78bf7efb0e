import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub.core.models import AuditEvent, Memory, Task
from memoryhub.editing import review
from memoryhub.errors import Forbidden
from memoryhub.worker import sweeps, work

PHONE = "13912340987"
HEALTH = "I was diagnosed with diabetes last spring."
PASSWORD = "Maple-Otter-62"


def stored(project, *turns):
    """Say something, and end the conversation, so that it is no longer live."""
    added = project.agent.say(*turns)
    project.agent.close()
    return added["messages"]


def contents(caller):
    return [message["content"] for message in caller.messages()]


def set_policy(project, **changes):
    changed = project.admin.patch("/policy", **changes)
    with time_machine.travel(timezone.now() + timedelta(seconds=5)):
        work.drain()
    return changed


def test_redact_counts_code_points_and_stores_nothing(project):
    assert project.agent.post("/redact", text=f"🙂请打{PHONE}找我") == {
        "sensitivity": 2,
        "categories": ["phone"],
        "spans": [{"type": "phone", "start": 3, "end": 14}],
        "masked": "🙂请打139****0987找我",
    }
    assert project.agent.post("/redact", text=HEALTH)["sensitivity"] == 3
    assert not Memory.objects.exists()


def test_each_clearance_gets_its_share(project):
    stored(
        project, {"role": "tool", "content": "In stock", "ttl": 900}, "Nice weather", f"Call {PHONE}", HEALTH
    )
    seen = [contents(project.caller(clearance=clearance)) for clearance in range(4)]
    assert seen == [
        ["In stock"],
        ["In stock", "Nice weather", "Call 139****0987"],
        ["In stock", "Nice weather", f"Call {PHONE}"],
        ["In stock", "Nice weather", f"Call {PHONE}", HEALTH],
    ]
    assert project.agent.get("/messages", user_id="ida", session_id="main")["withheld"] == 1


def test_the_open_task_is_whole_only_for_the_key_that_wrote_it(project):
    project.agent.say(f"Call {PHONE}", HEALTH)
    assert contents(project.agent) == [f"Call {PHONE}", HEALTH]
    assert contents(project.caller()) == ["Call 139****0987"]
    project.agent.close()
    assert contents(project.agent) == ["Call 139****0987"]


def test_a_declared_level_with_no_span_covers_the_whole_memory(project):
    stored(project, {"role": "user", "content": "The merger closes in May", "sensitivity": 2})
    assert (contents(project.agent), contents(project.caller(clearance=2))) == (
        [],
        ["The merger closes in May"],
    )
    assert (
        project.agent.say({"role": "user", "content": f"Call {PHONE}", "sensitivity": 0})["messages"][0][
            "sensitivity"
        ]
        == 2
    )


def test_a_password_is_masked_before_storing_wherever_it_is(project):
    said = f"My password is {PASSWORD}"
    calls = [
        {"id": f"c{n}", "type": "function", "function": {"name": "save", "arguments": json.dumps(arguments)}}
        for n, arguments in enumerate(
            [{"note": said}, {"note": f"我的密码是{PASSWORD}x"}, {"password": PASSWORD}]
        )
    ]
    project.agent.say(said, {"role": "assistant", "content": f"Noted {PASSWORD}."})
    project.agent.say({"role": "assistant", "content": None, "tool_calls": calls})
    fact = project.agent.state("hint", "see metadata", metadata={"note": said, "password": PASSWORD, said: 1})
    everything = json.dumps(
        [fact, project.agent.messages(), project.admin.post("/users/export", user_id="ida")]
    )
    assert "Otter" not in everything
    assert contents(project.agent)[0] == "My password is ********"


@pytest.mark.parametrize(
    ("question", "answer", "kept"),
    [
        ("Thanks. What is your password?", PASSWORD, "********"),
        ("请问您的护照号码是多少？", "533380006", "****0006"),
        ("What is your order number?", "533380006", "533380006"),
        ("Did you reset your password?", "Yesterday", "Yesterday"),
    ],
    ids=["password", "passport", "order", "plain word"],
)
def test_a_bare_answer_is_read_with_its_question(project, question, answer, kept):
    project.agent.say({"role": "assistant", "content": question}, wait=False)
    project.agent.say(answer, wait=False)
    assert contents(project.caller()) == [question, kept]


def test_a_password_that_a_later_call_repeats_is_masked_there_too(project):
    project.agent.say(f"My password is {PASSWORD}", wait=False)
    project.agent.say({"role": "assistant", "content": f'好的，已记下"{PASSWORD}"。'}, wait=False)
    assert contents(project.admin)[1] == '好的，已记下"********"。'
    project.agent.close()
    assert Task.objects.get().credential_hints == []


def test_numbers_and_names_in_metadata_are_masked_and_cannot_be_filtered_on(project):
    project.agent.state("plan", "gold", metadata={"phone": int(PHONE), "ida@example.org": True})
    assert project.agent.facts()[0]["metadata"] == {"phone": "139****0987", "i***@example.org": True}
    right = json.dumps({"metadata": {"phone": int(PHONE)}})
    assert (len(project.agent.facts(filters=right)), len(project.admin.facts(filters=right))) == (0, 1)


@pytest.mark.parametrize("multi", [False, True])
@pytest.mark.parametrize("more", [{}, {"origin": "inferred"}, {"occurred_at": "2020-01-01"}], ids=str)
def test_an_outcome_does_not_tell_a_right_guess_from_a_wrong_one(project, multi, more):
    def reply(user_id, guess):
        project.admin.state("phone", PHONE, user_id=user_id, multi=multi)
        fact = project.agent.state("phone", guess, user_id=user_id, multi=multi, **more)
        return [fact[name] for name in ("outcome", "version", "value", "status", "origin")]

    assert reply("ida", PHONE) == reply("omar", "13955550987")


def test_a_write_may_not_replace_a_value_with_its_own_mask(project):
    fact = project.agent.state("phone", PHONE, metadata={"other": "Call 13800138000"})
    attempts = [
        project.agent.send("POST", "/facts", user_id="ida", key="phone", value=fact["value"]),
        project.agent.send("PATCH", f"/facts/{fact['id']}", value=fact["value"]),
        project.agent.send("PATCH", f"/facts/{fact['id']}", metadata={**fact["metadata"], "new": 1}),
    ]
    assert [attempt.json()["error"]["code"] for attempt in attempts] == ["masked_value"] * 3
    assert project.admin.facts()[0]["value"] == PHONE


def test_consent_opens_one_category_and_withdrawal_is_immediate(project):
    stored(project, f"{HEALTH} Call {PHONE}", "I am a devout Catholic.")
    consent = {"user_id": "ida", "category": "health"}
    assert project.agent.send("POST", "/users/consent", **consent, granted=True).status_code == 403
    project.admin.post("/users/consent", **consent, granted=True)
    assert contents(project.agent) == [f"{HEALTH} Call 139****0987"]
    assert project.agent.recall("diagnosed with diabetes", kinds=["message"])
    assert contents(project.caller(clearance=0)) == []
    project.admin.post("/users/consent", **consent, granted=False)
    assert contents(project.agent) == project.agent.recall("diagnosed with diabetes") == []


def test_attestation_raises_one_session_for_fifteen_minutes(project):
    stored(project, f"Call {PHONE}")
    project.admin.post("/users/attest", user_id="ida", session_id="verified")

    def found(session_id):
        return project.agent.recall("call", session_id=session_id, kinds=["message"], min_score=0)[0]["text"]

    assert (found("verified"), found("main")) == (f"Call {PHONE}", "Call 139****0987")
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert found("verified") == "Call 139****0987"


def test_only_the_person_or_a_reviewer_lowers_a_level(project):
    (message,) = stored(project, HEALTH)
    assert project.admin.send("PATCH", f"/messages/{message['id']}", sensitivity=1).status_code == 403
    with pytest.raises(Forbidden):
        review.reclassify(project.staff("admin"), message["id"], 1)
    review.reclassify(project.staff("reviewer"), message["id"], 1)
    set_policy(project, categories={"phone": {"level": 3}})
    assert contents(project.agent) == [HEALTH]
    event = AuditEvent.objects.get(action="reclassify", memory_ids=[message["id"]])
    assert event.detail == {"before": 3, "after": 1}


def test_a_reviewer_can_mask_a_memory_for_good(project):
    for message in stored(project, f"Call {PHONE}", HEALTH):
        review.redact(project.staff("reviewer"), message["id"])
    assert contents(project.admin) == ["Call 139****0987", "********"]
    exported = json.dumps(project.admin.post("/users/export", user_id="ida"))
    assert PHONE not in exported
    assert "diabetes" not in exported


def test_a_rejected_category_names_the_field_and_stores_nothing(project):
    set_policy(project, categories={"phone": {"action": "reject"}})
    turns = [{"role": "user", "content": text} for text in ("Hello", f"Call {PHONE}")]
    response = project.agent.send("POST", "/messages", user_id="ida", session_id="main", messages=turns)
    assert (response.status_code, response.json()["error"]["field"]) == (422, "messages[1].content")
    assert PHONE not in response.text
    assert not Memory.objects.exists()


def test_an_asked_category_is_held_unused_and_deleted_without_consent(project):
    set_policy(project, categories={"health": {"action": "ask"}})
    stored(project, HEALTH)
    project.agent.say(HEALTH, user_id="omar")
    assert contents(project.admin) == []
    project.admin.post("/users/consent", user_id="omar", category="health", granted=True)
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        sweeps.run("expiry")
        exports = [json.dumps(project.admin.post("/users/export", user_id=name)) for name in ("ida", "omar")]
    assert ["diabetes" in exported for exported in exports] == [False, True]


def test_a_policy_change_reclassifies_and_reindexes_what_is_stored(project):
    stored(project, "Project Nightjar ships in May", f"Call {PHONE}", f"Nice day. {HEALTH}")
    rules = {
        "codename": {"terms": ["nightjar"], "level": 3},
        "phone": {"action": "redact"},
        "health": {"action": "redact"},
    }
    changed = set_policy(project, categories=rules)
    assert project.admin.get(f"/jobs/{changed['job_id']}")["status"] == "done"
    assert contents(project.agent) == [
        "Project ******** ships in May",
        "Call 139****0987",
        "Nice day. ********",
    ]
    assert contents(project.admin)[:2] == ["Project Nightjar ships in May", "Call 139****0987"]
    assert "ships in May" not in json.dumps(project.agent.recall("Nightjar"))
    set_policy(project, categories={"codename": None})
    assert project.agent.recall("Nightjar", kinds=["message"])[0]["text"] == "Project Nightjar ships in May"


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"preset": "lax"}, "preset"),
        ({"colour": None}, "colour"),
        ({"categories": {"phone": {"level": 9}}}, "categories.phone.level"),
        ({"categories": {"own": {"pattern": "(a"}}}, "categories"),
        ({"categories": {"own": {"level": 2}}}, "categories"),
        ({"decay_spans": {"forever": 5}}, "decay_spans"),
    ],
    ids=str,
)
def test_a_bad_policy_is_refused(project, changes, field):
    assert project.admin.send("PATCH", "/policy", **changes).json()["error"]["field"] == field
    assert project.row.policy == {}


def test_the_index_is_sealed_unless_the_project_chose_otherwise(project):
    assert project.admin.get("/policy")["seal_index"] is True
    project.admin.patch("/policy", seal_index=False)
    assert project.admin.patch("/policy", preset="ecommerce")["seal_index"] is False


def test_presets_change_the_defaults_and_keep_the_projects_own_changes(project):
    project.admin.patch("/policy", categories={"health": {"action": "keep"}})
    strict = project.admin.patch("/policy", preset="finance_government")
    assert (strict["admin_clearance"], strict["seal_index"], strict["categories"]["card"]["level"]) == (
        0,
        True,
        3,
    )
    assert [strict["categories"][name]["action"] for name in ("health", "religion")] == ["keep", "ask"]
    project.admin.patch("/policy", preset="ecommerce")
    stored(project, "My card is 4111 1111 1111 1111")
    assert contents(project.admin) == ["My card is ****1111"]


@pytest.mark.parametrize("change", [{"sensitivity": 3}, {"mention": "never"}])
def test_guarding_a_message_later_guards_what_was_learnt_from_it(project, change):
    (message,) = project.agent.say("I work at Quillon Mills.")["messages"]
    assert [fact["value"] for fact in project.agent.facts()] == ["Quillon Mills"]
    project.agent.patch(f"/messages/{message['id']}", **change)
    assert project.agent.facts() == project.agent.recall("Where do I work? Quillon", min_score=0) == []


@pytest.mark.parametrize("name", ["id", "status", "type", "role", "method"])
def test_an_argument_is_masked_whatever_it_is_called(project, name):
    function = {"name": "ring", "arguments": {name: "13912340987"}}
    call = {"id": "13800138777", "type": "function", "function": function}
    project.agent.say({"role": "assistant", "tool_calls": [call]})
    (shown,) = project.caller().messages()[0]["tool_calls"]
    assert (shown["id"], shown["function"]["arguments"]) == (call["id"], {name: "139****0987"})


def test_no_word_of_a_masked_span_is_noticed_in_any_part_of_a_message(project):
    parts = ["Good morning to you, and thank you for all of it.", "Send the sourdough to 12 Quillon Road."]
    for day in "abc":
        content = [{"type": "text", "text": text} for text in parts]
        project.agent.say({"role": "user", "content": content}, session_id=day)
    assert [fact["value"] for fact in project.agent.facts()] == ["sourdough"]
