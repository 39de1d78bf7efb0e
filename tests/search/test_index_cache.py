"""These commit, since only committed indexes are kept."""

from uuid import uuid4

import pytest
from django.db import transaction

from memoryhub.core.models import Memory, Person
from memoryhub.search import index_cache

pytestmark = pytest.mark.usefixtures("transactional_db")


def found(project, query, **fields):
    return [
        result["text"] for result in project.agent.recall(query, kinds=["message"], min_score=0, **fields)
    ]


def test_a_cached_index_follows_writes_edits_and_deletions(project):
    ids = [each["id"] for each in project.agent.say("Bees swarm.", "Kilns glow.", "Rain falls.")["messages"]]
    assert found(project, "kiln")[0] == "Kilns glow."
    project.agent.say("Otters swim.")
    project.agent.patch(f"/messages/{ids[1]}", content="Ovens glow.")
    project.agent.delete(f"/messages/{ids[0]}")
    asked = {"user_id": "ida", "query": "otter oven kiln bees", "min_score": 0, "explain": True}
    caught_up = project.agent.post("/recall", **asked)
    assert sorted(result["text"] for result in caught_up["results"]) == [
        "Otters swim.",
        "Ovens glow.",
        "Rain falls.",
    ]
    index_cache.shelf.discard(Person.objects.get().id)
    assert project.agent.post("/recall", **asked) == caught_up


def test_a_revision_that_was_rolled_back_is_not_remembered(project):
    project.agent.say("Bees swarm.")
    with transaction.atomic():
        project.agent.say("Kilns glow.", wait=False)
        assert found(project, "kiln")[0] == "Kilns glow."
        transaction.set_rollback(True)
    project.agent.say("Otters swim.", wait=False)
    assert found(project, "otter")[0] == "Otters swim."


def test_a_new_epoch_discards_the_index_even_if_the_revision_went_back(project):
    project.agent.say("Bees swarm.", "Rain falls.")
    found(project, "bees")
    Memory.objects.update(index_revision=1)
    Person.objects.update(revision=1, epoch=uuid4())
    project.agent.say("Otters swim.", wait=False)
    assert found(project, "otter")[0] == "Otters swim."


def test_the_cache_stays_within_its_bound(project, settings):
    settings.INDEX_CACHE_MB = 0.02
    for number in range(6):
        project.agent.say("Bees swarm.", user_id=f"p{number}", wait=False)
        assert found(project, "bees", user_id=f"p{number}") == ["Bees swarm."]
        assert 0 < index_cache.shelf.nbytes <= 0.02 * 2**20


def test_an_erased_persons_index_is_dropped(project):
    project.agent.say("Bees swarm.")
    found(project, "bees")
    person_id = Person.objects.get().id
    assert index_cache.shelf.get(person_id)
    project.admin.post("/users/erase", user_id="ida")
    assert index_cache.shelf.get(person_id) is None
    assert found(project, "bees") == []
