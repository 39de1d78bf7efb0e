"""How strongly a fact still holds, from the time since it was last reinforced."""

import math
from collections.abc import Mapping

from memoryhub.core.catalogue import KeySpec

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

NONE = "none"
LINEAR = ("preference", "priority", "session")
EXPONENTIAL = ("passing", "trait")

# Seconds: T for the linear classes, τ for the exponential ones.
DEFAULT_SPANS: dict[str, float] = {
    "preference": 365 * DAY,
    "priority": 7 * DAY,
    "session": 2 * HOUR,
    "passing": 30 * MINUTE,
    "trait": 30 * DAY,
}
FLOOR = 0.1
ARCHIVE_BELOW = 0.05


def strength(decay: str, elapsed: float, spans: Mapping[str, float]) -> float:
    """The weight of a fact `elapsed` seconds after its last reinforcement."""
    if decay == NONE:
        return 1.0
    age = max(0.0, elapsed) / _span(decay, spans)
    return max(FLOOR, 1 - age) if decay in LINEAR else math.exp(-age)


def fades_after(decay: str, spans: Mapping[str, float]) -> float | None:
    """Seconds until a linear fact reaches its floor, or an exponential one is due for the archive."""
    if decay == NONE:
        return None
    return _span(decay, spans) * (1 - FLOOR if decay in LINEAR else -math.log(ARCHIVE_BELOW))


def decay_class(key_spec: KeySpec, *, implicit: bool) -> str:
    """Explicit facts fade linearly, or not at all; implicit ones fade exponentially."""
    if implicit:
        return "passing" if key_spec.decay == "passing" else "trait"
    return "preference" if key_spec.decay in EXPONENTIAL else key_spec.decay


def _span(decay: str, spans: Mapping[str, float]) -> float:
    return spans.get(decay) or DEFAULT_SPANS[decay]
