import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.language import topics

PRINTER = [
    ("user", "My old laptop is on its last legs."),
    ("assistant", "How old is it?"),
    ("user", "Never mind that. The Canon printer keeps jamming."),
    ("assistant", "Try cleaning the rollers."),
    ("user", "I did, it still jams."),
    ("assistant", "Then something is worn."),
]
PRINTER_ZH = [
    ("user", "我的笔记本电脑快不行了"),
    ("assistant", "用了几年？"),
    ("user", "先不管，我上周买的佳能打印机老是卡纸"),
    ("assistant", "可以清理一下滚轮。"),
]


@pytest.mark.parametrize(
    "query",
    ["is it still under warranty?", "Can I return that?", "and the warranty?", "how much was that one"],
)
def test_a_query_that_leans_gains_the_last_thing_named(query):
    expanded = topics.expand(query, [*PRINTER, ("user", query)])
    assert expanded.startswith(query) and "Canon printer" in expanded and "laptop" not in expanded


@pytest.mark.parametrize("query", ["它还能退吗", "这台还在保修期吗", "还能退吗", "保修呢？"])
def test_a_chinese_query_that_leans_gains_the_last_thing_named(query):
    expanded = topics.expand(query, PRINTER_ZH)
    assert "打印机" in expanded and "笔记本" not in expanded


@pytest.mark.parametrize(
    "query",
    [
        "Where does my sister live?",
        "What time is it in Oslo?",
        "When did Carla meet her mentor?",
        "How many cats does Carla have?",
        "I bought a kettle, is it under warranty?",
        "What did I plan for this week?",
        "我妹妹住在哪个城市",
        "这个月有什么安排",
        "我买了个水壶，它能退吗",
    ],
)
def test_a_query_that_stands_alone_is_left_alone(query):
    assert topics.expand(query, PRINTER + PRINTER_ZH) == query


def test_a_thing_that_the_assistant_offered_can_be_meant():
    recent = [("user", "Which printer should I get?"), ("assistant", "I would get the Brother HL-2350.")]
    assert "Brother HL-2350" in topics.expand("does it scan?", recent)


@pytest.mark.parametrize(
    ("query", "names_topic"),
    [
        ("let's go on with that plan", False),
        ("Where were we?", False),
        ("Let's move forward with the plan we chose", False),
        ("按那个方案来吧", False),
        ("ok, back to the kitchen plan", True),
        ("我们继续那个方案吧", False),
        ("接着上次的聊", False),
        ("继续聊装修的事", True),
    ],
)
def test_a_request_to_resume_is_recognised_with_its_topic(query, names_topic):
    assert topics.resumes(query)
    assert bool(topics.resumed_topic(query)) == names_topic


@pytest.mark.parametrize(
    ("text", "strength"),
    [
        ("keep it under 5,000 yuan", 2),
        ("It has to run on Python 3.9.", 2),
        ("No red meat, please", 2),
        ("预算五千以内", 2),
        ("孩子对花生过敏", 2),
        ("I'd prefer something quiet", 1),
        ("I can't believe it's Friday", 0),
        ("Do penguins have to drink?", 0),
        ("今天天气不错", 0),
    ],
)
def test_constraints_are_told_from_small_talk(text, strength):
    assert topics.constraint_strength(text) == strength


@given(
    st.text(max_size=80), st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.text(max_size=80)))
)
def test_expanding_only_ever_adds_to_a_query(query, recent):
    assert topics.expand(query, recent).startswith(query)
