"""The published schema is valid, and generated requests get no 500 and no reply that breaks it.

FUZZ_EXAMPLES=200 runs it deeper, and adds requests that break the schema.
"""

import os
from itertools import count

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from memoryhub.api import routes  # noqa: F401 (registers the operations)
from memoryhub.core.operations import OPERATIONS
from support.fixtures.api import OnHub
from support.fixtures.receiver import Receiver
from tests.imports.exports import upload

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
ROUTES = sorted(f"{each.method} {each.path}" for each in OPERATIONS)
CSV = b"key,value\ncity,Porto\npet,\n"
_keys = count()


class World:
    """A project with one of everything, so that generated requests get further than a 404."""

    def __init__(self, hub, receiver):
        self.project, self.receiver = OnHub(hub), receiver
        admin = self.admin = self.project.admin
        added = admin.say("Help me plan the move. I still need to call 13912340987.")
        admin.close()
        hook = admin.post("/webhooks", url=receiver.url, events=["person.erased"])["id"]
        self.ids = {
            "messages": added["messages"][0]["id"],
            "jobs": added["job_id"],
            "facts": admin.state("city", "Porto")["id"],
            "episodes": admin.get("/episodes", user_id="ida")["results"][0]["id"],
            "imports": upload(admin, CSV).json()["id"],
            "webhooks": hook,
            "deliveries": admin.post(f"/webhooks/{hook}/test")["id"],
        }

    def aim(self, case, *, at_real_things):
        real = {"user_id": "ida", "session_id": "main"} | dict.fromkeys(
            ("fact_id", "memory_id"), self.ids["facts"]
        )
        for part in (case.body, case.query):
            if isinstance(part, dict) and at_real_things:
                part.update({name: value for name, value in real.items() if name in part})
        if isinstance(case.body, dict) and isinstance(case.body.get("url"), str):
            case.body["url"] = self.receiver.url  # A generated address must never be looked up or sent to.
        if at_real_things and (known := self.ids.get(case.path.split("/")[3])) and "{id}" in case.path:
            case.path_parameters = {"id": known}
        if at_real_things and isinstance(case.body, bytes):
            case.body = CSV + case.body
        if case.headers and case.headers.get("Idempotency-Key") and at_real_things:
            case.headers["Idempotency-Key"] = f"key-{next(_keys)}"


@pytest.fixture(scope="module")
def document(own_hub):
    return own_hub.client().get("/api/schema").json()


@pytest.fixture(scope="module")
def schema(document):
    return schemathesis.openapi.from_dict(document)


@pytest.fixture(scope="module")
def worlds(own_hub):
    """Gives the shared world, or a fresh one after a route that may have spoilt it."""
    receiver, kept = Receiver(), []

    def world_for(route):
        world = kept.pop() if kept else World(own_hub, receiver)
        spoils = (
            route.startswith(("DELETE", "PATCH /policy", "POST /users/", "PATCH /users/"))
            or "forget" in route
        )
        kept.extend([] if spoils and (EXAMPLES > 10 or "erase" in route or "PATCH" in route) else [world])
        return world

    yield world_for
    receiver.stop()


def test_the_schema_is_valid_and_has_every_route(document):
    validate(document)
    listed = [f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods]
    assert sorted(route.replace("/api/v1", "") for route in listed) == ROUTES


@pytest.mark.parametrize("route", sorted(ROUTES, key=lambda route: route.startswith("DELETE")))
def test_generated_requests_get_only_documented_replies(own_hub, schema, worlds, route):
    method, path = route.split()
    operation, world = schema[f"/api/v1{path}"][method], worlds(route)
    valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    def check(case, at_real_things):
        world.aim(case, at_real_things=at_real_things)
        headers = {"Authorization": f"Bearer {world.admin.key}"}
        case.call_and_validate(base_url=own_hub.url, headers=headers, checks=CHECKS, timeout=120)

    quick = settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    quick(given(valid, st.just(True))(check))()
    if EXAMPLES > 10:
        quick(given(valid | invalid, st.booleans())(check))()
