"""Whether daily calibration finds the decay spans of a simulated population."""

import argparse
import statistics

from memoryhub.core import decay
from memoryhub.facts.span_fitting import next_span
from support.verdicts import simulate

FACTORS = (0.25, 0.6, 1.7, 4.0)
DAYS = 5


def error_after_calibration(decay_class: str, factor: float, count: int, seed: int) -> float:
    span = decay.DEFAULT_SPANS[decay_class]
    true = span * factor
    samples = simulate(decay_class, true, count, seed=seed)
    for _ in range(DAYS):
        if (moved := next_span(decay_class, span, samples)) is None:
            break
        span = moved
    return abs(span / true - 1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=10, help="for each true span")


def main(options: argparse.Namespace) -> None:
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
