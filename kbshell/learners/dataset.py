"""The encoded examples that every method learns from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from math import ceil, floor, log10
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kbshell.model import Kind, Scalar

MISSING = -1
_EPOCH = datetime(2000, 1, 1)

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Feature:
    """One column.

    A symbol column holds places in `values`, which stand in order of first appearance, or MISSING. The codes are of the
    narrowest signed type, so widen them before multiplying. A value may have no row: in a subset, or if only the base
    declares it. A numeric column holds floats, or NaN; a date or a time is as `encoded` gives it.

    `groups` are the base's named sets of this column's codes. `member` is set when the column stands for one value of a
    `many of` attribute, which `name` then names.
    """

    name: str
    kind: Kind
    data: NDArray[Any]
    values: tuple[str, ...] = ()
    groups: tuple[tuple[str, frozenset[int]], ...] = ()
    member: str | None = None

    @property
    def numeric(self) -> bool:
        return self.kind.ordered

    @property
    def known(self) -> Mask:
        return np.asarray(~np.isnan(self.data) if self.numeric else self.data != MISSING)

    @property
    def title(self) -> str:
        return self.name if self.member is None else f"{self.name} has {self.member}"

    def scalar(self, code: float) -> Scalar:
        """The value that a code or a number stands for. A boolean's values are spelt yes and no."""
        if self.kind is Kind.DATE:
            return date.fromordinal(floor(code))
        if self.kind.temporal:
            moment = _EPOCH + timedelta(minutes=float(code))
            return moment.time() if self.kind is Kind.TIME else moment
        if self.numeric:
            return int(code) if float(code).is_integer() and abs(code) < 1e15 else float(code)
        spelling = self.values[int(code)]
        return spelling == "yes" if self.kind is Kind.BOOLEAN else spelling

    def subset(self, rows: Mask | Indices) -> Feature:
        return replace(self, data=self.data[rows])


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows whose class is known.

    `rows` holds each one's number among the table's examples, counted from 1, and a trace calls it "example 1". The
    word "row" goes only with the names in the table's `index`, which for a sheet are its own row numbers.

    `weights` say how much each row counts, and are above 0. A target that is numeric holds amounts, and has no classes.
    """

    features: tuple[Feature, ...]
    target: Feature
    rows: Indices
    index: pd.Index[Any] | None = None
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labels(self) -> NDArray[Any]:
        """Each row's class, as a place in `classes`."""
        return self.target.data

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.values

    def row_name(self, place: int) -> object:
        return self.rows[place] if self.index is None else self.index[self.rows[place] - 1]

    def class_counts(self, rows: Mask | Indices | None = None) -> Indices:
        return np.bincount(self.labels if rows is None else self.labels[rows], minlength=len(self.classes))

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def class_weights(self, rows: Mask | slice = slice(None)) -> Floats:
        return np.bincount(self.labels[rows], self.row_weights[rows], len(self.classes)).astype(np.float64)

    def majority(self, rows: Mask | Indices | None = None) -> int:
        """The commonest class among the rows, or among all if those are none; the earlier class on a tie."""
        counts = self.class_counts(rows)
        return int((counts if counts.any() else self.class_counts()).argmax())

    def subset(self, rows: Mask | Indices) -> Dataset:
        """The same columns and codes, over some of the rows."""
        features = tuple(feature.subset(rows) for feature in self.features)
        weights = None if self.weights is None else self.weights[rows]
        return Dataset(features, self.target.subset(rows), self.rows[rows], self.index, weights)

    def classless(self) -> Dataset:
        """The same rows, all of one class and of one weight."""
        target = Feature(self.target.name, Kind.CHOICE, np.zeros(len(self), np.int8), ("",))
        return replace(self, target=target, weights=None)


def encoded(value: object) -> object:
    """A date is its ordinal. Times count minutes, so that a short threshold falls on a whole one."""
    value = datetime.combine(_EPOCH, value) if isinstance(value, time) else value
    if isinstance(value, datetime):
        return (value - _EPOCH) / timedelta(minutes=1)
    return value.toordinal() if isinstance(value, date) else value


def threshold_between(low: float, high: float, reach: float = 0.125) -> float:
    """A short number near the middle of two neighbouring values: `low` is at most it, and `high` is above it.

    `reach` is how far from the middle it may lie, as a share of the gap.
    """
    low, high = float(low), float(high)
    middle = low / 2 + high / 2
    for digits in range(17):
        rounded = float(f"{middle:.{digits}e}")
        if low <= rounded < high and abs(rounded - middle) <= high * reach - low * reach:
            return rounded
    return low


def plateau(gains: NDArray[Any], leeway: float) -> tuple[int, int]:
    """The first place and the one after the last, of the run around the greatest gain that stays within the leeway."""
    best = int(gains.argmax())
    worse = np.flatnonzero(gains < gains[best] - leeway)
    return int(worse[worse < best].max(initial=-1)) + 1, int(worse[worse > best].min(initial=len(gains)))


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but short of, `high`."""
    top = ceil(log10(max(abs(low), abs(high))))
    for place in range(top, max(top - 15, -300), -1):
        for step in (5, 1):
            number = float(f"{ceil(low / (step * 10.0**place) - 1e-9) * step}e{place}")
            if low <= number < high:
                return number
    return float(low)
