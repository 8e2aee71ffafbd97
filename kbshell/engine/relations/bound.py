"""Conditions and expressions whose variables have values, which the state holds in `bindings`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.engine.reference.conditions import NO_FACTS, Calculation, Compiler, Truth
from kbshell.engine.reference.state import State, truth_if_absent

T = TypeVar("T")
Bindings = dict[str, Any]


class Unknown(Fault):
    """An expression has no value yet, through nobody's fault."""


class BoundCompiler(Compiler, ABC):
    @abstractmethod
    def by_group(self, node: ir.Aggregate, group: tuple[str, ...], state: State) -> Mapping[tuple[Any, ...], Any]:
        """An aggregate's values by those of the group's variables. Looking one up may raise a fault."""

    def expression(self, node: ir.Expression) -> Calculation:
        if isinstance(node, ir.Variable):
            return _variable(node.name)
        if not isinstance(node, ir.Aggregate):
            return super().expression(node)
        variables = sorted(node.variables)

        def value(state: State) -> Any:
            group = tuple(name for name in variables if name in state.bindings)
            return self.by_group(node, group, state)[tuple(map(state.bindings.__getitem__, group))]

        return value

    def _condition(self, node: ir.Condition) -> Truth:
        if not isinstance(node, ir.Pattern):
            return super()._condition(node)
        columns = tuple(column for column, term in enumerate(node.terms) if term is not None)
        terms = [self.valuation(term) for term in node.terms if term is not None]
        sign = -1.0 if node.negated else 1.0

        def truth(state: State) -> float:
            cells = [term(state) for term in terms]
            certainty = min([certainty for _, certainty in cells], default=1.0)
            if certainty <= 0:
                return truth_without_value(node, certainty)
            if key_of([value for value, _ in cells]) in state.values[node.slot].keys(columns):
                return sign * certainty
            return -sign * certainty if state.certainties[node.slot] else 0.0

        return truth


def truth_without_value(node: ir.Test | ir.Pattern, certainty: float) -> float:
    if certainty == NO_FACTS:
        return 1.0 if node.negated else -1.0
    return truth_if_absent(node.lacking, certainty)


def key_of(cells: Sequence[Any]) -> Any:
    """What to look up in an index."""
    return cells[0] if len(cells) == 1 else tuple(cells)


def under(bindings: Bindings, function: Callable[[State], T], state: State) -> tuple[T, tuple[str, ...]]:
    """What a compiled function gives for these values of the variables, and its faults."""
    outer = state.bindings, state.faults
    state.bindings, state.faults = bindings, []
    try:
        return function(state), tuple(state.faults)
    finally:
        state.bindings, state.faults = outer


def reading(slots: Sequence[int], state: State) -> list[tuple[Any, ...]]:
    """All that a rule can learn from these slots, to tell whether an earlier result still stands."""
    return [(state.values[s], state.certainties[s], state.beliefs.get(s), state.bounds.get(s)) for s in slots]


def _variable(name: str) -> Calculation:
    def value(state: State) -> Any:
        if (found := state.bindings.get(name)) is None:
            raise Unknown
        return found

    return value
