import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.core import catalogue, decay
from memoryhub.core.decay import DAY, DEFAULT_SPANS


@pytest.mark.parametrize(
    ("name", "elapsed", "expected"),
    [
        ("none", 9999 * DAY, 1),
        ("preference", 73 * DAY, 0.8),
        ("priority", 70 * DAY, 0.1),
        ("session", 3600, 0.5),
        ("passing", 1800, 1 / math.e),
        ("trait", -DAY, 1),
    ],
)
def test_the_three_curves(name, elapsed, expected):
    assert decay.strength(name, elapsed, DEFAULT_SPANS) == pytest.approx(expected)


@settings(derandomize=True)
@given(st.sampled_from(list(DEFAULT_SPANS)), st.floats(-1e9, 1e9), st.floats(0, 1e9))
def test_a_fact_never_grows_stronger_by_itself(name, elapsed, more):
    assert 0 <= decay.strength(name, elapsed + more, {}) <= decay.strength(name, elapsed, {}) <= 1


@pytest.mark.parametrize(("name", "limit"), [("priority", 0.1), ("trait", 0.05)])
def test_a_fact_has_faded_when_it_reaches_its_limit(name, limit):
    spans = {name: 1000.0}
    assert decay.strength(name, decay.fades_after(name, spans), spans) == pytest.approx(limit)


@pytest.mark.parametrize(
    ("key", "implicit", "name"),
    [
        ("allergy", False, "none"),
        ("tool", False, "preference"),
        ("priority", False, "priority"),
        ("likes", True, "trait"),
        ("recurring_topic", True, "passing"),
        ("recurring_topic", False, "preference"),
    ],
)
def test_the_key_and_the_channel_choose_the_curve(key, implicit, name):
    assert decay.decay_class(catalogue.spec_for(key), implicit=implicit) == name
