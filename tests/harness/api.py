"""Callers of the HTTP API, each with a key, for tests that run in this process or against a hub.

`project` gives a fresh project in this process: time can be moved, and jobs run only on `wait` or
`work.drain()`. `live_project` gives one on the session's running hub.
"""

from uuid import uuid4

import httpx
import pytest
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from django.test import override_settings

from benchmarks.hub import ALL_SCOPES
from memoryhub.models import Project
from memoryhub.services.base import actors, people
from memoryhub.services.operating import keys


class Caller:
    def __init__(self, client, key):
        self.client = client
        self.key = key

    def send(self, method, path, *, headers=None, **fields):
        """The response. Fields go in the query string or the body, as the method wants."""
        place = {"params": fields} if method in ("GET", "DELETE") else {"json": fields}
        return self.client.request(method, f"/api/v1{path}", headers=headers, **place)

    def call(self, method, path, **fields):
        response = self.send(method, path, **fields)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, **fields):
        return self.call("GET", path, **fields)

    def post(self, path, **fields):
        return self.call("POST", path, **fields)

    def patch(self, path, **fields):
        return self.call("PATCH", path, **fields)

    def delete(self, path, **fields):
        return self.call("DELETE", path, **fields)

    def say(self, *turns, user_id="ida", session_id="main", wait=True, **fields):
        """Store turns: a string is the user's, and a dict is a whole message."""
        messages = [{"role": "user", "content": turn} if isinstance(turn, str) else turn for turn in turns]
        return self.post(
            "/messages", user_id=user_id, session_id=session_id, messages=messages, wait=wait, **fields
        )

    def state(self, key, value, *, user_id="ida", **fields):
        return self.post("/facts", user_id=user_id, key=key, value=value, **fields)

    def facts(self, user_id="ida", **fields):
        return self.get("/facts", user_id=user_id, **fields)["results"]

    def messages(self, user_id="ida", session_id="main", **fields):
        return self.get("/messages", user_id=user_id, session_id=session_id, **fields)["results"]

    def recall(self, query, *, user_id="ida", **fields):
        return self.post("/recall", user_id=user_id, query=query, **fields)["results"]

    def close(self, user_id="ida", session_id="main"):
        return self.post("/sessions/close", user_id=user_id, session_id=session_id, wait=True)


class InProcess:
    """`agent` has a default key, and `admin` every scope at clearance 3."""

    def __init__(self):
        self.name = f"project-{uuid4().hex[:8]}"
        self.agent = self.caller()
        self.admin = self.caller(scopes=ALL_SCOPES, clearance=3)

    def caller(self, *, scopes="read,write", clearance=1):
        wanted = keys.NewKey(scopes=scopes.split(","), clearance=clearance)
        _, key = keys.create(actors.system(keys.project_named(self.name)), wanted)
        with override_settings(MIDDLEWARE=settings.API_MIDDLEWARE):
            transport = httpx.WSGITransport(WSGIHandler())
        headers = {"Authorization": f"Bearer {key}"}
        return Caller(httpx.Client(transport=transport, base_url="http://localhost", headers=headers), key)

    @property
    def row(self):
        return Project.objects.get(name=self.name)

    def system(self):
        return actors.system(self.row)

    def person(self, user_id="ida"):
        """The actor of the person themselves."""
        return actors.of_person(people.access(self.system(), user_id).person)

    def staff(self, *roles):
        return actors.of_staff(self.row, account_id=1, username="-".join(roles), roles=roles)


class OnHub:
    def __init__(self, hub):
        self.hub = hub
        self.name = f"project-{uuid4().hex[:8]}"
        self.agent = self.caller()
        self.admin = self.caller(scopes=ALL_SCOPES, clearance=3)

    def caller(self, *, scopes="read,write", clearance=1):
        key = self.hub.key(self.name, scopes=scopes, clearance=clearance)
        return Caller(self.hub.client(key), key)


@pytest.fixture
def make_project(db):
    """With `db` nothing commits. A test that needs commits asks for `transactional_db` as well."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield InProcess
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def project(make_project):
    return make_project()


@pytest.fixture
def live_project(hub):
    return OnHub(hub)
