"""Finds the dates that a text names, in English or Chinese, and the period that each one means."""

from dataclasses import dataclass
from datetime import datetime, time

from memoryhub.language.dates.grammar import Reading, readings
from memoryhub.language.dates.periods import RESOLVERS


@dataclass(frozen=True, slots=True)
class DateMention:
    """`text[start:end]` means the period from `first` up to, but not including, `last`."""

    start: int
    end: int
    first: datetime
    last: datetime


def find_dates(text: str, now: datetime) -> list[DateMention]:
    """Every date in the text, in order and never overlapping. Periods are whole days in `now`'s zone."""
    mentions: list[DateMention] = []
    taken = 0
    for reading in sorted(readings(text), key=lambda reading: (reading.start, -reading.end)):
        if reading.start < taken:
            continue
        taken = reading.end
        if mention := _resolved(reading, now):
            mentions.append(mention)
    return mentions


def _resolved(reading: Reading, now: datetime) -> DateMention | None:
    try:
        period = RESOLVERS[reading.kind](reading, now.date())
    except (ValueError, OverflowError):  # "30 February" and "9999 years ago" name no date.
        return None
    first, last = (datetime.combine(day, time.min, now.tzinfo) for day in period)
    return DateMention(reading.start, reading.end, first, last) if first < last else None
