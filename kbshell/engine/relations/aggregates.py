"""`count`, `sum`, `min`, `max` and `mean`, over the distinct matches that share the values bound outside them."""

from collections import Counter
from collections.abc import Callable
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from kbshell.core import ir
from kbshell.core.numbers import Fault, divide
from kbshell.core.types import ANY
from kbshell.engine.reference.conditions import NoFacts
from kbshell.engine.reference.state import FIRING_THRESHOLD, State
from kbshell.engine.relations.bound import BoundCompiler, Unknown, reading, under
from kbshell.engine.relations.joins import Shape
from kbshell.engine.relations.parts import Splitter, branches_of, cell_equation, with_terms
from kbshell.engine.relations.query import Outcome, Query, outputs_of

_FOLDS: dict[str, Callable[[list[Any]], Any]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "mean": lambda numbers: divide(sum(numbers), len(numbers)),
}


class Aggregation:
    def __init__(self, node: ir.Aggregate, compiler: BoundCompiler) -> None:
        self._node = node
        self._compiler = compiler
        self._queries: dict[tuple[str, ...], Query] = {}

    def by_group(self, group: tuple[str, ...], state: State) -> "_Groups":
        """The values by those of the group's variables, each worked out when it is first looked up."""
        node = self._node
        read = reading(node.reads, state)
        kept: _Groups | None = state.aggregates.get((self, group))
        if kept is None or kept.read != read:
            if group not in self._queries:
                self._queries[group] = itemised_query(self._compiler, node.condition, group, node.operand)
            kept = state.aggregates[self, group] = _Groups(node, self._queries[group], group, state, read)
        return kept


def itemised_query(
    compiler: BoundCompiler, condition: ir.Condition, group: tuple[str, ...], operand: ir.Expression | None
) -> Query:
    """Gives the operand, and enough beside it to tell apart any two matches that rest on different facts."""
    whole = condition.operand if isinstance(condition, ir.Match) else condition
    named = _with_cells_named(whole, frozenset(group), Counter(), is_branch=False)
    operands = () if operand is None else (operand,)
    own = ir.scope_of([named, *operands])
    splitter = Splitter(own.union(group), itemised=True)
    alternatives = splitter.alternatives(named)
    outputs = outputs_of([*sorted(own.difference(group)), *splitter.wildcards])
    return Query(compiler, alternatives, operands + outputs, origin=condition)


class _Groups(dict[tuple[Any, ...], Any]):
    def __init__(self, node: ir.Aggregate, query: Query, group: tuple[str, ...], state: State, read: object) -> None:
        self.read = read
        self._function = node.origin.function
        self._query = query
        self._group = group
        self._room = query.room(state)
        # A twin, because a state that held itself would keep its facts alive until the next full collection.
        self._state = state = state.twin()
        self._faults: dict[tuple[Any, ...], tuple[type[Fault], tuple[str, ...]]] = {}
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
            except Fault as fault:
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
            except Fault:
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
            raise NoFacts
        return _FOLDS[self._function](list(map(itemgetter(0), outcomes)))


def _with_cells_named(node: ir.Condition, bound: frozenset[str], taken: Counter[int], is_branch: bool) -> ir.Condition:
    """The condition with a variable for each cell of a pattern under an `or`, so that each fact counts, and once.

    The branches share those variables. `taken` counts the patterns of each relation that are named so far in a match.
    """
    if isinstance(node, ir.Pattern) and is_branch and not node.negated:
        taken[node.slot] += 1
        # No written variable's name holds a space.
        cells = [ir.Variable(f" {node.slot} {taken[node.slot]} {column}", ANY) for column in range(len(node.terms))]
        equations = [cell_equation(cell, node, column) for column, cell in enumerate(cells) if node.terms[column]]
        pattern = with_terms(node, [term or cell for term, cell in zip(node.terms, cells, strict=True)])
        return ir.Junction(node.origin, len(equations) + 1, (pattern, *equations))
    if branches := branches_of(node):
        counts = [taken.copy() for _ in branches]
        branches = tuple(_with_cells_named(b, bound, count, True) for b, count in zip(branches, counts, strict=True))
        for count in counts:
            taken |= count
        return ir.Junction(node.origin, 1, branches)
    if (parts := ir.conjuncts(node)) == (node,):
        return node
    patterns = [part for part in parts if isinstance(part, ir.Pattern) and not part.negated]
    bound = bound.union(*(pattern.variables for pattern in patterns))
    parts = tuple(
        part if patterns and _only_sifts(part, bound) else _with_cells_named(part, bound, taken, is_branch)
        for part in parts
    )
    return ir.Junction(node.origin, len(parts), parts)


def _only_sifts(node: ir.Condition, bound: frozenset[str]) -> bool:
    """Whether this is an `or` that finds nothing of its own, and only tests what the patterns beside it found."""
    return bool(branches_of(node)) and not any(
        (isinstance(part, ir.Variable) and part.name not in bound)
        or (isinstance(part, ir.Pattern) and None in part.terms)
        for part in ir.walk(node, into_aggregates=False)
    )
