import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.language import language_of, sentences


@pytest.mark.parametrize(
    ("text", "language"),
    [("", "en"), ("好", "zh"), ("我用 Visual Studio Code", "zh"), ("I love 麻婆豆腐", "en")],
)
def test_mixed_text_belongs_to_the_language_that_carries_it(text, language):
    assert language_of(text) == language


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Okoye paid $3.50 at shop.example.com.", "Really?!", "Yes"],
        ["Take plan B.", 'She said "go."', "ok then.", "fine"],
        ["我住在杭州。", "你呢？", "他说：“好！”", "版本是3.5"],
        ["1. Book the hall by Jan. 5, e.g. online."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    text = " ".join(expected)
    assert [text[start:end] for start, end in sentences(text)] == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(alphabet="ab1好.。!? \n”"))
def test_sentences_cover_everything_but_the_space_between_them(text):
    joined = "".join(text[start:end] for start, end in sentences(text))
    assert joined.replace(" ", "") == "".join(text.split())
