"""What a hypothesis may ask of one column, and how those demands are ordered from specific to general."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kbshell.learners.bitsets import bits_of
from kbshell.learners.dataset import MISSING, Feature, Mask
from kbshell.learners.rules import InGroup, OneOf, Test, Threshold
from kbshell.learners.showing import show_bound
from kbshell.learners.vocabulary import class_changes

# The codes that are allowed. None allows anything, a missing value included.
Constraint = frozenset[int] | range | None

_CACHED = 1024


class Hierarchy:
    """A symbol column: a value, a group that holds it, or anything. Groups may nest and overlap."""

    def __init__(self, column: int, feature: Feature) -> None:
        self.column, self.feature, self.codes = column, feature, feature.data
        self.groups = {codes: name for name, codes in reversed(feature.groups) if len(codes) > 1}
        self.rows = lru_cache(_CACHED)(self._rows)
        self.narrowed = lru_cache(_CACHED)(self._narrowed)
        self.parents = lru_cache(_CACHED)(self._parents)

    def _rows(self, constraint: Constraint) -> int:
        return bits_of(np.isin(self.codes, list(constraint or ())))

    def holding(self, codes: set[int]) -> Sequence[Constraint]:
        """The most specific constraints that allow all the codes."""
        if MISSING in codes:
            return [None]
        return [frozenset(codes)] if len(codes) == 1 else _least([group for group in self.groups if codes <= group])

    def _parents(self, constraint: Constraint) -> Sequence[Constraint]:
        return _least([group for group in self.groups if frozenset(constraint or ()) < group])

    def _narrowed(self, constraint: Constraint, code: int) -> Sequence[Constraint]:
        """The most general constraints within this one that do not allow the code."""
        allowed = frozenset(range(len(self.feature.values)) if constraint is None else constraint) - {code}
        groups = [group for group in self.groups if group <= allowed]
        widest = [group for group in groups if not any(group < other for other in groups)]
        return [*widest, *(frozenset([value]) for value in sorted(allowed.difference(*groups)))]

    def tests(self, constraint: Constraint) -> tuple[Test, ...]:
        codes = frozenset(constraint or ())
        return (InGroup(self.column, self.groups[codes]) if codes in self.groups else OneOf(self.column, (*codes,)),)

    def show(self, constraint: Constraint) -> str:
        codes = frozenset(constraint or ())
        return self.groups[codes] if codes in self.groups else self.feature.values[min(codes)]


class Intervals:
    """A numeric column, cut into bands wherever the class changes: a run of bands, or anything."""

    def __init__(self, column: int, feature: Feature, positive: Mask) -> None:
        self.column, self.feature = column, feature
        self.cuts = class_changes(feature, positive.astype(np.intp))
        self.whole = range(len(self.cuts) + 1)
        self.codes = np.where(feature.known, np.searchsorted(self.cuts, feature.data), MISSING)
        self.rows = lru_cache(_CACHED)(self._rows)

    def _rows(self, constraint: Constraint) -> int:
        run = self._run(constraint)
        return bits_of((self.codes >= run.start) & (self.codes < run.stop))

    def holding(self, codes: set[int]) -> Sequence[Constraint]:
        return [None] if MISSING in codes else self._constraints((min(codes), max(codes) + 1))

    def parents(self, constraint: Constraint) -> Sequence[Constraint]:
        run = self._run(constraint)
        return self._constraints((run.start - 1, run.stop), (run.start, run.stop + 1))

    def narrowed(self, constraint: Constraint, code: int) -> Sequence[Constraint]:
        run = self._run(constraint)
        if code == MISSING:
            return self._constraints((run.start, run.stop - 1), (run.start + 1, run.stop))
        return self._constraints((run.start, code), (code + 1, run.stop))

    def tests(self, constraint: Constraint) -> tuple[Threshold, ...]:
        run = self._run(constraint)
        lower = [Threshold(self.column, self.cuts[run.start - 1], above=True)] if run.start else []
        upper = [Threshold(self.column, self.cuts[run.stop - 1])] if run.stop < self.whole.stop else []
        return (*lower, *upper)

    def show(self, constraint: Constraint) -> str:
        return " and ".join(show_bound(test, self.feature) for test in self.tests(constraint))

    def _run(self, constraint: Constraint) -> range:
        return constraint if isinstance(constraint, range) else self.whole

    def _constraints(self, *ends: tuple[int, int]) -> Sequence[Constraint]:
        runs = [range(start, stop) for start, stop in ends if 0 <= start < stop <= self.whole.stop]
        return [None if run == self.whole else run for run in runs]


def _least(groups: list[frozenset[int]]) -> Sequence[Constraint]:
    return [group for group in groups if not any(other < group for other in groups)] or [None]
