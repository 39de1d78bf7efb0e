"""The decay sweep, feedback, and calibration."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from memoryhub.core.decay import DAY, DEFAULT_SPANS
from memoryhub.facts import fading
from memoryhub.facts.models import Feedback
from memoryhub.facts.span_fitting import BOUND, MAX_STEP, MIN_SAMPLES, next_span
from memoryhub.worker import sweeps
from support.verdicts import simulate


@pytest.fixture
def later(time_machine):
    return lambda **time: time_machine.move_to(datetime.now(UTC) + timedelta(**time))


def feed(project, decay, span, count=1500, seed=1):
    samples = simulate(decay, span, count, seed=seed)
    Feedback.objects.bulk_create(
        Feedback(uuid4(), project.row.id, decay, each.verdict, each.age, each.length) for each in samples
    )


def span_of(project, decay):
    return project.admin.get("/policy")["decay_spans"][decay]


def test_the_sweep_archives_only_faded_implicit_facts_and_they_can_be_restored(project, later, monkeypatch):
    monkeypatch.setattr(fading, "_BATCH", 2)
    for user_id in ("ida", "omar", "mei"):
        project.agent.state("trait", "impatient", origin="inferred", user_id=user_id)
    project.agent.state("trait", "tidy", origin="inferred", pinned=True)
    project.agent.state("priority", "the audit")
    later(days=80)
    assert sweeps.run("decay").counts == {"archived": 0}
    project.agent.state("trait", "curious", origin="inferred")
    later(days=15)

    assert [sweeps.run("decay").counts for _ in range(2)] == [{"archived": 3}, {"archived": 0}]
    assert {fact["value"] for fact in project.agent.facts()} == {"tidy", "the audit", "curious"}
    assert "impatient" not in str(project.agent.recall("impatient", min_score=0))
    (archived,) = project.agent.facts(status="archived")
    assert project.agent.post(f"/facts/{archived['id']}/restore")["strength"] > 0.99


def test_being_helpful_reinforces_a_fact_and_being_returned_does_not(project, later):
    fact = project.agent.state("editor", "Vim")
    later(days=146)
    assert project.agent.recall("Vim", min_score=0)
    assert project.agent.facts()[0]["strength"] == pytest.approx(0.6, abs=0.01)
    for _ in range(2):
        assert project.agent.post("/feedback", id=fact["id"], verdict="helpful")["effect"] == "reinforced"
    assert project.agent.facts()[0]["strength"] > 0.99
    (sample,) = Feedback.objects.all()
    assert (sample.decay, sample.age) == ("preference", pytest.approx(146 * DAY, abs=60))


def test_an_outdated_fact_is_kept_and_asked_about(project):
    fact = project.agent.state("editor", "Vim")
    assert project.agent.post("/feedback", id=fact["id"], verdict="outdated")["effect"] == "questioned"
    assert [each["fact_id"] for each in project.agent.get("/questions", user_id="ida")["results"]] == [
        fact["id"]
    ]
    assert len(project.agent.facts()) == 1


def test_feedback_needs_a_known_verdict_and_a_memory_of_the_project(make_project):
    ours, theirs = make_project(), make_project()
    fact = ours.agent.state("editor", "Vim")
    assert (
        ours.agent.send("POST", "/feedback", id=fact["id"], verdict="meh").json()["error"]["field"]
        == "verdict"
    )
    assert theirs.agent.send("POST", "/feedback", id=fact["id"], verdict="wrong").status_code == 404


@pytest.mark.parametrize(("decay", "days"), [("preference", 120), ("trait", 75)])
def test_daily_calibration_finds_the_true_span_within_a_fifth(project, later, decay, days):
    feed(project, decay, days * DAY)
    for _ in range(2):
        assert [sweeps.run("calibration").counts["moved"] for _ in range(2)] == [1, 0]
        later(days=1)
    assert span_of(project, decay) == pytest.approx(days * DAY, rel=0.2)


def test_an_undone_calibration_is_not_repeated_from_the_same_feedback(make_project, later):
    project, other = make_project(), make_project()
    feed(project, "trait", 5 * DAY, 400)
    sweeps.run("calibration")
    (move,) = project.admin.get("/calibrations")["results"]
    assert (move["before"], move["after"]) == (30 * DAY, 30 * DAY / MAX_STEP)
    assert span_of(other, "trait") == 30 * DAY
    assert other.admin.send("POST", f"/calibrations/{move['id']}/undo").status_code == 404

    project.admin.post(f"/calibrations/{move['id']}/undo")
    later(days=1)
    assert sweeps.run("calibration").counts["moved"] == 0 and span_of(project, "trait") == 30 * DAY
    assert project.admin.send("POST", f"/calibrations/{move['id']}/undo").status_code == 409


def test_calibration_can_be_switched_off(project):
    project.admin.patch("/policy", calibrate=False)
    feed(project, "trait", 5 * DAY, 400)
    assert sweeps.run("calibration").counts == {"examined": 1, "moved": 0}


def test_a_span_moves_only_on_enough_evidence_and_within_bounds():
    usual = DEFAULT_SPANS["trait"]
    assert next_span("trait", usual, simulate("trait", usual / 4, MIN_SAMPLES - 1, seed=1)) is None
    assert next_span("trait", usual, simulate("trait", usual, 1000, seed=1)) is None
    assert next_span("trait", usual / 6, simulate("trait", usual / 100, 1000, seed=1)) == usual / BOUND
