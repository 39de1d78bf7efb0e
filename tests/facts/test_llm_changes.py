"""An LLM's corrections, merges and endings, and what a weak one cannot do."""

import json
import random

import pytest

from memoryhub.core.models import AuditEvent, Memory
from memoryhub.inference import reader
from memoryhub.worker import work
from tests.facts.test_llm_extraction import OSLO, SAID, fact, reply

NOTES = [("The allotment eats most weekends", "allotment"), ("周末基本都泡在菜园里", "菜园")]
ENDINGS = [("I drive a Fiat.", "The Fiat went to the scrapyard"), ("我喜欢爵士乐", "爵士乐早就听腻了")]


def shown(request):
    return json.loads(request["messages"][1]["content"])["known"]


def on_all_shown(action, quote, key=None, value=None):
    return lambda request: reply(
        fact(key, value, quote, action=action, ids=[a["id"] for a in shown(request)])
    )


def values(project, status="current"):
    return sorted(each["value"] for each in project.admin.facts(status=status, include_implicit=False))


@pytest.fixture
def tell(project, llm, opinion):
    """Say something, with the LLM answering as scripted, or with nothing."""

    def say(text, answer=None):
        llm.script(answer or reply())
        sent = project.agent.say(text)
        assert sent["job_status"] == "done"
        return sent

    return say


def test_related_facts_are_shown_masked_numbered_and_audited(project, llm, tell):
    phone = project.admin.state("phone", "13912340987")
    illness = project.admin.state("health_condition", "diabetes")
    tell("The phone keeps ringing about that health condition")
    (only,) = shown(llm.requests[-1])
    assert (only["id"], only["key"]) == ("1", "phone") and "139****0987" in only["text"]
    assert not any(secret in llm.sent for secret in ("13912340987", "diabetes", phone["id"]))
    read = str(list(AuditEvent.objects.filter(action="read", detail__via="llm").values()))
    assert phone["id"] in read and illness["id"] not in read


@pytest.mark.parametrize(("said", "value", "action"), [(*NOTES[0], "add"), (*NOTES[1], "correct")])
def test_a_note_gets_its_key_once_and_keeps_its_words(project, opinion, tell, said, value, action):
    opinion.think(worth_keeping=0.9, lasting=0.9)
    opinion.group = "preferences"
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
    ("key", "chances", "relation"),
    [("employer", {}, {}), ("dislikes", {}, {"replaces": 0.9}), ("hobby", {"plan": 0.95}, {})],
    ids=["another_topic", "opposite_meaning", "only_a_plan"],
)
def test_a_note_stays_if_the_key_does_not_fit(project, opinion, tell, key, chances, relation):
    said, value = NOTES[0]
    opinion.think(worth_keeping=0.9, lasting=0.9, **chances)
    opinion.relate(**relation)
    opinion.group = "preferences"
    tell(said, reply(fact(key, value, said)))
    assert values(project) == [said]


@pytest.mark.parametrize(("earlier", "later"), ENDINGS)
def test_an_ending_goes_to_history_once_the_reader_finds_it_possible(project, opinion, tell, earlier, later):
    tell(earlier)
    held = values(project)
    for change, ends in ((0.4, 0.05), (0.0, 0.4), (0.4, 0.4)):
        assert held and values(project) == held
        opinion.think(change=change)
        opinion.relate(ends=ends)
        tell(later, on_all_shown("end", later))
    assert (values(project), values(project, "history")) == ([], held)


@pytest.mark.parametrize("action", ["add", "correct"])
def test_a_new_value_replaces_the_old_only_with_support(project, opinion, tell, action):
    tell("I live in Leeds.")
    for chance, city in ((0.05, "Leeds"), (0.4, "Oslo")):
        opinion.relate(replaces=chance)
        tell(SAID, on_all_shown(action, SAID, "city", "Oslo"))
        assert (values(project), values(project, "pending")) == ([city], [])


@pytest.mark.parametrize(("action", "city"), [("correct", "York"), ("add", "Leeds")])
def test_only_a_correction_overrules_what_the_patterns_read(project, opinion, tell, action, city):
    said = "I live in Leeds, though home is really York"
    opinion.relate(replaces=0.4)
    tell(said, on_all_shown(action, "home is really York", "city", "York"))
    assert (values(project), values(project, "pending")) == ([city], [])


@pytest.mark.parametrize("who", ["agent", "pin", "person", "request"])
def test_what_someone_decided_is_never_overruled(project, opinion, tell, who):
    if who == "agent":
        project.agent.state("city", "Leeds")
    else:
        tell("Remember that I live in Leeds." if who == "request" else "I live in Leeds.")
    (city,) = project.agent.facts()
    if who == "pin":
        project.admin.patch(f"/facts/{city['id']}", pinned=True)
    if who == "person":
        Memory.objects.filter(id=city["id"]).update(corrected=True)
    opinion.think(change=0.4)
    opinion.relate(replaces=0.4)
    tell(SAID, reply(*(fact("city", "Oslo", SAID, action=each, ids=[1]) for each in ("end", "correct"))))
    assert (values(project), values(project, "pending")) == (["Leeds"], [])


@pytest.mark.parametrize(
    ("earlier", "later", "quote"),
    [
        ("I am allergic to peanuts.", "The peanuts are finished", "The peanuts are finished"),
        ("I live in Leeds.", "My brother gave up on Leeds", "gave up on Leeds"),
        ("I live in Leeds.", "Should I give up on Leeds?", "give up on Leeds"),
        ("I live in Leeds.", "Leeds was rainy", "I left Leeds"),
    ],
    ids=["warning", "someone_else", "question", "invented_quote"],
)
def test_an_ending_that_the_message_does_not_bear_out_is_dropped(
    project, llm, opinion, tell, earlier, later, quote
):
    tell(earlier)
    opinion.think(change=0.4)
    opinion.relate(ends=0.4)
    tell(later, on_all_shown("end", quote))
    assert shown(llm.requests[-1]) and values(project, "history") == []


@pytest.mark.parametrize(
    ("earlier", "later", "chance", "merges"),
    [
        ("The allotment eats most of our summer weekends", "Weekends go on the allotment", 0.6, True),
        ("周末基本都泡在菜园里种菜", "周末都在菜园", 0.6, True),
        ("The allotment eats most of our summer weekends", "Weekends go on the choir", 0.1, False),
        ("The allotment eats 20 hours of our week", "The allotment eats 30 hours", 0.6, False),
    ],
)
def test_a_merge_keeps_the_fuller_fact_with_both_sources(
    project, opinion, tell, earlier, later, chance, merges
):
    opinion.think(worth_keeping=0.9, lasting=0.9)
    tell(earlier)
    opinion.relate(same=chance)
    tell(later, on_all_shown("merge", later))
    assert values(project) == ([earlier] if merges else sorted([earlier, later]))
    if merges:
        (kept,) = project.agent.facts(include_implicit=False)
        assert len(project.agent.get(f"/facts/{kept['id']}")["sources"]) == 2
        assert values(project, "history") == [later]


def test_with_no_reader_the_llm_adds_but_only_asks_before_it_replaces(project, tell, monkeypatch):
    monkeypatch.setattr(reader, "current", lambda: None)
    tell("I live in Leeds. I drive a Fiat.")
    tell(ENDINGS[0][1], on_all_shown("end", ENDINGS[0][1]))
    tell(SAID, OSLO)
    assert (len(values(project)), values(project, "pending")) == (2, ["Oslo"])


@pytest.mark.parametrize("seed", range(2))
def test_a_model_that_echoes_ends_everything_or_invents_numbers_changes_nothing(project, llm, opinion, seed):
    chance = random.Random(seed)
    turns = ["I live in Leeds.", "I am allergic to peanuts.", "我喜欢爵士乐", *(said for said, _ in NOTES)]
    chance.shuffle(turns)
    opinion.think(worth_keeping=0.9, lasting=0.9)
    opinion.group = "notes"
    opinion.relate(same=0.05, replaces=0.05, ends=0.05)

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
