"""A key and a value never say less than the person did, unless their own words are kept beside them."""

import random
from datetime import UTC, datetime

import pytest

from memoryhub.facts.extraction import extract

NOW = datetime(2026, 3, 11, 12, tzinfo=UTC)


def read(text):
    return [each for each in extract(text, NOW).statements if not each.implied]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("I don't like laptops with touchscreens.", "laptops with touchscreens"),
        ("I prefer unique, handmade pieces.", "unique, handmade pieces"),
        ("I prefer hotels that have a pool and a gym", "hotels that have a pool and a gym"),
        ("I dislike films that I can't watch with my kids", "films that I can't watch with my kids"),
        ("I prefer a barber who doesn't chat", "a barber who doesn't chat"),
        ("I don't eat meat on Fridays", "meat on Fridays"),
        ("My goal is to save $9,000 by June", "save $9,000 by June"),
        ("我不喜欢辣的东西除了川菜", "辣的东西除了川菜"),
        ("I really love jazz", "jazz"),
        ("btw I live in Leeds now", "Leeds"),
        ("I moved to York yesterday", "York"),
        ("For project Atlas we use MongoDB", "MongoDB"),
        ("对了，我住在杭州", "杭州"),
    ],
)
def test_a_value_takes_in_its_limits_and_then_needs_no_clause(text, value):
    assert [(each.value, each.clause) for each in read(text)] == [(value, "")]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("I avoid street food due to hygiene", ["street food"]),
        ("I hate mushrooms and olives because they are slimy", ["mushrooms", "olives"]),
        ("I don't eat fish unless it's fried", ["fish"]),
        ("I can't stand fennel, it tastes of liquorice", ["fennel"]),
        ("When I travel, I prefer aisle seats", ["aisle seats"]),
        ("On weekdays I don't eat meat", ["meat"]),
        ("I'm severely allergic to peanuts", ["peanuts"]),
        ("I have a mild peanut allergy", ["peanut"]),
        ("I've been vegan for nine years", ["vegan"]),
        ("I work at Halden two days a week", ["Halden"]),
        ("My son loves dinosaurs but only the plant eaters", ["dinosaurs"]),
        ("我不吃辣，除了川菜", ["辣"]),
        ("因为胃不好，我不喝咖啡", ["咖啡"]),
        ("我对芝麻过敏，香油和麻酱也不行", ["芝麻"]),
        ("我对花生严重过敏", ["花生"]),
        ("我不喜欢跟团，总被人催着走", ["跟团"]),
    ],
)
def test_words_that_are_left_over_are_kept_as_a_clause(text, values):
    assert [(each.value, each.clause, each.quote) for each in read(text)] == [(v, text, text) for v in values]


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("I lost my job because of the merger", "I lost my job"),
        ("I'm not vegetarian any more, I missed bacon", "I'm not vegetarian any more"),
        ("我不吃素了，因为贫血", "我不吃素了"),
    ],
)
def test_an_ending_quotes_only_the_words_that_end_it(text, quote):
    assert [(each.ends, each.quote, each.clause) for each in read(text)] == [(True, quote, "")]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("I'm not allergic to peanuts any more", {"peanut", "peanuts"}),
        ("I no longer have a peanut allergy", {"peanut", "peanuts"}),
        ("I'm no longer allergic to strawberries", {"strawberry", "strawberries"}),
        ("我花生不过敏了", {"花生"}),
    ],
)
def test_an_allergy_ends_in_the_singular_and_the_plural(text, values):
    ended = {each.value for each in extract(text, NOW).statements if each.ends and each.key == "allergy"}
    assert ended == values


ENGLISH = (
    ["I live in Leeds", "I love jazz", "I'm allergic to sesame", "My sister works at Halden", "I'm vegan"],
    [" because of the past", ", but only in winter", ", which is a nuisance", ", especially in spring"],
    [" and I sing bass", ", can you suggest a book?", ", and we painted the shed"],
)
CHINESE = (
    ["我住在杭州", "我喜欢爵士乐", "我对芝麻过敏", "我姐姐是医生", "我不吃香菜"],
    ["，因为家里的缘故", "，但是只在冬天", "，所以很麻烦", "，尤其是春天"],
    ["，我会修钟表", "，能推荐一本书吗？", "，我们刚刷了墙"],
)


@pytest.mark.parametrize("pieces", [ENGLISH, CHINESE])
def test_a_dependent_clause_is_always_kept_and_an_independent_one_never(pieces):
    chance = random.Random(1)
    for _ in range(60):
        bare, dependent, independent = map(chance.choice, pieces)
        said = bare + chance.choice(["", dependent])
        [statement] = read(said + chance.choice(["", independent]))
        assert (statement.quote, statement.clause) == (said, "" if said == bare else said)
