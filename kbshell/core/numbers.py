"""Numbers as on paper. An exact one is an int or one of GMP's fractions; a float is an approximation."""

import math
from bisect import bisect_right
from functools import cache
from typing import Any

from kbshell.words import Message

Exact = Any

# A float is read to this many digits, as a spreadsheet reads it, so 0.1 + 0.2 from a caller is 0.3.
DIGITS = 15
# An approximation's last digits are noise, which must not tip a rounding.
TRUSTED_DIGITS = 14
TOLERANCE = 1e-12
LARGEST = 10**308
# Below this, floats hold every whole number.
EXACT_WHOLES = 2**53
# From the first of these to the last, a float times the power of ten that makes its digits whole loses nothing.
MAGNITUDES = [10.0**exponent for exponent in range(-8, TRUSTED_DIGITS + 1)]
# Repeated squaring doubles a fraction's length, so past this it is replaced by the nearest float.
LONGEST_BITS = 2048

_MOST_PLACES = 600
_TOO_LARGE = Message("the result is too large")


class Fault(Exception):
    """An expression has no value. The argument says why, in words for the author."""


@cache
def _mpq() -> Any:
    from gmpy2 import mpq

    return mpq


def exact(number: float, digits: int = DIGITS) -> Exact:
    """The decimal that a float stands for."""
    if type(number) is not float:
        return number
    size = abs(number)
    if size <= EXACT_WHOLES and number.is_integer():
        return int(number)
    if size < 1e11 and (cents := round(number * 100)) / 100 == number:
        return _mpq()(cents, 100)
    if not MAGNITUDES[0] <= size < MAGNITUDES[-1]:
        return _mpq()(f"{number:.{digits - 1}e}")
    scale = 10 ** (digits + 8 - bisect_right(MAGNITUDES, size))
    return _mpq()(round(number * scale), scale)


def nearest(number: Exact) -> float:
    """An exact number as callers get it: the nearest float, unless it is a whole number that a float would change."""
    near_by = float(number)
    return near_by if -9e15 < near_by < 9e15 or number.denominator != 1 or near_by == number else int(number)


def approximate(number: Exact) -> float:
    return float(bounded(number))


def bounded(number: Exact) -> Exact:
    """A result as it may be kept."""
    top, bottom = number.numerator.bit_length(), number.denominator.bit_length()
    if top > 1000 and abs(number) > LARGEST:
        raise Fault(_TOO_LARGE)
    return number if bottom < LONGEST_BITS else _mpq()(float(number))


def finite(number: float) -> float:
    if math.isinf(number):
        raise Fault(_TOO_LARGE)
    return number


def divide(a: Exact, b: Exact) -> Exact:
    if not b:
        raise Fault(Message("division by zero"))
    return _mpq()(a) / b


def power(base: Exact, exponent: int) -> Exact:
    length = max(base.numerator.bit_length(), base.denominator.bit_length()) - 1
    if length * abs(exponent) > 4 * LONGEST_BITS:
        return exact(approximate_power(approximate(base), approximate(exponent)))
    return base**exponent if exponent >= 0 else divide(1, base**-exponent)


def approximate_power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        raise Fault(_TOO_LARGE) from None
    except ValueError:
        raise Fault(
            Message("division by zero") if base == 0 else Message("a fractional power of a negative number")
        ) from None


def rounded(number: Exact, places: Exact) -> Exact:
    """Halves go away from zero."""
    if places % 1:
        raise Fault(Message("round needs a whole number of places"))
    if type(places) is not int or not 0 <= places <= _MOST_PLACES:
        places = max(-_MOST_PLACES, min(int(places), _MOST_PLACES))
    top, bottom, scale = number.numerator, number.denominator, 10**places if places >= 0 else power(10, places)
    units = (2 * abs(top) * scale + bottom) // (2 * bottom)
    signed = units if top >= 0 else -units
    return _mpq()(signed, scale) if places else int(signed)


def near(a: Any, b: Any) -> Any:
    """Whether two approximations are equal. Like the next, it serves floats and arrays alike."""
    gap = abs(a - b)
    return (gap <= TOLERANCE * abs(a)) | (gap <= TOLERANCE * abs(b))


def approximate_sum(a: Any, b: Any) -> Any:
    return (a + b) * (1 - near(a, -b)) + 0.0
