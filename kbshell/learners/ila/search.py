"""ILA's inner question: which combinations of so many tests score above a floor?

A combination's score is `right - penalty * wrong`: the unmarked rows of the class that it covers, against the rows of
other classes. The search is depth-first, and its bounds lose no combination provided that no shorter one scores above
zero, which is so whenever ILA has widened.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from kbshell.learners.dataset import Floats, Indices, Mask

# Work is counted, not timed, so that the rules are the same on every machine. Its unit is one cell of a table.
WORK_LIMIT = 20_000_000_000
_WORK_PER_NODE = 40_000
_WORK_PER_FIND = 2_000

# With more tests than this, a square of all their pairs is too large to hold.
_MOST_PAIRED = 1_000

Finds = Iterator[tuple[Indices, Floats]]


class OutOfWork(Exception):
    pass


class Search:
    """`table` has a row for each example and a column for each test."""

    def __init__(self, table: Mask, penalty: float) -> None:
        self.table = table
        self.penalty = penalty
        self.work = 0

    def combinations(self, size: int, unmarked: Mask, others: Mask, floor: int) -> Finds:
        """Batches of combinations, one a row, each with the number of other classes' rows that it covers."""
        tests = np.arange(self.table.shape[1])
        return self._extend((), size, tests, self.table[unmarked], self.table[others], floor)

    def _extend(self, chosen: tuple[int, ...], room: int, tests: Indices, own: Mask, other: Mask, floor: int) -> Finds:
        """`own` and `other` are the rows that the chosen tests cover, in the columns of the tests still on offer."""
        self._spend(_WORK_PER_NODE + own.size + other.size)
        right, wrong = own.sum(0, np.int32), other.sum(0, np.int32)
        if room == 1:
            (last,) = np.nonzero(right - self.penalty * wrong > floor)
            yield from self._found(chosen, [tests[last]], wrong[last])
            return

        (useful,) = np.nonzero((right > floor) & (wrong < len(other)))
        if len(useful) < room:
            return
        tolerated = ceil((right[useful].max() - floor) / self.penalty) - 1
        most_shut_out = room * len(other) - np.sort(wrong[useful])[:room].sum()
        if len(other) - most_shut_out > tolerated:
            return
        tests, own, other = tests[useful], own[:, useful], other[:, useful]

        # Of any `tolerated + 1` wrong rows one must be shut out: take those that the fewest tests can shut out.
        hardest = np.argsort(-other.sum(1, np.int32), kind="stable")[: tolerated + 1]
        (branches,) = np.nonzero(~other[hardest].all(0))
        on_offer = np.ones(len(tests), np.bool_)
        if room == 2 and len(tests) <= _MOST_PAIRED:
            self._spend((own.size + other.size) * len(branches) // 50 + 4 * len(branches) * len(tests))
            wrong_pairs = _together(other, branches)
            first, second = np.nonzero(wrong_pairs <= tolerated)
            if len(first):
                on_offer[branches] = False
                wrong = wrong_pairs[first, second].astype(np.float64)
                good = _together(own, branches)[first, second] - self.penalty * wrong > floor
                good &= on_offer[second] | (branches[first] < second)
                yield from self._found(chosen, [tests[branches[first[good]]], tests[second[good]]], wrong[good])
            return
        for branch in branches:
            on_offer[branch] = False
            own_left, other_left = own[own[:, branch]][:, on_offer], other[other[:, branch]][:, on_offer]
            yield from self._extend((*chosen, tests[branch]), room - 1, tests[on_offer], own_left, other_left, floor)

    def _found(self, chosen: tuple[int, ...], endings: list[Indices], wrong: Floats) -> Finds:
        if len(wrong):
            self._spend(len(wrong) * (_WORK_PER_FIND + len(self.table)))
            yield np.column_stack([*(np.full(len(wrong), test) for test in chosen), *endings]), wrong

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > WORK_LIMIT:
            raise OutOfWork


def _together(rows: Mask, firsts: Indices) -> Floats:
    """How many rows pass each of some tests together with each test."""
    ones = rows.astype(np.float32)
    return np.asarray(ones[:, firsts].T @ ones)
