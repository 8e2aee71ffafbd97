"""The search knows only a few cuts of each column. Here a threshold finds its exact place, and a round number."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.learners.auto.pool import DraftList
from kbshell.learners.dataset import Dataset, Floats, Mask, threshold_between
from kbshell.learners.rules import AtLeast, Rule, Test, Threshold, deciders, holds


class Side(NamedTuple):
    """Values in order, and what the rows weigh that come before each place among them."""

    values: Floats
    weights: Floats


# From a cut, its column, and the values that would be classed rightly only below it, or only above, to a new cut.
Move = Callable[[float, Floats, Side, Side], float]

_STANDARD_ERRORS = 3
# For the sake of a round number, a threshold may pass this share of its column's values, if no row's outcome changes.
_LEEWAY = 0.03


def moved(tests: list[Test], draft: DraftList, data: Dataset, *moves: Move) -> Iterator[tuple[AtLeast, int]]:
    """The condition and class of each rule that does the rows some good, last rule first, after the moves."""
    conditions = [AtLeast(rule.needed, tuple(tests[test] for test in rule.tests)) for rule in draft.rules]
    decider = deciders(tuple(Rule((condition,), 0) for condition in conditions), data)
    right = data.labels == draft.fallback
    for place in reversed(range(len(conditions))):
        condition, label = conditions[place], draft.rules[place].label
        own, reached = data.labels == label, decider >= place
        good, bad = reached & own & ~right, reached & right & ~own
        for move in moves:
            condition = with_moved_cuts(condition, good, bad, data, move)
        fired = holds(condition, data)
        if data.row_weights[fired & good].sum() > data.row_weights[fired & bad].sum():
            right = np.where(fired, own, right)
            yield condition, label


def exact(cut: float, _column: Floats, wanted_below: Side, wanted_above: Side) -> float:
    """Another cut is taken if it mends clearly more rows than it spoils."""
    cuts = np.concatenate(([cut], wanted_below.values, wanted_above.values))
    below, above = (side.weights[np.searchsorted(side.values, cuts, "right")] for side in (wanted_below, wanted_above))
    gain = below - below[0] - (above - above[0])
    spoilt = np.maximum(above - above[0], below[0] - below)
    return float(cuts[np.argmax(gain - _STANDARD_ERRORS * np.sqrt(spoilt))])


def rounded(cut: float, column: Floats, wanted_below: Side, wanted_above: Side) -> float:
    """A short number that parts the deciding values as `cut` does."""
    numbers, deciding = np.unique(column[~np.isnan(column)]), np.append(wanted_below.values, wanted_above.values)
    place = min(int(np.searchsorted(numbers, cut, "right")), len(numbers) - 1)
    leeway = int(_LEEWAY * len(numbers))
    low, high = numbers.take((place - 1 - leeway, place + leeway), mode="clip")
    low, high = deciding[deciding <= cut].max(initial=low), deciding[deciding > cut].min(initial=high)
    return threshold_between(low, high, reach=0.49)


def with_moved_cuts(condition: AtLeast, good: Mask, bad: Mask, data: Dataset, move: Move) -> AtLeast:
    tests = list(condition.tests)
    passed = sum(holds(test, data).astype(np.int16) for test in tests)
    for place, test in enumerate(tests):
        if isinstance(test, Threshold):
            feature = data.features[test.column]
            passed -= holds(test, data)
            deciding = feature.known & (passed == condition.count - 1)
            sides = (deciding & side for side in ((bad, good) if test.above else (good, bad)))
            below, above = (_side(feature.data[rows], data.row_weights[rows]) for rows in sides)
            tests[place] = replace(test, value=move(test.value, feature.data, below, above))
            passed += holds(tests[place], data)
    return AtLeast(condition.count, tuple(tests))


def _side(values: Floats, weights: Floats) -> Side:
    order = np.argsort(values)
    return Side(values[order], np.append(0, np.cumsum(weights[order])))
