from hypothesis import given
from hypothesis import strategies as st

from memoryhub.pages import charts
from memoryhub.pages.charts import Series


def paths(chart, css):
    return [shape.path for shape in chart.shapes if shape.css.startswith(css)]


def test_a_line_spans_the_box_and_breaks_at_a_gap():
    chart = charts.lines("Writes", list("abcde"), [Series("writes", [0, 10, None, 5, 20])])
    assert paths(chart, "stroke") == ["M0.00 100.00L25.00 50.00h0M75.00 75.00L100.00 0.00h0"]
    assert (chart.x_ticks, chart.y_ticks) == (["a", "c", "e"], ["0", "10", "20"])


def test_bars_stack():
    chart = charts.bars("Calls", ["a"], [Series("reads", [1]), Series("writes", [3])])
    assert paths(chart, "bar") == ["M15.00 75.00H85.00V100.00H15.00Z", "M15.00 0.00H85.00V75.00H15.00Z"]


def test_charts_of_nothing_still_draw():
    assert charts.lines("Writes", [], [Series("writes", [])]).y_ticks == ["0", "1", "2"]
    assert paths(charts.shares("Levels", [Series("public", [0])]), "bar") == ["M0.00 0.00H0.00V100.00H0.00Z"]


@given(st.floats(0.001, 1e12))
def test_the_axis_holds_the_largest_value_without_dwarfing_it(value):
    assert value <= charts.round_up(value) <= value * 2.5
