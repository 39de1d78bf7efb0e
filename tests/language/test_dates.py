from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.language.dates import days_in, find_dates

NOW = datetime(2024, 7, 17, 0, 30, tzinfo=ZoneInfo("Asia/Shanghai"))  # A Wednesday.

CASES = [
    ("I moved yesterday.", "yesterday", "2024-07-16", "2024-07-17"),
    ("the day after tomorrow", "the day after tomorrow", "2024-07-19", "2024-07-20"),
    ("We hiked last weekend", "last weekend", "2024-07-13", "2024-07-15"),
    ("It began two months ago", "two months ago", "2024-05-01", "2024-06-01"),
    ("a few days ago", "a few days ago", "2024-07-12", "2024-07-16"),
    ("What happened in June 2023?", "June 2023", "2023-06-01", "2023-07-01"),
    ("on 8 May", "8 May", "2024-05-08", "2024-05-09"),
    ("I will fly on 8 May", "8 May", "2025-05-08", "2025-05-09"),
    ("What did I do in December?", "December", "2023-12-01", "2024-01-01"),
    ("on October 13, 2023", "October 13, 2023", "2023-10-13", "2023-10-14"),
    ("on 1 February, 2023", "1 February, 2023", "2023-02-01", "2023-02-02"),
    ("the last week of August 2023", "the last week of August 2023", "2023-08-25", "2023-09-01"),
    ("see you next Friday", "next Friday", "2024-07-19", "2024-07-20"),
    ("Friday next week", "Friday next week", "2024-07-26", "2024-07-27"),
    ("last Wednesday", "last Wednesday", "2024-07-10", "2024-07-11"),
    ("I went on Friday", "Friday", "2024-07-12", "2024-07-13"),
    ("im making the trip on Friday", "Friday", "2024-07-19", "2024-07-20"),
    ("dentist on Monday", "Monday", "2024-07-22", "2024-07-23"),
    ("I got the job and it starts on Tuesday", "Tuesday", "2024-07-23", "2024-07-24"),
    ("we moved the AGM to 14 feb", "14 feb", "2025-02-14", "2025-02-15"),
    ("they pushed our design review to Monday", "Monday", "2024-07-22", "2024-07-23"),
    ("年会改到2月14日了", "2月14日", "2025-02-14", "2025-02-15"),
    ("I booked a table for Monday", "Monday", "2024-07-22", "2024-07-23"),
    ("the scan is scheduled on Monday", "Monday", "2024-07-22", "2024-07-23"),
    ("ran a half on Saturday", "Saturday", "2024-07-13", "2024-07-14"),
    ("I'm tired because I moved on Monday", "Monday", "2024-07-15", "2024-07-16"),
    ("I'm still sore from Sunday", "Sunday", "2024-07-14", "2024-07-15"),
    ("I met Jan 13 years ago", "13 years ago", "2011-01-01", "2012-01-01"),
    ("I've known April 5 years, since 2019", "2019", "2019-01-01", "2020-01-01"),
    ("we married in May 3 years ago", "May 3 years ago", "2021-05-01", "2021-06-01"),
    ("on June 4, two years ago", "June 4, two years ago", "2022-06-04", "2022-06-05"),
    ("周一去看牙", "周一", "2024-07-22", "2024-07-23"),
    ("我约了周二的体检", "周二", "2024-07-23", "2024-07-24"),
    ("三年前的五月结的婚", "三年前的五月", "2021-05-01", "2021-06-01"),
    ("last summer", "last summer", "2023-06-01", "2023-09-01"),
    ("in the past two weeks", "the past two weeks", "2024-07-03", "2024-07-18"),
    ("back in 2019", "2019", "2019-01-01", "2020-01-01"),
    ("at 2023-05-08T10:00", "2023-05-08", "2023-05-08", "2023-05-09"),
    ("25/12/2023", "25/12/2023", "2023-12-25", "2023-12-26"),
    ("last Christmas", "last Christmas", "2023-12-25", "2023-12-26"),
    ("下周三去苏州", "下周三", "2024-07-24", "2024-07-25"),
    ("我对虾过敏，周五我去买菜", "周五", "2024-07-19", "2024-07-20"),
    ("周五我去过那家店", "周五", "2024-07-12", "2024-07-13"),
    ("我前天搬家了", "前天", "2024-07-15", "2024-07-16"),
    ("去年五月去的", "去年五月", "2023-05-01", "2023-06-01"),
    ("我在5月2号说过什么", "5月2号", "2024-05-02", "2024-05-03"),
    ("二〇二三年十二月二十五日", "二〇二三年十二月二十五日", "2023-12-25", "2023-12-26"),
    ("２０２３年６月", "２０２３年６月", "2023-06-01", "2023-07-01"),
    ("三个月前", "三个月前", "2024-04-01", "2024-05-01"),
    ("上个月15号", "上个月15号", "2024-06-15", "2024-06-16"),
    ("上周末爬山", "上周末", "2024-07-13", "2024-07-15"),
    ("这周一直下雨", "这周", "2024-07-15", "2024-07-22"),
    ("去年夏天", "去年夏天", "2023-06-01", "2023-09-01"),
    ("今年下半年", "今年下半年", "2024-07-01", "2025-01-01"),
    ("月底交", "月底", "2024-07-22", "2024-08-01"),
]


@pytest.mark.parametrize(("text", "phrase", "first", "last"), CASES)
def test_a_date_phrase_gives_its_period_in_the_speakers_zone(text, phrase, first, last):
    (mention,) = find_dates(text, NOW)
    assert text[mention.start : mention.end] == phrase
    assert (mention.first.isoformat(), mention.last.isoformat()) == (
        f"{first}T00:00:00+08:00",
        f"{last}T00:00:00+08:00",
    )


@pytest.mark.parametrize(
    "text",
    [
        "This may help, and you may march on.",
        "Version 1.2.3 costs 2023 dollars.",
        "I swim every Monday.",
        "30 February 2023",
        "9999 years ago",
        "每周三游泳，一周三次",
        "然后天气变了",
        "我做了三个月",
    ],
)
def test_other_numbers_and_habits_are_not_dates(text):
    assert find_dates(text, NOW) == []


PIECES = (
    [case[1] for case in CASES] + list("0139十年月日号周前后上下个几半İ -/.,") + ["last ", "mid ", " ago"]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join), st.datetimes())
def test_mentions_are_ordered_and_apart_whatever_the_text_and_the_day(text, now):
    reached = 0
    for mention in find_dates(text, now):
        assert reached <= mention.start < mention.end <= len(text)
        assert mention.first < mention.last
        reached = mention.end


def test_a_search_takes_a_bare_weekday_for_the_nearest():
    (mention,) = find_dates("Monday meeting notes", NOW, looks_back=True)
    assert mention.first.date().isoformat() == "2024-07-15"


@pytest.mark.parametrize(
    ("length", "days"), [("six months", 180), ("a year", 360), ("两周", 14), ("blue", 0)]
)
def test_a_length_of_time_is_counted_in_days(length, days):
    assert days_in(length) == days
