"""The best order of questions, found by trying every order, for when few are left."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# These keep one search within the time of a keystroke.
_MOST_STATES = 100_000
_MOST_MARGINS = 6_000_000
MOST_ACCOUNTS = 16
_LARGEST_WEIGHT = 200.0


class Probe(NamedTuple):
    """A question: `weights` by outcome and contender, `chances` by outcome and account.

    `losses[leader, rival]` is the most that it can take from a lead while it is unasked.
    """

    cost: float
    weights: Floats
    losses: Floats
    chances: Floats


def is_feasible(outcome_counts: NDArray[np.int_], contenders: int) -> bool:
    states = math.prod(int(count) + 1 for count in outcome_counts)
    return states <= _MOST_STATES and states * contenders**2 <= _MOST_MARGINS


def tame(weights: Floats) -> Floats:
    """Weights without the infinite ones, which would swamp a sum. They serve to choose, never to stop."""
    return np.clip(weights, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)


def expected_costs(leads: Floats, likelihoods: Floats, probes: list[Probe]) -> Floats:
    """For each probe, the mean cost of making the winner sure if it is asked first and the best ones after it.

    A state gives each probe one of its outcomes, or a last position for being unasked. All are worked on at once.
    """
    sure = np.logical_or.reduce([_is_clear(leader, lead, probes) for leader, lead in enumerate(leads)])
    masses = likelihoods[:, None] / likelihoods.sum()
    for probe in reversed(probes):
        chances = np.vstack([probe.chances, np.ones(len(likelihoods))]).T
        masses = (chances[:, :, None] * masses[:, None, :]).reshape(len(likelihoods), -1)
    mass = masses.sum(axis=0)
    sizes = [len(probe.weights) + 1 for probe in probes]
    shapes = [(math.prod(sizes[:axis]), size, -1) for axis, size in enumerate(sizes)]
    costs = np.where(sure, 0, np.inf).reshape(sizes)
    costs[tuple(slice(size - 1) for size in sizes)] = 0
    fees = [probe.cost * mass.reshape(shape)[:, -1] for probe, shape in zip(probes, shapes, strict=True)]
    # Each sweep settles the states that have one more probe unasked.
    for _ in probes:
        firsts = []
        for fee, shape in zip(fees, shapes, strict=True):
            view = costs.reshape(shape)
            asking = sum((view[:, outcome] for outcome in range(shape[1] - 1)), fee)
            np.minimum(view[:, -1], asking, out=view[:, -1])
            firsts.append(asking[-1, -1])
    return np.array(firsts)


def _is_clear(leader: int, leads: Floats, probes: list[Probe]) -> NDArray[np.bool_]:
    """The states in which no answers can take the lead from this contender."""
    margins = tame(leads)[:, None].astype(np.float32)
    for probe in reversed(probes):
        weights = tame(probe.weights)
        steps = np.vstack([weights[:, [leader]] - weights, tame(probe.losses[leader])]).T.astype(np.float32)
        margins = (steps[:, :, None] + margins[:, None, :]).reshape(len(leads), -1)
    clear: NDArray[np.bool_] = margins.min(axis=0) > 1e-4
    return clear
