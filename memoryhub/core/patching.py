"""Applies a JSON Patch (RFC 6902) to a memory, and says which fields each operation writes."""

import copy
import json
from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal, Self

from jsonpatch import JsonPatch, JsonPatchException, JsonPatchTestFailed
from jsonpointer import JsonPointer, JsonPointerException
from pydantic import ConfigDict, Field, model_validator

from memoryhub.core.outline import PARTS
from memoryhub.errors import Conflict, Forbidden, Invalid
from memoryhub.inputs import Identifier, Input, Json, clean

Document = dict[str, Any]
# What merges on its own: a top-level member, one member of `metadata`, or one line of an episode's list.
Place = tuple[str] | tuple[str, str]

_LARGEST = 5 * 2**20
_COPIES = 8  # each may double the document, and the person is locked meanwhile


class Step(Input):
    """One operation of a JSON Patch."""

    model_config = ConfigDict(extra="ignore")  # as the RFC requires

    op: Literal["add", "remove", "replace", "move", "copy", "test"]
    path: Annotated[Identifier, Field(pattern=r"^(/([^~/]|~[01])*)+$")]
    value: Json = None
    source: Annotated[Identifier, Field(pattern=r"^(/([^~/]|~[01])*)+$")] | None = Field(None, alias="from")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.op in ("add", "replace", "test") and "value" not in self.model_fields_set:
            raise ValueError("needs `value`")
        if self.op in ("move", "copy") and self.source is None:
            raise ValueError("needs `from`")
        return self

    @property
    def targets(self) -> list[list[str]]:
        pointers = {"test": [], "move": [self.source, self.path]}.get(self.op, [self.path])
        return [JsonPointer(pointer).parts for pointer in pointers if pointer]


def names(steps: Sequence[Step], editable: Collection[str]) -> list[str]:
    """The top-level members that the patch writes."""
    written = list(dict.fromkeys(target[0] for step in steps for target in step.targets))
    for name in written:
        if name not in editable:
            message = f"A patch cannot change /{name}. It can change {', '.join(sorted(editable))}."
            raise Forbidden(message, field="patch", code="not_editable")
    return written


def applied(document: Document, steps: Sequence[Step], *, stale: bool) -> Document:
    """`stale`: the patch was made against an older version, from which metadata may since have gone."""
    if sum(step.op == "copy" for step in steps) > _COPIES:
        raise Invalid(f"A patch may have at most {_COPIES} `copy` operations.", field="patch")
    result = copy.deepcopy(document)
    for number, step in enumerate(steps):
        operation = copy.deepcopy(step.model_dump(by_alias=True, exclude_unset=True))
        if stale and step.op in ("remove", "replace") and _is_gone(result, step):
            result["metadata"][step.targets[0][1]] = None
        _apply(result, operation, f"patch[{number}]")
    return result


def places_of(step: Step, before: Document, after: Document) -> set[Place]:
    """Appending to a list writes no place, so it conflicts with nothing."""
    places: set[Place] = set()
    for name, *inner in step.targets:
        if name == "metadata":
            places |= {(name, inner[0])} if inner else changed(name, before.get(name), after.get(name))
        elif name in PARTS and (len(inner) > 1 or (inner and step.op == "replace")):
            places.add((name, inner[0]))
        elif inner != ["-"]:
            places.add((name,))
    return places


def changed(name: str, before: Any, after: Any) -> set[Place]:
    """The places written by giving a top-level member a new value as a whole."""
    if name == "metadata":
        old, new = before or {}, after or {}
        return {(name, key) for key in {*old, *new} if old.get(key, ...) != new.get(key, ...)}
    if name in PARTS and before and len(before) == len(after):
        return {(name, str(at)) for at, line in enumerate(before) if line != after[at]}
    return {(name,)}


def _is_gone(document: Document, step: Step) -> bool:
    name, *inner = step.targets[0]
    metadata = document.get("metadata")
    return name == "metadata" and len(inner) == 1 and isinstance(metadata, dict) and inner[0] not in metadata


def _apply(document: Document, operation: dict[str, Any], field: str) -> None:
    """The library's own messages quote the document, so none is passed on."""
    try:
        JsonPatch([operation]).apply(document, in_place=True)
    except JsonPatchTestFailed:
        message = f"{field} tests for a value that is not there."
        raise Conflict(message, field=field, code="test_failed") from None
    except (JsonPatchException, JsonPointerException, LookupError, TypeError, ValueError):
        raise Invalid(f"{field} points at something that is not there.", field=field) from None
    if operation["op"] in ("copy", "move") and not _is_modest(document):
        raise Invalid(f"{field} makes the memory too large or too deep.", field=field)


def _is_modest(document: Document) -> bool:
    """Whether the document is within the size and depth limits. One `copy` can double it."""
    try:
        return len(json.dumps(clean(document), ensure_ascii=False)) <= _LARGEST
    except ValueError:
        return False
