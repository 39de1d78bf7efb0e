"""What is inside a memory's envelope, and how it reads as one text."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memoryhub import shapes
from memoryhub.core import phrasing
from memoryhub.core.catalogue import KeySpec
from memoryhub.core.leaves import Fields, Leaf, leaves, rewritten, spliced
from memoryhub.core.outline import Outline
from memoryhub.sensitivity.masking import mask_value
from memoryhub.shapes.opaque import Readable

VEIL = "veil"  # the category of text that a `never` mention rule covers
VEIL_LEVEL = 4
GAP = "[…]"


class Mark(NamedTuple):
    """A sensitive span in one leaf."""

    leaf: int
    start: int
    end: int
    category: str
    level: int


@dataclass
class Body:
    fields: Fields
    marks: list[Mark] = field(default_factory=list)
    # What cannot be found again from the fields alone, and so outlasts a reclassification:
    known: dict[str, str] = field(default_factory=dict)  # values that were spans in a source, by category
    topics: list[str] = field(default_factory=list)  # of the source text
    redacted: list[str] = field(default_factory=list)  # categories masked before storing
    veils: dict[str, dict[str, Any]] = field(default_factory=dict)  # fact id: {"rule", "texts"}

    def to_json(self) -> dict[str, Any]:
        stored = {**vars(self), "marks": _moved(self.marks, self.fields, Readable.offset_in_whole)}
        return {name: value for name, value in stored.items() if value or name == "fields"}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Body":
        marks = [Mark(*mark) for mark in stored.get("marks", ())]
        return cls(**{**stored, "marks": _moved(marks, stored["fields"], Readable.offset_in_text)})

    @property
    def all_text(self) -> str:
        return "\n".join(leaf.text for leaf in leaves(self.fields))

    def spans(self) -> list[tuple[str, str]]:
        """The text and category of each mark, veils included."""
        texts = [leaf.text for leaf in leaves(self.fields)] if self.marks else []
        return [(texts[mark.leaf][mark.start : mark.end], mark.category) for mark in self.marks]

    def drop_unused(self) -> None:
        """After words have left the fields, keep no copy of them among the known values or the veils."""
        left = self.all_text
        self.known = {value: category for value, category in self.known.items() if value in left}
        for veil in self.veils.values():
            veil["texts"] = [text for text in veil["texts"] if text in left]
        self.veils = {fact_id: veil for fact_id, veil in self.veils.items() if veil["texts"]}

    def masked(self, hides: Callable[[Mark], bool]) -> Fields:
        """The fields with the chosen marks masked. The same object, when none is chosen."""
        by_leaf = defaultdict(list)
        for mark in filter(hides, self.marks):
            by_leaf[mark.leaf].append(mark)

        def mask(leaf: Leaf) -> str:
            return masked_text(leaf.text, by_leaf.get(leaf.number, ()))

        return rewritten(self.fields, mask) if by_leaf else self.fields


def _moved(marks: list[Mark], fields: Fields, move: Callable[[Readable, int], int]) -> list[Mark]:
    """A stored mark counts every character of a text, where a leaf has one for each file in it.

    An earlier release marked spans inside opaque data. Nothing is left of those.
    """
    found = {leaf.number: leaf for leaf in leaves(fields)} if marks else {}
    moved = []
    for mark in marks:
        leaf = found.get(mark.leaf)
        if leaf and leaf.readable:
            mark = mark._replace(start=move(leaf.readable, mark.start), end=move(leaf.readable, mark.end))
        if leaf and leaf.text and mark.start < mark.end:
            moved.append(mark)
    return moved


def masked_text(text: str, marks: Sequence[Mark]) -> str:
    return spliced(text, ((mark.start, mark.end, mask_of(text, mark)) for mark in marks)) if marks else text


def mask_of(text: str, mark: Mark) -> str:
    if mark.category == VEIL:
        return GAP
    return mask_value(text[mark.start : mark.end], mark.category, full=mark.level >= 3)


def text_of(kind: str, fields: Fields, key_specs: Sequence[KeySpec] = ()) -> str:
    """A memory as a reader or the index takes it."""
    if kind == "fact" and "wording" in fields:  # A caller gave the sentence itself.
        return fields["wording"]
    if kind == "fact":
        about, key, value, context = (fields[name] for name in ("about", "key", "value", "context"))
        language = fields["language"]
        return phrasing.sentence(
            about, key, value, context, language=language, voice="third", extra=key_specs
        )
    if kind == "message":
        return message_text(fields)
    return Outline.from_fields(fields).text


def content_text(content: Any) -> str:
    """The words of a message's `content`, which may be text, a list of parts or null."""
    return shapes.words(content)


def message_text(fields: Fields) -> str:
    return shapes.message_text(fields)
