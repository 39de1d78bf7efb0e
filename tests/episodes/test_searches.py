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
        "I need a flight | LH410 is at noon. | book it | I've booked it.",
        "rough week | We could go hiking or talk. | Yeah, let's support each other. | Absolutely!",
        "最近压力好大 | 可以跑步或者找朋友聊聊。 | 好，那我们就互相鼓励吧 | 好呀。",
        "help me plan | Gladly. | I prefer short answers. | Short it is.",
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
            "I need a flight to Oslo | LH410 is at noon. | too late | I have an earlier one. | book it"
            " | I've booked it. You are on LH 402.",
            "Booked: flight LH 402 to Oslo",
        ),
        (
            "any train from york to leeds after 9:00? | XC410 leaves at 9:20 and arrives by 9:50."
            " | book it for 2 people on Friday | I've booked it.",
            "Booked: train XC410 from york to leeds (Friday, 2 people, departs 9:20, arrives 9:50)",
        ),
        (
            "any flight to Oslo? | LH410 is at noon. | book it | I've booked it."
            " | oh, that is too late, book the flight before | I've booked you on LH402.",
            "Booked: flight LH402 to Oslo",
        ),
        (
            "帮我订从北京到上海的高铁 | 高铁G101早上8点出发。 | 订周五的 | 已为您预订。",
            "已预订：从北京到上海的高铁G101（周五，早上8点出发）",
        ),
        (
            "find me a venue | Far From Town is a small inn. | book it | I've booked it.",
            "Booked: Far From Town",
        ),
        (
            "find me a venue | I suggest pear tree and vine, would that suit? | book it | I've booked it.",
            "Booked: pear tree and vine",
        ),
        (
            "find me a venue | I suggest far from town. | book it | I've booked it.",
            "Booked: “I suggest far from town”",
        ),
        (
            "find me a venue | Ann's Bed and Breakfast is an inn. | let's try Ann's | I've booked it.",
            "Booked: Ann's Bed and Breakfast",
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
