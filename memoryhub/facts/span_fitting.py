"""Fits a decay class's T or τ to feedback, by maximum likelihood.

A recalled fact is taken to be helpful with probability `ceiling · weight(age / (span · length^β))`.
The ceiling soaks up facts that were wrong from the start, and β the effect of length, so that neither
is mistaken for ageing. Length is relative to the typical one, for which the span is given.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from memoryhub.core import decay

MIN_SAMPLES = 200
MIN_OF_EACH = 20  # helpful, and outdated
MAX_SAMPLES = 5_000
BOUND = 8.0  # a span stays within this factor of its default
MAX_STEP = 2.0  # and moves by at most this factor a day

_CEILINGS = (0.7, 0.76, 0.82, 0.87, 0.91, 0.95, 0.99)
_BETAS = (-0.4, -0.2, 0.0, 0.2, 0.4)
_GRID = 121
_SIGNIFICANT = 3.32  # half of χ² with one degree of freedom at 1%


class Sample(NamedTuple):
    age: float
    length: int
    verdict: str


def next_span(decay_class: str, current: float, samples: Sequence[Sample]) -> float | None:
    """The span to move to, or None when the samples are too few or do not tell it from `current`."""
    verdicts = [sample.verdict for sample in samples]
    if len(samples) < MIN_SAMPLES or min(map(verdicts.count, ("helpful", "outdated"))) < MIN_OF_EACH:
        return None
    default = decay.DEFAULT_SPANS[decay_class]
    spans = np.append(np.geomspace(default / BOUND, default * BOUND, _GRID), current)
    likelihood = _log_likelihood(decay_class, spans, samples)
    if likelihood.max() - likelihood[-1] < _SIGNIFICANT:
        return None
    return float(round(np.clip(spans[likelihood.argmax()], current / MAX_STEP, current * MAX_STEP)))


def _log_likelihood(decay_class: str, spans: np.ndarray, samples: Sequence[Sample]) -> np.ndarray:
    """For each span, at the ceiling and β that suit it best."""
    ages = np.array([max(0.0, sample.age) for sample in samples])
    sizes = np.log([max(1, sample.length) for sample in samples])
    helpful = np.array([sample.verdict == "helpful" for sample in samples])
    best = np.full(len(spans), -np.inf)
    for beta, ceiling in product(_BETAS, _CEILINGS):
        aged = ages * np.exp(-beta * (sizes - sizes.mean())) / spans[:, None]
        weight = np.maximum(decay.FLOOR, 1 - aged) if decay_class in decay.LINEAR else np.exp(-aged)
        # No single verdict may count as impossible, or one stray click would decide the fit.
        chance = np.maximum(ceiling * weight, 0.005)
        best = np.maximum(best, np.log(np.where(helpful, chance, 1 - chance)).sum(axis=1))
    return best
