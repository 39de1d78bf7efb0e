"""Japanese and Korean share characters with Chinese, and have no rules of their own."""

from datetime import UTC, datetime

import pytest

from memoryhub.facts.extraction import extract
from memoryhub.facts.extraction.implicit import notice
from memoryhub.facts.extraction.own_words import own_words
from memoryhub.language import DEFAULT_LANGUAGE, language_of
from memoryhub.language.dates import find_dates
from memoryhub.language.terms import query_terms, terms
from memoryhub.sensitivity import detect

NOW = datetime(2025, 6, 4, tzinfo=UTC)


def found(text):
    return {(span.type, text[span.start : span.end]) for span in detect(text).spans}


@pytest.mark.parametrize(
    "text",
    [
        "私は東京に住んでいます。",
        "私は医者",
        "山田の電話番号",
        "저는 서울에 삽니다.",
        "大韓民國은 民主共和國이다.",
    ],
)
def test_japanese_and_korean_get_the_default_frame(text):
    assert language_of(text) is DEFAULT_LANGUAGE


@pytest.mark.parametrize("text", ["我喜欢看ドラえもん", "我常喝奈雪の茶", "好开心ヽ(ﾟ∀ﾟ)ノ", "안녕是什么意思"])
def test_chinese_that_quotes_kana_or_hangul_is_still_chinese(text):
    assert language_of(text) == "zh"


def test_chinese_rules_do_not_read_japanese():
    assert notice(own_words("最近は写真と料理に夢中です。")) == []
    assert extract("愛犬の名前はポチです。", NOW).statements == []
    assert find_dates("明日香さんと今日子さんに会いました。", NOW) == []
    assert found("国道16号を走りました。") == set()
    assert detect("我が社は糖尿病の薬を作っています。").topics == frozenset()


def test_a_chinese_sentence_beside_japanese_is_still_read():
    text = "こんにちは、よろしくお願いします。我住在杭州市文三路138号。我有糖尿病。"
    assert found(text) == {("address", "杭州市文三路138号")}
    assert detect(text).topics == {"health"}


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("来週、京都へ出張します。", "京都"),
        ("旅の目的は温泉です。", "目的は"),
        ("저는 서울에 삽니다.", "서울"),
    ],
)
def test_they_are_found_by_their_words(text, query):
    assert query[:2] in query_terms(query)
    assert set(query_terms(query)) <= set(terms(text))


@pytest.mark.parametrize("frame", ["連絡先は{}です。", "제 연락처는 {}입니다."])
@pytest.mark.parametrize(
    ("category", "value"),
    [("email", "yuki@example.jp"), ("phone", "+81 90 1234 5678"), ("card", "4111 1111 1111 1111")],
)
def test_their_shaped_identifiers_are_found(frame, category, value):
    assert found(frame.format(value)) == {(category, value)}
