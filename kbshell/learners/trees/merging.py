"""Keeps together the values of a split whose rows look alike, so that what they share is learned only once."""

from math import log2

import numpy as np

from kbshell.learners.dataset import Floats, Indices
from kbshell.learners.trees.splits import n_log_n

MOST_VALUES = 40


def price(rows: Indices | int, classes: int) -> Floats:
    """The bits that a branch must save to pay for stating its own shares of the classes."""
    return np.asarray((classes - 1) * np.log2(rows) / 2 + log2(MOST_VALUES))


def leaders(counts: Indices) -> list[int] | None:
    """Given the rows of each value and class, the first value of each value's bundle; None to keep them all apart."""
    seen = np.flatnonzero(counts.sum(axis=1)).tolist()
    bundles = counts[seen][:, counts.any(axis=0)].astype(np.float64)
    worth_a_branch = price(int(counts.sum()), bundles.shape[1])
    leader = list(range(len(counts)))
    while len(seen) > 1:
        apart = _spreads(bundles)
        losses = _spreads(bundles[:, None] + bundles) - apart[:, None] - apart
        losses[np.tri(len(seen), dtype=np.bool_)] = np.inf
        first, second = divmod(int(losses.argmin()), len(seen))
        if losses[first, second] > worth_a_branch:
            return leader
        leader = [seen[first] if value == seen[second] else value for value in leader]
        bundles[first] += bundles[second]
        bundles = np.delete(bundles, second, axis=0)
        del seen[second]
    # No value stands out alone, but each may still matter together with another column.
    return None


def _spreads(counts: Floats) -> Floats:
    return np.asarray(n_log_n(counts.sum(axis=-1)) - n_log_n(counts).sum(axis=-1))
