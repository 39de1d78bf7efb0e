"""Two small regressions with a ridge penalty, solved by Newton's method."""

from collections.abc import Callable, Sequence

import numpy as np

_CHOICE_RIDGE = 20.0
_LOGISTIC_RIDGE = 2.0
_CLOSE_ENOUGH = 0.01

Loss = Callable[[np.ndarray], float]
Slopes = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def fit_choice(tables: Sequence[np.ndarray], chosen: Sequence[np.ndarray], counts: np.ndarray) -> np.ndarray:
    """Weights under which a softmax over each table's rows favours its chosen ones."""
    features = np.concatenate(tables, dtype=float)
    targets = np.concatenate([each / each.sum() for each in chosen])
    sizes = np.array([len(table) for table in tables])
    starts, row_counts = sizes.cumsum() - sizes, counts.repeat(sizes)

    def log_shares(weights: np.ndarray) -> np.ndarray:
        totals = features @ weights
        return totals - np.logaddexp.reduceat(totals, starts).repeat(sizes)

    def slopes(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = np.exp(log_shares(weights))
        weighed = features * shares[:, None]
        means = np.add.reduceat(weighed, starts)
        curvature = (weighed.T * row_counts) @ features - (means.T * counts) @ means
        return (row_counts * (shares - targets)) @ features, curvature

    ridge = _CHOICE_RIDGE * np.maximum(features.var(axis=0), 0.02)
    return _minimise(lambda weights: -(row_counts * targets) @ log_shares(weights), slopes, ridge)


def fit_logistic(features: np.ndarray, labels: np.ndarray, *, balanced: bool = True) -> np.ndarray:
    """Logistic regression. If `balanced`, both classes count the same in total."""
    counts = np.ones(len(labels))
    if balanced:
        counts = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))

    def loss(weights: np.ndarray) -> float:
        return counts @ np.logaddexp(0, np.where(labels, -1, 1) * (features @ weights))

    def slopes(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = (features.T * (counts * chances * (1 - chances))) @ features
        return (counts * (chances - labels)) @ features, curvature

    return _minimise(loss, slopes, _LOGISTIC_RIDGE * features.var(axis=0) + 1e-6)


def _minimise(loss: Loss, slopes: Slopes, ridge: np.ndarray) -> np.ndarray:
    def penalised(weights: np.ndarray) -> float:
        return loss(weights) + ridge @ weights**2 / 2

    weights = np.zeros(len(ridge))
    while True:
        gradient, curvature = slopes(weights)
        step = np.linalg.solve(curvature + np.diag(ridge), gradient + ridge * weights)
        before = penalised(weights)
        while (after := penalised(weights - step)) > before:
            step /= 2
        weights = weights - step
        if before - after < _CLOSE_ENOUGH:
            return weights
