"""The Gaussian mechanism, calibrated by the analytic method of Balle and Wang (ICML 2018)."""

import math
import os
from functools import lru_cache

import numpy as np

# Noise moves a cosine by σ. Beyond this, vectors rank worse than leaving them out.
DROWNING = 0.15
_ASYMPTOTIC_BELOW = -30.0  # where erfc is about to underflow


@lru_cache(maxsize=256)
def sigma(epsilon: float, delta: float, sensitivity: float) -> float:
    """The least standard deviation that gives (ε, δ)-differential privacy at this L2 sensitivity."""
    low, high = 0.0, 1.0
    while delta_of(epsilon, high) > delta:
        low, high = high, 2 * high
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if delta_of(epsilon, middle) > delta else (low, middle)
    return high * sensitivity


def delta_of(epsilon: float, deviation: float) -> float:
    """The exact δ of Gaussian noise at sensitivity 1: their Theorem 8."""
    gap, drift = 1 / (2 * deviation), epsilon * deviation
    return math.exp(_log_phi(gap - drift)) - math.exp(epsilon + _log_phi(-gap - drift))


def noised(vectors: np.ndarray, deviation: float) -> np.ndarray:
    """Unit rows with fresh noise, scaled back to length 1, which costs no privacy."""
    moved = vectors + deviation * _standard_normal(vectors.size).reshape(vectors.shape)
    return moved / np.linalg.norm(moved, axis=-1, keepdims=True)


def _standard_normal(count: int) -> np.ndarray:
    """Box-Muller on the system's secure source. NumPy's generators can be predicted from their output."""
    bits = np.frombuffer(os.urandom(16 * count), np.uint64).reshape(2, count) >> np.uint64(11)
    radius, angle = (bits + 1.0) / 2.0**53
    return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)


def _log_phi(x: float) -> float:
    if x > _ASYMPTOTIC_BELOW:
        return math.log(math.erfc(-x / math.sqrt(2)) / 2)
    series = 1 - x**-2 + 3 * x**-4 - 15 * x**-6 + 105 * x**-8
    return -x * x / 2 - math.log(-x * math.sqrt(2 * math.pi)) + math.log(series)
