"""Calendar arithmetic: from the slots of a date phrase to a half-open range of days."""

import calendar
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta

from memoryhub.language.dates.grammar import Reading

Period = tuple[date, date]

_DAY = timedelta(days=1)
_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12, "decade": 120}
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "fortnight": 14}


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
