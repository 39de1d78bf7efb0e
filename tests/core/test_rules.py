import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.core.filters import compile_filter
from memoryhub.core.leaves import leaves, rewritten, spliced
from memoryhub.errors import Invalid
from memoryhub.facts import conflicts
from memoryhub.inputs import clean, read_json

MEMORY = {
    "agent_id": "desk",
    "occurred_at": datetime(2026, 5, 1, tzinfo=UTC),
    "metadata": {"floor": 6, "open": True, "tags": ["a", "B"], "room": {"name": "Blue Room"}, "star": "*"},
}
WORDS = [
    "AND",
    "OR",
    "NOT",
    "agent_id",
    "occurred_at",
    "metadata",
    "floor",
    "eq",
    "in",
    "gte",
    "contains",
    "*",
    "2026-01-01",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(WORDS) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=10,
)


@pytest.mark.parametrize(
    ("raw", "matches"),
    [
        ({}, True),
        ({"agent_id": "desk", "session_id": None}, True),
        ({"agent_id": ["shop", "desk"]}, True),
        ({"agent_id": "*"}, False),
        ({"metadata": {"star": "*"}}, True),
        ({"occurred_at": {"gte": "2026-05-01T08:00:00+08:00", "lt": "2026-06-01"}}, True),
        ({"metadata": {"floor": {"gte": 4, "lte": 8}}}, True),
        ({"metadata": {"floor": {"gte": 7, "lte": 8}}}, False),
        ({"metadata.floor": {"gte": "4"}}, False),
        ({"metadata": {"open": 1}}, False),
        ({"metadata": {"missing": {"ne": 1}}}, True),
        ({"metadata": {"tags": {"contains": "a"}}}, True),
        ({"metadata.room.name": {"icontains": "blue"}}, True),
        ({"OR": [{"agent_id": "shop"}, {"NOT": [{"metadata": {"floor": {"in": [1, 2]}}}]}]}, True),
        ({"NOT": [{"agent_id": "shop"}, {"agent_id": "desk"}]}, False),
    ],
    ids=str,
)
def test_filters_match(raw, matches):
    assert compile_filter(raw)(MEMORY) is matches


@pytest.mark.parametrize(
    "raw",
    [
        [],
        {"colour": 1},
        {"AND": []},
        {"agent_id": {"like": "d"}},
        {"agent_id": 5},
        {"occurred_at": "soon"},
        {"metadata": {"a": {"in": 1}}},
        {"metadata": 1},
    ],
    ids=str,
)
def test_a_bad_filter_is_refused_by_name(raw):
    with pytest.raises(Invalid, match=r"^filters"):
        compile_filter(raw)


@settings(max_examples=300)
@given(JSON)
def test_any_filter_is_either_refused_or_the_opposite_of_its_negation(raw):
    with suppress(Invalid):
        assert compile_filter(raw)(MEMORY) is not compile_filter({"NOT": [raw]})(MEMORY)


@given(JSON)
def test_json_survives_reading_and_rewriting(value):
    fields = {"metadata": clean(read_json(json.dumps(value).encode()))}
    assert rewritten(fields, lambda leaf: leaf.text) == fields
    assert [leaf.number for leaf in leaves(fields)] == list(range(len(leaves(fields))))


def test_brackets_inside_strings_are_not_depth():
    text = '\\"' + "[" * 100
    assert read_json(json.dumps({"text": text}).encode()) == {"text": text}


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(1, 6))))
def test_overlapping_changes_leave_none_of_what_they_cover(stretches):
    text = "abcdefghijklmnopqrstuvwxyz"
    covered = {letter for start, length in stretches for letter in text[start : start + length]}
    assert (
        set(spliced(text, [(start, start + length, "") for start, length in stretches]))
        == set(text) - covered
    )


@given(
    st.lists(
        st.tuples(
            st.integers(0, 9),
            st.sampled_from(["stated", "inferred", "ended"]),
            st.sampled_from([b"a", b"b"]),
            st.integers(0, 4),
        )
    )
)
def test_at_most_one_value_holds_at_a_time_and_no_statement_is_lost(said):
    days = [datetime(2026, 1, 10, tzinfo=UTC) + timedelta(days=n) for n in range(-5, 11)]
    events = [
        conflicts.Event(days[day + 5], arrival, kind, value, value, since=days[day + 5 - earlier])
        for arrival, (day, kind, value, earlier) in enumerate(said)
    ]
    runs = conflicts.fold(events)
    for day in days:
        assert sum(run.start <= day and (not run.end or day < run.end) for run in runs) <= 1
    assert sum(len(run.events) for run in runs) == sum(event.kind != "ended" for event in events)
