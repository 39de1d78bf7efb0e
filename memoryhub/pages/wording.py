"""Times, numbers and levels as the reader writes them."""

from datetime import date, datetime, timedelta
from functools import lru_cache

from babel import dates, numbers, units
from django.utils import timezone
from django.utils.translation import get_language, gettext, ngettext, pgettext_lazy, to_locale

from memoryhub.language import DEFAULT_LANGUAGE, Language, language_for
from memoryhub.sensitivity import CATEGORIES

SPACE_ROLES = {
    "reader": pgettext_lazy("space role", "Can read"),
    "writer": pgettext_lazy("space role", "Can read and write"),
    "former": pgettext_lazy("space role", "No longer a member"),
}
LEVELS = (
    pgettext_lazy("level", "Public"),
    pgettext_lazy("level", "Personal"),
    pgettext_lazy("level", "Sensitive"),
    pgettext_lazy("level", "Restricted"),
)
_YEAR, _MONTH = 365 * 86_400, 30 * 86_400
_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second"))
# Babel is slow, and a table repeats the same few days and numbers.
_date = lru_cache(1_024)(dates.format_date)
_decimal = lru_cache(1_024)(numbers.format_decimal)


def language() -> Language:
    return language_for(get_language())


def locale() -> str:
    return to_locale(get_language() or DEFAULT_LANGUAGE.locale)


def day(moment: datetime) -> str:
    return calendar_day(timezone.localdate(moment))


def calendar_day(when: date) -> str:
    return _date(when, "medium", locale())


def clock(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%H:%M}"


def day_and_clock(moment: datetime) -> str:
    return f"{day(moment)} {clock(moment)}"


def ago(moment: datetime) -> str:
    """Relative within a week of now, and the date beyond that."""
    gap = moment - timezone.now()
    if abs(gap) < timedelta(minutes=1):
        return gettext("just now")
    if abs(gap) >= timedelta(days=7):
        return day(moment)
    return dates.format_timedelta(gap, add_direction=True, threshold=1, locale=locale())


def span(length: timedelta) -> str:
    return dates.format_timedelta(length, threshold=1, locale=locale())


def period(seconds: int) -> str:
    """A length of time that somebody set. Unlike `span` it is not rounded, so 45 days stay 45 days."""
    if seconds % _YEAR == 0:
        count, unit = seconds // _YEAR, "year"
    elif seconds % _MONTH == 0 and _MONTH < seconds < _YEAR:
        count, unit = seconds // _MONTH, "month"
    else:
        size, unit = next((size, unit) for size, unit in _UNITS if seconds % size == 0)
        count = seconds // size
    return units.format_unit(count, f"duration-{unit}", locale=locale())


def number(value: float) -> str:
    return _decimal(value, locale=locale())


def memories(count: int) -> str:
    return ngettext("%(count)s memory", "%(count)s memories", count) % {"count": number(count)}


def compact(value: float) -> str:
    return numbers.format_compact_decimal(value, locale=locale(), fraction_digits=2)


def category(name: str) -> str:
    known = CATEGORIES.get(name)
    return known.labels[language()] if known else name.replace("_", " ").capitalize()
