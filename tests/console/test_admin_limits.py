"""An admin reads no more than their clearance by any path, and every way round that is shown to reviewers."""

import json
import re

import pytest

from memoryhub.access import keys
from memoryhub.core import people
from tests.console.cast import Member, events

USER = "ida.lund@example.org"
ABOVE_ONE = re.compile(r"13912340987|diabetes|Health\b|\"health\"|ida\.lund@|Insulin complaint")


@pytest.fixture
def ida(project, reviewer):
    project.agent.say(
        "I keep bees in Leeds.", "Call me on 13912340987.", "I was diagnosed with diabetes.", user_id=USER
    )
    project.agent.state("condition", "diabetes", user_id=USER)
    project.agent.close(USER)
    subject = people.get_or_404(project.system(), USER)
    reviewer.post("reveal", subject.memories.filter(floor=3).first().id, reason="Insulin complaint")
    return subject


def key_of(project, clearance):
    return next(key.id for key in keys.listing(project.system()) if key.clearance == clearance)


def lab(member, project, query, clearance=3):
    fields = {"query": query, "user_id": USER, "key": key_of(project, clearance), "limit": 5, "min_score": 0}
    page = member.post("lab", **fields).text
    return page[page.index('id="results"') : page.index("</main>")]


def everything_seen(admin, ida):
    session = ida.memories.exclude(session=None).first().session_id
    tabs = ["facts", "timeline", "sessions", "episodes", "readers"]
    pages = [admin.get("people"), admin.post("person_export", ida.id)]
    pages += [admin.get("person", ida.id, tab=tab) for tab in tabs]
    pages += [admin.get("person", ida.id, tab="sessions", session=session), admin.get("erase", ida.id)]
    pages += [admin.get(page, row.id) for row in ida.memories.all() for page in ("memory", "edit")]
    return "\n".join(page.text for page in pages)


def test_no_page_form_or_export_shows_an_admin_more_than_clearance_one(project, admin, ida):
    seen = everything_seen(admin, ida) + lab(admin, project, "phone number and illness")
    assert "I keep bees" in seen
    assert "139****0987" in seen
    assert ABOVE_ONE.findall(seen) == []


def test_at_clearance_zero_an_admin_sees_no_personal_memory_or_id(project, admin, ida):
    project.admin.patch("/policy", admin_clearance=0)
    seen = everything_seen(admin, ida) + lab(admin, project, "what do I keep?")
    assert "Withheld at your clearance" in seen
    assert re.findall(r"bees|Leeds|0987|example\.org", seen) == ABOVE_ONE.findall(seen) == []


@pytest.mark.parametrize(("right", "wrong"), [("13912340987", "13955550987"), ("diabetes", "leukaemia")])
def test_the_lab_tells_an_admin_nothing_from_a_right_guess(project, admin, ida, right, wrong):
    def shape(page):
        """Meaning follows the query's words, so it is left out. Keywords and listings must not differ."""
        return sorted(
            re.findall(r"memories/[\w-]+|Keywords|Matched, and withheld|class=\"number\">\d+", page)
        )

    assert shape(lab(admin, project, right)) == shape(lab(admin, project, wrong))


def test_the_lab_shows_a_reviewer_what_was_masked_withheld_and_cut(project, reviewer, ida):
    page = lab(reviewer, project, "diagnosed with diabetes", clearance=1)
    assert "Matched, and withheld" in page
    assert "its clearance is too low" in page
    assert "diabetes" not in page
    assert "Masked for this key, at clearance 1: Phone number" in page
    assert "This key is cleared for it, and you are not" in lab(reviewer, project, "diagnosed with diabetes")
    project.admin.post("/users/consent", user_id=USER, category="health", granted=True)
    opened = lab(reviewer, project, "diagnosed with diabetes", clearance=1)
    assert "consent opens it to this key" in opened
    assert "diabetes" not in opened
    assert events(project, "read")[-1].detail["via"] == "lab"


def test_an_admin_cannot_test_a_guess_by_typing_it_over_a_mask(project, admin):
    fact = project.agent.state("phone", "13912340987")
    assert admin.post("edit", fact["id"], version=fact["version"], value="13912340987").status_code == 403


def test_each_way_to_more_access_is_an_alert_that_reviewers_are_shown(project, admin, reviewer, ida):
    accomplice = Member(project, "admin")
    reviewer.do("alerts_seen", newest=2**62)
    assert "have not seen" not in reviewer.read("overview")
    admin.post("new_key", name="Back door", scopes=["read"], clearance=3)
    admin.post("portal_link", ida.id)
    admin.do("roles", accomplice.account.pk, roles=["admin", "reviewer"])
    admin.post("invite", label="Me again", roles=["reviewer"])
    lowered = {"categories": {"health": {"level": 1}}}
    token = project.admin.post("/policy/preview", **lowered)["preview"]
    admin.do("policy_save", changes=json.dumps({**lowered, "preview": token}))
    assert "have not seen: 5" in reviewer.read("overview")
    new = [row for row in reviewer.get("alerts").text.split("<tr ") if ">New<" in row]
    expected = [
        "Health: Personal / Keep, masked on read",
        "Invitation",
        "Admin → Admin · Reviewer",
        "Portal link",
        "Reads more than an admin",
    ]
    assert [admin.name in row and text in row for row, text in zip(new, expected, strict=True)] == [True] * 5
    accomplice.do("alerts_seen", newest=2**62)
    assert "have not seen: 5" in reviewer.read("overview")


def test_a_link_made_through_the_api_is_listed_too(project, reviewer):
    project.admin.post("/users/portal-link", user_id="omar")
    assert re.search("through the API.*Portal link.*omar", reviewer.read("alerts"))
