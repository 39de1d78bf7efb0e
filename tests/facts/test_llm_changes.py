"""An LLM's corrections, merges and endings, and what a weak one cannot do."""

import json
import random

import pytest

from memoryhub.core.models import AuditEvent, Memory
from memoryhub.facts import relating
from memoryhub.facts.extraction import second_opinion
from memoryhub.inference import reader
from memoryhub.worker import work
from tests.facts.test_llm_extraction import OSLO, SAID, fact, reply

NOTES = [
    ("The allotment is the hobby that eats my weekends", "allotment"),
    ("种菜是我周末最大的爱好", "种菜"),
]
ALLOTMENT = "The allotment eats most of my summer weekends, from morning until dusk"
SCRAPPED = "The Fiat went to the scrapyard"


def shown(request):
    return json.loads(request["messages"][1]["content"])["known"]


def on_all_shown(action, quote, key=None, value=None):
    return lambda request: reply(
        fact(key, value, quote, action=action, ids=[a["id"] for a in shown(request)])
    )


def values(project, status="current"):
    return sorted(each["value"] for each in project.admin.facts(status=status, include_implicit=False))


def keyed(project, status="current"):
    """Without the notes, which the reader keeps whatever the LLM says."""
    facts = project.admin.facts(status=status, include_implicit=False)
    return sorted(each["value"] for each in facts if each["key"] != "note")


@pytest.fixture
def tell(project, llm):
    """Say something, with the LLM answering as scripted, or with nothing."""

    def say(text, answer=None, **options):
        llm.script(answer or reply())
        sent = project.agent.say(text, **options)
        assert sent["job_status"] == "done"
        return sent

    return say


@pytest.fixture
def only_the_llm_changes_facts(monkeypatch):
    """The reader would settle these plain cases before the LLM is asked. It still has to support the LLM."""
    monkeypatch.setattr(relating, "bearing", lambda *_, **__: relating.Bearing())


def test_related_facts_are_shown_masked_numbered_and_audited(project, llm, tell):
    phone = project.admin.state("phone", "13912340987")
    illness = project.admin.state("health_condition", "diabetes")
    tell("The phone keeps ringing, though it is in poor condition")
    (only,) = shown(llm.requests[-1])
    assert (only["id"], only["key"]) == ("1", "phone") and "139****0987" in only["text"]
    assert not any(secret in llm.sent for secret in ("13912340987", "diabetes", phone["id"]))
    read = str(list(AuditEvent.objects.filter(action="read", detail__via="llm").values()))
    assert phone["id"] in read and illness["id"] not in read


@pytest.mark.parametrize(("said", "value", "action"), [(*NOTES[0], "add"), (*NOTES[1], "correct")])
def test_a_note_gets_its_key_once_and_keeps_its_words(project, tell, said, value, action):
    tell(said, on_all_shown(action, said, "hobby", value))
    project.agent.post("/users/rebuild", user_id="ida")
    work.drain()
    (hobby,) = project.agent.facts(include_implicit=False)
    assert (hobby["key"], hobby["value"]) == ("hobby", value) and said in hobby["text"]
    assert values(project, "history") == [said]

    project.admin.delete(f"/facts/{hobby['id']}")
    project.agent.post("/users/rebuild", user_id="ida")
    work.drain()
    assert value not in str(values(project) + values(project, "history"))


@pytest.mark.parametrize(
    ("said", "key", "value"),
    [
        (NOTES[0][0], "employer", "allotment"),
        ("Jazz bores me these days", "likes", "Jazz"),
        ("Next spring I will take on an allotment as a hobby", "hobby", "allotment"),
    ],
    ids=["another_topic", "opposite_meaning", "only_a_plan"],
)
def test_a_note_stays_if_the_key_does_not_fit(project, tell, said, key, value):
    tell(said, reply(fact(key, value, said)))
    assert values(project) == [said]


@pytest.mark.parametrize(
    ("earlier", "unrelated", "later"),
    [
        ("I drive a Fiat.", "The Fiat got new tyres", SCRAPPED),
        ("我开一辆比亚迪", "比亚迪刚换了轮胎", "我的比亚迪彻底坏了"),
    ],
)
@pytest.mark.usefixtures("only_the_llm_changes_facts")
def test_an_ending_goes_to_history_if_the_reader_finds_it_possible(project, tell, earlier, unrelated, later):
    tell(earlier)
    (held,) = keyed(project)
    tell(unrelated, on_all_shown("end", unrelated))
    tell(later)
    assert keyed(project) == [held]
    tell(later, on_all_shown("end", later))
    assert (keyed(project), keyed(project, "history")) == ([], [held])


@pytest.mark.parametrize("action", ["add", "correct"])
@pytest.mark.parametrize(
    ("said", "city"), [("Oslo is the city where my office is.", "Leeds"), (SAID, "Oslo")]
)
def test_a_new_value_replaces_the_old_only_with_support(project, tell, action, said, city):
    tell("I live in Leeds.")
    tell(said, on_all_shown(action, said, "city", "Oslo"))
    assert (keyed(project), values(project, "pending")) == ([city], [])


@pytest.mark.parametrize(("action", "city"), [("correct", "Oslo"), ("add", "Leeds")])
def test_only_a_correction_overrules_what_the_patterns_read(project, tell, action, city):
    tell(f"I live in Leeds. {SAID}", on_all_shown(action, SAID, "city", "Oslo"))
    assert (keyed(project), values(project, "pending")) == ([city], [])


@pytest.mark.parametrize("who", ["agent", "pin", "person", "request"])
def test_what_someone_decided_is_never_overruled(project, tell, who):
    if who == "agent":
        project.agent.state("city", "Leeds")
    else:
        tell("Remember that I live in Leeds." if who == "request" else "I live in Leeds.")
    (city,) = project.agent.facts()
    if who == "pin":
        project.admin.patch(f"/facts/{city['id']}", pinned=True)
    if who == "person":
        Memory.objects.filter(id=city["id"]).update(corrected=True)
    tell(SAID, reply(*(fact("city", "Oslo", SAID, action=each, ids=[1]) for each in ("end", "correct"))))
    assert (keyed(project), values(project, "pending")) == (["Leeds"], [])


@pytest.mark.parametrize(
    ("earlier", "later", "quote"),
    [
        ("I am allergic to peanuts.", "I ran out of peanuts", "I ran out of peanuts"),
        ("I live in Leeds.", "My brother has left Leeds for good", "left Leeds for good"),
        ("I live in Leeds.", "Should I give up on Leeds?", "give up on Leeds"),
        ("I live in Leeds.", "Leeds was rainy", "I left Leeds"),
    ],
    ids=["warning", "someone_else", "question", "invented_quote"],
)
def test_an_ending_that_the_message_does_not_bear_out_is_dropped(project, llm, tell, earlier, later, quote):
    tell(earlier)
    tell(later, on_all_shown("end", quote))
    assert shown(llm.requests[-1]) and values(project, "history") == []


@pytest.mark.parametrize(
    ("earlier", "later", "merges"),
    [
        (ALLOTMENT, "I spend my summer weekends at the allotment", True),
        ("我周末基本都泡在菜园里种菜", "我双休日一般都在菜园忙活", True),
        (ALLOTMENT, "The choir eats my weekends", False),
    ],
)
@pytest.mark.usefixtures("only_the_llm_changes_facts")
def test_a_merge_keeps_the_fuller_fact_with_both_sources(project, tell, earlier, later, merges):
    for said in (earlier, later):
        tell(said, user_id="alone")
    assert len(project.agent.facts("alone", include_implicit=False)) == 2
    tell(earlier)
    tell(later, on_all_shown("merge", later))
    assert values(project) == ([earlier] if merges else sorted([earlier, later]))
    if merges:
        (kept,) = project.agent.facts(include_implicit=False)
        assert len(project.agent.get(f"/facts/{kept['id']}")["sources"]) == 2
        assert values(project, "history") == [later]


def test_words_with_a_number_of_their_own_are_no_repeat():
    assert second_opinion.repeats("My allotment plots eat most of my summer weekends", ALLOTMENT)
    assert not second_opinion.repeats("My 2 allotment plots eat most of my summer weekends", ALLOTMENT)


def test_with_no_reader_the_llm_adds_but_only_asks_before_it_replaces(project, tell, monkeypatch):
    monkeypatch.setattr(reader, "current", lambda: None)
    tell("I live in Leeds. I drive a Fiat.")
    tell(SCRAPPED, on_all_shown("end", SCRAPPED))
    tell(SAID, OSLO)
    assert (len(values(project)), values(project, "pending")) == (2, ["Oslo"])


def test_a_model_that_echoes_ends_everything_or_invents_numbers_changes_nothing(project, llm):
    chance = random.Random(0)
    turns = ["I live in Leeds.", "I am allergic to peanuts.", "我喜欢爵士乐", *(said for said, _ in NOTES)]
    chance.shuffle(turns)

    def weak(request):
        facts, said = shown(request), json.loads(request["messages"][1]["content"])["messages"][-1]["content"]
        ids = [each["id"] for each in facts]
        answers = [fact(each["key"], each["text"], chance.choice([said, each["text"]])) for each in facts]
        answers += [
            fact("note", said, said, action=action, ids=ids) for action in ("end", "merge", "correct")
        ]
        answers += [fact("age", 41, said, action="correct", ids=[0, 99, "-1", "x"])]
        return reply(*chance.sample(answers, 2))

    for user_id, answer in (("alone", reply()), ("ida", weak)):
        llm.script(answer)
        for turn in turns:
            assert project.agent.say(turn, user_id=user_id)["job_status"] == "done"
    texts = [sorted(each["text"] for each in project.agent.facts(name)) for name in ("alone", "ida")]
    assert len(texts[0]) >= len(turns) and texts[0] == texts[1]
