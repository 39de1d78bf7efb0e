import json
import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from memoryhub.core.cuts import describe, what_is_left

words = st.sampled_from(["pin", "4821", "is", "my", "the", "Ann", "密", "码", "café"])
texts = st.lists(words, max_size=8).map(" ".join)
values = st.recursive(
    texts | st.integers(0, 3) | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "type", "other"]), inner, max_size=3)
    ),
    max_leaves=8,
)


def left(*versions, copy=None):
    """Of the first version, or of `copy`. The descriptions pass through JSON, as in the ledger."""
    edits = json.loads(json.dumps([describe(*pair) for pair in pairwise(versions)]))
    return what_is_left(versions[0] if copy is None else copy, edits)


def words_in(value):
    return set(re.findall(r"\w+", json.dumps(value, ensure_ascii=False))) - {"null"}


def test_only_what_an_edit_took_out_goes():
    assert left("My PIN is 4821, ask Ann.", "My PIN is private, ask Ann today.") == "My PIN is […], ask Ann."
    assert left("我的密码是4821，别告诉别人", "别告诉别人") == "[…]别告诉别人"
    assert left("a one, b two, c three", "a, b two, c three", "First a, b two, c") == "a[…], b two, c[…]"


def test_a_picture_that_was_removed_or_replaced_goes_whole():
    first, second = ({"type": "image_url", "image_url": {"url": f"data:,{name}"}} for name in ("AAA", "BBB"))
    said, cut = ({"type": "text", "text": text} for text in ("Card 4821 here", "Card […] here"))
    assert left([first, said, second], [{"type": "text", "text": "Card shown here"}, second]) == [cut, second]
    assert left([first], [second]) == []


def test_nothing_is_left_of_a_copy_that_the_edits_do_not_fit():
    assert left("My PIN is 4821", "My PIN is", copy="4821 is my PIN, truly") == "[…]"
    assert what_is_left({"pin": 4821}, [describe({"pin": 1}, {"pin": 1, "a": 2}), describe({}, {})]) == {}


def test_a_long_text_keeps_what_lies_outside_the_changed_stretch():
    start, end = "Dear Ann, " * 10_000, " Regards." * 10_000
    assert left(start + "a b " * 5_000 + "x" + end, start + "y" + end) == start + "[…]" + end


@given(st.lists(values, min_size=2, max_size=4))
def test_no_word_is_left_that_any_later_version_lacks(versions):
    for version in versions:
        assert words_in(left(*versions)) <= words_in(version)


@given(texts, texts, texts)
def test_an_edit_that_only_adds_takes_nothing_and_its_description_has_no_words(text, more, still_more):
    longer = f"{text} {more}"
    assert left(text, longer, f"{longer} {still_more}") == text
    assert words_in(describe(text, more)).isdisjoint(words_in([text, more]))
