"""While the assistant looks something up, a line is written only for a result whose name is certain."""

import pytest

from tests.episodes.test_lines import lines

VENUES = "find me a venue | Casa Verde is located in the centre. Shall I book it?"
PLACES = "帮我找个地方 | 推荐您去云栖小筑，地址是青山路8号。"


@pytest.mark.parametrize(
    "talk",
    [
        "find me a ferry | When? | I need to be in Oban on Friday | There are five.",
        "find me a tutor | Online or at home? | Online is fine | There are five.",
        "帮我找个家教 | 有很多。 | 明天要带孩子试课，再帮我找一个教室 | 好。",
        "帮我找个家教 | 李老师或者王老师。 | 那快把简历发过来吧 | 好。",
        "我要搬家 | 好的。 | 明天还得麻烦您给我约辆车 | 好。",
        f"{VENUES} | too dear | I have nine cheaper halls. | I'll take any of the cheaper halls | Ok.",
        f"{VENUES} | not sure yet how many people but I'd like Wednesday | Ok.",
        f"{VENUES} | My mistake, no booking needed. | Click the red button to end this chat.",
        f"{VENUES} | is there a garden? | I don't know.",
        f"{PLACES} | 那把电话发过来吧 | 电话是12345，记得打电话预约。",
        f"{PLACES} | 我明天顺路去看看，附近有什么吃的？ | 有很多。",
        f"{PLACES} | 好的，云栖小筑的电话是多少？ | 12345。",
        f"{PLACES} | 我要从车站打车到云栖小筑 | 好。",
        f"{PLACES} | 那我们再考虑考虑吧 | 好。",
    ],
)
def test_a_request_a_condition_or_a_passing_remark_is_no_line(talk, learned_reader):
    assert lines(talk) == lines(talk, learned_reader) == {}


@pytest.mark.parametrize(
    "talk",
    [
        "when do you open? | At nine. | thanks | Please let us know if we can do more.",
        "when do you open? | At nine. | thanks | You are welcome, please contact us if we can do more.",
        "快递寄到哪 | 寄到仓库。 | 仓库在哪 | 这就发给你，地址是青山路8号。",
        "book a ferry for 2 people | I've booked it.",
        "somewhere to eat? | Casa Verde. Shall I make a booking? | No, not yet | Ok.",
        "帮我订一个教室，周五 | 已为您预订。",
    ],
)
def test_a_courtesy_or_a_booking_with_no_name_is_no_line(talk):
    assert lines(talk) == {}


@pytest.mark.parametrize(
    ("search", "errand"),
    [
        ("find me a ferry | There are five.", "I'll call my sister tonight."),
        (VENUES, "I'll call my sister tonight."),
        (PLACES, "提醒我明天给姐姐打电话"),
    ],
)
def test_an_errand_during_a_search_is_still_a_to_do(search, errand):
    assert lines(f"{search} | {errand} | Ok.") == {"todos": [errand]}


@pytest.mark.parametrize(
    ("talk", "decided"),
    [
        ("帮我找个地方 | 推荐你们去云栖小筑。 | 那就这家吧 | 好。", "已同意：“推荐你们去云栖小筑”"),
        ("帮我找个地方 | 推荐您去老街小吃店。 | 那就这家吧 | 好。", "已同意：“推荐您去老街小吃店”"),
        (
            "帮我找个地方 | 青禾书屋(东门店)也是不错的。 | 那就这家吧 | 好。",
            "已同意：“青禾书屋(东门店)也是不错的”",
        ),
        ("帮我找个地方 | 推荐青禾书屋可以吗？ | 可以 | 好。", "已同意：“推荐青禾书屋可以吗？”"),
        (
            "find me a venue | I suggest Harbour Bar and Grill. | book it | I've booked it.",
            "Booked: Harbour Bar and Grill",
        ),
        (
            "I need a flight | LH410 is at noon. | too late | I have an earlier one. | book it"
            " | I've booked it. You are on LH 402.",
            "Booked: “You are on LH 402” (flight)",
        ),
        (
            "any flight to Oslo? | Flight LH410 is at noon. | book it | I've booked it.",
            "Booked: “Flight LH410 is at noon”",
        ),
        (
            "find me a venue | Far From Town is a small inn. | book it | I've booked it.",
            "Booked: “Far From Town is a small inn”",
        ),
        (
            "find me a venue | I suggest pear tree and vine, would that suit? | book it | I've booked it.",
            "Booked: “I suggest pear tree and vine”",
        ),
        (
            "find me a venue | There is Old Mill or Casa Verde. | book me at Casa Verde | I've booked it.",
            "Booked: Casa Verde",
        ),
        (
            "find me a venue | I suggest Casa Verde. | book it | I've booked it."
            " | please book me at Old Mill instead | I've booked it.",
            "Booked: Old Mill",
        ),
    ],
)
def test_a_line_has_the_whole_and_current_name(talk, decided):
    assert lines(talk)["decisions"] == [decided]


@pytest.mark.parametrize(
    "talk",
    [
        "find me a gym | I suggest Iron Works. | book a ferry ticket for Friday | I've booked it.",
        "帮我找个地方 | 推荐您去云栖小筑。 | 还有呢 | 有很多。 | 那就这家吧 | 好。",
    ],
)
def test_a_name_that_the_talk_has_left_behind_is_not_used(talk):
    assert lines(talk) == {}
