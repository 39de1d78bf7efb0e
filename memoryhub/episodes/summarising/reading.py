"""What a summariser needs of the learned reader. The caller passes one in, so no model is imported here."""

from collections.abc import Sequence
from typing import Protocol

MOST_READINGS = 40  # messages of one task
MOST_COMPARISONS = 24  # pairs of lines, for one task


class Chances(Protocol):
    @property
    def own(self) -> float: ...
    @property
    def change(self) -> float: ...
    @property
    def decides(self) -> float: ...
    @property
    def rejects(self) -> float: ...
    @property
    def to_do(self) -> float: ...
    @property
    def game_starts(self) -> float: ...
    @property
    def game_ends(self) -> float: ...


class Judged(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def chances(self) -> Chances: ...


class Relation(Protocol):
    @property
    def both_hold(self) -> float: ...
    @property
    def replaces(self) -> float: ...
    @property
    def ends(self) -> float: ...
    @property
    def fulfils(self) -> float: ...


class Reader(Protocol):
    def read(self, text: str, previous: str = "") -> Sequence[Judged]: ...
    def compare(self, earlier: str, later: str) -> Relation: ...


class Rationed:
    """A reader for one task. It answers nothing twice, and gives None once its passes are spent."""

    def __init__(self, reader: Reader | None) -> None:
        self._reader = reader
        self._read: dict[tuple[str, str], Sequence[Judged]] = {}
        self._compared: dict[tuple[str, str], Relation] = {}

    def read(self, text: str, previous: str) -> Sequence[Judged] | None:
        if self._reader and (text, previous) not in self._read and len(self._read) < MOST_READINGS:
            self._read[text, previous] = self._reader.read(text, previous)
        return self._read.get((text, previous))

    def compare(self, earlier: str, later: str) -> Relation | None:
        if self._reader and (earlier, later) not in self._compared and len(self._compared) < MOST_COMPARISONS:
            self._compared[earlier, later] = self._reader.compare(earlier, later)
        return self._compared.get((earlier, later))
