import csv
import hashlib
import io
import json
import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.audit import chain, exports, reports
from memoryhub.core import audit, people
from memoryhub.core.models import AuditEvent
from memoryhub.core.models.audit import Receipt
from memoryhub.crypto.signatures import canonical
from memoryhub.rights import controls, erasure
from memoryhub.worker import sweeps, work
from tests.console.cast import events


def listed(reviewer, **filters):
    page = reviewer.client.get(reviewer.url("audit"), filters, follow=True).text
    return [int(found) for found in re.findall(r'<tr id="e-(\d+)"', page)]


def download(reviewer, extension, **filters):
    response = reviewer.get("audit_export", extension, **filters)
    assert response.streaming
    return b"".join(response)


@pytest.fixture
def fact(project):
    return project.agent.state("phone", "13912340987")["id"]


def test_each_filter_narrows_the_trail(project, reviewer, fact):
    project.agent.state("city", "Porto", user_id="omar")
    project.agent.facts("omar")
    reviewer.post("reveal", fact, reason="Check")
    (phone, city), (read,), (reveal,) = (
        [e.id for e in events(project, name)] for name in ("write", "read", "reveal")
    )
    assert listed(reviewer, action="reading") == [reveal, read]
    assert listed(reviewer, user_id="omar") == [read, city]
    assert listed(reviewer, category="phone") == listed(reviewer, min_level=2) == [reveal, phone]
    assert listed(reviewer, actor_id=reviewer.account.pk) == [reveal]
    assert listed(reviewer, memory_id=fact, action="write") == [phone]
    assert listed(reviewer, user_id="nobody") == listed(reviewer, until="2001-01-01") == []


def test_decisions_controls_and_exports_are_said_in_words(project, reviewer, fact):
    actor = project.system()
    controls.change(actor, "ida", controls.ControlPatch(guesses=False, keep_days=180, keep_count=None))
    for decision in ("reclassify", "redact", "delete"):
        audit.record(actor, "review", decision=decision)
    download(reviewer, "csv")
    rows = csv.DictReader(io.StringIO(download(reviewer, "csv").decode("utf-8-sig")))
    said = {part for row in rows for part in row["summary"].split(" · ")}
    assert said >= {"Guesses: Off", "Days kept: 180", "Most kept: No limit"}
    assert said >= {"Reclassified", "Redacted", "Deleted", "CSV"}


def test_no_summary_shows_the_name_of_a_stored_field(project, reviewer):
    actor = project.system()
    audit.record(actor, "refusal", operation="POST /recall", code="missing_scope")
    audit.record(actor, "refusal", operation="portal_sign_in", code="wrong_password")
    audit.record(actor, "forget", scope="everything", unheard_of=1)
    audit.record(actor, "job_failed", kind="summarise")
    rows = csv.DictReader(io.StringIO(download(reviewer, "csv").decode("utf-8-sig")))
    said = {row["summary"] for row in rows}
    assert said >= {"Not allowed · POST /recall", "Wrong password", "Everything", "Write an episode"}


def test_days_are_those_of_the_readers_zone(project, reviewer):
    with time_machine.travel("2026-03-01T18:30:00+00:00"):
        event = audit.record(project.system(), "restore")
    assert listed(reviewer, since="2026-03-01", until="2026-03-01") == [event.id]
    reviewer.client.cookies["zone"] = "Asia/Shanghai"
    assert listed(reviewer, since="2026-03-01", until="2026-03-01") == []
    assert listed(reviewer, since="2026-03-02", until="2026-03-02") == [event.id]


def test_pages_of_the_trail_follow_on_without_a_gap(project, reviewer):
    made = [audit.record(project.system(), "evict").id for _ in range(60)]
    after = re.search(r"after=([\w-]+)", reviewer.get("audit", action="evict").text)[1]
    assert listed(reviewer, action="evict") + listed(reviewer, action="evict", after=after) == made[::-1]
    assert reviewer.get("audit", after="nonsense").status_code == 400


def test_csv_opens_in_excel_with_chinese_intact_and_formulas_as_text(project, reviewer, fact):
    reasons = ["=1+1", "@SUM(A1)", "-2+3", "＝1＋1", '客户投诉，"工单" 42\n第二行']
    for reason in reasons:
        reviewer.post("reveal", fact, reason=reason)
    raw = download(reviewer, "csv", action="reveal")
    assert raw.startswith(b"\xef\xbb\xbfsequence,")
    rows = list(csv.DictReader(io.StringIO(raw.decode("utf-8-sig"), newline="")))
    assert [row["reason"] for row in rows] == [*(f"'{reason}" for reason in reasons[:4]), reasons[4]]
    assert b"13912340987" not in raw
    assert [event.detail for event in events(project, "audit_export")] == [
        {"format": "csv", "filters": ["action"]}
    ]


@given(st.text(alphabet='=+-@＝;,"\t\r\n a1', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_the_spreadsheet_splits_at(text, separator):
    written = "".join(exports.csv_chunks(["a", "b"], [[["x", text]]]))
    cells = [
        cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=separator) for cell in row
    ]
    assert not [cell for cell in cells if cell.lstrip()[:1] in tuple("=+-@＝")]


def test_the_chain_can_be_checked_from_the_jsonl_alone_across_batches(project, reviewer, fact, monkeypatch):
    monkeypatch.setattr(exports, "_BATCH", 2)
    reviewer.post("reveal", fact, reason="one\u2028two")
    chain.seal()
    lines = [json.loads(line) for line in download(reviewer, "jsonl").decode().splitlines()]
    digest = bytes(32)
    for line in sorted(lines, key=lambda line: line["sequence"]):
        covered = {name: value for name, value in line.items() if name not in ("format", "reason", "hash")}
        digest = hashlib.sha256(digest + canonical(covered)).digest()
    assert (len(lines), digest) == chain.head(project.row.id)
    assert lines[-1]["reason"] == "one\u2028two"


@pytest.mark.parametrize("filters", [{"since": "yesterday"}, {"catgory": "health"}, {"action": "nothing"}])
def test_an_export_with_a_bad_filter_is_refused_and_never_widened(reviewer, filters):
    assert reviewer.get("audit_export", "csv", **filters).status_code == 400


def test_a_full_check_names_an_event_that_was_changed(project, reviewer, fact):
    chain.seal()
    assert "matches its latest checkpoint" in reviewer.read("audit")
    assert "Checking every event" in reviewer.post("chain").text
    work.drain()
    assert "The chain holds" in reviewer.read("audit")
    AuditEvent.objects.filter(project=project.row, sequence=2).update(actor_name="someone else")
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert not sweeps.run("audit_check").error
        work.drain()
    assert re.search(r"The chain is broken Event 2 \(", reviewer.read("audit"))


def test_a_chain_that_was_cut_off_shows_at_once(project, reviewer, fact):
    chain.seal()
    AuditEvent.objects.filter(project=project.row, action="write").delete()
    assert "The chain is broken" in reviewer.read("audit")


def test_a_report_counts_each_event_once_before_and_after_it_is_tallied(project, reviewer, fact):
    today, actor = timezone.now().date(), project.staff("reviewer")
    with time_machine.travel(timezone.now() - timedelta(days=40)):
        project.agent.facts()
    for number, step in enumerate([chain.seal, reports.sweep, reports.sweep, chain.seal], 1):
        project.agent.facts()
        step()
        made = reports.report(actor, today - timedelta(days=1), today + timedelta(days=1))
        assert (made.actions["read"], [reads.levels for reads in made.readers.values()]) == (
            number,
            [[0, 0, number, 0]],
        )


def test_a_report_on_one_person_has_their_reveals_and_nobody_elses(project, reviewer, fact):
    reviewer.post("reveal", fact, reason="About Ida")
    reviewer.post(
        "reveal", project.agent.state("phone", "13800138000", user_id="omar")["id"], reason="About Omar"
    )
    assert re.findall(r"About \w+", reviewer.read("report")) == ["About Omar", "About Ida"]
    assert re.findall(r"About \w+|Reveals \d", reviewer.read("report", user_id="ida")) == [
        "Reveals 1",
        "About Ida",
    ]
    assert "before the first" in reviewer.read("report", since="2026-02-02", until="2026-02-01")


def test_an_erased_persons_receipt_and_trail_are_found_by_their_user_id(project, reviewer, fact):
    person_id = people.get_or_404(project.system(), "ida").id
    reviewer.post("reveal", fact, reason="Gone with her")
    receipt = erasure.erase(project.system(), "ida")
    assert reviewer.post("receipts", user_id="ida")["HX-Redirect"] == reviewer.url("receipt", receipt["id"])
    assert reviewer.get("receipt_file", receipt["id"]).json() == receipt
    assert "The signature is valid" in reviewer.read("person", person_id)
    trail = reviewer.read("audit", user_id="ida", action="reveal")
    assert "Erased person" in trail
    assert "Gone with her" not in trail
    Receipt.objects.filter(id=receipt["id"]).update(
        document={**receipt, "counts": {**receipt["counts"], "facts": 0}}
    )
    assert "The signature is not valid" in reviewer.read("receipt", receipt["id"])
