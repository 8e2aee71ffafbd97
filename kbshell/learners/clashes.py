"""Finds rows that are alike: clashes, which no rules can all get right, and copies, which prove nothing twice."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kbshell.diagnostics import counted
from kbshell.learners.dataset import Dataset, Feature, Indices
from kbshell.learners.notes import listed

_MOST_SHOWN = 3
_MOST_LISTED = 6
_FEWEST_ORIGINALS = 20
_BEYOND_CHANCE = 4


def clash_notes(data: Dataset) -> Iterator[str]:
    kinds = _row_kinds(data, data.features)
    some_label = np.empty(kinds.max() + 1, data.labels.dtype)
    some_label[kinds] = data.labels
    clashing = np.unique(kinds[data.labels != some_label[kinds]])
    for kind in clashing[:_MOST_SHOWN]:
        rows = np.flatnonzero(kinds == kind)
        labels, first = np.unique(data.labels[rows], return_index=True)
        # The list must show a row of each side, however many of one come first.
        shown = np.sort(pd.unique(np.concatenate((rows[first], rows[:_MOST_LISTED])))[:_MOST_LISTED])
        names = listed(map(data.row_name, shown), len(rows), _MOST_LISTED)
        classes = listed(data.classes[label] for label in labels)
        yield f"Rows {names} clash: they are alike but for {data.target.name}, which is {classes}."
    if len(clashing) > _MOST_SHOWN:
        rest = np.count_nonzero(np.isin(kinds, clashing[_MOST_SHOWN:]))
        yield f"Another {rest:,} rows clash, in {counted(len(clashing) - _MOST_SHOWN, 'set')}."


def originals(data: Dataset) -> Indices:
    """A number for each row, which its copies share, counting in order of appearance.

    Rows that are alike are copies only where new cases would mostly differ: most kinds of row stand equally seldom,
    and this kind far more often than its values would come together by chance.
    """
    kinds = _row_kinds(data, (*data.features, data.target))
    sizes = np.bincount(kinds)
    if not _FEWEST_ORIGINALS <= len(sizes) < len(data) or 2 * np.count_nonzero(sizes == sizes.min()) < len(sizes):
        return np.arange(len(data))
    by_chance = np.full(len(data), float(len(data)))
    for feature in data.features:
        codes = pd.factorize(feature.data)[0] + 1
        by_chance *= (np.bincount(codes) / len(data))[codes]
    copied = (sizes[kinds] - 1 > _BEYOND_CHANCE * by_chance) & (8 * sizes[kinds] < len(data))
    return pd.factorize(np.where(copied, kinds, -1 - np.arange(len(data))))[0]


def _row_kinds(data: Dataset, features: tuple[Feature, ...]) -> Indices:
    """A number for each row, the same for rows that are alike, counting in order of appearance."""
    keys, size = np.zeros(len(data), np.int64), 1
    for feature in features:
        codes = pd.factorize(feature.data)[0] if feature.numeric else feature.data
        width = int(codes.max()) + 2
        if size * width >= 2**62:
            keys, distinct = pd.factorize(keys)
            size = len(distinct)
        keys *= width
        keys += codes
        size *= width
    return pd.factorize(keys)[0]
