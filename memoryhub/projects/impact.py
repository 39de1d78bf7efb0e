"""What a change of policy would do to the memories that are stored."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from memoryhub.core.policy import PERIODS, Policy


class Traits(NamedTuple):
    """Columns of a memory. A change touches all the memories that share them, or none."""

    kind: str
    level: int
    floor: int
    categories: list[str]
    decay: str
    pinned: bool
    implicit: bool
    period: str  # the one of PERIODS that it follows, or ""


@dataclass(frozen=True)
class Impact:
    before: Policy
    after: Policy

    @cached_property
    def categories(self) -> list[str]:
        """Those that are added, removed or treated differently."""
        old, new = self.before.categories, self.after.categories
        return [name for name in old | new if old.get(name) != new.get(name)]

    @cached_property
    def curves(self) -> list[str]:
        return [
            name for name, span in self.before.decay_spans.items() if span != self.after.decay_spans[name]
        ]

    @property
    def may_find_more(self) -> bool:
        """New terms and patterns match text, of which the columns say nothing."""
        return self._changes("custom_rules")

    @property
    def periods(self) -> list[str]:
        """Those that are set, lifted or given another length."""
        return [name for name in PERIODS if self._changes(name)]

    @property
    def changes_consent_wait(self) -> bool:
        return self._changes("consent_wait")

    @property
    def changes_fact_keys(self) -> bool:
        return self._changes("key_specs")

    @property
    def destroys(self) -> bool:
        return any(self.after.treatment(name).action != "keep" for name in self.categories)

    @property
    def fingerprint(self) -> str:
        """Stands for each value that changes, old and new. What stays the same plays no part in it."""
        old, new = dict(_values(self.before)), dict(_values(self.after))
        moved = sorted(place for place in old | new if old.get(place) != new.get(place))
        changes = [(place, old.get(place), new.get(place)) for place in moved]
        return json.dumps(changes, sort_keys=True)

    def touches(self, memory: Traits) -> bool:
        return (
            self._changes("seal_index", "vector_noise")
            or memory.period in self.periods
            or any(name in self.categories for name in memory.categories)
            or (memory.decay in self.curves and not memory.pinned)
            or (memory.implicit and self._changes("include_implicit"))
            or (memory.floor == 1 and self._changes("admin_clearance"))
            or (memory.kind == "fact" and self.changes_fact_keys)
        )

    def _changes(self, *settings: str) -> bool:
        return any(getattr(self.before, name) != getattr(self.after, name) for name in settings)


def _values(policy: Policy) -> Iterator[tuple[tuple[str, ...], Any]]:
    document = policy.model_dump(mode="json")
    document["fact_keys"] = {entry["name"]: entry for entry in document["fact_keys"]}
    return _flattened(document, ())


def _flattened(value: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _flattened(member, (*place, name))
    else:
        yield place, value
