"""Whether daily calibration finds the decay spans of a simulated population.

    python -m benchmarks.calibration [--samples 2000] [--runs 10]

Each simulated fact goes out of date at a random time that follows its class's curve. It is recalled at a
random age. One in ten is wrong from the start, long facts go out of date sooner, and one verdict in
fifty is a slip.
"""

import argparse
import math
import random
import statistics

from memoryhub.core import decay
from memoryhub.facts.span_fitting import Sample, next_span

TYPICAL_LENGTH = 16
LENGTH_EFFECT = -0.15
FACTORS = (0.25, 0.6, 1.7, 4.0)
DAYS = 5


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


def error_after_calibration(decay_class: str, factor: float, count: int, seed: int) -> float:
    span = decay.DEFAULT_SPANS[decay_class]
    true = span * factor
    samples = simulate(decay_class, true, count, seed=seed)
    for _ in range(DAYS):
        if (moved := next_span(decay_class, span, samples)) is None:
            break
        span = moved
    return abs(span / true - 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=10, help="for each true span")
    options = parser.parse_args()
    for decay_class in ("preference", "trait"):
        cases = [factor for factor in FACTORS for _ in range(options.runs)]
        errors = [
            error_after_calibration(decay_class, factor, options.samples, seed)
            for seed, factor in enumerate(cases)
        ]
        within = sum(error <= 0.2 for error in errors)
        print(
            f"{decay_class}: median error {statistics.median(errors):.1%}, worst {max(errors):.1%},"
            f" {within} of {len(errors)} within 20%"
        )


if __name__ == "__main__":
    main()
