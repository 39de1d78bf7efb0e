"""How deep JSON nests, found as it arrives and without parsing it."""

from contextlib import suppress
from itertools import accumulate

import ijson

from memoryhub.errors import Invalid

MAX_DEPTH = 32
_NAMING_BYTES = 65_536
_STEP = {**dict.fromkeys(b"[{", 1), **dict.fromkeys(b"]}", -1)}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEP)


class Nesting:
    def __init__(self, limit: int = MAX_DEPTH) -> None:
        self.deepest = 0
        self._limit = limit
        self._opening = b""
        self._depth = 0
        self._in_string = False
        self._unfinished_escape = b""

    def feed(self, chunk: bytes) -> None:
        self._opening += chunk[: _NAMING_BYTES - len(self._opening)]
        plain = (self._unfinished_escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._unfinished_escape = b"\\" if plain.endswith(b"\\") else b""
        pieces = plain.split(b'"')
        brackets = b"".join(pieces[self._in_string :: 2]).translate(None, _NOT_BRACKETS)
        self._in_string ^= len(pieces) % 2 == 0
        depths = list(accumulate(map(_STEP.__getitem__, brackets), initial=self._depth))
        self._depth, self.deepest = depths[-1], max(self.deepest, max(depths))

    def fault(self) -> Invalid | None:
        if self.deepest <= self._limit:
            return None
        field = _deep_field(self._opening)
        return Invalid(f"{field} is nested more than {MAX_DEPTH} deep.", field=field, code="too_deep")


def _deep_field(opening: bytes) -> str:
    """The field in which the nesting runs away, such as `messages[0].metadata`, if it starts early enough."""
    path: list[str | int] = []
    with suppress(ijson.JSONError, UnicodeError):
        for event, value in ijson.basic_parse(opening, buf_size=256):
            _follow(path, event, value)
            if len(path) > MAX_DEPTH and isinstance(path[0], str):
                inside_a_list = isinstance(path[1], int) and isinstance(path[2], str)
                return (f"{path[0]}[{path[1]}].{path[2]}" if inside_a_list else path[0])[:255]
    return "body"


def _follow(path: list[str | int], event: str, value: str) -> None:
    if event in ("end_map", "end_array"):
        path.pop()
    elif event == "map_key":
        path[-1] = value
    else:
        if path and isinstance(path[-1], int):
            path[-1] += 1
        if event in ("start_map", "start_array"):
            path.append("" if event == "start_map" else -1)
