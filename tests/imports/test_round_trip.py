import json
import re
import uuid
from itertools import count

import pytest

from memoryhub.core.models import Memory
from memoryhub.editing import edits, flat_memories
from memoryhub.worker import work
from tests.imports.exports import as_json, counts

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
MEMORIES = ("messages", "facts", "episodes")


def export(caller, user_id="ida"):
    return caller.post("/users/export", user_id=user_id)


def comparable(document):
    """Ids are numbered as they first appear, so that two exports agree only if their links do."""
    sections = {name: document[name] for name in ("person", "sessions", *MEMORIES)}
    # A fact and the part of it that was split off as history were made at the same moment.
    sections["facts"] = sorted(
        sections["facts"], key=lambda f: (f["kept"]["created_at"], f["kept"]["valid_from"])
    )
    numbers, seen = count(), {}
    return json.loads(UUID.sub(lambda id: seen.setdefault(id[0], f"#{next(numbers)}"), json.dumps(sections)))


@pytest.fixture
def exported(project):
    """An export with a little of everything."""
    agent = project.agent
    agent.say(
        {"role": "user", "content": "I work at Quillon Mills. Help me plan the move.", "external_id": "e1"},
        {"role": "assistant", "content": "How is life at Quillon Mills?", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": "Rain", "ttl": 90_000},
        {"role": "user", "content": [{"type": "text", "text": "请打13912340987找我"}], "metadata": {"n": 1}},
        {"role": "user", "content": "We decided to use vans because they are cheaper.", "pinned": True},
        {
            "role": "user",
            "content": "I still need to book the lift.",
            "occurred_at": "2026-03-01T09:00:00+08:00",
        },
        agent_id="mover",
    )
    agent.close()
    agent.say("One more thing", session_id="open")
    for month, city in ((1, "Porto"), (4, "Ghent"), (7, "Porto")):
        agent.state("city", city, occurred_at=f"2025-0{month}-01")
    agent.state("city", "Leeds", origin="inferred")
    agent.state("team_size", 20, metadata={"floor": 6}, ttl=90_000)
    agent.post(f"/facts/{agent.state('hobby', 'chess')['id']}/archive")
    edits.edit(project.person(), agent.state("name", "Ada")["id"], edits.FactPatch(value="Ida"))
    agent.state("employer", "Quillon Mills", mention="never")
    project.admin.post("/users/consent", user_id="ida", category="health", granted=True)
    work.drain()
    document = export(project.admin)
    assert all(document[section] for section in MEMORIES)
    return document


@pytest.mark.parametrize("sort_keys", [False, True])
def test_an_export_comes_back_without_loss_and_only_once(
    project, make_project, run_import, exported, sort_keys
):
    other, content = (
        make_project().admin,
        json.dumps(exported, sort_keys=sort_keys, indent=sort_keys or None).encode(),
    )
    sizes = {section: len(exported[section]) for section in MEMORIES}
    assert run_import(content, by=other, dry_run=True)["counts"] == counts(**sizes)
    report = run_import(content, by=other)
    assert (report["format"], report["skips"], report["counts"]) == ("memoryhub", [], counts(**sizes))
    copy = export(other)
    if not sort_keys:
        assert comparable(copy) == comparable(exported)
    assert [fact["value"] for fact in other.facts(as_of="2025-05-01")] == ["Ghent"]
    for document, caller in ((exported, other), (exported, project.admin), (copy, project.admin)):
        assert run_import(as_json(document), by=caller)["counts"] == counts(duplicates=sum(sizes.values()))


def test_restored_memory_is_guarded_as_it_was(project, run_import, exported):
    run_import(as_json(exported), user_id="twin")
    original, restored = (
        [each["content"] for each in project.agent.messages(who)] for who in ("ida", "twin")
    )
    assert restored == original
    assert "139****0987" in str(restored)
    assert "Quillon" not in restored[1] + str(project.agent.facts("twin"))
    assert project.agent.state("name", "Eve", user_id="twin", origin="inferred")["outcome"] == "pending"


def test_an_export_can_be_restored_after_forgetting_everything_more_than_once(project, run_import, exported):
    for _ in range(2):
        project.admin.post("/users/forget", user_id="ida")
        assert run_import(as_json(exported))["counts"]["facts"] == len(exported["facts"])
    assert len(export(project.admin)["messages"]) == len(exported["messages"])


def test_restored_facts_meet_those_already_there_by_date(project, run_import, exported):
    project.agent.state("city", "Oslo", user_id="twin", occurred_at="2025-06-01")
    run_import(as_json(exported), user_id="twin")
    cities = [
        [
            fact["value"]
            for fact in project.agent.facts("twin", as_of=f"2025-0{month}-15")
            if fact["key"] == "city"
        ]
        for month in (2, 5, 6, 8)
    ]
    assert cities == [["Porto"], ["Ghent"], ["Oslo"], ["Porto"]]
    assert run_import(as_json(exported), user_id="twin")["counts"]["facts"] == 0


def test_an_agent_gains_no_consent_and_lowers_no_level_through_a_file(project, run_import, exported):
    for message in exported["messages"]:
        message["kept"]["lowered_to"] = 0
    report = run_import(as_json(exported), by=project.agent, user_id="twin")
    assert len(report["remarks"]) == 2
    assert project.admin.get("/users/controls", user_id="twin")["consents"] == []
    assert "13912340987" not in str(project.agent.messages("twin"))


def test_an_old_export_does_not_undo_a_withdrawal(project, run_import, exported):
    project.admin.post("/users/consent", user_id="ida", category="health", granted=False)
    run_import(as_json(exported))
    assert project.admin.get("/users/controls", user_id="ida")["consents"] == []


def test_a_pause_is_restored_once_the_memories_are_in(project, run_import):
    project.agent.state("city", "Porto")
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    assert run_import(as_json(export(project.admin)), user_id="twin")["counts"] == counts(facts=1)
    assert project.admin.get("/users/controls", user_id="twin")["paused"]


@pytest.mark.parametrize(("change", "cause"), [({"version": 2}, "Upgrade"), ({"masked": True}, "masked")])
def test_a_newer_or_masked_export_is_refused(project, run_import, change, cause):
    project.agent.state("city", "Porto")
    assert cause in run_import(as_json(export(project.admin) | change), user_id="twin")["error"]
    assert Memory.objects.count() == 1


def test_a_damaged_record_is_skipped_by_name(project, run_import):
    project.agent.state("city", "Porto")
    document = export(project.admin)
    document["facts"][0]["kept"]["confidence"] = 7
    (skip,) = run_import(as_json(document), user_id="twin")["skips"]
    assert (skip["place"], skip["reason"].split()[0]) == ("facts 1", "kept.confidence")


def test_what_was_reworded_comes_back_with_its_history(project, run_import):
    (message,) = project.agent.say("Lunch at noon")["messages"]
    fact = project.agent.state("city", "Porto")
    for memory, text in ((message, "Lunch at one"), (fact, "I live in Ghent")):
        flat_memories.reword(project.system(), uuid.UUID(memory["id"]), text, {})
    assert run_import(as_json(export(project.admin)), user_id="twin")["skips"] == []
    assert project.agent.messages("twin")[0]["history"][0]["content"] == "Lunch at noon"
    assert [each["text"] for each in project.agent.facts("twin")] == ["I live in Ghent"]
