"""The language's arithmetic on exact numbers. Each operation adds the cases in which it has a fault to `faults`."""

from functools import reduce

import z3

from kbshell import model as m
from kbshell.authoring.proving.cells import ONE
from kbshell.authoring.proving.logic import (
    Term,
    any_of,
    as_real,
    both,
    either,
    greatest,
    least,
    negated,
    real,
    unknown_function,
)
from kbshell.authoring.proving.space import Space

_HIGHEST_EXACT_POWER = 12
_MOST_PLACES = 20


class Arithmetic:
    def __init__(self, space: Space) -> None:
        self._space = space
        self.faults: list[Term] = []

    def operate(self, operator: m.Operator, a: Term, b: Term) -> Term:
        if operator == "^":
            return self._power(a, b)
        if operator == "/":
            self.faults.append(b == 0)
            return as_real(a) / as_real(b)
        return a + b if operator == "+" else a - b if operator == "-" else a * b

    def call(self, function: m.Function, arguments: list[Term]) -> Term:
        first = arguments[0]
        match function:
            case "abs":
                return z3.Abs(first)
            case "min" | "max":
                return reduce(least if function == "min" else greatest, arguments)
            case "sqrt":
                root = unknown_function("sqrt", z3.RealSort(), first)
                self._space.laws.append(z3.Implies(first >= 0, both(root >= 0, root * root == first)))
                self.faults.append(first < 0)
                return root
            case "round":
                return self._round(first, arguments[1] if len(arguments) > 1 else real(0))
            case "years":
                span = arguments[1] - first
                return z3.If(span >= 0, span / 10000, -(-span / 10000))
        return self._space.calendar.day_number(arguments[1]) - self._space.calendar.day_number(first)

    def fit(self, attribute: m.Attribute, value: Term) -> None:
        if attribute.kind is m.Kind.CHOICE:
            self.faults.append(negated(any_of(value == self._space.constant(known) for known in attribute.values)))
        if attribute.kind is m.Kind.INTEGER:
            self.faults.append(_is_fraction(value))
        if attribute.kind.numeric:
            self.faults += [] if attribute.low is None else [value < real(attribute.low)]
            self.faults += [] if attribute.high is None else [value > real(attribute.high)]

    def _power(self, base: Term, exponent: Term) -> Term:
        self.faults += [both(base == 0, exponent < 0), both(base < 0, _is_fraction(exponent))]
        count = _whole(exponent, _HIGHEST_EXACT_POWER)
        if count is None:
            return self._free_power(as_real(base), as_real(exponent))
        product = z3.Product([base] * abs(count)) if count else ONE
        return product if count >= 0 else 1 / as_real(product)

    def _free_power(self, base: Term, exponent: Term) -> Term:
        """Known only to be positive for a positive base, and to lie on the right side of 1 and of the base."""
        power = unknown_function("power", z3.RealSort(), base, exponent)
        laws = [power > 0]
        for mark, landmark in ((0, ONE), (1, base)):
            is_above = either(both(base > 1, exponent > mark), both(base < 1, exponent < mark))
            is_level = either(base == 1, exponent == mark)
            laws += [(power > landmark) == is_above, (power == landmark) == is_level]
        self._space.laws += [z3.Implies(base > 0, both(*laws)), z3.Implies(both(base == 0, exponent > 0), power == 0)]
        return power

    def _round(self, number: Term, places: Term) -> Term:
        self.faults.append(_is_fraction(places))
        count = _whole(places, _MOST_PLACES)
        if count is None:
            return unknown_function("round", z3.RealSort(), number, places)
        scale = real(float(f"1e{count}"))
        units = z3.ToInt(z3.Abs(number) * scale + real(0.5))
        size = z3.ToReal(units) / scale if count else units
        return z3.If(number >= 0, size, -size)


def _is_fraction(term: Term) -> Term:
    return not term.is_int() and negated(z3.IsInt(term))


def _whole(term: Term, largest: int) -> int | None:
    """The term's value if it is a small whole constant."""
    term = z3.simplify(as_real(term))
    if z3.is_rational_value(term) and term.denominator_as_long() == 1 and abs(term.numerator_as_long()) <= largest:
        return int(term.numerator_as_long())
    return None
