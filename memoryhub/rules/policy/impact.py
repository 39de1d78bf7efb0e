"""What a change of policy would do to the memories that are stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memoryhub.rules.policy import Policy

_LIFESPANS = ("message_ttl", "tool_ttl", "fact_ttl", "episode_ttl", "consent_wait")


class Traits(NamedTuple):
    """Columns of a memory. A change touches all the memories that share them, or none."""

    kind: str
    level: int
    floor: int
    categories: list[str]
    decay: str
    pinned: bool
    implicit: bool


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
    def changes_lifespans(self) -> bool:
        return self._changes(*_LIFESPANS)

    @property
    def changes_fact_keys(self) -> bool:
        return self._changes("key_specs")

    @property
    def destroys(self) -> bool:
        return any(self.after.treatment(name).action != "keep" for name in self.categories)

    def touches(self, memory: Traits) -> bool:
        return (
            self._changes("seal_index", "vector_noise")
            or any(name in self.categories for name in memory.categories)
            or (memory.decay in self.curves and not memory.pinned)
            or (memory.implicit and self._changes("include_implicit"))
            or (memory.floor == 1 and self._changes("admin_clearance"))
            or (memory.kind == "fact" and self.changes_fact_keys)
        )

    def _changes(self, *settings: str) -> bool:
        return any(getattr(self.before, name) != getattr(self.after, name) for name in settings)
