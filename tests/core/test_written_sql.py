from datetime import timedelta

import time_machine
from django.forms.models import model_to_dict
from django.utils import timezone

from memoryhub.core import people
from memoryhub.core.models import ApiKey, Memory, Person, State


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
