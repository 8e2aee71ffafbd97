"""Conditions over a block of cases."""

import operator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from kbshell.bits import at_least
from kbshell.core import ir
from kbshell.core.types import ANY, NUMBER, type_of_value
from kbshell.engine.answers import relational
from kbshell.engine.columnar.columns import EVERY_ROW, Array, At, Codec, Rows
from kbshell.engine.columnar.expressions import NotVectorised, Values
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import FIRING_THRESHOLD

_MOST_TESTS_KEPT = 8192


class Truth(NamedTuple):
    """The cases where a condition is above 0, and below 0. In the `firm` ones it is true enough to fire a rule.

    Outside the `doubted` cases it is -1, 0 or 1.
    """

    yes: int
    no: int
    firm: int
    doubted: int = 0
    faults: int = 0


class Block(Values):
    def __init__(self, evaluator: Evaluator, codec: Codec, rows: Rows) -> None:
        super().__init__(evaluator, codec, rows)
        self._truths: dict[ir.Condition, Truth] = {}
        self._grades: dict[ir.Condition, Array] = {}

    def forget(self, slots: set[int]) -> None:
        """For when these slots' columns have changed."""
        for node in [node for node in (*self._truths, *self._grades) if not slots.isdisjoint(node.reads)]:
            self._truths.pop(node, None)
            self._grades.pop(node, None)

    def truth(self, node: ir.Condition) -> Truth:
        if truth := self._truths.get(node):
            return truth
        if isinstance(node, ir.Junction):
            return self._junction(node.count, list(map(self.truth, node.operands)))
        try:
            truth = self._status(node) if isinstance(node, ir.Status) else self._test(node)
        except NotVectorised:
            if not ir.scope_of([node]).isdisjoint(self.bindings):
                raise
            truth = self._by_reference(node, Truth(0, 0, 0), self.rows.all)
        if len(self._truths) < _MOST_TESTS_KEPT and not (node.variables and self.bindings):
            self._truths[node] = truth
        return truth

    def sides(self, node: ir.Condition) -> tuple[int, int, int]:
        truth = self.truth(node)
        return truth.firm, truth.no, truth.faults

    def grade(self, node: ir.Condition, at: At) -> Array:
        truth = self.truth(node)
        if truth.doubted and isinstance(node, ir.Junction):
            nth: Array = np.sort([self.grade(operand, at) for operand in node.operands], axis=0)[-node.count]
            return nth
        return self._grades[node][at] if node in self._grades else self._graded(node, truth, at)

    def strengths(self, node: ir.Condition, at: At) -> list[Array]:
        """Among rows where a condition holds, the least of these is its certainty."""
        found = []
        for part in ir.conjuncts(node):
            if isinstance(part, ir.Test) and part not in self._grades:
                found += self.sureness(part.predicate.operands, at)
            elif self.truth(part).doubted:
                found.append(self.grade(part, at))
        return found

    def match(self, node: ir.Match, wanted: frozenset[str]) -> tuple[Truth, int]:
        """Looks up each different key once, and leaves the values of the variables in `bindings`.

        The second set holds the cases that this does not serve, such as those with several matches.
        """
        parts = ir.conjuncts(node.operand)
        tests = [part for part in parts if not part.variables or _only_tests(part)]
        lookups = tuple(part for part in parts if part not in tests)
        lookup = ir.Match(ir.Junction(node.origin, len(lookups), lookups))
        names = sorted(wanted.union(*(test.variables for test in tests)))
        if not ir.scope_of([lookup]).issuperset(names) or any(self.columns[slot].has_doubts for slot in node.reads):
            raise NotVectorised
        query = relational(self.evaluator).compiler.query(lookup, names)
        states, _, kinds = self.readings(lookup.reads, EVERY_ROW)
        found, truths = [], []
        for state in states:
            outcomes = query.outcomes(state, {})
            cells, truth = next(iter(outcomes.items()), ((None,) * len(names), -1.0))
            is_plain = len(outcomes) < 2 and not state.faults and (truth == -1 or None not in cells)
            found.append(cells)
            truths.append(truth if is_plain else np.nan)
        for name, cells in zip(names, zip(*found, strict=True), strict=True):
            types = {type_of_value(cell) for cell in cells if cell is not None}
            self.bindings[name] = self.codec.encode_all(cells, _widest(types))[kinds]
        grades, pack = np.array(truths)[kinds], self.rows.pack
        looked_up = Truth(pack(grades > 0), pack(grades < 0), pack(grades > 0))
        return self._junction(len(tests) + 1, [looked_up, *map(self.truth, tests)]), pack(np.isnan(grades))

    def _junction(self, count: int, parts: list[Truth]) -> Truth:
        yes = firm = self.rows.all
        no = doubted = faults = 0
        if count == len(parts):
            for part in parts:
                yes, no = yes & part.yes, no | part.no
        else:
            yes &= at_least(count, [part.yes for part in parts])
            no = self.rows.all & at_least(len(parts) - count + 1, [part.no for part in parts])
        for part in parts:
            if part.doubted or part.faults:
                doubted, faults = doubted | part.doubted, faults | part.faults
        if all(part.firm is part.yes for part in parts):
            return Truth(yes, no, yes, doubted, faults)
        firms = [part.firm for part in parts]
        firm &= reduce(operator.and_, firms) if count == len(parts) else at_least(count, firms)
        return Truth(yes, no, firm, doubted, faults)

    def _status(self, node: ir.Status) -> Truth:
        column = self.columns[node.slot]
        unknown = self.rows.all ^ (column.known | column.inapplicable | column.unconcluded)
        states = (column.known, unknown, column.inapplicable, column.unconcluded)
        yes = sum(
            cases for cases, truth in zip(states, (node.known, node.unknown, *node.lacking), strict=True) if truth > 0
        )
        return Truth(yes, self.rows.all ^ yes, yes)

    def _test(self, node: ir.Condition) -> Truth:
        if not isinstance(node, ir.Test):
            raise NotVectorised
        columns = [self.columns[slot] for slot in node.predicate.operands]
        known, in_choices = self.ready(node.predicate)
        holds, faults = (
            (columns[0].values, 0) if isinstance(node.predicate, ir.Read) else self.outcomes(node.predicate, known)
        )
        faults &= known
        known, faults = known ^ faults, faults | in_choices
        yes = known & holds ^ (known if node.negated else 0)
        no = known ^ yes
        weak = yes & reduce(operator.or_, (column.weak for column in columns), 0)
        doubted = known & reduce(operator.or_, (column.doubted for column in columns), 0)
        if node.lacking.inapplicable:
            inapplicable = reduce(operator.or_, (column.inapplicable for column in columns))
            yes, no = (yes | inapplicable, no) if node.lacking.inapplicable > 0 else (yes, no | inapplicable)
        if node.lacking.unconcluded:
            no |= columns[0].unconcluded
        truth = Truth(yes, no, yes ^ weak if weak else yes, doubted, faults)
        if node.reads_total and any(column.bounded for column in columns):
            if node.variables:
                raise NotVectorised
            decidable = reduce(operator.and_, (c.known | (c.bounded.cases if c.bounded else 0) for c in columns))
            return self._by_reference(node, truth, decidable & ~(known | faults))
        return truth

    def _by_reference(self, node: ir.Condition, others: Truth, cases: int) -> Truth:
        """The reference's truth in these cases, and the `others` elsewhere."""
        rows, at, truth_in = self.rows, self.rows.at(cases), self.evaluator.compiler.condition(node)
        states, _, kinds = self.readings(node.reads, at)
        found = np.array([(truth_in(state), bool(state.faults)) for state in states], float).reshape(-1, 2)[kinds]
        grades = self._graded(node, others, EVERY_ROW)
        grades[at] = found[:, 0]
        if doubted := rows.pack(abs(grades) % 1 != 0):
            self._grades[node] = grades
        sets = map(rows.pack, (grades > 0, grades < 0, grades >= FIRING_THRESHOLD))
        return Truth(*sets, doubted, others.faults | rows.pack(found[:, 1] > 0, at))  # type: ignore[call-arg]

    def _graded(self, node: ir.Condition, truth: Truth, at: At) -> Array:
        unpack = self.rows.unpack
        signs: Array = unpack(truth.yes)[at].astype(float) - unpack(truth.no)[at]
        if not truth.doubted or not isinstance(node, ir.Test):
            return signs
        least = reduce(np.minimum, self.sureness(node.predicate.operands, at))
        return np.where(unpack(truth.doubted)[at], signs * least, signs)


def _only_tests(node: ir.Condition) -> bool:
    """Whether it is a comparison that gives no variable a value and reads no relation."""
    if not isinstance(node, ir.Test) or any(isinstance(part, ir.Aggregate | ir.Pattern) for part in ir.walk(node)):
        return False
    call = node.predicate
    is_equation = isinstance(call, ir.Call) and call.form.name == "=" and not node.negated
    return not (is_equation and any(isinstance(side, ir.Variable) for side in call.children))


def _widest(types: set[Any]) -> Any:
    if not types:
        raise NotVectorised
    return NUMBER if all(each.serves_as(NUMBER) for each in types) else types.pop() if len(types) == 1 else ANY
