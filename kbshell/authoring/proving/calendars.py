"""Two ways to hold a date as an Int. Counting days is linear in one, and counting years in the other."""

from calendar import monthrange
from collections.abc import Iterable
from datetime import date
from itertools import permutations
from typing import NamedTuple

import z3

from kbshell.authoring.proving.logic import Term, any_of, both, unknown_function
from kbshell.core import ir
from kbshell.core.plan import Plan
from kbshell.core.types import DATE

FAMILIAR_DATES = date(1950, 1, 1), date(2050, 12, 31)
_FIRST_DAY, _LAST_DAY = DATE.count(date.min), DATE.count(date.max)
_NEAR_YEARS = 4
_RECENT_YEARS = range(2023, 2029)


class ByDay:
    """A date is the number of its day."""

    def __init__(self, laws: list[Term]) -> None:
        self._laws = laws

    def code(self, day: date) -> int:
        return DATE.count(day)

    def date_of(self, code: int) -> date:
        day: date = DATE.counted(code)
        return day

    def variable(self) -> Term:
        term = z3.FreshInt()
        self._laws += [term >= _FIRST_DAY, term <= _LAST_DAY]
        return term

    def day_number(self, term: Term) -> Term:
        return term

    def digits(self, term: Term) -> Term:
        return unknown_function("digits", z3.IntSort(), term)

    def quotient(self, term: Term, divisor: int) -> Term | None:
        return None

    def day_numbered(self, number: Term) -> Term:
        return number

    def of_digits(self, digits: Term) -> Term:
        return unknown_function("date", z3.IntSort(), digits)

    def corrections(self, solution: Term) -> list[Term]:
        return []

    def recent(self) -> list[Term]:
        return []


class ByDigits:
    """A date is the number YYYYMMDD, of which the solver is also given the three parts.

    The day on which a year starts is only hemmed in, until a solution gets it wrong. Its formula is too hard to solve.
    """

    def __init__(self, laws: list[Term]) -> None:
        self._laws = laws
        self._parts: dict[int, _Parts] = {}
        self._numbers: dict[int, tuple[Term, Term]] = {}
        self._years: dict[int, Term] = {}

    def code(self, day: date) -> int:
        return day.year * 10000 + day.month * 100 + day.day

    def date_of(self, code: int) -> date:
        return date(code // 10000, code // 100 % 100, code % 100)

    def variable(self) -> Term:
        parts = self._of_the_calendar(z3.FreshInt(), z3.FreshInt(), z3.FreshInt())
        self._laws += [parts.year >= 1, parts.year <= 9999]
        return parts.digits

    def day_number(self, term: Term) -> Term:
        if z3.is_int_value(term) and term.as_long():
            return z3.IntVal(DATE.count(self.date_of(term.as_long())))
        if term.get_id() in self._numbers:
            return self._numbers[term.get_id()][1]
        return self._counted(self._parts_of(term))

    def digits(self, term: Term) -> Term:
        self._parts_of(term)
        return term

    def quotient(self, term: Term, divisor: int) -> Term | None:
        """Of a date's digits, or of those before its day, without dividing."""
        if (parts := self._parts.get(term.get_id())) is None:
            return None
        if term.eq(parts.months):
            return parts.year if divisor == 100 else None
        return {100: parts.months, 10000: parts.year}.get(divisor)

    def day_numbered(self, number: Term) -> Term:
        """Past the year 9999 the calendar just goes on, since overflow is outside the proof."""
        parts = self._of_the_calendar(*(unknown_function(f"{name} of day", z3.IntSort(), number) for name in "ymd"))
        if parts.digits.get_id() not in self._numbers:
            self._numbers[parts.digits.get_id()] = parts.digits, number
            self._laws.append(self._counted(parts) == number)
        return parts.digits

    def of_digits(self, digits: Term) -> Term:
        return digits

    def corrections(self, solution: Term) -> list[Term]:
        """Laws about the starts of years that the solution breaks."""
        years, laws = list(self._years.values()), []
        for year, later in permutations(years, 2):
            least = _start(year) + 365 * (later - year) + z3.If(_is_leap(year), 1, 0)
            laws += [z3.Implies(later > year, _start(later) >= least)]
            laws += [z3.Implies(later == year + 1, _start(later) == least)]
        found = {solution.eval(year, model_completion=True).as_long() for year in years}
        laws += map(_true_start, sorted({year + by for year in found for by in range(-_NEAR_YEARS, _NEAR_YEARS + 1)}))
        return laws if any(z3.is_false(solution.eval(law, model_completion=True)) for law in laws) else []

    def recent(self) -> list[Term]:
        """That each year whose days are counted is one of a few, with the starts of those."""
        ends = [both(year >= _RECENT_YEARS[0], year <= _RECENT_YEARS[-1]) for year in self._years.values()]
        return ends and [*ends, *map(_true_start, _RECENT_YEARS)]

    def _of_the_calendar(self, year: Term, month: Term, day: Term) -> "_Parts":
        parts = _Parts(year, month, day, months := year * 100 + month, months * 100 + day)
        if parts.digits.get_id() not in self._parts:
            is_short = any_of(month == short for short in (4, 6, 9, 11))
            length = z3.If(month == 2, z3.If(_is_leap(year), 29, 28), z3.If(is_short, 30, 31))
            self._laws += [month >= 1, month <= 12, day >= 1, day <= length]
            self._parts |= {parts.digits.get_id(): parts, months.get_id(): parts}
        return parts

    def _parts_of(self, term: Term) -> "_Parts":
        """Where a slot has no value, its term may be any number."""
        if term.get_id() not in self._parts:
            year, month, day = (unknown_function(f"{name} of digits", z3.IntSort(), term) for name in "ymd")
            parts = _Parts(year, month, day, months := year * 100 + month, term)
            self._laws += [term == months * 100 + day, month >= 0, month <= 99, day >= 0, day <= 99]
            self._parts |= {term.get_id(): parts, months.get_id(): parts}
        return self._parts[term.get_id()]

    def _counted(self, parts: "_Parts") -> Term:
        year, month = parts.year, parts.month
        if year.get_id() not in self._years:
            self._years[year.get_id()] = year
            drift = 400 * (_start(year) - _FIRST_DAY) - 146097 * (year - 1)
            self._laws += [drift >= -591, drift <= 288]
        before = z3.Sum([z3.If(month > earlier, monthrange(1, earlier)[1], 0) for earlier in range(1, 12)])
        return _start(year) + before + z3.If(both(month > 2, _is_leap(year)), 1, 0) + parts.day - 1


class _Parts(NamedTuple):
    """`months` are the digits YYYYMM."""

    year: Term
    month: Term
    day: Term
    months: Term
    digits: Term


def _start(year: Term) -> Term:
    return unknown_function("start of year", z3.IntSort(), year)


def _true_start(year: int) -> Term:
    past = year - 1
    return _start(z3.IntVal(year)) == _FIRST_DAY + 365 * past + past // 4 - past // 100 + past // 400


def _is_leap(year: Term) -> Term:
    return both(year % 4 == 0, z3.Or(year % 100 != 0, year % 400 == 0))


def calendar_for(plans: Iterable[Plan]) -> type[ByDay | ByDigits]:
    nodes = ir.walk(*{node for plan in plans for decision in plan.decisions for node in decision.nodes})
    return ByDigits if any(isinstance(node, ir.Call) and node.form.by_digits for node in nodes) else ByDay
