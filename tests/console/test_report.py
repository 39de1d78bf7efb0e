"""The report and the CSV say what happened, to whom and when, without misleading."""

import csv
import io
import re
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

import pytest
import time_machine
from django.utils import timezone

from memoryhub.access import keys
from memoryhub.audit import chain, reports
from memoryhub.console.views import periods
from memoryhub.core import actors, audit, people
from memoryhub.core.models import Memory
from memoryhub.core.paging import Paging
from memoryhub.editing import review
from memoryhub.facts import facts
from memoryhub.rights import casework, erasure
from tests.console.cast import events
from tests.console.test_audit import download, listed


def spreadsheet(reviewer, **filters):
    text = download(reviewer, "csv", **filters).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_a_mistyped_user_id_is_said_to_be_nobody(project, reviewer):
    project.agent.state("city", "Porto")
    for nobody in ({"user_id": "Ida"}, {"person_id": uuid4()}):
        assert "No such person" in reviewer.read("audit", **nobody)
        assert "No such person" in reviewer.read("report", **nobody)
        assert reviewer.get("audit_export", "csv", **nobody).status_code == 404
    assert "Nothing matches" in reviewer.read("audit", user_id="ida", action="reveal")


def test_an_item_raised_by_hand_is_found_under_the_chosen_category(project, reviewer):
    project.admin.patch("/policy", categories={"health": {"action": "ask"}})
    fact = project.agent.state("city", "Porto")["id"]
    project.agent.facts()
    reviewer.do("reclassify", id=fact, level=2, category="health")
    reviewer.post("reveal", fact, reason="Check")
    row = Memory.objects.get(id=fact)
    assert (row.level, row.categories, row.held_until) == (2, ["health"], None)
    (reveal,), earlier_read = events(project, "reveal"), events(project, "read")[0]
    assert listed(reviewer, category="health", action="reveal") == [reveal.id]
    assert earlier_read.id in listed(reviewer, user_id="ida", category="health")
    reviewer.do("reclassify", id=fact, level=1)
    assert Memory.objects.get(id=fact).categories == []


def test_a_cleared_false_alarm_is_no_longer_health(project, reviewer):
    fact = project.agent.state("condition", "diabetes")["id"]
    reviewer.post("reveal", fact, reason="Check")
    assert "False alarm" not in reviewer.read("audit", action="reveal")
    reviewer.do("reclassify", id=fact, level=1)
    assert [each["categories"] for each in project.agent.facts()] == [[]]
    assert events(project, "read")[-1].categories == []
    assert "False alarm, cleared: Health" in reviewer.read("audit", action="reveal")
    reviewer.do("reclassify", id=fact, level=3)
    assert Memory.objects.get(id=fact).categories == ["health"]


def test_what_a_person_lowers_themselves_keeps_its_category(project):
    fact = project.agent.state("condition", "diabetes")["id"]
    review.reclassify(actors.of_person(people.get_or_404(project.system(), "ida").person), fact, 1)
    assert [each["categories"] for each in project.agent.facts()] == [["health"]]


def test_keys_of_one_name_have_a_row_each_and_empty_reads_have_no_level(project, reviewer):
    project.agent.state("city", "Porto")
    first, second = (keys.create(project.system(), keys.NewKey(name="Shop"))[0] for _ in range(2))
    facts.listing(actors.of_key(first), "ida", Paging())
    audit.record(actors.of_key(second), "read", via="recall")
    days = {"since": timezone.localdate() - timedelta(days=1), "until": timezone.localdate()}
    for step in (chain.seal, reports.sweep):
        step()
        page = reviewer.read("report", **days)
        assert f"Shop ({first.prefix}) API key 0 0 1 0 0" in page
        assert f"Shop ({second.prefix}) API key 1 0 0 0 0" in page
    assert [(row["who"], row["sensitivity"]) for row in spreadsheet(reviewer, action="read")] == [
        (f"Shop ({first.prefix}) · API key", "Personal"),
        (f"Shop ({second.prefix}) · API key", ""),
    ]


def test_people_whose_masked_ids_match_are_told_apart(project, reviewer):
    for user_id in ("ida@example.com", "ivan@example.com", "omar", "007"):
        project.agent.state("city", "Porto", user_id=user_id)
    ida, ivan, omar, bond = (row["person"] for row in spreadsheet(reviewer, action="write"))
    assert (ida != ivan, omar, bond[:5]) == (True, "omar", "007 #")
    for page in (reviewer.read("people"), reviewer.read("audit")):
        assert (ida in page, ivan in page, "ivan@" in page) == (True, True, False)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "America/Los_Angeles"])
def test_a_report_counts_the_days_of_the_readers_zone(project, zone):
    start = datetime(2026, 3, 5, tzinfo=UTC)
    drafts = [audit.draft(project.system(), "evict") for _ in range(7 * 24)]
    for hour, draft in enumerate(drafts):
        draft.at = start + timedelta(hours=hour)
    audit.record_all(drafts)
    chain.seal()
    reports.sweep()
    with timezone.override(zone):
        for first, last in ((7, 7), (7, 8), (6, 10)):
            within = [draft for draft in drafts if first <= timezone.localtime(draft.at).day <= last]
            made = reports.report(project.staff("reviewer"), date(2026, 3, first), date(2026, 3, last))
            assert made.actions["evict"] == len(within)


def test_the_csv_is_in_the_readers_language_and_zone_and_no_cell_is_too_long(project, reviewer):
    project.agent.state("city", "Porto")
    many = [Memory(level=2, categories=["phone"]) for _ in range(940)]
    ida = people.get_or_404(project.system(), "ida")
    with time_machine.travel("2026-03-01T18:30:00+00:00", tick=False):
        audit.record(ida, "read", many, via="recall", masked=[str(each.id) for each in many])
    reviewer.client.cookies.load({"zone": "Asia/Shanghai"})
    reviewer.client.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-CN"
    (row,) = spreadsheet(reviewer, action="read")
    said = [row[name] for name in ("time", "time_zone", "at", "person", "sensitivity")]
    assert said == ["2026-03-02 02:30:00", "Asia/Shanghai", "2026-03-02T02:30:00+08:00", "ida", "敏感"]
    assert row["summary"].startswith("940 条记忆")
    assert re.search("另有 840 条$", row["memory_ids"])
    assert max(map(len, row.values())) < 5_000


def test_month_presets_are_whole_months_across_a_new_year():
    with time_machine.travel("2028-03-31T12:00:00+00:00"):
        assert periods.months(4) == [
            ("This month", "2028-03-01", "2028-03-31"),
            ("Last month", "2028-02-01", "2028-02-29"),
            ("Jan 2028", "2028-01-01", "2028-01-31"),
            ("Dec 2027", "2027-12-01", "2027-12-31"),
        ]


def test_a_report_has_the_periods_requests_and_all_that_is_still_open(project, reviewer):
    actor, long_ago = project.staff("reviewer"), timezone.now() - timedelta(days=50)
    project.agent.state("phone", "13912340987")
    project.agent.state("city", "Porto", user_id="omar")
    casework.record(actor, casework.NewRequest(user_id="ida", kind="correction", received_at=long_ago))
    casework.record(actor, casework.NewRequest(user_id="ida", kind="access"))
    refused = casework.record(actor, casework.NewRequest(user_id="omar", kind="access"))
    casework.close(actor, refused.id, casework.Closing(outcome="refused", note="Not proved"))
    erasure.hold(actor, "omar", held=True, reason="Case 114")
    page = reviewer.read("report")
    assert "Access 2 1 0 0 1 0 0 Outstanding now" in page
    assert "Open requests 2 Overdue requests 1 Legal holds in place 1 Waiting for review 1" in page
    assert re.search("Grounds omar .* Case 114 Who read", page)
    hers = reviewer.read("report", user_id="ida")
    assert "Access 1 1 0 0 0 0 0" in hers
    assert "Legal holds in place 0 Who read" in hers
    assert "Case 114" not in hers
