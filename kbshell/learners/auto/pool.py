"""The tests that rules may use, and the rows that pass each of them, as bits."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from kbshell.learners.auto.counting import Tally
from kbshell.learners.bitsets import bits_of
from kbshell.learners.dataset import Dataset, Feature, Floats
from kbshell.learners.rules import AtLeast, InGroup, Not, OneOf, Test, Threshold, Unknown, holds

Places = tuple[int, ...]

# Even steps, and finer ones in the tails, where exceptions often lie.
_TAILS = np.array([0.0005, 0.002, 0.007])
_QUANTILES = np.concatenate((_TAILS, (np.arange(24) + 0.5) / 24, 1 - _TAILS))
_MOST_VALUES = 200
_MOST_STRATA = 12
# What a reader pays for one more rule, and for a rule that is no plain conjunction, in conditions.
RULE_SIZE = 0.5
VOTE_SIZE = 2.0
MOST_VOTERS = 16


class Draft(NamedTuple):
    """A rule that fires when at least `needed` of its tests hold. The tests are places in a pool, in order.

    One form serves for conjunctions, votes and value sets: `x in (a, b) and y` is two of `x = a`, `x = b` and `y`.
    """

    needed: int
    tests: Places
    label: int


class DraftList(NamedTuple):
    rules: tuple[Draft, ...]
    fallback: int

    @property
    def conditions(self) -> int:
        return sum(len(rule.tests) for rule in self.rules)


def with_test(tests: Places, test: int) -> Places:
    return tuple(sorted((*tests, test)))


def candidate_tests(data: Dataset) -> list[Test]:
    """Each column's values or cuts. Half of the weight that places the cuts is shared equally among the classes, so
    that a rare class gets cuts of its own."""
    counts = data.class_counts()
    weights = 1 / len(data) + 1 / (np.count_nonzero(counts) * counts[data.labels])
    tests: list[Test] = []
    for column, feature in enumerate(data.features):
        tests += _cuts(column, feature, weights) if feature.numeric else _values(column, feature)
        if 0 < np.count_nonzero(feature.known) < len(data):
            tests += [Unknown(column), Unknown(column, negated=True)]
    return tests


def _cuts(column: int, feature: Feature, weights: Floats) -> list[Threshold]:
    numbers, ranks = np.unique(feature.data[feature.known], return_inverse=True)
    lows = numbers[:-1]
    if len(lows) > len(_QUANTILES):
        shares = np.bincount(ranks, weights[feature.known]).cumsum()
        quantiles = np.searchsorted(shares, shares[-1] * _QUANTILES)
        lows = np.unique(lows.take(quantiles, mode="clip"))
    return [Threshold(column, low, above) for above in (True, False) for low in lows.tolist()]


def _values(column: int, feature: Feature) -> Iterator[Test]:
    counts = np.bincount(feature.data[feature.known])
    codes = sorted(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_VALUES)].tolist())
    yield from (OneOf(column, (code,)) for code in codes)
    if len(codes) > 2:
        yield from (OneOf(column, (code,), negated=True) for code in codes)
    yield from (InGroup(column, name) for name, _ in feature.groups)


class Pool:
    """Tests over some rows. A set of rows is the bits of an integer.

    `weigh(rows)` tells how many rows these are, by their weights, `count(rows)` how many of them pass each test, and
    `passing(needed, tests)` which rows pass enough of them. Tests of one `family` are values of one column, which
    exclude each other.
    """

    def __init__(self, tests: list[Test], data: Dataset) -> None:
        # With each class and weight in one stretch, counting skips the words of the others.
        self.data = data = data.subset(np.lexsort((data.row_weights, data.labels)))
        self.tests = tests
        self.everything = (1 << len(data)) - 1
        self.classes = [bits_of(data.labels == label) for label in range(len(data.classes))]
        self.rows = [bits_of(holds(test, data)) for test in tests]
        self.family = [
            test.column if isinstance(test, OneOf) and not test.negated else -1 - place
            for place, test in enumerate(tests)
        ]
        self.families = np.array(self.family)
        known = [bits_of(feature.known) for feature in data.features]
        wholes = [self.everything if isinstance(test, AtLeast | Not) else known[test.column] for test in tests]
        self.tally = Tally(self.rows, wholes, len(data))
        self.weigh: Callable[[int], float] = int.bit_count
        count = self.tally.count
        if data.weights is not None:
            strata = _strata(data.weights)
            self.weigh, count = partial(_weighed, int.bit_count, strata), partial(_weighed, count, strata)
        self.count = lru_cache(256)(count)
        self.passing = lru_cache(1024)(partial(_passing, self.rows, self.everything))
        self.tie_breaks = [1e-6 * (self._share(rows) - self._share(self.everything ^ rows)) for rows in self.classes]

    def _share(self, rows: int) -> Floats:
        """Of two tests that do equally well on a rule's rows, the one that marks the class best on all rows wins."""
        return self.count(rows) / max(self.weigh(rows), 1)

    def fired(self, rule: Draft) -> int:
        return self.passing(rule.needed, rule.tests)

    def is_vote(self, needed: int, tests: Places) -> bool:
        return len({self.family[test] for test in tests}) > needed

    def size(self, needed: int, tests: Places) -> float:
        return len(tests) + RULE_SIZE + VOTE_SIZE * self.is_vote(needed, tests)

    def labels_by_size(self) -> list[int]:
        """The classes that have rows, the rarest first."""
        present = (label for label, rows in enumerate(self.classes) if rows)
        return sorted(present, key=lambda label: (self.classes[label].bit_count(), -label))

    def majority(self, rows: int) -> int:
        return max(reversed(self.labels_by_size()), key=lambda label: self.weigh(self.classes[label] & rows))

    def reaching(self, rules: tuple[Draft, ...]) -> list[int]:
        """The rows that get as far as each rule, and then as far as the fallback."""
        return list(accumulate(rules, lambda rows, rule: rows & ~self.fired(rule), initial=self.everything))

    def verdicts(self, draft: DraftList) -> list[int]:
        """For each class, the rows that the list gives it to."""
        *reach, left = self.reaching(draft.rules)
        given = [left if label == draft.fallback else 0 for label in range(len(self.classes))]
        for rule, rows in zip(draft.rules, reach, strict=True):
            given[rule.label] |= rows & self.fired(rule)
        return given

    def right_with(self, rule: Draft, right_without: int) -> int:
        """The rows that a list gets right once the rule is put before it."""
        fired = self.fired(rule)
        return fired & self.classes[rule.label] | right_without & ~fired

    def right(self, draft: DraftList) -> int:
        right = self.classes[draft.fallback]
        for rule in reversed(draft.rules):
            right = self.right_with(rule, right)
        return right

    def errors(self, draft: DraftList) -> float:
        return self.weigh(self.everything ^ self.right(draft))

    def cost(self, draft: DraftList, price: float) -> float:
        """What all the searching lowers: wrong rows, plus `price` rows for each condition."""
        return self.errors(draft) + price * sum(self.size(rule.needed, rule.tests) for rule in draft.rules)


def _strata(weights: Floats) -> list[tuple[float, int]]:
    """The rows in a few sets, each with its mean weight: a multiple of 2 ** -24, so that sums of them are exact."""
    distinct, levels = np.unique(weights, return_inverse=True)
    if len(distinct) > _MOST_STRATA:
        roots = np.sqrt(np.cumsum(np.bincount(levels, weights)) / weights.sum())
        levels = np.ceil(roots * _MOST_STRATA - 1e-9)[levels]
    masks = (levels == level for level in np.unique(levels))
    return [(ceil(weights[mask].mean() * 2**24) / 2**24, bits_of(mask)) for mask in masks]


def _weighed(count: Callable[[int], Any], strata: list[tuple[float, int]], rows: int) -> Any:
    parts = [weight * count(part) for weight, stratum in strata if (part := rows & stratum)]
    return sum(parts) if parts else count(0)


def tiers(passes: list[int], tests: Places, rows: int) -> list[int]:
    """For each number from 0 to one more than there are tests, the rows that pass at least that many."""
    at_least = [rows] + [0] * (len(tests) + 1)
    for seen, test in enumerate(tests, 1):
        for number in range(seen, 0, -1):
            at_least[number] |= at_least[number - 1] & passes[test]
    return at_least


def _passing(passes: list[int], rows: int, needed: int, tests: Places) -> int:
    if needed != len(tests):
        return tiers(passes, tests, rows)[needed]
    for test in tests:
        rows &= passes[test]
    return rows
