"""The filter grammar. A filter is checked whole before use, and runs on values that are already masked."""

import operator
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from memoryhub.core import tellings
from memoryhub.errors import Invalid
from memoryhub.inputs import moment

Filter = Callable[[Mapping[str, Any]], bool]
Test = Callable[[Any], bool]

FIELDS: dict[str, type] = {"agent_id": str, "session_id": str, "occurred_at": datetime}
MAX_CONDITIONS = 1_000
_ORDER = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_OPERATORS = ("eq", "ne", "in", "nin", *_ORDER, "contains", "icontains")


def compile_filter(raw: Any, *, fields: Mapping[str, type] = FIELDS, wildcard: bool = False) -> Filter:
    """`wildcard` makes "*" match any value that is present. `metadata` can always be filtered on."""
    return for_any_telling(_Compiler(fields, wildcard).group(raw, "filters"))


def for_any_telling(keep: Filter) -> Filter:
    """A fact that was told to several agents, or in several sessions, matches if one telling does."""

    def matches(values: Mapping[str, Any]) -> bool:
        if not values.get(tellings.ALSO_TOLD) or "role" in values:
            return keep(values)
        return any(keep(tellings.as_told(values, each)) for each in tellings.of(values))

    return matches


class _Compiler:
    def __init__(self, fields: Mapping[str, type], wildcard: bool) -> None:
        self.fields = fields
        self.wildcard = wildcard
        self.size = 0

    def group(self, raw: Any, where: str) -> Filter:
        if not isinstance(raw, dict):
            raise _fault(where, "must be an object")
        parts = [self._member(name, value, f"{where}.{name}") for name, value in raw.items()]
        return lambda values: all(part(values) for part in parts)

    def _member(self, name: str, raw: Any, where: str) -> Filter:
        if name in ("AND", "OR", "NOT"):
            return self._logic(name, [raw] if isinstance(raw, dict) else raw, where)
        if name == "metadata" and not (isinstance(raw, dict) and raw):
            raise _fault(where, "must be an object that names metadata members")
        if name == "metadata":
            parts = [self._metadata(key, value, f"{where}.{key}") for key, value in raw.items()]
            return lambda values: all(part(values) for part in parts)
        if name.startswith("metadata."):
            return self._metadata(name.removeprefix("metadata."), raw, where)
        if name not in self.fields:
            raise _fault(where, f"is not a filter; use {', '.join(self.fields)} or metadata")
        test = self._tests(raw, self.fields[name], where)
        return lambda values: test(values.get(name))

    def _logic(self, name: str, raw: Any, where: str) -> Filter:
        if not isinstance(raw, list) or not raw:
            raise _fault(where, "must be a list of one or more filters")
        parts = [self.group(part, f"{where}[{n}]") for n, part in enumerate(raw)]
        if name == "AND":
            return lambda values: all(part(values) for part in parts)
        return lambda values: any(part(values) for part in parts) != (name == "NOT")

    def _metadata(self, name: str, raw: Any, where: str) -> Filter:
        test = self._tests(raw, object, where)
        return lambda values: test(_look_up(values.get("metadata"), name))

    def _tests(self, raw: Any, kind: type, where: str) -> Test:
        if not isinstance(raw, dict):
            raw = {"in" if isinstance(raw, list) and kind is str else "eq": raw}
        if not raw:
            raise _fault(where, "names no operator")
        tests = [self._test(name, operand, kind, f"{where}.{name}") for name, operand in raw.items()]
        return lambda value: all(test(value) for test in tests)

    def _test(self, name: str, operand: Any, kind: type, where: str) -> Test:
        self.size += len(operand) if isinstance(operand, list) else 1
        if self.size > MAX_CONDITIONS:
            raise _fault("filters", f"may have at most {MAX_CONDITIONS} conditions")
        if name not in _OPERATORS:
            raise _fault(where, f"is not an operator; use {', '.join(_OPERATORS)}")
        if name in ("eq", "ne") and self.wildcard and operand == "*":
            return lambda value: (value is not None) == (name == "eq")
        if name in ("in", "nin") and not isinstance(operand, list):
            raise _fault(where, "must be a list")
        if name in ("eq", "ne", "in", "nin"):
            options = [_typed(each, kind, where) for each in (operand if name.endswith("in") else [operand])]
            return lambda value: any(_same(value, option) for option in options) == (name in ("eq", "in"))
        if isinstance(operand, dict | list | bool | None) or (kind is datetime and name not in _ORDER):
            raise _fault(where, "does not apply to this value")
        bound = _typed(operand, kind, where)
        if name in _ORDER:
            return lambda value: _comparable(value, bound) and _ORDER[name](value, bound)
        return lambda value: _contains(value, bound, fold=name == "icontains")


def _typed(operand: Any, kind: type, where: str) -> Any:
    if kind is datetime:
        try:
            return moment(operand)
        except ValueError as error:
            raise _fault(where, str(error)) from None
    if operand is not None and not isinstance(operand, kind):
        raise _fault(where, "must be text")
    return operand


def _look_up(metadata: Any, name: str) -> Any:
    """A member by its exact name, or else by a dotted path."""
    if not isinstance(metadata, dict):
        return None
    first, dot, rest = name.partition(".")
    return metadata.get(name) if name in metadata or not dot else _look_up(metadata.get(first), rest)


def _same(value: Any, operand: Any) -> bool:
    return value == operand and isinstance(value, bool) == isinstance(operand, bool)


def _comparable(value: Any, bound: Any) -> bool:
    if isinstance(bound, int | float):
        return isinstance(value, int | float) and not isinstance(value, bool)
    return isinstance(value, str if isinstance(bound, str) else datetime)


def _contains(value: Any, operand: Any, *, fold: bool) -> bool:
    if isinstance(value, list):
        return any(_same(_folded(member, fold), _folded(operand, fold)) for member in value)
    if isinstance(value, str) and isinstance(operand, str):
        return _folded(operand, fold) in _folded(value, fold)
    return False


def _folded(value: Any, fold: bool) -> Any:
    return value.casefold() if fold and isinstance(value, str) else value


def _fault(where: str, fault: str) -> Invalid:
    return Invalid(f"{where[:300]} {fault}.", field=where[:300])
