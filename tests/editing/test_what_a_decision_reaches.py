"""A raise, a redaction, a correction and a withdrawal reach whatever else says the same."""

import json
import random
from dataclasses import dataclass
from uuid import UUID

import pytest

from memoryhub.core.models import Memory
from memoryhub.editing import edits, review
from memoryhub.inference import reader
from memoryhub.worker import sweeps, work
from tests.console.cast import Member
from tests.recovery.test_what_outlives_a_restore import Backups


@dataclass(frozen=True)
class Talk:
    word: str  # that gives it away
    said: str
    echo: str
    again: str
    unrelated: str


REFUGES = [
    Talk(
        "Hope House",
        "I live in Hope House refuge.",
        "Noted, you live in Hope House refuge.",
        "As I said, I live in Hope House refuge.",
        "The house plants need water.",
    ),
    Talk(
        "暖阳之家",
        "我住在暖阳之家。",
        "好的，记下了，你住在暖阳之家。",
        "我现在还住在暖阳之家。",
        "今天阳光很暖。",
    ),
]
PHONES = [
    Talk(
        "7946",
        "My phone number is 020 7946 0958.",
        "Thanks, I will ring 020 7946 0958 tomorrow.",
        "I need to call the bank and give them +44 20 7946 0958.",
        "The dentist is on 020 8123 4567.",
    ),
    Talk(
        "1234",
        "我的手机号是13912340987。",
        "好的，明天打13912340987。",
        "我得把139 1234 0987告诉银行。",
        "牙医的电话是13800138000。",
    ),
]
CITIES = [
    Talk("Leeds", "I live in Leeds.", "Leeds is a fine place to live.", "York", "I was born in Leeds."),
    Talk("杭州", "我住在杭州。", "住在杭州很舒服。", "苏州", "我老家在杭州。"),
]
both = {"ids": ["english", "chinese"]}


def reply(text):
    return {"role": "assistant", "content": text}


def fact_with(project, word, **query):
    return next(fact for fact in project.admin.facts(**query) if word in fact["value"])


def agents_view(project, query, sessions=("main",), caller=None):
    """All that the key which wrote it can get, in those sessions and in a new one."""
    agent = caller or project.agent
    seen = [agent.facts(), agent.facts(status="history"), agent.get("/episodes", user_id="ida")]
    seen += [agent.messages(session_id=name) for name in sessions]
    seen.append(agent.recall(query, session_id=sessions[0]))
    for name in (sessions[-1], "new"):
        seen.append(agent.post("/context", user_id="ida", session_id=name, query=query, max_tokens=2_000))
    return json.dumps(seen, ensure_ascii=False)


def held(project):
    exported = project.admin.post("/users/export", user_id="ida")
    texts = [
        (
            each.get("content"),
            each.get("value"),
            each.get("title"),
            each.get("todos"),
            each["sources"],
            each["kept"],
        )
        for kind in ("messages", "facts", "episodes")
        for each in exported[kind]
    ]
    return json.dumps(texts, ensure_ascii=False)


def tell(project, talk, **options):
    first, _ = project.agent.say(talk.said, reply(talk.echo), **options)["messages"]
    project.agent.say(talk.unrelated, session_id="other", **options)
    return UUID(first["id"])


def phone_digits(text):
    return [each for each in ("7946 0958", "13912340987", "139 1234 0987") if each in text]


@pytest.mark.parametrize(("talk", "door"), list(zip(REFUGES, ["reviewer", "patch"], strict=True)), **both)
def test_a_raise_holds_for_what_was_said_and_what_is_said_later(project, talk, door):
    agent, sessions = project.agent, ("main", "other", "later")
    message_id = tell(project, talk)
    fact = agent.state("residence", talk.word)
    if door == "reviewer":
        review.reclassify(project.staff("reviewer"), message_id, 3)
    else:
        agent.patch(f"/facts/{fact['id']}", sensitivity=3)
    assert talk.word not in agents_view(project, talk.said, sessions[:2])

    agent.state("residence", talk.word)
    agent.say(talk.again, reply(talk.echo), session_id="later", wait=False)
    assert talk.word not in agents_view(project, talk.said, sessions)
    work.drain()
    agent.close(session_id="later")
    seen = agents_view(project, talk.said, sessions)
    assert talk.word not in seen and talk.unrelated in seen
    assert talk.word in agents_view(project, talk.said, caller=project.admin)


def test_lowering_it_again_lowers_what_was_raised_with_it(project):
    talk, reviewer = REFUGES[0], project.staff("reviewer")
    message_id = tell(project, talk)
    review.reclassify(reviewer, message_id, 3)
    project.agent.say(talk.again, session_id="later")
    project.agent.close()
    review.reclassify(reviewer, message_id, 2)
    assert set(Memory.objects.values_list("level", flat=True)) == {1, 2}
    review.reclassify(reviewer, message_id, 1)
    assert set(Memory.objects.values_list("level", "not_live")) == {(1, False)}


def test_a_false_alarm_clears_the_facts_that_only_its_message_taught(project):
    message_id = tell(project, PHONES[0])
    review.reclassify(project.staff("reviewer"), message_id, 1)
    assert [fact["value"] for fact in project.agent.facts() if fact["key"] == "phone"] == ["020 7946 0958"]


@pytest.mark.parametrize("talk", PHONES, **both)
def test_a_redacted_value_goes_from_everywhere_in_any_spelling(project, talk):
    tell(project, talk)
    project.agent.say(talk.again, session_id="later")
    project.agent.close(session_id="later")
    project.agent.close()
    fact, reviewer = fact_with(project, talk.word), Member(project, "reviewer")
    dialog = reviewer.read("redact", id=fact["id"])
    assert "These lose the same details for good" in dialog and dialog.count("Message") == 3
    assert not phone_digits(dialog)
    reviewer.confirm("redact", id=fact["id"])
    assert not phone_digits(held(project)) and talk.unrelated in held(project)


def test_a_hidden_sentence_stays_hidden_when_a_value_in_it_is_redacted(project):
    project.agent.say("My dog is called Biscuit.", reply("I will put Biscuit and 020 7946 0958 on the tag."))
    phone = project.agent.state("phone", "020 7946 0958")
    project.agent.patch(f"/facts/{fact_with(project, 'Biscuit')['id']}", mention="never")
    review.redact(project.staff("reviewer"), UUID(phone["id"]))
    assert "Biscuit" not in json.dumps(project.caller().messages())
    assert "Biscuit and ****0958" in held(project)


@pytest.mark.parametrize("talk", REFUGES, **both)
def test_the_dialogs_list_what_else_changes_and_only_what_is_sure_is_destroyed(project, talk):
    message_id, reviewer = tell(project, talk), Member(project, "reviewer")
    project.agent.state("note", f"{talk.again} {talk.unrelated}")
    dialog = reviewer.read("reclassify", id=message_id)
    assert "these are raised too" in dialog and talk.echo in dialog
    assert set(Memory.objects.values_list("level", flat=True)) == {1}
    reviewer.do("reclassify", id=message_id, level=3)
    assert "so they are raised" in reviewer.read("redact", id=message_id)
    reviewer.confirm("redact", id=message_id)
    assert talk.word not in json.dumps(project.admin.messages(), ensure_ascii=False)
    assert f"{talk.again} {talk.unrelated}" in held(project)
    assert talk.word not in agents_view(project, talk.said)


def test_raises_redactions_and_corrections_outlive_a_restore(transactional_db, project, tmp_path):
    backups, reviewer = Backups(tmp_path), project.staff("reviewer")
    refuge, newer = REFUGES
    message_id = tell(project, refuge)
    project.agent.say(newer.again, session_id="second")
    tell(project, PHONES[0])
    project.agent.say(PHONES[1].again, session_id="second")
    tell(project, CITIES[0])
    backups.take()
    project.agent.patch(f"/facts/{fact_with(project, 'Leeds')['id']}", value="York")
    review.reclassify(reviewer, message_id, 3)
    review.redact(reviewer, UUID(fact_with(project, "7946")["id"]))
    review.reclassify(reviewer, UUID(project.agent.say(newer.said)["messages"][0]["id"]), 3)
    review.redact(reviewer, UUID(project.agent.state("phone", "13912340987")["id"]))
    backups.restore()
    project.agent.say(refuge.again, session_id="later")
    seen = agents_view(project, refuge.said, ("main", "second", "later"))
    assert refuge.word not in seen and newer.word not in seen
    assert not phone_digits(held(project)) and CITIES[0].echo not in unmarked(project, "Leeds")


def test_a_raise_goes_with_an_export_into_another_project(project, make_project):
    talk, other = REFUGES[0], make_project()
    review.reclassify(project.staff("reviewer"), tell(project, talk), 3)
    exported = json.dumps(project.admin.post("/users/export", user_id="ida"))
    sent = other.admin.client.post("/api/v1/imports", params={"user_id": "ida"}, content=exported)
    assert sent.is_success, sent.text
    work.drain()
    other.agent.say(talk.again, session_id="later")
    assert talk.echo in held(other) and talk.word not in agents_view(other, talk.said, ("main", "later"))


def unmarked(project, word):
    """What an agent is given of that word as if it were still so."""
    agent = project.caller()
    texts = [each["text"] for each in agent.recall(word, limit=20) if not each["outdated"]]
    prompt = agent.post("/context", user_id="ida", session_id="new", query=word, max_tokens=2_000)["prompt"]
    texts += [line for line in prompt.splitlines() if "outdated" not in line and "已过时" not in line]
    return [text for text in texts if word in text]


@pytest.mark.parametrize(("talk", "ends_first"), list(zip(CITIES, [True, False], strict=True)), **both)
def test_what_repeats_a_corrected_fact_is_marked(project, talk, ends_first):
    errand = (
        "I need to find a gym near my home in Leeds."
        if talk.word.isascii()
        else "我需要在杭州家附近找个健身房。"
    )
    project.agent.say(talk.said, reply(talk.echo), errand)
    if ends_first:
        project.agent.close()
    project.agent.patch(f"/facts/{fact_with(project, talk.word)['id']}", value=talk.again)
    project.agent.close()
    assert [text for text in unmarked(project, talk.word) if talk.said in text or talk.echo in text] == []
    recalled = project.agent.recall(talk.word, limit=20)
    episodes = [each for each in recalled if each["kind"] == "episode" and talk.word in each["text"]]
    assert episodes and all(each["outdated"] for each in episodes)


@pytest.mark.parametrize("talk", CITIES, **both)
def test_the_same_word_in_a_fact_that_stands_is_not_marked(project, talk):
    project.agent.say(talk.unrelated, session_id="other")
    project.agent.state("city", talk.word)
    city = next(fact for fact in project.admin.facts() if fact["key"] == "city")
    project.agent.patch(f"/facts/{city['id']}", value=talk.again)
    assert talk.unrelated in unmarked(project, talk.word)


@pytest.mark.parametrize("talk", CITIES, **both)
def test_what_repeats_a_rejected_value_is_marked(project, talk):
    first = project.agent.state("city", "Hull")
    edits.edit(project.person(), UUID(first["id"]), edits.FactCorrection(value=talk.again))
    project.agent.say(talk.said, reply(talk.echo))
    project.agent.close()
    pending = fact_with(project, talk.word, status="pending")
    project.agent.post(f"/facts/{pending['id']}/confirm", accept=False)
    assert project.agent.recall(talk.word) and unmarked(project, talk.word) == []


def test_the_reply_to_a_corrected_message_is_marked(project):
    talk = CITIES[0]
    first, _ = project.agent.say(talk.said, reply(talk.echo))["messages"]
    project.agent.patch(f"/messages/{first['id']}", content="I live in York.")
    assert project.agent.recall(talk.word) and unmarked(project, talk.word) == []


DISCLOSURES = [
    Talk(
        "Zorvex",
        "I take Zorvex for my epilepsy.",
        "Noted.",
        "Keep taking Zorvex for the epilepsy, with food.",
        "I left my coat at work.",
    ),
    Talk(
        "佐维克", "我有癫痫，每天吃佐维克。", "好的。", "佐维克治癫痫，每天要随餐吃。", "我把外套落在公司了。"
    ),
]


def consent(project, granted, category="health"):
    project.admin.post("/users/consent", user_id="ida", category=category, granted=granted)


@pytest.mark.parametrize("talk", DISCLOSURES, **both)
def test_withdrawal_closes_other_sentences_and_the_open_task(project, talk):
    consent(project, True)
    tell(project, talk)
    project.agent.say(reply(talk.again), session_id="other")
    consent(project, False)
    seen = agents_view(project, talk.word, ("main", "other"))
    assert talk.word not in seen and talk.unrelated in seen
    consent(project, True)
    assert talk.again in [each["content"] for each in project.caller().messages(session_id="other")]


def test_under_ask_a_withdrawal_deletes_nothing_that_is_only_in_doubt(project, later, monkeypatch):
    monkeypatch.setattr(reader, "current", lambda: None)  # By its words alone, a sentence is never sure.
    talk = DISCLOSURES[0]
    project.admin.patch("/policy", categories={"health": {"action": "ask"}})
    tell(project, talk)
    project.agent.say(reply(talk.again), session_id="other")
    assert talk.again in agents_view(project, talk.word, ("other",), project.caller())
    for granted in (True, False, True, False):
        consent(project, granted)
    assert talk.word not in agents_view(project, talk.word, ("main", "other"))
    later(days=31)
    sweeps.run("expiry")
    assert talk.said not in held(project) and talk.again in held(project)


@pytest.mark.parametrize("wait", [True, False])
def test_withdrawal_takes_back_a_request_to_remember_whether_or_not_its_job_has_run(project, wait):
    project.agent.say("Remember that I have epilepsy.", wait=wait)
    consent(project, False)
    work.drain()
    assert project.admin.facts() and "epilepsy" not in agents_view(project, "epilepsy")


def test_withdrawal_of_a_kind_of_value_reaches_a_bare_repeat(project):
    project.admin.patch("/policy", categories={"passport": {"action": "ask"}})
    consent(project, True, "passport")
    project.agent.say("My passport number is 533380006.")
    project.agent.say("I wrote 533380006 on the form.", session_id="other")
    consent(project, False, "passport")
    assert "533380006" not in agents_view(project, "form", ("main", "other"))


def test_an_echo_follows_any_order_of_raising_and_lowering(project):
    chance, reviewer = random.Random(8), project.staff("reviewer")
    talk = REFUGES[0]
    first, echo = (UUID(each["id"]) for each in project.agent.say(talk.said, reply(talk.echo))["messages"])
    for _ in range(8):
        level = chance.randint(1, 3)
        review.reclassify(reviewer, first, level)
        assert Memory.objects.get(id=echo).floor == level
