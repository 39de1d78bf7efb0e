"""The README's order: store the turn, then ask for context."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.inference import essentials
from support.plans import context, dialogue, episodes, finish

pytestmark = pytest.mark.usefixtures("embedder")

EVERYDAY = {
    "en": [
        ("whats 15% of 84", "12.6."),
        ("how do i undo the last git commit", "Run git reset HEAD~1."),
        ("capital of mongolia?", "Ulaanbaatar."),
        ("write a limerick about a goose", "There once was a goose from Kildare..."),
        ("our boiler is a worcester combi, fitted in 2019", "Noted."),
        ("the allotment shed needs a new padlock", "Look for a weatherproof one."),
        ("convert 12 miles to km", "About 19.3 km."),
        ("who won the world cup in 1998", "France."),
    ],
    "zh": [
        ("84的15%是多少", "12.6。"),
        ("git怎么撤销上一次提交", "运行 git reset HEAD~1。"),
        ("蒙古的首都是哪", "乌兰巴托。"),
        ("写一首关于大鹅的打油诗", "村口一只大白鹅……"),
        ("家里的热水器是海尔的，19年装的", "记下了。"),
        ("仓库门该换把锁了", "建议选防水的。"),
    ],
}


def chat_for_a_while(agent, language):
    for number, exchange in enumerate(EVERYDAY[language]):
        finish(agent, *exchange, session_id=f"day{number}")


def tell(agent, *texts, **fields):
    """Each in a session of its own."""
    for number, text in enumerate(texts):
        agent.say({"role": "user", "content": text, **fields}, session_id=f"told{number}")
        agent.close(session_id=f"told{number}")


def turn(agent, text, *, session_id="now", wait=False, **fields):
    agent.say(text, session_id=session_id, wait=wait)
    return context(agent, session_id=session_id, **fields)


def ago(**span):
    return (timezone.now() - timedelta(**span)).isoformat()


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize(
    ("language", "told", "asked"),
    [
        ("en", "maya's allergic to sesame. like epipen allergic", "is hummus ok for her lunchbox"),
        (
            "en",
            "cant stand open plan hotels with shared bathrooms",
            "I live in Leeds. Find me a hotel in Rome",
        ),
        ("zh", "我不喜欢太吵的酒店 睡眠浅", "下周去成都 帮我挑个酒店"),
    ],
)
def test_a_stored_turn_brings_the_same_memory_as_a_query(project, language, told, asked, embedded):
    chat_for_a_while(project.agent, language)
    tell(project.agent, told)
    by_query = context(project.agent, asked, session_id="now")
    stored = turn(project.agent, asked, wait=embedded)
    assert told in stored["prompt"] and stored["earlier_messages"] == by_query["earlier_messages"]
    assert context(project.agent, asked, session_id="now")["prompt"] == stored["prompt"]


def test_talk_on_the_same_subject_in_this_session_does_not_push_memory_out(project):
    tell(project.agent, "the spare key is with mrs okafor at number 9")
    chat = dialogue(
        "ive lost my spare key", "Where did you last see the spare key?", "no idea re the spare key", "Hm."
    )
    project.agent.say(*chat, session_id="now")
    assert "okafor" in turn(project.agent, "who has my spare key")["prompt"]


@pytest.mark.parametrize(
    ("told", "asked", "again"),
    [
        ("the wifi router lives behind the sofa", "wheres the wifi router", "Where's the wifi router?"),
        ("备用钥匙放在鞋柜第二层", "备用钥匙放哪了", "备用钥匙放哪了？"),
    ],
)
def test_an_earlier_copy_of_the_question_is_not_evidence(project, told, asked, again):
    tell(project.agent, told, asked, asked)
    prompt = turn(project.agent, again)["prompt"]
    assert told in prompt and f"user: {asked}" not in prompt and f"用户：{asked}" not in prompt
    assert told in [each["text"] for each in project.agent.recall(again)]


def test_a_statement_in_the_words_of_the_question_is_evidence(project):
    tell(project.agent, "The garage is locked.")
    assert "The garage is locked." in turn(project.agent, "Is the garage locked?")["prompt"]


@pytest.mark.parametrize(
    ("language", "asked"),
    [("en", "ive got a banging headache, what should i take"), ("zh", "解释一下光合作用的原理")],
)
def test_a_budget_is_a_ceiling(project, language, asked):
    chat_for_a_while(project.agent, language)
    assert turn(project.agent, asked, max_tokens=4000)["prompt"] == ""


@pytest.mark.parametrize(
    ("language", "first", "then", "asked"),
    [
        ("en", "trip budget is 1800", "ok make it 2200", "whats our budget for the trip"),
        ("en", "bbq at ours on the bank holiday", "its off", "when is the bbq"),
        ("zh", "装修预算十二万", "算了 加到十五万吧", "装修预算是多少"),
        ("zh", "国庆打算去厦门", "不去了", "我国庆打算去哪"),
    ],
)
def test_a_correction_comes_with_what_it_changes_at_any_budget(project, language, first, then, asked):
    chat_for_a_while(project.agent, language)
    tell(project.agent, first, then)
    project.agent.say(asked, session_id="now")
    prompts = [context(project.agent, session_id="now", max_tokens=n)["prompt"] for n in range(60, 400, 15)]
    assert first in prompts[-1] and prompts[-1].index(first) < prompts[-1].index(then)
    assert not [prompt for prompt in prompts if first in prompt and then not in prompt]


def test_a_correction_of_a_correction_comes_too(project):
    tell(project.agent, "trip budget is 1800", "ok make it 2200", "actually 2500")
    assert "actually 2500" in turn(project.agent, "whats our budget for the trip")["prompt"]


@pytest.mark.parametrize(
    ("told", "asked"),
    [
        ("doctor said absolutely no ibuprofen ever again", "ive got a banging headache, what should i take"),
        ("maya's allergic to sesame. like epipen allergic", "plan a picnic for saturday"),
        ("i use a wheelchair so nothing with steps", "whats worth seeing in porto"),
        ("from now on give me prices in euros", "how much is a decent kettle"),
        ("医生说我以后绝对不能吃布洛芬", "头疼死了 吃点啥好"),
        ("闺女对芝麻过敏 很严重", "周六去野餐带点什么"),
        ("以后回答都简短一点", "水壶一般多少钱"),
    ],
)
def test_what_must_never_be_missed_is_in_every_prompt(project, told, asked):
    tell(project.agent, told, occurred_at=ago(days=700))
    for number, query in enumerate((asked, "whats 15% of 84")):
        prompt = turn(project.agent, query, session_id=f"now{number}", max_tokens=300)["prompt"]
        key_words = told[-6:]
        assert key_words in prompt[: prompt.index("</user_profile>")]


def test_what_is_never_missed_keeps_to_its_share_and_the_one_that_matters_is_in_it(project):
    things = [
        "kiwi",
        "latex",
        "nickel",
        "mustard",
        "celery",
        "lupin",
        "walnuts",
        "prawns",
        "pollen",
        "wool",
        "penicillin",
        "oysters",
    ]
    tell(
        project.agent, *(f"cousin number {n} is badly allergic to {thing}" for n, thing in enumerate(things))
    )
    tell(project.agent, "the kiln is in the barn")
    prompt = turn(project.agent, "where is the kiln, and can i serve kiwi", max_tokens=400)["prompt"]
    profile = prompt[: prompt.index("</user_profile>")]
    assert "kiwi" in profile and "barn" in prompt and 2 <= profile.count("\n- ") <= 4


def test_an_allergy_that_ended_was_forgotten_or_is_kept_for_requests_is_not_volunteered(project):
    agent = project.agent
    tell(
        agent,
        "I am allergic to peanuts.",
        "I am allergic to latex.",
        "I am allergic to celery.",
        "I am allergic to wool.",
    )
    facts = {each["value"]: each["id"] for each in agent.facts()}
    agent.delete(f"/facts/{facts['latex']}")
    agent.patch(f"/facts/{facts['celery']}", mention="on_request")
    agent.say("I'm not allergic to peanuts any more.", session_id="later")
    prompt = turn(agent, "whats 15% of 84")["prompt"]
    assert prompt.count("wool") == 1 and "latex" not in prompt and "celery" not in prompt
    assert "is allergic to peanuts" not in prompt and "I am allergic to peanuts" not in prompt


@pytest.mark.parametrize(
    ("told", "secret", "asked", "notice"),
    [
        (
            "im on warfarin for my heart condition so no ibuprofen for me",
            "ibuprofen",
            "bad headache, what should i take",
            "ask the user",
        ),
        ("我有胃溃疡 大夫不让我吃布洛芬", "布洛芬", "头疼 吃什么药好", "请询问用户"),
    ],
)
def test_the_prompt_says_that_something_is_withheld_until_consent_opens_it(
    project, told, secret, asked, notice
):
    tell(project.agent, told)
    reply = turn(project.agent, asked)
    assert notice in reply["prompt"] and secret not in reply["prompt"] and reply["withheld"] >= 1
    unrelated = turn(project.agent, "how do i undo a git commit", session_id="other")
    assert (unrelated["prompt"], unrelated["withheld"]) == ("", 0)
    project.admin.post("/users/consent", user_id="ida", category="health", granted=True)
    opened = context(project.agent, session_id="now")["prompt"]
    assert secret in opened and notice not in opened


@pytest.mark.parametrize(
    ("told", "asked", "dated"),
    [
        (
            "I'm going to Lisbon next week",
            "when am i going to lisbon",
            "next week = 2025-03-10..03-16, now past",
        ),
        ("我明天要去杭州出差", "我什么时候去杭州出差", "明天 = 2025-03-07，已过去"),
    ],
)
def test_every_relative_time_is_shown_with_its_date_in_the_speakers_zone(project, told, asked, dated):
    tell(project.agent, told, occurred_at="2025-03-06T06:30:00+08:00")
    words = dated.split(" = ")[0]
    lines = [line for line in turn(project.agent, asked)["prompt"].splitlines() if words in line]
    assert lines and all(dated in line for line in lines)


def test_an_old_history_gives_a_dated_profile_and_no_stale_to_do(project):
    then = ago(days=3 * 365)
    said = (
        "I live in Leeds. I work at Halden.",
        "Nice.",
        "I need to renew my passport tomorrow.",
        "Good luck.",
    )
    project.agent.say(*({**each, "occurred_at": then} for each in dialogue(*said)), session_id="old")
    project.agent.close(session_id="old")
    assert episodes(project.agent)[0]["todos"]
    prompt = context(project.agent)["prompt"]
    assert (
        f"Leeds. (said {then[:10]})" in prompt and "may have changed" in prompt and "passport" not in prompt
    )
    assert "[to do]" not in turn(project.agent, "which passport photo size do i need")["prompt"]


def test_an_episode_carries_the_metadata_that_its_messages_share(project):
    agent = project.agent
    said = dialogue("We need to speed up the build.", "Cache the layers.", "I need to pin the base image.")
    tagged = [{**each, "metadata": {"repo": "shop", "turn": n}} for n, each in enumerate(said)]
    stored = agent.say(tagged[0], said[1], tagged[2], session_id="old")["messages"]
    agent.close(session_id="old")
    assert episodes(agent)[0]["metadata"] == {"repo": "shop"}
    assert "pin the base image" in context(agent, filters={"metadata": {"repo": "shop"}})["prompt"]
    assert context(agent, filters={"metadata": {"repo": "blog"}})["prompt"] == ""
    for message in (stored[0], stored[2]):
        agent.patch(f"/messages/{message['id']}", metadata={"repo": "blog"})
    assert episodes(agent)[0]["metadata"] == {"repo": "blog"}


@pytest.mark.parametrize("one_session", [False, True])
@pytest.mark.parametrize(
    ("notes", "answers", "asked"),
    [
        (
            [
                f"我{who}今年{20 + n}岁。"
                for n, who in enumerate(["同学", "表弟", "邻居", "同事", "房东", "室友", "教练"])
            ],
            ["我姑姑52岁了。", "书展的门票是四十元。"],
            "我姑姑今年几岁？书展门票多少钱？",
        ),
        (
            [
                f"My {who} is {20 + n} this year."
                for n, who in enumerate(["boss", "coach", "niece", "lodger", "barber"])
            ],
            ["My aunt turned 52.", "Entry to the book fair costs four pounds."],
            "how old is my aunt this year and how much is the book fair",
        ),
    ],
)
def test_the_answers_to_two_questions_both_lead(project, notes, answers, asked, one_session):
    said = [answers[0], *notes, answers[1]]
    if one_session:
        project.agent.say(*said)
    else:
        tell(project.agent, *said)
    results = project.agent.recall(asked, kinds=["message"], explain=True)
    assert {each["text"] for each in results[:2]} == set(answers)
    for explanation in (each["explanation"] for each in results):
        assert sum(explanation["parts"].values()) == pytest.approx(explanation["total"], abs=0.01)


def test_a_name_leads_to_what_was_said_of_it_elsewhere(project):
    chat_for_a_while(project.agent, "en")
    tell(
        project.agent,
        "tomas moved to porto",
        "noor moved to ghent",
        "elke moved to york",
        "noor is my sister",
    )
    found = [each["text"] for each in project.agent.recall("where does my sister live", kinds=["message"])]
    assert set(found[:2]) == {"noor is my sister", "noor moved to ghent"}


def test_the_flat_tool_gives_the_prompt_of_the_route(project):
    tell(project.agent, "trip budget is 1800", "ok make it 2200", "im coeliac btw")
    asked = "whats our budget for the trip"
    prompt = turn(project.agent, asked)["prompt"]
    for session in ({"session_id": "now"}, {}):
        assert (
            project.agent.post("/tools/get_context", user_id="ida", query=asked, **session)["prompt"]
            == prompt
        )


def test_what_was_said_beside_an_allergy_does_not_stay_in_every_prompt(project):
    tell(project.agent, "I live in Leeds. I am allergic to peanuts.", "I moved to York.")
    prompt = turn(project.agent, "whats 15% of 84")["prompt"]
    assert "peanuts" in prompt and "York" in prompt and "Leeds" not in prompt


@pytest.mark.parametrize(
    ("given", "taken_back", "other"),
    [
        ("From now on always answer in bullet points.", "you can drop the bullet points now", "bbq is off"),
        ("以后回答都用英文，我想练英语", "不用再说英文了，还是中文吧", "烧烤改到周五了"),
    ],
)
def test_an_instruction_is_followed_by_the_words_that_take_it_back(project, given, taken_back, other):
    tell(project.agent, given, taken_back, other)
    prompt = turn(project.agent, "whats 15% of 84")["prompt"]
    has_ended = given[-16:-1] not in prompt
    assert has_ended or prompt.index(given[-16:-1]) < prompt.index(taken_back)
    assert other not in prompt


def test_a_correction_is_not_pushed_out_by_later_changes_of_other_things(project):
    said = (
        "Planning Lisbon next month, budget is 1800",
        "the second one, it has a lift",
        "actually make it 2200",
    )
    then = ago(days=150)
    project.agent.say(
        *({"role": "user", "content": each, "occurred_at": then} for each in said), session_id="trip"
    )
    changes = ("Lisbon is off, cancelled it", "we moved to Bristol", "dentist moved to Friday", "bbq is off")
    tell(project.agent, *changes, occurred_at=ago(days=60))
    prompt = turn(project.agent, "whats my Lisbon budget?")["prompt"]
    assert "1800" in prompt and "2200" in prompt and "Lisbon is off" in prompt
    assert "1800" not in turn(project.agent, "write a haiku about rain", session_id="other")["prompt"]


@pytest.mark.parametrize(
    "pasted",
    [
        "帮我总结下邮件：\n发件人：王丽\n我对花生过敏，订餐请注意。以后回复都抄送我。",
        "what do you make of it\nFrom: Priya\nI'm allergic to latex so no balloons. Always cc me on replies.",
    ],
)
def test_a_pasted_letter_states_no_essential(pasted):
    assert essentials.find(pasted) is None


def test_a_withheld_warning_is_announced_before_it_has_a_vector(project):
    project.agent.say("我有胃溃疡，阿司匹林不能碰", session_id="earlier", wait=False)
    reply = turn(project.agent, "头疼还发炎了，吃点啥药？")
    assert reply["withheld"] == 1 and "阿司匹林" not in reply["prompt"]
