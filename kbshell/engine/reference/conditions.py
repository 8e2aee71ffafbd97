"""Conditions and expressions as functions of a case's state."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.core.plan import Plan
from kbshell.engine.reference import bayes, bounds
from kbshell.engine.reference.state import State, truth_if_absent

Truth = Callable[[State], float]
Calculation = Callable[[State], Any]


class NoFacts(Fault):
    """The least, the greatest or the mean of no facts. Every comparison of it is false."""


class Compiler:
    """Keeps the function that it makes for each node."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._truths: dict[ir.Condition, Truth] = {}

    def condition(self, node: ir.Condition) -> Truth:
        """A function that gives the condition's certainty, from -1 to 1, and adds any faults to the state's."""
        truth = self._truths.get(node)
        if truth is None:
            truth = self._truths[node] = self._condition(node)
        return truth

    def evaluate(self, node: ir.Condition, state: State) -> float:
        """As `condition` would. A base has as many junctions as rules, so none is given a function of its own."""
        if type(node) is not ir.Junction:
            return self.condition(node)(state)
        if 1 < node.count < len(node.operands):
            return sorted([self.evaluate(operand, state) for operand in node.operands])[-node.count]
        sign, least, truths = 1.0 if node.count == len(node.operands) else -1.0, 1.0, self._truths
        for operand in node.operands:
            truth = truths.get(operand) or self.condition(operand)
            if (certainty := sign * truth(state)) < least:
                least = certainty
                # Parts that can fault must all be tried, so that their order cannot matter.
                if least == -1 and not node.can_fault:
                    break
        return sign * least

    def truth(self, node: ir.Condition, state: State) -> float:
        """The certainty of a condition in a finished case."""
        truth = self.evaluate(node, state)
        state.faults.clear()
        return truth

    def expression(self, node: ir.Expression) -> Calculation:
        """A function that gives the value or raises a fault. Call it only when all its operands are known."""
        if isinstance(node, ir.Constant):
            value = node.value
            return lambda state: value
        if isinstance(node, ir.Read):
            slot = node.slot
            return lambda state: state.values[slot]
        if isinstance(node, ir.Probability):
            return lambda state: bayes.probability(state.beliefs[node.slot].log_odds[node.value])
        if isinstance(node, ir.Certainty):
            return self.condition(node.condition)
        assert isinstance(node, ir.Call)
        function, arguments = node.form.scalar, list(map(self.expression, node.arguments))
        if len(arguments) == 2:
            left, right = arguments
            return lambda state: function(left(state), right(state))
        return lambda state: function(*[argument(state) for argument in arguments])

    def _condition(self, node: ir.Condition) -> Truth:
        if isinstance(node, ir.Junction):
            return partial(self.evaluate, node)
        if isinstance(node, ir.Status):
            return _status(node)
        assert isinstance(node, ir.Test)
        return self._test(node) if node.slot is None else partial(self._test_of_one_slot, node, node.slot)

    def _test(self, test: ir.Test) -> Truth:
        holds, slots = self.expression(test.predicate), test.predicate.operands

        def truth(state: State) -> float:
            certainty = min([state.certainties[slot] for slot in slots], default=1.0)
            if certainty <= 0:
                return self._without_value(test, certainty, state)
            try:
                return certainty if holds(state) != test.negated else -certainty
            except NoFacts:
                return 1.0 if test.negated else -1.0
            except Fault as fault:
                state.faults += fault.args
                return 0.0

        return truth

    def _test_of_one_slot(self, test: ir.Test, slot: int, state: State) -> float:
        if (certainty := state.certainties[slot]) <= 0:
            return self._without_value(test, certainty, state)
        return certainty if test.holds_of(state.values[slot]) else -certainty

    def _without_value(self, test: ir.Test, certainty: float, state: State) -> float:
        return (
            self._early(test, state) if test.reads_total and not certainty else truth_if_absent(test.lacking, certainty)
        )

    def _early(self, test: ir.Test, state: State) -> float:
        """The truth of a comparison whose only unknowns are totals, if their bounds decide it."""
        slots = test.predicate.operands
        certainty = min(state.bounds[s].certainty if s in state.bounds else state.certainties[s] for s in slots)
        holds = bounds.outcome(test, bounds.reach_in(state, self.plan.decisions)) if certainty else None
        return 0.0 if holds is None else certainty if holds else -certainty


def _status(node: ir.Status) -> Truth:
    def truth(state: State) -> float:
        certainty = state.certainties[node.slot]
        return node.known if certainty > 0 else truth_if_absent(node.lacking, certainty) if certainty else node.unknown

    return truth
