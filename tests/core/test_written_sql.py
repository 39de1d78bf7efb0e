from datetime import timedelta
from uuid import uuid4

import time_machine
from django.forms.models import model_to_dict
from django.utils import timezone

from memoryhub.core import people
from memoryhub.core.models import ApiKey, Memory, Person, State, sql


def test_written_sql_builds_the_same_objects_as_the_orm(project):
    expected = Memory.objects.get(id=project.agent.state("city", "Leeds")["id"])
    (found,) = Memory.objects.matching(expected.person_id, "kind = 'fact'")
    assert found.events and model_to_dict(found) == model_to_dict(expected)
    person = Person.objects.by_digest(expected.project_id, expected.person.digest)
    assert model_to_dict(person) == model_to_dict(expected.person)
    key = ApiKey.objects.get(id=expected.written_by)
    found_key = ApiKey.objects.by_digest(key.digest)
    assert model_to_dict(found_key) == model_to_dict(key)
    assert model_to_dict(found_key.project) == model_to_dict(key.project)


def test_written_sql_and_the_orm_agree_on_what_is_unexpired(project):
    project.agent.say({"role": "user", "content": "Brief.", "ttl": 60}, "I no longer live in York.")
    project.agent.state("city", "Leeds")
    subject = people.get_or_404(project.system(), "ida")
    assert subject.memories.filter(state=State.MARKER).exists()
    with time_machine.travel(timezone.now() + timedelta(seconds=120)):
        alive = set(subject.memories.unexpired())
        assert set(Memory.objects.matching(subject.id, "true")) == alive
    assert alive < set(subject.memories.exclude(state=State.MARKER))


def test_a_look_up_by_id_stays_within_the_person(project):
    ida, sam = (
        Memory.objects.get(id=project.agent.state("city", "Leeds", user_id=who)["id"])
        for who in ("ida", "sam")
    )
    for _ in range(8):  # until the server has kept a plan
        assert Memory.objects.matching(ida.person_id, "id = ANY(%(ids)s)", ids=[ida.id, sam.id]) == [ida]


def test_the_server_keeps_a_frequent_statement_and_no_other(project):
    for number in range(3):
        assert sql.fetch_often("SELECT %s + 41", [number]) == sql.fetch("SELECT 41 + %s", [number])
    kept = {statement for (statement,) in sql.fetch("SELECT statement FROM pg_prepared_statements", [])}
    assert "SELECT $1 + 41" in kept and not any(each.startswith("SELECT 41") for each in kept)


def test_written_sql_stores_what_the_orm_would(project):
    original = Memory.objects.get(id=project.agent.state("city", "Leeds")["id"])
    awkward = {"stamps": {"50%s": ["it's", None]}, "categories": ['a,"b"', "{%}"], "pages": [1, 2]}
    Memory.objects.filter(id=original.id).update(slot_digest=None, **awkward)
    (copy,) = Memory.objects.whole("id = %(id)s", id=original.id)
    original.refresh_from_db()
    copy.id = uuid4()
    sql.insert([copy])
    assert not copy._state.adding
    assert model_to_dict(Memory.objects.get(id=copy.id)) == model_to_dict(original) | {"id": copy.id}

    assert sql.update(Memory, {"id": copy.id, "kind": "message"}, stamps=None) == 0
    assert sql.update(Memory, {"id": copy.id, "kind": "fact"}, stamps=None, events=[], gates=[]) == 1
    assert Memory.objects.filter(stamps__isnull=True, events=[], gates=[]).get() == copy
