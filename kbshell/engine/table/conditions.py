"""Conditions and expressions over a block of cases."""

from functools import reduce
from typing import Any

import numpy as np

from kbshell import model as m
from kbshell.engine.conditions import can_fault, operands, spelt_out
from kbshell.engine.plan import Plan
from kbshell.engine.table import arithmetic
from kbshell.engine.table.columns import Bits, Codec, Column, Crisp, Floats, Rows, Truth

_MOST_TESTS_KEPT = 8192


class NotVectorised(Exception):
    """The node makes text or reads relations, so its cases are run one at a time."""


class Block:
    """The columns of a block of cases by slot. `faults` gathers the cases in which an expression had a fault."""

    def __init__(self, plan: Plan, codec: Codec, rows: Rows) -> None:
        self.plan = plan
        self.codec = codec
        self.rows = rows
        self.columns: dict[int, Column] = {}
        self.log_odds: dict[int, dict[m.Scalar, Floats]] = {}
        self.faults = rows.none
        self._tests: dict[m.Condition, Crisp] = {}
        self._by_identity: dict[int, Crisp] = {}

    def truth(self, node: m.Condition) -> Truth:
        if truth := self._by_identity.get(id(node)):
            return truth
        if isinstance(node, m.And | m.Or):
            return self._junction([self.truth(operand) for operand in node.operands], isinstance(node, m.And))
        kept = self._tests.get(node) or self._truth(node)
        if isinstance(kept, Crisp) and len(self._tests) < _MOST_TESTS_KEPT and not can_fault(node):
            self._by_identity[id(node)] = self._tests[node] = kept
        return kept

    def numbers(self, node: m.Expression) -> Any:
        """The encoded values, as floats. They mean something only where `sureness` says that the operands are known."""
        match node:
            case m.Constant():
                return np.float64(self.codec.encode(node.value))
            case m.Ref():
                return self._values(node).astype(float, copy=False)
            case m.Negative():
                return -self.numbers(node.operand)
            case m.Arithmetic():
                value = self.numbers(node.operands[0])
                for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                    value = arithmetic.OPERATIONS[operator](value, self.numbers(operand))
                return value
            case m.Call():
                return arithmetic.FUNCTIONS[node.function](*map(self.numbers, node.arguments))
            case m.Probability():
                return probabilities(self.log_odds[self.plan.slot(node.attribute)][node.value])
            case m.Certainty():
                return self.rows.grade(self.truth(node.condition))
        raise NotVectorised

    def sureness(self, nodes: list[m.Expression]) -> tuple[Bits, Bits, Floats | None]:
        """Where all the operands are known, where some does not apply, and their least certainty."""
        columns = [self.columns[slot] for node in nodes for slot in operands(node, self.plan)]
        doubts = [column.certainty for column in columns if column.certainty is not None]
        return (
            reduce(self.rows.both, [column.known for column in columns], self.rows.all),
            reduce(self.rows.either, [column.inapplicable for column in columns], self.rows.none),
            reduce(np.minimum, doubts) if doubts else None,
        )

    def pack(self, flags: Any) -> Bits:
        return self.rows.pack(flags) if np.ndim(flags) else self.rows.all if flags else self.rows.none

    def less_faults(self, known: Bits, numbers: Any) -> Bits:
        """Takes the cases with a fault in these numbers out of the known ones, and into `faults`."""
        faulty = self.rows.tidied(self.rows.both(known, self.pack(np.isnan(numbers))))
        self.faults = self.rows.either(self.faults, faulty)
        return self.rows.without(known, faulty)

    def _truth(self, node: m.Condition) -> Truth:
        rows = self.rows
        match node:
            case m.Flag():
                return self._flag(self.plan.slot(node.attribute))
            case m.Has():
                return self._flag(self.plan.slot(node.attribute, node.value))
            case m.Not():
                return _negated(self.truth(node.operand))
            case m.AtLeast():
                return self._at_least(node.count, [self.truth(operand) for operand in node.operands])
            case m.IsEmpty():
                return _negated(self._junction([self._flag(slot) for slot in self.plan.slots[node.attribute]], False))
            case m.IsKnown():
                known = reduce(rows.both, [self.columns[slot].known for slot in self.plan.slots[node.attribute]])
                truth = Crisp(known, rows.without(rows.all, known))
                return truth if node.known else _negated(truth)
            case m.Compare() | m.InRange() | m.InValues() | m.InGroup():
                return self._comparison(*spelt_out(node, self.plan.model))
        raise NotVectorised

    def _comparison(self, subject: m.Expression, tests: list[tuple[str, m.Expression]], any_will_do: bool) -> Truth:
        known, inapplicable, certainty = self.sureness([subject, *(other for _, other in tests)])
        values = self._values(subject) if isinstance(subject, m.Ref) else self.numbers(subject)
        if can_fault(subject):
            known = self.less_faults(known, values)
        join = np.logical_or if any_will_do else np.logical_and
        holds: Any = not any_will_do
        for position, (comparator, other) in enumerate(tests):
            against = self.codec.encode(other.value) if isinstance(other, m.Constant) else self.numbers(other)
            if can_fault(other):
                known = self.less_faults(known, against)
            outcome = arithmetic.compare(comparator, values, against)
            holds = join(holds, outcome) if position else outcome
        return self._signed(self.rows.both(known, self.pack(holds)), known, inapplicable, certainty)

    def _values(self, node: m.Ref) -> Any:
        decision = self.plan.decisions[self.plan.slot(node.attribute)]
        values = self.columns[decision.index].values
        return self.rows.unpack(values).view(np.int8) if decision.kind is m.Kind.BOOLEAN else values

    def _flag(self, slot: int) -> Truth:
        column = self.columns[slot]
        return self._signed(column.values, column.known, column.inapplicable, column.certainty)

    def _signed(self, yes: Bits, known: Bits, inapplicable: Bits, certainty: Floats | None) -> Truth:
        truth = Crisp(yes, self.rows.either(known ^ yes, inapplicable))
        if certainty is None:
            return truth
        if inapplicable is not self.rows.none:
            certainty = np.where(self.rows.unpack(inapplicable), 1.0, certainty)
        return self.rows.grade(truth) * certainty

    def _junction(self, parts: list[Truth], conjunction: bool) -> Truth:
        crisp = [part for part in parts if isinstance(part, Crisp)]
        grades = [part for part in parts if not isinstance(part, Crisp)]
        if crisp:
            yes, no = crisp[0]
            for part in crisp[1:]:
                yes, no = (yes & part.yes, no | part.no) if conjunction else (yes | part.yes, no & part.no)
            if not grades:
                return Crisp(yes, no)
            grades.append(self.rows.grade(Crisp(yes, no)))
        return reduce(np.minimum if conjunction else np.maximum, grades)

    def _at_least(self, count: int, parts: list[Truth]) -> Truth:
        rows = self.rows
        if not 0 < count <= len(parts):
            return Crisp(rows.all, rows.none) if count < 1 else Crisp(rows.none, rows.all)
        crisp = [part for part in parts if isinstance(part, Crisp)]
        if len(crisp) < len(parts):
            nth: Floats = np.sort([rows.grade(part) for part in parts], axis=0)[-count]
            return nth
        yes, no = (
            reduce(np.add, map(rows.unpack, side), np.zeros(rows.count, np.min_scalar_type(len(parts))))
            for side in zip(*crisp, strict=True)
        )
        return Crisp(rows.pack(yes >= count), rows.pack(no > len(parts) - count))


def probabilities(log_odds: Floats) -> Floats:
    odds = np.exp(-np.abs(log_odds))
    chances: Floats = np.where(log_odds > 0, 1.0, odds) / (1 + odds)
    return chances


def _negated(truth: Truth) -> Truth:
    return Crisp(truth.no, truth.yes) if isinstance(truth, Crisp) else -truth
