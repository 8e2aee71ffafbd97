"""What an error costs, by class and by row, in the forms that the methods can use."""

from dataclasses import replace

import numpy as np

from kbshell.learners.clashes import originals
from kbshell.learners.dataset import Dataset, Floats, Indices
from kbshell.learners.methods import Options

_MOST_COPIES = 200_000
_MOST_GROWTH = 4
_FEW_COPIES = 0.05


def class_costs(data: Dataset, options: Options) -> Floats:
    """What it costs to miss a row of each class. Balance makes the classes weigh the same, before any stated cost."""
    costs = np.array([dict(options.costs).get(name, 1.0) for name in data.classes])
    if options.balance:
        sizes = data.class_weights()
        costs *= np.divide(sizes.max(), sizes, out=np.ones(len(sizes)), where=sizes > 0)
    return costs


def with_costs(data: Dataset, options: Options) -> Dataset:
    """With the cost of each row's class in its weight."""
    if not (options.balance or options.costs):
        return data
    return replace(data, weights=data.row_weights * class_costs(data, options)[data.labels])


def without_copies(data: Dataset) -> Dataset:
    """If many rows are copies, each original stands once, with the weight of them all. Copies prove nothing twice."""
    groups = originals(data)
    if groups.max() >= (1 - _FEW_COPIES) * len(data) - 1:
        return data
    return replace(
        data.subset(np.unique(groups, return_index=True)[1]),
        weights=np.bincount(groups, data.row_weights).astype(np.float64),
    )


def as_evidence(data: Dataset) -> Dataset:
    """With weights that add up to Kish's effective number of rows, so that their sums vary by chance as counts do."""
    if data.weights is None:
        return data
    shares = data.weights / data.weights.max()
    return replace(data, weights=None if shares.min() == 1 else shares * shares.sum() / (shares @ shares))


def repeated(data: Dataset) -> Dataset:
    """For a method that only counts: each row as many times as it weighs, or in that proportion."""
    if data.weights is None:
        return data
    copies, most = data.weights, max(_MOST_COPIES, _MOST_GROWTH * len(data))
    if (copies % 1).any():
        copies = copies / copies.min()
    ends = np.floor(np.cumsum(copies * min(1, most / copies.sum())) + 0.5).astype(np.intp)
    return replace(data.subset(np.repeat(np.arange(len(data)), np.diff(ends, prepend=0))), weights=None)


def thinned(data: Dataset, most: int) -> Indices:
    """So many of the rows at most, evenly spaced in each class. A rare class keeps all of its own."""
    sizes, kept = data.class_counts(), []
    for done, label in enumerate(np.argsort(sizes, kind="stable").tolist()):
        rows = np.flatnonzero(data.labels == label)
        kept.append(rows[np.linspace(0, len(rows) - 1, min(len(rows), most // (len(sizes) - done)), dtype=np.intp)])
        most -= len(kept[-1])
    return np.sort(np.concatenate(kept))


def beats_majority(saved: float, changed: float) -> bool:
    """Whether giving `changed` rows another class than the commonest has `saved` more errors than chance would."""
    return bool(saved > changed**0.5)
