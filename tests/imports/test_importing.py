from datetime import timedelta

import pytest
import time_machine
from django.db import OperationalError, connection
from django.utils import timezone

from memoryhub.core import jobs
from memoryhub.core.models import Job, Memory, Person
from memoryhub.imports import import_runs, stored_imports, writes
from memoryhub.imports.models import ImportChunk
from memoryhub.worker import work
from tests.imports.exports import as_json, as_lines, chatgpt_chat, counts, upload, zipped

CHAT = as_json([chatgpt_chat("c1", "I keep bees on the allotment", "How many hives?")])
CSV = "key,value,date\ncity,Porto,2025-01-10\ncity,Ghent,2025-04-10\nhobby,养蜂,\n".encode()
LINES = as_lines({"role": "user", "content": "ok"}, {"role": "user", "content": "ok"})
MEM0 = as_json(
    {"results": [{"id": "m1", "memory": "Is allergic to nuts", "created_at": "2024-07-01T12:00:00Z"}]}
)
FILES = {
    "chatgpt": (zipped({"conversations.json": CHAT}), counts(messages=2)),
    "csv": (CSV, counts(facts=3)),
    "messages": (LINES, counts(messages=2)),
    "mem0": (MEM0, counts(facts=1)),
}
MANY = as_json([chatgpt_chat(f"c{n}", f"Question {n}", f"Answer {n}") for n in range(6)])


def test_imported_messages_keep_their_times_and_are_found(project, run_import):
    run_import(CHAT)
    found = project.agent.recall("bees", kinds=["message"])[0]
    assert (found["text"], found["occurred_at"]) == ("I keep bees on the allotment", "2025-03-03T11:06:40Z")
    (session,) = project.agent.get("/sessions", user_id="ida")["results"]
    assert (session["session_id"], session["created_at"]) == ("c1", "2025-03-03T11:06:40Z")


def test_imported_facts_go_through_the_conflict_table_with_their_dates(project, run_import):
    run_import(CSV)
    assert {fact["value"] for fact in project.agent.facts()} == {"Ghent", "养蜂"}
    assert [fact["value"] for fact in project.agent.facts(as_of="2025-02-01")] == ["Porto"]


@pytest.mark.parametrize("name", FILES)
def test_a_dry_run_foretells_the_import_and_a_second_import_adds_nothing(project, run_import, name):
    content, added = FILES[name]
    assert run_import(content, dry_run=True)["counts"] == added
    assert not Person.objects.filter(project=project.row).exists()
    report = run_import(content)
    assert (report["status"], report["format"], report["counts"]) == ("done", name, added)
    stored = list(Memory.objects.order_by("id").values_list("id", "version"))
    for dry_run in (True, False):
        again = run_import(content, by=project.agent, dry_run=dry_run)
        assert again["counts"] == counts(duplicates=sum(added.values()))
    assert list(Memory.objects.order_by("id").values_list("id", "version")) == stored
    assert not ImportChunk.objects.exists()


def test_a_later_export_adds_only_what_is_new(project, run_import):
    run_import(CHAT)
    longer = as_json([chatgpt_chat("c1", "I keep bees on the allotment", "How many hives?", "Three")])
    assert run_import(longer)["counts"] == counts(messages=1, duplicates=2)
    assert [message["content"] for message in project.agent.messages(session_id="c1")][-1] == "Three"


@pytest.mark.parametrize("dry_run", [True, False])
def test_skipped_records_are_listed_with_their_reasons_and_the_rest_goes_in(project, run_import, dry_run):
    project.admin.patch("/policy", categories={"phone": {"action": "reject"}})
    said = ["请打13912340987找我", "x" * 200_001, "Fine"]
    content = as_lines(
        *({"role": "user", "content": text} for text in said),
        {"role": "user", "content": "Hm", "time": "01/02/2025"},
    )
    report = run_import(content, dry_run=dry_run)
    assert report["counts"] == counts(messages=1, skipped=3)
    assert [skip["place"] for skip in report["skips"]] == ["line 1", "line 2", "line 4"]
    for skip, cause in zip(
        report["skips"], ("policy rejects", "200,000", "01/02/2025 is ambiguous"), strict=True
    ):
        assert cause in skip["reason"]


@pytest.mark.parametrize(
    ("value", "saved_as", "options"),
    [
        ("杭州", "utf-8", {}),
        ("杭州", "gb18030", {"dry_run": True}),
        *((city, "cp1252", {}) for city in ("café", "Köln", "Zürich", "Straße")),
        ("杭州", "utf-16-le", {}),
        ("Porto", "utf-16-be", {}),
        ("Köln", "cp1252", {"encoding": "Windows-1252"}),
        ("杭州", "utf-16-le", {"encoding": "utf-16le"}),
    ],
)
def test_the_report_names_the_encoding_that_was_taken(project, run_import, value, saved_as, options):
    report = run_import(f"key,value\ncity,{value}\n".encode(saved_as), **options)
    assert (report["encoding"], report["counts"]) == (saved_as, counts(facts=1))
    assert [fact["value"] for fact in project.agent.facts()] == ([] if report["dry_run"] else [value])


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (CSV, {"encoding": "klingon"}, "must be a text encoding"),
        ("key,value\ncity,Köln\n".encode("cp1252"), {"encoding": "utf-8"}, "not valid utf-8"),
        (b"key,value\ncity,\x81 \xff\n", {}, "name its encoding"),
        ("key,value\ncity,Porto\n".encode("utf-16-be"), {"encoding": "utf-8"}, "holds zero bytes"),
    ],
)
def test_a_file_that_cannot_be_decoded_is_refused_with_the_cause(project, content, options, cause):
    assert cause in upload(project.agent, content, **options).json()["error"]["message"]


def test_the_date_order_and_the_zone_can_be_named(project, run_import):
    run_import(
        "key;value;date\ncity;杭州;01/02/2025 08:00\n".encode("gbk"),
        date_order="dmy",
        timezone="Asia/Shanghai",
    )
    assert [(fact["value"], fact["valid_from"]) for fact in project.agent.facts()] == [
        ("杭州", "2025-02-01T00:00:00Z")
    ]


def test_of_several_users_only_the_one_named_is_taken(project, run_import):
    content = b"user_id,key,value\nu1,city,Porto\nu2,city,Ghent\n"
    assert "records of 2 users" in run_import(content)["error"]
    assert run_import(content, source_user="u2")["counts"] == counts(facts=1, skipped=1)
    assert [fact["value"] for fact in project.agent.facts()] == ["Ghent"]


@pytest.mark.parametrize("flag", ["is_do_not_remember", "is_temporary_chat"])
def test_a_conversation_that_chatgpt_was_not_to_remember_is_skipped_and_listed(project, run_import, flag):
    private = chatgpt_chat("c1", "I live in Ghent.", "Noted") | {flag: True}
    usual = chatgpt_chat("c2", "I work at Monzo.") | {flag: False}
    report = run_import(as_json([private, usual]))
    assert report["counts"] == counts(messages=1, skipped=1)
    assert report["skips"] == [
        {"place": "record 1", "reason": "The conversation was marked in ChatGPT as not to be remembered."}
    ]
    assert [fact["value"] for fact in project.agent.facts()] == ["Monzo"]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Shanghai", "America/Los_Angeles"])
def test_a_mem0_memory_is_kept_through_its_expiration_date(project, run_import, zone):
    days = {"Over": "2040-01-30", "Today": "2040-01-31", "Always": "9999-12-31"}
    content = as_json([{"memory": text, "expiration_date": day} for text, day in days.items()])
    with time_machine.travel("2040-01-31T12:00Z"):
        assert run_import(content, timezone=zone)["counts"] == counts(facts=2, skipped=1)
    with time_machine.travel("2040-01-31T23:59:58Z"):
        assert {fact["value"] for fact in project.agent.facts()} == {"Today", "Always"}
    with time_machine.travel("2040-02-01T00:01Z"):
        assert {fact["value"] for fact in project.agent.facts()} == {"Always"}


def test_a_file_that_breaks_off_stores_nothing(run_import):
    report = run_import(MANY[:-200])
    assert (report["status"], Memory.objects.count()) == ("failed", 0)
    assert "incomplete" in report["error"]


@pytest.mark.parametrize(
    ("content", "options", "status", "field"),
    [
        (b"Dear diary", {}, 400, "file"),
        (b"", {}, 400, "file"),
        (zipped({"conversations.json": b" " * 200_000}), {}, 413, "file"),
        (CSV, {"timezone": "Mars/Olympus"}, 400, "timezone"),
        (CSV, {"encoding": "rot13"}, 400, "encoding"),
    ],
    ids=["unknown", "empty", "unzipped", "zone", "encoding"],
)
def test_an_unfit_upload_is_refused_at_once_and_leaves_nothing(
    project, settings, content, options, status, field
):
    settings.MAX_UPLOAD_BYTES = 100_000
    refusal = upload(project.agent, content, **options)
    assert (refusal.status_code, refusal.json()["error"]["field"]) == (status, field)
    assert not Person.objects.filter(project=project.row).exists()


def test_a_form_upload_works_too(project):
    reply = project.agent.client.post("/api/v1/imports?user_id=ida", files={"file": ("facts.csv", CSV)})
    assert (reply.status_code, reply.json()["format"]) == (202, "csv")


@pytest.fixture
def interrupted(project, monkeypatch):
    """An import whose worker lost the database in the middle of the second batch of three."""
    monkeypatch.setattr(import_runs, "BATCH", 4)
    monkeypatch.setattr(stored_imports, "CHUNK_BYTES", 500)
    store = writes.store

    def store_then_die(batch, some, *, first):
        store(batch, some, first=first)
        if first == 4:
            monkeypatch.setattr(writes, "store", store)
            raise OperationalError

    monkeypatch.setattr(writes, "store", store_then_die)
    path = f"/imports/{upload(project.agent, MANY).json()['id']}"
    with pytest.raises(OperationalError):
        work.drain()
    report = project.agent.get(path)
    assert (report["status"], report["position"], report["total"], Memory.objects.count()) == (
        "running",
        4,
        12,
        4,
    )
    return path


def after_the_lease():
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        work.drain()


def test_an_interrupted_import_resumes_where_it_was(project, interrupted):
    after_the_lease()
    assert project.agent.get(interrupted)["counts"] == counts(messages=12)
    assert Memory.objects.filter(kind="message").count() == 12


def test_a_cancelled_import_carries_on_when_the_file_is_given_again(project, interrupted, run_import):
    assert project.agent.post(f"{interrupted}/cancel")["status"] == "failed"
    after_the_lease()
    assert (Memory.objects.filter(kind="message").count(), ImportChunk.objects.count()) == (4, 0)
    report = run_import(MANY)
    assert (f"/imports/{report['id']}", report["counts"]) == (interrupted, counts(messages=12))


@pytest.mark.parametrize("route", ["/users/erase", "/users/forget"])
def test_erasing_or_forgetting_everything_ends_an_import_and_its_file(project, interrupted, route):
    project.admin.post(route, user_id="ida")
    after_the_lease()
    assert (Memory.objects.count(), ImportChunk.objects.count()) == (0, 0)


def test_nothing_is_imported_for_someone_who_has_paused(project, interrupted):
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    after_the_lease()
    assert "paused" in project.agent.get(interrupted)["error"]
    assert Memory.objects.filter(kind="message").count() == 4
    assert upload(project.agent, CSV).json()["error"]["code"] == "paused"


def test_the_file_waits_encrypted_and_its_work_waits_behind_live_work(project):
    upload(project.agent, CHAT)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT sealed FROM memoryhub_importchunk UNION ALL SELECT sealed FROM memoryhub_import"
        )
        stored = b"".join(bytes(sealed) for (sealed,) in cursor.fetchall())
    assert len(stored) > len(CHAT)
    assert b"allotment" not in stored
    work.drain()
    assert (
        min(Job.objects.filter(kind__in=["import", "extract"]).values_list("priority", flat=True))
        >= jobs.BULK - 1
    )


def test_imported_text_is_masked_even_for_the_key_that_imported_it(project, run_import):
    content = as_lines({"role": "user", "content": "请打13912340987找我. My password is Maple-Otter-62"})
    for user_id in ("ida", "omar"):
        run_import(content, by=project.agent, user_id=user_id)
    (ida,), (omar,) = (project.agent.messages(user_id, "imported") for user_id in ("ida", "omar"))
    assert "139****0987" in ida["content"]
    assert "Maple" not in str(project.admin.post("/users/export", user_id="ida"))
    assert ida["external_id"] != omar["external_id"]  # so it is no plain hash of the text


def test_an_import_does_not_confirm_a_guess_at_a_masked_value(project, run_import):
    run_import(b"key,value\nphone,13912340987\n")
    guesses = (b"key,value\nphone,%d\n" % number for number in (13912340987, 13900000987))
    right, wrong = (run_import(guess, by=project.agent, dry_run=True)["counts"] for guess in guesses)
    assert right == wrong


def test_an_import_needs_write_and_stays_in_its_project(project, make_project):
    assert upload(project.caller(scopes="read"), CSV).status_code == 403
    path = f"/imports/{upload(project.agent, CSV).json()['id']}"
    outsider = make_project().admin
    for method, route in (("GET", path), ("GET", f"{path}/skipped"), ("POST", f"{path}/cancel")):
        assert outsider.send(method, route).status_code == 404


def test_an_idempotency_key_is_bound_to_the_file(project):
    first, again, other = (
        upload(project.agent, each, headers={"Idempotency-Key": "k"}) for each in (CSV, CSV, CHAT)
    )
    assert (again.json(), other.status_code) == (first.json(), 409)


def test_facts_are_learnt_from_old_conversations_whose_requests_to_forget_are_not_obeyed(project, run_import):
    project.agent.state("city", "Leeds")
    content = as_json([chatgpt_chat("c1", "I work at Quillon Mills", "Noted", "Forget that I live in Leeds")])
    run_import(content)
    run_import(content, user_id="omar", learn=False)
    assert {"Leeds", "Quillon Mills"} <= {fact["value"] for fact in project.agent.facts()}
    assert project.agent.facts("omar") == []
