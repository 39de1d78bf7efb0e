"""The made-up conversations of a release's fixture."""

from base64 import b64encode
from hashlib import shake_256
from typing import Any

Message = dict[str, Any]


def _opaque(seed: str, size: int) -> str:
    return b64encode(shake_256(seed.encode()).digest(size)).decode()


def _says(role: str, content: Any, **fields: Any) -> Message:
    return {"role": role, "content": content, **fields}


def _text(text: str) -> Message:
    return {"type": "text", "text": text}


def _call(call_id: str, name: str, arguments: str) -> Message:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


_PHOTO = _opaque("photo", 90)

# Stored marks point at leaves by number, so each shape is followed by a value that has to stay masked.
SHAPES: list[Message] = [
    _says("system", "You are a travel desk. Escalate to desk@example.org."),
    _says(
        "user",
        [
            _text("Here is the ticket."),
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{_PHOTO}", "detail": "low"}},
            _text("Send the invoice to noor.haddad@example.com please."),
        ],
        metadata={"seat": 14, "contact": {"phone": "+1 415 555 0132"}},
        tags=["travel/rail"],
    ),
    _says(
        "user",
        [
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": _PHOTO}},
            {"type": "input_image", "image_url": f"data:image/jpeg;base64,{_PHOTO}"},
            {"type": "input_audio", "input_audio": {"data": _opaque("audio", 60), "format": "wav"}},
            {"type": "file", "file": {"filename": "a.pdf", "file_data": f"data:text/pdf;base64,{_PHOTO}"}},
            "A bare string in a list.",
            _text("我的手机号是13812345678，到了给我打电话。"),
        ],
    ),
    _says(
        "assistant",
        None,
        tool_calls=[
            _call("call_1", "find_booking", '{"email": "noor.haddad@example.com", "id": "B-77"}'),
            _call("call_2", "find_trains", '{"from": "Ghent", "to": "Lyon"}'),
        ],
        reasoning_content="Look the booking up under noor.haddad@example.com first.",
        reasoning_details=[
            {"type": "reasoning.encrypted", "id": "rs_1", "data": _opaque("reasoning", 48), "index": 0},
            {"type": "reasoning.text", "signature": _opaque("sign", 24), "text": "Ring +1 415 555 0132."},
        ],
    ),
    _says("tool", '{"booking": "B-77", "card": "4111 1111 1111 1111"}', tool_call_id="call_1"),
    _says("tool", [_text("The sleeper leaves at 21:40.")], tool_call_id="call_2", ttl=30 * 86_400),
    _says(
        "assistant",
        [
            {"type": "thinking", "thinking": "A refund needs the lookup.", "signature": _opaque("think", 36)},
            {"type": "redacted_thinking", "data": _opaque("redacted", 36)},
            {"type": "tool_use", "id": "toolu_1", "name": "refund", "input": {"to": "bank@example.net"}},
        ],
    ),
    _says(
        "user",
        [
            {"type": "tool_result", "tool_use_id": "toolu_1", "content": [_text("Refunded 12500 cents.")]},
            _text("My IBAN is DE89 3704 0044 0532 0130 00, if that helps."),
        ],
    ),
    _says(
        "assistant",
        [
            {
                "type": "tool-call",
                "toolCallId": "c3",
                "toolName": "notify",
                "input": {"to": "ops@example.org"},
            },
            _text("I have told ops@example.org."),
        ],
        annotations=[
            {"type": "url_citation", "url_citation": {"url": "https://example.com", "title": "FAQ"}}
        ],
        audio={"id": "audio_1", "data": _opaque("speech", 45), "transcript": "Write to help@example.org."},
        reasoning="Nothing else is owed to noor.haddad@example.com.",
    ),
    _says("user", "The wifi password is Tr0ub4dor&3xq and my email is noor.haddad@example.com", name="noor"),
]

MASKED_IN_SHAPES = ["noor.haddad", "555 0132", "13812345678", "4111 1111", "bank@", "0532", "ops@", "help@"]

ENGLISH: list[Message] = [
    _says("user", "My name is Ida. I live in Porto and I work at Fenwick Glass."),
    _says("assistant", "Good to meet you, Ida."),
    _says("user", "I keep three hives of bees on the roof.", external_id="bees"),
    _says("user", "The spare key is under the blue flowerpot.", pinned=True),
    _says("user", "I have asthma, so I carry an inhaler."),
    _says("user", "My dog is called Biscuit."),
    _says("user", "You can reach me on +44 20 7946 0958."),
    _says("user", "The parcel code is valid this month only.", ttl=30 * 86_400),
    _says("user", "This one stays between us.", sensitivity=3),
]

PLANNING: list[Message] = [
    _says("user", "Help me plan the kitchen renovation."),
    _says("assistant", "Would you like oak or granite for the worktop?"),
    _says("user", "Let's go with oak, because it is cheaper. I still need to call the plumber."),
    _says("assistant", "Oak it is. The plumber is on your list."),
]

CHINESE: list[Message] = [
    _says("user", "我叫林晓雨，我住在杭州。"),
    _says("assistant", "你好，晓雨。"),
    _says("user", "我每个周末都去西湖边骑自行车。"),
    _says("user", "我对花生过敏。"),
    _says("user", "我的身份证号是11010519491231002X。"),
    _says("user", "备用钥匙放在门口的鞋柜里。", pinned=True),
]

SHOPPING: list[Message] = [
    _says("user", "I ordered the green raincoat in size 40."),
    _says("user", "Charge my card 4111 1111 1111 1111 and write to omar@example.com."),
    _says("user", "I am a Buddhist and I meditate every morning."),
    _says("user", "Always leave parcels with the neighbour.", pinned=True),
]

# Who asks what, and words of the message that answers it. The two share no keyword in the second list.
BY_KEYWORD = [
    ("default", "ida", "flowerpot", "blue flowerpot"),
    ("default", "mei", "西湖", "骑自行车"),
    ("shop", "omar", "raincoat", "green raincoat"),
    ("bank", "omar", "raincoat", "green raincoat"),
]
BY_MEANING = [
    ("default", "ida", "谁在屋顶养蜜蜂？", "hives of bees"),
    ("default", "mei", "cycling at the weekend by the lake", "骑自行车"),
    ("shop", "omar", "绿色的雨衣", "green raincoat"),
    ("bank", "omar", "绿色的雨衣", "green raincoat"),
]
