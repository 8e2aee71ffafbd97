"""A slot's values in many cases. Truths are bits, and numbers are spent on certainty only where there is doubt."""

from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbshell import model as m
from kbshell.engine.state import INAPPLICABLE

Bits = NDArray[np.uint64]
Floats = NDArray[np.float64]
Array = NDArray[Any]


class Crisp(NamedTuple):
    """The cases where a condition is true, and where it is false. In the rest it is unknown."""

    yes: Bits
    no: Bits


Truth = Crisp | Floats


class Rows:
    """A number of cases, and sets of them as bits. Arrays of bits are shared freely, so none is changed in place."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._words = -(-count // 64)
        self.all = self.pack(np.ones(count, bool))
        self.none = np.zeros_like(self.all)

    def pack(self, flags: Array) -> Bits:
        bits = np.zeros(self._words, np.uint64)
        octets = np.packbits(flags)
        bits.view(np.uint8)[: len(octets)] = octets
        return bits

    def unpack(self, bits: Bits) -> NDArray[np.bool_]:
        return np.unpackbits(bits.view(np.uint8), count=self.count).view(bool)

    def grade(self, truth: Truth) -> Floats:
        if isinstance(truth, Crisp):
            return (self.unpack(truth.yes).view(np.int8) - self.unpack(truth.no).view(np.int8)).astype(float)
        return truth

    def either(self, a: Bits, b: Bits) -> Bits:
        return b if a is self.none else a if b is self.none else a | b

    def both(self, a: Bits, b: Bits) -> Bits:
        if a is self.none or b is self.none:
            return self.none
        return b if a is self.all else a if b is self.all else a & b

    def without(self, a: Bits, b: Bits) -> Bits:
        if b is self.none or a is self.none:
            return a
        return a ^ b if a is self.all else a ^ (a & b)

    def tidied(self, bits: Bits) -> Bits:
        """The same set, as `all` or `none` if it is one of them, which the operations above then skip."""
        if bits is self.all or bits is self.none:
            return bits
        return self.none if not np.count_nonzero(bits) else bits if np.count_nonzero(bits ^ self.all) else self.all


@dataclass(slots=True)
class Column:
    """For a boolean, `values` are the bits of the cases where it is true; otherwise they are encoded, one a case.

    `certainty` is None when every known value is certain, and is 0 where the value is unknown.
    """

    values: Array
    known: Bits
    inapplicable: Bits
    certainty: Floats | None = None

    def certainties(self, rows: Rows) -> Floats:
        """As a single case's state holds them."""
        certainty = rows.unpack(self.known).astype(float) if self.certainty is None else self.certainty
        if self.inapplicable is rows.none:
            return certainty
        return np.where(rows.unpack(self.inapplicable), INAPPLICABLE, certainty)


def column_of(kind: m.Kind | None, values: Array, certainties: Array, rows: Rows) -> Column:
    """The column of encoded values whose certainties are as the evaluator holds them."""
    known = rows.tidied(rows.pack(certainties > 0))
    doubted = certainties.dtype.kind == "f" and bool(np.any((certainties > 0) & (certainties < 1)))
    return Column(
        rows.pack(values) & known if kind is m.Kind.BOOLEAN else values,
        known,
        rows.tidied(rows.pack(certainties < 0)),
        np.maximum(certainties, 0) if doubted else None,
    )


class Codec:
    """Values as numbers: a date is its ordinal, and text, whichever attribute holds it, is its place in `symbols`."""

    def __init__(self) -> None:
        self.symbols: list[object] = [None]
        self._codes: dict[object, int] = {None: 0}

    def encode(self, value: Any) -> Any:
        if isinstance(value, date):
            return value.toordinal()
        if isinstance(value, int | float):
            return value
        code = self._codes.setdefault(value, len(self.symbols))
        if code == len(self.symbols):
            self.symbols.append(value)
        return code

    def encode_all(self, kind: m.Kind | None, values: list[Any]) -> Array:
        """Unknown values become 0."""
        return np.array([0 if value is None else self.encode(value) for value in values], dtype_of(kind))

    def decode_all(self, kind: m.Kind | None, encoded: Array, known: Array) -> list[Any]:
        if kind is m.Kind.DATE:
            values = as_dates(encoded).tolist()
        elif kind is m.Kind.INTEGER:
            values = [int(number) for number in np.where(known, encoded, 0).tolist()]
        elif kind is m.Kind.NUMBER or kind is m.Kind.BOOLEAN:
            values = encoded.astype(dtype_of(kind)).tolist()
        else:
            values = [self.symbols[code] for code in encoded.tolist()]
        return [value if there else None for value, there in zip(values, known.tolist(), strict=True)]


def dtype_of(kind: m.Kind | None) -> type[np.generic]:
    if kind is m.Kind.BOOLEAN:
        return np.bool_
    return np.float64 if kind is m.Kind.NUMBER or kind is m.Kind.INTEGER else np.int32


def as_dates(ordinals: Any) -> Array:
    dates: Array = (np.asarray(ordinals).astype(np.int64) - date(1970, 1, 1).toordinal()).astype("datetime64[D]")
    return dates


def narrowed(numbers: Array) -> Array:
    """Small whole numbers in the narrowest type that holds them, which is the quickest to compare; others as floats."""
    if numbers.dtype.kind not in "iu" or not len(numbers):
        return numbers
    size = max(-int(numbers.min()), int(numbers.max()))
    return numbers.astype(np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32 if size < 2**31 else float)


def distinct_rows(matrix: Array) -> tuple[Array, Array]:
    """The place of one row of each kind, and the kind of every row."""
    keys = matrix.view(f"V{matrix.shape[1] * matrix.itemsize}").ravel().tolist()
    numbering: dict[bytes, int] = {}
    kinds = np.array([numbering.setdefault(key, len(numbering)) for key in keys], np.intp)
    samples = np.empty(len(numbering), np.intp)
    samples[kinds] = np.arange(len(kinds))
    return samples, kinds
