"""Lists of one `at least N of` rule a class, for data where many weak signs add up.

A vote is fitted as a logistic regression on the number of tests passed. That rewards clear majorities, and so overfits
far less than counting wrong rows does.
"""

from functools import cache
from itertools import pairwise
from math import inf, log
from typing import NamedTuple

import numpy as np

from kbshell.learners.auto.pool import MOST_VOTERS, Draft, DraftList, Places, Pool, tiers, with_test
from kbshell.learners.dataset import Floats

_SLOPES = (0.3, 0.45, 0.6, 0.8, 1, 1.3, 1.7, 2.2, 3, 4, 6, 9)
_PATIENCE = 3
_SWAPPING_PASSES = 2


class _Fit(NamedTuple):
    loss: float
    needed: int
    tests: Places


def easiest_first(pool: Pool, price: float) -> list[int]:
    """The classes, by the share of their entropy that a vote against all others leaves unexplained."""
    labels = pool.labels_by_size()

    def unexplained(label: int) -> float:
        sides = pool.classes[label], pool.everything ^ pool.classes[label]
        entropy = sum(size * log(pool.weigh(pool.everything) / size) for size in map(pool.weigh, sides))
        return _grown(pool, label, sides, price).loss / entropy

    return sorted(labels, key=unexplained) if len(labels) > 2 else labels


def vote_list(pool: Pool, labels: list[int], price: float) -> DraftList:
    """Each class against those after it. A test must lower the loss by `price` nats."""
    rules = []
    left = later = pool.everything
    for label in labels[:-1]:
        later ^= pool.classes[label]
        sides = left & pool.classes[label], left & later
        fit = _swapped(pool, label, sides, _grown(pool, label, sides, price).tests)
        rules.append(Draft(fit.needed, fit.tests, label))
        left &= ~pool.fired(rules[-1])
    return DraftList(tuple(rules), labels[-1])


def _grown(pool: Pool, label: int, sides: tuple[int, int], price: float) -> _Fit:
    best = fit = _Fit(inf, 0, ())
    while len(fit.tests) < min(MOST_VOTERS, len(pool.tests), len(best.tests) + _PATIENCE):
        fit = _with_best_test(pool, label, sides, fit.tests, settled=False)
        if fit.loss + price * len(fit.tests) < best.loss + price * len(best.tests):
            best = fit
    return best


def _swapped(pool: Pool, label: int, sides: tuple[int, int], tests: Places) -> _Fit:
    fit = _Fit(inf, 0, tests)
    for _ in range(_SWAPPING_PASSES):
        for test in (before := fit.tests):
            rest = tuple(other for other in fit.tests if other != test)
            fit = min(fit, _with_best_test(pool, label, sides, rest, settled=True), key=lambda it: it.loss)
        if fit.tests == before:
            break
    return fit


def _with_best_test(pool: Pool, label: int, sides: tuple[int, int], tests: Places, settled: bool) -> _Fit:
    # By side, number of tests passed, and the test that is added: how many rows.
    rows = np.zeros((2, len(tests) + 2, len(pool.tests)))
    for tally, side in zip(rows, sides, strict=True):
        for passed, (these, more) in enumerate(pairwise(tiers(pool.rows, tests, side))):
            if exactly := these ^ more:
                tally[passed + 1] = pool.count(exactly)
                tally[passed] += pool.weigh(exactly) - tally[passed + 1]
    row_losses, slope_losses, middles = _curves(len(tests) + 1, settled)
    losses = row_losses @ rows.reshape(-1, len(pool.tests))
    losses += slope_losses
    least = losses.min(axis=0) - pool.tie_breaks[label]
    least[list(tests)] = inf
    test = int(least.argmin())
    curve = int(losses[:, test].argmin())
    return _Fit(float(losses[curve, test]), int(middles[curve] + 0.5), with_test(tests, test))


@cache
def _curves(voters: int, settled: bool) -> tuple[Floats, Floats, Floats]:
    """A grid of logistic curves: each one's loss for a row by side and tests passed, its slope's price, its middle.

    A settled vote's curve has its middle halfway between two counts, where the rule will cut. Losses are multiples of
    2 ** -20, so that their sums are exact in whatever order a processor adds them.
    """
    middles = np.arange(0.5, voters) if settled else np.arange(-0.5, voters + 1, 0.5)
    slope, middle = (grid.reshape(-1, 1) for grid in np.meshgrid(_SLOPES, middles))
    odds = slope * (np.arange(voters + 1) - middle)
    losses = np.logaddexp(0, np.hstack((-odds, odds)))
    return np.round(losses * 2**20) / 2**20, slope / 2, middle.ravel()
