"""The single tests from which ILA and the classifier system build their conjunctions."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from kbshell.diagnostics import KBError
from kbshell.learners.bitsets import bits_of
from kbshell.learners.dataset import Dataset, Feature, Indices, Mask, threshold_between
from kbshell.learners.methods import SILENT, Options
from kbshell.learners.rules import OneOf, Rule, Threshold, deciders, holds
from kbshell.learners.trees import id3

MOST_CUTS = 150
MOST_CELLS = 500_000_000


class Vocabulary:
    """Each value of a symbol column and each side of a cut in a numeric one, numbered in the order of the columns.

    `rows` holds, for each test, the bitset of the rows where it is true.
    """

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.tests: list[OneOf | Threshold] = []
        cuts, self.notes = choose_cuts(data)
        for column, feature in enumerate(data.features):
            if feature.numeric:
                self.tests += [Threshold(column, cut, above) for above in (False, True) for cut in cuts[column]]
            else:
                self.tests += [OneOf(column, (code,)) for code in np.unique(feature.data[feature.known]).tolist()]
        if len(data) * len(self.tests) > MOST_CELLS:
            raise KBError(
                f"this method's limit is {MOST_CELLS:,} rows × distinct values, and the table has"
                f" {len(data):,} × {len(self.tests):,}; drop columns with many values, or use the method auto"
            )
        self.rows: list[int] = []
        self.packed = np.zeros((len(data), (len(self.tests) + 7) // 8), np.uint8)
        for number, test in enumerate(self.tests):
            passing = holds(test, data)
            self.rows.append(bits_of(passing))
            self.packed[:, number // 8] |= passing.view(np.uint8) << number % 8
        self.all_rows = (1 << len(data)) - 1
        self.class_rows = [bits_of(data.labels == label) for label in range(len(data.classes))]

    def covered(self, tests: Iterable[int]) -> int:
        rows = self.all_rows
        for test in tests:
            rows &= self.rows[test]
        return rows

    def true_of(self, row: int) -> int:
        """The bitset of the tests that the row passes."""
        return int.from_bytes(self.packed[row].tobytes(), "little")

    def table(self) -> Mask:
        """A row for each example and a column for each test."""
        return np.unpackbits(self.packed, axis=1, count=len(self.tests), bitorder="little").view(np.bool_)

    def rule(self, tests: Iterable[int], label: int) -> Rule:
        return Rule(tuple(self.tests[test] for test in sorted(tests)), label)


def class_changes(feature: Feature, labels: Indices) -> list[float]:
    """A cut between each two neighbouring numbers, unless all the rows at both are of one class."""
    numbers, classes = feature.data[feature.known], labels[feature.known]
    distinct, first, level = np.unique(numbers, return_index=True, return_inverse=True)
    mixed = np.bincount(level, classes != classes[first][level], len(distinct)) > 0
    changes = mixed[:-1] | mixed[1:] | (classes[first][:-1] != classes[first][1:])
    return [threshold_between(distinct[low], distinct[low + 1]) for low in np.flatnonzero(changes)]


def choose_cuts(data: Dataset) -> tuple[dict[int, list[float]], tuple[str, ...]]:
    """Each numeric column's cuts, with a note if some were left out.

    A small table gets every cut at which the class changes. A larger one gets those of a full decision tree, which are
    far fewer and still tell its rows apart.
    """
    cuts = {column: class_changes(f, data.labels) for column, f in enumerate(data.features) if f.numeric}
    possible = sum(map(len, cuts.values()))
    if possible <= MOST_CUTS:
        return cuts, ()
    leaves = id3(data, Options(), SILENT).rules
    rows_below: Counter[tuple[int, float]] = Counter()
    for leaf, rows in zip(leaves, np.bincount(deciders(leaves, data), minlength=len(leaves)).tolist(), strict=False):
        for test in leaf.tests:
            if isinstance(test, Threshold):
                rows_below[test.column, test.value] += rows
    kept = sorted(cut for cut, _ in rows_below.most_common(MOST_CUTS))
    note = f"Numbers were cut at the {len(kept):,} most telling of {possible:,} possible thresholds."
    return {column: [value for where, value in kept if where == column] for column in cuts}, (note,)
