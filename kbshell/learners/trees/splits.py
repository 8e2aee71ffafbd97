"""Measures the split on one column for all the nodes of a level at once, in a few passes over their rows.

The spread of some rows is their entropy times their number: `n log n` less the sum of `c log c` over the classes.
Rows whose value is unknown make a branch of their own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbshell.learners.dataset import Dataset, Floats, Indices, Mask

TOLERANCE = 1e-9
# A branch that mixes classes has a spread of at least 2 bits.
_PURE = 1.0


@dataclass(frozen=True)
class Frontier:
    """The rows of the nodes to be split. `nodes` and `labels` run beside `rows`; `sizes` counts them by node."""

    rows: Indices
    nodes: Indices
    labels: NDArray[Any]
    sizes: Indices

    def take(self, column: NDArray[Any]) -> NDArray[Any]:
        return column if len(self.rows) == len(column) else column.take(self.rows)


class Branches(NamedTuple):
    owners: Indices
    sizes: Indices
    spreads: Floats


@dataclass(frozen=True)
class Splits:
    """One column's split of each node. A cut on a numeric column lies between `below` and `above`, one of `cuts`."""

    branches: Branches
    nodes: int
    below: Floats | None = None
    above: Floats | None = None
    cuts: Floats | None = None

    def total(self, weights: Floats | Indices | Mask) -> Floats:
        """For each node, the sum of a figure over its branches."""
        return np.bincount(self.branches.owners, weights, self.nodes).astype(np.float64, copy=False)

    @cached_property
    def pure(self) -> Mask:
        return (self.branches.spreads < _PURE) & (self.branches.sizes > 0)


def tally(keys: Indices, size: int) -> tuple[Indices, Indices]:
    """The distinct keys, which lie below `size`, in order, and how often each occurs."""
    if size > 4 * len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)
    present = np.flatnonzero(counts > 0)
    return present, counts[present]


def run_starts(ordered: NDArray[Any]) -> Indices:
    """Where each run of equal entries begins."""
    starts = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def n_log_n(counts: Floats) -> Floats:
    return counts * np.log2(np.maximum(counts, 1))


class Splitter:
    """Holds what the levels of one tree share. Each frontier must lie inside the one before."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._classes = len(data.classes)
        counts = np.arange(len(data) + 1, dtype=np.float64)
        self.n_log_n: Floats = n_log_n(counts)
        self._offsets: dict[int, NDArray[Any]] = {}
        self._orders: dict[int, Indices] = {}
        for column, feature in enumerate(data.features):
            if feature.numeric:
                self._orders[column] = np.argsort(feature.data)
            else:
                narrow = np.min_scalar_type(-(len(feature.values) + 1) * self._classes - 1)
                self._offsets[column] = (feature.data.astype(narrow) + 1) * self._classes

    def start(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._keys: tuple[int, Indices] | None = None
        if self._orders:
            self._node_of_row = np.full(len(self._data), -1, np.min_scalar_type(-len(frontier.sizes) - 1))
            self._node_of_row[frontier.rows] = frontier.nodes

    def spreads(self) -> Floats:
        """Each node's spread before it is split."""
        return self._branches(self._frontier.nodes * self._classes + self._frontier.labels, 1).spreads

    def split(self, column: int, least: Indices) -> Splits:
        """`least` is the fewest rows, for each node, that a cut may leave on either side."""
        if column in self._orders:
            return self._cut(column, least)
        frontier, width = self._frontier, len(self._data.features[column].values) + 1
        if self._keys is None or self._keys[0] != width:
            self._keys = width, frontier.nodes * (width * self._classes) + frontier.labels
        return Splits(self._branches(self._keys[1] + frontier.take(self._offsets[column]), width), len(frontier.sizes))

    def _branches(self, keys: Indices, width: int) -> Branches:
        """Keys count through the classes of each of `width` branches of each node."""
        cells, counts = tally(keys, len(self._frontier.sizes) * width * self._classes)
        branches = cells // self._classes
        starts = run_starts(branches)
        sizes = np.add.reduceat(counts, starts)
        spreads = self.n_log_n[sizes] - np.add.reduceat(self.n_log_n[counts], starts)
        return Branches(branches[starts] // width, sizes, spreads)

    def _cut(self, column: int, least: Indices) -> Splits:
        count = len(self._frontier.sizes)
        order = self._orders[column]
        order = order[self._node_of_row[order] >= 0]
        order = self._orders[column] = order[np.argsort(self._node_of_row[order], kind="stable")]
        numbers, labels = self._data.features[column].data[order], self._data.labels[order]
        nodes = self._node_of_row[order].astype(np.intp)
        known = ~np.isnan(numbers)
        unknown = self._branches(nodes[~known] * self._classes + labels[~known], 1)
        numbers, labels, nodes = numbers[known], labels[known], nodes[known]

        sizes = np.bincount(nodes, minlength=count)
        ends = np.cumsum(sizes)
        starts = ends - sizes
        gained, lost = self._running_sums(nodes, labels)

        def sides(owners: Indices, places: Indices) -> tuple[Floats, Floats]:
            first, last = starts[owners], ends[owners]
            left = self.n_log_n[places - first] - (gained[places] - gained[first])
            return left, self.n_log_n[last - places] - (lost[last] - lost[places])

        apart = numbers[1:] - numbers[:-1] > np.abs(numbers[1:]) * 1e-11
        places = np.flatnonzero(apart & (nodes[1:] == nodes[:-1])) + 1
        owners = nodes[places]
        roomy = np.minimum(places - starts[owners], ends[owners] - places) >= least[owners]
        places, owners = places[roomy], owners[roomy]
        best = first_least(np.add(*sides(owners, places)) / sizes[owners], owners)

        # A node with no cut keeps its known rows together.
        chosen, below, above = ends.copy(), np.full(count, np.inf), np.full(count, np.inf)
        chosen[owners[best]] = places[best]
        below[owners[best]], above[owners[best]] = numbers[places[best] - 1], numbers[places[best]]
        every = np.arange(count)
        branches = Branches(
            np.concatenate((every, every, unknown.owners)),
            np.concatenate((chosen - starts, ends - chosen, unknown.sizes)),
            np.concatenate((*sides(every, chosen), unknown.spreads)),
        )
        return Splits(branches, count, below, above, np.bincount(owners, minlength=count).astype(np.float64))

    def _running_sums(self, nodes: Indices, labels: NDArray[Any]) -> tuple[Floats, Floats]:
        """What the sum of `c log c` gains on the left of a cut, and loses on its right, as the cut passes each row."""
        by_class = np.argsort(labels, kind="stable")
        starts = run_starts(nodes[by_class] * self._classes + labels[by_class])
        lengths = np.diff(starts, append=len(nodes))
        places = np.arange(len(nodes))
        before, after = places - np.repeat(starts, lengths), np.repeat(starts + lengths - 1, lengths) - places
        gained, lost = np.zeros(len(nodes) + 1), np.zeros(len(nodes) + 1)
        gained[by_class + 1] = self.n_log_n[before + 1] - self.n_log_n[before]
        lost[by_class + 1] = self.n_log_n[after + 1] - self.n_log_n[after]
        return np.cumsum(gained), np.cumsum(lost)


def first_least(figures: Floats, owners: Indices) -> Indices:
    """For each run of equal owners, the first place that holds the run's least figure."""
    starts = run_starts(owners)
    least = np.repeat(np.minimum.reduceat(figures, starts), np.diff(starts, append=len(owners)))
    places = np.flatnonzero(figures <= least + TOLERANCE)
    return places[run_starts(owners[places])]
