"""What the rest of the engine calls on when it meets a relation or a variable. One serves each plan."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from kbshell import model as m
from kbshell.engine.conditions import Truth
from kbshell.engine.plan import Clause, Plan, Step
from kbshell.engine.relations.aggregates import Aggregation
from kbshell.engine.relations.bound import BoundCompiler, under
from kbshell.engine.relations.facts import Facts, Start
from kbshell.engine.relations.given import read_fact, read_rows
from kbshell.engine.relations.numbers import tidy
from kbshell.engine.relations.parts import Splitter, scope_of, variables_in
from kbshell.engine.relations.query import Query, outputs_of
from kbshell.engine.relations.strata import Stratum
from kbshell.engine.state import Answers, Firing, Problem, State


class Relations:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.compiler = BoundCompiler(plan)
        self._aggregations: dict[int, Aggregation] = {}
        self._strata: dict[int, Stratum] = {}
        self._touched: tuple[frozenset[int], set[int]] = frozenset(), set()

    @cached_property
    def written(self) -> dict[int, Start]:
        """The facts that the base itself holds, by slot."""
        model = self._plan.model
        rows: dict[str, list[m.Row]] = defaultdict(list)
        for fact in model.rows:
            rows[fact.relation].append(fact.row)
        return {
            self._plan.slot(relation.name): Start(
                Facts(len(relation.columns), [*rows[relation.name], *relation.loaded])
            )
            for relation in model.relations
        }

    def start(self, slot: int, answers: Answers) -> Start:
        start: Start = answers[slot][0] if slot in answers else self.written[slot]
        return start

    def read(self, relation: m.Relation, raw: object) -> Answers:
        return self.answer(relation.name, read_rows(relation, raw))

    def read_fact(self, name: str, raw: object) -> tuple[str, m.Row] | None:
        return read_fact(self._plan.model, name, raw)

    def answer(self, name: str, rows: list[m.Row]) -> Answers:
        """The answer that adds these facts to the written ones."""
        slot = self._plan.slot(name)
        written = self.written[slot].facts
        return {slot: (Start(Facts(written.width, written.listed + rows)), 1.0)} if rows else {}

    def settle(self, step: Step, state: State) -> None:
        """Derives a step's relations from what the state holds now."""
        first = step.decisions[0].index
        if first not in self._strata:
            self._strata[first] = Stratum(step, self.compiler, first not in self._variable_slots)
        given, touched = frozenset(self.written.keys() & state.answers.keys()), self._touched
        if touched[0] != given:
            touched = self._touched = given, self._downstream(given)
        self._strata[first].settle(state, touched[1])

    def aggregation(self, node: m.Aggregate) -> Aggregation:
        if id(node) not in self._aggregations:
            self._aggregations[id(node)] = Aggregation(node, self.compiler)
        return self._aggregations[id(node)]

    def truth(self, node: m.Condition) -> Truth:
        """A function that gives the certainty of the condition's best match."""
        scope = scope_of([node])
        if not scope:
            return self.compiler.condition(node)
        query = Query(self.compiler, Splitter(self._plan, scope).alternatives(node), ())
        return lambda state: query.outcomes(state, state.bindings).get((), -1.0)

    def firings(
        self, clause: Clause, trial: Callable[[State, float], Firing | None]
    ) -> Callable[[State], list[Firing]]:
        """For a clause that computes an attribute from variables: a function that gives one firing for each value."""
        scope = scope_of(clause.nodes())
        computed = [node for conclusion in (clause.conclusion, *clause.siblings) for node in m.computed(conclusion)]
        names = sorted(scope.intersection(name for node in computed for name in variables_in(node)))
        condition = clause.rule.condition
        alternatives = Splitter(self._plan, scope).alternatives(condition)
        query = Query(self.compiler, alternatives, outputs_of(names), origin=condition)

        def each(state: State) -> Iterator[Firing | None]:
            truths, faults = under({}, lambda state: query.outcomes(state, {}), state)
            state.problems += [Problem(clause.rule.name, fault) for fault in faults]
            for outcome, truth in truths.items():
                state.bindings = dict(zip(names, outcome, strict=True))
                yield trial(state, truth)
            state.bindings = {}

        def distinct(state: State) -> list[Firing]:
            by_certainty = sorted(filter(None, each(state)), key=lambda firing: firing.certainty)
            return list({tidy(firing.value): firing for firing in by_certainty}.values())

        return distinct

    @cached_property
    def _variable_slots(self) -> set[int]:
        return self._downstream(self._plan.input_slots)

    def _downstream(self, slots: frozenset[int]) -> set[int]:
        found, pending = set(slots), list(slots)
        while pending:
            fresh = set(self._plan.readers[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found
