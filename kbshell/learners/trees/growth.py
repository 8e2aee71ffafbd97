"""Grows a tree a level at a time, so that the work is a few array passes for each level and column."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kbshell.learners.dataset import MISSING, Dataset, Floats, Indices, Mask
from kbshell.learners.methods import SILENT, Reporter
from kbshell.learners.trees import merging
from kbshell.learners.trees.splits import TOLERANCE, Frontier, Splitter, run_starts, tally

LEAF = -1


@dataclass(frozen=True)
class Criterion:
    """With `cautious` come C4.5's guards: gain ratio, two rows in two branches, and a price on trying many cuts."""

    unit_vectors: bool
    cautious: bool


@dataclass(frozen=True)
class Level:
    """The nodes at one depth, in the order of their parents.

    `codes` names the branch that leads to each: a symbol's code, 0 or 1 for the sides of a cut, or MISSING. `columns`
    holds what each node is split on, or LEAF; a cut lies between `below` and `above`. Where a node keeps several
    values in one branch, `leaders` gives the branch's code for each of the column's codes.
    """

    parents: Indices
    codes: Indices
    sizes: Indices
    errors: Indices
    labels: Indices
    columns: Indices
    below: Floats
    above: Floats
    leaders: dict[int, list[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Scores:
    """Figures for each column and node, in bits a row, but for `entropy`, which has one for each node."""

    entropy: Floats
    allowed: Mask
    gain: Floats
    ratio: Floats
    units: Floats
    unit_rows: Floats
    below: Floats
    above: Floats


def grow(data: Dataset, criterion: Criterion, reporter: Reporter = SILENT) -> Iterator[Level]:
    splitter = Splitter(data)
    rows, nodes = np.arange(len(data)), np.zeros(len(data), np.intp)
    parents, codes = np.zeros(1, np.intp), np.zeros(1, np.intp)
    while True:
        reporter.progress(len(data) - len(rows), len(data))
        count, labels = len(parents), data.labels[rows]
        sizes, errors, majorities = _majorities(nodes, labels, count, len(data.classes))
        level = Level(parents, codes, sizes, errors, majorities, np.full(count, LEAF), np.zeros(count), np.zeros(count))
        # Pruning would undo any split that mends a single error.
        mixed = errors >= (2 if criterion.cautious else 1)
        saved = np.zeros(count)
        if mixed.any() and data.features:
            inside = np.flatnonzero(mixed[nodes])
            rows, nodes = rows[inside], nodes[inside]
            frontier = Frontier(rows, (np.cumsum(mixed) - 1)[nodes], labels[inside], sizes[mixed])
            scores = score(splitter, frontier, data, criterion)
            chosen = _choose(scores, criterion)
            level.columns[mixed] = chosen
            level.below[mixed] = scores.below[chosen, np.arange(len(chosen))]
            level.above[mixed] = scores.above[chosen, np.arange(len(chosen))]
            saved[mixed] = scores.gain[chosen, np.arange(len(chosen))] * frontier.sizes
        if (level.columns == LEAF).all():
            yield level
            return
        branches = _branches(level, rows, nodes, data)
        if criterion.cautious:
            # The best of many columns saves some bits by chance alone.
            telling = saved > merging.price(sizes, 2) + np.log2(len(data.features))
            _merge(level, telling, rows, nodes, branches, data)
        yield level
        rows, nodes, parents, codes = _descend(level, rows, nodes, branches)


def _majorities(nodes: Indices, labels: Indices, count: int, classes: int) -> tuple[Indices, Indices, Indices]:
    """Each node's size, errors and class. On a tie the class is that of the earlier row."""
    keys = nodes * classes + labels
    cells, counts = tally(keys, count * classes)
    owners = cells // classes
    starts = run_starts(owners)
    sizes, most = np.add.reduceat(counts, starts), np.maximum.reduceat(counts, starts)
    leading = cells[counts == most[owners]]
    majorities = np.empty(count, np.intp)
    majorities[leading // classes] = leading % classes
    if len(leading) > count:
        tied = keys[(np.bincount(leading // classes) > 1)[nodes]]
        tied = tied[np.isin(tied, leading)]
        tied_nodes, first = np.unique(tied // classes, return_index=True)
        majorities[tied_nodes] = tied[first] % classes
    return sizes, sizes - most, majorities


def score(splitter: Splitter, frontier: Frontier, data: Dataset, criterion: Criterion) -> Scores:
    sizes, shape = frontier.sizes, (len(data.features), len(frontier.sizes))
    splitter.start(frontier)
    scores = Scores(splitter.spreads() / sizes, np.zeros(shape, np.bool_), *np.zeros((6, *shape)))
    fewest = 2 if criterion.cautious else 1
    beside_cut = np.clip(sizes // (10 * len(data.classes)), fewest, 25 if criterion.cautious else 1)
    for column in range(len(data.features)):
        splits = splitter.split(column, beside_cut)
        branches = splits.branches
        scores.allowed[column] = splits.total(branches.sizes >= fewest) >= 2
        scores.gain[column] = scores.entropy - splits.total(branches.spreads) / sizes
        if splits.cuts is not None:
            scores.below[column], scores.above[column] = splits.below, splits.above
            if criterion.cautious:
                scores.gain[column] -= np.log2(np.maximum(splits.cuts, 1)) / sizes
                scores.allowed[column] &= scores.gain[column] > -TOLERANCE
        if criterion.cautious:
            split_bits = (splitter.n_log_n[sizes] - splits.total(splitter.n_log_n[branches.sizes])) / sizes
            scores.ratio[column] = scores.gain[column] / np.maximum(split_bits, TOLERANCE)
        if criterion.unit_vectors:
            pure = splits.pure & (branches.sizes >= fewest)
            scores.units[column], scores.unit_rows[column] = splits.total(pure), splits.total(pure * branches.sizes)
    return scores


def _choose(scores: Scores, criterion: Criterion) -> Indices:
    """Each node's best column, or LEAF."""

    def narrowed(candidates: Mask, figures: Floats) -> Mask:
        return np.asarray(candidates & (figures >= np.where(candidates, figures, -np.inf).max(axis=0) - TOLERANCE))

    candidates = scores.allowed
    if criterion.cautious:
        # A lopsided split has a high ratio for little gain, so only columns of at least the mean gain compete.
        mean = (scores.gain * candidates).sum(axis=0) / np.maximum(candidates.sum(axis=0), 1)
        candidates = candidates & (scores.gain >= mean - TOLERANCE)
    if criterion.unit_vectors:
        candidates = narrowed(narrowed(candidates, scores.units), scores.unit_rows)
    candidates = narrowed(candidates, scores.ratio if criterion.cautious else scores.gain)
    return np.where(candidates.any(axis=0), candidates.argmax(axis=0), LEAF)


def branch_codes(data: Dataset, column: int, rows: Indices, below: Floats | float) -> Indices:
    """The branch that each row takes."""
    feature = data.features[column]
    cells = feature.data[rows]
    return np.where(np.isnan(cells), MISSING, cells > below) if feature.numeric else cells.astype(np.intp)


def _branches(level: Level, rows: Indices, nodes: Indices, data: Dataset) -> Indices:
    columns = level.columns.astype(np.min_scalar_type(-len(data.features) - 1))[nodes]
    by_column = np.argsort(columns, kind="stable")
    codes = np.zeros(len(rows), np.intp)
    for places in np.split(by_column, run_starts(columns[by_column])[1:]):
        if (column := int(columns[places[0]])) != LEAF:
            below = level.below[nodes[places]] if data.features[column].numeric else 0.0
            codes[places] = branch_codes(data, column, rows[places], below)
    return codes


def _merge(level: Level, telling: Mask, rows: Indices, nodes: Indices, codes: Indices, data: Dataset) -> None:
    """Bundles the values of the nodes whose split tells something, in `level.leaders` and in the rows' `codes`."""
    widths = np.array([*(len(feature.values) for feature in data.features), 0])[level.columns]
    telling = telling & (widths > 2) & (widths <= merging.MOST_VALUES)
    if not telling.any():
        return
    inside = np.flatnonzero(telling[nodes] & (codes != MISSING))
    width, classes, count = int(widths[telling].max()), len(data.classes), int(telling.sum())
    cells = (np.cumsum(telling) - 1)[nodes[inside]] * width + codes[inside]
    counts = np.bincount(cells * classes + data.labels[rows[inside]], minlength=count * width * classes)
    branch_of_cell = np.tile(np.arange(width), (count, 1))
    for place, node in enumerate(np.flatnonzero(telling).tolist()):
        if leaders := merging.leaders(counts.reshape(count, width, classes)[place]):
            level.leaders[node] = branch_of_cell[place] = leaders
    codes[inside] = branch_of_cell.ravel()[cells]


def _descend(level: Level, rows: Indices, nodes: Indices, codes: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    """The rows that go on, the next level's node for each, and those nodes' parents and codes."""
    going = np.flatnonzero((level.columns != LEAF)[nodes])
    width = int(codes.max()) + 2
    keys = (nodes * width + codes + 1)[going]
    children, _ = tally(keys, len(level.sizes) * width)
    if children[-1] < 4 * len(keys):
        place_of_key = np.zeros(children[-1] + 1, np.intp)
        place_of_key[children] = np.arange(len(children))
        places = place_of_key[keys]
    else:
        places = np.searchsorted(children, keys)
    return rows[going], places, children // width, children % width - 1
