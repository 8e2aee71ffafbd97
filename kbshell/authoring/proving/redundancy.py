"""Whether each rule ever fires, ever decides, and would be missed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kbshell import model as m
from kbshell.authoring.proving.encoding import Encoding, differ
from kbshell.authoring.proving.findings import Finding, FindingKind
from kbshell.authoring.proving.logic import Term, any_of, either, equal, negated
from kbshell.authoring.proving.search import Search
from kbshell.authoring.proving.space import Case
from kbshell.core import ir
from kbshell.core.ir import Step
from kbshell.core.numbers import near
from kbshell.engine.answers import read_case
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Source, State


class Redundancy:
    """`rules` are those that the encoding covers. Every case that is run counts for all of them."""

    def __init__(self, encoding: Encoding, evaluator: Evaluator, search: Search) -> None:
        self._encoding = encoding
        self._evaluator = evaluator
        self._search = search
        plan = encoding.plan
        self._steps: dict[str, list[Step]] = defaultdict(list)
        for step in plan.steps:
            for name in {clause.rule.name for decision in step.decisions for clause in decision.clauses}:
                self._steps[name].append(step)
        self.rules = [
            rule
            for rule in plan.model.rules
            if not any(isinstance(conclusion, m.Derive) for conclusion in rule.conclusions)
            and not any(step.decisions[0].index in encoding.inexact for step in self._steps[rule.name])
        ]
        self._fired: set[str] = set()
        self._decided: set[str] = set()
        # A rule that the encoding leaves out is not judged, so no time is spent on trying to do without it.
        self._missed = plan.model.rule.keys() - {rule.name for rule in self.rules}

    def findings(self, rule: m.Rule) -> Iterator[Finding]:
        name, cells = rule.name, self._encoding.cells
        clauses = [
            (cells[decision.index], clause)
            for step in self._steps[name]
            for decision in step.decisions
            for clause in decision.clauses
            if clause.rule is rule
        ]
        # The cheapest question comes first, since its case often answers the other two.
        if not self._ever(name, self._fired, any_of(cell.fired[clause] for cell, clause in clauses)):
            yield self._finding("dead", rule, "never fires")
            return
        decides = self._ever(name, self._decided, any_of(cell.decides[clause] for cell, clause in clauses))
        if name in self._missed or self._ever(name, self._missed, self._changed_without(name)):
            return
        if decides:
            yield self._finding("redundant", rule, "changes nothing: without it, the same would be concluded")
        else:
            yield self._finding("dead", rule, "never decides: whenever it fires, something else prevails")

    def _ever(self, name: str, seen: set[str], formula: Term) -> bool:
        def confirms(case: Case) -> bool:
            self.observe(self._evaluator.evaluate(read_case(self._evaluator, case)), name)
            return name in seen

        return name in seen or self._search.case(formula, confirms) is not None

    def _changed_without(self, name: str) -> Term:
        cells, decisions = self._encoding.cells, self._encoding.plan.decisions
        return any_of(
            either(
                differ(cells[slot], cell),
                negated(equal(cells[slot].conflict, cell.conflict)),
                decisions[slot].lack_is_tested and negated(equal(cells[slot].unconcluded, cell.unconcluded)),
            )
            for step in self._steps[name]
            for slot, cell in self._encoding.settled(_without(step, name)).items()
        )

    def observe(self, state: State, suspect: str | None = None) -> None:
        self._fired.update(f.clause.rule.name for firings in state.firings.values() for f in firings if f.certainty)
        spoken = [v.firings for v in state.verdicts.values() if v.source is not Source.SILENCED]
        self._decided.update(firing.clause.rule.name for firings in spoken for firing in firings)
        # A rule that shares its verdict with others is seldom missed, and trying each of them every time would be slow.
        suspects = {firings[0].clause.rule.name for firings in spoken if len(firings) == 1} | {suspect}
        for name in suspects - self._missed:
            if name is not None and any(self._differs_without(step, name, state) for step in self._steps[name]):
                self._missed.add(name)

    def _differs_without(self, step: Step, name: str, state: State) -> bool:
        other = State(0, state.answers)
        other.values, other.certainties, other.beliefs = state.values[:], state.certainties[:], dict(state.beliefs)
        other.bounds = dict(state.bounds)
        for decision in step.decisions:
            other.values[decision.index], other.certainties[decision.index] = None, 0.0
        Evaluator(self._evaluator.plan, self._evaluator.compiler).settle(_without(_standing(step, state), name), other)
        own = {decision.slot.name for decision in step.decisions}
        rules = {clause.rule.name for decision in step.decisions for clause in decision.clauses}
        contested = {c.attribute for c in state.conflicts if c.attribute in own and rules.issuperset(c.rules)}
        return contested != {conflict.attribute for conflict in other.conflicts} or not all(
            same_outcome(state, other, d.index, d.index)
            and (not d.lack_is_tested or (state.certainties[d.index] < 0) == (other.certainties[d.index] < 0))
            for d in step.decisions
        )

    def _finding(self, kind: FindingKind, rule: m.Rule, complaint: str) -> Finding:
        message = f"rule {rule.name} {complaint}"
        return Finding(kind, m.target(rule.conclusions[0]), message, (rule.name,), place=rule.place)


def same_outcome(a: State, b: State, slot_in_a: int, slot_in_b: int) -> bool:
    first, second = a.values[slot_in_a], b.values[slot_in_b]
    if first is None or second is None:
        return first is second
    is_same = near(float(first), float(second)) if float in (type(first), type(second)) else first == second
    return bool(is_same and near(a.certainties[slot_in_a], b.certainties[slot_in_b]))


def _standing(step: Step, state: State) -> Step:
    """The step less the clauses that this case rules out, which in a long table are nearly all."""
    decision = step.decisions[0]
    if step.cyclic or decision.is_total:
        return step
    return Step((replace(decision, clauses=[firing.clause for firing in state.firings[decision.index]]),), False)


def _without(step: Step, name: str) -> Step:
    """The step with one rule ruled out. Taking it away could turn a total into something else."""
    decisions = (
        replace(
            decision,
            clauses=[
                replace(clause, condition=ir.NEVER) if clause.rule.name == name else clause
                for clause in decision.clauses
            ],
        )
        for decision in step.decisions
    )
    return Step(tuple(decisions), step.cyclic)
