"""Damage a valid input: as bytes, as words, or as JSON."""

import json
import re
from random import Random
from typing import Any

_CHARACTERS = '"\\{[]},:;.-/%=* \n\r\t\ufeff\x00\ud83d²½٣３ⅧİßſTZ〇零两十百万半年月日号周上下前后'
_NUMBERS = ("NaN", "1e999", "-1", "0", "00", "13", "31", "32", "9999", "+99:99", "-23:59", "9" * 30)
WORDS = [*_CHARACTERS, *_NUMBERS, "\\ud83d", "\\u0000", "9" * 5000, "[" * 2000, "a" * 140_000]
VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, -1e18, 10**400, "", "*", "\x00", "\ud83d", "root", "a" * 300),
    *(
        [],
        {},
        [None],
        [[]],
        [{}],
        {"": None},
        {"gte": {}},
        "0001-01-01T00:00+23:59",
        "9999-12-31T23:59-23:59",
    ),
]


def mutated(seed: bytes, other: bytes, chance: Random) -> bytes:
    for _ in range(chance.choice([1, 1, 2, 4])):
        seed = chance.choice([_as_bytes, _as_words, _as_json])(seed, other, chance)
    return seed


def _as_bytes(data: bytes, other: bytes, chance: Random) -> bytes:
    start = chance.randint(0, len(data))
    end = chance.choice([start, start + 1, start + 1, start + 4, len(data)])
    piece = chance.choice(
        [b"", chance.randbytes(1), b"\xff" * 4, other[chance.randint(0, len(other)) :][:20]]
    )
    return data[:start] + piece + data[end:]


def _as_words(data: bytes, other: bytes, chance: Random) -> bytes:
    words, others = (
        re.findall(r"(?s)[a-zA-Z_]+|\d+|.", each.decode(errors="replace")) for each in (data, other)
    )
    place = chance.randint(0, len(words))
    words[place : place + chance.randint(0, 1)] = [chance.choice(chance.choice([WORDS, others or WORDS]))]
    return "".join(words).encode(errors="surrogatepass")


def _as_json(data: bytes, other: bytes, chance: Random) -> bytes:
    lines = data.split(b"\n")
    place = chance.randrange(len(lines))
    try:
        lines[place] = json.dumps(_replace_a_part(json.loads(lines[place]), chance)).encode()
    except (ValueError, RecursionError):
        return chance.choice([_as_bytes, _as_words])(data, other, chance)
    return b"\n".join(lines)


def _replace_a_part(value: Any, chance: Random) -> Any:
    if not isinstance(value, dict | list) or not value or chance.random() < 0.15:
        return chance.choice([*VALUES, [value], {"NOT": value}])
    place = chance.choice(list(value)) if isinstance(value, dict) else chance.randrange(len(value))
    if chance.random() < 0.1:
        del value[place]
    else:
        value[place] = _replace_a_part(value[place], chance)
    return value
