"""What a message taught follows a correction of its words."""

import json
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.core import people, storing
from memoryhub.core.models import Link, Memory
from memoryhub.facts import utterances
from memoryhub.worker import work
from support.fixtures.portal import visitor
from tests.console.cast import Member
from tests.facts.test_llm_extraction import OSLO, SAID, reply
from tests.sync.replicas import Replica, as_device, setting


def say(project, *texts, **options):
    return [project.agent.say(text, **options)["messages"][0] for text in texts]


def correct(project, message, text):
    return project.admin.patch(f"/messages/{message['id']}", content=text)


def values(project, user_id="ida", **query):
    """Of the facts with a key. A note is the message's own words, whatever they are."""
    facts = project.admin.facts(user_id, include_implicit=False, **query)
    return sorted(fact["value"] for fact in facts if fact["key"] != "note")


def quotes(project):
    facts = project.admin.post("/users/export", user_id="ida")["facts"]
    return {fact["value"]: [source["quote"] for source in fact["sources"]] for fact in facts}


def both_exports(project):
    page = b"".join(visitor(project).post("/me/export/page").streaming_content).decode()
    return page, json.dumps(project.admin.post("/users/export", user_id="ida"), ensure_ascii=False)


def by_api(project, message, text):
    project.agent.patch(f"/messages/{message['id']}", content=text)


def by_portal(project, message, text):
    visitor(project).do(f"/me/memories/{message['id']}/correct", target=message["id"], version=1, value=text)


def by_console(project, message, text):
    Member(project, "admin").do("edit", message["id"], version=1, content=text)


def by_sync(project, message, text):
    laptop = Replica(as_device(project))
    assert laptop.edit({**message, "version": 1}, setting(content=text))["outcome"] == "applied"


@pytest.mark.parametrize("door", [by_api, by_portal, by_console, by_sync])
@pytest.mark.parametrize(
    ("said", "meant", "old", "new"),
    [("I love jazz.", "I love opera.", "jazz", "opera"), ("我住在杭州。", "我住在苏州。", "杭州", "苏州")],
)
def test_facts_and_quotes_follow_through_every_door(project, door, said, meant, old, new):
    (message,) = say(project, said)
    project.agent.close()
    replica = Replica(project.agent)
    assert replica.values() == [old]
    door(project, message, meant)
    assert values(project) == replica.values() == [new]
    work.drain()
    assert values(project, status="history") == []
    assert [meant.startswith(quote) for quote in quotes(project)[new]] == [True]
    assert [(old in export, new in export) for export in both_exports(project)] == [(False, True)] * 2


def test_a_fact_that_is_still_stated_keeps_its_id_and_takes_the_new_words(project):
    (message,) = say(project, "I live in Leeds and I work at Haldn.")
    city = next(fact for fact in project.agent.facts() if fact["key"] == "city")
    correct(project, message, "i work at Halden. These days I live in Leeds!")
    assert values(project) == ["Halden", "Leeds"]
    (quote,) = project.agent.get(f"/facts/{city['id']}")["sources"]
    assert quote["quote"] in "These days I live in Leeds!"
    assert not any("Haldn" in export for export in both_exports(project))


@pytest.mark.parametrize("mistake", ["I live in York.", "I don't live in Leeds any more."])
def test_what_a_mistake_had_ended_holds_again(project, mistake):
    first, second = say(project, "I live in Leeds.", mistake)
    assert "Leeds" not in values(project)
    correct(project, second, "Lovely weather today.")
    assert (values(project), values(project, status="history")) == (["Leeds"], [])
    assert Memory.objects.get(id=first["id"]).valid_to is None


def test_a_retraction_that_names_no_source_is_undone_too(project):
    _, second = say(project, "I live in Leeds.", "I don't live in Leeds any more.")
    for marker in Memory.objects.filter(state="marker"):
        marker.events[0][3] = None
        marker.save()
    correct(project, second, "Lovely weather today.")
    assert values(project) == ["Leeds"]


def test_correcting_an_old_message_does_not_overrule_a_later_one(project):
    first, _ = say(project, "I live in Leeds.", "I live in Ghent.")
    correct(project, first, "I live in York.")
    assert (values(project), values(project, status="history")) == (["Ghent"], ["York"])


@pytest.mark.parametrize("meant", ["I love jazz? Never said that.", "My sister says I love jazz.", "", None])
def test_a_fact_goes_even_if_its_words_are_still_there(project, meant):
    (message,) = say(project, "I love jazz")
    correct(project, message, meant)
    assert values(project) == []
    correct(project, message, "I love jazz")
    assert values(project) == ["jazz"]


def test_a_fact_with_another_source_only_loses_the_quote(project):
    first, _, third = say(project, "I love jazz.", "I really love jazz!", "I live in Leeds.")
    city = next(fact for fact in project.agent.facts() if fact["key"] == "city")
    project.agent.post(f"/facts/{city['id']}/confirm", accept=True)
    correct(project, first, "Hello")
    correct(project, third, "Hello again")
    assert quotes(project) == {"jazz": ["I really love jazz"], "Leeds": []}


def test_a_hidden_or_pinned_fact_passes_that_on_to_its_correction(project):
    (message,) = say(project, "I live in Leeds.")
    (fact,) = project.agent.facts()
    project.agent.patch(f"/facts/{fact['id']}", mention="never", pinned=True)
    person = visitor(project)
    version = Memory.objects.get(id=message["id"]).version
    person.do(
        f"/me/memories/{message['id']}/correct",
        target=message["id"],
        version=version,
        value="I live in York.",
    )
    assert "York" not in json.dumps([project.admin.facts(), project.admin.messages()])
    (fact,) = project.admin.post("/users/export", user_id="ida")["facts"]
    assert (fact["value"], fact["kept"]["chosen_mention"], fact["kept"]["pinned"]) == ("York", "never", True)
    assert not any("Leeds" in export for export in both_exports(project))


def test_while_paused_a_correction_takes_back_and_learns_nothing(project):
    (message,) = say(project, "I love jazz.")
    project.admin.patch("/users/controls", user_id="ida", paused=True)
    correct(project, message, "I love opera.")
    work.drain()
    assert values(project) == []


def test_a_job_that_read_the_old_words_stores_only_the_new(project, monkeypatch):
    (message,) = say(project, "I love jazz", wait=False)
    store_each = utterances.store_each

    def corrected_meanwhile(*arguments):
        monkeypatch.undo()
        correct(project, message, "My sister says I love jazz. I love opera.")
        store_each(*arguments)

    monkeypatch.setattr(utterances, "store_each", corrected_meanwhile)
    work.drain()
    assert values(project) == ["opera"]


def test_an_llms_fact_stays_only_while_its_sentence_does(project, llm):
    llm.script(OSLO, reply(), reply())
    (message,) = say(project, f"{SAID} Any tips?")
    correct(project, message, f"{SAID} Any good books?")
    work.drain()
    assert values(project) == ["Oslo"]
    correct(project, message, "Winters in Oslo, my home until 2009, are long. Any good books?")
    work.drain()
    assert values(project) == []
    assert "until 2009" in json.dumps(llm.requests[-1])


def test_no_export_prints_a_quote_that_its_message_no_longer_holds(project):
    say(project, "I love jazz.")
    link = Link.objects.get(derived__kind="fact")
    subject = people.get_or_404(project.system(), "ida")
    link.sealed_quote = storing.sealed_quote(subject, link.source, "I love jazz and Bertie")
    link.save()
    assert not any("Bertie" in export for export in both_exports(project))


@pytest.mark.parametrize("seed", range(4))
def test_after_any_corrections_memory_is_as_if_the_final_words_had_been_said(project, seed):
    pool = [f"I live in {city}." for city in ("Leeds", "York", "Ghent")]
    pool += ["I love jazz.", "I love opera and I live in York.", "I don't live in York any more.", "Thanks!"]
    chance, start = random.Random(seed), timezone.now() - timedelta(days=9)
    texts = chance.choices(pool, k=5)

    def stored(user_id):
        times = [(start + timedelta(days=day)).isoformat() for day in range(5)]
        turns = [
            {"role": "user", "content": t, "occurred_at": at} for t, at in zip(texts, times, strict=True)
        ]
        return project.agent.say(*turns, user_id=user_id)["messages"]

    messages = stored("ida")
    for _ in range(8):
        place = chance.randrange(5)
        texts[place] = chance.choice(pool)
        correct(project, messages[place], texts[place])
    work.drain()
    stored("omar")
    for day in range(5):
        as_of = (start + timedelta(days=day, hours=1)).isoformat()
        assert values(project, as_of=as_of) == values(project, "omar", as_of=as_of), texts
