import html
import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.core.models import Memory, Person, Session
from memoryhub.editing import review
from memoryhub.projects import policies
from memoryhub.rights import erasure
from support.fixtures.portal import mark_in, visitor, words
from tests.sync.replicas import Replica, setting

PLAN = (
    "Help me pick a kiln. Let's go with the Ember 40, because it fits the shed. I need to order firebricks."
)


@pytest.fixture
def ida(project):
    return visitor(project)


def ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def at(memory, action=""):
    return f"/me/memories/{memory['id']}" + (action and f"/{action}")


def values(project, key=None):
    return sorted(fact["value"] for fact in project.agent.facts() if key in (None, fact["key"]))


def correction(fact, value):
    return {"target": fact["id"], "version": fact["version"], "key": fact["key"], "value": value}


def hidden_fields(response):
    found = re.findall(r'<input type="hidden" name="([^"]+)"(?: value="([^"]*)")?', response.text)
    return {name: html.unescape(value) for name, value in found}


def undo(browser, response):
    url, given = re.search(r'hx-post="([^"]+)" hx-vals="([^"]+)"', response.text).groups()
    browser.do(url, **json.loads(html.unescape(given)))


def episode_of(project):
    project.agent.say(PLAN)
    project.agent.close()
    return project.agent.get("/episodes", user_id="ida")["results"][0]


def test_facts_read_as_sentences_by_topic_in_the_readers_language(project, ida):
    project.agent.state("team_size", "20")
    project.agent.state("likes", "jazz", origin="inferred")
    project.agent.state("name", "Ida", occurred_at=ago(400))
    order = r"About you Your name is Ida\. You said.*Work Your team has 20 people\..*You like jazz\. Guessed"
    assert re.search(order, ida.read("/me/"))
    assert "你的团队有 20 人。 你说的" in visitor(project, language="zh-CN").read("/me/")


def test_paging_and_search_show_every_fact_once(project, ida):
    for number in range(35):
        project.agent.state(("hobby", "skill")[number % 2], f"craft{number}x")
    first = ida.get("/me/")
    second = ida.read("/me/" + html.unescape(re.search(r'rel="next" href="([^"]+)"', first.text)[1]))
    assert sorted(map(int, re.findall(r"craft(\d+)x", words(first) + second))) == list(range(35))
    assert "Show more matches" in words(ida.post("/me/", {"q": "hobbies"}))
    assert words(ida.post("/me/", {"q": "hobbies", "more": ""})).count("Your hobbies include") == 18


def test_times_are_in_the_readers_zone(project, ida):
    fact = project.agent.state("city", "Ghent", occurred_at="2026-03-01T20:30:00Z")
    ida.cookies["zone"] = "Asia/Shanghai"
    assert "Mar 2, 2026 04:30" in ida.read(at(fact))


def test_search_finds_even_what_agents_may_not_see(project, ida):
    project.agent.state("hobby", "beekeeping", mention="never")
    project.agent.state("city", "Ghent")
    found = words(ida.post("/me/", {"q": "beekeeping"}))
    assert "Your hobbies include beekeeping" in found and "Ghent" not in found


def test_a_memory_shows_its_quote_versions_fading_and_readers(project, ida):
    project.agent.state("city", "Leeds", occurred_at=ago(90))
    project.agent.say("Lovely weather. I live in Ghent.")
    (fact,) = project.agent.facts()
    page = ida.read(at(fact))
    assert re.search("Where it came from.*I live in Ghent.*How it has changed.*You live in Leeds", page)
    assert re.search(
        r"will ask before relying on it.*Who has read it An assistant \(mh_\w+\) read this", page
    )


def test_what_the_person_adds_is_theirs_even_while_paused(project, ida):
    ida.do("/me/controls/switch", name="paused", on="true")
    ida.do("/me/add", key="allergy", value="walnuts")
    assert values(project) == ["walnuts"]


def test_what_the_policy_rejects_is_explained_and_kept_in_the_form(project, ida):
    policies.change(project.system(), {"categories": {"phone": {"action": "reject"}}})
    reply = words(ida.press("/me/add", key="note", value="Call me on 415-555-0132"))
    assert "rejects" in reply and "415-555-0132" in reply and values(project) == []


@pytest.mark.parametrize("change", ["patched", "superseded"])
def test_an_edit_from_a_stale_page_says_so_and_loses_nothing(project, ida, change):
    fact = project.agent.state("city", "Leeds")
    if change == "patched":
        project.agent.patch(f"/facts/{fact['id']}", value="Porto")
    else:
        project.agent.state("city", "Porto")
    reply = ida.press(at(fact, "correct"), **correction(fact, "Ghent"))
    assert "changed while you were editing" in words(reply) and "You live in Porto" in words(reply)
    assert 'value="Ghent"' in reply.text and values(project) == ["Porto"]
    ida.do(at(fact, "correct"), **hidden_fields(reply), value="Ghent")
    assert values(project) == ["Ghent"]


def test_an_edit_of_something_forgotten_meanwhile_can_be_added_anew(project, ida):
    fact = project.agent.state("city", "Leeds")
    project.agent.delete(f"/facts/{fact['id']}")
    reply = ida.press(at(fact, "correct"), **correction(fact, "Ghent"))
    assert "no longer remembered" in words(reply) and "Ghent" in words(reply)
    assert 'hx-post="/me/add"' in reply.text and 'value="city" selected' in reply.text


def test_a_masked_value_is_in_no_page_until_it_is_revealed(project, ida):
    project.agent.say("Help me book a table. My phone number is 415-555-0132. I need to text 415-555-0132.")
    project.agent.close()
    project.agent.recall("phone number")
    session = Session.objects.get(person__project=project.row)
    ids = Memory.objects.filter(project=project.row, level=2).values_list("id", flat=True)
    lists = ["", "check", "timeline", "conversations", f"conversations/{session.id}", "activity"]
    pages = [f"memories/{each}{action}" for each in ids for action in ("", "/correct", "/forget", "/lower")]
    assert len(ids) == 3
    assert [path for path in lists + pages if "555-0132" in ida.get(f"/me/{path}").text] == []
    assert ida.get(f"/me/memories/{ids[0]}/reveal").status_code == 405
    assert all("415-555-0132" in ida.press(f"/me/memories/{each}/reveal").text for each in ids)


def test_a_mask_cannot_be_saved_over_its_value(project, ida):
    fact = project.agent.state("phone", "13812345678")
    assert "asterisks" in words(ida.press(at(fact, "correct"), **correction(fact, fact["value"])))
    assert project.admin.facts()[0]["value"] == "13812345678"


def test_the_person_can_say_that_something_is_not_sensitive(project, ida):
    fact = project.agent.state("note", "Office line 415-555-0132")
    ida.do(at(fact, "lower"), version=fact["version"])
    assert values(project) == ["Office line 415-555-0132"]


@pytest.mark.parametrize(("action", "shelf"), [("hush", "hushed"), ("archive", "archived")])
def test_hiding_from_agents_is_immediate_and_can_be_undone(project, ida, action, shelf):
    fact = project.agent.state("city", "Leeds")
    reply = ida.do(at(fact, action))
    assert project.agent.recall("Where do I live? Leeds") == []
    assert "You live in Leeds" in ida.read("/me/", show=shelf)
    undo(ida, reply)
    assert values(project) == ["Leeds"]


def test_undoing_a_change_to_several_spares_those_that_were_so_already(project, ida):
    facts = [project.agent.state("city", "Leeds", pinned=True), project.agent.state("hobby", "chess")]
    reply = ida.do("/me/selected/pin", id=[fact["id"] for fact in facts])
    assert "chess" in ida.read("/me/", show="pinned")
    undo(ida, reply)
    pinned = ida.read("/me/", show="pinned")
    assert "Leeds" in pinned and "chess" not in pinned


def test_forgetting_first_names_what_goes_with_it(project, ida):
    project.agent.state("city", "Leeds", occurred_at=ago(30))
    fact = project.agent.state("city", "Ghent")
    assert re.search("You live in Ghent.*These go with it You live in Leeds", ida.read(at(fact, "forget")))
    assert values(project) == ["Ghent"]


@pytest.mark.parametrize(
    ("action", "given", "held"),
    [
        ("answer", {"answer": "no"}, ["Leeds"]),
        ("answer", {"answer": "yes"}, ["Porto"]),
        ("both", {"context": "in summer"}, ["Leeds", "Porto"]),
    ],
)
def test_a_conflict_is_settled_three_ways(project, ida, action, given, held):
    project.agent.state("city", "Leeds")
    rival = project.agent.state("city", "Porto", origin="inferred")
    assert re.search("On record You live in Leeds.*Heard since You live in Porto", ida.read("/me/check"))
    ida.do(at(rival, action), version=rival["version"], **given)
    assert values(project) == held
    assert "Nothing to check" in ida.read("/me/check")


def test_stale_facts_and_guesses_are_asked_about_until_answered(project, ida):
    stale = project.agent.state("priority", "the launch", occurred_at=ago(20))
    guess = project.agent.state("likes", "jazz", origin="inferred")
    project.agent.state("city", "Leeds")
    assert re.search("guess right.*You like jazz.*still true.*the launch", page := ida.read("/me/check"))
    assert "Leeds" not in page
    ida.do(at(stale, "answer"), answer="yes", version=stale["version"])
    ida.do(at(guess, "answer"), answer="no", version=guess["version"])
    assert values(project) == ["Leeds", "the launch"]
    assert "Nothing to check" in ida.read("/me/check")


def test_an_answer_to_a_question_that_has_changed_does_nothing(project, ida):
    guess = project.agent.state("likes", "jazz", origin="inferred")
    project.agent.patch(f"/facts/{guess['id']}", value="opera")
    assert "nothing was done" in words(ida.press(at(guess, "answer"), answer="no", version=guess["version"]))
    assert values(project) == ["opera"]


def test_a_request_to_forget_waits_for_the_go_ahead(project, ida):
    fact = project.agent.state("city", "Leeds")
    project.agent.say("Forget that I live in Leeds.")
    assert "Forget this for good?" in ida.read("/me/check")
    ida.do(at(fact, "restore"))
    assert values(project) == ["Leeds"]


def test_consent_opens_what_was_held_and_withdrawal_closes_it(project):
    policies.change(project.system(), {"categories": {"health": {"action": "ask"}}})
    project.agent.state("health_condition", "diagnosed with diabetes")
    ida = visitor(project)
    assert "Allow: Health" in ida.read("/me/check") and values(project) == []
    reply = ida.do("/me/controls/consent", categories="health", on="true")
    assert values(project) == ["diagnosed with diabetes"]
    undo(ida, reply)
    assert values(project) == []


@pytest.mark.parametrize(("name", "on"), [("restricted", "true"), ("guesses", "false")])
def test_a_switch_takes_effect_at_once_and_can_be_undone(project, ida, name, on):
    project.agent.state("likes", "jazz", origin="inferred")
    reply = ida.do("/me/controls/switch", name=name, on=on)
    assert values(project) == []
    undo(ida, reply)
    assert values(project) == ["jazz"]


def test_while_paused_nothing_is_learnt_and_every_page_says_so(project, ida):
    ida.do("/me/controls/switch", name="paused", on="true")
    assert project.agent.say("I live in Leeds.")["paused"] and values(project) == []
    assert "Memory is paused" in ida.read("/me/timeline")


def test_a_limit_deletes_only_as_much_as_the_person_was_warned_of(project, ida):
    project.agent.state("hobby", "chess", occurred_at=ago(100))
    project.agent.state("hobby", "rowing", occurred_at=ago(100), pinned=True)
    project.agent.state("hobby", "knitting")
    sliders = {"keep_days": 1, "keep_days_steps": "7 30 0", "keep_count": 1, "keep_count_steps": "50 0"}
    preview = ida.get("/me/controls/preview", sliders)
    assert "deleted now: Things about you 1 Messages 0" in words(preview)
    project.agent.state("hobby", "darts", occurred_at=ago(60))
    again = ida.press("/me/controls/limits?keep_days=30", agreed=mark_in(preview))
    assert re.search("has changed.*Things about you 2.*darts.*chess", words(again))
    assert len(values(project)) == 4
    ida.do("/me/controls/limits?keep_days=30", agreed=mark_in(again))
    ida.get("/me/controls", headers={"HX-Request": "true"})  # a live refresh that gets in first
    assert "Your limits are saved" in ida.read("/me/controls")
    assert values(project) == ["knitting", "rowing"]


def test_a_to_do_is_ticked_off_on_the_timeline(project, ida):
    episode = episode_of(project)
    assert re.search("Decided.*Ember 40.*To do.*firebricks", ida.read("/me/timeline", show="open"))
    ida.do(at(episode, "tick"), part="todos", index=0, done="true", version=episode["version"])
    assert project.agent.get(f"/episodes/{episode['id']}")["status"] == "done"
    assert "firebricks" not in ida.read("/me/timeline", show="open")


def test_an_episode_shows_its_title_and_its_goal_wherever_it_appears(project, ida):
    episode = episode_of(project)
    project.agent.patch(f"/episodes/{episode['id']}", title="The shed", goal="Fire pots at home by June")
    exported = ida.post("/me/export/page").getvalue().decode()
    for page in (ida.read("/me/timeline"), ida.read(at(episode)), exported):
        assert re.search("The shed.*Fire pots at home by June", page, re.S)


def test_an_edit_that_lost_to_another_device_can_still_be_read(project, ida):
    episode = episode_of(project)
    laptop, phone = (Replica(project.admin, name) for name in ("laptop", "phone"))
    for memory, field in ((project.agent.messages()[0], "content"), (episode, "title")):
        laptop.edit(memory, setting(**{field: "Ring the potter"}), ago(0))
        phone.edit(memory, setting(**{field: "Ring 13812345678"}), ago(1))
        assert re.search(r"Ring the potter.*Wording that was replaced Ring 138\*+5678", ida.read(at(memory)))


def test_a_stale_edit_of_an_episode_keeps_both_sides(project, ida):
    episode = episode_of(project)
    shown = hidden_fields(ida.get(at(episode, "correct")))
    typed = {
        name.removeprefix("initial-"): text for name, text in shown.items() if name.startswith("initial-")
    }
    typed["title"] = "The kiln"
    project.agent.patch(f"/episodes/{episode['id']}", todos=["Sweep the shed"])
    reply = ida.press(at(episode, "correct"), **shown, **typed)
    assert "changed while you were editing" in words(reply) and "Sweep the shed" in words(reply)
    ida.do(at(episode, "correct"), **hidden_fields(reply), **typed)
    assert re.search("The kiln.*Ember 40.*fits the shed.*Sweep the shed", ida.read("/me/timeline"))


@pytest.mark.parametrize(("given", "left"), [({"learnt": "on"}, []), ({}, ["Leeds"])])
def test_deleting_a_conversation_offers_to_forget_what_was_learnt(project, ida, given, left):
    project.agent.say("I live in Leeds.")
    path = f"/me/conversations/{Session.objects.get(person__project=project.row).id}/delete"
    assert "Also forget what was learnt from it You live in Leeds" in ida.read(path)
    ida.agree(path, **given)
    assert values(project) == left and "No conversations yet" in ida.read("/me/conversations")


def test_activity_names_each_reader_and_the_reviewers_reason(project, ida):
    fact = project.agent.state("phone", "13812345678")
    project.agent.recall("phone number")
    review.reveal(project.staff("reviewer"), Memory.objects.get(id=fact["id"]).id, "Ticket 88")
    page = ida.read("/me/activity")
    assert re.search(r"Staff member reviewer saw a hidden detail.*Reason given: Ticket 88.*138\*+5678", page)
    assert re.search(r"An assistant \(mh_\w+\) looked at your memory.*Sensitive details were hidden", page)
    assert "Ticket 88" not in ida.read("/me/activity", show="agents")


def test_both_exports_hold_everything_unmasked(project, ida):
    episode_of(project)
    project.agent.state("phone", "13812345678", context="<i>work</i>")
    document = json.loads(ida.post("/me/export/json").getvalue())
    assert "13812345678" in [fact["value"] for fact in document["facts"]]
    page = visitor(project, language="zh-CN").post("/me/export/page")
    text = page.getvalue().decode()
    assert page["Content-Disposition"].startswith("attachment")
    assert all(part in text for part in ("13812345678", "待办", "Help me pick a kiln", "&lt;i&gt;work"))


def test_a_memorys_page_opens_after_an_export(project, ida):
    fact = project.agent.state("city", "Reading")
    project.admin.post("/users/export", user_id="ida")
    assert "You live in Reading" in words(ida.get(f"/me/memories/{fact['id']}"))


def test_the_readable_export_has_topics_quotes_and_each_conversation_in_order(project, ida):
    for session in "ab":
        turns = [
            {"role": "user", "content": f"turn-{session}{n}", "occurred_at": ago(3)[:10]} for n in range(6)
        ]
        project.agent.say(*turns, session_id=session)
    project.agent.say("Lovely weather. I live in Ghent.")
    text = ida.post("/me/export/page").getvalue().decode()
    assert re.findall(r"turn-(\w\d)</p>", text[text.index('id="message"') :]) == [
        f"{session}{n}" for session in "ab" for n in range(6)
    ]
    assert re.search(r"Places.*You live in Ghent.*<blockquote[^>]*>I live in Ghent", text, re.S)


def test_erasing_needs_the_typed_word(project, ida):
    project.agent.state("city", "Leeds")
    assert "Nothing has been erased" in words(ida.post("/me/erase", {"confirmation": "yes"}))
    assert values(project) == ["Leeds"]
    assert "已全部清除" in words(
        visitor(project, language="zh").post("/me/erase", {"confirmation": "清除"}, follow=True)
    )
    assert not Person.objects.filter(project=project.row).exists()


def test_under_a_legal_hold_the_person_is_told_and_use_stops(project, ida):
    fact = project.agent.state("city", "Leeds")
    erasure.hold(project.staff("reviewer"), "ida", held=True)
    assert "nothing can be deleted" in ida.read(at(fact, "forget"))
    assert "law requires" in words(ida.press(at(fact, "forget")))
    assert "erased as soon as that ends" in words(
        ida.post("/me/erase", {"confirmation": "erase"}, follow=True)
    )
    assert values(project) == [] and "You live in Leeds" in ida.read("/me/")


def test_search_shows_more_at_each_request_and_starts_again_for_other_words(project, ida):
    project.agent.say(*({"role": "assistant", "content": f"Crate {n} left", "ttl": 600} for n in range(130)))
    asked, counts = {"q": "crate"}, []
    for more in ({}, {"more": ""}, {}, {"more": ""}, {"q": "crate left"}):
        page = ida.post("/me/", {**asked, **more})
        asked |= {name: hidden_fields(page)[name] for name in ("shown", "step")}
        counts.append(len(set(re.findall(r"Crate \d+ left", words(page)))))
    assert counts == [15, 100, 100, 130, 15]
