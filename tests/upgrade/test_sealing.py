"""The index that a release left open is sealed in the background, unless its project chose to keep it so."""

from collections import Counter

import pytest
from django.db import connection
from django.db.models import Q

from memoryhub.core.models import IndexEntry, Project
from memoryhub.runtime.local.home import Home
from memoryhub.runtime.local.servers import Postgres
from memoryhub.worker import sweeps
from scripts.releases.conversations import BY_KEYWORD, BY_MEANING
from support import migrated
from tests.upgrade import installs
from tests.upgrade.test_stored_data import unanswered

_OPEN = Q(terms__isnull=False) | Q(vector__isnull=False)


@pytest.fixture
def install(release, real_commits, embedder, tmp_path):
    with installs.upgraded(release, tmp_path) as opened:
        yield opened


def open_entries():
    """How many each project has, by its name."""
    return Counter(IndexEntry.objects.filter(_OPEN).values_list("person__project__name", flat=True))


def open_values():
    """Each open vector and list of terms, as a dump spells it."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT vector::text, encode(terms, 'hex') FROM memoryhub_indexentry")
        return {value for row in cursor.fetchall() for value in row if value and len(value) >= 16}


def dump():
    url = Postgres(Home.from_environment()).url(connection.settings_dict["NAME"])
    return migrated.dump_of(url).decode()


def test_no_open_vector_term_or_word_is_left_in_a_dump_and_recall_has_no_break(install):
    were_open, before = open_values(), dump()
    assert any(value.startswith("[") for value in were_open)
    assert all(value in before for value in were_open)
    embedded = list(IndexEntry.objects.filter(vector__isnull=False).values_list("memory_id", flat=True))

    assert not sweeps.run("vectors").error
    assert not open_entries()
    # No job has run, so these are the release's vectors. More of a provider's parts may count as text now.
    shaped = [message["id"] for message in install.caller().messages("noor", "trip")]
    assert not IndexEntry.objects.filter(memory__in=embedded, sealed_vector=None).exclude(memory__in=shaped)
    assert unanswered(install, [*BY_KEYWORD, *BY_MEANING]) == []

    install.catch_up()
    after = dump()
    assert not open_entries()
    assert [value for value in were_open if value in after] == []
    said = [words for *_, words in (*BY_KEYWORD, *BY_MEANING)]
    assert [words for words in said if words in after or words.encode().hex() in after] == []
    assert unanswered(install, [*BY_KEYWORD, *BY_MEANING]) == []


def test_a_project_that_chose_an_open_index_keeps_it(install):
    project = Project.objects.get(name=install.notes["projects"]["default"]["name"])
    Project.objects.filter(id=project.id).update(policy={**project.policy, "seal_index": False})
    before = open_entries()
    assert len(before) > 1

    install.catch_up()
    assert open_entries().keys() == {project.name}
    assert open_entries()[project.name] >= before[project.name]
    assert install.caller(key="admin").get("/policy")["seal_index"] is False
    assert unanswered(install, [*BY_KEYWORD, *BY_MEANING]) == []
