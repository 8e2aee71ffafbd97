"""The signs of arithmetic and comparison, and the passages between exact and approximate numbers."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from kbshell.core import numbers
from kbshell.core.functions.forms import Algebra, Form, Function, entry, everywhere, selection
from kbshell.core.numbers import Fault, approximate_sum, finite, near
from kbshell.core.types import ANY, APPROXIMATE, BOOLEAN, INTEGER, NUMBER, SMALL
from kbshell.words import Message


def _arithmetic(sign: str, exactly: Callable[..., Any], roughly: Callable[..., Any]) -> tuple[str, Function]:
    formula = everywhere(exactly)
    approximate = Form(
        (APPROXIMATE,) * 2, APPROXIMATE, lambda a, b: finite(roughly(a, b)), None, formula, everywhere(roughly)
    )
    exact = Form((NUMBER,) * 2, None, exactly, f"({{0}} {sign} {{1}})", formula, monotone=True)
    return entry(sign, exact, replace(approximate, can_fault=True, monotone=True))


def _comparison(sign: str, holds: Callable[..., Any], inline: str) -> tuple[str, Function]:
    def roughly(a: Any, b: Any) -> Any:
        return holds(approximate_sum(a, -b), 0)

    exact = Form((ANY, ANY), BOOLEAN, holds, f"({{0}} {inline} {{1}})", everywhere(holds))
    return entry(sign, exact, Form((APPROXIMATE,) * 2, BOOLEAN, roughly, None, exact.formula, everywhere(roughly)))


def _between(x: Any, low: Any, high: Any) -> Any:
    return (x >= low) & (x <= high)


def _roughly_between(x: Any, low: Any, high: Any) -> Any:
    return ((x >= low) | near(x, low)) & ((x <= high) | near(x, high))


def _roughly_among(x: Any, members: frozenset[float]) -> Any:
    return reduce(operator.or_, (near(x, member) for member in members))


def _quotient(k: Algebra, a: Any, b: Any) -> Any:
    k.fault(b == 0)
    return k.divide(a, b)


def _approximate_quotient(a: float, b: float) -> float:
    if not b:
        raise Fault(Message("division by zero"))
    return finite(a / b)


def _small_power(k: Algebra, base: Any, exponent: int) -> Any:
    product = reduce(operator.mul, [base] * abs(exponent), k.constant(1))
    return product if exponent >= 0 else _quotient(k, k.constant(1), product)


def _solved_power(k: Any, base: Any, exponent: Any) -> Any:
    """Known only to be positive for a positive base, and to lie on the right side of 1 and of the base."""
    k.fault(((base == 0) & (exponent < 0)) | ((base < 0) & (k.floor(exponent) != exponent)))
    power = k.unknown("power", NUMBER, k.real(base), k.real(exponent))
    k.law((base != 0) | (exponent <= 0) | (power == 0))
    for mark, landmark in ((0, 1), (1, base)):
        is_above = ((base > 1) & (exponent > mark)) | ((base < 1) & (exponent < mark))
        is_level = (base == 1) | (exponent == mark)
        k.law((base <= 0) | ((power > 0) & ((power > landmark) == is_above) & ((power == landmark) == is_level)))
    return power


def _whole(number: Any) -> int:
    if number % 1:
        raise Fault(Message("a whole number is needed, not {value}", value=f"{numbers.nearest(number):.12g}"))
    return int(number)


def _whole_part(k: Algebra, number: Any) -> Any:
    k.fault((whole := k.floor(number)) != number)
    return whole


_EXACT, _ROUGH = (NUMBER, NUMBER), (APPROXIMATE, APPROXIMATE)

OPERATORS = dict(
    [
        _arithmetic("+", operator.add, approximate_sum),
        _arithmetic("-", operator.sub, lambda a, b: approximate_sum(a, -b)),
        _arithmetic("*", operator.mul, operator.mul),
        entry(
            "/",
            Form(_EXACT, NUMBER, numbers.divide, formula=_quotient, can_fault=True, monotone=True),
            Form(_ROUGH, APPROXIMATE, _approximate_quotient, formula=_quotient, can_fault=True, monotone=True),
        ),
        entry(
            "^",
            Form((NUMBER, SMALL), NUMBER, numbers.power, formula=_small_power, can_fault=True, monotone=True),
            Form((INTEGER, INTEGER), NUMBER, numbers.power, solver=_solved_power, can_fault=True),
            Form(
                (APPROXIMATE, SMALL),
                APPROXIMATE,
                numbers.approximate_power,
                formula=_small_power,
                vector=everywhere(operator.pow),
                can_fault=True,
            ),
            Form(
                _ROUGH,
                APPROXIMATE,
                numbers.approximate_power,
                vector=everywhere(operator.pow),
                solver=_solved_power,
                can_fault=True,
            ),
        ),
        entry("negative", *selection(1, operator.neg, everywhere(operator.neg))),
        _comparison("=", operator.eq, "=="),
        _comparison("!=", operator.ne, "!="),
        _comparison("<", operator.lt, "<"),
        _comparison("<=", operator.le, "<="),
        _comparison(">", operator.gt, ">"),
        _comparison(">=", operator.ge, ">="),
        entry(
            "between",
            Form((ANY,) * 3, BOOLEAN, _between, "({1} <= {0} <= {2})", everywhere(_between)),
            Form(
                (APPROXIMATE,) * 3,
                BOOLEAN,
                _roughly_between,
                formula=everywhere(_between),
                vector=everywhere(_roughly_between),
            ),
        ),
        entry(
            "among",
            Form((ANY, ANY), BOOLEAN, lambda x, members: x in members, "({0} in {1})", lambda k, *xs: k.among(*xs)),
            Form(
                (APPROXIMATE, ANY),
                BOOLEAN,
                _roughly_among,
                vector=everywhere(_roughly_among),
                solver=lambda k, *xs: k.among(*xs),
            ),
        ),
    ]
)

TO_APPROXIMATE = Form(
    (NUMBER,),
    APPROXIMATE,
    numbers.approximate,
    vector=lambda _, x: x.floats,
    solver=lambda _, x: x,
    can_fault=True,
    monotone=True,
    name="approximate",
)
TO_EXACT = Form(
    (APPROXIMATE,),
    NUMBER,
    lambda x: numbers.exact(x, numbers.TRUSTED_DIGITS),
    vector=lambda k, x: k.decimals(x, numbers.TRUSTED_DIGITS),
    solver=lambda _, x: x,
    monotone=True,
    name="exact",
)
TO_WHOLE = Form((NUMBER,), INTEGER, _whole, formula=_whole_part, can_fault=True, name="whole")
