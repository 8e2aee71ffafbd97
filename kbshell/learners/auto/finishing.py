"""From drafts to rules for a reader: exact, round thresholds, and values gathered into sets."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from kbshell.learners.auto.pool import Draft, DraftList, Pool
from kbshell.learners.dataset import Dataset, Floats, Mask, threshold_between
from kbshell.learners.rules import AtLeast, OneOf, Rule, RuleList, Test, Threshold, holds

# For the sake of a round number, a threshold may pass this share of its column's values, if no outcome changes.
_LEEWAY = 0.03
_Z = 3


def finish(pool: Pool, draft: DraftList, data: Dataset) -> RuleList:
    """Works from the last rule up, so that it knows what becomes of the rows that a rule lets pass."""
    conditions = [AtLeast(rule.needed, tuple(pool.tests[test] for test in rule.tests)) for rule in draft.rules]
    first = np.full(len(data), len(conditions))
    for place in reversed(range(len(conditions))):
        first[holds(conditions[place], data)] = place
    rules: list[Rule] = []
    right = data.labels == draft.fallback
    for place in reversed(range(len(conditions))):
        label = draft.rules[place].label
        own = data.labels == label
        good, bad = (first >= place) & own & ~right, (first >= place) & right & ~own
        condition = _with_exact_thresholds(conditions[place], good, bad, data)
        fired = holds(condition, data)
        if np.count_nonzero(fired & good) > np.count_nonzero(fired & bad):
            rules.append(Rule(_worded(condition, data), label))
            right = np.where(fired, own, right)
    return RuleList(tuple(reversed(rules)), draft.fallback)


def _with_exact_thresholds(condition: AtLeast, good: Mask, bad: Mask, data: Dataset) -> AtLeast:
    tests = list(condition.tests)
    for place, test in enumerate(tests):
        if isinstance(test, Threshold):
            feature = data.features[test.column]
            others = sum(holds(other, data) for other in tests[:place] + tests[place + 1 :])
            deciding = feature.known & (others == condition.count - 1)
            below, above = (bad, good) if test.above else (good, bad)
            wanted_below, wanted_above = (np.sort(feature.data[deciding & side]) for side in (below, above))
            cut = _best_cut(test.value, wanted_below, wanted_above)
            tests[place] = replace(test, value=_rounded(cut, np.append(wanted_below, wanted_above), feature.data))
    return AtLeast(condition.count, tuple(tests))


def _best_cut(cut: float, wanted_below: Floats, wanted_above: Floats) -> float:
    """The search knew only a few cuts. Another is taken if it mends clearly more rows than it spoils."""
    cuts = np.concatenate(([cut], wanted_below, wanted_above))
    below, above = (np.searchsorted(side, cuts, "right") for side in (wanted_below, wanted_above))
    gain = below - below[0] - (above - above[0])
    spoilt = np.maximum(above - above[0], below[0] - below)
    return float(cuts[np.argmax(gain - _Z * np.sqrt(spoilt))])


def _rounded(cut: float, deciding: Floats, column: Floats) -> float:
    """A short number that parts the deciding values as `cut` does."""
    numbers = np.unique(column[~np.isnan(column)])
    place = min(int(np.searchsorted(numbers, cut, "right")), len(numbers) - 1)
    leeway = int(_LEEWAY * len(numbers))
    low, high = numbers.take((place - 1 - leeway, place + leeway), mode="clip")
    return threshold_between(deciding[deciding <= cut].max(initial=low), deciding[deciding > cut].min(initial=high))


def _worded(condition: AtLeast, data: Dataset) -> tuple[Test, ...]:
    tests = tuple(_gathered(condition.tests, negated=False, data=data))
    if len(tests) > condition.count:
        return (AtLeast(condition.count, tests),)
    return tuple(_gathered(tests, negated=True, data=data))


def _gathered(tests: tuple[Test, ...], negated: bool, data: Dataset) -> Iterator[Test]:
    """Joins one column's `=` tests, or its `!=` tests, into a set, or into the opposite set if that is shorter."""
    for column, run in groupby(
        tests, lambda it: it.column if isinstance(it, OneOf) and it.negated == negated else None
    ):
        if column is None:
            yield from run
            continue
        codes = tuple(code for test in run if isinstance(test, OneOf) for code in test.codes)
        others = tuple(code for code in range(len(data.features[column].values)) if code not in codes)
        opposite = 0 < len(others) < len(codes) + negated
        yield OneOf(column, others, not negated) if opposite else OneOf(column, codes, negated)
