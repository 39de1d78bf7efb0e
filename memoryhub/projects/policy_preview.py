"""How many memories a change of policy would touch, told from its statistics, so that none is read."""

from dataclasses import dataclass
from typing import Any

from memoryhub.core.actors import Actor
from memoryhub.core.policy import PERIODS, PRESETS
from memoryhub.errors import Invalid
from memoryhub.projects import policies, statistics
from memoryhub.projects.impact import Impact

Patch = dict[str, Any]


@dataclass(frozen=True)
class Preview:
    proposal: policies.Proposal
    totals: statistics.Totals | None  # None until a large project's first count

    @property
    def impact(self) -> Impact:
        return self.proposal.impact

    @property
    def touched(self) -> int | None:
        if self.totals is None:
            return None
        return sum(count for traits, count in self.totals.groups if self.impact.touches(traits))

    @property
    def counting(self) -> bool:
        """Whether a newer count is on its way."""
        return self.totals is None or not self.totals.recent


def of(actor: Actor, changes: Patch) -> Preview:
    return Preview(policies.propose(actor, changes), statistics.totals(actor, urgent=True))


def preset_patch(name: str) -> Patch:
    """Choose a preset, and drop the project's own values for whatever the preset decides."""
    if name not in PRESETS:
        raise Invalid(f"preset must be one of {', '.join(PRESETS)}.", field="preset")
    periods = {period: value for period, value in PRESETS[name].items() if period in PERIODS}
    return {**_cleared(PRESETS[name]), **periods, "preset": name}  # null for a period would mean no limit


def _cleared(settings: Patch) -> Patch:
    return {name: _cleared(value) if isinstance(value, dict) else None for name, value in settings.items()}
