from itertools import permutations
from uuid import uuid4

import pytest

from memoryhub.core.models import AuditEvent, Person
from tests.sync.replicas import Replica, ago, edit, setting


@pytest.fixture
def laptop(project):
    return Replica(project.agent, "laptop")


@pytest.fixture
def phone(project):
    return Replica(project.agent, "phone")


def now_of(project, fact):
    return project.admin.get(f"/facts/{fact['id']}")


def history(project, fact, field="value"):
    return [each[field] for each in project.admin.get(f"/facts/{fact['id']}/history")["results"]]


def adding(path, value):
    return [{"op": "add", "path": path, "value": value}]


def test_edits_to_different_fields_and_metadata_members_merge(project, laptop, phone):
    fact = project.agent.state("city", "Porto", metadata={"kept": 1, "gone": 2})
    removing = [{"op": "remove", "path": "/metadata/gone"}]
    laptop.edit(fact, [*setting(value="Ghent"), *adding("/metadata/a", 1), *removing], ago(minutes=1))
    result = phone.edit(fact, [*setting(pinned=True), *adding("/metadata/b", 2)], ago(minutes=5))
    assert result["outcome"] == "applied"
    assert phone.edit(fact, removing)["outcome"] == "applied"
    merged = now_of(project, fact)
    assert (merged["value"], merged["pinned"]) == ("Ghent", True)
    assert merged["metadata"] == {"kept": 1, "a": 1, "b": 2}


@pytest.mark.parametrize("key", ["city", "hobby"])
@pytest.mark.parametrize("order", list(permutations([0, 1])))
def test_the_last_writer_wins_and_the_loser_goes_to_history(project, laptop, phone, order, key):
    fact = project.agent.state(key, "Porto")
    sends = [(laptop, "Ghent", ago(minutes=9)), (phone, "Oslo", ago(minutes=5))]
    outcomes = [sends[at][0].edit(fact, setting(value=sends[at][1]), sends[at][2])["outcome"] for at in order]
    assert outcomes == ["applied", "applied" if order == (0, 1) else "lost"]
    assert laptop.values() == [each["value"] for each in project.agent.facts()] == ["Oslo"]
    assert sorted(history(project, fact)) == ["Ghent", "Oslo", "Porto"]


@pytest.mark.parametrize("order", list(permutations([0, 1])))
def test_a_losing_metadata_member_goes_to_history_too(project, laptop, phone, order):
    fact = project.agent.state("city", "Porto")
    sends = [(laptop, {"floor": 1, "lift": True}, ago(minutes=9)), (phone, {"floor": 2}, ago(minutes=5))]
    for at in order:
        replica, members, when = sends[at]
        replica.edit(fact, [adding(f"/metadata/{name}", value)[0] for name, value in members.items()], when)
    assert now_of(project, fact)["metadata"] == {"floor": 2, "lift": True}
    assert {each["floor"] for each in history(project, fact, "metadata")} == {1, 2}


def test_a_loser_is_hidden_and_forgotten_with_the_fact_that_replaced_its_own(project, laptop, phone):
    fact = project.agent.state("city", "Porto")
    laptop.edit(fact, setting(value="Oslo"))
    phone.edit(fact, setting(value="Ghent"), ago(minutes=5))
    successor = project.agent.state("city", "Lyon")
    project.agent.patch(f"/facts/{successor['id']}", mention="never")
    assert project.agent.facts(status="history") == []
    project.agent.delete(f"/facts/{successor['id']}")
    assert project.admin.post("/users/export", user_id="ida")["facts"] == []


def test_an_edit_through_the_api_counts_as_a_writer(project, laptop):
    fact = project.agent.state("city", "Porto")
    project.agent.patch(f"/facts/{fact['id']}", value="Oslo")
    result = laptop.edit(fact, setting(value="Ghent", pinned=True), ago(minutes=1))
    assert (result["outcome"], result["lost"]) == ("merged", [0])
    assert (now_of(project, fact)["value"], now_of(project, fact)["pinned"]) == ("Oslo", True)


def test_an_edit_to_a_fact_replaced_meanwhile_goes_by_the_conflict_table(project, laptop, phone):
    fact = project.agent.state("city", "Porto", occurred_at=ago(days=9))
    project.agent.state("city", "Oslo", occurred_at=ago(days=2))
    assert laptop.edit(fact, setting(value="Ghent"), ago(days=3))["outcome"] == "lost"
    assert laptop.values() == ["Oslo"]
    result = phone.edit(fact, setting(value="Lyon"), ago(days=1))
    assert laptop.values() == ["Lyon"] and list(laptop.held) == [result["id"]]
    assert history(project, fact) == ["Porto", "Ghent", "Oslo", "Lyon"]


def test_a_clock_a_year_ahead_does_not_win_for_ever(project, laptop, phone):
    fact = project.agent.state("city", "Porto")
    laptop.edit(fact, setting(value="Ghent"), ago(days=-365))
    assert phone.edit(fact, setting(value="Oslo"))["outcome"] == "applied"
    made_an_hour_ago = laptop.edit(
        fact, setting(value="Lyon"), ago(days=-365, hours=1), sent_at=ago(days=-365)
    )
    assert made_an_hour_ago["outcome"] == "lost"
    laptop.push(creates=[{"key": "team_size", "value": "12", "edited_at": ago(days=-365)}])
    assert laptop.values() == ["12", "Oslo"]


def test_a_slow_clock_can_still_change_what_it_has_seen(project, laptop, phone):
    fact = project.agent.state("city", "Porto")
    laptop.edit(fact, setting(value="Ghent"))
    assert phone.edit(now_of(project, fact), setting(value="Oslo"), ago(days=365))["outcome"] == "applied"


def test_a_delete_beats_a_late_edit(project, laptop, phone):
    fact = project.agent.state("city", "Porto")
    assert laptop.push(deletes=[fact["id"]]) == [{"action": "delete", "outcome": "deleted", "id": fact["id"]}]
    assert phone.edit(fact, setting(value="Oslo"))["outcome"] == "deleted"
    assert phone.values() == []


def test_replaying_a_batch_changes_nothing(project, laptop):
    kept, doomed = project.agent.state("city", "Porto"), project.agent.state("team_size", "3")
    batch = {
        "creates": [
            {"id": "n1", "key": "employer", "value": "Halden"},
            {"key": "industry", "value": "电商"},
            {"id": "n2", "kind": "message", "session_id": "notes", "role": "user", "content": "Hello there"},
        ],
        "edits": [edit(kept, setting(value="Oslo"), ago(days=-365))],
        "deletes": [{"id": doomed["id"]}],
    }
    first = laptop.push(**batch)
    project.agent.patch(f"/facts/{kept['id']}", value="Lyon")
    project.agent.delete(f"/facts/{first[0]['id']}")
    events, person = (
        AuditEvent.objects.filter(project=project.row),
        Person.objects.filter(project=project.row),
    )
    before = events.count(), person.get().revision
    again = laptop.push(**batch)
    assert (events.count(), person.get().revision) == before
    assert [each.pop("replayed", False) for each in again] == [True, True, True, True, False]
    assert again == first and first[0]["ref"] == "n1"


def test_an_edit_is_scanned_and_audited_like_any_write(project, laptop):
    fact = project.agent.state("note", "Call the office")
    laptop.edit(fact, setting(value="Call 13912340987. My password is Maple-Otter-62"))
    stored = now_of(project, fact)
    assert stored["sensitivity"] >= 2 and "Maple" not in stored["value"]
    assert "139****0987" in laptop.values()[0]
    assert AuditEvent.objects.get(project=project.row, action="edit").detail == {"fields": ["value"]}


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        (adding("/user_id", "omar"), "not_editable"),
        (setting(id="x"), "not_editable"),
        ([{"op": "move", "from": "/version", "path": "/value"}], "not_editable"),
        (setting(value="Oslo", sensitivity=0), "forbidden"),
        ([{"op": "remove", "path": "/sensitivity"}], "invalid"),
        ([{"op": "remove", "path": "/value"}], "invalid"),
        (setting(pinned="yes"), "invalid"),
        (setting(metadata=7), "invalid"),
        (adding("/metadata/a/b", 1), "invalid"),
        (adding("/value/0", "x"), "invalid"),
        (setting(value="139****0987"), "masked_value"),
        ([{"op": "copy", "from": "/value", "path": "/context"}], "masked_value"),
        ([{"op": "test", "path": "/value", "value": "13912340987"}, *setting(pinned=True)], "test_failed"),
        ([{"op": "copy", "from": "/metadata", "path": f"/metadata/{n}"} for n in range(60)], "invalid"),
    ],
)
def test_a_bad_patch_is_rejected_alone_and_changes_nothing(project, laptop, patch, code):
    fact, other = project.agent.state("phone", "13912340987"), project.agent.state("city", "Porto")
    before = now_of(project, fact)
    bad, good = laptop.push(edits=[edit(fact, patch), edit(other, setting(value="Oslo"))])
    assert (bad["outcome"], bad["error"]["code"], good["outcome"]) == ("rejected", code, "applied")
    assert "0987" not in bad["error"]["message"]
    assert {**now_of(project, fact), "strength": 1} == {**before, "strength": 1}


def test_renaming_a_key_does_not_unmask_its_value(project, laptop):
    fact = project.agent.state("bank_account", "40217788")
    assert fact["masked"]
    assert laptop.edit(fact, setting(key="lucky_number"))["outcome"] == "applied"
    assert laptop.values() == [fact["value"]]


def test_masked_metadata_survives_an_edit_beside_it(project, laptop):
    fact = project.agent.state("city", "Porto", metadata={"mail": "quince@example.org"})
    assert laptop.edit(fact, adding("/metadata/floor", 2))["outcome"] == "applied"
    assert now_of(project, fact)["metadata"] == {"mail": "quince@example.org", "floor": 2}


def test_a_batch_reaches_neither_another_person_nor_a_withheld_memory(project, laptop):
    omars, secret = (
        project.agent.state("city", "Porto", user_id="omar"),
        project.admin.state("note", "x", sensitivity=3),
    )
    edits = [
        edit(each, setting(value="Oslo")) for each in (omars, secret, {"id": str(uuid4()), "version": 1})
    ]
    results = laptop.push(edits=edits, deletes=[omars["id"]])
    assert [each["error"]["code"] for each in results] == ["not_found", "withheld", "not_found", "not_found"]
    assert now_of(project, omars)["value"] == "Porto"


def test_two_devices_tick_different_to_dos_and_add_their_own(project, laptop, phone):
    project.agent.say("Help me plan a trip. I need to book the ferry. I need to renew my passport.")
    project.agent.close()
    (episode,) = project.agent.get("/episodes", user_id="ida")["results"]
    for at, replica in enumerate((laptop, phone)):
        patch = [*setting(**{f"todos/{at}/done": True}), *adding("/todos/-", f"Pack bag {at}")]
        assert replica.edit(episode, patch, ago(minutes=at))["outcome"] == "applied"
    todos = project.agent.get(f"/episodes/{episode['id']}")["todos"]
    assert [each["done"] for each in todos] == [True, True, False, False] and todos[0]["sources"]


def test_nothing_is_created_while_the_person_is_paused(project, laptop):
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    assert laptop.push(creates=[{"key": "city", "value": "Porto"}])[0]["outcome"] == "paused"
    assert laptop.page()["controls"]["paused"] and laptop.values() == []


def test_a_malformed_batch_names_the_field(project):
    fact = project.agent.state("city", "Porto")
    edits = [edit(fact, [{"op": "replace", "path": "value", "value": 1}])]
    response = project.agent.send("POST", "/sync", user_id="ida", device_id="laptop", edits=edits)
    assert (response.status_code, response.json()["error"]["field"]) == (400, "edits[0].patch[0].path")


@pytest.mark.parametrize(
    ("create", "as_released"),
    [
        (
            {"key": "city", "value": "Köln"},
            '{"id":null,"edited_at":null,"key":"city","value":"Köln","about":null,"context":null,'
            '"agent_id":null,"origin":"stated","confidence":null,"multi":null,"occurred_at":null,"ttl":null,'
            '"sensitivity":null,"mention":null,"pinned":false,"metadata":null,"kind":"fact"}',
        ),
        (
            {"kind": "message", "session_id": "s", "role": "user", "content": "你好"},
            '{"id":null,"edited_at":null,"role":"user","content":"你好","name":null,"tool_calls":null,'
            '"tool_call_id":null,"external_id":null,"occurred_at":null,"ttl":null,"sensitivity":null,'
            '"pinned":false,"metadata":null,"tags":null,"refusal":null,"annotations":null,"audio":null,'
            '"function_call":null,"parsed":null,"reasoning":null,"reasoning_content":null,'
            '"reasoning_details":null,"kind":"message","session_id":"s","agent_id":null}',
        ),
    ],
    ids=["fact", "message"],
)
def test_a_create_that_the_first_release_took_is_not_stored_again(laptop, monkeypatch, create, as_released):
    with monkeypatch.context() as first_release:
        first_release.setattr("memoryhub.sync.pushing._identity", lambda change: as_released)
        (first,) = laptop.push(creates=[create])
    assert laptop.push(creates=[create]) == [first | {"replayed": True}]
