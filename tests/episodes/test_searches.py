"""While the assistant looks something up, a line is written only for a result whose name is certain."""

import pytest

from tests.episodes.test_lines import Scripted, lines


@pytest.mark.parametrize(
    ("talk", "words", "answer"),
    [
        ("find me a ferry | When? | I need to be in Oban on Friday | There are five.", "Oban", "to_do"),
        ("find me a tutor | Online or at home? | Online is fine | There are five.", "Online", "decides"),
        ("帮我找个家教 | 有很多。 | 明天要带孩子试课，再帮我找一个教室 | 好。", "明天", "to_do"),
        ("帮我找个家教 | 李老师或者王老师。 | 那快把简历发过来吧 | 好。", "简历", "decides"),
        ("我要搬家 | 好的。 | 明天还得麻烦您给我约辆车 | 好。", "麻烦", "to_do"),
    ],
)
def test_a_request_or_a_search_condition_is_no_line(talk, words, answer):
    assert lines(talk, Scripted({words: {answer: 0.9}})) == {}


@pytest.mark.parametrize(
    "talk",
    [
        "when do you open? | At nine. | thanks | Please let us know if we can do more.",
        "快递寄到哪 | 寄到仓库。 | 仓库在哪 | 这就发给你，地址是青山路8号。",
        "book a ferry for 2 people | I've booked it.",
        "somewhere to eat? | Casa Verde. Shall I make a booking? | No, not yet | Ok.",
        "帮我订一个教室，周五 | 已为您预订。",
    ],
)
def test_a_courtesy_or_a_booking_with_no_name_is_no_line(talk):
    assert lines(talk) == {}


def test_an_errand_during_a_search_is_still_a_to_do():
    talk = "find me a ferry | There are five. | I'll call my sister tonight. | Ok."
    assert lines(talk) == {"todos": ["I'll call my sister tonight."]}


@pytest.mark.parametrize(
    ("talk", "decided"),
    [
        ("帮我找个地方 | 推荐你们去云栖小筑。 | 那就这家吧 | 好。", "已同意：云栖小筑"),
        ("帮我找个地方 | 推荐您去老街小吃店。 | 那就这家吧 | 好。", "已同意：老街小吃店"),
        ("帮我找个地方 | 青禾书屋(东门店)也是不错的。 | 那就这家吧 | 好。", "已同意：青禾书屋(东门店)"),
        ("帮我找个地方 | 推荐青禾书屋可以吗？ | 可以 | 好。", "已同意：青禾书屋"),
        (
            "find me a venue | I suggest Harbour Bar and Grill. | book it | I've booked it.",
            "Booked: Harbour Bar and Grill",
        ),
        (
            "I need a flight | LH410 is at noon. | too late | I have an earlier one. | book it"
            " | I've booked it. You are on LH 402.",
            "Booked: LH 402 (flight)",
        ),
        (
            "any flight to Oslo? | Flight LH410 is at noon. | book it | I've booked it.",
            "Booked: LH410 (flight)",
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
