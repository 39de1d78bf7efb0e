"""What is known of each other person stands together, in the portal and in the prompt."""

import pytest

from memoryhub.portal.views import remembered
from support.fixtures.portal import visitor
from support.fixtures.quoted import learn


def prompt(project, query, **fields):
    made = project.agent.post(
        "/context", user_id="ida", session_id="new", query=query, max_tokens=900, **fields
    )
    return made["prompt"]


def under(page, heading):
    """The text between a heading and the next."""
    return next(part for part in page.split('<h2 class="section-title">') if part.startswith(f"{heading}<"))


@pytest.mark.parametrize(
    ("language", "daughter", "friend", "pet"),
    [("en", "your daughter", "your friend", "your pet"), ("zh-CN", "你的女儿", "你的朋友", "你的宠物")],
)
def test_the_portal_has_a_heading_for_each_person_and_pet(project, language, daughter, friend, pet):
    state = project.agent.state
    state("name", "Maya", about="daughter")
    state("likes", "otters", about="daughter")
    state("hobby", "chess", about="Maya")
    state("budget", "ninety", context="Maya")
    state("name", "Tom", about="friend")
    state("name", "Sam", about="friend", context="Sam")
    state("likes", "jazz", about="friend", context="Sam")
    state("likes", "opera", about="friend", context="Kit")
    state("pet_name", "Rex")
    state("breed", "beagle", about="Rex")
    page = visitor(project, language=language).get("/me/").text
    assert all(word in under(page, f"Maya · {daughter}") for word in ("otters", "chess", "ninety"))
    assert "Sam (Sam)" not in page
    assert "jazz" in under(page, f"Sam · {friend}")
    assert not any(word in under(page, f"Tom · {friend}") for word in ("jazz", "opera"))
    assert "beagle" in under(page, f"Rex · {pet}")


def test_a_heading_has_a_name_that_is_on_another_page(project, monkeypatch):
    monkeypatch.setattr(remembered, "_PAGE", 1)
    project.agent.state("name", "Maya", about="daughter")
    project.agent.state("likes", "otters", about="daughter")
    assert "Maya · your daughter Your daughter likes otters." in visitor(project).read("/me/")


def test_the_prompt_says_who_someone_is_and_keeps_their_facts_together(project):
    project.agent.state("name", "Maya", about="daughter")
    project.agent.state("likes", "pasta", about="daughter")
    project.agent.state("likes", "pasta bakes", about="son")
    project.agent.state("dislikes", "cold pasta", about="daughter")
    lines = [line.partition("] ")[2] for line in prompt(project, "pasta").splitlines() if "] " in line]
    at = lines.index("The user's daughter's name is Maya.")
    assert lines[at + 1 : at + 3] == [
        "The user's daughter likes pasta.",
        "The user's daughter dislikes cold pasta.",
    ]


@pytest.mark.parametrize(
    ("choice", "is_named"),
    [
        ({}, True),
        ({"mention": "never"}, False),
        ({"mention": "on_request"}, False),
        ({"sensitivity": 3}, False),
        ({"agent_id": "school"}, False),
    ],
)
def test_a_name_that_is_kept_back_does_not_come_with_other_facts(project, choice, is_named):
    project.admin.state("name", "Maya", about="daughter", **{"agent_id": "chef", **choice})
    project.agent.state("likes", "pasta", about="daughter", agent_id="chef")
    text = prompt(project, "pasta", filters={"agent_id": "chef"})
    assert "likes pasta" in text
    assert ("Maya" in text) == is_named


def test_notes_come_newest_first_with_their_day(project):
    learn(project, "I am going to the pottery fair", at="2026-03-02T23:30:00-08:00")
    learn(project, "I have given up pottery", at="2026-04-01T01:00:00+08:00")
    for message in project.agent.messages():
        project.agent.delete(f"/messages/{message['id']}", keep_facts=True)
    text = prompt(project, "pottery")
    assert text.index("given up pottery” (said 2026-04-01)") < text.index("pottery fair” (said 2026-03-02)")


def test_notes_do_not_crowd_the_profile_out(project):
    project.agent.state("city", "Ghent")
    for number in range(20):
        project.agent.state("note", f"Shelf {number} is full")
    (shown,) = project.agent.get("/snapshot", user_id="ida")["profile"]
    assert shown["text"] == "The user lives in Ghent."
