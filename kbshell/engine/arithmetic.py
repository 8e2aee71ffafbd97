"""Numbers and dates as the language means them."""

import math
import operator
from collections.abc import Callable
from datetime import date
from typing import Any

from kbshell import model as m

TOLERANCE = 1e-12
# Below this, floats hold every whole number, so two different ones are never taken for equal.
EXACT_WHOLES = 2.0**53
# Keeps the allowance for a half that is stored a hair too low from reaching whole units in large numbers.
LARGEST_NUDGE = 1e-3


class Fault(Exception):
    """An expression has no value. The argument says why, in words for the author."""

    # What a comparison of the expression comes to.
    truth = 0.0


def same_number(a: float, b: float) -> bool:
    gap = abs(a - b)
    if gap > TOLERANCE * abs(a) and gap > TOLERANCE * abs(b):
        return False
    return not gap or a % 1 != 0 or b % 1 != 0 or max(abs(a), abs(b)) >= EXACT_WHOLES


def same_value(a: Any, b: Any) -> bool:
    return same_number(a, b) if type(a) is float or type(b) is float else bool(a == b)


EXACT_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": same_value,
    "!=": lambda a, b: not same_value(a, b),
    "<": lambda a, b: a < b and not same_value(a, b),
    "<=": lambda a, b: a <= b or same_value(a, b),
    ">": lambda a, b: a > b and not same_value(a, b),
    ">=": lambda a, b: a >= b or same_value(a, b),
}


def _finite(number: float) -> float:
    if math.isinf(number):
        raise Fault("the result is too large")
    return number


def _add(a: float, b: float) -> float:
    return 0.0 if same_number(a, -b) else _finite(float(a) + b)


def _divide(a: float, b: float) -> float:
    if b == 0:
        raise Fault("division by zero")
    return _finite(a / b)


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        raise Fault("the result is too large") from None
    except ValueError:
        raise Fault("division by zero" if base == 0 else "a fractional power of a negative number") from None


def _sqrt(number: float) -> float:
    if number < 0:
        raise Fault("the square root of a negative number")
    return math.sqrt(number)


def _round(number: float, places: float = 0) -> float:
    if places % 1:
        raise Fault("round needs a whole number of places")
    scale = _power(10, abs(places))
    scaled = abs(number) * scale if places >= 0 else abs(number) / scale
    if scaled >= EXACT_WHOLES / 2:
        return number
    whole = math.floor(scaled + 0.5 + min(scaled * TOLERANCE, LARGEST_NUDGE))
    return math.copysign(whole / scale if places >= 0 else whole * scale, number) + 0.0


def _years(start: date, end: date) -> int:
    if end < start:
        return -_years(end, start)
    return end.year - start.year - ((end.month, end.day) < (start.month, start.day))


OPERATIONS: dict[str, Callable[[Any, Any], float]] = {
    "+": _add,
    "-": lambda a, b: _add(a, -b),
    "*": lambda a, b: _finite(float(a) * b),
    "/": _divide,
    "^": _power,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sqrt": _sqrt,
    "round": _round,
    "years": _years,
    "days": lambda start, end: (end - start).days,
}


def total(numbers: list[Any]) -> float:
    """A sum that is the same in any order."""
    try:
        return _add(math.fsum(n for n in numbers if n > 0), math.fsum(n for n in numbers if n < 0))
    except OverflowError:
        raise Fault("the result is too large") from None


def fit(attribute: m.Attribute, value: Any) -> Any:
    """A computed value as the attribute holds it, or a fault if the attribute does not allow it."""
    if attribute.kind is m.Kind.CHOICE and value not in attribute.values:
        raise Fault(f"'{value}' is not a value of {attribute.name}")
    if not attribute.kind.numeric:
        return value
    if attribute.kind is m.Kind.INTEGER:
        if not same_number(value, round(value)):
            raise Fault(f"{attribute.name} is an integer, but the result is {value:.12g}")
        value = round(value)
    if attribute.low is not None and COMPARISONS["<"](value, attribute.low):
        raise Fault(f"the result {value:.12g} is below {attribute.low:.12g}, the least that {attribute.name} may be")
    if attribute.high is not None and COMPARISONS[">"](value, attribute.high):
        raise Fault(f"the result {value:.12g} is above {attribute.high:.12g}, the most that {attribute.name} may be")
    return value
