import hashlib
import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from memoryhub.audit import chain, trail, verification
from memoryhub.core.models import AuditEvent
from memoryhub.core.paging import Paging
from memoryhub.editing import review
from memoryhub.errors import Forbidden, Invalid, Throttled


@pytest.fixture
def events(project):
    """A sealed chain of eight events."""
    for number in range(6):
        project.agent.state(f"shelf_{number}", "full")
    chain.seal()
    assert verification.verify(project.row) == verification.Proof(project.name, events=8)
    return AuditEvent.objects.filter(project=project.row)


def rechain(events):
    digest = chain.GENESIS
    for event in events.order_by("sequence"):
        event.hash = digest = chain.link_hash(digest, event)
        event.save()


@pytest.mark.parametrize(
    "change",
    [
        {"action": "read"},
        {"actor_name": "x"},
        {"memory_ids": []},
        {"detail": {}},
        {"level": 0},
        {"at": F("at") + timedelta(microseconds=1)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_edited_event_is_named(project, events, change):
    events.filter(sequence=5).update(**change)
    assert verification.verify(project.row).fault.startswith("Event 5 ")


def test_a_removed_event_is_named_by_the_command(project, events):
    events.filter(sequence=4).delete()
    with pytest.raises(CommandError, match=f"{project.name}: Event 4 is missing"):
        call_command("audit", "verify")


def test_reordered_events_are_named(project, events):
    for old, new in [(3, 99), (6, 3), (99, 6)]:
        events.filter(sequence=old).update(sequence=new)
    assert verification.verify(project.row).fault.startswith("Event 3 ")


@pytest.mark.parametrize("later_events", [0, 1, 5])
def test_a_cut_off_tail_is_caught_even_after_the_chain_has_grown_again(project, events, later_events):
    events.filter(sequence__gt=6).delete()
    for _ in range(later_events):
        project.agent.facts()
        chain.seal()
    assert verification.verify(project.row).fault


def test_a_chain_that_was_rewritten_whole_fails_its_checkpoint(project, events):
    events.filter(sequence=5).update(actor_name="someone else")
    rechain(events)
    project.agent.facts()
    assert "signed checkpoint" in verification.verify(project.row).fault


def test_a_restore_is_a_signed_gap_and_a_forged_one_is_not(
    project, events, django_capture_on_commit_callbacks
):
    events.filter(sequence__gt=6).delete()
    with django_capture_on_commit_callbacks(execute=True):
        chain.note_restore(timezone.now())
    proof = verification.verify(project.row)
    assert (proof.fault, proof.gaps[0]["kept"], proof.gaps[0]["reached"]) == ("", 6, 8)
    events.filter(action="restore").update(detail={**proof.gaps[0], "kept": 2})
    rechain(events)
    assert "signature" in verification.verify(project.row).fault


def test_the_hashes_can_be_checked_from_the_api_alone(project, events):
    digest = bytes(32)
    for event in reversed(project.admin.get("/audit")["results"]):
        claimed = event.pop("hash")
        digest = hashlib.sha256(
            digest + json.dumps(event, sort_keys=True, separators=(",", ":")).encode()
        ).digest()
        assert digest.hex() == claimed


def test_a_read_says_who_read_which_memory_at_which_level(project):
    fact = project.agent.state("health_condition", "asthma")
    project.agent.facts()
    project.admin.facts()
    shown, withheld = project.admin.get("/audit", action="read")["results"]
    assert (shown["memory_ids"], shown["level"], shown["categories"]) == ([fact["id"]], 3, ["health"])
    assert shown["actor_name"] == project.admin.key[:9]
    assert (withheld["memory_ids"], withheld["detail"]["withheld"]) == ([], 1)


def test_a_reveal_needs_a_reviewer_and_a_reason_and_is_limited(project, monkeypatch):
    fact, reviewer = project.agent.state("phone", "13912340987"), project.staff("reviewer")
    with pytest.raises(Forbidden):
        review.reveal(project.staff("admin"), fact["id"], "curious")
    with pytest.raises(Invalid):
        review.reveal(reviewer, fact["id"], " ")
    assert review.reveal(reviewer, fact["id"], "Complaint 7").fields["value"] == "13912340987"
    (entry,) = trail.listing(reviewer, trail.Wanted(action="reveal"), Paging()).items
    assert (entry.reason, b"Complaint" in bytes(entry.event.sealed_reason)) == ("Complaint 7", False)
    monkeypatch.setattr(review, "REVEALS_PER_HOUR", 1)
    with pytest.raises(Throttled):
        review.reveal(reviewer, fact["id"], "Complaint 8")
