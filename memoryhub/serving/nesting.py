"""How deep JSON nests, found as it arrives and without parsing it."""

from itertools import accumulate

_STEP = {**dict.fromkeys(b"[{", 1), **dict.fromkeys(b"]}", -1)}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEP)


class Nesting:
    def __init__(self) -> None:
        self.deepest = 0
        self._depth = 0
        self._in_string = False
        self._unfinished_escape = b""

    def feed(self, chunk: bytes) -> None:
        plain = (self._unfinished_escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._unfinished_escape = b"\\" if plain.endswith(b"\\") else b""
        pieces = plain.split(b'"')
        brackets = b"".join(pieces[self._in_string :: 2]).translate(None, _NOT_BRACKETS)
        self._in_string ^= len(pieces) % 2 == 0
        depths = list(accumulate(map(_STEP.__getitem__, brackets), initial=self._depth))
        self._depth, self.deepest = depths[-1], max(self.deepest, *depths)
