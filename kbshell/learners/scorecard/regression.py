"""Penalised regression by Newton's method: logistic for a class, least squares for an amount. Losses are in nats."""

from dataclasses import dataclass, replace
from math import log
from typing import NamedTuple

import numpy as np

from kbshell.learners.dataset import Floats, Indices

_MOST_STEPS = 30
_SETTLED = 0.01
_LARGE = 4
# An amount is taken to be known no better than to this share of its variance.
LEAST_VARIANCE = 1e-6


class Fit(NamedTuple):
    """The first coefficient is the intercept. `curvature` is the Hessian of the loss."""

    coefficients: Floats
    scores: Floats
    loss: float
    curvature: Floats


@dataclass(frozen=True)
class Regression:
    """`truth` is 1 or 0 for each row, or if not `logistic`, a standard score.

    A small coefficient b costs `ridge * b * b / 2`. Once its square is `_LARGE` the cost grows only as a logarithm, so
    that it has no reason to split itself among like items.
    """

    truth: Floats
    weights: Floats
    logistic: bool
    ridge: float

    def subset(self, rows: Indices) -> "Regression":
        return replace(self, truth=self.truth[rows], weights=self.weights[rows])

    def losses(self, scores: Floats) -> Floats:
        if self.logistic:
            return np.asarray(self.weights * (np.log1p(np.exp(-abs(scores))) + scores.clip(0) - self.truth * scores))
        return self.weights * (self.truth - scores) ** 2 / 2

    def deviance(self, scores: Floats) -> float:
        """The nats that are left to explain, up to a constant."""
        loss, rows = float(self.losses(scores).sum()), float(self.weights.sum())
        return loss if self.logistic else rows * log(max(2 * loss / rows, LEAST_VARIANCE)) / 2

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """For each row, how fast its loss falls as its score rises, and how that curves."""
        expected = logistic(scores) if self.logistic else scores
        return self.weights * (self.truth - expected), self.weights * (
            expected * (1 - expected) if self.logistic else 1
        )

    def fit(self, columns: Floats, start: Floats | None = None) -> Fit:
        """`columns` has a line for each coefficient, of which the first is all ones."""
        strengths = np.append(1e-6, np.full(len(columns) - 1, self.ridge))

        def at(coefficients: Floats) -> tuple[Floats, Floats, float]:
            scores = coefficients @ columns
            return (
                coefficients,
                scores,
                float(self.losses(scores).sum() + strengths @ np.log1p(coefficients**2 / _LARGE) * _LARGE / 2),
            )

        coefficients, scores, loss = at(np.zeros(len(columns)) if start is None else start)
        for _ in range(_MOST_STEPS):
            (pulls, curves), ridge = self.derivatives(scores), strengths / (1 + coefficients**2 / _LARGE)
            curvature = (columns * curves) @ columns.T + np.diag(ridge)
            pull = columns @ pulls - ridge * coefficients
            step = np.linalg.solve(curvature, pull)
            while (moved := at(coefficients + step))[2] > loss and step @ pull > _SETTLED:
                step /= 2
            coefficients, scores, loss = moved
            if step @ pull < _SETTLED:
                break
        return Fit(coefficients, scores, loss, curvature)


def logistic(scores: Floats) -> Floats:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)
