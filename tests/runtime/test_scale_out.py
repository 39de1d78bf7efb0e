"""Two web nodes and two workers with homes of their own, a key store database, and PgBouncer."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from memoryhub.runtime.local.processes import recorded_process
from support.cluster import pgbouncer, scratch_cluster
from support.hub import ALL_SCOPES, frozen
from tests.runtime.calls import eventually, facts, job_status, recalled, say, state

BEES = "I keep three hives of bees on the roof."
RATE_LIMIT = 400


@pytest.fixture(scope="module")
def nodes():
    if pgbouncer() is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("These tests need PgBouncer.")
    with scratch_cluster() as cluster:
        shared = {**cluster.shared_settings(), "MEMORYHUB_RATE_LIMIT": str(RATE_LIMIT)}
        a, b, *workers = (cluster.node(name, shared) for name in ("a", "b", "worker-1", "worker-2"))
        a.run("migrate")
        a.call("prepare")
        for node, role in [
            (a, "web"),
            (b, "web"),
            *((node, "worker") for node in workers),
            (workers[0], "beat"),
        ]:
            cluster.run(node, role)
        for node in (a, b):
            cluster.wait_for(node.is_ready, node.log("web"))
        yield SimpleNamespace(a=a, b=b, workers=workers, postgres=recorded_process(cluster.home, "postgres"))


def clients(nodes, project):
    key = nodes.a.call("key", "create", "--project", project, "--scopes", ALL_SCOPES).strip()
    return nodes.a.client(key), nodes.b.client(key)


def test_a_write_on_one_node_is_recalled_on_the_other_at_once_and_a_worker_embeds_it(nodes):
    a, b = clients(nodes, "crossing")
    say(a, "Good morning, how is the weather?").raise_for_status()
    assert recalled(b, "hives", min_score=0.2) == []
    written = say(a, BEES).raise_for_status()
    assert recalled(b, "hives", min_score=0.2) == [BEES]
    assert eventually(lambda: job_status(b, written) == "done")
    assert recalled(b, "谁在屋顶养蜜蜂？")[0] == BEES
    assert not any((node.home / "keys").exists() for node in (nodes.a, nodes.b, *nodes.workers))


def test_writes_to_one_new_person_from_both_nodes_leave_one_person_and_one_current_fact(nodes):
    both = clients(nodes, "racing")
    with ThreadPoolExecutor(12) as threads:
        written = list(threads.map(lambda n: state(both[n % 2], "city", f"City {n}"), range(24)))
    assert [fact["outcome"] for fact in written].count("added") == 1
    assert len(both[0].get("/api/v1/facts", params={"user_id": "ida"}).json()["results"]) == 1


def test_an_erasure_holds_at_once_on_a_node_that_had_the_person_cached(nodes):
    a, b = clients(nodes, "erasing")
    say(a, BEES, wait=True).raise_for_status()
    assert recalled(b, "bees") == [BEES]
    a.post("/api/v1/users/erase", json={"user_id": "ida"}).raise_for_status()
    assert recalled(b, "bees") == []
    state(b, "city", "Ghent")
    assert facts(a) == {"city": "Ghent"}


def test_a_revoked_key_is_refused_at_once_on_both_nodes(nodes):
    a, b = clients(nodes, "revoking")
    assert recalled(a, "bees") == recalled(b, "bees") == []
    (key,) = a.get("/api/v1/keys").json()["results"]
    a.delete(f"/api/v1/keys/{key['id']}").raise_for_status()
    assert [say(client, BEES).status_code for client in (a, b)] == [401, 401]


def test_a_live_update_crosses_from_one_node_to_the_other(nodes):
    a, b = clients(nodes, "live")
    say(a, BEES, wait=True).raise_for_status()
    link = a.post("/api/v1/users/portal-link", json={"user_id": "ida"}).json()["url"]
    form = {"token": link.partition("#")[2], "csrfmiddlewaretoken": b.get("/me/enter").cookies["csrftoken"]}
    cookie = {"Cookie": b.post("/me/enter", data=form).headers["Set-Cookie"].partition(";")[0]}
    address = f"ws://127.0.0.1:{nodes.b.port}/me/live"
    with connect(address, origin=nodes.b.url, additional_headers=cookie, proxy=None) as page:
        with suppress(TimeoutError):  # notices of what came before
            while page.recv(timeout=0.5):
                pass
        state(a, "city", "Porto")
        assert json.loads(page.recv(timeout=30)) == {"type": "changed"}


def counted(node, name, **labels):
    samples = [
        sample for family in text_string_to_metric_families(node.metrics()) for sample in family.samples
    ]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_each_node_reports_its_own_requests(nodes):
    a, b = clients(nodes, "counting")
    for client in (a, a, a, b, b):
        client.post("/api/v1/redact", json={"text": "hello"}).raise_for_status()
    route = {"route": "/api/v1/redact", "method": "POST"}
    assert eventually(lambda: counted(nodes.a, "memoryhub_requests_total", status="200", **route) == 3)
    assert eventually(lambda: counted(nodes.b, "memoryhub_request_duration_seconds_count", **route) == 2)


def test_a_key_over_its_limit_is_told_when_to_retry_and_others_are_not_held_up(nodes):
    busy, quiet = clients(nodes, "busy"), clients(nodes, "quiet")
    # Up to twice the limit passes if the minute turns on the way.
    replies = (busy[number % 2].get("/healthz") for number in range(3 * RATE_LIMIT))
    number, refused = next((n, reply) for n, reply in enumerate(replies) if reply.status_code != 200)
    assert number >= RATE_LIMIT
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "rate_limited")
    assert 1 <= int(refused.headers["Retry-After"]) <= 60
    assert recalled(quiet[0], "bees") == []


def test_a_backup_is_taken_and_restored_through_pgbouncer_and_the_chain_of_two_workers_verifies(
    nodes, tmp_path
):
    a, b = clients(nodes, "restoring")
    state(a, "city", "Porto")
    nodes.a.call("backup", tmp_path / "backup")
    state(a, "city", "Ghent")
    nodes.a.call("restore", tmp_path / "backup")
    assert facts(b) == {"city": "Porto"}
    nodes.a.call("audit", "verify")


def test_a_database_that_hangs_behind_pgbouncer_is_a_503_on_both_nodes(nodes):
    both = clients(nodes, "hanging")
    say(both[0], BEES).raise_for_status()
    with frozen(nodes.postgres), ThreadPoolExecutor(2) as threads:
        assert [reply.status_code for reply in threads.map(say, both, ["Refused."] * 2)] == [503, 503]
    assert eventually(lambda: nodes.a.is_ready() and nodes.b.is_ready())
    assert recalled(both[1], "hives refused", min_score=0) == [BEES]
