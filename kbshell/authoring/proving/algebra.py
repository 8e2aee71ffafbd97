"""The solver's terms as the algebra that the functions' formulas work in."""

from collections.abc import Sequence
from typing import Any

import z3

from kbshell.authoring.proving.logic import Term, any_of, as_real, solver_term, unknown_function
from kbshell.authoring.proving.space import Space
from kbshell.authoring.proving.texts import sort_of
from kbshell.core.functions import Form
from kbshell.core.types import Type


class Terms:
    """`faults` gathers the cases in which a call has a fault."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self.faults: list[Term] = []

    def call(self, form: Form, gives: Type, arguments: Sequence[Any]) -> Term:
        """A function without a formula is left to `Texts`."""
        if formula := form.solver or form.formula:
            return formula(self, *arguments)
        terms = [self.constant(each) if type(each) is int else each for each in arguments]
        result, fault = self._space.texts.call(form, gives, terms)
        self.faults.append(fault)
        return result

    def constant(self, value: Any) -> Term:
        return self._space.constant(value)

    def fault(self, where: Term) -> None:
        self.faults.append(where)

    def law(self, law: Term) -> None:
        self._space.laws.append(law)

    def unknown(self, name: str, gives: Type, *arguments: Term) -> Term:
        return unknown_function(name, sort_of(gives), *arguments)

    def real(self, number: Term) -> Term:
        return as_real(number)

    def choose(self, condition: Term, then: Term, otherwise: Term) -> Term:
        return z3.If(condition, then, otherwise)

    def among(self, subject: Term, members: frozenset[Any]) -> Term:
        return solver_term(any_of(subject == self.constant(member) for member in sorted(members)))

    def divide(self, a: Term, b: Term) -> Term:
        return as_real(a) / as_real(b)

    def floor(self, number: Term) -> Term:
        if z3.is_div(number) and all(map(z3.is_to_real, number.children())) and _is_positive(number.arg(1).arg(0)):
            # The solver is far quicker on a division of integers.
            dividend, divisor = (side.arg(0) for side in number.children())
            part = self._space.calendar.quotient(dividend, divisor.as_long())
            return dividend / divisor if part is None else part
        return number if number.is_int() else z3.ToInt(number)

    def day_number(self, day: Term) -> Term:
        return self._space.calendar.day_number(day)

    def date_digits(self, day: Term) -> Term:
        return self._space.calendar.digits(day)

    def day_numbered(self, number: Term) -> Term:
        return self._space.calendar.day_numbered(number)

    def date_of_digits(self, digits: Term) -> Term:
        return self._space.calendar.of_digits(digits)

    def microseconds(self, moment: Term) -> Term:
        return moment

    moment_at = microseconds

    def overflow(self, where: Term) -> None:
        pass


def _is_positive(term: Term) -> bool:
    return bool(z3.is_int_value(term) and term.as_long() > 0)
