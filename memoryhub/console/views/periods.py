"""Periods that a page offers at one click, in the reader's time zone."""

from datetime import date, timedelta
from typing import NamedTuple

from babel import dates
from django.utils import timezone
from django.utils.translation import gettext

from memoryhub.pages import wording


class Period(NamedTuple):
    label: str
    first: str
    last: str


def recent_days() -> list[Period]:
    today = timezone.localdate()
    lengths = {gettext("Today"): 1, gettext("7 days"): 7, gettext("30 days"): 30}
    return [
        Period(label, str(today - timedelta(days=days - 1)), str(today)) for label, days in lengths.items()
    ]


def last_month() -> Period:
    return _month(gettext("Last month"), _end_of_month_before(timezone.localdate()))


def months(count: int) -> list[Period]:
    """This month so far, and the whole ones before it."""
    today = timezone.localdate()
    found = [_month(gettext("This month"), today), last_month()]
    last = _end_of_month_before(today)
    while len(found) < count:
        last = _end_of_month_before(last)
        found.append(_month(dates.format_skeleton("yMMM", last, locale=wording.locale()), last))
    return found


def _month(label: str, last: date) -> Period:
    return Period(label, str(last.replace(day=1)), str(last))


def _end_of_month_before(day: date) -> date:
    return day.replace(day=1) - timedelta(days=1)
