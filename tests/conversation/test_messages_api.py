import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub.core.models import AuditEvent, Job, Memory, Person
from memoryhub.worker import sweeps

CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Ghent"}'}}


def raw(caller, path, body):
    return caller.client.post(f"/api/v1{path}", content=body)


def test_messages_come_back_as_sent_and_in_order(project):
    turns = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "name": "Ida", "content": "Rain today?", "metadata": {"channel": ["web", 2, None]}},
        {"role": "assistant", "content": None, "tool_calls": [CALL], "refusal": None, "annotations": []},
        {"role": "tool", "tool_call_id": "call_1", "content": "Dry, 18 degrees"},
    ]
    added = project.agent.say(*turns, agent_id="helper")
    assert [message["sensitivity"] for message in added["messages"]] == [1, 1, 1, 0]
    assert project.agent.get(f"/jobs/{added['job_id']}")["status"] == added["job_status"] == "done"
    for turn, stored in zip(turns, project.agent.messages(), strict=True):
        assert {name: stored.get(name) for name in turn} == turn
        assert stored["agent_id"] == "helper"
    assert [
        (s["session_id"], s["messages"]) for s in project.agent.get("/sessions", user_id="ida")["results"]
    ] == [("main", 4)]


def test_similar_ids_stay_different_people(project):
    names = [
        "mei_lu",
        "mei-lu",
        "mei%",
        "mei",
        "mei/lu",
        "mei%2Flu",
        "MEI",
        "mei ",
        "梅",
        "mei@example.org",
        "*",
    ]
    for number, name in enumerate(names):
        project.agent.state("desk", f"desk {number}", user_id=name)
    project.admin.post("/users/erase", user_id="mei%")
    for number, name in enumerate(names):
        own = [] if name == "mei%" else [f"desk {number}"]
        assert [fact["value"] for fact in project.agent.facts(name)] == own
        assert len(project.agent.recall("desk", user_id=name, min_score=0)) == len(own)
        if own:
            assert [
                fact["value"] for fact in project.admin.post("/users/export", user_id=name)["facts"]
            ] == own


def test_nul_and_lone_surrogates_are_replaced_in_text(project):
    turn = {"role": "tool", "content": "kiln\x00 ready \ud83d today", "metadata": {"a\x00": "\ud83d"}}
    body = json.dumps({"user_id": "ida", "session_id": "main", "messages": [turn]})
    assert raw(project.agent, "/messages", body).status_code == 201
    (stored,) = project.agent.messages()
    assert (stored["content"], stored["metadata"]) == ("kiln\ufffd ready \ufffd today", {"a\ufffd": "\ufffd"})
    assert project.agent.recall("kiln")[0]["id"] == stored["id"]


def test_a_content_list_is_stored_as_sent_and_its_words_are_found(project, llm_server):
    content = [
        {"type": "text", "text": "I keep bees"},
        {"type": "image_url", "image_url": {"url": f"{llm_server.url}/hive.png"}},
    ]
    added = project.agent.say({"role": "user", "content": content})
    assert project.admin.messages()[0]["content"] == content
    assert project.agent.recall("bees", kinds=["message"])[0]["id"] == added["messages"][0]["id"]
    assert not llm_server.requests


GOOD = {"role": "user", "content": "fine"}


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"user_id": "i\x00da"}, "user_id"),
        ({"user_id": "i\ud83dda"}, "user_id"),
        ({"user_id": ""}, "user_id"),
        ({"user_id": 7}, "user_id"),
        ({"session_id": "s" * 256}, "session_id"),
        ({"colour": "red"}, "colour"),
        ({"wait": "yes"}, "wait"),
        ({"messages": []}, "messages"),
        ({"messages": [GOOD] * 501}, "messages"),
        ({"messages": [GOOD, {"role": "robot"}]}, "messages[1].role"),
        ({"messages": [GOOD, {"role": "user", "content": "x" * 200_001}]}, "messages[1].content"),
        (
            {"messages": [{"role": "user", "content": [{"type": "text", "text": "x" * 100_001}] * 2}]},
            "messages[0].content",
        ),
        ({"messages": [{"role": "user", "content": 5}]}, "messages[0].content"),
        ({"messages": [{"role": "user", "content": 0}]}, "messages[0].content"),
        ({"messages": [{**GOOD, "occurred_at": "yesterday"}]}, "messages[0].occurred_at"),
        ({"messages": [{**GOOD, "occurred_at": "9999-12-31T23:59:59-12:00"}]}, "messages[0].occurred_at"),
        ({"messages": [{**GOOD, "ttl": 0}]}, "messages[0].ttl"),
        ({"messages": [{**GOOD, "ttl": 10**30}]}, "messages[0].ttl"),
        ({"messages": [{**GOOD, "sensitivity": 4}]}, "messages[0].sensitivity"),
        ({"messages": [{**GOOD, "metadata": []}]}, "messages[0].metadata"),
        ({"messages": [{**GOOD, "mood": "calm"}]}, "messages[0].mood"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_field_and_writes_nothing(project, change, field):
    body = json.dumps({"user_id": "ida", "session_id": "main", "messages": [GOOD], **change})
    response = raw(project.agent, "/messages", body)
    assert (response.status_code, response.json()["error"]["field"]) == (400, field)
    assert field in response.json()["error"]["message"]
    assert not Person.objects.exists()


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b"7", b"\xff\xfe", b'{"text": NaN}', b'{"text": ' + b"[" * 40 + b"]" * 40 + b"}"]
)
def test_a_body_that_is_not_a_json_object_is_a_400(project, body):
    response = raw(project.agent, "/redact", body)
    assert response.status_code == 400
    assert set(response.json()["error"]) == {"code", "message", "field"}


@pytest.mark.parametrize(
    "query",
    [
        "user_id=a&user_id=b",
        "user_id=%ED%A0%BD",
        "user_id=a&limit=0",
        "user_id=a&sort=x",
        "user_id=ida&cursor=abc",
        "user_id=a&filters=%7B",
        "",
    ],
)
def test_a_bad_query_string_is_a_400(project, query):
    project.agent.state("city", "Porto")
    response = project.agent.client.get(f"/api/v1/facts?{query}")
    assert (response.status_code, bool(response.json()["error"]["field"])) == (400, True)


def test_a_repeated_external_id_is_stored_once_per_session(project):
    turn = {**GOOD, "external_id": "m-1"}
    first = project.agent.say(turn, turn)["messages"]
    assert first[0] == first[1] == project.agent.say(turn)["messages"][0]
    assert project.agent.say(turn, session_id="other")["messages"][0] != first[0]
    assert len(project.agent.messages()) == 1


def test_an_idempotency_key_replays_the_reply_and_refuses_another_request(project):
    key = {"Idempotency-Key": "once"}
    first = project.agent.say("hello there", headers=key)
    assert project.agent.say("hello there", headers=key) == first
    assert len(project.agent.messages()) == Job.objects.filter(kind="extract").count() == 1
    assert (
        project.agent.send("POST", "/facts", user_id="ida", key="a", value="b", headers=key).status_code
        == 409
    )
    assert project.admin.say("hello there", headers=key) != first


def test_a_replay_never_brings_back_what_was_forgotten(project):
    request = {"user_id": "ida", "key": "city", "value": "Porto", "headers": {"Idempotency-Key": "once"}}
    project.agent.delete(f"/facts/{project.agent.post('/facts', **request)['id']}")
    replay = project.agent.send("POST", "/facts", **request)
    assert (replay.status_code, "Porto" in replay.text, project.agent.facts()) == (404, False, [])


def test_an_expired_message_is_invisible_at_once_and_then_swept(project):
    brief, _ = project.agent.say({**GOOD, "ttl": 60}, "stays")["messages"]
    with time_machine.travel(timezone.now() + timedelta(seconds=61)):
        assert [message["content"] for message in project.agent.messages()] == ["stays"]
        assert project.agent.send("DELETE", f"/messages/{brief['id']}").status_code == 404
        assert sweeps.run("expiry").counts["memories"] == 1
    assert not Memory.objects.filter(id=brief["id"]).exists()


def test_nothing_crosses_projects(project, make_project):
    outsider = make_project().admin
    added, fact = project.agent.say("my secret plan"), project.agent.state("city", "Porto")
    assert outsider.facts() == outsider.recall("secret plan") == []
    for method, path in [
        ("GET", f"/jobs/{added['job_id']}"),
        ("DELETE", f"/messages/{added['messages'][0]['id']}"),
        *((method, f"/facts/{fact['id']}") for method in ("GET", "PATCH", "DELETE")),
        ("GET", f"/facts/{fact['id']}/history"),
        ("GET", "/facts/not-an-id"),
    ]:
        assert outsider.send(method, path).status_code == 404


def test_keys_need_their_scope_and_stop_when_revoked(project):
    reader = project.caller(scopes="read")
    assert (
        reader.send("POST", "/facts", user_id="ida", key="a", value="b").json()["error"]["code"]
        == "missing_scope"
    )
    assert project.agent.send("POST", "/users/erase", user_id="ida").status_code == 403
    assert AuditEvent.objects.filter(action="refusal").count() == 2
    assert reader.client.get("/api/v1/facts/", params={"user_id": "ida"}).status_code == 200
    project.admin.delete(f"/keys/{project.admin.get('/keys')['results'][0]['id']}")
    assert reader.send("GET", "/facts", user_id="ida").status_code == 401
    assert (
        reader.send("GET", "/facts", headers={"Authorization": ""}).json()["error"]["code"]
        == "unauthenticated"
    )


def test_unknown_routes_and_methods_answer_in_json(project):
    assert project.agent.send("GET", "/nothing").json()["error"]["code"] == "not_found"
    assert project.agent.send("POST", "/nothing").status_code == 404
    assert project.agent.send("PUT", "/facts").json()["error"]["code"] == "method_not_allowed"


def test_the_api_reference_loads_from_this_server_alone(hub, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{hub.url}/api/docs")
    page.get_by_text("Store turns of a conversation").wait_for()
    assert all(url.startswith((hub.url, "data:")) for url in asked)


def test_null_leaves_an_optional_field_unset_and_a_whole_float_is_an_integer(project):
    agent = project.agent
    agent.say({"role": "user", "content": "The kiln is lit", "pinned": None, "ttl": 600.0}, wait=None)
    assert len(agent.recall("kiln", limit=None, min_score=None, explain=None, include_implicit=None)) == 1
    fact = agent.state("weight", 70.0, origin=None)
    assert (fact["origin"], repr(fact["value"])) == ("stated", "70.0")
    refused = [
        agent.send("POST", "/recall", user_id="ida", query=None),
        agent.send("POST", "/recall", user_id="ida", query="kiln", colour=None),
        agent.send("POST", "/recall", user_id="ida", query="kiln", limit=2.5),
        agent.send("PATCH", f"/facts/{fact['id']}", value=None),
        project.admin.send("PATCH", "/users/controls", user_id="ida", paused=None),
    ]
    assert [each.json()["error"]["field"] for each in refused] == [
        "query",
        "colour",
        "limit",
        "value",
        "paused",
    ]


@pytest.mark.parametrize("offset", ["+17:50", "-16:00", "+01:00:00.5"])
def test_an_offset_that_no_zone_has_is_refused_by_name(project, offset):
    when = f"2026-05-01T09:30:00{offset}"
    refused = [
        project.agent.send("POST", "/facts", user_id="ida", key="city", value="Porto", occurred_at=when),
        project.admin.send("GET", "/audit", since=when),
    ]
    assert [each.json()["error"]["field"] for each in refused] == ["occurred_at", "since"]
    assert project.agent.state("city", "Apia", occurred_at="2026-05-01T09:30:00+14:00")["outcome"] == "added"


def test_an_unforeseen_failure_keeps_the_shape_of_the_apis_errors(project, monkeypatch):
    monkeypatch.setattr("memoryhub.search.recall.recall", lambda *given, **named: 1 / 0)
    asked = {"user_id": "ida", "query": "kiln"}
    ours, mem0s = (
        project.agent.client.post(path, json=asked) for path in ("/api/v1/recall", "/v3/memories/search/")
    )
    assert (ours.status_code, ours.json()["error"]["code"]) == (500, "internal")
    assert (mem0s.status_code, list(mem0s.json())) == (500, ["detail"])
