"""Conditions and expressions as terms over the cells that they read."""

from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

from kbshell.authoring.proving.algebra import Terms
from kbshell.authoring.proving.cells import ONE, ZERO, Cell, Truth, least_certainty, sure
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
    real,
)
from kbshell.authoring.proving.probabilities import InLogOdds, probability
from kbshell.authoring.proving.space import Space
from kbshell.core import ir
from kbshell.core.numbers import divide
from kbshell.core.types import APPROXIMATE, BOOLEAN, SMALL
from kbshell.engine.reference.state import FIRING_THRESHOLD

T = TypeVar("T")


class Inexact(Exception):
    """The encoding has no way to say this. The argument names it, for the author."""


class Reader:
    """`faults` gathers the cases in which something that was read has a fault."""

    def __init__(self, space: Space, cells: Mapping[int, Cell]) -> None:
        self._space = space
        self.cells = cells
        self._truths: dict[ir.Condition, Truth] = {}
        self._chosen: dict[ir.Choice, Cell] = {}
        self.faults: list[Term] = []

    def truth(self, node: ir.Condition) -> Truth:
        if node.can_fault:
            return self._truth(node)
        if node not in self._truths:
            self._truths[node] = self._truth(node)
        return self._truths[node]

    def computed(self, node: ir.Expression) -> Cell:
        """The value of an expression, which is unknown where it has a fault."""
        terms, cells = Terms(self._space), [self.cells[slot] for slot in node.operands]
        has_operands = all_of(cell.known for cell in cells)
        for choice in node.choices:
            self._chosen[choice], fault = self._choice(choice)
            self.faults.append(both(has_operands, fault))
            cells.append(self._chosen[choice])
        value = self._value(node, terms)
        known, fault = all_of(cell.known for cell in cells), any_of(terms.faults)
        self.faults.append(both(known, fault))
        return Cell(both(known, negated(fault)), value, least_certainty([cell.certainty for cell in cells]))

    def _choice(self, node: ir.Choice) -> tuple[Cell, Term]:
        """Its value, and where it has a fault."""
        truth, fault = self.apart(self.truth, node.condition)
        (then, if_then), (other, if_other) = (self.apart(self.computed, each) for each in (node.then, node.otherwise))
        holds = truth.yes if truth.grade is None else truth.grade >= real(FIRING_THRESHOLD)
        agree = not truth.never_unknown and both(then.known, other.known, equal(then.value, other.value))
        known = either(both(holds, then.known), both(truth.no, other.known), agree)
        cell = Cell(known, choose(truth.no, other.value, then.value))
        if not (truth.grade is then.certainty is other.certainty is None):
            first, second = sure(then.certainty), sure(other.certainty)
            unless_held = choose(truth.no, least(-truth.graded, second), least(first, second))
            cell.certainty = choose(holds, least(truth.graded, first), unless_held)
        return cell, either(fault, both(holds, if_then), both(truth.no, if_other))

    def apart(self, read: Callable[[Any], T], node: ir.Node) -> tuple[T, Term]:
        """What is read, and where that has a fault."""
        outer, self.faults = self.faults, []
        found, fault = read(node), any_of(self.faults)
        self.faults = outer
        return found, fault

    def _truth(self, node: ir.Condition) -> Truth:
        if isinstance(node, ir.Junction):
            return _nth_greatest(node.count, list(map(self.truth, node.operands)))
        if isinstance(node, ir.Status):
            cell = self.cells[node.slot]
            if node.known == node.unknown:
                return Truth(negated(cell.barred), cell.barred, never_unknown=True)
            yes = cell.known if node.known > 0 else negated(cell.known)
            return Truth(yes, negated(yes), never_unknown=True)
        if not isinstance(node, ir.Test):
            raise Inexact("relations")
        outcome, cells = self.computed(node.predicate), [self.cells[slot] for slot in node.predicate.operands]
        holds = negated(outcome.value) if node.negated else outcome.value
        yes, no = both(outcome.known, holds), both(outcome.known, negated(holds))
        certainty = outcome.certainty if outcome.certainty is None else choose(outcome.known, outcome.certainty, ONE)
        barred = any_of(cell.barred for cell in cells)
        yes = either(yes, node.lacking.inapplicable > 0 and barred)
        no = either(no, node.lacking.inapplicable < 0 and barred, node.lacking.unconcluded < 0 and cells[0].unconcluded)
        if node.reads_total and any(cell.bounds for cell in cells):
            is_early = both(negated(all_of(cell.known for cell in cells)), *(cell.has_bounds for cell in cells))
            may_hold, may_fail = self._within_bounds(node, cells)
            yes, no = either(yes, both(is_early, negated(may_fail))), either(no, both(is_early, negated(may_hold)))
            if any(cell.certainty is not None for cell in cells):
                doubts = (choose(c.known, sure(c.certainty), c.bounds.certainty if c.bounds else ONE) for c in cells)
                certainty = choose(is_early, reduce(least, doubts), sure(certainty))
        if certainty is None:
            return Truth(yes, no, never_unknown=outcome.known is True)
        return Truth(yes, no, choose(yes, certainty, choose(no, -certainty, ZERO)))

    def _within_bounds(self, test: ir.Test, cells: list[Cell]) -> tuple[Term, Term]:
        """Where a comparison with open totals may yet hold, and where it may yet fail."""
        comparison, bounds, constant = test.predicate, cells[0].bounds, self._space.constant
        assert isinstance(comparison, ir.Call)
        if test.slot is None or bounds is None or comparison.arguments[0].type is APPROXIMATE:
            terms = [term for cell in cells for term in (cell.known, cell.value, *(cell.bounds or ()))]
            may_hold, may_fail = (Terms(self._space).unknown(ascii((test.origin, n)), BOOLEAN, *terms) for n in (0, 1))
            return may_hold, either(may_fail, negated(may_hold))
        others = [argument.value for argument in comparison.arguments if isinstance(argument, ir.Constant)]
        marks = sorted(others[0] if isinstance(others[0], frozenset) else set(others))
        _, low, high, _ = bounds
        stretches = [(marks[0] - 1, low < constant(marks[0])), (marks[-1] + 1, high > constant(marks[-1]))]
        stretches += [(mark, both(low <= constant(mark), high >= constant(mark))) for mark in marks]
        stretches += [(divide(a + b, 2), both(low < constant(b), high > constant(a))) for a, b in pairwise(marks)]
        outcomes = [(test.holds_of(point), met) for point, met in stretches]
        return any_of(met for holds, met in outcomes if holds), any_of(met for holds, met in outcomes if not holds)

    def _value(self, node: ir.Expression, terms: Terms) -> Any:
        if isinstance(node, ir.Constant):
            return node.value if isinstance(node.value, frozenset) else self._space.constant(node.value)
        if isinstance(node, ir.Choice):
            return self._chosen[node].value
        if isinstance(node, ir.Read):
            return self.cells[node.slot].value
        if isinstance(node, ir.Probability):
            return probability(self.cells[node.slot].log_odds[node.value])
        if isinstance(node, ir.Certainty):
            return self.truth(node.condition).graded
        if not isinstance(node, ir.Call):
            raise Inexact("relations")
        arguments = [
            argument.value if isinstance(argument, ir.Constant) and taken is SMALL else self._value(argument, terms)
            for argument, taken in zip(node.arguments, node.form.takes, strict=True)
        ]
        if node.type is BOOLEAN and not node.is_plain and node.arguments[0].type.is_numeric:
            for chance in [part for part in ir.walk(node) if isinstance(part, ir.Probability)][:1]:
                arguments[0] = InLogOdds(arguments[0], self.cells[chance.slot].log_odds[chance.value])
        return terms.call(node.form, node.type, arguments)


def _nth_greatest(count: int, parts: list[Truth]) -> Truth:
    yes = at_least(count, [part.yes for part in parts])
    no = at_least(len(parts) - count + 1, [part.no for part in parts])
    if all(part.grade is None for part in parts):
        return Truth(yes, no, never_unknown=all(part.never_unknown for part in parts))
    grades = [part.graded for part in parts]
    if count in (1, len(parts)):
        return Truth(yes, no, reduce(greatest if count == 1 else least, grades))
    matched = [choose(at_least(count, [other >= grade for other in grades]), grade, -ONE) for grade in grades]
    return Truth(yes, no, reduce(greatest, matched))
