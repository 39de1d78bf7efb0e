"""Finds the dates that a text names, in any language, and the period that each one means.

Patterns in each language's dates.toml read a phrase into numbered slots, and calendar arithmetic turns
those into days. In a pattern, `<name>` fills the slot of that name with any word of the table
`words.name`, or with the expression `digits.name`.
"""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any

from memoryhub.language import LANGUAGES, Language, for_rules

# One character for one, so that offsets still point into the text as sent.
_FOLD = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ０１２３４５６７８９／－’個週禮號兩後來這時過幾節聖誕國慶",
    "abcdefghijklmnopqrstuvwxyz0123456789/-'个周礼号两后来这时过几节圣诞国庆",
)
_HAN_DIGITS = str.maketrans("〇零一二两三四五六七八九", "001223456789")
_TENSE_REACH = 60
_SENTENCE_END = re.compile(
    r"[.!?。！？\n“]"
)  # In `He said: “dentist on Monday”` the quote has its own tense.
Period = tuple[date, date]
_DAY = timedelta(days=1)
_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12, "decade": 120}
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "fortnight": 14}


@dataclass(frozen=True, slots=True)
class Reading:
    start: int
    end: int
    kind: str
    slots: dict[str, Any]
    tense: int  # -1 past, 1 future, 0 when the sentence does not say.


@dataclass(frozen=True, slots=True)
class _Pattern:
    kind: str
    regex: re.Pattern[str]
    fixed: dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Grammar:
    groups: list[tuple[re.Pattern[str], list[_Pattern]]]
    words: dict[str, dict[str, Any]]
    past: re.Pattern[str]
    present: re.Pattern[str]
    future: re.Pattern[str]


def readings(text: str) -> Iterator[Reading]:
    """Every phrase that a pattern matches. They may overlap."""
    folded = text.lower() if text.isascii() else for_rules(text).translate(_FOLD)
    for language in LANGUAGES:
        if language.script.search(folded):
            yield from _read(folded, _grammar(language))


def _read(text: str, grammar: _Grammar) -> Iterator[Reading]:
    for hint, patterns in grammar.groups:
        if not hint.search(text):
            continue
        for pattern in patterns:
            for match in pattern.regex.finditer(text):
                start, end = match.span("phrase" if "phrase" in pattern.regex.groupindex else 0)
                slots = pattern.fixed | _slots(match, grammar)
                tense = slots.get("tense") or _tense(text, start, end, grammar)
                yield Reading(start, end, pattern.kind, slots, tense)


def _slots(match: re.Match[str], grammar: _Grammar) -> dict[str, Any]:
    filled = {name: word for name, word in match.groupdict().items() if word and name != "phrase"}
    return {
        name: grammar.words[name][word] if word in grammar.words.get(name, ()) else _number(word)
        for name, word in filled.items()
    }


def _number(word: str) -> int:
    tens, ten, ones = word.translate(_HAN_DIGITS).partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(tens)


def _tense(text: str, start: int, end: int, grammar: _Grammar) -> int:
    before = _SENTENCE_END.split(text[max(0, start - _TENSE_REACH) : start])[-1]
    after = _SENTENCE_END.split(text[end : end + _TENSE_REACH])[0]
    if grammar.future.search(before):
        return 1
    # The verb nearest to the date is its own: "I got the job and it starts on Monday".
    past, present = (_last_end(verb, before) for verb in (grammar.past, grammar.present))
    if past > present:
        return -1
    if grammar.future.search(after):
        return 1
    return -1 if not present and grammar.past.search(after) else 0


def _last_end(pattern: re.Pattern[str], text: str) -> int:
    return max((found.end() for found in pattern.finditer(text)), default=0)


@cache
def _grammar(language: Language) -> _Grammar:
    data = language.data("dates")

    def slot(found: re.Match[str]) -> str:
        name = found.group(1)
        words = sorted(data["words"].get(name, ()), key=len, reverse=True)
        digits = [data["digits"][name]] if name in data["digits"] else []
        return f"(?P<{name}>{'|'.join([*digits, *map(re.escape, words)])})"

    def pattern(entry: dict[str, Any]) -> _Pattern:
        source = data["frame"].replace("PATTERN", re.sub(r"(?<!\?P)<(\w+)>", slot, entry["regex"]))
        fixed = {name: value for name, value in entry.items() if name not in ("regex", "kind")}
        return _Pattern(entry["kind"], re.compile(source), fixed)

    groups = [(re.compile(group["hint"]), list(map(pattern, group["patterns"]))) for group in data["groups"]]
    return _Grammar(
        groups, data["words"], *(re.compile(data[name]) for name in ("past", "present", "future"))
    )


def _moved(day: date, count: int, unit: str) -> date:
    if unit in _DAYS_IN:
        return day + count * _DAYS_IN[unit] * _DAY
    year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS_IN[unit], 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _around(day: date, unit: str) -> Period:
    """The calendar unit that holds the day. Weeks begin on Monday."""
    monday = day - day.weekday() * _DAY
    if unit == "day":
        return day, day + _DAY
    if unit in _DAYS_IN:
        return monday + (5 if unit == "weekend" else 0) * _DAY, monday + 7 * _DAY
    months = min(_MONTHS_IN[unit], 12)
    first = date(day.year, (day.month - 1) // months * months + 1, 1)
    return first, _moved(first, months, "month")


def _part(period: Period, part: str | None) -> Period:
    first, last = period
    third = max((last - first).days // 3, 1) * _DAY
    parts = {
        "early": (first, first + third),
        "middle": (first + third, last - third),
        "late": (last - third, last),
        "first half": (first, _around(first, "half")[1]),
        "second half": (_around(last - _DAY, "half")[0], last),
        "first week": (first, first + 7 * _DAY),
        "second week": (first + 7 * _DAY, first + 14 * _DAY),
        "third week": (first + 14 * _DAY, first + 21 * _DAY),
        "last week": (last - 7 * _DAY, last),
    }
    return parts[part] if part else period


def _chosen(candidates: list[Period], reading: Reading, today: date) -> Period:
    """Picks among the returns of something that recurs, by "last" or "next", or else by tense."""
    shift = reading.slots.get("shift")
    if shift:
        ended = [period for period in reversed(candidates) if period[1] <= today]
        pool = ended if shift < 0 else [period for period in candidates if period[0] > today]
    elif reading.tense < 0:
        pool = [period for period in candidates if period[0] <= today]
    elif reading.tense > 0:
        pool = [period for period in candidates if period[1] > today]
    else:
        pool = candidates
    return min(pool, key=lambda period: max(period[0] - today, today - period[1] + _DAY))


def _yearly(period_in: Callable[[int], Period], reading: Reading, today: date) -> Period:
    slots = reading.slots
    if "year" in slots:
        return period_in(slots["year"] if slots["year"] > 99 else _full_year(slots["year"], today))
    if "years" in slots:
        return period_in(today.year + slots["years"])
    if "ago" in slots:
        return period_in(today.year - slots["ago"])
    candidates = []
    for year in range(today.year - 4, today.year + 5):
        with suppress(ValueError):  # 29 February.
            candidates.append(period_in(year))
    return _chosen(candidates, reading, today)


def _full_year(short: int, today: date) -> int:
    return 2000 + short if 2000 + short <= today.year + 10 else 1900 + short


def _calendar_date(reading: Reading, today: date) -> Period:
    month, day = reading.slots.get("holiday") or (reading.slots["month"], reading.slots.get("day"))
    if day and month > 12:  # 25/12/2024 can only be day first.
        month, day = day, month

    def period_in(year: int) -> Period:
        if day is not None:
            return _around(date(year, month, day), "day")
        return _part(_around(date(year, month, 1), "month"), reading.slots.get("part"))

    return _yearly(period_in, reading, today)


def _season(reading: Reading, today: date) -> Period:
    """Seasons are the northern ones, and a winter belongs to the year in which it begins."""

    def period_in(year: int) -> Period:
        first = date(year, reading.slots["season"], 1)
        return _part((first, _moved(first, 3, "month")), reading.slots.get("part"))

    return _yearly(period_in, reading, today)


def _quarter(reading: Reading, today: date) -> Period:
    return _yearly(
        lambda year: _around(date(year, reading.slots["quarter"] * 3, 1), "quarter"), reading, today
    )


def _year(reading: Reading, today: date) -> Period:
    return _yearly(
        lambda year: _part(_around(date(year, 1, 1), "year"), reading.slots.get("part")), reading, today
    )


def _named_day(reading: Reading, today: date) -> Period:
    return _around(today + reading.slots["days"] * _DAY, "day")


def _shifted(reading: Reading, today: date) -> Period:
    """Last week, next month, 上个月5号."""
    slots = reading.slots
    period = _around(_moved(today, slots.get("shift", 0), slots["unit"]), slots["unit"])
    if "day" in slots:
        return _around(period[0].replace(day=slots["day"]), "day")
    return _part(period, slots.get("part"))


def _counted(reading: Reading, today: date) -> Period:
    """Two months ago, in three days. A vague count ("a few") is a range."""
    count, unit = reading.slots.get("count", 1), reading.slots["unit"]
    counts = count if isinstance(count, list) else [count]
    periods = [_around(_moved(today, each * reading.slots["direction"], unit), unit) for each in counts]
    return min(periods)[0], max(periods)[1]


def _stretch(reading: Reading, today: date) -> Period:
    """The past three weeks, the next few days."""
    count = reading.slots.get("count", 1)
    count = max(count) if isinstance(count, list) else count
    other = _moved(today, count * reading.slots["direction"], reading.slots["unit"])
    return min(other, today), max(other, today) + _DAY


def _weekday(reading: Reading, today: date) -> Period:
    slots = reading.slots
    this_week = today + (slots["weekday"] - today.weekday()) * _DAY
    if "weeks" in slots:
        return _around(_moved(this_week, slots["weeks"], "week"), "day")
    return _chosen([_around(_moved(this_week, weeks, "week"), "day") for weeks in (-1, 0, 1)], reading, today)


RESOLVERS: dict[str, Callable[[Reading, date], Period]] = {
    "date": _calendar_date,
    "season": _season,
    "quarter": _quarter,
    "year": _year,
    "day": _named_day,
    "shifted": _shifted,
    "counted": _counted,
    "stretch": _stretch,
    "weekday": _weekday,
}


@dataclass(frozen=True, slots=True)
class DateMention:
    """`text[start:end]` means the period from `first` up to, but not including, `last`."""

    start: int
    end: int
    first: datetime
    last: datetime


def find_dates(text: str, now: datetime, *, looks_back: bool = False) -> list[DateMention]:
    """Every date in the text, in order and never overlapping. Periods are whole days in `now`'s zone.

    A weekday with no tense is the one to come, as in "dentist on Monday". In a text that `looks_back`,
    such as a search, it is the nearest.
    """
    mentions: list[DateMention] = []
    taken = 0
    for reading in sorted(readings(text), key=lambda reading: (reading.start, -reading.end)):
        if reading.start < taken:
            continue
        taken = reading.end
        if reading.kind == "weekday" and not (reading.tense or looks_back):
            reading = replace(reading, tense=1)
        if mention := _resolved(reading, now):
            mentions.append(mention)
    return mentions


def days_in(length: str) -> int:
    """About how long a time such as "six months" is, or 0 if it is none."""
    for language in LANGUAGES:
        for reading in readings(language.data("dates")["ago"].format(length)):
            count, unit = reading.slots.get("count"), reading.slots.get("unit", "")
            if reading.kind == "counted" and isinstance(count, int):
                return count * (_DAYS_IN.get(unit) or 30 * _MONTHS_IN[unit])
    return 0


def _resolved(reading: Reading, now: datetime) -> DateMention | None:
    try:
        period = RESOLVERS[reading.kind](reading, now.date())
    except (ValueError, OverflowError):  # "30 February" and "9999 years ago" name no date.
        return None
    first, last = (datetime.combine(day, time.min, now.tzinfo) for day in period)
    return DateMention(reading.start, reading.end, first, last) if first < last else None
