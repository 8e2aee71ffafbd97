"""Expressions over a block of cases, and the way to whatever only the reference evaluator can work out."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import reduce
from typing import Any

import numpy as np

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.core.types import DATE, DATETIME, SMALL, Type, type_of_value
from kbshell.engine.columnar import ratios
from kbshell.engine.columnar.columns import EVERY_ROW, Array, At, Codec, Rows, SlotColumn, distinct_rows, spread
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Belief, Bounds, State

_MOST_COMPARED = 6
# Far more than the error of one rounding, in proportion to the size of what was rounded.
_ROUNDING = 1e-15
_LEAST_FLOAT = np.finfo(float).tiny


class NotVectorised(Exception):
    """The node needs the reference evaluator."""


class Values(ABC):
    """The columns of a block of cases by slot. It is also the `Algebra` that the functions' formulas work in."""

    def __init__(self, evaluator: Evaluator, codec: Codec, rows: Rows) -> None:
        self.evaluator = evaluator
        self.plan = evaluator.plan
        self.codec = codec
        self.rows = rows
        self.columns: dict[int, SlotColumn] = {}
        self.log_odds: dict[int, dict[Any, Array]] = {}
        self.bindings: dict[str, Any] = {}
        self.chosen: dict[ir.Choice, Any] = {}
        self._faults: Any = False
        self._scratch = State(len(self.plan.decisions), {})

    @abstractmethod
    def grade(self, node: ir.Condition, at: At) -> Array:
        """The condition's certainty, from -1 to 1."""

    @abstractmethod
    def sides(self, node: ir.Condition) -> tuple[int, int, int]:
        """Where the condition holds, where it fails, and where it has a fault."""

    def ready(self, node: ir.Expression) -> tuple[int, int]:
        """Where the expression can be `computed`, and where one of its choices has a fault."""
        known = with_operands = reduce(
            operator.and_, (self.columns[slot].known for slot in node.operands), self.rows.all
        )
        faults = 0
        for choice in node.choices if node.has_choice else ():
            has_value, faulty = self._choose(choice)
            known, faults = known & has_value, faults | faulty & with_operands
        return known, faults

    def sureness(self, slots: Iterable[int], at: At) -> list[Array]:
        return [certainty[at] for slot in slots if (certainty := self.columns[slot].certainty) is not None]

    def computed(self, node: ir.Expression, at: At) -> tuple[Any, int]:
        """The encoded values, and the cases with a fault. Both mean something only where the operands are known."""
        outer, self._faults = self._faults, False
        try:
            return self._value(node, at), self.rows.pack(self._faults, at) if np.any(self._faults) else 0
        finally:
            self._faults = outer

    def outcomes(self, predicate: ir.Expression, known: int) -> tuple[int, int]:
        """Where a comparison holds, and where it has a fault.

        Quotients and long decimals are slow to work out exactly, so floats decide all but the cases near a tie.
        """
        holds = 0
        at: At = EVERY_ROW
        if isinstance(predicate, ir.Call) and predicate.form.name != "among" and self._is_slow(predicate):
            with suppress(NotVectorised, OverflowError):
                (subject, error), *others = map(self._estimate, predicate.arguments)
                is_clear = reduce(operator.and_, (abs(subject - other) > error + more for other, more in others))
                holds = self.rows.pack(is_clear & predicate.form.scalar(subject, *(other for other, _ in others)))
                at = self.rows.at(known & ~self.rows.pack(is_clear))
        flags, faults = self.computed(predicate, at)
        return holds | self.rows.pack(flags, at), faults

    def traits(self, slots: Iterable[int]) -> Iterator[Any]:
        """All that a rule can learn from these slots."""
        for slot in slots:
            column = self.columns[slot]
            yield from (column.encoded(self.rows), column.certainties(self.rows), *self.log_odds.get(slot, {}).values())
            yield from (self.rows.unpack(column.bounded.cases), *column.bounded[1:]) if column.bounded else ()

    def readings(self, slots: Iterable[int], at: At, *more: Any) -> tuple[Iterator[State], Array, Array]:
        """A state for each way in which these rows read, the row that each was taken from, and each row's kind."""
        rows, decisions = self.rows, self.plan.decisions
        held = {slot: (self.columns[slot].encoded(rows), self.columns[slot].certainties(rows)) for slot in slots}
        bounded = {slot: found for slot in held if (found := self.columns[slot].bounded)}
        samples, kinds = distinct_rows((trait[at] for trait in (*more, *self.traits(held))), rows.length(at))
        samples = np.arange(rows.count)[at][samples]

        def states() -> Iterator[State]:
            state, decode = self._scratch, self.codec.decode_all
            pairs = [(s, decode(v[samples], decisions[s].type), c[samples].tolist()) for s, (v, c) in held.items()]
            ends = {
                slot: [rows.unpack(cases)[samples], *(end[samples].tolist() for end in found)]
                for slot, (cases, *found) in bounded.items()
            }
            for kind, row in enumerate(samples.tolist()):
                state.conflicts, state.problems, state.faults, state.derived = [], [], [], {}
                state.bounds = {
                    s: Bounds(*(end[kind] for end in found)) for s, (has, *found) in ends.items() if has[kind]
                }
                for slot, values, certainties in pairs:
                    has_value = certainties[kind] > 0 or decisions[slot].attribute is None
                    state.values[slot], state.certainties[slot] = values[kind] if has_value else None, certainties[kind]
                    if slot in self.log_odds:
                        state.beliefs[slot] = Belief(
                            {v: float(odds[row]) for v, odds in self.log_odds[slot].items()}, True
                        )
                yield state

        return states(), samples, kinds

    def constant(self, value: Any) -> Any:
        return value if isinstance(value, float) else ratios.constant(value)

    def fault(self, where: Any) -> None:
        self._faults = self._faults | where

    def choose(self, condition: Any, then: Any, otherwise: Any) -> Any:
        if not np.ndim(condition):
            return then if condition else otherwise
        return then.where(condition, otherwise) if isinstance(then, Ratios) else np.where(condition, then, otherwise)

    def among(self, subject: Any, members: frozenset[Any]) -> Any:
        if isinstance(subject, Ratios):
            return reduce(operator.or_, (subject == member for member in members))
        codes = [self.codec.encode(member, type_of_value(member)) for member in members]
        return (
            np.isin(subject, codes)
            if len(codes) > _MOST_COMPARED
            else reduce(operator.or_, (subject == c for c in codes))
        )

    def divide(self, a: Any, b: Any) -> Any:
        return a / b

    def floor(self, number: Ratios) -> Ratios:
        return number.floor()

    def decimals(self, floats: Any, digits: int) -> Ratios:
        return Ratios.of_floats(floats, digits)

    overflow = fault

    def microseconds(self, moment: Any) -> Ratios:
        return Ratios(moment if np.ndim(moment) else int(moment))

    day_number = microseconds

    def date_digits(self, day: Any) -> Ratios:
        if np.ndim(day) and len(day) > 2 * (
            (last := int(day.max(initial=0))) - (first := int(day.min(initial=last))) + 1
        ):
            # The calendar is slow, and many rows share each day.
            return self.date_digits(np.arange(first, last + 1))[day - first]
        days = np.asarray(day).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        year, month = np.divmod(months.astype(np.int64), 12)
        return self.microseconds(year * 10000 + month * 100 + (days - months).astype(np.int64) + 1970_01_01)

    def moment_at(self, microseconds: Ratios) -> Any:
        return _clipped(microseconds, DATETIME.count(datetime.min), DATETIME.count(datetime.max))

    def day_numbered(self, number: Ratios) -> Any:
        return _clipped(number, DATE.count(date.min), DATE.count(date.max))

    def date_of_digits(self, digits: Ratios) -> Any:
        whole = _clipped(digits, 1_01_01, 9999_12_31)
        months = np.asarray((whole // 10000 - 1970) * 12 + whole // 100 % 100 - 1).astype("datetime64[M]")
        return self.day_numbered(self.microseconds(months.astype("datetime64[D]").astype(np.int64) + whole % 100 - 1))

    def _choose(self, node: ir.Choice) -> tuple[int, int]:
        """Leaves its values in `chosen`, and says where it has one and where it has a fault."""
        rows = self.rows
        if node.variables or node.type.python is object or any(self.columns[slot].has_doubts for slot in node.reads):
            raise NotVectorised
        holds, fails, faults = self.sides(node.condition)
        undecided, known, branches = rows.all ^ (holds | fails), 0, []
        agreeing = undecided
        for branch, taken in ((node.then, holds), (node.otherwise, fails)):
            ready, in_choices = self.ready(branch)
            values, faulty = self.computed(branch, EVERY_ROW)
            known, agreeing = known | taken & ready & ~faulty, agreeing & ready & ~faulty
            faults |= taken & (in_choices | faulty & ready)
            branches.append(values)
        if agreeing:
            known |= agreeing & rows.pack(node.type.same(*branches))
        self.chosen[node] = self.choose(rows.unpack(fails), *reversed(branches))
        return known, faults

    def _value(self, node: ir.Expression, at: At) -> Any:
        if isinstance(node, ir.Choice):
            return self.chosen[node][at]
        if isinstance(node, ir.Constant):
            return self.codec.encode(node.value, node.type)
        if isinstance(node, ir.Read):
            return self.columns[node.slot].encoded(self.rows)[at]
        if isinstance(node, ir.Variable):
            return self.bindings[node.name][at]
        if isinstance(node, ir.Probability):
            return probabilities(self.log_odds[node.slot][node.value][at])
        if isinstance(node, ir.Certainty) and not node.can_fault:
            return self.grade(node.condition, at)
        if not isinstance(node, ir.Call):
            raise NotVectorised
        form = node.form
        if (vector := form.vector or form.formula) and node.reads + tuple(node.variables):
            with suppress(OverflowError):
                values = vector(self, *map(self._argument, node.arguments, form.takes, [at] * len(form.takes)))
                if form.can_fault and node.type.column == "floats":
                    self.fault(~(is_finite := np.isfinite(values)))
                    return np.where(is_finite, values, 0.0)
                return values
        return self._one_by_one(node, at)

    def _argument(self, node: ir.Expression, taken_as: Type, at: At) -> Any:
        is_literal = isinstance(node, ir.Constant) and (taken_as is SMALL or isinstance(node.value, frozenset))
        return node.value if is_literal else self._value(node, at)  # type: ignore[attr-defined]

    def _one_by_one(self, node: ir.Call, at: At) -> Any:
        """A function with no form for columns is called once for each different list of arguments."""
        length = self.rows.length(at)
        varying = {a: spread(self._value(a, at), length) for a in node.arguments if not isinstance(a, ir.Constant)}
        if any(argument.type.python is object for argument in varying):
            raise NotVectorised
        samples, kinds = distinct_rows(varying.values(), length)
        lists = [
            [a.value] * len(samples)
            if isinstance(a, ir.Constant)
            else self.codec.decode_all(varying[a][samples], a.type)
            for a in node.arguments
        ]
        results: list[Any] = []
        for arguments in zip(*lists, strict=True):
            try:
                results.append(node.form.scalar(*arguments))
            except Fault:
                results.append(None)
        self.fault(np.array([result is None for result in results], bool)[kinds])
        return self.codec.encode_all(results, node.type)[kinds]

    def _is_slow(self, node: ir.Node) -> bool:
        if isinstance(node, ir.Read):
            return isinstance(values := self.columns[node.slot].values, Ratios) and not values.has_one_bottom
        is_quotient = isinstance(node, ir.Call) and node.form.name == "/" and bool(node.arguments[1].reads)
        return is_quotient or any(map(self._is_slow, node.children))

    def _estimate(self, node: ir.Expression) -> tuple[Any, Any]:
        """Floats near an exact expression's values, and the most by which each is off."""
        if node.type.column != "ratios":
            raise NotVectorised
        if isinstance(node, ir.Constant | ir.Read):
            # Rounding keeps the order of two numbers, unless it makes them equal.
            return self._value(node, EVERY_ROW).floats, 0.0
        if not isinstance(node, ir.Call) or node.form.name not in ("+", "-", "*", "/"):
            raise NotVectorised
        (a, a_error), (b, b_error) = ((x, e + 2 * _ROUNDING * abs(x)) for x, e in map(self._estimate, node.arguments))
        if node.form.name == "/":
            value = a / b
            return value, 2 * (a_error + abs(value) * b_error) / np.maximum(abs(b) - b_error, 0) + _LEAST_FLOAT
        error = a_error + b_error if node.form.name != "*" else a_error * (abs(b) + b_error) + b_error * abs(a)
        return node.form.scalar(a, b), 2 * error + _LEAST_FLOAT


def _clipped(wholes: Ratios, least: int, most: int) -> Any:
    """As machine integers. A case that lies beyond the limits has a fault, so any value serves for it."""
    tops = np.asarray(wholes.floor().top)
    return np.asarray(np.clip(tops if tops.dtype == object else tops.astype(np.int64), least, most), np.int64)[()]


def probabilities(log_odds: Array) -> Array:
    odds = np.exp(-np.abs(log_odds))
    chances: Array = np.where(log_odds > 0, 1.0, odds) / (1 + odds)
    return chances
