"""Times as files spell them. One that can be read two ways is named, never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from dateutil import parser, tz

from memoryhub.imports.formats.records import BadRecord

DATE_ORDERS = ("dmy", "mdy", "ymd")

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_NUMERIC_DATE = re.compile(r"(\d{1,4})[-/.] ?(\d{1,2})[-/.] ?(\d{1,4})(?!\d)[.,T]?(.*)")
_CHINESE_DATE = re.compile(r"(\d{4}) *年 *(\d{1,2}) *月 *(\d{1,2}) *[日号]?")
_CHINESE_HALF_DAY = re.compile(r"([上下])午 *([\d:]+)")
_OFFSET_FROM_GMT = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNREADABLE = "Its time is not a whole date. Write it like 2025-03-14 or 2025-03-14T09:30:00+08:00."


class TimeReader:
    """Reads the times of one file, and notes which orders of day and month they all allow."""

    def __init__(self, *, order: str | None = None, zone: tzinfo = UTC) -> None:
        self._order = order
        self._zone = zone
        self._allowed = set(DATE_ORDERS)

    @property
    def proven_order(self) -> str | None:
        """The only order that fits every date read so far: 25/03/2025 settles 04/03/2025."""
        if not self._order and len(self._allowed) == 1:
            return next(iter(self._allowed))
        return self._order

    def read(self, value: Any, *, zone: tzinfo | None = None) -> datetime | None:
        """`zone` replaces the file's own, for a time that gives no offset."""
        if value is None or value == "":
            return None
        if type(value) not in (str, int, float) or len(str(value)) > 80:
            raise BadRecord(_UNREADABLE)
        try:
            moment = self._parse(unicodedata.normalize("NFKC", str(value)).strip())
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone or self._zone)).astimezone(UTC)
        except (ValueError, ArithmeticError, OSError):
            raise BadRecord(_UNREADABLE) from None

    def _parse(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text) and not (len(text) == 8 and text.isdigit()):
            return _from_number(float(text.replace(",", ".")))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _in_western_notation(text)
        if match := _NUMERIC_DATE.fullmatch(text):
            text = f"{self._day(match.group(1, 2, 3), text[: match.end(3)])} {match[4]}"
        return _from_words(text)

    def _day(self, parts: tuple[str, ...], written: str) -> date:
        if len(parts[0]) == 4:
            return date(*map(int, parts))
        readings = {order: day for order in DATE_ORDERS if (day := _reading(parts, order))}
        if not readings:
            raise ValueError(written)
        self._allowed &= readings.keys()
        if self._order in readings:
            return readings[self._order]
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        choices = " or ".join(f"{day} ({order})" for order, day in readings.items())
        raise BadRecord(f"The date {written} is ambiguous: {choices}. Import again with the date order set.")


def _reading(parts: tuple[str, ...], order: str) -> date | None:
    named = dict(zip(order, parts, strict=True))
    if len(named["y"]) not in (2, 4):
        return None
    try:
        return date(parser.parserinfo().convertyear(int(named["y"])), int(named["m"]), int(named["d"]))
    except ValueError:
        return None


def _from_number(number: float) -> datetime:
    """Days as spreadsheets count them, or seconds, milliseconds or microseconds since 1970."""
    if 10_000 <= number < 80_000:
        return (_SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))).replace(tzinfo=None)
    for per_second in (1, 1e3, 1e6):
        if 1e8 <= number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(number)


def _in_western_notation(text: str) -> str:
    text = _CHINESE_DATE.sub(r"\1-\2-\3 ", text)
    text = re.sub(r"(\d+)[时点](\d+)分(?:(\d+)秒)?", lambda m: f"{m[1]}:{m[2]}:{m[3] or 0}", text)
    text = _CHINESE_HALF_DAY.sub(lambda m: f" {m[2]} {'AM' if m[1] == '上' else 'PM'}", text)
    # dateutil reads GMT+8 as POSIX does, eight hours behind. People mean ahead.
    return _OFFSET_FROM_GMT.sub("", text)


def _from_words(text: str) -> datetime:
    # dateutil fills in what is missing from `default`, so two defaults expose a partial date.
    first, second = (
        parser.parse(text, default=datetime.fromisoformat(default), tzinfos=_zone)
        for default in ("2000-01-01", "2004-03-03")
    )
    if first != second:
        raise ValueError(text)
    return first


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise BadRecord(f"The time zone {name} is ambiguous. Write its offset, like +08:00.")
    return None if offset is None else tz.tzoffset(name, offset)
