"""Conditions and expressions whose variables have values, which the state holds in `bindings`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from kbshell import model as m
from kbshell.engine.arithmetic import Fault
from kbshell.engine.conditions import Calculation, Compiler, Truth, operands
from kbshell.engine.plan import Plan
from kbshell.engine.relations.facts import Columns, Facts
from kbshell.engine.relations.numbers import tidy
from kbshell.engine.state import State

T = TypeVar("T")
Bindings = dict[str, Any]
Valuation = Callable[[State], tuple[Any, float]]


class Unknown(Fault):
    """An expression has no value yet, through nobody's fault."""


class Nothing(Fault):
    """The least, the greatest or the mean of no facts. Every comparison of it is false."""

    truth = -1.0


class BoundCompiler(Compiler):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._valuations: dict[int, tuple[m.Expression, Valuation]] = {}

    def expression(self, node: m.Expression) -> Calculation:
        if isinstance(node, m.Variable):
            return _variable(node.name)
        if isinstance(node, m.Aggregate):
            return self.plan.relations.aggregation(node).value
        return super().expression(node)

    def valuation(self, node: m.Expression) -> Valuation:
        """A function that gives the value and its certainty, or None and the truth of any comparison with it."""
        if (known := self._valuations.get(id(node))) is None:
            known = self._valuations[id(node)] = node, self._valuation(node)
        return known[1]

    def key(self, relation: str, facts: Facts, columns: Columns, values: Sequence[Any]) -> Any:
        """What to look up in an index on these columns."""
        declared = self.plan.model.relation[relation].columns
        cells = tuple(
            facts.numbers(column).find(value) if declared[column].kind is m.Kind.NUMBER else value
            for column, value in zip(columns, values, strict=True)
        )
        return cells[0] if len(cells) == 1 else cells

    def _valuation(self, node: m.Expression) -> Valuation:
        calculate, slots = self.expression(node), list(operands(node, self.plan))
        is_copied = isinstance(node, m.Variable | m.Constant)

        def valuation(state: State) -> tuple[Any, float]:
            certainty = min([state.certainties[slot] for slot in slots], default=1.0)
            if certainty <= 0:
                return None, certainty
            try:
                return calculate(state) if is_copied else tidy(calculate(state)), certainty
            except Fault as fault:
                state.faults += fault.args
                return None, fault.truth

        return valuation

    def _relational(self, node: m.Condition) -> Truth | None:
        if not isinstance(node, m.Pattern):
            return None
        slot = self.plan.slot(node.relation)
        columns = tuple(column for column, term in enumerate(node.terms) if term is not None)
        terms = [self.valuation(term) for term in m.children(node) if isinstance(term, m.Expression)]

        def truth(state: State) -> float:
            cells = [term(state) for term in terms]
            certainty = min([certainty for _, certainty in cells], default=1.0)
            if certainty <= 0:
                return certainty
            facts = state.values[slot]
            if self.key(node.relation, facts, columns, [value for value, _ in cells]) in facts.keys(columns):
                return certainty
            return -certainty if state.certainties[slot] else 0.0

        return truth


def under(bindings: Bindings, function: Callable[[State], T], state: State) -> tuple[T, tuple[str, ...]]:
    """What a compiled function gives for these values of the variables, and its faults."""
    outer = state.bindings, state.faults
    state.bindings, state.faults = bindings, []
    try:
        return function(state), tuple(state.faults)
    finally:
        state.bindings, state.faults = outer


def reading(slots: Sequence[int], state: State) -> list[tuple[Any, float, Any]]:
    """All that a rule can learn from these slots, to tell whether an earlier result still stands."""
    return [(state.values[slot], state.certainties[slot], state.beliefs.get(slot)) for slot in slots]


def _variable(name: str) -> Calculation:
    def value(state: State) -> Any:
        if (found := state.bindings.get(name)) is None:
            raise Unknown
        return found

    return value
