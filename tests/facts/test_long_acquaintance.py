"""What is said over months: requests that are repeated, figures that move, and words that lean on others."""

from datetime import UTC, datetime, timedelta

import pytest

from memoryhub.inference import reader
from tests.facts.test_real_talk import keyed, say_in_turn, stated, texts, user


def profile(agent):
    return [line["text"] for line in agent.get("/snapshot", user_id="ida")["profile"]]


@pytest.mark.parametrize(
    ("said", "last"),
    [
        (["keep answers short", "from now on be brief", "Always give me short answers."], "short answers"),
        (["以后回答都简短一点，别啰嗦", "记住，回答要简短", "以后回答可以详细点"], "详细"),
        (["Never use emojis", "no more emojis ever"], "emojis"),
    ],
)
def test_of_standing_requests_on_one_subject_the_last_holds(project, said, last):
    say_in_turn(project.agent, *said)
    (line,) = profile(project.agent)
    assert last in line


@pytest.mark.parametrize(
    "said",
    [
        ["keep answers short", "Always answer in bullet points", "Always be brief in code comments"],
        ["以后回答尽量简短", "以后回答都分点列出", "以后回答都要给出处"],
    ],
)
def test_standing_requests_on_other_subjects_all_hold(project, said):
    say_in_turn(project.agent, *said)
    assert len(keyed(project.agent, "instruction")) == len(said)


@pytest.mark.parametrize(
    ("said", "word"),
    [("pls keep answers short from now on", "short"), ("麻烦以后回答都简短一点哈", "简短")],
)
def test_an_instruction_is_in_the_profile_once_however_politely_it_was_given(project, said, word):
    say_in_turn(project.agent, said)
    asked = {"user_id": "ida", "session_id": "later", "query": "Hello", "max_tokens": 800}
    prompt = project.agent.post("/context", **asked)["prompt"]
    assert prompt.partition("</user_profile>")[0].count(word) == 1


def test_words_that_two_facts_quote_are_in_the_profile_once(project):
    project.agent.say("im Noor, 34, physio at a clinic in Bristol")
    assert sum("physio" in line for line in profile(project.agent)) == 1


def test_a_warning_outlives_the_age_that_it_was_told_with(project):
    say_in_turn(project.agent, "my son is 6 and comes out in hives if he has eggs", "My son is 7 now.")
    assert keyed(project.admin, "age") == {("son", "7")}
    assert [(about, "eggs" in words) for about, words in keyed(project.admin, "precaution")] == [
        ("son", True)
    ]


def test_a_fact_that_is_told_again_quotes_the_newer_figure(project):
    earlier = (datetime.now(UTC) - timedelta(days=28)).isoformat()
    project.agent.say(user("been veggie for two weeks now and dont miss it", occurred_at=earlier))
    project.agent.say("been veggie for six weeks now")
    (fact,) = stated(project.agent)
    assert "six weeks" in fact["text"]


@pytest.mark.parametrize("said", ["I have the dentist on Monday", "我周一要去看牙"])
def test_a_quoted_weekday_is_dated_by_its_own_tense(project, said):
    project.agent.say(user(said, occurred_at="2024-07-17T09:00:00Z"))
    assert "2024-07-22" in texts(project.admin) + texts(project.admin, status="history")


@pytest.mark.parametrize(
    ("said", "leaning", "leant_on"),
    [
        ("we've got a lurcher called Pip, had her 2 years.", "2 years", "lurcher"),
        ("I became vegan in 2021. I did it for my cholesterol.", "cholesterol", "vegan"),
        ("老公去年出了车祸，之后就有了癫痫。每次发作都会全身疼痛。", "每次发作", "老公"),
    ],
)
def test_a_note_carries_the_words_that_it_leans_on(project, said, leaning, leant_on):
    project.agent.say(said)
    (text,) = (fact["text"] for fact in stated(project.admin) if leaning in fact["text"])
    assert leant_on in text


@pytest.mark.parametrize(
    "said",
    ["I am also looking to book a train to Ely on Thursday.", "我要去千灵山公园游玩，周边还有哪些景点？"],
)
def test_what_is_only_being_looked_for_is_no_plan(project, said):
    project.agent.say(said)
    assert stated(project.agent) == []


@pytest.mark.parametrize(
    ("request_", "kept"),
    [
        (
            "I'm sorting out the house before the trip and there's a lot to get through, so could you draft "
            "a checklist for the week with the bins and the post on it. "
            "Remember that the boiler code is on the lid.",
            "boiler code",
        ),
        (
            "我下周要出差，家里的事情比较多，帮我列一个出门前的清单，把倒垃圾、取快递、浇花、关燃气都写上，"
            "按先后顺序排好，最好做成表格的样子，方便打印出来贴在门上。记住物业周日不上班。",
            "物业",
        ),
    ],
)
def test_what_a_long_message_asks_to_have_remembered_is_kept(project, request_, kept):
    project.agent.say(request_)
    assert kept in texts(project.agent)


def test_an_age_may_follow_a_chinese_name_directly(project):
    project.agent.say("我女儿朵朵5岁，对芒果过敏")
    assert keyed(project.admin, "name") == {("daughter", "朵朵")}
    assert keyed(project.admin, "allergy") == {("daughter", "芒果")}


def test_an_instruction_after_talk_of_someone_else_stands_alone(project):
    project.agent.say("My sister is staying with us for a month. Never suggest recipes with alcohol in them.")
    ((_, instruction),) = keyed(project.agent, "instruction")
    assert "sister" not in instruction


def test_with_no_reader_another_speakers_like_words_are_not_destroyed(project, monkeypatch):
    project.agent.say(user("I live in Turin", name="Bram"), user("I live in Turin", name="Cleo"))
    (brams,) = (fact for fact in stated(project.agent) if fact["about"] == "Bram")
    monkeypatch.setattr(reader, "current", lambda: None)
    project.agent.delete(f"/facts/{brams['id']}")
    rewritten = {message["name"] for message in project.admin.messages() if message["version"] > 1}
    assert rewritten == {"Bram"}
