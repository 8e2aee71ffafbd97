"""Conditions and expressions as terms over the cells that they read."""

from collections.abc import Mapping
from functools import reduce

import z3

from kbshell import model as m
from kbshell.authoring.proving.arithmetic import Arithmetic
from kbshell.authoring.proving.cells import ONE, ZERO, Cell, Truth, least_certainty
from kbshell.authoring.proving.logic import (
    Term,
    all_of,
    any_of,
    at_least,
    both,
    choose,
    either,
    equal,
    greatest,
    least,
    negated,
    unknown_function,
)
from kbshell.authoring.proving.probabilities import beside_zero, probability
from kbshell.authoring.proving.space import Space
from kbshell.engine.arithmetic import EXACT_COMPARISONS
from kbshell.engine.conditions import can_fault, operands, spelt_out
from kbshell.engine.plan import Plan


class Inexact(Exception):
    """The encoding has no way to say this. The argument names it, for the author."""


class Reader:
    """`faults` gathers the cases in which something that was read has a fault."""

    def __init__(self, plan: Plan, space: Space, cells: Mapping[int, Cell]) -> None:
        self._plan = plan
        self._space = space
        self._cells = cells
        self._tests: dict[m.Condition, Truth] = {}
        self.faults: list[Term] = []

    def truth(self, node: m.Condition) -> Truth:
        if isinstance(node, m.And | m.Or | m.AtLeast) or can_fault(node):
            return self._truth(node)
        if node not in self._tests:
            self._tests[node] = self._truth(node)
        return self._tests[node]

    def computed(self, expression: m.Expression, held_by: m.Attribute | None) -> Cell:
        """The value of an expression, which is unknown where it has a fault or does not suit the attribute."""
        sums = Arithmetic(self._space)
        value = self._value(expression, sums)
        if held_by:
            sums.fit(held_by, value)
        return self._outcome(value, [expression], sums)

    def _outcome(self, value: Term, expressions: list[m.Expression], sums: Arithmetic) -> Cell:
        cells = [self._cells[slot] for expression in expressions for slot in operands(expression, self._plan)]
        known, fault = all_of(cell.known for cell in cells), any_of(sums.faults)
        self.faults.append(both(known, fault))
        certainty = least_certainty([cell.certainty for cell in cells])
        return Cell(both(known, negated(fault)), value, certainty, any_of(cell.barred for cell in cells))

    def _truth(self, node: m.Condition) -> Truth:
        plan = self._plan
        match node:
            case m.Flag() | m.Has():
                return _signed(self._cells[plan.slot(node.attribute, getattr(node, "value", None))])
            case m.Not():
                return self.truth(node.operand).flipped()
            case m.And() | m.Or() | m.AtLeast():
                parts = [self.truth(operand) for operand in node.operands]
                count = node.count if isinstance(node, m.AtLeast) else len(parts) if isinstance(node, m.And) else 1
                return _nth_greatest(count, parts)
            case m.IsEmpty():
                return _nth_greatest(1, [_signed(self._cells[slot]) for slot in plan.slots[node.attribute]]).flipped()
            case m.IsKnown():
                known = all_of(self._cells[slot].known for slot in plan.slots[node.attribute])
                return Truth(known, negated(known)) if node.known else Truth(negated(known), known)
            case m.Compare() | m.InRange() | m.InValues() | m.InGroup():
                return self._comparison(*spelt_out(node, plan.model))
        raise Inexact("relations")

    def _comparison(self, subject: m.Expression, tests: list[tuple[str, m.Expression]], any_will_do: bool) -> Truth:
        sums = Arithmetic(self._space)
        outcomes = [self._holds(subject, comparator, other, sums) for comparator, other in tests]
        holds = any_of(outcomes) if any_will_do else all_of(outcomes)
        return _signed(self._outcome(holds, [subject, *(other for _, other in tests)], sums))

    def _holds(self, left: m.Expression, comparator: str, right: m.Expression, sums: Arithmetic) -> Term:
        a, b = self._value(left, sums), self._value(right, sums)
        chance = next((node for node in (*m.walk(left), *m.walk(right)) if isinstance(node, m.Probability)), None)
        if chance and (sides := beside_zero(a - b, self._log_odds(chance))):
            below, above = sides
            level = negated(either(below, above))
            signs = {"<": below, ">": above, "=": level}
            return negated(level) if comparator == "!=" else any_of(signs[sign] for sign in comparator)
        if comparator in ("=", "!="):
            return equal(a, b) if comparator == "=" else negated(equal(a, b))
        return EXACT_COMPARISONS[comparator](a, b)

    def _log_odds(self, node: m.Probability) -> Term:
        return self._cells[self._plan.slot(node.attribute)].log_odds[node.value]

    def _value(self, node: m.Expression, sums: Arithmetic) -> Term:
        match node:
            case m.Constant():
                return self._space.constant(node.value)
            case m.Ref():
                return self._cells[self._plan.slot(node.attribute)].value
            case m.Negative():
                return -self._value(node.operand, sums)
            case m.Arithmetic():
                value = self._value(node.operands[0], sums)
                for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                    value = sums.operate(operator, value, self._value(operand, sums))
                return value
            case m.Call():
                return sums.call(node.function, [self._value(argument, sums) for argument in node.arguments])
            case m.Probability():
                return probability(self._log_odds(node))
            case m.Certainty():
                return self.truth(node.condition).graded
            case m.Template():
                attributes = self._plan.model.attribute
                shown = [p if isinstance(p, str) else attributes[p.attribute] for p in node.parts]
                wording = ascii([p if isinstance(p, str) else (p.kind, p.values, p.labels) for p in shown])
                values = [self._cells[slot].value for slot in operands(node, self._plan)]
                return unknown_function(wording, z3.IntSort(), *values)
        raise Inexact("relations")


def _signed(flag: Cell) -> Truth:
    yes, no = both(flag.known, flag.value), either(both(flag.known, negated(flag.value)), flag.barred)
    if flag.certainty is None:
        return Truth(yes, no, never_unknown=flag.known is True)
    unknown = choose(flag.barred, -ONE, ZERO)
    return Truth(yes, no, choose(flag.known, choose(flag.value, flag.certainty, -flag.certainty), unknown))


def _nth_greatest(count: int, parts: list[Truth]) -> Truth:
    yes = at_least(count, [part.yes for part in parts])
    no = at_least(len(parts) - count + 1, [part.no for part in parts])
    if all(part.grade is None for part in parts) or not 0 < count <= len(parts):
        return Truth(yes, no, never_unknown=all(part.never_unknown for part in parts))
    grades = [part.graded for part in parts]
    if count in (1, len(parts)):
        return Truth(yes, no, reduce(greatest if count == 1 else least, grades))
    matched = [choose(at_least(count, [other >= grade for other in grades]), grade, -ONE) for grade in grades]
    return Truth(yes, no, reduce(greatest, matched))
