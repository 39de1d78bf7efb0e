"""The filters of the lists that have no test file of their own."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryhub.core import people
from memoryhub.core.models import Session
from memoryhub.rights import erasure
from tests.console.cast import invitation_token


def days_ago(count):
    return timezone.now() - timedelta(days=count)


def ida(project):
    return people.get_or_404(project.system(), "ida").id


def test_receipts_are_filtered_by_day(project, reviewer):
    for user_id in ("ida", "omar"):
        project.agent.state("city", "Porto", user_id=user_id)
    with time_machine.travel(days_ago(10)):
        old = erasure.erase(project.system(), "ida")["id"]
    new = erasure.erase(project.system(), "omar")["id"]

    def listed(**days):
        page = reviewer.read("receipts", **{name: days_ago(count).date() for name, count in days.items()})
        return [receipt for receipt in (new, old) if receipt in page]

    assert [listed(), listed(since=9), listed(until=10), listed(since=9, until=1)] == [
        [new, old],
        [new],
        [old],
        [],
    ]
    assert "Nothing matches" in reviewer.read("receipts", until="2001-01-01")
    assert "Enter a valid date" in reviewer.read("receipts", since="soon")


@pytest.mark.parametrize(
    ("show", "cities"),
    [("", ["Porto", "Ghent"]), ("current", ["Ghent"]), ("history", ["Porto"]), ("future", [])],
)
def test_fact_history_is_filtered_by_status(project, admin, show, cities):
    project.agent.state("city", "Porto", occurred_at=days_ago(90).isoformat())
    project.agent.state("city", "Ghent")
    page = admin.read("person", ida(project), tab="timeline", show=show)
    assert [city for city in ("Porto", "Ghent") if city in page] == cities
    assert ("Nothing matches" in page) == (not cities)


def test_conversations_are_filtered_by_the_days_on_which_they_went_on(project, admin):
    with time_machine.travel(days_ago(20)):
        project.agent.say("Hello.", session_id="spring", wait=False)
        project.agent.say("Hello.", session_id="lasting", wait=False)
    project.agent.say("Hello again.", session_id="lasting", wait=False)
    project.agent.say("Hello.", session_id="winter", wait=False)

    def listed(**days):
        query = {name: days_ago(count).date() for name, count in days.items()}
        page = admin.read("person", ida(project), tab="sessions", **query)
        return [name for name in ("spring", "lasting", "winter") if name in page]

    assert (listed(since=5), listed(until=5)) == (["lasting", "winter"], ["spring", "lasting"])


def test_a_conversation_filtered_by_speaker_keeps_the_place_of_what_is_withheld(project, admin):
    turns = [
        {"role": "user", "content": "I was diagnosed with diabetes."},
        {"role": "assistant", "content": "Thank you for saying so."},
    ]
    project.agent.post("/messages", user_id="ida", session_id="main", messages=turns)
    query = {"tab": "sessions", "session": Session.objects.get(person_id=ida(project)).id}
    pages = [admin.read("person", ida(project), show=role, **query) for role in ("user", "assistant")]
    assert [("Withheld" in page, "Thank you" in page) for page in pages] == [(True, False), (False, True)]


def test_episodes_are_filtered_by_whether_they_are_finished(project, admin):
    project.agent.say("Help me plan a trip to Lisbon.", "I still need to book the hotel.")
    project.agent.close()
    (episode,) = project.agent.get("/episodes", user_id="ida")["results"]
    pages = {show: admin.read("person", ida(project), tab="episodes", show=show) for show in ("open", "done")}
    assert [show for show, page in pages.items() if "Lisbon" in page] == [episode["status"]]


def test_readers_are_filtered_by_how_they_read(project, reviewer):
    fact = project.agent.state("city", "Porto")
    project.agent.recall("city")
    reviewer.post("reveal", fact["id"], reason="Ticket 4182")
    pages = [
        reviewer.read("person", ida(project), tab="readers", show=show) for show in ("", "read", "reveal")
    ]
    assert [("API key" in page, "4182" in page) for page in pages] == [
        (True, True),
        (True, False),
        (False, True),
    ]


def test_open_invitations_are_filtered_by_name(admin):
    assert "No open invitations" in admin.read("invitations")
    invitation_token(admin)
    assert "Noor Reviewer" in admin.read("invitations", name="noo")
    assert "Nothing matches" in admin.read("invitations", name="omar")
