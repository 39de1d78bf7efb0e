from memoryhub.core import catalogue
from memoryhub.core.models import Memory
from memoryhub.core.models.memories import Topic


def test_every_group_of_fact_keys_has_a_number_of_its_own():
    assert {topic.name.lower() for topic in Topic} == set(catalogue.GROUPS)


def test_facts_are_filed_under_the_numbers_that_earlier_releases_stored(project):
    stored = {"name": 0, "email": 1, "employer": 2, "city": 4, "note": 12, "kite_size": 13}
    ids = {key: project.agent.state(key, "Reading")["id"] for key in stored}
    assert {key: Memory.objects.get(id=ids[key]).topic for key in stored} == stored
