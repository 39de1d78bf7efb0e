"""Seeded properties of the rules that decide what a context quotes."""

import random
import re
from datetime import UTC, date, datetime, timedelta

import pytest

from memoryhub.core.dating import is_overdue, with_dates
from memoryhub.inference import essentials
from memoryhub.language.clauses import only_asks, separate_questions

QUESTIONS = {
    "en": ["where is the spare key", "how much was the sofa", "who fixed the boiler", "when is bin day"],
    "zh": ["备用钥匙放在哪", "沙发花了多少钱", "热水器是谁修的", "我姑姑今年几岁"],
}
STATEMENTS = {
    "en": ["we are four adults", "the kitchen faces north", "i moved here in may"],
    "zh": ["我们一共四个大人", "厨房是朝北的", "我五月份搬过来的"],
}
SCRAPS = [
    "?",
    "？",
    "\n",
    " ",
    ",",
    "。",
    "what",
    "allergic",
    "过敏",
    "always",
    "以后",
    "```",
    ">",
    ":",
    "😀",
    "42",
]


def moments(count):
    chance = random.Random(1)
    start = datetime(2020, 1, 1, tzinfo=UTC)
    return [start + timedelta(minutes=chance.randrange(4_000_000)) for _ in range(count)]


@pytest.mark.parametrize(
    ("language", "joints"), [("en", ["? ", " and ", ", also "]), ("zh", ["？", "，", " "])]
)
def test_questions_come_apart_however_they_were_joined(language, joints):
    chance = random.Random(0)
    for _ in range(50):
        asked = chance.sample(QUESTIONS[language], chance.randint(2, 3))
        text = asked[0] + "".join(chance.choice(joints) + each for each in asked[1:])
        found = separate_questions(text)
        assert len(found) == len(asked), text
        assert all(question in part for question, part in zip(asked, found, strict=True))


@pytest.mark.parametrize(("language", "joints"), [("en", [". ", ", ", "\n"]), ("zh", ["。", "，", " "])])
def test_a_question_tells_something_only_with_a_statement_beside_it(language, joints):
    for question in QUESTIONS[language]:
        assert only_asks(question) and separate_questions(question) == []
        for statement in STATEMENTS[language]:
            assert not [joint for joint in joints if only_asks(statement + joint + question)]


def test_any_scraps_can_be_read_and_an_essential_is_quoted_from_them():
    chance, found = random.Random(2), 0
    for _ in range(400):
        text = "".join(chance.choices(SCRAPS, k=chance.choice([0, 1, 5, 40, 400])))
        only_asks(text)
        assert all(part.strip() for part in separate_questions(text))
        if essential := essentials.find(text):
            found += 1
            assert all(part in text for part in essential[1].split(" … "))
    assert found


@pytest.mark.parametrize(
    ("language", "text", "days"),
    [
        ("en", "dentist tomorrow", 1),
        ("en", "it came yesterday", -1),
        ("zh", "后天去看牙", 2),
        ("zh", "前天到的", -2),
    ],
)
def test_a_relative_day_is_dated_from_when_it_was_said(language, text, days):
    for said_at in moments(40):
        dated = with_dates(text, said_at, said_at + timedelta(days=40), language)
        [shown] = re.findall(r"\d{4}-\d\d-\d\d", dated)
        assert dated.startswith(text) and date.fromisoformat(shown) == said_at.date() + timedelta(days=days)
        assert is_overdue(text, said_at, said_at + timedelta(days=40)) == (days > 0)
        assert not is_overdue(text, said_at, said_at + timedelta(days=3))


@pytest.mark.parametrize(("language", "text"), [("en", "born on 4 May 1990"), ("zh", "1990年5月4日生的")])
def test_a_full_date_needs_no_note(language, text):
    assert {with_dates(text, said_at, said_at, language) for said_at in moments(20)} == {text}
