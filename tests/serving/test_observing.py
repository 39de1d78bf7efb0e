import json

import pytest

from support.hub import ALL_SCOPES
from tests.runtime.calls import eventually, say


def test_a_reply_and_its_log_line_share_a_request_id_and_the_line_names_the_route_not_the_path(hub):
    client = hub.client(hub.key("observed"))
    job = say(client, "I keep bees.").json()["job_id"]
    request_id = client.get(f"/api/v1/jobs/{job}").headers["X-Request-ID"]

    assert eventually(lambda: request_id in hub.log("web").read_text())
    (line,) = [json.loads(line) for line in hub.log("web").read_text().splitlines() if request_id in line]
    assert (line["method"], line["status"]) == ("GET", 200)
    assert line["route"].startswith("/api/v1/jobs/{")
    assert line["project"]


@pytest.mark.parametrize(
    ("sent", "kept"), [("0af7651916cd43dd8448eb211c80319c", True), ("ida@example.com", False)]
)
def test_a_proxys_request_id_is_kept_unless_it_could_be_personal(hub, sent, kept):
    reply = hub.client().get("/healthz", headers={"X-Request-ID": sent})
    assert (reply.headers["X-Request-ID"] == sent) is kept


def test_metrics_are_closed_to_the_public_and_to_a_projects_keys(hub):
    for key in (None, "guess", hub.key("observed", scopes=ALL_SCOPES)):
        assert hub.client(key).get("/metrics").status_code == 401
    assert 'memoryhub_up{store="postgres"} 1.0' in hub.metrics()
    assert eventually(lambda: 'memoryhub_sweep_failed{sweep="audit"} 0.0' in hub.metrics())


def test_a_request_is_counted_and_timed_under_its_route(hub):
    assert hub.client().delete("/api/schema/tools").status_code == 405
    labels = 'method="DELETE",route="/api/schema/tools"'
    assert eventually(lambda: f'memoryhub_requests_total{{{labels},status="405"}} 1.0' in hub.metrics())
    assert f"memoryhub_request_duration_seconds_count{{{labels}}} 1.0" in hub.metrics()


def test_a_header_spelt_with_an_underscore_does_not_pass_for_the_one_with_a_hyphen(hub):
    client = hub.client(hub.key("observed"))
    fact = {"user_id": "ida", "key": "city", "value": "Leeds"}
    for name, replayed in [("Idempotency_Key", False), ("Idempotency-Key", True)]:
        replies = [client.post("/api/v1/facts", json=fact, headers={name: "one"}) for _ in range(2)]
        assert ("Idempotent-Replayed" in replies[1].headers) is replayed


def test_the_worker_and_beat_show_a_health_check_that_they_are_alive(hub):
    assert eventually(
        lambda: all((hub.home / "run" / f"{role}.alive").exists() for role in ("worker", "beat"))
    )
