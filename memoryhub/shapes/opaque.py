"""Tells text from opaque data: files, encrypted reasoning, signatures and a provider's ids.

Opaque data is never scanned, masked, indexed or counted. A name alone never makes a value opaque. The value
must also look like what the name promises, so that ordinary text cannot hide under it.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from memoryhub.sensitivity import detect
from memoryhub.shapes.names import listed

_ANYWHERE = listed("opaque", "anywhere")
_IN_A_PART = listed("opaque", "in_a_part")
_MEDIA_TYPES = listed("opaque", "media_types")
_IDS = listed("opaque", "ids")
_ID_PREFIXES = tuple(listed("opaque", "id_prefixes"))
_FREE = listed("opaque", "free")
FIGURES = listed("opaque", "figures")
_TOOL_MEMBERS = frozenset({"args", "arguments", "input", "response", "tool_call_id"})

_SHORTEST = 16
_LONGEST_KEY = 256  # up to this length, base64 may be an API key or a card number
_MOSTLY_DIGITS = 0.45  # random base64 has a third of that
_SHORTEST_FILE = 64
_MOST_SHORT_URLS = 50
_SURELY_A_FILE = 8_000  # longer than an encoded private key

_SIGN = "[A-Za-z0-9+/_-]"
_SIGNS_AS_A = bytes(ord("A") if re.match(_SIGN, chr(byte)) else 0 for byte in range(256))
_ENCODED = re.compile(rf"(?:{_SIGN}{{60,}}+=*\r?\n)*+{_SIGN}*+=*\n?")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]++[_/-]?)++")
_NAME = re.compile(r"[A-Za-z0-9_.:|=+/-]+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_MEDIA_TYPE = re.compile(r"[a-z]+/[A-Za-z0-9.+*-]{1,80}")

# Base64 in lines of equal length, as mail and the `base64` command write it. A short last line needs its
# padding, or it could be the first word of the text that follows.
_LINE_BREAK = r"(?:\r?\n|\\n)"
_WRAPPED = "|".join(
    rf"(?:{_SIGN}{{{width}}}{_LINE_BREAK}){{2,}}+(?:{_SIGN}{{1,{width}}}={{1,2}})?" for width in (76, 64)
)
_UNWRAPPED = rf"(?:{_SIGN}++|\\/|\\u002[Bb])++={{0,2}}"  # some JSON writers escape "/" and "+"
_DATA_URL = re.compile(
    rf"data:[\w.+/\\-]{{0,100}}(?:;[\w=.-]{{1,60}}){{0,4}};base64,({_WRAPPED}|{_UNWRAPPED})", re.A
)
_BARE = re.compile(rf"(?<!{_SIGN})(?:{_WRAPPED}|{_SIGN}{{{_SHORTEST_FILE},}}+={{0,2}})")
# How PNG, JPEG, GIF, WebP and WAV, PDF, MP3, Ogg, FLAC, MP4 and HEIC, WebM and Office files begin.
_FILE_START = re.compile(
    "iVBORw0KGg|[/_]9j[/_]|R0lGOD|UklGR|JVBERi0|SUQz|T2dnUw|ZkxhQ|AAAA..Z0eX|GkXfo|UEsDB"
)
_PRIVATE_USE = range(0xF0000, 0x110000)


@dataclass(frozen=True, slots=True)
class Place:
    """Where a value lies in a message."""

    label: str = ""  # the nearest member name
    holder: Mapping[str, Any] = field(default_factory=dict)  # the object that has that member
    free: bool = False  # inside JSON of the caller's or a tool's own design, where names promise nothing

    def member(self, holder: Mapping[str, Any], name: str) -> "Place":
        if self.label.endswith("signatures__"):  # LangChain files each signature under its call's id.
            return self
        return Place(name, holder, self.free or _is_free(holder, name))


def _is_free(holder: Mapping[str, Any], name: str) -> bool:
    """The AI SDK's model messages wrap a tool's JSON or parts in a typed `output`. Its UI messages do not."""
    if name == "value" and holder.get("type") == "content":
        return False
    if name == "output" and holder.get("type") == "tool-result":
        return False
    return name in _FREE or ("toolCallId" in holder and name in ("output", "result"))


def is_opaque(value: str, place: Place) -> bool:
    """Whether all of `value` is opaque. `files_in` finds what is opaque within a text."""
    label = place.label
    if label in _ANYWHERE:
        return _is_encoded(value)
    if label in _IN_A_PART:
        described = any(name in place.holder for name in _MEDIA_TYPES)
        return (described or not place.free) and _is_encoded(value)
    if place.free:
        return False
    if label in _MEDIA_TYPES:
        return _MEDIA_TYPE.fullmatch(value) is not None
    names_a_tool = label == "name" and not _TOOL_MEMBERS.isdisjoint(place.holder)
    return (label in _IDS or names_a_tool) and is_name(value)


def is_name(value: str) -> bool:
    """Whether it is one word of a protocol or an id, and not a sensitive value."""
    if not _NAME.fullmatch(value):
        return False
    if _WORDS.fullmatch(value) or _UUID.fullmatch(value) or value.startswith(_ID_PREFIXES):
        return True
    return not _is_sensitive(value)


def _is_encoded(value: str) -> bool:
    if len(value) < _SHORTEST or not _ENCODED.fullmatch(value):
        return False
    return len(value) > _LONGEST_KEY or not (_WORDS.fullmatch(value) or _is_sensitive(value))


def _is_sensitive(value: str) -> bool:
    """Whether it is a key or a number. A span that random data holds by chance is neither."""
    spans = detect(value).spans if len(value) <= _LONGEST_KEY else ()
    if not spans:
        return False
    is_one_span = spans[0].start == 0 and spans[0].end >= len(value.rstrip("=\n"))
    return is_one_span or sum(map(str.isdigit, value)) >= _MOSTLY_DIGITS * len(value)


def files_in(text: str) -> list[tuple[int, int]]:
    """Where a text holds data URLs, or files in bare base64."""
    found, done, short_ones = [], 0, 0
    for url in _DATA_URL.finditer(text) if ";base64," in text else ():
        if len(url[1]) <= _LONGEST_KEY and not _FILE_START.match(url[1]):
            short_ones += 1  # Checking one is slow, so past a limit the rest count as text.
            if short_ones > _MOST_SHORT_URLS or not _is_encoded(url[1].replace("\\", "")):
                continue
        found += [*_bare_files(text, done, url.start()), url.span()]
        done = url.end()
    return found + _bare_files(text, done, len(text))


def _bare_files(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Every text passes here, and nearly all have no long run of base64. That much is quick to find out."""
    if b"A" * _SHORTEST_FILE not in text[start:end].encode(errors="replace").translate(_SIGNS_AS_A):
        return []
    return [run.span() for run in _BARE.finditer(text, start, end) if _is_file(run[0])]


def _is_file(run: str) -> bool:
    if _FILE_START.match(run):
        return True
    return len(run) >= _SURELY_A_FILE and run != run.lower() and run != run.upper()


def without_files(text: str, replacement: str) -> str:
    pieces, done = [], 0
    for start, end in files_in(text):
        pieces.append(text[done:start])
        done = end
    return replacement.join([*pieces, text[done:]])


class Readable:
    """A text with one stand-in character for each file in it, so that it can be scanned, masked or cut."""

    def __init__(self, whole: str) -> None:
        self.text = whole
        self._files: dict[int, str] = {}  # by the stand-in's code point
        self._spans = files_in(whole)
        if not self._spans:
            return
        taken = set() if whole.isascii() else set(whole)
        unused = (point for point in _PRIVATE_USE if chr(point) not in taken)
        pieces, done = [], 0
        for (start, end), point in zip(self._spans, unused, strict=False):
            self._files[point] = whole[start:end]
            pieces += [whole[done:start], chr(point)]
            done = end
        self.text = "".join(pieces) + whole[done:]
        del self._spans[len(self._files) :]

    def restored(self, changed: str) -> str:
        """`changed`, which was made from `text`, with each file back in place of its stand-in."""
        return changed.translate(self._files) if self._files else changed

    def offset_in_whole(self, offset: int) -> int:
        for start, end in self._spans:
            if offset > start:
                offset += end - start - 1
        return offset

    def offset_in_text(self, offset: int) -> int:
        return offset - sum(min(offset, end - 1) - start for start, end in self._spans if offset > start)


def strings(value: Any, place: Place) -> Iterator[tuple[str, Place]]:
    """Each string among the values of some JSON, with its place."""
    if isinstance(value, str):
        yield value, place
    elif isinstance(value, list):
        for member in value:
            yield from strings(member, place)
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from strings(member, place.member(value, name))


def size(message: Mapping[str, Any]) -> int:
    """How many bytes of a message are opaque."""
    total = 0
    for value, place in strings(message, Place()):
        if len(value) < _SHORTEST_FILE:
            continue
        if is_opaque(value, place):
            total += len(value)
        else:
            total += sum(end - start for start, end in files_in(value))
    return total
