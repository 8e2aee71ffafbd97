"""Conditions and expressions as functions of a case's state."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.core.plan import Plan
from kbshell.engine.reference import bayes, bounds
from kbshell.engine.reference.state import FIRING_THRESHOLD, State, truth_if_absent

Truth = Callable[[State], float]
Calculation = Callable[[State], Any]
Valuation = Callable[[State], tuple[Any, float]]

# Stands for the certainty of the least, the greatest or the mean of no facts.
NO_FACTS = -3.0


class NoFacts(Fault):
    """The least, the greatest or the mean of no facts. Every comparison of it is false."""


class Compiler:
    """Keeps the function that it makes for each node."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._truths: dict[ir.Condition, Truth] = {}
        self._valuations: dict[ir.Expression, Valuation] = {}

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

    def valuation(self, node: ir.Expression) -> Valuation:
        """A function that gives the value and its certainty, or None and what stands for a certainty then."""
        if node not in self._valuations:
            self._valuations[node] = self._valuation(node)
        return self._valuations[node]

    def expression(self, node: ir.Expression) -> Calculation:
        """A function that gives the value or raises a fault. Call it only when its operands and choices are known."""
        if isinstance(node, ir.Choice):
            return lambda state: state.chosen[node]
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

    def _valuation(self, node: ir.Expression) -> Valuation:
        calculate, slots = self.expression(node), node.operands
        choices = [(choice, self._choosing(choice)) for choice in node.choices]

        def valuation(state: State) -> tuple[Any, float]:
            certainty = min([state.certainties[slot] for slot in slots], default=1.0)
            for choice, choose in choices if certainty > 0 else ():
                state.chosen[choice], sureness = choose(state)
                certainty = min(certainty, max(sureness, 0.0))
            try:
                return calculate(state) if certainty > 0 else None, certainty
            except Fault as fault:
                state.faults += fault.args
                return None, NO_FACTS if isinstance(fault, NoFacts) else 0.0

        return valuation

    def _choosing(self, node: ir.Choice) -> Valuation:
        truth_of, branches = self.condition(node.condition), (self.valuation(node.then), self.valuation(node.otherwise))

        def choose(state: State) -> tuple[Any, float]:
            if (truth := truth_of(state)) >= FIRING_THRESHOLD or truth < 0:
                value, certainty = branches[truth < 0](state)
                return value, min(certainty, abs(truth))
            faults_before = len(state.faults)
            (one, sure), (other, as_sure) = branches[0](state), branches[1](state)
            del state.faults[faults_before:]
            agree = one is not None and other is not None and node.type.same(one, other)
            return (one, min(sure, as_sure)) if agree else (None, 0.0)

        return choose

    def _condition(self, node: ir.Condition) -> Truth:
        if isinstance(node, ir.Junction):
            return partial(self.evaluate, node)
        if isinstance(node, ir.Status):
            return _status(node)
        assert isinstance(node, ir.Test)
        return self._test(node) if node.slot is None else partial(self._test_of_one_slot, node, node.slot)

    def _test(self, test: ir.Test) -> Truth:
        valuation, slots = self.valuation(test.predicate), test.predicate.operands

        def truth(state: State) -> float:
            holds, certainty = valuation(state)
            if holds is not None:
                return certainty if holds != test.negated else -certainty
            if certainty == NO_FACTS:
                return 1.0 if test.negated else -1.0
            lacks_operand = any(state.certainties[slot] <= 0 for slot in slots)
            return self._without_value(test, certainty, state) if lacks_operand else 0.0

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
