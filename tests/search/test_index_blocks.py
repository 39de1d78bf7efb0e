"""A block is a copy of the index: it must give what the rows give, and hold nothing that they have lost."""

import io
import random
from datetime import timedelta
from uuid import uuid4

import numpy as np
import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from memoryhub.core import people, vault
from memoryhub.core.models import IndexBlock, IndexEntry, Person
from memoryhub.inference import embedding
from memoryhub.search import index_blocks, index_cache, index_rows, packing
from memoryhub.worker import sweeps, work

BEES, KILN, PHONE = "Bees swarm in May.", "窑里的火还没灭。", "The depot is on 13912340987 after six."
TEXTS = [BEES, KILN, PHONE, "ok", "Write to depot@example.org today.", "Otters swim upstream. " * 60]
TOOL_CALL = [
    {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "weather", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "c1", "content": "Rain."},
]


@pytest.fixture(autouse=True)
def _small_indexes_are_packed(monkeypatch):
    monkeypatch.setattr(packing, "FEWEST_CHANGES", 4)


def ida(project):
    return people.get_or_404(project.system(), "ida")


def paths(stored):
    return [f"/messages/{each['id']}" for each in stored["messages"]]


def packed():
    run = sweeps.run("index_blocks")
    assert run.error == ""
    return run.counts["packed"]


def stored_block(project):
    return index_blocks.read(ida(project), embedding.current().id)


def found(project, query):
    index_cache.shelf.discard(ida(project).id)
    return [result["text"] for result in project.agent.recall(query, kinds=["message"], min_score=0)]


def contents(corpus, rows, profiles):
    """By memory, so that the order of the rows does not matter."""

    def terms(postings, row):
        own = postings.rows == row
        return sorted(zip(postings.terms[own].tolist(), postings.counts[own].tolist(), strict=True))

    ids, vectors = [*rows["id"].tolist(), None], corpus.vectors
    assert len(set(ids)) == len(ids)
    return {
        ids[row]: {
            "words": terms(corpus.words, row),
            "spans": terms(corpus.spans, row),
            "vectors": (vectors.values * vectors.scales[:, None])[vectors.owners == row].tobytes(),
            "columns": rows[["task", "expires", "valid_from", "valid_to", "reinforced"]][row].tolist(),
            "profile": list(profiles)[rows["profile"][row]],
            "place": (
                corpus.places[row].tolist(),
                ids[corpus.threads.before[row]],
                ids[corpus.threads.after[row]],
            ),
            "traits": corpus.traits[row].tobytes(),
        }
        for row in range(corpus.size)
    }


def loaded(project):
    index = index_cache.load(ida(project), embedding.current())
    return contents(index.corpus, index.rows, index.profile_numbers)


def from_the_rows(project):
    with transaction.atomic():
        IndexBlock.objects.all().delete()
        truth = loaded(project)
        transaction.set_rollback(True)
    return truth


def check_against_the_rows(project):
    """Says whether there was a block."""
    truth, block = from_the_rows(project), stored_block(project)
    assert loaded(project) == truth
    if block is None:
        return False
    for memory_id, held in contents(block.corpus, block.rows, block.profiles).items():
        now = truth[memory_id]
        assert (held["words"], held["spans"]) == (now["words"], now["spans"])
        assert held["vectors"] in (now["vectors"], b"")
    return True


@pytest.mark.parametrize("seed", range(2))
def test_a_block_caught_up_equals_the_rows_after_random_changes(project, time_machine, seed):
    chance, agent = random.Random(seed), project.agent
    stored = paths(agent.say(*TEXTS))

    def say():
        turn = {"role": "user", "content": chance.choice(TEXTS), "ttl": chance.choice([None, None, 600])}
        stored.extend(paths(agent.say(turn, session_id=chance.choice("ab"), wait=False)))

    def change(method, **fields):
        reply = project.admin.send(method, chance.choice(stored), **fields)
        assert reply.status_code in (200, 204, 404)

    def let_time_pass():
        time_machine.move_to(timezone.now() + timedelta(hours=1))
        sweeps.run("expiry")

    steps = [
        say,
        say,
        work.drain,
        let_time_pass,
        lambda: agent.state("city", chance.choice(["Leeds", "杭州"])),
        lambda: agent.say(*TOOL_CALL, session_id=str(chance.random()), wait=False),
        lambda: change("PATCH", content=chance.choice(TEXTS)),
        lambda: change("PATCH", pinned=chance.random() < 0.5),
        lambda: change("PATCH", sensitivity=2),
        lambda: change("DELETE"),
    ]
    served_by_a_block = 0
    for step in chance.sample(steps * 3, len(steps) * 3):
        if chance.random() < 0.4:
            packing.pack(ida(project).id)
        step()
        served_by_a_block += check_against_the_rows(project)
    assert served_by_a_block >= 10


def test_the_sweep_packs_an_index_once_enough_has_changed(project):
    project.agent.say(BEES)
    assert packed() == 0
    project.agent.say(KILN, PHONE)
    assert (packed(), packed()) == (1, 0)
    project.agent.say("Otters swim upstream.")
    assert (packed(), found(project, "otters")[0]) == (0, "Otters swim upstream.")
    project.agent.say("Herons wade slowly.")
    assert (packed(), stored_block(project).corpus.size) == (1, 5)


def test_a_cold_recall_reads_the_block_and_not_its_entries(project):
    project.agent.say(BEES, KILN, PHONE)
    asked = {"user_id": "ida", "query": "窑 bees depot", "min_score": 0, "explain": True}
    before = project.agent.post("/recall", **asked)
    packed()
    IndexEntry.objects.all().delete()
    assert len(before["results"]) == 3 and project.agent.post("/recall", **asked) == before


def test_a_block_is_sealed_even_when_the_index_is_open(project):
    project.admin.patch("/policy", seal_index=False)
    project.agent.say(BEES, KILN)
    packed()
    vector = stored_block(project).corpus.vectors.values[0].tobytes()
    assert vector not in bytes(IndexBlock.objects.get().sealed)


REMOVALS = {
    "forgetting": lambda project, path: project.agent.delete(path),
    "an edit": lambda project, path: project.agent.patch(path, content="The depot has closed."),
    "an edit behind a mask": lambda project, path: project.admin.patch(
        path, content=PHONE.replace("1234", "7777")
    ),
    "forgetting a subject": lambda project, path: project.agent.post(
        "/users/forget-about", user_id="ida", subject="bees"
    ),
    "forgetting everything": lambda project, path: project.admin.post("/users/forget", user_id="ida"),
    "a limit": lambda project, path: project.admin.patch("/users/controls", user_id="ida", keep_count=1),
    "erasure": lambda project, path: project.admin.post("/users/erase", user_id="ida"),
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_the_block_goes_with_whatever_removes_something_in_it(project, removal):
    path, *_ = paths(project.agent.say(PHONE, BEES, KILN))
    project.agent.close()
    assert packed() == 1
    REMOVALS[removal](project, path)
    assert not IndexBlock.objects.exists()


@pytest.mark.parametrize(
    "change", [{"seal_index": False}, {"dp_epsilon": 1}, {"categories": {"phone": {"action": "redact"}}}]
)
def test_the_block_goes_as_a_change_of_policy_reaches_its_memories(project, time_machine, change):
    project.agent.say(PHONE, BEES)
    assert packed() == 1
    project.admin.patch("/policy", **change)
    time_machine.move_to(timezone.now() + timedelta(seconds=2))
    work.drain()
    assert not IndexBlock.objects.exists()


def test_an_expired_memory_takes_the_block_with_it_unless_it_was_left_out(project, time_machine):
    turns = [{"role": "user", "content": text, "ttl": ttl} for text, ttl in ((BEES, 60), (KILN, 5 * 86_400))]
    project.agent.say(*turns, PHONE, *TOOL_CALL)
    packed()
    assert (stored_block(project).corpus.size, found(project, "bees")[0]) == (2, BEES)
    project.agent.close()
    for days, blocks in ((1, 1), (5, 0)):
        time_machine.move_to(timezone.now() + timedelta(days=days))
        assert sweeps.run("expiry").counts["memories"] > 0
        assert IndexBlock.objects.count() == check_against_the_rows(project) == blocks


def test_changes_that_remove_nothing_from_the_block_leave_it_in_place(project):
    path, _ = paths(project.agent.say(PHONE, BEES))
    packed()
    project.agent.patch(path, metadata={"seen": True}, pinned=True)
    project.agent.delete(paths(project.agent.say(KILN))[0])
    assert check_against_the_rows(project)


@pytest.mark.parametrize(
    ("module", "step", "blocks"), [(index_cache, "load", 1), (packing, "_replace_row", 0)]
)
def test_what_is_forgotten_during_packing_is_in_no_block(project, monkeypatch, module, step, blocks):
    path, *_ = paths(project.agent.say(BEES, KILN, PHONE))
    real = getattr(module, step)

    def then_forget(*arguments):
        monkeypatch.setattr(module, step, real)
        result = real(*arguments)
        project.agent.delete(path)
        return result

    monkeypatch.setattr(module, step, then_forget)
    assert (packed(), IndexBlock.objects.count(), check_against_the_rows(project)) == (blocks,) * 3


@pytest.mark.parametrize("change", ["epoch", "format", "columns", "unfinished"])
def test_a_block_from_another_time_or_release_is_replaced_and_not_read(project, monkeypatch, change):
    project.agent.say(BEES, KILN)
    packed()
    {
        "epoch": lambda: Person.objects.update(epoch=uuid4()),
        "format": lambda: monkeypatch.setattr(index_blocks, "FORMAT", 99),
        "columns": lambda: monkeypatch.setattr(index_rows, "SHAPE", 0),
        "unfinished": lambda: IndexBlock.objects.update(sealed=None),
    }[change]()
    assert (stored_block(project), found(project, "bees")[0]) == (None, BEES)
    assert packed() == 1 and check_against_the_rows(project)


def test_a_block_of_another_embedder_is_replaced_and_not_read(project, request):
    project.agent.say(BEES, KILN)
    packed()
    request.getfixturevalue("embedding_endpoint")
    embedding.prepare()
    assert (stored_block(project), packed()) == (None, 1)
    assert len(stored_block(project).corpus.vectors.values) == 0
    sweeps.run("vectors")
    work.drain()
    assert check_against_the_rows(project)
    assert project.agent.recall(BEES, explain=True)[0]["explanation"]["cosine"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("damage", ["a flipped bit", "cut short", "a later revision"])
def test_a_damaged_block_gives_way_to_the_rows_and_is_packed_again(
    project, django_capture_on_commit_callbacks, caplog, damage
):
    project.agent.say(BEES, KILN)
    packed()
    sealed = np.frombuffer(IndexBlock.objects.get().sealed, np.uint8)
    columns = {
        "a flipped bit": {"sealed": (sealed ^ (np.arange(len(sealed)) == 500)).tobytes()},
        "cut short": {"sealed": sealed[:9].tobytes()},
        "a later revision": {"revision": 1_000},
    }
    IndexBlock.objects.update(**columns[damage])
    with django_capture_on_commit_callbacks(execute=True):
        assert found(project, "bees")[0] == BEES
    assert "is damaged" in caplog.text
    assert packed() == 1 and check_against_the_rows(project)


def test_an_index_too_large_for_a_block_is_read_from_its_rows_and_not_tried_again(project, monkeypatch):
    monkeypatch.setattr(index_blocks, "_LARGEST", 100)
    project.agent.say(BEES, KILN)
    packed()
    assert (stored_block(project), packing.due().count(), found(project, "bees")[0]) == (None, 0, BEES)


def test_a_lost_key_or_a_damaged_entry_holds_up_nobody_else(project):
    for user_id in ("ida", "omar", "mei"):
        project.agent.say(BEES, KILN, user_id=user_id)
    omar, mei = project.person("omar"), project.person("mei")
    vault.destroy(omar.project_id, omar.person_id)
    IndexEntry.objects.filter(person=mei.person_id).update(traits=b"damaged")
    assert "EnvelopeError" in sweeps.run("index_blocks").error
    assert IndexBlock.objects.get().person_id == ida(project).id


def test_a_block_outlives_a_rotation_of_the_master_key_but_not_a_restore(transactional_db, project, tmp_path):
    path, *_ = paths(project.agent.say(BEES, KILN, PHONE))
    packed()
    call_command("backup", tmp_path / "backup", stdout=io.StringIO())
    assert sum(vault.keyring().rotate())
    vault.uncache(vault.owner(project.row.id, ida(project).id))
    assert check_against_the_rows(project)
    project.agent.delete(path)
    packed()
    call_command("restore", tmp_path / "backup", stdout=io.StringIO())
    assert not IndexBlock.objects.exists()
    assert packed() == 1 and check_against_the_rows(project)
    assert len(found(project, "bees")) == 2 and BEES not in found(project, "bees")
