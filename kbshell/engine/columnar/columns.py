"""A slot's values in many cases. Numbers are spent on certainty only where there is doubt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kbshell.core.types import APPROXIMATE, BOOLEAN, Type
from kbshell.engine.columnar import ratios
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.reference.state import FIRING_THRESHOLD, INAPPLICABLE, UNCONCLUDED

Array = NDArray[Any]
# Some of a block's rows, as an index for its arrays.
At = Array | slice

EVERY_ROW = slice(None)
_DTYPES = {"bits": np.bool_, "floats": np.float64, "counts": np.int64, "symbols": np.int32}


class Rows:
    """A number of cases, and the way between sets of them and arrays."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.all = (1 << count) - 1

    def pack(self, flags: Any, at: At = EVERY_ROW) -> int:
        if at is not EVERY_ROW:
            spread = np.zeros(self.count, bool)
            spread[at] = flags
            flags = spread
        elif not np.ndim(flags):
            return self.all if flags else 0
        return int.from_bytes(np.packbits(flags, bitorder="little").data, "little")

    def unpack(self, cases: int) -> NDArray[np.bool_]:
        octets = np.frombuffer(cases.to_bytes(-(-self.count // 8), "little"), np.uint8)
        return np.unpackbits(octets, count=self.count, bitorder="little").view(bool)

    def at(self, cases: int) -> At:
        return EVERY_ROW if cases == self.all else np.flatnonzero(self.unpack(cases))

    def length(self, at: At) -> int:
        return self.count if isinstance(at, slice) else len(at)


class Bounded(NamedTuple):
    """The cases in which an open total has bounds, and those bounds."""

    cases: int
    low: Any
    high: Any
    certainty: Array


@dataclass(slots=True)
class SlotColumn:
    """For a boolean, `values` are the cases where it is true; otherwise they are encoded, and 0 or so where unknown.

    `certainty` is 1 outside the `doubted` cases, of which the `weak` are too doubtful to fire a rule. The `troubled`
    ones have a conflict or a fault.
    """

    values: Any
    known: int
    inapplicable: int = 0
    unconcluded: int = 0
    troubled: int = 0
    doubted: int = 0
    weak: int = 0
    certainty: Array | None = None
    bounded: Bounded | None = None

    @classmethod
    def of(cls, held_as: Type, values: Any, certainties: Array, rows: Rows) -> "SlotColumn":
        """From encoded values, and certainties as a single case's state holds them or as booleans."""
        known = rows.pack(certainties > 0)
        column = cls(rows.pack(values) & known if held_as is BOOLEAN else values, known)
        if certainties.dtype.kind == "f":
            column.inapplicable, column.unconcluded = (rows.pack(certainties == c) for c in (INAPPLICABLE, UNCONCLUDED))
            column.doubt(np.where(certainties > 0, certainties, 1.0), rows.pack(certainties < 1), rows)
        return column

    @property
    def has_doubts(self) -> bool:
        return bool(self.doubted or (self.bounded and (self.bounded.certainty < 1).any()))

    def taken(self, at: Array, source: Rows, rows: Rows) -> "SlotColumn":
        """For other rows, each of which has what one of these has."""

        def spread(cases: int) -> int:
            return cases and (rows.all if cases == source.all else rows.pack(source.unpack(cases)[at]))

        sets: Any = map(
            spread, (self.known, self.inapplicable, self.unconcluded, self.troubled, self.doubted, self.weak)
        )
        column = SlotColumn(spread(self.values) if isinstance(self.values, int) else self.values[at], *sets)
        column.certainty = None if self.certainty is None else self.certainty[at]
        column.bounded = self.bounded and Bounded(spread(self.bounded.cases), *(part[at] for part in self.bounded[1:]))
        return column

    def doubt(self, certainty: Array, doubted: int, rows: Rows) -> None:
        if doubted := doubted & self.known:
            self.certainty, self.doubted = certainty, doubted
            self.weak = doubted & rows.pack(certainty < FIRING_THRESHOLD)

    def encoded(self, rows: Rows) -> Any:
        return rows.unpack(self.values) if isinstance(self.values, int) else self.values

    def certainties(self, rows: Rows) -> Array:
        """As a single case's state holds them."""
        certainties: Array = rows.unpack(self.known) * (1.0 if self.certainty is None else self.certainty)
        for cases, absence in ((self.inapplicable, INAPPLICABLE), (self.unconcluded, UNCONCLUDED)):
            if cases:
                certainties[rows.unpack(cases)] = absence
        return certainties


class Codec:
    """Values as numbers: a date or a time is its count, and the text of any attribute is its place in `symbols`."""

    def __init__(self) -> None:
        self.symbols: list[object] = [""]
        self._codes: dict[object, int] = {"": 0}

    def encode(self, value: Any, held_as: Type) -> Any:
        if held_as.column == "ratios":
            return ratios.constant(value)
        if held_as.column == "counts":
            return held_as.count(value)
        if held_as.column != "symbols":
            return np.float64(value) if held_as is APPROXIMATE else value
        code = self._codes.setdefault(value, len(self.symbols))
        if code == len(self.symbols):
            self.symbols.append(value)
        return code

    def encode_all(self, values: Sequence[Any], held_as: Type) -> Any:
        """Unknown values become 0."""
        if held_as.column == "ratios":
            return Ratios.of([value or 0 for value in values])
        return np.array([0 if v is None else self.encode(v, held_as) for v in values], _DTYPES[held_as.column])

    def decode_all(self, encoded: Any, held_as: Type) -> list[Any]:
        values: list[Any] = encoded.tolist()
        if held_as.column == "counts":
            return list(map(held_as.counted, values))
        return list(map(self.symbols.__getitem__, values)) if held_as.column == "symbols" else values


def placed(held_as: Type, count: int, pieces: list[tuple[At, Any]], add: bool = False) -> Any:
    """Encoded values, each piece at its rows, over what was there or added to it. Other rows hold 0."""
    if held_as.column == "ratios":
        return Ratios.placed(count, pieces, add)
    values: Array = np.zeros(count, _DTYPES[held_as.column])
    for at, piece in pieces:
        values[at] = values[at] + piece if add else piece
    return values


def spread(encoded: Any, length: int) -> Any:
    """With a value for each row, even if all have the same."""
    if not isinstance(encoded, Ratios):
        return np.broadcast_to(encoded, length)
    return Ratios.placed(length, [(EVERY_ROW, encoded)]) if not np.ndim(encoded.top) else encoded


def distinct_rows(traits: Iterable[Any], length: int) -> tuple[Array, Array]:
    """The place of one row of each kind, and the kind of every row."""
    kinds, count = np.zeros(length, np.int64), 1
    for trait in traits:
        for part in filter(np.ndim, (trait.top, trait.bottom) if isinstance(trait, Ratios) else (trait,)):
            if length and (part != part[0]).any():
                codes, distinct = (part, (0, 1)) if part.dtype == bool else pd.factorize(part)
                if count * len(distinct) >= 2**63:
                    kinds, count = pd.factorize(kinds)[0], length
                kinds, count = kinds * len(distinct) + codes, count * len(distinct)
    kinds, distinct = pd.factorize(kinds)
    samples = np.empty(len(distinct), np.intp)
    samples[kinds] = np.arange(length)
    return samples, kinds
