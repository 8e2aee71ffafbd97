"""Two ways to hold a date as an Int. Counting days is linear in one, and counting years in the other."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

import z3

from kbshell.authoring.proving.logic import Term, any_of, both, unknown_function
from kbshell.core import ir
from kbshell.core.plan import Plan
from kbshell.core.types import DATE

FAMILIAR_DATES = date(1950, 1, 1), date(2050, 12, 31)
_FIRST_DAY, _LAST_DAY = DATE.count(date.min), DATE.count(date.max)
# Of 1970-01-01, when days are counted from March of the year 0.
_EPOCH_DAY = 719469


class DateVariable(NamedTuple):
    term: Term
    laws: list[Term]


class ByDay:
    """A date is the number of its day."""

    def code(self, day: date) -> int:
        return DATE.count(day)

    def date_of(self, code: int) -> date:
        day: date = DATE.counted(code)
        return day

    def variable(self) -> DateVariable:
        term = z3.FreshInt()
        return DateVariable(term, [term >= _FIRST_DAY, term <= _LAST_DAY])

    def day_number(self, term: Term) -> Term:
        return term

    def digits(self, term: Term) -> Term:
        return unknown_function("digits", z3.IntSort(), term)

    def day_numbered(self, number: Term) -> DateVariable:
        return DateVariable(number, [])

    def of_digits(self, digits: Term) -> Term:
        return unknown_function("date", z3.IntSort(), digits)


class ByDigits:
    """A date is the number YYYYMMDD."""

    def __init__(self) -> None:
        self._parts: dict[int, tuple[Term, Term, Term]] = {}

    def code(self, day: date) -> int:
        return day.year * 10000 + day.month * 100 + day.day

    def date_of(self, code: int) -> date:
        return date(code // 10000, code // 100 % 100, code % 100)

    def variable(self) -> DateVariable:
        year, month, day = z3.FreshInt(), z3.FreshInt(), z3.FreshInt()
        leap = both(year % 4 == 0, z3.Or(year % 100 != 0, year % 400 == 0))
        is_short = any_of(month == short for short in (4, 6, 9, 11))
        length = z3.If(month == 2, z3.If(leap, 29, 28), z3.If(is_short, 30, 31))
        term = year * 10000 + month * 100 + day
        self._parts[term.get_id()] = year, month, day
        return DateVariable(term, [year >= 1, year <= 9999, month >= 1, month <= 12, day >= 1, day <= length])

    def day_number(self, term: Term) -> Term:
        """Counts years from March, so that the leap day comes last."""
        # The solver is far quicker on an input's own parts than on taking its digits apart.
        year, month, day = self._parts.get(term.get_id()) or (term / 10000, term / 100 % 100, term % 100)
        year = z3.If(month <= 2, year - 1, year)
        before = z3.Sum([z3.If(month == (since + 2) % 12 + 1, (153 * since + 2) // 5, 0) for since in range(12)])
        return year * 365 + year / 4 - year / 100 + year / 400 + before + day - _EPOCH_DAY

    def digits(self, term: Term) -> Term:
        return term

    def day_numbered(self, number: Term) -> DateVariable:
        term, laws = self.variable()
        is_that_day = z3.Or(number < _FIRST_DAY, number > _LAST_DAY, self.day_number(term) == number)
        return DateVariable(term, [*laws, is_that_day, term == unknown_function("day", z3.IntSort(), number)])

    def of_digits(self, digits: Term) -> Term:
        return digits


def calendar_for(plans: Iterable[Plan]) -> ByDay | ByDigits:
    nodes = ir.walk(*{node for plan in plans for decision in plan.decisions for node in decision.nodes})
    return ByDigits() if any(isinstance(node, ir.Call) and node.form.by_digits for node in nodes) else ByDay()
