import pytest

from memoryhub.facts.figures import has_moved


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (
            "I've had my kayak for 6 months",
            "I've had my kayak for about 9 months now, and I paddle most days",
        ),
        ("I've sold four quilts at the market, which is nice", "I have sold 7 quilts at the market so far"),
        ("我学钢琴3年了", "我学钢琴已经5年了"),
    ],
)
def test_a_count_of_the_same_thing_has_moved(earlier, later):
    assert has_moved(earlier, later)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I've had my kayak for 6 months", "I've had my bike for 9 months now"),
        ("I've had my kayak for 6 months", "I've had my kayak for 6 months now"),
        ("I've lived in Leeds for 3 years", "I've taught in Leeds for 5 years now"),
        ("Our greyhound weighs 29 kilos", "Our other greyhound weighs 25 kilos now"),
        ("I've written 30 pages of my thesis", "I now want 80 pages of my thesis by May"),
        ("I have 14 fountain pens", "I now have 19 bottles for my fountain pens"),
        ("我学钢琴3年了", "我学吉他已经5年了"),
    ],
)
def test_a_count_of_something_else_has_not(earlier, later):
    assert not has_moved(earlier, later)


def test_a_longer_time_replaces_the_shorter(project):
    project.agent.say("I've had my kayak for 6 months")
    project.agent.say("I've had my kayak for 9 months now", session_id="later")
    assert [fact["value"] for fact in project.agent.facts()] == ["I've had my kayak for 9 months now"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I have a pottery evening class on Tuesdays.", "I have a pottery evening class on Wednesdays now."),
        ("我每周二晚上去上陶艺课。", "我现在每周三晚上去上陶艺课。"),
    ],
)
def test_another_weekday_replaces_the_earlier_one(project, earlier, later):
    project.agent.say(earlier)
    project.agent.say(later, session_id="later")
    (fact,) = project.agent.facts(include_implicit=False)
    assert later.rstrip(".。") in fact["text"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I have a pottery class on Thursday, so I'll try the wheel.", "I have a pottery class on Fridays."),
        ("I love my flat in Porto, it's been a month now", "I've been in Porto for 3 months now"),
        ("been sober 3 weeks", "4 months sober now"),
        ("我每周四晚上有书法课", "我每周五晚上有书法课"),
    ],
)
def test_a_day_or_a_length_of_time_has_moved_whatever_its_unit(earlier, later):
    assert has_moved(earlier, later)


def test_the_reader_decides_when_the_words_agree_only_in_part():
    earlier, later = "my newsletter just hit 200 subscribers", "checked today and im at 340 subscribers now"
    assert has_moved(earlier, later, related=0.6)
    assert not has_moved(earlier, later, related=0.1)


def test_two_occasions_are_not_one_that_has_moved():
    assert not has_moved("I ran the canal loop on Monday", "I ran the canal loop on Friday", is_event=True)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I've been with my partner for 6 years.", "I've lived with my partner for 2 years now."),
        ("我和老公认识十年了", "我和老公结婚已经六年了"),
        ("I've been working on a cedar canoe.", "I've already put 45 hours into my cedar canoe."),
    ],
)
def test_a_shorter_time_or_a_first_count_ends_nothing(project, first, second):
    project.agent.say(first)
    before = {fact["id"] for fact in project.agent.facts(include_implicit=False)}
    project.agent.say(second, session_id="later")
    assert before and before < {fact["id"] for fact in project.agent.facts(include_implicit=False)}
