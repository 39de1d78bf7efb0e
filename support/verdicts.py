"""Simulated feedback on facts whose true decay span is known.

Each simulated fact goes out of date at a random time that follows its class's curve. It is recalled at a
random age. One in ten is wrong from the start, long facts go out of date sooner, and one verdict in
fifty is a slip.
"""

import math
import random

from memoryhub.core import decay
from memoryhub.facts.span_fitting import Sample

TYPICAL_LENGTH = 16
LENGTH_EFFECT = -0.15


def simulate(decay_class: str, span: float, count: int, *, seed: int) -> list[Sample]:
    chance = random.Random(seed)
    samples = []
    for _ in range(count):
        length = max(1, round(chance.lognormvariate(math.log(TYPICAL_LENGTH), 0.7)))
        age = chance.expovariate(1 / (0.7 * span))
        lifetime = _lifetime(decay_class, chance) * span * (length / TYPICAL_LENGTH) ** LENGTH_EFFECT
        verdict = "wrong" if chance.random() < 0.1 else "helpful" if age < lifetime else "outdated"
        if chance.random() < 0.02:
            verdict = chance.choice(["helpful", "wrong", "outdated"])
        samples.append(Sample(age, length, verdict))
    return samples


def _lifetime(decay_class: str, chance: random.Random) -> float:
    """In spans. Under a linear curve, the floor is the share of facts that never go out of date."""
    if decay_class in decay.EXPONENTIAL:
        return chance.expovariate(1)
    drawn = chance.random()
    return drawn if drawn < 1 - decay.FLOOR else math.inf
