"""Every provider's messages, through the API."""

import json
import time

import pytest
from anthropic import types as anthropic
from openai.types import chat

from memoryhub.editing import review
from memoryhub.worker import work
from support.plans import context, episodes
from tests.shapes.sdks import as_given_back, check, conversation, dumped, encoded, photo, until_the_result

PHONE = "13912340987"
MAIN = {"user_id": "ida", "session_id": "main"}
pytestmark = pytest.mark.usefixtures("keywords_only")


def window(caller, **fields):
    return context(caller, **{"max_tokens": 50_000} | fields)["messages"]


def as_listed(caller):
    chat_members = ("role", "content", "name", "tool_calls", "tool_call_id")
    return [
        each["original"] or {name: each[name] for name in chat_members if each[name] is not None}
        for each in caller.messages()
    ]


def test_a_conversation_comes_back_as_it_was_sent_at_no_cost_in_level(project, shape):
    sent = conversation(shape, image=photo(70_000), signature=encoded(7_500))
    added = project.agent.say(*sent)
    assert max(each["sensitivity"] for each in added["messages"]) == 1
    assert as_listed(project.caller()) == sent
    assert window(project.agent) == as_given_back(sent)
    check(shape, window(project.agent))


def test_calls_and_results_pair_when_each_message_is_a_request_of_its_own(project, shape, later):
    sent = conversation(shape)
    for message in sent:
        project.agent.say(message, wait=False)
    assert window(project.agent) == as_given_back(sent)
    project.agent.close()
    later(minutes=6)
    answer = sent[-2:] if shape == "responses" else sent[-1:]
    assert as_listed(project.agent) == [sent[0], *answer]


def test_a_result_is_counted_and_found_and_teaches_nothing(project, shape):
    result = "I live in Turin. The walnut cradle is held at customs. " + "All else is well. " * 500
    project.agent.say(*conversation(shape, question="I live in Ghent. Any news?", result=result))
    assert context(project.agent, max_tokens=50_000)["tokens"] > 2_000
    assert "held at customs" in project.agent.recall("walnut cradle")[0]["text"]
    assert [fact["value"] for fact in project.agent.facts()] == ["Ghent"]


def test_a_result_never_comes_without_its_call_nor_a_call_without_its_result(project, shape):
    if shape == "ai_sdk_ui":
        pytest.skip("One part holds both.")
    for session_id, gone in (("no call", -2), ("no result", -1)):
        sent = until_the_result(shape)
        stored = project.agent.say(*sent, sent[0], session_id=session_id)["messages"][:-1]
        project.agent.delete(f"/messages/{stored[gone]['id']}")
        assert window(project.agent, session_id=session_id) == as_given_back([sent[0], sent[0]])


def test_text_beside_opaque_data_is_masked_and_forgotten(project, shape):
    said = f"I work at Brightwell. Ring {PHONE}."
    sent = conversation(shape, question=said, result=f"On file: {PHONE}", answer="Brightwell, noted.")
    project.agent.say(*sent)
    masked = json.dumps(sent).replace(PHONE, "139****0987")
    assert window(project.caller()) == as_given_back(json.loads(masked))
    project.agent.delete(f"/facts/{project.agent.facts()[0]['id']}")
    left = window(project.agent)
    assert "Brightwell" not in json.dumps(left) and len(left) == len(sent)
    assert photo() in json.dumps(left[0]) and encoded(600, 1) in json.dumps(left[1])
    check(shape, left)


def test_an_episode_is_written_from_what_was_said(project, shape):
    project.agent.say(*conversation(shape, question="I need to choose a cradle. Let's go with the oak one."))
    project.agent.close()
    assert "oak" in json.dumps(episodes(project.agent))


def test_a_reviewers_redaction_leaves_a_message_of_the_same_shape(project, shape):
    sent = conversation(shape, question="I have diabetes.")
    (stored,) = project.agent.say(sent[0])["messages"]
    review.redact(project.staff("reviewer"), stored["id"])
    (left,) = window(project.agent)
    assert "********" in json.dumps(left) and ("parts" in left) == ("parts" in sent[0])
    check(shape, [left])


def test_anthropics_whole_reply_is_kept_and_given_back_as_a_message(project):
    blocks = [anthropic.TextBlock(type="text", text="Hello.")]
    usage = anthropic.Usage(input_tokens=int(PHONE), output_tokens=3)
    reply = anthropic.Message(
        id="msg_01XFDUDYJgAACzvnptvVoYEL",
        type="message",
        role="assistant",
        model="m",
        content=blocks,
        usage=usage,
    )
    assert project.agent.say("Hi", reply.model_dump(mode="json"))["messages"][1]["sensitivity"] == 1
    assert project.agent.messages()[1]["original"] == reply.model_dump(mode="json")
    assert window(project.agent)[1] == {"role": "assistant", "content": [blocks[0].model_dump(mode="json")]}


def test_a_spoken_reply_is_found_by_its_transcript_and_outlasts_its_audio_id(project, later):
    sound = {"id": "audio_67", "data": encoded(9_000), "expires_at": int(time.time()) + 600}
    audio = chat.ChatCompletionAudio(**sound, transcript="The ferry leaves at noon.")
    reply = dumped(chat.ChatCompletionMessage(role="assistant", audio=audio))
    project.agent.say("When?", reply)
    assert project.agent.messages()[1]["original"] == reply
    assert project.agent.recall("ferry")[0]["text"] == audio.transcript
    spoken = {"role": "assistant", "content": audio.transcript}
    assert window(project.agent)[1] == {**spoken, "audio": {"id": "audio_67"}}
    later(minutes=11)
    assert window(project.agent)[1] == spoken


def test_thinking_that_has_been_masked_is_left_out_since_its_signature_would_fail(project):
    thinking = {"type": "thinking", "thinking": f"Her number is {PHONE}.", "signature": encoded(300)}
    reply = {"role": "assistant", "content": [thinking, {"type": "text", "text": "Done."}]}
    project.agent.say("Ring me.", reply)
    assert window(project.agent)[1] == reply
    assert window(project.caller())[1]["content"] == reply["content"][1:]


def test_words_sent_with_a_result_are_the_persons_and_outlast_it(project, later):
    question, call, result, _ = conversation("anthropic")
    words = {"type": "text", "text": "I live in Ghent."}
    project.agent.say(question, call, {**result, "content": [*result["content"], words]})
    assert len(window(project.agent)) == 3 and project.agent.facts()[0]["value"] == "Ghent"
    later(minutes=31)
    project.agent.say("Well?")
    later(minutes=6)
    assert window(project.agent)[1] == {"role": "user", "content": [words]}
    work.drain()
    assert project.agent.messages()[1]["content"] == [words]


@pytest.mark.parametrize(
    ("kept_by", "stays"), [({}, False), ({"pinned": True}, True), ({"ttl": 9_000}, True)]
)
def test_a_result_inside_a_reply_has_a_tool_results_lifespan(project, later, kept_by, stays):
    question, working, answer = conversation("ai_sdk_ui")
    project.agent.say(question, {**working, "parts": working["parts"] + answer["parts"], **kept_by})
    project.agent.close()
    for minutes, is_there in ((4, True), (2, stays)):
        later(minutes=minutes)
        work.drain()
        reply = json.dumps(project.agent.messages()[1])
        assert "It has." in reply and ("Shipped on Monday" in reply) == is_there
    assert any("Monday" in hit["text"] for hit in project.agent.recall("Monday")) == stays


def test_a_call_that_awaited_approval_stays_with_the_answer(project):
    call = {"type": "tool-call", "toolCallId": "c1", "toolName": "pay", "input": {}}
    asking = {"type": "tool-approval-request", "approvalId": "a1", "toolCallId": "c1"}
    approved = {"type": "tool-approval-response", "approvalId": "a1", "approved": True}
    paid = {
        "type": "tool-result",
        "toolCallId": "c1",
        "toolName": "pay",
        "output": {"type": "text", "value": "ok"},
    }
    sent = [{"role": "user", "content": "Pay."}, {"role": "assistant", "content": [call, asking]}]
    project.agent.say(*sent)
    for answer in (approved, paid):
        sent.append({"role": "tool", "content": [answer]})
        project.agent.say(sent[-1])
        assert window(project.agent) == sent


@pytest.mark.parametrize(
    ("message", "field"),
    [
        ({"role": "user", "contnet": "Hi"}, "contnet"),
        ({"role": "user", "content": "Hi", "colour": "red"}, "colour"),
        ({"role": "assistant", "content": "Hi", "pined": True}, "pined"),
        ({"role": "assistant", "content": "Hi", "tll": 60}, "tll"),
        ({"role": "assistant", "content": "Hi", "meta": {}}, "meta"),
        ({"role": "assistant", "content": "Hi", "occurredAt": "2026-01-01"}, "occurredAt"),
        ({"role": "assistant", "content": "Hi", "session_id": "other"}, "session_id"),
        ({"role": "assistant", "content": "Hi", "history": []}, "history"),
        ({"role": "assistant", "content": "Hi", "sent_as": {"role": "absent"}}, "sent_as"),
        ({"role": "assistant", "content": "Hi", f"ring {PHONE}": 1}, f"ring {PHONE}"),
        ({"role": "assistant", "text": "Hi"}, "text"),
        ({"role": "assistant", "toolcalls": []}, "toolcalls"),
        ({"type": "reasoning", "id": "rs_1", "sensitivty": 2}, "sensitivty"),
        ({"role": "model", "parts": "Hi"}, "parts"),
        ({"type": "text", "text": "Hi"}, "role"),
        ({"content": "Hi"}, "role"),
    ],
)
def test_a_mistake_is_refused_by_name_and_nothing_is_stored(project, message, field):
    fine = {"role": "user", "content": "Hello"}
    response = project.agent.send("POST", "/messages", **MAIN, messages=[fine, message])
    assert (response.status_code, response.json()["error"]["field"]) == (400, f"messages[1].{field}")
    assert project.agent.send("GET", "/messages", **MAIN).status_code == 404


def test_the_documented_example_runs(run_example):
    run_example("messages.md")
