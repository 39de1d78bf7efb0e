import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.core.outline import Outline, Said
from memoryhub.episodes.summarising.extractive import summarise
from support.plans import PLANS


def outline(*texts):
    return summarise([Said(str(at), ("user", "assistant")[at % 2], text) for at, text in enumerate(texts)])


def lines(written, part):
    return [item.text for item in written[part]]


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_the_outline_has_the_goal_the_choice_its_reason_and_what_is_left(plan):
    written = outline(*plan.turns)
    (decision,) = written["decisions"]
    assert plan.goal in written.goal.text
    assert plan.choice in decision.text and plan.option in decision.text and plan.reason in decision.reason
    assert [plan.question in line for line in lines(written, "open_questions")] == [True]
    assert [plan.todo in line for line in lines(written, "todos")] == [True]
    assert (written.status, written.language) == ("open", plan.language)


def test_a_choice_by_number_is_spelt_out():
    options = "Three options:\n1. **SQLite**: zero setup.\n2. **Postgres**: more features.\n3. Firebase."
    written = outline("Which database?", options, "Let's go with the second one since I know it from work")
    assert "Postgres" in written["decisions"][0].text
    assert written["decisions"][0].reason == "I know it from work"


@pytest.mark.parametrize(
    ("turns", "kept", "dropped"),
    [
        (
            (
                "Train or plane to Lyon?",
                "Either works.",
                "I'll take the plane.",
                "Fine.",
                "Actually, let's take the train instead.",
            ),
            "train",
            "plane",
        ),
        (("去西安坐高铁还是飞机", "都可以。", "那就坐飞机", "好的。", "等等，还是坐高铁吧"), "高铁", "飞机"),
    ],
)
def test_a_decision_that_is_taken_back_becomes_an_option_turned_down(turns, kept, dropped):
    written = outline(*turns)
    assert [kept in line for line in lines(written, "decisions")] == [True]
    assert [dropped in line for line in lines(written, "rejected")] == [True]


@pytest.mark.parametrize(
    "reply",
    [
        "Should I go with the red one?",
        "Maybe I'll go with red, who can say.",
        "If I go with red, will it fade?",
        "要是选红色会不会掉色？",
    ],
)
def test_questions_and_suppositions_decide_nothing(reply):
    assert not outline("Red or blue for the door?", "Red is bolder, or blue hides dirt.", reply, "Hm.")[
        "decisions"
    ]


@pytest.mark.parametrize(
    ("turns", "choice", "reason"),
    [
        (
            ("Monthly or annual?", "Annual is cheaper.", "Monthly is best for me because I might move."),
            "Monthly",
            "I might move",
        ),
        (
            ("Lite or Plus?", "Both work.", "I might travel, so I'll take Plus, as it has roaming."),
            "take Plus",
            "roaming",
        ),
        (("自己搬还是请搬家公司", "自己搬最省钱。", "用搬家公司吧，因为我腰不好"), "搬家公司", "我腰不好"),
    ],
)
def test_a_reason_is_told_from_the_choice_however_unsure_it_sounds(turns, choice, reason):
    (decision,) = outline(*turns)["decisions"]
    assert choice in decision.text and reason in decision.reason


def test_doubt_that_a_decision_ends_is_not_left_open():
    written = outline(
        "Red or blue door?", "Red is bold.", "I'm not sure about red.", "Blue hides dirt.", "Blue it is."
    )
    assert lines(written, "decisions") == ["Blue it is."] and written.status == "done"


def test_what_failed_is_a_pitfall():
    written = outline(
        "The wifi drops every hour.", "Restart the router.", "I tried a restart but it still drops.", "Hm."
    )
    assert lines(written, "pitfalls") == ["I tried a restart but it still drops."]


@pytest.mark.parametrize(
    "snag",
    [
        "Note that the lift broke down last year.",
        "We ran into a rate limit.",
        "上次那边的音响出过问题。",
        "迁移失败了，因为磁盘满了。",
    ],
)
def test_trouble_that_was_met_is_a_pitfall_and_no_to_do(snag):
    written = outline("Pick a venue", "The barn or the hall?", "Let's go with the barn.", snag)
    (pitfall,) = lines(written, "pitfalls")
    assert pitfall.startswith(snag[:-1]) and not written["todos"]


@pytest.mark.parametrize("choice", ["我决定退掉原来的办公室。", "I've decided to keep last year's office."])
def test_a_choice_about_an_earlier_thing_is_not_a_doubt(choice):
    assert lines(outline("帮我安排搬家", "办公室怎么办？", choice), "decisions") == [choice]


def test_greetings_alone_make_no_outline():
    assert outline("hi there", "Hello! How can I help?", "thanks, bye") is None
    assert outline("你好", "你好！", "谢谢") is None


@pytest.mark.parametrize(
    ("turns", "goal"),
    [
        (
            (
                "Hey Sam! Long time no talk.",
                "Hi! What's new?",
                "I ran a race last week and it was more fun than ever.",
                "Wow! Let's celebrate!",
                "That's great, Sam! I'll keep you posted.",
                "Talk to you soon!",
            ),
            "I ran a race",
        ),
        (
            (
                "你好，小助。今天我去了公园，看到了松鼠。",
                "真好！",
                "今天我还学了一道菜，叫做清蒸鱼。我们明天再聊。",
                "晚安。",
            ),
            "今天我去了公园",
        ),
    ],
)
def test_a_friendly_chat_has_no_decisions_or_to_dos(turns, goal):
    written = outline(*turns)
    assert written.goal.text.startswith(goal) and not any(written.parts.values())


def test_a_line_goes_with_the_turn_that_it_came_from():
    written = outline(*PLANS["en"].turns)
    rest = written.without(written["decisions"][0].sources[:1])
    assert not rest["decisions"] and rest["todos"] == written["todos"]


WORDS = "let's go with|I'll|the second one|plan B|because|not sure|"
WORDS += "或者|那就|还没想好|明天|，|。|?|, and |\n|1. |```|ok"


@given(
    st.lists(
        st.lists(st.sampled_from(WORDS.split("|")) | st.text(max_size=6), max_size=8).map(" ".join),
        max_size=8,
    )
)
def test_any_conversation_gives_an_outline_that_cites_it_and_survives_storage(texts):
    if written := outline(*texts):
        assert set(written.sources) <= set(map(str, range(len(texts))))
        assert Outline.from_fields(written.to_fields()) == written
