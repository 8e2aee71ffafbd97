"""C4.5's error-based pruning: a subtree becomes a leaf unless a pessimist expects it to make fewer errors."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from kbshell.learners.dataset import Floats
from kbshell.learners.trees.growth import LEAF, Level

_CONFIDENCE = 0.25
_Z = NormalDist().inv_cdf(1 - _CONFIDENCE)
_WORTH_A_SUBTREE = 0.1


def prune(levels: list[Level]) -> list[Level]:
    """The same levels, in which pruned nodes are leaves and what lay below them is out of reach."""
    pruned: list[Level] = []
    expected = np.zeros(0)
    for level in reversed(levels):
        as_leaf = expected_errors(level)
        as_subtree = np.bincount(pruned[-1].parents, expected, len(as_leaf)) if pruned else as_leaf
        kept = (level.columns != LEAF) & (as_subtree + _WORTH_A_SUBTREE < as_leaf)
        expected = np.where(kept, as_subtree, as_leaf)
        pruned.append(replace(level, columns=np.where(kept, level.columns, LEAF)))
    return pruned[::-1]


def expected_errors(level: Level) -> Floats:
    """For each node as a leaf, its rows times the upper confidence limit of its error rate."""
    n = level.sizes.astype(np.float64)
    rate = (level.errors + 0.5) / n
    limit = (rate + _Z**2 / (2 * n) + _Z * np.sqrt(rate * (1 - rate) / n + (_Z / (2 * n)) ** 2)) / (1 + _Z**2 / n)
    return n * np.where(level.errors == 0, 1 - _CONFIDENCE ** (1 / n), limit)
