import asyncio
import json
import socket
import threading

import pytest
import redis.asyncio as redis
import time_machine
from django.conf import settings
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.inputs import Nesting
from memoryhub.serving.throttle import Allowance
from support.fixtures.portal import link_for

JSON = {"Content-Type": "application/json"}
tricky_text = st.text('[]{}"\\ab,:仓', max_size=8)
documents = st.recursive(
    tricky_text | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tricky_text, inner, max_size=3),
    max_leaves=15,
)


def depth(document):
    if isinstance(document, dict):
        document = list(document.values())
    return 1 + max(map(depth, document), default=0) if isinstance(document, list) else 0


@given(documents, st.integers(1, 9), st.booleans())
def test_nesting_is_measured_exactly_wherever_the_body_is_cut(document, size, escaped):
    body, nesting = json.dumps(document, ensure_ascii=escaped).encode(), Nesting()
    for start in range(0, len(body), size):
        nesting.feed(body[start : start + size])
    assert nesting.deepest == depth(document)


def status_before_the_body_ends(hub, headers, start=b"", path="/api/v1/messages"):
    """Send a request's beginning and never its end, so only a server that does not wait can answer."""
    with socket.create_connection(("127.0.0.1", hub.port), timeout=30) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n"
        sender = threading.Thread(target=connection.sendall, args=[head.encode() + start])
        sender.start()
        status = int(connection.recv(64).split()[1])
        sender.join()
        return status


@pytest.fixture(scope="module")
def signed(hub):
    """The header line of a default key."""
    return f"Authorization: Bearer {hub.key('limits')}\r\n"


def test_a_body_declared_too_large_is_refused_before_it_is_sent(hub):
    assert status_before_the_body_ends(hub, "Content-Length: 9000000000") == 413


def test_a_body_of_no_declared_length_is_refused_as_it_passes_the_limit(hub, signed):
    megabyte = b"100000\r\n" + b" " * 2**20 + b"\r\n"
    assert status_before_the_body_ends(hub, signed + "Transfer-Encoding: chunked", megabyte * 6) == 413


UPLOAD = "/api/v1/imports?user_id=ida"
GIGABYTE = "Content-Length: 1000000000"


@pytest.mark.parametrize(
    ("path", "length", "status"),
    [
        (UPLOAD, GIGABYTE, 401),
        ("/me/import", GIGABYTE, 302),
        ("/api/v1/messages", "Content-Length: 4000000", 401),
        ("/v3/memories/add/", "Content-Length: 4000000", 401),
        ("/mcp", "Content-Length: 4000000", 401),
        ("/me/add", "Content-Length: 4000000", 302),
        ("/console/sign-in", "Content-Length: 4000000", 302),
        ("/preferences", "Content-Length: 4000000", 413),
        ("/api/v1/no-such-route", "Content-Length: 4000000", 404),
    ],
)
def test_a_stranger_is_refused_before_a_large_body_is_sent(hub, path, length, status):
    wrong = "Authorization: Bearer mh_wrong\r\nCookie: memoryhub_portal=a; memoryhub_console=b\r\n"
    assert status_before_the_body_ends(hub, wrong + length, path=path) == status


def test_a_strangers_chunked_upload_is_refused_once_it_is_large(hub):
    chunk = b"10000\r\n" + b" " * 2**16 + b"\r\n"
    assert status_before_the_body_ends(hub, "Transfer-Encoding: chunked", chunk * 3, path=UPLOAD) == 401


def test_an_upload_that_is_bound_to_fail_is_refused_before_the_file(hub, signed):
    reader = f"Authorization: Bearer {hub.key('limits', scopes='read')}\r\n"
    assert status_before_the_body_ends(hub, reader + GIGABYTE, path=UPLOAD) == 403
    assert status_before_the_body_ends(hub, signed + GIGABYTE, path="/api/v1/imports?user=ida") == 400
    assert status_before_the_body_ends(hub, f"{signed}{GIGABYTE}\r\nExpect: 100-continue", path=UPLOAD) == 100


def test_a_large_body_from_a_known_caller_arrives_whole_and_is_acted_on_once(hub, live_project):
    text = "The quick brown fox. " * 9_000
    live_project.agent.say(text, wait=False)
    assert [message["content"] for message in live_project.agent.messages()] == [text]

    browser = hub.client()
    browser.get("/me/enter")
    form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post("/me/enter", data={**form, "token": link_for(live_project).partition("#")[2]})
    form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    file = json.dumps({"role": "user", "content": text})
    sent = browser.post("/me/import", data=form, files={"file": ("chat.jsonl", file)})
    assert sent.headers["Location"].startswith("/me/imports/")
    assert browser.post("/me/import", files={"file": ("chat.jsonl", file)}).status_code == 403  # no token


def test_runaway_nesting_is_refused_before_the_rest_arrives(hub, signed):
    assert status_before_the_body_ends(hub, signed + "Content-Length: 4000000", b"[" * 500) == 400


@pytest.mark.parametrize(
    ("opening", "field"),
    [
        ('{"user_id": "ida", "metadata": ', "metadata"),
        ('{"messages": [{"role": "user"}, {"content": "[[", "metadata": {"a": ', "messages[1].metadata"),
        ("", "body"),
        ('{"user_id": oops', "body"),
    ],
)
def test_runaway_nesting_names_its_field(hub, opening, field):
    reply = hub.client().post("/api/v1/messages", content=opening + "[" * 100_000, headers=JSON)
    assert (reply.status_code, reply.json()["error"]["field"]) == (400, field)


def test_each_door_refuses_in_its_own_shape(hub):
    client, body = hub.client(), b" " * (5 * 2**20 + 1)
    assert client.post("/api/v1/messages", content=body).json()["error"]["code"] == "too_large"
    assert "5 MB" in client.post("/v3/memories/add/", content=body).json()["detail"]
    assert client.post("/mcp", content=body).status_code == 413


def waits(url, turns, *, limit):
    """What each request is told, when `turns` says which of two processes gets it, and for which key."""

    async def take_turns():
        client = redis.Redis.from_url(url)
        processes = [Allowance(limit, client), Allowance(limit, client)]
        told = [await processes[process].take(key) for process, key in turns]
        await client.aclose()
        return told

    return asyncio.run(take_turns())


def test_processes_share_a_keys_limit_and_other_keys_keep_theirs(servers):
    turns = [(number % 2, "busy") for number in range(3010)] + [(0, "quiet")]
    with time_machine.travel("2030-01-01T00:00:15Z", tick=False):
        assert waits(settings.REDIS_URL, turns, limit=3000) == [None] * 3000 + [45] * 10 + [None]
    with time_machine.travel("2030-01-01T00:01:00Z", tick=False):
        assert waits(settings.REDIS_URL, [(0, "busy")], limit=3000) == [None]


def test_without_redis_each_process_holds_the_limit_by_itself(tmp_path):
    with time_machine.travel("2030-01-01T00:00:50Z", tick=False):
        assert waits(f"unix://{tmp_path}/none", [(0, "busy")] * 4, limit=3) == [None, None, None, 10]
