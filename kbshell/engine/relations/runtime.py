"""The evaluator for a base with relations or variables."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from kbshell.core import ir
from kbshell.core.ir import Clause, Step
from kbshell.core.plan import Plan
from kbshell.engine.reference.conditions import Truth
from kbshell.engine.reference.evaluator import Evaluator, Trial
from kbshell.engine.reference.state import Firing, Problem, State
from kbshell.engine.relations.aggregates import Aggregation, itemised_query
from kbshell.engine.relations.bound import BoundCompiler, under
from kbshell.engine.relations.given import GivenFacts
from kbshell.engine.relations.parts import Splitter
from kbshell.engine.relations.query import Query, outputs_of
from kbshell.engine.relations.stepping import Stepper
from kbshell.engine.relations.strata import Stratum


class MatchCompiler(BoundCompiler):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._aggregations: dict[ir.Aggregate, Aggregation] = {}

    def by_group(self, node: ir.Aggregate, group: tuple[str, ...], state: State) -> Mapping[tuple[Any, ...], Any]:
        if node not in self._aggregations:
            self._aggregations[node] = Aggregation(node, self)
        return self._aggregations[node].by_group(group, state)

    def query(self, condition: ir.Condition, names: list[str]) -> Query:
        """For the values that these variables take."""
        alternatives = Splitter(ir.scope_of([condition])).alternatives(condition)
        return Query(self, alternatives, outputs_of(names), origin=condition)

    def _condition(self, node: ir.Condition) -> Truth:
        if not isinstance(node, ir.Match):
            return super()._condition(node)
        query = self.query(node, [])
        return lambda state: query.outcomes(state, state.bindings).get((), -1.0)


class RelationalEvaluator(Evaluator):
    compiler: MatchCompiler

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan, MatchCompiler(plan))
        self.given = GivenFacts(plan)
        self._strata: dict[int, Stratum] = {}
        self._touched: tuple[frozenset[int], set[int]] = frozenset(), set()

    @cached_property
    def stepper(self) -> Stepper:
        return Stepper(self, self.compiler, self.given)

    def derive(self, step: Step, state: State) -> None:
        first = step.decisions[0].index
        if first not in self._strata:
            self._strata[first] = Stratum(step, self.compiler, self.given, first not in self._variable_slots)
        given, touched = frozenset(self.given.written.keys() & state.answers.keys()), self._touched
        if touched[0] != given:
            touched = self._touched = given, self.plan.descendants(given)
        self._strata[first].settle(state, touched[1])

    def firings_by_match(self, clause: Clause, trial: Trial) -> Callable[[State], list[Firing]]:
        """A total gains from every match. Any other attribute is offered each value once."""
        adds = self.plan.decisions[clause.slot].is_total
        if adds:
            query = itemised_query(self.compiler, clause.condition, (), None)
        else:
            used = {name for node in clause.computed for name in node.variables}
            query = self.compiler.query(clause.condition, sorted(used & ir.scope_of([clause.condition])))
        names = [min(output.variables) for output in query.outputs]

        def each(state: State) -> Iterator[Firing]:
            truths, faults = under({}, lambda state: query.outcomes(state, {}), state)
            state.problems += [Problem(clause.rule.name, fault) for fault in faults]
            for outcome, truth in truths.items():
                if truth >= 0:
                    state.bindings = dict(zip(names, outcome, strict=True))
                    yield trial(state, truth)
            state.bindings = {}

        def firings(state: State) -> list[Firing]:
            by_certainty = sorted(each(state), key=lambda firing: firing.certainty)
            return by_certainty if adds else list({firing.value: firing for firing in by_certainty}.values())

        return firings

    @cached_property
    def _variable_slots(self) -> set[int]:
        return self.plan.descendants(self.plan.input_slots)
