"""The cases that a proof ranges over: a solver variable for each input, and the way back from a solution to a case."""

from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

import z3

from kbshell import model as m
from kbshell.authoring.proving.calendars import FAMILIAR_DATES, ByDay, ByDigits
from kbshell.authoring.proving.logic import Term, any_of, real
from kbshell.authoring.proving.texts import Texts
from kbshell.core.numbers import nearest
from kbshell.core.types import TEXT, TYPE_OF, type_of_value
from kbshell.dependencies import Slot, slots_of

Case = dict[str, m.Value]


class Space:
    """A boolean is a Bool, a whole number, symbol or date an Int, and any other a Real.

    `laws` always hold. `niceties` only make a case easier to read. A `partial` space lets any answer be left out.
    """

    def __init__(
        self, inputs: dict[str, m.Attribute], optional: set[str], partial: bool, calendar: type[ByDay | ByDigits]
    ) -> None:
        self.inputs = inputs
        self.partial = partial
        self.laws: list[Term] = []
        self.calendar = calendar(self.laws)
        self.niceties: list[list[Term]] = [[], []]
        self.texts = Texts(self.constant)
        self._constants: dict[tuple[type, Any], Term] = {}
        self.answered = {name: z3.FreshBool() if partial or name in optional else True for name in inputs}
        self.values = {slot: self._variable(a) for a in inputs.values() for slot in slots_of(a)}
        self.lengths = [name for name, each in inputs.items() if each.cell_of and each.cell_of.item]
        self.niceties[:0] = [self.niceties[0] + self._no_longer_than(most) for most in (1, 2) if self.lengths]

    def constant(self, value: Any) -> Term:
        if isinstance(value, bool):
            return value
        key = type(value), value
        if key not in self._constants:
            if isinstance(value, str):
                self._constants[key] = z3.IntVal(self.texts.code(value))
            elif isinstance(value, time | datetime):
                self._constants[key] = z3.IntVal(type_of_value(value).count(value))
            elif isinstance(value, date):
                self._constants[key] = z3.IntVal(self.calendar.code(value))
            else:
                self._constants[key] = real(value) if value % 1 else z3.IntVal(int(value))
        return self._constants[key]

    def case_in(self, solution: Term) -> Case:
        def found(term: Term) -> Term:
            return solution.eval(term, model_completion=True)

        case: Case = {}
        made_up: dict[int, str] = {}
        for name, attribute in self.inputs.items():
            if self.answered[name] is not True and z3.is_false(found(self.answered[name])):
                continue
            if attribute.kind is m.Kind.MANY:
                case[name] = frozenset(v for v in attribute.values if z3.is_true(found(self.values[Slot(name, v)])))
            elif TYPE_OF[attribute.kind] is TEXT:
                case[name] = self.texts.text_in(solution, self.values[Slot(name)], made_up)
            else:
                case[name] = self._decoded(attribute.kind, found(self.values[Slot(name)]))
        return case

    def corrected(self, solution: Term) -> bool:
        """Adds the laws of texts and of the calendar that the solution breaks, if there are any."""
        self.laws += (laws := [*self.texts.corrections(solution), *self.calendar.corrections(solution)])
        return bool(laws)

    def narrowings(self) -> Iterator[list[Term]]:
        """Parts of the space that are far easier to search."""
        if self.lengths:
            yield self._no_longer_than(1)
        if recent := self.calendar.recent():
            yield recent
        texts = [self.values[Slot(name)] for name, attribute in self.inputs.items() if attribute.kind is m.Kind.TEXT]
        if texts and (stock := self.texts.stock()):
            yield [any_of(term == self.constant(text) for text in stock) for term in texts]

    def quantities_as_in(self, case: Case) -> list[Term]:
        """An equation for each number and date of the case."""
        return [
            self.values[Slot(name)] == self.constant(value)
            for name, value in case.items()
            if not isinstance(value, bool | str | frozenset)
        ]

    def _no_longer_than(self, most: int) -> list[Term]:
        return [self.values[Slot(name)] <= most for name in self.lengths]

    def _decoded(self, kind: m.Kind, term: Term) -> Any:
        if kind is m.Kind.BOOLEAN:
            return z3.is_true(term)
        if kind is m.Kind.NUMBER:
            return nearest((term.approx(20) if z3.is_algebraic_value(term) else term).as_fraction())
        code = term.as_long()
        if kind is m.Kind.INTEGER:
            return code
        if kind is m.Kind.DATE:
            return self.calendar.date_of(code)
        return TYPE_OF[kind].counted(code)

    def _variable(self, attribute: m.Attribute) -> Term:
        kind = attribute.kind
        if kind in (m.Kind.BOOLEAN, m.Kind.MANY):
            return z3.FreshBool()
        if kind is m.Kind.DATE:
            return self._date()
        if kind.temporal:
            return self._moment(kind)
        variable = z3.FreshReal() if kind is m.Kind.NUMBER else z3.FreshInt()
        if kind is m.Kind.CHOICE:
            self.laws.append(any_of(variable == self.constant(value) for value in attribute.values))
            self.texts.choices[variable.get_id()] = attribute.values
        if kind is m.Kind.TEXT:
            # Neither is an answer: each says that there is none.
            self.laws += [variable != self.constant(blank) for blank in ("", "?")]
        if not kind.numeric:
            return variable
        if kind is m.Kind.NUMBER:
            self.laws += [] if attribute.places is None else [z3.IsInt(variable * 10**attribute.places)]
            self.niceties[0].append(z3.IsInt(variable))
            self.niceties[1].append(z3.IsInt(variable * 1000))
        self.laws += [] if attribute.low is None else [variable >= self.constant(attribute.low)]
        self.laws += [] if attribute.high is None else [variable <= self.constant(attribute.high)]
        return variable

    def _moment(self, kind: m.Kind) -> Term:
        term, held_as = z3.FreshInt(), time if kind is m.Kind.TIME else datetime
        self.laws += [term >= self.constant(held_as.min), term <= self.constant(held_as.max)]
        first, last = (self.constant(datetime.combine(day, time.min)) for day in FAMILIAR_DATES)
        for niceties, microseconds in zip(self.niceties, (60 * 10**6, 10**6), strict=True):
            niceties += [term % microseconds == 0, term >= first, term <= last]
        return term

    def _date(self) -> Term:
        term = self.calendar.variable()
        first, last = map(self.constant, FAMILIAR_DATES)
        for niceties in self.niceties:
            niceties += [term >= first, term <= last]
        return term
