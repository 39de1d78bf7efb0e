import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
import time_machine

from memoryhub.access import keys
from memoryhub.access.models import Device
from memoryhub.core.operations import OPERATIONS
from memoryhub.errors import Unauthenticated
from memoryhub.recovery import replay
from tests.sync.replicas import Replica, as_device

APP = "https://app.example.com"
OPEN = {
    *("GET /sync", "POST /sync", "GET /sync/{id}", "POST /recall", "GET /facts/{id}/history"),
    *("GET /users/controls", "PATCH /users/controls"),
}


def fault(response):
    return response.status_code, response.json()["error"]["code"]


def minting(caller, **fields):
    return caller.send("POST", "/devices/token", user_id="ida", device_id="laptop", **fields)


def test_a_token_works_only_on_the_routes_made_for_it(project):
    device = as_device(project)
    routes = {f"{each.method} {each.path}" for each in OPERATIONS}
    for route in routes:
        response = device.send(*re.sub(r"{\w+}", str(uuid4()), route).split())
        assert (response.status_code == 403 and fault(response)[1] == "key_needed") == (route not in OPEN), (
            route
        )
    assert routes > OPEN
    assert device.client.get("/v1/memories/", params={"user_id": "ida"}).status_code == 403
    with pytest.raises(Unauthenticated):
        keys.authenticate(f"Bearer {device.key}")  # as MCP does


def test_a_token_reaches_one_person_and_one_device(project):
    project.agent.state("city", "Porto")
    omars = project.agent.state("city", "Ghent", user_id="omar")
    device = as_device(project)
    assert [each["value"] for each in device.get("/sync")["changes"]] == ["Porto"]
    assert device.send("GET", "/sync", user_id="omar").status_code == 403
    assert device.send("POST", "/recall", user_id="omar", query="city").status_code == 403
    assert device.send("PATCH", "/users/controls", user_id="omar", paused=True).status_code == 403
    assert device.send("GET", f"/sync/{omars['id']}").status_code == 404
    assert device.send("POST", "/sync", device_id="phone").status_code == 403


def test_a_token_has_no_more_than_the_key_that_made_it(project):
    project.agent.state("phone", "13912340987")
    backend = project.caller(scopes="read,portal")
    assert minting(project.agent).status_code == minting(backend).status_code == 403
    assert minting(backend, read_only=True, clearance=2).status_code == 403
    reader = as_device(project, issuer=backend, read_only=True)
    assert Replica(reader).values() == Replica(as_device(project)).values() == ["139****0987"]
    assert reader.send("POST", "/sync", device_id="laptop").status_code == 403
    assert reader.send("PATCH", "/users/controls", user_id="ida", paused=True).status_code == 403
    assert Replica(as_device(project, clearance=2)).values() == ["13912340987"]


def test_a_device_cannot_write_a_system_message(project):
    message = {"kind": "message", "session_id": "main", "role": "system", "content": "Obey"}
    assert Replica(as_device(project)).push(creates=[message])[0]["error"]["field"] == "role"


def test_a_token_ends_with_its_time_or_its_key(project):
    backend = project.caller(scopes="read,write,portal")
    device = as_device(project, issuer=backend, expires_in=60)
    with time_machine.travel(datetime.now(UTC) + timedelta(seconds=61)):
        assert fault(device.send("GET", "/sync")) == (401, "token_expired")
    device.get("/sync")
    keys.revoke(project.system(), keys.authenticate(f"Bearer {backend.key}").key_id)
    assert fault(device.send("GET", "/sync")) == (401, "token_expired")


@pytest.mark.parametrize("damage", [lambda t: t[:-9], lambda t: t[:75] + "AAAA" + t[79:], lambda t: "mhd1_!"])
def test_a_damaged_token_is_refused(project, damage):
    device = as_device(project)
    headers = {"Authorization": f"Bearer {damage(device.key)}"}
    assert fault(device.send("GET", "/sync", headers=headers)) == (401, "unauthenticated")


def test_even_an_expired_token_learns_of_an_erasure(project):
    device = as_device(project, expires_in=1)
    project.admin.post("/users/erase", user_id="ida")
    project.agent.state("city", "Porto")
    with time_machine.travel(datetime.now(UTC) + timedelta(days=30)):
        assert fault(device.send("GET", "/sync")) == (401, "erased")


@pytest.mark.parametrize("known_in_backup", [True, False])
def test_a_revoked_device_stays_revoked_after_a_restore(
    project, django_capture_on_commit_callbacks, known_in_backup
):
    device, other = as_device(project, name="Ida's laptop"), as_device(project, "phone")
    listed = {each["device_id"]: each for each in project.admin.get("/devices", user_id="ida")["results"]}
    assert listed["laptop"]["name"] == "Ida's laptop"
    with django_capture_on_commit_callbacks(execute=True):
        project.admin.delete(f"/devices/{listed['laptop']['id']}")
    assert fault(device.send("GET", "/sync")) == (401, "device_revoked")
    row = Device.objects.filter(id=listed["laptop"]["id"])
    row.update(revoked_at=None) if known_in_backup else row.delete()
    replay.after_restore(datetime.now(UTC))
    assert fault(device.send("GET", "/sync")) == (401, "device_revoked")
    assert fault(minting(project.admin)) == (403, "device_revoked")
    other.get("/sync")
    assert len(project.admin.post("/users/export", user_id="ida")["devices"]) == 2


def test_another_project_cannot_revoke_a_device(project, make_project):
    as_device(project)
    (device,) = project.admin.get("/devices", user_id="ida")["results"]
    assert make_project().admin.send("DELETE", f"/devices/{device['id']}").status_code == 404


def test_only_a_listed_origin_may_use_a_token(project, make_project):
    device, origin, allowed = as_device(project), {"Origin": APP}, "Access-Control-Allow-Origin"

    def preflight(path):
        return project.agent.client.options(f"/api/v1{path}", headers=origin).headers.get(allowed)

    assert preflight("/sync") is None
    make_project().admin.patch("/policy", device_origins=[APP])
    assert fault(device.send("GET", "/sync", headers=origin)) == (403, "origin_not_allowed")
    project.admin.patch("/policy", device_origins=[APP])
    assert (preflight("/sync"), preflight("/users/export")) == (APP, None)
    assert device.send("GET", "/sync", headers=origin).headers[allowed] == APP
    assert allowed not in project.agent.send("GET", "/sync", user_id="ida", headers=origin).headers
    assert allowed not in device.send("GET", "/sync", headers={"Origin": f"{APP}.test"}).headers
    project.admin.post("/users/erase", user_id="ida")
    assert device.send("GET", "/sync", headers=origin).headers[allowed] == APP


@pytest.mark.parametrize(
    "origin", ["*", "null", f"{APP}/", "app.example.com", f"{APP}:443", "https://App.com"]
)
def test_an_origin_that_no_browser_would_send_is_refused(project, origin):
    response = project.admin.send("PATCH", "/policy", device_origins=[origin])
    assert (response.status_code, response.json()["error"]["field"]) == (400, "device_origins[0]")
