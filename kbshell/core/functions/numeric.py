"""Functions of numbers."""

import math
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import Any

from kbshell.core import numbers
from kbshell.core.functions.forms import (
    Algebra,
    Form,
    Function,
    entry,
    greater,
    lesser,
    remainder,
    selection,
    whole_quotient,
)
from kbshell.core.numbers import Fault
from kbshell.core.types import APPROXIMATE, DATE, DATETIME, INTEGER, NUMBER, SMALL, TIME
from kbshell.words import Message


def _extreme(name: str, scalar: Callable[..., Any], formula: Callable[..., Any], word: str) -> tuple[str, Function]:
    moments = (Form((each, each), each, scalar, formula=formula) for each in (DATE, TIME, DATETIME))
    manual = {"usage": f"{name}(a, b, ...)", "meaning": f"The {word} of numbers, dates or times"}
    return entry(name, *selection(2, scalar, formula), *moments, feel=name, folds=True, **manual)


def _sqrt(number: float) -> float:
    if number < 0:
        raise Fault(Message("the square root of a negative number"))
    return math.sqrt(number)


def _solved_sqrt(k: Any, number: Any) -> Any:
    root = k.unknown("sqrt", NUMBER, k.real(number))
    k.law((number < 0) | ((root >= 0) & (root * root == number)))
    k.fault(number < 0)
    return root


def _logarithm(name: str, of_base: Callable[[float], float], **manual: Any) -> tuple[str, Function]:
    def scalar(number: float) -> float:
        if number <= 0:
            raise Fault(Message("the logarithm of a number that is not above 0"))
        return of_base(number)

    def solver(k: Any, number: Any) -> Any:
        logarithm = k.unknown(name, NUMBER, k.real(number))
        k.law(((logarithm > 0) == (number > 1)) & ((logarithm == 0) == (number == 1)))
        k.fault(number <= 0)
        return logarithm

    form = Form((APPROXIMATE,), APPROXIMATE, scalar, None, None, _of_numpy(of_base.__name__), solver, True, True)
    return entry(name, form, usage=f"{name}(x)", **manual)


def _exp(number: float) -> float:
    try:
        return math.exp(number)
    except OverflowError:
        return numbers.finite(math.inf)


def _solved_exp(k: Any, number: Any) -> Any:
    power = k.unknown("exp", NUMBER, k.real(number))
    k.law((power > 0) & ((power > 1) == (number > 0)) & ((power == 1) == (number == 0)))
    return power


def _of_numpy(name: str) -> Callable[..., Any]:
    return lambda _, numbers: getattr(import_module("numpy"), name)(numbers)


def _round(k: Algebra, number: Any, places: int = 0) -> Any:
    scale = k.constant(numbers.power(10, places))
    units = k.floor(k.divide(k.choose(number >= 0, number, -number) * scale * 2 + 1, k.constant(2)))
    signed = k.choose(number >= 0, units, -units)
    return k.divide(signed, scale) if places else signed


def _rounded_to_even(number: Any, places: Any = 0) -> Any:
    halved = numbers.rounded(numbers.divide(number, 2), places) * 2
    away = numbers.rounded(number, places)
    return halved if abs(halved - number) == abs(away - number) else away


def _round_to_even(k: Algebra, number: Any, places: int = 0) -> Any:
    scale = k.constant(numbers.power(10, places))
    doubled = number * scale * 2 + 1
    up = whole_quotient(k, doubled, 2)
    units = k.choose(up * 2 == doubled, up - remainder(k, up, 2), up)
    return k.divide(units, scale) if places else units


def _rounding(
    name: str, scalar: Callable[..., Any], formula: Callable[..., Any], **manual: Any
) -> tuple[str, Function]:
    return entry(
        name,
        Form((NUMBER,), INTEGER, lambda x: scalar(x, 0), formula=formula, monotone=True),
        Form((NUMBER, SMALL), NUMBER, scalar, formula=formula, monotone=True),
        Form((NUMBER, NUMBER), NUMBER, scalar, can_fault=True),
        usage=f"{name}(x) or {name}(x, places)",
        **manual,
    )


def _mod(a: Any, b: Any) -> Any:
    if not b:
        raise Fault(Message("division by zero"))
    return a % b


def _mod_formula(k: Algebra, a: Any, b: Any) -> Any:
    k.fault(b == 0)
    return a - k.floor(k.divide(a, b)) * b


def _marginal(amount: Any, *scale: Any) -> Any:
    total = 0
    for at in range(len(scale) - 2, -1, -2):
        if at and scale[at - 2] > scale[at]:
            raise Fault(Message("the brackets of a scale must be in rising order"))
        if amount > scale[at]:
            total, amount = total + (amount - scale[at]) * scale[at + 1], scale[at]
    return total


def _marginal_formula(k: Algebra, amount: Any, *scale: Any) -> Any:
    starts, total = scale[::2], k.constant(0)
    for start, following in pairwise(starts):
        k.fault(start > following)
    for start, end, rate in zip(starts, (*starts[1:], amount), scale[1::2], strict=True):
        total = total + rate * (greater(k, lesser(k, amount, end), start) - start)
    return total


NUMERIC = dict(
    [
        entry(
            "abs",
            *selection(1, abs, lambda k, x: k.choose(x >= 0, x, -x)),
            usage="abs(x)",
            meaning="x without its sign",
            feel="abs",
        ),
        _extreme("min", min, lesser, "least"),
        _extreme("max", max, greater, "greatest"),
        _rounding("round", numbers.rounded, _round, meaning="Halves go away from zero.", feel="round half up"),
        _rounding(
            "round_even", _rounded_to_even, _round_to_even, meaning="Halves go to the even side.", feel="decimal"
        ),
        entry(
            "floor",
            Form((NUMBER,), INTEGER, lambda x: int(x // 1), formula=lambda k, x: k.floor(x), monotone=True),
            usage="floor(x)",
            meaning="The greatest whole number that is not above x",
            feel="floor",
        ),
        entry(
            "ceil",
            Form((NUMBER,), INTEGER, lambda x: -int(-x // 1), formula=lambda k, x: -k.floor(-x), monotone=True),
            usage="ceil(x)",
            meaning="The least whole number that is not below x",
            feel="ceiling",
        ),
        entry(
            "mod",
            Form((NUMBER, NUMBER), None, _mod, formula=_mod_formula, can_fault=True),
            usage="mod(x, divisor)",
            meaning="The remainder, with the sign of the divisor",
            feel="modulo",
        ),
        entry(
            "sqrt",
            Form((APPROXIMATE,), APPROXIMATE, _sqrt, None, None, _of_numpy("sqrt"), _solved_sqrt, True, True),
            usage="sqrt(x)",
            meaning="The square root",
            feel="sqrt",
        ),
        _logarithm("ln", math.log, meaning="The natural logarithm", feel="log"),
        _logarithm("log10", math.log10, meaning="The logarithm to base 10"),
        entry(
            "exp",
            Form((APPROXIMATE,), APPROXIMATE, _exp, None, None, _of_numpy("exp"), _solved_exp, True, True),
            usage="exp(x)",
            meaning="e to the power of x",
            feel="exp",
        ),
        entry(
            "marginal",
            Form((NUMBER,) * 3, None, _marginal, formula=_marginal_formula, can_fault=True),
            usage="marginal(x, FROM, RATE, FROM, RATE, ...)",
            meaning="As in income tax: each rate applies to the part of x from its FROM up to the next.",
            repeats=2,
        ),
    ]
)
