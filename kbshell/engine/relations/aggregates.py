"""`count`, `sum`, `min`, `max` and `mean`, over the distinct matches that share the values bound outside them."""

from collections.abc import Callable
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from kbshell import model as m
from kbshell.engine import arithmetic
from kbshell.engine.relations.bound import BoundCompiler, Nothing, Unknown, reading, under
from kbshell.engine.relations.branches import with_cells_named
from kbshell.engine.relations.joins import Output, Shape
from kbshell.engine.relations.parts import Splitter, scope_of, variables_in
from kbshell.engine.relations.query import Outcome, Query, outputs_of
from kbshell.engine.state import FIRING_THRESHOLD, State

_FOLDS: dict[str, Callable[[list[Any]], Any]] = {
    "sum": arithmetic.total,
    "min": min,
    "max": max,
    "mean": lambda numbers: arithmetic.total(numbers) / len(numbers),
}


class Aggregation:
    def __init__(self, node: m.Aggregate, compiler: BoundCompiler) -> None:
        self.node = node
        self._compiler = compiler
        self._variables = sorted(variables_in(node))
        self._reads = sorted(set(compiler.plan.reads(node)))
        self._queries: dict[tuple[str, ...], Query] = {}

    def value(self, state: State) -> Any:
        group = tuple(name for name in self._variables if name in state.bindings)
        return self.by_group(group, state)[tuple(map(state.bindings.__getitem__, group))]

    def by_group(self, group: tuple[str, ...], state: State) -> "_Groups":
        """The values by those of the group's variables, each worked out when it is first looked up."""
        read = reading(self._reads, state)
        kept: _Groups | None = state.aggregates.get((self, group))
        if kept is None or kept.read != read:
            kept = state.aggregates[self, group] = _Groups(self.node, self._query(group), group, state, read)
        return kept

    def _query(self, group: tuple[str, ...]) -> Query:
        if group not in self._queries:
            node = self.node
            condition = with_cells_named(node.condition, frozenset(group))
            own = scope_of([condition, node.operand])
            splitter = Splitter(self._compiler.plan, own.union(group), itemised=True)
            alternatives = splitter.alternatives(condition)
            outputs = outputs_of([*sorted(own.difference(group)), *splitter.wildcards])
            operand = () if node.operand is None else (Output(node.operand),)
            self._queries[group] = Query(self._compiler, alternatives, operand + outputs, origin=node.condition)
        return self._queries[group]


class _Groups(dict[tuple[Any, ...], Any]):
    def __init__(self, node: m.Aggregate, query: Query, group: tuple[str, ...], state: State, read: object) -> None:
        self.read = read
        self._function = node.function
        self._query = query
        self._group = group
        self._room = query.room(state)
        # A twin, because a state that held itself would keep its facts alive until the next full collection.
        self._state = state = state.twin()
        self._faults: dict[tuple[Any, ...], tuple[type[arithmetic.Fault], tuple[str, ...]]] = {}
        decisions = query.compiler.plan.decisions
        self._is_complete = all(state.certainties[slot] for slot in query.reads if decisions[slot].attribute is None)
        # The matches of a single conjunction are distinct as they come.
        outputs = query.outputs if len(query.alternatives) > 1 else query.outputs[: node.operand is not None]
        joins = [query.join(parts, Shape(outputs, group, counts=True), state) for parts in query.alternatives]
        self._joins = list(filter(None, joins)) if query.is_crisp(state) and all(joins) else []

    def __missing__(self, key: tuple[Any, ...]) -> Any:
        if key not in self._faults:
            try:
                self[key] = value = self._folded(self._outcomes(key))
            except arithmetic.Fault as fault:
                self._faults[key] = type(fault), fault.args
            else:
                return value
        kind, reasons = self._faults[key]
        raise kind(*reasons)

    def _outcomes(self, key: tuple[Any, ...]) -> list[Outcome]:
        if not self._is_complete:
            raise Unknown
        if joins := self._joins:
            try:
                matches = joins[0](key) if len(joins) == 1 else chain.from_iterable(join(key) for join in joins)
                found = list(islice(matches, self._room + 1))
            except arithmetic.Fault:
                pass  # The matcher tells whether the fault counts.
            else:
                self._query.check_room(found, self._room)
                return found if len(joins) == 1 else list(set(found))
        bindings = dict(zip(self._group, key, strict=True))
        truths, faults = under(bindings, lambda state: self._query.outcomes(state, bindings), self._state)
        outcomes = [outcome for outcome, truth in truths.items() if truth >= 0]
        lacks_operand = self._function != "count" and any(outcome[0] is None for outcome in outcomes)
        if faults or lacks_operand or any(truths[outcome] < FIRING_THRESHOLD for outcome in outcomes):
            raise Unknown(*faults)
        return outcomes

    def _folded(self, outcomes: list[Outcome]) -> Any:
        if self._function == "count":
            return len(outcomes)
        if not outcomes and self._function != "sum":
            raise Nothing
        return _FOLDS[self._function](list(map(itemgetter(0), outcomes)))
