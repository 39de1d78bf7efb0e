from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.imports.formats.records import BadRecord
from memoryhub.imports.formats.times import TimeReader

MOMENT = datetime(2025, 3, 14, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-14T15:30:00Z",
        "2025-03-14 23:30+0800",
        "2025/3/14 15:30",
        "14.03.2025 15:30",
        "3/14/2025 3:30 PM",
        "March 14, 2025 15:30 UTC",
        "Fri, 14 Mar 2025 23:30:00 GMT+8",
        "2025年3月14日 下午3:30",
        "2025年3月14日15时30分",
        "２０２５-０３-１４ １５:３０",
        1741966200,
        1741966200000,
        "1741966200.0",
        "45730.645833",
    ],
)
def test_a_time_is_read_however_it_is_spelled(written):
    assert TimeReader().read(written) == MOMENT


@pytest.mark.parametrize(
    "written", ["March 2025", "14 March", "2025", "soon", "2025-02-30", "15:30", True, [1], 1e30]
)
def test_a_partial_or_impossible_date_is_not_filled_in(written):
    with pytest.raises(BadRecord, match="not a whole date"):
        TimeReader().read(written)


@pytest.mark.parametrize("written", ["01/02/2025", "01.02.2025 10:00", "25-03-14", "2025-03-14 10:00 CST"])
def test_a_time_with_two_readings_is_named(written):
    with pytest.raises(BadRecord, match="is ambiguous"):
        TimeReader().read(written)


def test_a_time_without_an_offset_is_in_the_zone_given():
    assert TimeReader(zone=ZoneInfo("Asia/Shanghai")).read("2025-03-14 23:30") == MOMENT


@settings(derandomize=True)
@given(st.dates(date(1990, 1, 1), date(2040, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y"]))
def test_a_numeric_date_is_read_right_or_not_at_all(day, pattern):
    if day.day <= 12 and day.day != day.month:
        with pytest.raises(BadRecord):
            TimeReader().read(day.strftime(pattern))
    else:
        assert TimeReader().read(day.strftime(pattern)).date() == day
