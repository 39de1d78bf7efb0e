"""Each parser with valid inputs to start from, and ways to damage them: as bytes, as words or as JSON."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from random import Random
from typing import Any

from memoryhub import shapes
from memoryhub.core.filters import compile_filter
from memoryhub.core.leaves import rewritten
from memoryhub.crypto.datakey import DataKey
from memoryhub.crypto.envelope import EnvelopeError
from memoryhub.documents import cutting
from memoryhub.documents.formats import reading
from memoryhub.documents.formats.blocks import Block, Refused
from memoryhub.errors import Invalid
from memoryhub.imports.formats.reading import ImportFile
from memoryhub.imports.formats.records import BadRecord, UnreadableFile
from memoryhub.imports.formats.times import TimeReader
from memoryhub.inputs import parse, read_json
from memoryhub.language import tokens
from memoryhub.language.dates import find_dates
from memoryhub.proxy import chats
from memoryhub.shapes import opaque, replay
from support.pdfs import pdf_of_streams

_KEY = DataKey(bytes(32), "project/person")
_SEALED = [_KEY.seal(text, "memory.body", "row") for text in (b"", b"I keep bees")]
_MOMENTS = [
    datetime(2024, 2, 29, 23, 30, tzinfo=timezone(timedelta(hours=8))),
    datetime(1000, 1, 1, tzinfo=UTC),
    datetime(8999, 12, 31, tzinfo=UTC),
]
_MEMORIES = [
    {},
    {
        "agent_id": "a",
        "occurred_at": _MOMENTS[0],
        "metadata": {"floor": 6, "tags": ["x", 1], "a": {"b": "c"}},
    },
    {"session_id": "s", "occurred_at": _MOMENTS[1], "metadata": {"floor": "six", "tags": None, "a": 1e308}},
]


def filters(data: bytes) -> None:
    with suppress(Invalid):
        keep = compile_filter(read_json(data), wildcard=len(data) % 2 == 0)
        assert all(isinstance(keep(memory), bool) for memory in _MEMORIES)


def imports(data: bytes) -> None:
    try:
        file = ImportFile(io.BytesIO(data), max_bytes=10**7)
        survey = file.survey()
    except UnreadableFile:
        return
    assert len(list(file.records(date_order=survey.date_order))) >= survey.total


def dates(data: bytes) -> None:
    text, taken = data.decode(errors="replace"), 0
    for mention in find_dates(text, _MOMENTS[len(data) % 3]):
        assert taken <= mention.start < mention.end <= len(text)
        assert mention.first.astimezone(UTC) < mention.last.astimezone(UTC)
        taken = mention.end
    with suppress(BadRecord):
        TimeReader().read(text)


def messages(data: bytes) -> None:
    from memoryhub.conversation.messages import Turn  # Django must be set up, which only this target needs.

    try:
        fields = parse(Turn, read_json(data)).fields
    except Invalid:
        return
    assert isinstance(shapes.message_text(fields) + shapes.words(fields["content"]), str)
    assert shapes.message_tokens(fields, tokens.rough) >= 0
    assert opaque.size(fields) >= 0
    assert rewritten(fields, lambda leaf: leaf.text) == fields
    assert shapes.role_of(fields)
    shapes.calls(fields), shapes.results(fields)
    json.dumps([shapes.as_sent(fields), shapes.for_provider(replay.without_broken_signatures(fields))])


def chat_requests(data: bytes) -> None:
    with suppress(Invalid):
        if chat := chats.read(data, {}):
            assert all(isinstance(each.identity + each.words, str) for each in chat.said)
            assert b"Keeps bees" in chat.with_memory("Keeps bees")


def envelopes(data: bytes) -> None:
    with suppress(EnvelopeError):
        _KEY.unseal(data, "memory.body", "row")
        assert data in _SEALED


def texts(data: bytes) -> None:
    """The first byte chooses the file's name."""
    with suppress(Refused, RecursionError):  # The reading process refuses what is nested too deeply.
        _check_cuts(reading.read(data[1:], _NAMES[sum(data[:1]) % len(_NAMES)]).blocks)


def pdf_pages(data: bytes) -> None:
    """The drawing commands of each page are damaged, and the file around them is whole."""
    with suppress(Refused):
        pages = [zlib.compress(page) for page in data.split(b"\f")]
        blocks = reading.read(pdf_of_streams(pages), "a.pdf").blocks
        assert all(each.pages and 1 <= each.pages[0] <= each.pages[1] <= len(pages) for each in blocks)
        _check_cuts(blocks)


def _check_cuts(blocks: list[Block]) -> None:
    """Every passage can be stored, and no text is lost."""
    sections = list(cutting.sections(blocks))
    passages = [passage.text for section in sections for passage in section.passages()]
    headings = {heading for section in sections for heading in section.headings}
    assert all(0 < len(text) <= cutting.LONGEST_PASSAGE for text in passages)
    assert all(len(section.headings) <= cutting.DEEPEST_HEADING for section in sections)
    assert b"\0" not in "".join([*passages, *headings]).encode()
    kept = "".join("".join(passages).split())
    assert all(block.text in headings or "".join(block.text.split()) in kept for block in blocks)


def _json(*values: Any) -> bytes:
    return "\n".join(json.dumps(value, ensure_ascii=False) for value in values).encode()


def _zipped(content: bytes, method: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("会话/conversations.json"), content, method)
    return file.getvalue()


def _files() -> list[bytes]:
    time, table = (
        "2025-03-14T09:30:00Z",
        "key,value,date,multi\ncity,苏州,25/03/2025,no\npet,cat,2025年3月4日,是\n",
    )
    said = {
        "author": {"role": "user"},
        "create_time": 1.7e9,
        "content": {"content_type": "text", "parts": ["Hi"]},
    }
    nodes = {"root": {"message": None, "parent": None}, "a": {"id": "a", "parent": "root", "message": said}}
    chatgpt = _json(
        [{"id": "c", "title": "Bees", "create_time": 1.7e9, "current_node": "a", "mapping": nodes}]
    )
    turn = {"uuid": "m", "sender": "human", "created_at": time, "content": [{"type": "text", "text": "Hi"}]}
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    return [
        chatgpt,
        _json([{"uuid": "c", "name": "Bees", "chat_messages": [turn, {**turn, "parent_message_uuid": "m"}]}]),
        _json(
            {
                "results": [
                    {"id": "1", "memory": "Keeps bees", "user_id": "ida", "created_at": time, "metadata": {}}
                ]
            }
        ),
        _json(
            {"role": "user", "content": "Hi", "timestamp": time}, {"role": "assistant", "tool_calls": [call]}
        ),
        *(table.encode(encoding) for encoding in ("utf-8", "gbk", "utf-16")),
        *(_zipped(chatgpt, method) for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2)),
    ]


def _drawn(*lines: tuple[str, int, int, int]) -> bytes:
    return "\n".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET" for text, size, x, y in lines).encode()


def _pages() -> bytes:
    body = [
        ("Money", 18, 60, 760),
        ("Anyone who works part of the time is paid for the hours in the infor-", 11, 60, 730),
        ("mation sheet.", 11, 60, 716),
        *(("Oak plank", 11, 60, 690), ("12.50", 11, 112, 690), ("Hinge ", 11, 60, 676), ("4", 11, 112, 676)),
        *(("1.", 11, 60, 650), ("Order early.", 11, 90, 650)),
    ]
    return b"\f".join(_drawn(("Handbook", 9, 60, 810), *body, (f"Page {n}", 9, 60, 30)) for n in (1, 2))


_NAMES = ("a.txt", "a.md", "a.html")
_TEXTS = [
    "\0Shed\n====\n\nKeys\n----\nOn the hook.\n\n## 工具\n\n" + "梯子在仓库里，用完请放回。" * 200,
    "\1---\ntags: farm\n---\n# Leave\n\n1. Ask\n   - ~~早~~\n\n### Rates\n\n"
    "| City | 住宿 |\n|--|--|\n| Leeds | 95 |",
    "\2<h1>Shop</h1><p>Open<br>daily<ol start=3><li><pre>a\n b</pre></ol><h3>Fruit</h3><table><caption>Kinds"
    "</caption><tr><td><b>Fruit</b><td colspan=2><b>大小</b><tr><td rowspan=2>Pear<td>small"
    "<tr><td>大</table>",
]
_MESSAGES = json.loads(Path(__file__).with_name("fuzzed_messages.json").read_bytes())
_FILTERS = [
    {"AND": [{"metadata": {"floor": {"gte": 4, "lte": 8}}}, {"NOT": {"agent_id": {"in": ["a", "b"]}}}]},
    {"OR": [{"occurred_at": {"gt": "2024-01-01T00:00:00+08:00"}}, {"metadata.tags": {"icontains": "X"}}]},
    {"session_id": "*", "metadata.a.b": {"ne": "c"}, "occurred_at": {"nin": ["2024-01-01"]}},
]
_DATES = """
    two months ago|the last week of August 2023|Friday next week|in the past 3 days|on October 13, 2023
    2023-05-08T10:00+08:00|25/12/2023 9:30 PM|last Christmas|in twenty-one years|8th of May|1741000000|45730.5
    下周三去苏州|二〇二三年十二月二十五日|三个半月前|上个月15号|今年下半年|最近两周|２０２３年６月|去年春节|大后天
"""

TARGETS: dict[str, tuple[Callable[[bytes], None], list[bytes]]] = {
    "filters": (filters, [_json(each) for each in _FILTERS]),
    "imports": (imports, _files()),
    "dates": (
        dates,
        [text.strip().encode() for line in _DATES.strip().splitlines() for text in line.split("|")],
    ),
    "messages": (messages, [_json(each) for each in _MESSAGES]),
    "chats": (
        chat_requests,
        [_json({"user": "ida", "messages": [each, _MESSAGES[0]]}) for each in _MESSAGES[:4]],
    ),
    "envelopes": (envelopes, _SEALED),
    "texts": (texts, [each.encode() for each in _TEXTS]),
    "pdf_pages": (pdf_pages, [_pages()]),
}


def inputs(name: str, seed: int) -> Iterator[bytes]:
    chance, (_, valid) = Random(seed), TARGETS[name]
    while True:
        yield mutated(chance.choice(valid), chance.choice(valid), chance)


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
