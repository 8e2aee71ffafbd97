"""The tests and values within a join's loops, as Python source."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kbshell.core import ir
from kbshell.engine.compiled.source import DEEPEST, Source, tuple_of
from kbshell.engine.reference.state import FIRING_THRESHOLD, State
from kbshell.engine.relations.bound import BoundCompiler, Unknown, under
from kbshell.engine.relations.facts import Columns

Fetch = Callable[[State], Any]


class Unfit(Exception):
    """Something that is left to the matcher."""


class LoopSource(Source):
    """`fetches` find, once for each run, what the source calls r0, r1 and so on. One that cannot raises a fault."""

    def __init__(self, compiler: BoundCompiler) -> None:
        self._compiler = compiler
        self.fetches: list[Fetch] = []
        self.variables: dict[str, str] = {}

    def bind(self, variable: str) -> str:
        return self.variables.setdefault(variable, f"v{len(self.variables)}")

    def fetched(self, fetch: Fetch) -> str:
        self.fetches.append(fetch)
        return f"r{len(self.fetches) - 1}"

    def passed_in(self, value: Any) -> str:
        return self.fetched(lambda state: value)

    def require(self, node: ir.Condition) -> None:
        """Gives up before the first loop unless a condition on attributes alone holds."""
        self.fetched(partial(self._decided, node, True))

    def is_closed(self, node: ir.Node) -> bool:
        """Whether the node has one value throughout a run."""
        is_pattern = (isinstance(part, ir.Pattern) for part in ir.walk(node, into_aggregates=False))
        return node.variables.isdisjoint(self.variables) and not any(is_pattern)

    def leaf(self, node: ir.Expression) -> str | None:
        if isinstance(node, ir.Variable) and node.name in self.variables:
            return self.variables[node.name]
        if self.is_closed(node):
            return self.fetched(partial(self._known, node))
        if isinstance(node, ir.Aggregate):
            group = tuple(sorted(node.variables.intersection(self.variables)))
            values = self.fetched(partial(self._compiler.by_group, node, group))
            return f"{values}[{tuple_of([self.variables[name] for name in group])}]"
        if node.depth > DEEPEST or not isinstance(node, ir.Call):
            raise Unfit
        return None

    def key(self, pattern: ir.Pattern, columns: Columns) -> str:
        cells = [self.expression(term) for column in columns if (term := pattern.terms[column])]
        return cells[0] if len(cells) == 1 else tuple_of(cells)

    def presence(self, pattern: ir.Pattern, must_be_complete: bool) -> str:
        columns = tuple(column for column, term in enumerate(pattern.terms) if term is not None)

        def keys(state: State) -> Any:
            if must_be_complete and not state.certainties[pattern.slot]:
                raise Unknown
            return state.values[pattern.slot].keys(columns)

        return f"({self.key(pattern, columns)} {'not ' * pattern.negated}in {self.fetched(keys)})"

    def test(self, node: ir.Condition) -> str:
        if self.is_closed(node):
            return self.fetched(partial(self._decided, node, False))
        if isinstance(node, ir.Pattern):
            return self.presence(node, must_be_complete=True)
        if isinstance(node, ir.Test):
            return f"({'not ' * node.negated}{self.expression(node.predicate)})"
        if node.depth > DEEPEST or not isinstance(node, ir.Junction):
            raise Unfit
        tests = list(map(self.test, node.operands))
        # Where one can fault, every operand is tried, so that the fault is met whichever comes first.
        if node.can_fault or 1 < node.count < len(tests):
            return f"(sum({tuple_of(tests)}) >= {node.count})"
        return f"({(' or ' if node.count == 1 else ' and ').join(tests)})"

    def _known(self, node: ir.Expression, state: State) -> Any:
        (value, certainty), faults = under({}, self._compiler.valuation(node), state)
        if faults or certainty < FIRING_THRESHOLD:
            raise Unknown
        return value

    def _decided(self, node: ir.Condition, must_hold: bool, state: State) -> bool:
        truth, faults = under({}, self._compiler.condition(node), state)
        if faults or (truth if must_hold else abs(truth)) < FIRING_THRESHOLD:
            raise Unknown
        return truth > 0
