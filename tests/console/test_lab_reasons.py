"""The recall lab explains any memory that is picked."""

import re
from uuid import uuid4

import pytest

from memoryhub.access import keys
from memoryhub.core.models import Memory
from memoryhub.rights import expiry
from support.fixtures.portal import words
from tests.console.cast import events
from tests.projects.timing import later


def run(member, project, **more):
    key = next(key for key in keys.listing(project.system()) if key.clearance == 1 and "read" in key.scopes)
    fields = {"query": "which city", "user_id": "ida", "key": key.id, "limit": 1, "min_score": 0}
    return member.post("lab", **fields | more)


def why(member, project, memory_id, **more):
    page = words(run(member, project, pick=memory_id, **more))
    return re.search(r"Why, or why not\? Pick a memory (.*) Returned ida", page)[1]


def test_a_superseded_fact_and_the_one_that_was_returned(project, admin):
    old, new = project.agent.state("city", "Porto"), project.agent.state("city", "Ghent")
    assert re.search("Porto.*no longer holds", why(admin, project, old["id"]))
    assert old["id"] in map(str, events(project, "read")[-1].memory_ids)
    assert re.search("Ghent.*Returned", why(admin, project, new["id"]))
    assert "Under the lowest score" in why(admin, project, new["id"], query="submarine", min_score=1)


def test_an_expired_memory_is_explained_and_not_shown(project, admin):
    fact = project.agent.state("city", "Porto", ttl=60)
    with later(minutes=2):
        assert why(admin, project, fact["id"]) == "Its lifespan has run out"
        expiry.sweep()
        assert why(admin, project, fact["id"]) == "It has expired, or been forgotten or deleted"


def test_an_implicit_fact_under_a_policy_without_them(project, admin):
    fact = project.agent.state("city", "Porto")
    Memory.objects.filter(id=fact["id"]).update(implicit=True)
    project.admin.patch("/policy", include_implicit=False)
    assert "implicit facts off" in why(admin, project, fact["id"])


def test_every_memory_can_be_reached_page_by_page_and_has_a_reason(project, admin):
    project.agent.say(*(f"Tram {number} crosses the city." for number in range(24)), wait=False)
    first = run(admin, project, after="").text
    second = run(admin, project, after=re.search(r'name="after" value="([^"]+)"', first)[1]).text
    ids = set(re.findall(r'name="pick" value="([^"]+)"', first + second))
    assert len(ids) == 24
    past_the_cuts = sorted(each for each in ids if f"memories/{each}" not in first)
    assert re.search("Beyond the limit|not even scored", why(admin, project, past_the_cuts[0]))


@pytest.mark.parametrize("query", ["diabetes", "trams"])
def test_a_withheld_memory_has_the_same_reason_whatever_is_asked(project, admin, query):
    project.agent.say("I was diagnosed with diabetes.", wait=False)
    reason = why(admin, project, project.admin.messages()[0]["id"], query=query)
    assert reason.startswith("Withheld at your clearance Withheld from this key")


def test_another_persons_memory_is_like_none(project, admin):
    project.agent.state("city", "Porto")
    theirs = project.agent.state("city", "Ghent", user_id="omar")
    reasons = {why(admin, project, each) for each in (theirs["id"], uuid4())}
    assert reasons == {"This person has no memory with that ID"}
