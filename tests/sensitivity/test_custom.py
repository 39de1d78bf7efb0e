from types import SimpleNamespace

import pytest

from memoryhub.sensitivity import CustomRule, Span, check_rule, custom, detect


def found(text, **rule):
    return [text[span.start : span.end] for span in detect(text, custom=[CustomRule("own", **rule)]).spans]


def test_terms_match_whole_words_in_any_case_or_width_and_anywhere_in_chinese():
    text = "FALCON, ｆａｌｃｏｎ, falconry, 关于猎鹰计划的事"
    assert found(text, terms=("Falcon", "猎鹰计划")) == ["FALCON", "ｆａｌｃｏｎ", "猎鹰计划"]


def test_a_term_is_not_read_as_a_pattern():
    assert found("a.c abc (x|y) x", terms=("a.c", "(x|y)")) == ["a.c", "(x|y)"]


def test_a_pattern_gives_code_points_of_the_text_as_sent():
    text = "🙂\ud800工号EMP-12345和ＥＭＰ-６７８９０"
    assert found(text, pattern=r"\bEMP-\d{5}\b") == ["EMP-12345", "ＥＭＰ-６７８９０"]


def test_a_credential_outranks_a_projects_own_category():
    spans = detect("password: EMP-12345", custom=[CustomRule("own", pattern=r"EMP-\d+")]).spans
    assert spans == (Span("password", 10, 19),)


@pytest.mark.parametrize("pattern", [r"(a+)+$", r"(a|aa)+b", r"(.*a){20}b"])
def test_a_pattern_that_would_backtrack_for_ever_finishes(pattern):
    assert found("a" * 50_000 + "!", pattern=pattern) == []


def test_a_pattern_that_runs_out_of_time_masks_the_rest_of_the_text(monkeypatch):
    ticks = iter([0, 0, custom.CPU_SECONDS + 1])
    monkeypatch.setattr(custom, "time", SimpleNamespace(thread_time=lambda: next(ticks)))
    assert found("one x, another x, the end", pattern="x") == ["x", ", another x, the end"]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (CustomRule(" ", terms=("x",)), "needs a category"),
        (CustomRule("own"), "terms or a pattern"),
        (CustomRule("own", terms=("ok", " \u200b")), "Each term"),
        (CustomRule("own", terms=("x",) * 10_001), "at most 10,000"),
        (CustomRule("own", pattern="(a"), "not valid"),
        (CustomRule("own", pattern=r"(a)\1"), "back-references"),
        (CustomRule("own", pattern="\ud800"), "not valid"),
        (CustomRule("own", pattern="a*"), "empty text"),
        (CustomRule("own", pattern="a" * 501), "at most 500"),
        (CustomRule("own", pattern=r"\pL{20}"), "too complex"),
    ],
)
def test_a_rule_that_cannot_be_used_is_refused_with_the_cause(rule, cause):
    with pytest.raises(ValueError, match=cause):
        check_rule(rule)
