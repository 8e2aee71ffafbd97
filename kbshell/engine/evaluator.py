"""Runs one case step by step, and keeps the whole record."""

import math
from collections.abc import Callable
from typing import Any

from kbshell import model as m
from kbshell.engine import arithmetic, bayes
from kbshell.engine.conditions import Compiler, Truth, has_variables, operands
from kbshell.engine.deciding import decide
from kbshell.engine.plan import Clause, Decision, Plan, Step
from kbshell.engine.shortlist import shortlist_of
from kbshell.engine.state import FIRING_THRESHOLD, Answers, Conflict, Firing, Problem, Source, State, Verdict
from kbshell.values import show_value

# A value that comes back round a cycle has been through more roundings than plain equality allows for.
_ROUND_TRIP_TOLERANCE = 1e-9

_Computation = Callable[[State], tuple[Any, float]]
_Trial = Callable[..., Firing | None]


class Evaluator:
    """Compiles each slot's clauses when they are first needed."""

    def __init__(self, plan: Plan, compiler: Compiler | None = None) -> None:
        self.plan = plan
        self.compiler = compiler or Compiler(plan)
        self._judges: dict[int, _Judge] = {}

    def evaluate(self, answers: Answers) -> State:
        state = State(len(self.plan.decisions), answers)
        for step in self.plan.steps:
            self.settle(step, state)
        return state

    def settle(self, step: Step, state: State) -> None:
        """Decides a step's slots in a state that holds all that they read."""
        if step.decisions[0].attribute is None:
            self.plan.relations.settle(step, state)
        elif step.cyclic:
            self._settle_cycle(step, state)
        else:
            decision = step.decisions[0]
            _record(decision, self._judge(decision).verdict(state, cyclic=False), state)

    def evidence(self, decision: Decision) -> bayes.Evidence:
        evidence = self._judge(decision).evidence
        assert evidence
        return evidence

    def _judge(self, decision: Decision) -> "_Judge":
        judge = self._judges.get(decision.index)
        if judge is None:
            judge = self._judges[decision.index] = _Judge(decision, self.compiler)
        return judge

    def _settle_cycle(self, step: Step, state: State) -> None:
        """A step lists its attributes before its relations, which are derived afresh after each round."""
        attributes = [decision for decision in step.decisions if decision.attribute]
        relations = step.decisions[len(attributes) :]
        unsettled = {decision.index: decision for decision in attributes}
        heard: dict[int, list[Firing]] = {}
        problems_before = len(state.problems)
        stirred, round_number = attributes, 0
        if relations:
            self.plan.relations.settle(step, state)
        while stirred:
            round_number += 1
            verdicts = [(decision, self._judge(decision).verdict(state, cyclic=True)) for decision in stirred]
            settled = [pair for pair in verdicts if pair[1].source not in (Source.SILENCED, Source.NOTHING)]
            for decision, verdict in settled:
                _record(decision, verdict, state)
                state.rounds[decision.index] = round_number
                heard[decision.index] = state.firings[decision.index]
                del unsettled[decision.index]
            readers = {reader for decision, _ in settled for reader in self.plan.readers[decision.index]}
            if any(relation.index in readers for relation in relations):
                self.plan.relations.settle(step, state)
                readers.update(reader for relation in relations for reader in self.plan.readers[relation.index])
            stirred = [unsettled[reader] for reader in sorted(readers) if reader in unsettled]
        # A rule that faulted in an early round may have been ruled out since.
        del state.problems[problems_before:]
        if relations:
            self.plan.relations.settle(step, state)
        for decision in attributes:
            verdict = self._judge(decision).verdict(state, cyclic=True)
            if decision.index in unsettled:
                _record(decision, verdict, state)
            else:
                _report_late_dissent(decision, heard[decision.index], state)


class _Judge:
    """One slot's clauses, evidence and question, compiled."""

    def __init__(self, decision: Decision, compiler: Compiler) -> None:
        self.decision = decision
        self.trials: list[_Trial] = []
        self.trials_by_match: list[Callable[[State], list[Firing]]] = []
        conditions = []
        for clause in decision.clauses:
            if _varies_by_match(clause):
                self.trials_by_match.append(compiler.plan.relations.firings(clause, _trial(clause, None, compiler)))
            else:
                self.trials.append(_trial(clause, clause.rule.condition, compiler))
                conditions.append(clause.rule.condition)
        self.shortlist = shortlist_of(conditions, compiler)
        self.evidence = bayes.Evidence(decision.hypotheses) if decision.hypotheses else None
        self.truths = [compiler.condition(node) for node in self.evidence.conditions] if self.evidence else []
        self.ask_if: Truth | None = None if decision.ask_if is None else compiler.condition(decision.ask_if)

    def verdict(self, state: State, cyclic: bool) -> Verdict:
        decision, trials = self.decision, self.trials
        if self.shortlist:
            trials = [trials[position] for position in sorted(self.shortlist.positions(state))]
        firings = state.firings[decision.index] = [firing for trial in trials if (firing := trial(state))]
        if self.trials_by_match:
            firings += [firing for by_match in self.trials_by_match for firing in by_match(state)]
            firings.sort(key=lambda firing: firing.clause.rank, reverse=True)
        applies = self.ask_if is None or self.ask_if(state) >= 0
        belief = None
        if self.evidence:
            belief = state.beliefs[decision.index] = self.evidence.belief([truth(state) for truth in self.truths])
        if state.faults:
            _blame(decision.slot.name, state)
        verdict = decide(decision, firings, state.answers.get(decision.index), belief, applies, cyclic)
        if verdict.fault:
            culprits = [firing.clause for firing in verdict.firings] or decision.clauses
            state.problems += [Problem(clause.rule.name, verdict.fault) for clause in culprits]
        return verdict


def _varies_by_match(clause: Clause) -> bool:
    if clause.constant is not None and not clause.siblings:
        return False
    computed = [node for conclusion in (clause.conclusion, *clause.siblings) for node in m.computed(conclusion)]
    if clause.rule.condition is None or not has_variables(clause.rule.condition):
        return False
    return any(isinstance(part, m.Variable) for node in computed for part in m.walk(node))


def _trial(clause: Clause, condition: m.Condition | None, compiler: Compiler) -> _Trial:
    """A function that gives the clause's firing, or None when it is ruled out. Without a condition it takes a truth."""
    rule = clause.rule
    truth = None if condition is None else compiler.condition(condition)
    compute = None if clause.constant is not None else _computation(clause.conclusion, compiler)
    siblings = [_computation(sibling, compiler) for sibling in clause.siblings]
    open_firing = Firing(clause, None, 0.0)

    def trial(state: State, certainty: float = 1.0) -> Firing | None:
        if truth:
            certainty = truth(state)
        if certainty < 0:
            state.faults.clear()
            return None
        fires, value = certainty >= FIRING_THRESHOLD, clause.constant
        if compute:
            value, operand_certainty = compute(state)
            certainty = min(certainty, operand_certainty)
        for sibling in siblings:
            fires &= sibling(state)[0] is not None
        if state.faults:
            _blame(rule.name, state)
        return Firing(clause, value, clause.certainty * certainty) if fires and value is not None else open_firing

    return trial


def _computation(conclusion: m.Conclusion, compiler: Compiler) -> _Computation:
    """A function that gives a conclusion's computed value, or None, and the least certainty that went into it."""
    assert isinstance(conclusion, m.Assign | m.Add)
    calculate = compiler.expression(conclusion.expression)
    slots = list(operands(conclusion.expression, compiler.plan))
    attribute = compiler.plan.model.attribute[conclusion.attribute]
    is_addend = isinstance(conclusion, m.Add)

    def compute(state: State) -> tuple[Any, float]:
        certainty = min([state.certainties[slot] for slot in slots], default=1.0)
        if certainty > 0:
            try:
                value = calculate(state)
                return value if is_addend else arithmetic.fit(attribute, value), certainty
            except arithmetic.Fault as fault:
                state.faults += fault.args
        return None, 0.0

    return compute


def _blame(name: str, state: State) -> None:
    state.problems += [Problem(name, fault) for fault in state.faults]
    state.faults.clear()


def _record(decision: Decision, verdict: Verdict, state: State) -> None:
    state.values[decision.index] = verdict.value
    state.certainties[decision.index] = verdict.certainty
    state.verdicts[decision.index] = verdict
    if verdict.source is Source.CONFLICT:
        values = [firing.value for firing in verdict.firings] or bayes.leaders(state.beliefs[decision.index])
        state.conflicts.append(_conflict(decision, list(verdict.firings), values))


def _report_late_dissent(decision: Decision, heard: list[Firing], state: State) -> None:
    """Reports rules that fired after a slot of a cycle had settled, and that it could not have ignored."""
    verdict = state.verdicts[decision.index]
    if verdict.value is None or verdict.source in (Source.FACT, Source.ANSWER) or decision.is_total:
        return
    counted = {(firing.clause, firing.value) for firing in heard if firing.certainty}
    dissent = [
        firing
        for firing in state.firings[decision.index]
        if firing.certainty
        and (firing.clause, firing.value) not in counted
        and (not verdict.firings or firing.clause.rank >= verdict.firings[0].clause.rank)
        and not _agree(firing.value, verdict.value)
    ]
    if dissent:
        values = [verdict.value, *(firing.value for firing in dissent)]
        state.conflicts.append(_conflict(decision, [*verdict.firings, *dissent], values))


def _agree(a: m.Scalar, b: m.Scalar) -> bool:
    if isinstance(a, float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=_ROUND_TRIP_TOLERANCE)
    return a == b


def _conflict(decision: Decision, firings: list[Firing], values: list[Any]) -> Conflict:
    member = decision.slot.member
    shown = {show_value(value) if member is None else f"{'with' if value else 'without'} {member}" for value in values}
    rules = {firing.clause.rule.name for firing in firings}
    return Conflict(decision.slot.name, tuple(sorted(rules)), tuple(sorted(shown)))
