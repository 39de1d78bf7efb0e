from datetime import timedelta

import time_machine
from django.forms.models import model_to_dict
from django.utils import timezone

from memoryhub.core import people, quick_rows
from memoryhub.core.models import Memory, State
from memoryhub.core.models.lookup import Lookup


def test_a_lookup_builds_the_same_objects_as_the_orm(project):
    fact = project.agent.state("city", "Leeds")
    found = Lookup(Memory, "own.id = %s", related="person").first(fact["id"])
    expected = Memory.objects.get(id=fact["id"])
    assert found.events and model_to_dict(found) == model_to_dict(expected)
    assert model_to_dict(found.person) == model_to_dict(expected.person)


def test_written_sql_and_the_orm_agree_on_what_is_unexpired(project):
    project.agent.say({"role": "user", "content": "Brief.", "ttl": 60}, "I no longer live in York.")
    project.agent.state("city", "Leeds")
    subject = people.get_or_404(project.system(), "ida")
    assert subject.memories.filter(state=State.MARKER).exists()
    with time_machine.travel(timezone.now() + timedelta(seconds=120)):
        alive = set(subject.memories.unexpired())
        assert set(quick_rows.matching(subject, "true")) == alive
    assert alive < set(subject.memories.exclude(state=State.MARKER))
