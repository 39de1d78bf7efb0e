import json
import random
import re
import string

import pytest

from memoryhub.sensitivity import CATEGORIES, Span, detect, is_certain_secret
from memoryhub.sensitivity.masking import FULL_MASK, canonical, mask_value
from memoryhub.sensitivity.spans import merge
from memoryhub.sensitivity.topics import MAX_MENTIONS

NEIGHBOURS = ["", "请用", "🙂", "好的，", "ok ", "（", "\n", "𠮷", "\u200b", "İ ", "ß "]
FOLLOWERS = ["", "谢谢", "🙂", "。", " thanks", "）", "\n", ", ok"]
PIECES = [
    *[
        "password",
        "密码",
        "是",
        " is ",
        ":",
        "=",
        '"',
        "@",
        ".",
        "-",
        " ",
        "\n",
        "*",
        "+",
        "(",
        ")",
        "\\u00",
        "\\",
    ],
    *["13912340987", "4111", "0", "86", "a@b.co", "sk-", "Ab1!", "12 Mill Lane", "路", "号", "card ", "ip "],
    *[
        "\ud800",
        "\x00",
        "\u200b",
        "İ",
        "ﬁ",
        "①",
        "²",
        "٣",
        "１",
        "🙂",
        "我",
        "癌",
        "my ",
        "%40",
        '{"',
        "\\ud83d",
    ],
]


def masked(text):
    for span in reversed(detect(text).spans):
        text = (
            text[: span.start]
            + mask_value(text[span.start : span.end], span.type, full=False)
            + text[span.end :]
        )
    return text


def digits(rng, count):
    return "".join(rng.choices("0123456789", k=count))


def card(rng):
    body = "4" + digits(rng, 14)
    total = sum(sum(divmod(int(d) * (2 - n % 2), 10)) for n, d in enumerate(reversed(body)))
    return body + str(-total % 10)


def resident_id(rng):
    body = f"110105{rng.randint(1940, 2020)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}{digits(rng, 3)}"
    weights = (7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)
    return body + "10X98765432"[sum(int(d) * w for d, w in zip(body, weights, strict=True)) % 11]


def iban(rng):
    account = digits(rng, 18)
    return f"DE{98 - int(account + '131400') % 97:02}{account}"


MAKERS = {
    "phone": lambda rng: f"1{rng.randint(3, 9)}{digits(rng, 9)}",
    "email": lambda rng: f"u{digits(rng, 4)}.x@example.com",
    "ip": lambda rng: ".".join(str(rng.randint(1, 126)) for _ in range(4)),
    "card": card,
    "national_id": resident_id,
    "iban": iban,
}


def full_width(value):
    return "".join(chr(ord(sign) + 0xFEE0) for sign in value)


def test_f26_a_phone_between_chinese_characters_is_found_by_code_point_and_masked():
    assert detect("🙂请打13912340987找我").spans == (Span("phone", 3, 14),)
    assert CATEGORIES["phone"].level == 2
    assert masked("🙂请打13912340987找我") == "🙂请打139****0987找我"


@pytest.mark.parametrize("category", MAKERS)
@pytest.mark.parametrize("spell", [str, full_width])
def test_an_identifier_is_found_exactly_whatever_touches_it(category, spell):
    rng = random.Random(26)
    for _ in range(150):
        plain = MAKERS[category](rng)
        before, value, after = rng.choice(NEIGHBOURS), spell(plain), rng.choice(FOLLOWERS)
        text = before + value + after
        assert detect(text).spans == (Span(category, len(before), len(before + value)),), text
        assert canonical(value, category) == canonical(plain, category)
        assert "***" in masked(text)
        assert detect(masked(text)).spans == (), text


def test_any_text_gives_ordered_spans_that_lie_within_it_and_can_be_masked():
    rng = random.Random(3)
    for _ in range(2500):
        text = "".join(rng.choices(PIECES, k=rng.randint(0, 14)))
        end = 0
        for span in detect(text, label=rng.choice(["", "", "phone", "pin"])).spans:
            assert end <= span.start < span.end <= len(text), ascii(text)
            end = span.end
            assert "***" in mask_value(text[span.start : end], span.type, full=False)
            assert isinstance(canonical(text[span.start : end], span.type), str)


def test_invisible_characters_do_not_hide_a_number():
    assert masked("打139\u200b1234\u200b0987吧") == "打139****0987吧"


@pytest.mark.parametrize("ascii_only", [True, False])
def test_f27_a_password_in_tool_arguments_is_masked_and_the_json_stays_whole(ascii_only):
    arguments = {"note": "好\nMy password is Maple-Otter-62", "备注": "密码是Qwer1234", "n": 1}
    assert json.loads(masked(json.dumps(arguments, ensure_ascii=ascii_only))) == {
        "note": f"好\nMy password is {FULL_MASK}",
        "备注": f"密码是{FULL_MASK}",
        "n": 1,
    }


@pytest.mark.parametrize(
    ("label", "value", "category"),
    [
        ("password", "open sesame", "password"),
        ("user.apiKey", "abc", "api_key"),
        ("密码", "芝麻开门", "password"),
        ("phone_number", "4155550132", "phone"),
        ("passport", "533380006", "passport"),
        ("order_id", "13912340987", None),
        ("reset_password", "Choose a new one", "possible_secret"),
        ("pwd", "/home/ann/shop", "possible_secret"),
        ("password_hint", "first pet", None),
        ("password", FULL_MASK, None),
    ],
)
def test_the_name_of_a_field_is_context_for_its_value(label, value, category):
    assert detect(value, label=label).spans == ((Span(category, 0, len(value)),) if category else ())


@pytest.mark.parametrize(
    ("label", "value", "topics"),
    [
        ("note", "type 2 diabetes", {"health"}),
        ("religion", "none of your business", {"religion"}),
        ("salary", "58000", {"finances"}),
        ("民族", "回", {"ethnicity"}),
        ("identity", "Muslim", {"religion"}),
        ("health.allergy", "metformin", set()),
        ("diet", "halal", set()),
        ("favourite_colour", "black", set()),
        ("hair", "white", set()),
        ("investing_style", "conservative", set()),
        ("zodiac_sign", "Cancer", set()),
        ("favourite_film", "Dallas Buyers Club", set()),
    ],
)
def test_a_fact_is_already_said_of_a_person(label, value, topics):
    assert detect(value, label=label, of_person=True).topics == topics


def test_the_stricter_category_names_overlapping_spans():
    text = "my password is 13912340987"
    assert detect(text).spans == (Span("password", 15, 26),)
    assert detect(text, strictness={"phone": 9}).spans == (Span("phone", 15, 26),)


def test_a_secret_takes_nothing_that_overlaps_it_along():
    assert (
        masked("postgres://app:Xk29fjs8Qp@db.example.com/shop")
        == "postgres://app:********@db.example.com/shop"
    )
    text = "Send it to ann.Xk29fjs8Qp.lee@example.com"
    secret = Span("password", 15, 25)
    assert merge([*detect(text).spans, secret], lambda name: name == "password") == (
        Span("email", 11, 15),
        secret,
        Span("email", 25, 41),
    )


CUES = ["password", "db_password", "userPassword", "pwd", "pass", "api_key", "client_secret", "access_token"]
NAMES = [
    "raw",
    "user_input",
    "newPassword",
    "password2",
    "sha256",
    "base64",
    "cfg",
    "value1",
    "DB_PASS",
    "Hash256",
    "v2hash",
    "$pw3",
    "getKey2048",
    "p1",
]
EXPRESSIONS = [
    "{a}",
    "{a}.{b}",
    "{a}({b})",
    "{a}.{b}({a}).digest()",
    "{a}['{b}']",
    "await {a}({b})",
    "{a} + {b}",
    "{a}({b} + {a})",
    "{a}+{b}",
    "{a}||{b}",
    "{a} ? {b} : null",
    "{a}->{b}",
    "{a}::{b}()",
]
STATEMENTS = [
    *(
        "{cue} = {value}",
        "    self.{cue} = {value}",
        "const {cue} = {value};",
        "connect(host, {cue}={value})",
    ),
    *(
        "login({cue}, {value})",
        "if {cue} == {value}:",
        "{{ {cue}: {value}, retries: 3 }}",
        "{cue} := {value}",
    ),
    "请看这行：{cue} = {value}",
]


def test_code_that_only_handles_a_secret_holds_no_certain_one():
    rng = random.Random(16)
    for _ in range(6000):
        value = rng.choice(EXPRESSIONS).format(a=rng.choice(NAMES), b=rng.choice(NAMES))
        code = rng.choice(STATEMENTS).format(cue=rng.choice(CUES), value=value)
        assert not [span for span in detect(code).spans if is_certain_secret(span.type)], code


def test_a_made_up_literal_in_code_is_a_certain_secret_and_nothing_beside_it_is():
    rng = random.Random(16)
    forms = ['{cue} = "{value}"', "connect(host, {cue}='{value}')", '{{"{cue}": "{value}"}}', "{cue}={value}"]
    for _ in range(1000):
        secret = "".join(rng.choice(string.ascii_letters) + digits(rng, 1) for _ in range(rng.randint(6, 20)))
        code = rng.choice(forms).format(cue=rng.choice(CUES), value=secret)
        found = [code[span.start : span.end] for span in detect(code).spans if is_certain_secret(span.type)]
        assert found == [secret], code


def test_both_passwords_of_a_change_are_masked():
    assert masked("changed my password from Old#pass1 to New#pass2") == (
        f"changed my password from {FULL_MASK} to {FULL_MASK}"
    )


def test_the_end_of_a_message_at_the_limit_is_read():
    text = ("Nothing to see. 没什么。" * 10_000)[:199_950] + " 我爸有糖尿病，电话13912340987"
    found = detect(text)
    assert (found.spans, found.topics) == ((Span("phone", len(text) - 11, len(text)),), {"health"})


def test_a_text_crowded_with_one_topic_is_restricted_rather_than_left_unread():
    sentence = "What is asthma? "
    assert detect(sentence * MAX_MENTIONS).topics == set()
    assert detect(sentence * (MAX_MENTIONS + 1)).topics == {"health"}


@pytest.mark.parametrize(
    ("value", "category", "shown"),
    [
        ("+86 138 1234 5678", "phone", "138****5678"),
        ("(415) 555-0132", "phone", "****0132"),
        ("4111 1111 1111 1234", "card", "****1234"),
        ("ann.lee@example.com", "email", "a***@example.com"),
        ("203.0.113.9", "ip", "****.9"),
        ("12 Baker Street", "address", "****"),
        ("Maple-Otter-62", "password", FULL_MASK),
        ("Project Falcon", "codename", "****"),
    ],
)
def test_a_partial_mask_keeps_only_what_tells_values_apart(value, category, shown):
    assert mask_value(value, category, full=False) == shown
    assert mask_value(value, category, full=True) == FULL_MASK


def test_spellings_of_one_number_compare_equal_and_other_numbers_do_not():
    assert (
        len({canonical(v, "phone") for v in ("+44 20 7946 0958", "020 7946 0958", "+44 (0)20 7946-0958")})
        == 1
    )
    assert canonical("13912340987", "phone") != canonical("13812340987", "phone")


def test_every_category_is_named_in_both_languages():
    for category in CATEGORIES.values():
        assert category.labels["en"].isascii()
        assert re.search(r"[\u4e00-\u9fff]", category.labels["zh"])


@pytest.mark.parametrize("length", [20, 127, 128, 129, 9_000])
def test_a_token_of_any_length_is_masked_whole(length):
    token = ("a1B2c3" * length)[:length]
    assert masked(f"the api key is {token}. Thanks") == f"the api key is {FULL_MASK}. Thanks"
