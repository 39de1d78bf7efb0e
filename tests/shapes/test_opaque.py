"""What counts as opaque data, and that nothing else can pass for it."""

import base64
import json
import random
import typing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types import responses

from memoryhub import shapes
from memoryhub.conversation.messages import Turn
from memoryhub.core import policy
from memoryhub.core.bodies import Body
from memoryhub.core.classification import classify
from memoryhub.inputs import parse
from memoryhub.language import tokens
from tests.shapes.sdks import SHAPES, conversation, encoded, photo

POLICY = policy.resolve({})
PHONE = "13912340987"
KEY = "sk-proj-" + "".join(random.Random(3).choices("abcdefghijkLMNOPQRSTUVW0123456789", k=156))
IMAGE = f"data:image/png;base64,{photo()}"
# Random bytes seldom hold what detection looks for, so some of that is mixed in.
BAIT = [
    b"",
    *(base64.b64decode(f"+{text}/".ljust(32, "A")) for text in (PHONE, "AKIAIOSFODNN7RXQMPLE", "HIV")),
]


def graded(message):
    """The body as it is read again from storage, and its level."""
    body = Body(parse(Turn, message).fields)
    level = classify(body, POLICY, base=1).level
    return Body.from_json(json.loads(json.dumps(body.to_json()))), level


def masked(message):
    return shapes.as_sent(graded(message)[0].masked(lambda mark: True))


@st.composite
def opaque_data(draw):
    chance = random.Random(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([18, 48, 150, 600, 6_000]))
    bait = draw(st.sampled_from(BAIT)) if size >= 150 else b""
    encode = draw(st.sampled_from([base64.b64encode, base64.urlsafe_b64encode]))
    return encode(chance.randbytes(size) + bait + chance.randbytes(draw(st.integers(0, 30)))).decode()


@settings(max_examples=300)
@given(st.sampled_from(list(SHAPES)), opaque_data(), opaque_data())
def test_any_message_with_random_opaque_parts_comes_back_byte_for_byte_at_level_one(shape, image, signature):
    for message in conversation(shape, image=image, signature=signature):
        body, level = graded(message)
        assert (shapes.as_sent(body.fields), body.marks, level) == (message, [], 1)
        assert image not in shapes.message_text(body.fields)
        assert signature not in shapes.message_text(body.fields)


@settings(max_examples=150)
@given(opaque_data(), st.lists(st.sampled_from(["file", PHONE, "看这个", "and so"]), min_size=1, max_size=6))
def test_text_round_a_data_url_is_masked_and_the_url_is_not(data, pieces):
    text = ", ".join(f"data:image/png;base64,{data}" if piece == "file" else piece for piece in pieces)
    wanted = ", ".join("139****0987" if piece == PHONE else piece for piece in text.split(", "))
    assert masked({"role": "user", "content": text})["content"] == wanted


def baited(start=b""):
    return base64.b64encode(
        start + random.Random(5).randbytes(900 - len(start)) + b"".join(BAIT) * 9
    ).decode()


BAITED_PHOTO = baited(b"\x89PNG\r\n\x1a\n")


@pytest.mark.parametrize(
    "message",
    [
        {
            "role": "user",
            "content": [{"type": "input_audio", "input_audio": {"data": baited(), "format": "wav"}}],
        },
        {"role": "user", "content": [{"type": "file", "file": {"file_data": baited()}}]},
        {"role": "user", "content": f"My password: ![](data:image/png;base64,{baited()})"},
        {"role": "user", "content": f"password: data:image/png;base64,{baited()}"},
        {"role": "user", "content": base64.encodebytes(base64.b64decode(BAITED_PHOTO)).decode()},
        {"role": "user", "content": "What is this?", "images": [baited()]},
        {"role": "tool", "content": json.dumps({"screenshot": BAITED_PHOTO, "token": None})},
        {"role": "tool", "content": json.dumps(f"data:image/png;base64,{baited()}").replace("/", "\\/")},
        {
            "role": "assistant",
            "metadata": {"agents_item": {"type": "reasoning", "encrypted_content": baited()}},
        },
        {"type": "image_generation_call", "id": "ig_1", "status": "completed", "result": baited()},
        {"type": "compaction", "encrypted_content": baited()},
        {
            "parts": [
                {"functionResponse": {"name": "look", "response": {"mimeType": "a/b", "data": baited()}}}
            ]
        },
    ],
    ids=range(12),
)
def test_opaque_data_is_whole_and_nearly_free_wherever_it_is(message):
    body, level = graded(message)
    assert (masked(message), level) == ({k: v for k, v in message.items() if k != "metadata"}, 1)
    assert body.fields.get("metadata") == message.get("metadata")
    assert shapes.message_tokens(body.fields, tokens.estimate) < 150


def hiding_places(text):
    parts = [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": text}},
        {"type": "image", "source": {"type": "base64", "media_type": text, "data": photo()}},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{text}"}},
        {"type": "image_url", "image_url": {"url": f"{IMAGE} {text}"}},
        {"type": "text", "text": f"{IMAGE}\n{text}"},
        {"type": "thinking", "thinking": text, "signature": photo()},
        {"type": "thinking", "thinking": "", "signature": text},
        {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"id": text, "data": text}},
        {"type": "tool_use", "id": text, "name": text, "input": {}},
        {"type": "tool_result", "tool_use_id": text, "content": text},
        {"type": text},
        {"thoughtSignature": text},
    ]
    yield from ({"role": "assistant", "content": [part]} for part in parts)
    for name in ("id", "status", "encrypted_content", "language", "thinking_blocks", "something_new"):
        yield {"role": "assistant", "content": "Hi", name: text}
    yield {"role": "assistant", "provider_specific_fields": {"id": text, "signature": text}}


@pytest.mark.parametrize(
    ("text", "secret"),
    [(PHONE, PHONE), (f"ring me on {PHONE}", PHONE), ("ida@example.org", "ida@"), (KEY, KEY[20:60])],
    ids=["number", "sentence", "e-mail", "key"],
)
def test_ordinary_text_is_masked_whatever_name_it_is_put_under(text, secret):
    assert [message for message in hiding_places(text) if secret in json.dumps(masked(message))] == []


def test_a_labelled_secret_is_found_in_any_providers_arguments():
    login = {"password": "Tr0ub4dor&3x"}
    messages = [
        {"role": "model", "parts": [{"functionCall": {"name": "log_in", "args": login}}]},
        {"type": "function_call", "call_id": "c", "name": "log_in", "arguments": json.dumps(login)},
        {"type": "tool_search_call", "call_id": "c", "arguments": login},
        {"type": "tool", "content": "ok", "tool_call_id": "c", "artifact": login},
    ]
    assert [message for message in messages if "Tr0ub4dor" in json.dumps(masked(message))] == []


def test_marks_that_the_first_release_stored_still_point_at_their_text():
    """As 5b6c417 numbered them: names and opaque values count, and offsets run through a data URL."""
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded(300)}}
    link = {"type": "image_url", "image_url": {"url": f"{IMAGE} or so"}}
    text = f"{IMAGE} Ring {PHONE}"
    fields = {"content": [picture, link, {"type": "text", "text": text}], "role": "user"}
    marks = [[7, 40, 51, "phone", 2], [13, 90, 101, "phone", 2], [13, len(text) - 11, len(text), "phone", 2]]
    body = Body.from_json({"fields": fields, "marks": marks})
    assert body.masked(lambda mark: True)["content"] == [
        picture,
        link,
        {"type": "text", "text": f"{IMAGE} Ring 139****0987"},
    ]
    assert json.loads(json.dumps(body.to_json()))["marks"] == marks[2:]


def test_no_member_of_a_responses_item_is_taken_for_a_mistake():
    kinds = typing.get_args(typing.get_args(responses.ResponseOutputItem)[0])
    assert len(kinds) > 20
    for kind in kinds:
        item = {field.alias or name: "x" for name, field in kind.model_fields.items()}
        item["type"] = typing.get_args(kind.model_fields["type"].annotation)[0]
        item |= {"role": "assistant"} if "role" in item else {}
        assert shapes.as_sent(parse(Turn, item).fields) == item
