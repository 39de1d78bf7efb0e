"""The record of one task. Every line knows the turns that it came from, so that it can be taken back."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

FORMAT = 1
PARTS = ("decisions", "open_questions", "todos", "rejected", "pitfalls")


@dataclass(frozen=True, slots=True)
class Said:
    """A turn as a summariser sees it."""

    id: str
    role: str
    text: str


@dataclass(frozen=True, slots=True)
class Item:
    text: str
    sources: tuple[str, ...] = ()  # Empty when someone wrote the line themselves.
    reason: str = ""
    reason_sources: tuple[str, ...] = ()
    done: bool = False
    closed_by: str = ""  # The later episode that closed it, if one did.

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        lists = {name: tuple(stored[name]) for name in ("sources", "reason_sources")}
        return cls(**{**stored, **lists})

    def without(self, gone: Collection[str]) -> Self | None:
        if any(source in gone for source in self.sources):
            return None
        if any(source in gone for source in self.reason_sources):
            return replace(self, reason="", reason_sources=())
        return self


@dataclass(frozen=True, slots=True)
class Outline:
    language: str = "en"
    method: str = "extractive"
    title: Item = Item("")
    goal: Item = Item("")
    parts: Mapping[str, tuple[Item, ...]] = field(default_factory=dict)

    def __getitem__(self, part: str) -> tuple[Item, ...]:
        return self.parts.get(part, ())

    @property
    def status(self) -> str:
        waiting = (*self["open_questions"], *self["todos"])
        return "open" if any(not item.done for item in waiting) else "done"

    def items(self) -> Iterator[Item]:
        yield from (self.title, self.goal)
        for part in PARTS:
            yield from self[part]

    @property
    def sources(self) -> list[str]:
        cited = (source for item in self.items() for source in (*item.sources, *item.reason_sources))
        return list(dict.fromkeys(cited))

    @property
    def text(self) -> str:
        """Every line once, for search and for reading."""
        lines = [line for item in self.items() for line in (item.text, item.reason) if line]
        if self.title.text.rstrip("…").lower() in self.goal.text.lower():
            lines = [line for line in lines if line is not self.title.text] or lines
        return "\n".join(dict.fromkeys(lines))

    def without(self, gone: Collection[str]) -> Self:
        """The outline less everything that drew on those turns."""
        parts = {
            part: tuple(kept for item in self[part] if (kept := item.without(gone))) for part in self.parts
        }
        title, goal = (item.without(gone) or Item("") for item in (self.title, self.goal))
        return replace(self, title=title, goal=goal, parts=parts)

    def dump(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        parts = {part: tuple(map(Item.load, items)) for part, items in stored["parts"].items()}
        title, goal = Item.load(stored["title"]), Item.load(stored["goal"])
        return cls(stored["language"], stored["method"], title, goal, parts)
