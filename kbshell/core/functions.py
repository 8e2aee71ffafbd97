"""One entry for each function, operator and comparison. The checker, the editor and every back end read this table."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from typing import Any, Protocol

from kbshell.core import numbers
from kbshell.core.numbers import Fault, approximate_sum, finite, near
from kbshell.core.types import ANY, APPROXIMATE, BOOLEAN, DATE, INTEGER, NUMBER, SMALL, TEXT, Type


class Algebra(Protocol):
    """What columns of cases and the solver's terms both offer, beside Python's own + - * and comparisons."""

    def constant(self, value: Any) -> Any: ...
    def fault(self, where: Any) -> None: ...
    def choose(self, condition: Any, then: Any, otherwise: Any) -> Any: ...
    def among(self, subject: Any, members: frozenset[Any]) -> Any: ...
    def divide(self, a: Any, b: Any) -> Any: ...
    def floor(self, number: Any) -> Any: ...
    def day_number(self, day: Any) -> Any: ...
    def date_digits(self, day: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class Form:
    """One signature. Only `scalar` is needed: without the others it is slower or undecided, and never wrong.

    `gives` is None for the widest of the arguments. `inline` is Python source, in which `{f}` is `scalar`.
    `formula` takes an `Algebra` first, and serves for whichever of `vector` and `solver` is left out.
    A form that is `monotone`, in each argument on each side of zero, has its extremes at the ends or at zero.
    """

    takes: tuple[Type, ...]
    gives: Type | None
    scalar: Callable[..., Any]
    inline: str | None = None
    formula: Callable[..., Any] | None = None
    vector: Callable[..., Any] | None = None
    solver: Callable[..., Any] | None = None
    can_fault: bool = False
    monotone: bool = False
    name: str = ""


@dataclass(frozen=True, eq=False)
class Function:
    """`usage` and `meaning` are its line in the manual; an operator has none. One that `folds` takes two or more."""

    name: str
    forms: tuple[Form, ...]
    usage: str = ""
    meaning: str = ""
    feel: str | None = None
    folds: bool = False

    def parameters(self, count: int) -> tuple[Type, ...] | None:
        """The types that a call with this many arguments takes, if it may have so many."""
        if self.folds and count > 1:
            return self.forms[0].takes[:1] * count
        return next((form.takes for form in self.forms if len(form.takes) == count), None)

    def form_for(self, arguments: Sequence[Type]) -> Form:
        """The first that takes them as they are; else the first that takes approximations; else the first of all."""

        def takes(form: Form, converted: tuple[Type, ...]) -> bool:
            pairs = zip(arguments, form.takes, strict=True)
            return all(given.serves_as(wanted) or wanted in converted or given is ANY for given, wanted in pairs)

        forms = [form for form in self.forms if len(form.takes) == len(arguments)]
        return next(form for way in ((), (APPROXIMATE,), (NUMBER,)) for form in forms if takes(form, way))


def _entry(name: str, *forms: Form, **manual: Any) -> tuple[str, Function]:
    return name, Function(name, tuple(replace(form, name=name) for form in forms), **manual)


def _everywhere(operate: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *arguments: operate(*arguments)


def _arithmetic(sign: str, exactly: Callable[..., Any], roughly: Callable[..., Any]) -> tuple[str, Function]:
    formula = _everywhere(exactly)
    approximate = Form(
        (APPROXIMATE,) * 2, APPROXIMATE, lambda a, b: finite(roughly(a, b)), None, formula, _everywhere(roughly)
    )
    exact = Form((NUMBER,) * 2, None, exactly, f"({{0}} {sign} {{1}})", formula, monotone=True)
    return _entry(sign, exact, replace(approximate, can_fault=True, monotone=True))


def _selection(count: int, scalar: Callable[..., Any], formula: Callable[..., Any]) -> tuple[Form, Form]:
    """The forms of a function that only picks or turns its arguments, and so makes no error of its own."""
    exact = Form((NUMBER,) * count, None, scalar, formula=formula, monotone=True)
    return exact, replace(exact, takes=(APPROXIMATE,) * count)


def _comparison(sign: str, holds: Callable[..., Any], inline: str) -> tuple[str, Function]:
    def roughly(a: Any, b: Any) -> Any:
        return holds(approximate_sum(a, -b), 0)

    exact = Form((ANY, ANY), BOOLEAN, holds, f"({{0}} {inline} {{1}})", _everywhere(holds))
    return _entry(sign, exact, Form((APPROXIMATE,) * 2, BOOLEAN, roughly, None, exact.formula, _everywhere(roughly)))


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
        raise Fault("division by zero")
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


def _sqrt(number: float) -> float:
    if number < 0:
        raise Fault("the square root of a negative number")
    return math.sqrt(number)


def _solved_sqrt(k: Any, number: Any) -> Any:
    root = k.unknown("sqrt", NUMBER, k.real(number))
    k.law((number < 0) | ((root >= 0) & (root * root == number)))
    k.fault(number < 0)
    return root


def _round(k: Algebra, number: Any, places: int = 0) -> Any:
    scale = k.constant(numbers.power(10, places))
    units = k.floor(k.divide(k.choose(number >= 0, number, -number) * scale * 2 + 1, k.constant(2)))
    signed = k.choose(number >= 0, units, -units)
    return k.divide(signed, scale) if places else signed


def _years(start: date, end: date) -> int:
    if end < start:
        return -_years(end, start)
    return end.year - start.year - ((end.month, end.day) < (start.month, start.day))


def _years_by_digits(k: Algebra, start: Any, end: Any) -> Any:
    span = k.date_digits(end) - k.date_digits(start)
    whole = k.floor(k.divide(k.choose(span >= 0, span, -span), k.constant(10000)))
    return k.choose(span >= 0, whole, -whole)


_EXACT, _ROUGH = (NUMBER, NUMBER), (APPROXIMATE, APPROXIMATE)

FUNCTIONS = dict(
    [
        _entry(
            "abs",
            *_selection(1, abs, lambda k, x: k.choose(x >= 0, x, -x)),
            usage="abs(x)",
            meaning="x without its sign",
            feel="abs",
        ),
        _entry(
            "min",
            *_selection(2, min, lambda k, a, b: k.choose(a <= b, a, b)),
            usage="min(a, b, ...)",
            meaning="The least",
            feel="min",
            folds=True,
        ),
        _entry(
            "max",
            *_selection(2, max, lambda k, a, b: k.choose(a >= b, a, b)),
            usage="max(a, b, ...)",
            meaning="The greatest",
            feel="max",
            folds=True,
        ),
        _entry(
            "sqrt",
            Form((APPROXIMATE,), APPROXIMATE, _sqrt, None, None, lambda _, x: x**0.5, _solved_sqrt, True, True),
            usage="sqrt(x)",
            meaning="The square root",
            feel="sqrt",
        ),
        _entry(
            "round",
            Form((NUMBER,), INTEGER, lambda x: numbers.rounded(x, 0), formula=_round, monotone=True),
            Form((NUMBER, SMALL), NUMBER, numbers.rounded, formula=_round, monotone=True),
            Form(_EXACT, NUMBER, numbers.rounded, can_fault=True),
            usage="round(x) or round(x, places)",
            meaning="Halves go away from zero.",
            feel="round half up",
        ),
        _entry(
            "floor",
            Form((NUMBER,), INTEGER, lambda x: int(x // 1), formula=lambda k, x: k.floor(x), monotone=True),
            usage="floor(x)",
            meaning="The greatest whole number that is not above x",
            feel="floor",
        ),
        _entry(
            "years",
            Form((DATE, DATE), INTEGER, _years, formula=_years_by_digits),
            usage="years(from, to)",
            meaning="Whole years between two dates, negative if `to` is the earlier. In a common year, the anniversary "
            "of 29 February is 1 March.",
        ),
        _entry(
            "days",
            Form(
                (DATE, DATE),
                INTEGER,
                lambda start, end: (end - start).days,
                formula=lambda k, start, end: k.day_number(end) - k.day_number(start),
            ),
            usage="days(from, to)",
            meaning="Days between two dates, negative if `to` is the earlier",
        ),
        _entry(
            "lower",
            Form((TEXT,), TEXT, str.lower),
            usage="lower(text)",
            meaning="The text in small letters",
            feel="lower case",
        ),
    ]
)

OPERATORS = dict(
    [
        _arithmetic("+", operator.add, approximate_sum),
        _arithmetic("-", operator.sub, lambda a, b: approximate_sum(a, -b)),
        _arithmetic("*", operator.mul, operator.mul),
        _entry(
            "/",
            Form(_EXACT, NUMBER, numbers.divide, formula=_quotient, can_fault=True, monotone=True),
            Form(_ROUGH, APPROXIMATE, _approximate_quotient, formula=_quotient, can_fault=True, monotone=True),
        ),
        _entry(
            "^",
            Form((NUMBER, SMALL), NUMBER, numbers.power, formula=_small_power, can_fault=True, monotone=True),
            Form((INTEGER, INTEGER), NUMBER, numbers.power, solver=_solved_power, can_fault=True),
            Form(
                (APPROXIMATE, SMALL),
                APPROXIMATE,
                numbers.approximate_power,
                formula=_small_power,
                vector=_everywhere(operator.pow),
                can_fault=True,
            ),
            Form(
                _ROUGH,
                APPROXIMATE,
                numbers.approximate_power,
                vector=_everywhere(operator.pow),
                solver=_solved_power,
                can_fault=True,
            ),
        ),
        _entry("negative", *_selection(1, operator.neg, _everywhere(operator.neg))),
        _comparison("=", operator.eq, "=="),
        _comparison("!=", operator.ne, "!="),
        _comparison("<", operator.lt, "<"),
        _comparison("<=", operator.le, "<="),
        _comparison(">", operator.gt, ">"),
        _comparison(">=", operator.ge, ">="),
        _entry(
            "between",
            Form((ANY,) * 3, BOOLEAN, _between, "({1} <= {0} <= {2})", _everywhere(_between)),
            Form(
                (APPROXIMATE,) * 3,
                BOOLEAN,
                _roughly_between,
                formula=_everywhere(_between),
                vector=_everywhere(_roughly_between),
            ),
        ),
        _entry(
            "among",
            Form((ANY, ANY), BOOLEAN, lambda x, members: x in members, "({0} in {1})", lambda k, *xs: k.among(*xs)),
            Form(
                (APPROXIMATE, ANY),
                BOOLEAN,
                _roughly_among,
                vector=_everywhere(_roughly_among),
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
