"""The record of one task. Every line knows the turns that it came from, so that it can be taken back."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from memoryhub.language import DEFAULT_LANGUAGE

PARTS = ("decisions", "open_questions", "todos", "rejected", "pitfalls")
CLOSABLE = ("open_questions", "todos")
MAX_ITEMS = 12  # lines that a summariser may give one part


@dataclass(frozen=True, slots=True)
class Said:
    """A turn as a summariser sees it."""

    id: str
    role: str
    text: str


@dataclass(frozen=True, slots=True)
class Item:
    text: str
    sources: tuple[str, ...] = ()
    reason: str = ""
    reason_sources: tuple[str, ...] = ()
    done: bool = False
    closed_by: str = ""  # the later episode that closed it, if one did
    edited: bool = False  # someone wrote it themselves, so no summariser replaces it

    @classmethod
    def from_field(cls, stored: Mapping[str, Any] | str) -> Self:
        if isinstance(stored, str):
            return cls(stored)
        known = {name: stored[name] for name in cls.__slots__ if stored.get(name)}
        fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in known.items()}
        return cls(fields.pop("text", ""), **fields)

    def to_field(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__slots__}
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
            if value
        }

    def without(self, gone: Collection[str]) -> Self | None:
        if any(source in gone for source in self.sources):
            return None
        if any(source in gone for source in self.reason_sources):
            return replace(self, reason="", reason_sources=())
        return self


@dataclass(frozen=True, slots=True)
class Outline:
    language: str = DEFAULT_LANGUAGE
    method: str = "extractive"
    title: Item = Item("")
    goal: Item = Item("")
    parts: Mapping[str, tuple[Item, ...]] = field(default_factory=dict)

    def __getitem__(self, part: str) -> tuple[Item, ...]:
        return self.parts.get(part, ())

    @property
    def status(self) -> str:
        return "open" if any(not item.done for part in CLOSABLE for item in self[part]) else "done"

    def items(self) -> Iterator[Item]:
        yield from (self.title, self.goal)
        for part in PARTS:
            yield from self[part]

    @property
    def sources(self) -> list[str]:
        cited = (source for item in self.items() for source in (*item.sources, *item.reason_sources))
        return list(dict.fromkeys(cited))

    @property
    def repeats_title(self) -> bool:
        return self.title.text.rstrip("…").lower() in self.goal.text.lower()

    @property
    def text(self) -> str:
        """Every line once, for search and for reading."""
        items = list(self.items())
        if self.repeats_title:
            del items[0]
        return "\n".join(dict.fromkeys(line for item in items for line in (item.text, item.reason) if line))

    def mapped(self, change: Callable[[Item], Item | None]) -> Self:
        """Each line changed, or dropped where `change` gives None."""
        parts = {part: tuple(filter(None, map(change, self[part]))) for part in PARTS}
        return replace(
            self, title=change(self.title) or Item(""), goal=change(self.goal) or Item(""), parts=parts
        )

    def without(self, gone: Collection[str]) -> Self:
        """The outline less everything that drew on those turns."""
        return self.mapped(lambda item: item.without(gone))

    def with_part(self, part: str, items: Sequence[Item]) -> Self:
        return replace(self, parts={**self.parts, part: tuple(items)})

    def to_fields(self) -> dict[str, Any]:
        """As an episode's envelope holds it."""
        heads = {"title": self.title, "goal": self.goal}
        return {
            **{name: item.text for name, item in heads.items()},
            **{part: [item.to_field() for item in self[part]] for part in PARTS},
            "status": self.status,
            "method": self.method,
            "language": self.language,
            "provenance": {name: replace(item, text="").to_field() for name, item in heads.items()},
        }

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        provenance = fields.get("provenance") or {}
        title, goal = (
            Item.from_field({**provenance.get(name, {}), "text": fields.get(name)})
            for name in ("title", "goal")
        )
        parts = {part: tuple(map(Item.from_field, fields.get(part) or ())) for part in PARTS}
        language = fields.get("language", DEFAULT_LANGUAGE)
        return cls(language, fields.get("method", "extractive"), title, goal, parts)


def distinct(items: Sequence[Item]) -> tuple[Item, ...]:
    """Drop repeated lines, and keep the last MAX_ITEMS."""
    return tuple({item.text.lower(): item for item in items}.values())[-MAX_ITEMS:]
