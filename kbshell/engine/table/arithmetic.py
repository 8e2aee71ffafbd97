"""The arithmetic of `engine.arithmetic` on arrays. A fault gives NaN; running that case alone gives its message."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from kbshell import model as m
from kbshell.engine.arithmetic import EXACT_COMPARISONS, EXACT_WHOLES, LARGEST_NUDGE, TOLERANCE
from kbshell.engine.table.columns import as_dates

# Below this, no two whole numbers are within the tolerance of each other.
_SMALL = 0.1 / TOLERANCE


def same_number(a: Any, b: Any) -> Any:
    size = np.maximum(np.abs(a), np.abs(b))
    near = np.abs(a - b) <= TOLERANCE * size
    if np.any(size > _SMALL):
        near &= (a == b) | (size >= EXACT_WHOLES) | (a % 1 != 0) | (b % 1 != 0)
    return near


def compare(comparator: str, a: Any, b: Any) -> Any:
    """Compares encoded values: arrays of integers hold symbols, dates or small whole numbers, and need no tolerance."""
    exact = EXACT_COMPARISONS[comparator]
    if isinstance(b, int | float) and abs(b) < _SMALL:
        if a.dtype.kind != "f" and b % 1 == 0:
            return exact(a, int(b))
        low, high = np.float64(b - abs(b) * TOLERANCE), np.float64(b + abs(b) * TOLERANCE)
        if comparator in ("=", "!="):
            return exact((a >= low) & (a <= high), True)
        return exact(a, low if comparator in ("<", ">=") else high)
    a, b = np.asarray(a, float), np.asarray(b, float)
    return exact(np.where(same_number(a, b), b, a), b)


def _finite(numbers: Any) -> Any:
    return np.where(np.isinf(numbers), np.nan, numbers)


def _add(a: Any, b: Any) -> Any:
    return np.where(same_number(a, -b), 0.0, _finite(a + b))


def _power(base: Any, exponent: Any) -> Any:
    return np.where(np.isnan(base + exponent), np.nan, _finite(np.power(base, exponent)))


def _round(number: Any, places: Any = 0.0) -> Any:
    scale = np.where(places % 1 == 0, _power(10.0, np.abs(places)), np.nan)
    scaled = np.where(places >= 0, np.abs(number) * scale, np.abs(number) / scale)
    whole = np.floor(scaled + 0.5 + np.minimum(scaled * TOLERANCE, LARGEST_NUDGE))
    rounded = np.copysign(np.where(places >= 0, whole / scale, whole * scale), number) + 0.0
    return np.where(scaled >= EXACT_WHOLES / 2, number, rounded)


def _years(start: Any, end: Any) -> Any:
    return np.trunc((_date_digits(end) - _date_digits(start)) / 10000) + 0.0


def _date_digits(ordinals: Any) -> Any:
    """A number with the year, month and day as its digits, give or take a constant."""
    days = as_dates(ordinals)
    months = days.astype("datetime64[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    return year * 10000 + month * 100 + (days - months).astype(np.int64)


OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": _add,
    "-": lambda a, b: _add(a, -b),
    "*": lambda a, b: _finite(a * b),
    "/": lambda a, b: _finite(a / b),
    "^": _power,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "sqrt": np.sqrt,
    "round": _round,
    "years": _years,
    "days": lambda start, end: end - start,
}


def fit(attribute: m.Attribute, numbers: Any) -> Any:
    """The numbers as the attribute holds them, with NaN for those that it does not allow."""
    if attribute.kind is m.Kind.INTEGER:
        whole = np.rint(numbers)
        numbers = np.where(same_number(numbers, whole), whole, np.nan)
    for comparator, bound in (("<", attribute.low), (">", attribute.high)):
        if bound is not None:
            numbers = np.where(compare(comparator, numbers, bound), np.nan, numbers)
    return numbers
