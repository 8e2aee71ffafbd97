"""Exact numbers in many cases, as arrays of numerators and denominators."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from kbshell.core import numbers
from kbshell.core.numbers import EXACT_WHOLES, Exact

_MACHINE = 2**63
_USUAL_PLACES = (0, 2, 4, 6, 9)
_SAMPLE = 64


def _comparison(holds: Callable[[Any, Any], Any]) -> Callable[[Ratios, Any], Any]:
    def compare(self: Ratios, other: Any) -> Any:
        a, b = self._over_one_bottom(_coerced(other))
        return holds(*_wide_enough(max(a.top_size, b.top_size), a.top, b.top))

    return compare


class Ratios:
    """A part that all cases share is a plain int, as is the denominator of a column of money.

    The sizes are bounds on the parts. Arrays are of machine integers while those allow, and of Python's own beyond.
    """

    def __init__(self, top: Any, bottom: Any = 1, top_size: int | None = None, bottom_size: int | None = None) -> None:
        self.top, self.bottom = top, bottom
        self.top_size = _size(top) if top_size is None else top_size
        self.bottom_size = _size(bottom) if bottom_size is None else bottom_size

    @classmethod
    def of(cls, values: Sequence[Exact]) -> Ratios:
        tops, bottoms = [int(v.numerator) for v in values], [int(v.denominator) for v in values]
        shared = reduce(lambda a, b: a if a >= _MACHINE else math.lcm(a, b), set(bottoms), 1)
        if shared < 10**10:
            return cls(_array([top * (shared // bottom) for top, bottom in zip(tops, bottoms, strict=True)]), shared)
        return cls(_array(tops), _array(bottoms))

    @classmethod
    def of_integers(cls, integers: Any) -> Ratios:
        size = _size(integers)
        return cls(integers.astype(_dtype(size)), 1, size)

    @classmethod
    def of_floats(cls, floats: Any, digits: int = numbers.DIGITS) -> Ratios:
        """What `numbers.exact` makes of each."""
        if short := cls._of_short(floats, digits):
            return short
        magnitudes = np.searchsorted(numbers.MAGNITUDES, np.abs(floats), side="right")
        is_odd = (magnitudes == 0) | (magnitudes == len(numbers.MAGNITUDES))
        places = np.where(is_odd, 0, digits + 8 - magnitudes)
        powers = [10**exponent for exponent in range(places.max() + 1)]
        scales = np.array(powers, float)[places]
        tops = np.rint(np.where(is_odd, 0, floats) * scales)
        made = cls(tops.astype(np.int64), _array(powers)[places], 10**digits, powers[-1])
        if len(odd := np.flatnonzero(is_odd & (floats != 0))):
            others = cls.of([numbers.exact(number, digits) for number in floats[odd].tolist()])
            return cls.placed(len(floats), [(slice(None), made), (odd, others)])
        made.floats = tops / scales
        return cls._of_short(made.floats, digits) or made

    @classmethod
    def _of_short(cls, floats: Any, digits: int) -> Ratios | None:
        """Over one power of ten, if they all have few places."""
        for scale in (10**places for places in _USUAL_PLACES):
            if all(
                np.array_equal((tops := np.rint(part * scale)) / scale, part) for part in (floats[:_SAMPLE], floats)
            ):
                return cls(tops.astype(np.int64), scale) if np.abs(tops).max(initial=0) < 10**digits else None
        return None

    @classmethod
    def placed(cls, count: int, pieces: list[tuple[Any, Ratios]], add: bool = False) -> Ratios:
        """Each piece at its rows, over what was there or added to it. Other rows hold 0."""
        if all(piece.has_one_bottom for _, piece in pieces):
            bottom = math.lcm(*(piece.bottom for _, piece in pieces))
            pieces = [(at, piece._expanded(bottom // piece.bottom)) for at, piece in pieces]
            top = np.zeros(count, _dtype((sum if add else max)([1, *(piece.top_size for _, piece in pieces)])))
            for at, piece in pieces:
                top[at] = top[at] + piece.top if add else piece.top
            return cls(top, bottom)._narrowed()
        if add and len(pieces) > 1:
            return reduce(operator.add, (cls.placed(count, [piece]) for piece in pieces))._narrowed()
        top = np.zeros(count, _dtype(max(piece.top_size for _, piece in pieces)))
        bottoms = np.ones(count, _dtype(max(piece.bottom_size for _, piece in pieces)))
        for at, piece in pieces:
            top[at], bottoms[at] = piece.top, piece.bottom
        return cls(top, bottoms)._narrowed()

    @property
    def has_one_bottom(self) -> bool:
        return isinstance(self.bottom, int)

    @cached_property
    def floats(self) -> Any:
        """The nearest to each. Raises OverflowError if there is none."""
        if max(self.top_size, self.bottom_size) <= EXACT_WHOLES:
            return np.true_divide(self.top, self.bottom, dtype=float)
        return np.asarray(operator.truediv(*_wide_enough(_MACHINE, self.top, self.bottom)), float)

    @property
    def is_unwieldy(self) -> Any:
        """Where `numbers.bounded` may have something to say."""
        limit = 2**1000
        if max(self.top_size, self.bottom_size) < limit:
            return False
        top, bottom = _wide_enough(limit, self.top, self.bottom)
        return (abs(top) >= limit) | (bottom >= limit)

    def tolist(self) -> list[Exact]:
        tops, bottoms = (part.tolist() for part in np.broadcast_arrays(self.top, self.bottom))
        return [numbers.divide(a, b) if a % b else a // b for a, b in zip(tops, bottoms, strict=True)]

    def floor(self) -> Ratios:
        top, bottom = _wide_enough(max(self.top_size, self.bottom_size), self.top, self.bottom)
        return Ratios(top // bottom)._narrowed()

    def where(self, condition: Any, otherwise: Ratios) -> Ratios:
        a, b = self._over_one_bottom(otherwise)
        size = max(a.top_size, b.top_size)
        tops = (np.asarray(top, _dtype(size)) for top in (a.top, b.top))
        return Ratios(np.where(condition, *tops), a.bottom, size, a.bottom_size)

    def __getitem__(self, at: Any) -> Ratios:
        if isinstance(at, slice) and at == slice(None):
            return self
        top, bottom = (part if isinstance(part, int) else part[at] for part in (self.top, self.bottom))
        return Ratios(top, bottom, self.top_size, self.bottom_size)

    def __neg__(self) -> Ratios:
        return Ratios(-self.top, self.bottom, self.top_size, self.bottom_size)

    def __add__(self, other: Any) -> Ratios:
        a, b = self._over_one_bottom(_coerced(other))
        size = a.top_size + b.top_size
        return Ratios(operator.add(*_wide_enough(size, a.top, b.top)), a.bottom, size, a.bottom_size)

    def __sub__(self, other: Any) -> Ratios:
        return self + -_coerced(other)

    def __mul__(self, other: Any) -> Ratios:
        other = _coerced(other)
        top_size, bottom_size = self.top_size * other.top_size, self.bottom_size * other.bottom_size
        top, bottom = _product(self.top, other.top, top_size), _product(self.bottom, other.bottom, bottom_size)
        return Ratios(top, bottom, top_size, bottom_size)

    def __truediv__(self, other: Ratios) -> Ratios:
        """Where the divisor is 0 the result means nothing."""
        signs, bottom = 1 - 2 * (other.top < 0), abs(other.top) + (other.top == 0)
        return self * Ratios(
            _product(other.bottom, signs, other.bottom_size), bottom, other.bottom_size, other.top_size
        )

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def _over_one_bottom(self, other: Ratios) -> tuple[Ratios, Ratios]:
        if self.bottom is other.bottom:
            return self, other
        if self.has_one_bottom and other.has_one_bottom:
            bottom = math.lcm(self.bottom, other.bottom)
            return self._expanded(bottom // self.bottom), other._expanded(bottom // other.bottom)
        a = self._expanded(other.bottom, other.bottom_size)
        size = other.top_size * self.bottom_size
        return a, Ratios(_product(other.top, self.bottom, size), a.bottom, size, a.bottom_size)

    def _expanded(self, factor: Any, size: int | None = None) -> Ratios:
        return self * Ratios(factor, factor, size, size)

    def _narrowed(self) -> Ratios:
        """In machine integers again if that can be, in lowest terms if that is what it takes."""
        top, bottom = self.top, self.bottom
        if not any(isinstance(part, np.ndarray) and part.dtype == object for part in (top, bottom)):
            return self
        if max(_size(top), _size(bottom)) >= _MACHINE and not (self.has_one_bottom and bottom == 1):
            top, bottom = _wide_enough(_MACHINE, top, bottom)
            common = math.gcd(bottom, *top.tolist()) if self.has_one_bottom else np.gcd(top, bottom)
            top, bottom = top // common, bottom // common
        return Ratios(*(part if isinstance(part, int) else part.astype(_dtype(_size(part))) for part in (top, bottom)))


def constant(number: Exact) -> Ratios:
    return Ratios(int(number.numerator), int(number.denominator))


def _coerced(other: Any) -> Ratios:
    return other if isinstance(other, Ratios) else constant(other)


def _size(part: Any) -> int:
    return max(1, abs(part)) if isinstance(part, int) else max(-int(part.min(initial=-1)), int(part.max(initial=1)))


def _dtype(size: int) -> Any:
    return np.int16 if size < 2**15 else np.int32 if size < 2**31 else np.int64 if size < _MACHINE else object


def _array(integers: list[int]) -> Any:
    return np.array(integers, _dtype(max(map(abs, integers), default=0)))


def _wide_enough(size: int, *parts: Any) -> Sequence[Any]:
    return [p if isinstance(p, int) else p.astype(np.promote_types(p.dtype, _dtype(size)), copy=False) for p in parts]


def _product(a: Any, b: Any, size: int) -> Any:
    if isinstance(b, int) and b == 1:
        return a
    return b if isinstance(a, int) and a == 1 else operator.mul(*_wide_enough(size, a, b))
