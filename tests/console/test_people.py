import re

import pytest

from memoryhub.core import people
from support.fixtures.portal import words


def id_of(project, user_id="ida"):
    return people.get_or_404(project.system(), user_id).id


def test_a_person_is_found_by_their_exact_id_alone(project, admin):
    names = ["mei", "mei ", "Mei", "mei/lu", "mei%2Flu", "梅"]
    for name in names:
        project.agent.state("city", "Porto", user_id=name)
    found = [admin.post("people", user_id=name)["HX-Redirect"] for name in names]
    assert found == [admin.url("person", id_of(project, name)) for name in names]
    assert "Nobody has exactly that ID" in admin.post("people", user_id="me").text


def test_the_three_layers_and_the_timeline_of_a_fact(project, admin):
    for city, month in (("Porto", 1), ("Ghent", 4)):
        fact = project.agent.state("city", city, occurred_at=f"2025-0{month}-05T12:00:00Z")
    project.agent.say(
        "Help me plan a trip to Oslo.",
        {"role": "assistant", "content": "Take the train."},
        "Let's go with the train.",
    )
    project.agent.close()
    ida = id_of(project)
    assert "Porto" not in admin.read("person", ida)
    history = r"Ghent\. Current Apr 5, 2025 .*Porto\. Superseded Jan 5, 2025 → Apr 5, 2025"
    assert re.search(history, admin.read("person", ida, tab="timeline"))
    assert re.search(history, admin.read("memory", fact["id"]))
    assert "Oslo" in admin.read("person", ida, tab="episodes")
    session = re.search(r"session=([\w-]+)", admin.get("person", ida, tab="sessions").text)[1]
    assert "Take the train." in admin.read("person", ida, tab="sessions", session=session)
    assert admin.name in admin.read("person", ida, tab="readers")


def test_an_edit_keeps_the_old_value_and_a_stale_one_keeps_what_was_typed(project, admin):
    fact = project.agent.state("city", "Porto")
    admin.do("edit", fact["id"], version=fact["version"], value="Ghent")
    stale = admin.post("edit", fact["id"], version=fact["version"], value="Leeds")
    assert "Leeds" in words(stale)
    assert "has changed" in words(stale)
    assert [each["value"] for each in project.agent.get(f"/facts/{fact['id']}/history")["results"]] == [
        "Porto",
        "Ghent",
    ]
    admin.do(
        "edit", fact["id"], version=re.search(r'name="version" value="(\d+)', stale.text)[1], value="Leeds"
    )
    assert project.agent.facts()[0]["value"] == "Leeds"


def test_a_reviewer_cannot_save_a_mask_over_the_value_it_hides(project, reviewer):
    fact = project.agent.state("phone", "13912340987")
    reply = reviewer.post("edit", fact["id"], version=fact["version"], value="139****0987 (work)")
    assert 'role="alert">' in reply.text
    assert project.admin.facts()[0]["value"] == "13912340987"


@pytest.mark.parametrize("role", ["admin", "reviewer"])
def test_restricting_hides_everything_from_agents_until_it_is_undone(project, request, role):
    member = request.getfixturevalue(role)
    project.agent.state("city", "Porto")
    member.do("restrict", id_of(project), on="true")
    assert project.agent.facts() == []
    assert "ida" in member.read("people", show="restricted")
    member.do("restrict", id_of(project), on="false")
    assert len(project.agent.facts()) == 1


def test_erasing_takes_the_typed_word(project, admin):
    project.agent.state("city", "Porto")
    admin.post("erase", id_of(project), word="yes")
    assert len(project.agent.facts()) == 1
    assert "/receipts/" in admin.do("erase", id_of(project), word="Erase")["HX-Redirect"]
    assert people.get(project.system(), "ida") is None
