"""Runs one case step by step, and keeps the whole record."""

import math
from collections.abc import Callable
from typing import Any

from kbshell.core import ir
from kbshell.core.ir import Clause, Decision, Step
from kbshell.core.plan import Plan
from kbshell.core.types import APPROXIMATE, plain
from kbshell.engine.reference import bayes
from kbshell.engine.reference.bounds import reach_in, total_bounds
from kbshell.engine.reference.conditions import Compiler
from kbshell.engine.reference.deciding import decide
from kbshell.engine.reference.shortlist import shortlist_of
from kbshell.engine.reference.state import FIRING_THRESHOLD, Answers, Conflict, Firing, Problem, Source, State, Verdict
from kbshell.values import show_value

# An approximation that comes back round a cycle has been through more roundings than plain equality allows for.
_ROUND_TRIP_TOLERANCE = 1e-9

# Takes the state and the truth of a clause's condition, which is not below 0.
Trial = Callable[[State, float], Firing]


class Evaluator:
    """Compiles each slot's clauses when they are first needed. For relations and variables there is a subclass."""

    def __init__(self, plan: Plan, compiler: Compiler | None = None) -> None:
        self.plan = plan
        self.compiler = compiler or Compiler(plan)
        self._judges: dict[Decision, _Judge] = {}

    def __reduce__(self) -> tuple[type["Evaluator"], tuple[Plan]]:
        return type(self), (self.plan,)

    def evaluate(self, answers: Answers) -> State:
        state = State(len(self.plan.decisions), answers)
        for step in self.plan.steps:
            self.settle(step, state)
        return state

    def settle(self, step: Step, state: State) -> None:
        """Decides a step's slots in a state that holds all that they read."""
        decision = step.decisions[0]
        if decision.attribute is None:
            self.derive(step, state)
        elif step.cyclic:
            self._settle_cycle(step, state)
        else:
            self._record(decision, self._judge(decision).verdict(state, cyclic=False), state)

    def evidence(self, decision: Decision) -> bayes.Evidence:
        evidence = self._judge(decision).evidence
        assert evidence
        return evidence

    def derive(self, step: Step, state: State) -> None:
        """Derives a step's relations from what the state holds now."""
        raise NotImplementedError

    def firings_by_match(self, clause: Clause, trial: Trial) -> Callable[[State], list[Firing]]:
        raise NotImplementedError

    def _judge(self, decision: Decision) -> "_Judge":
        judge = self._judges.get(decision)
        if judge is None:
            judge = self._judges[decision] = _Judge(decision, self)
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
            self.derive(step, state)
        while stirred:
            round_number += 1
            verdicts = [(decision, self._judge(decision).verdict(state, cyclic=True)) for decision in stirred]
            settled = [(d, v) for d, v in verdicts if v.certainty > 0 or v.source in (Source.CONFLICT, Source.FAULT)]
            for decision, verdict in settled:
                self._record(decision, verdict, state)
                state.rounds[decision.index] = round_number
                heard[decision.index] = state.firings[decision.index]
                del unsettled[decision.index]
            readers = {reader for decision, _ in settled for reader in self.plan.readers[decision.index]}
            if any(relation.index in readers for relation in relations):
                self.derive(step, state)
                readers.update(reader for relation in relations for reader in self.plan.readers[relation.index])
            stirred = [unsettled[reader] for reader in sorted(readers) if reader in unsettled]
        # A rule that faulted in an early round may have been ruled out since.
        del state.problems[problems_before:]
        if relations:
            self.derive(step, state)
        for decision in attributes:
            verdict = self._judge(decision).verdict(state, cyclic=True)
            if decision.index in unsettled:
                self._record(decision, verdict, state, cyclic=True)
            else:
                _report_late_dissent(decision, heard[decision.index], state)

    def _record(self, decision: Decision, verdict: Verdict, state: State, cyclic: bool = False) -> None:
        slot = decision.index
        state.values[slot], state.certainties[slot], state.verdicts[slot] = verdict.value, verdict.certainty, verdict
        if verdict.source is Source.CONFLICT:
            values = [firing.value for firing in verdict.firings] or bayes.leaders(state.beliefs[slot])
            state.conflicts.append(_conflict(decision, list(verdict.firings), values))
        elif verdict.waiting and decision.is_total and not cyclic:
            so_far = sum((firing.value for firing in verdict.firings), decision.default or 0)
            pending = [(clause, self.must_add(clause, state)) for clause in verdict.waiting]
            certainty = min((firing.certainty for firing in verdict.firings), default=1.0)
            if found := total_bounds(decision, so_far, pending, reach_in(state, self.plan.decisions), certainty):
                state.bounds[slot] = found

    def must_add(self, clause: Clause, state: State) -> bool:
        """Whether an open clause waits only for its amount, and cannot be ruled out on account of that."""
        unknown = [slot for value in clause.computed for slot in value.operands if state.values[slot] is None]
        if not unknown or any(self.plan.decisions[slot].may_be_inapplicable for slot in unknown):
            return False
        return self.compiler.truth(clause.condition, state) >= FIRING_THRESHOLD


class _Judge:
    """One slot's clauses, evidence and question, compiled."""

    def __init__(self, decision: Decision, evaluator: Evaluator) -> None:
        compiler = evaluator.compiler
        self.decision = decision
        clauses = [clause for clause in decision.clauses if not clause.by_match]
        self.clauses, self.compiler = clauses, compiler
        self.trials = {clause: _trial(clause, compiler) for clause in clauses if clause.computed}
        self.by_match = [evaluator.firings_by_match(c, _trial(c, compiler)) for c in decision.clauses if c.by_match]
        self.shortlist = shortlist_of([clause.condition for clause in clauses], compiler)
        self.evidence = bayes.Evidence(decision.hypotheses) if decision.hypotheses else None
        self.truths = list(map(compiler.condition, self.evidence.conditions)) if self.evidence else []
        self.ask_if = None if decision.ask_if is ir.ALWAYS else compiler.condition(decision.ask_if)

    def verdict(self, state: State, cyclic: bool) -> Verdict:
        decision, clauses, truth_of = self.decision, self.clauses, self.compiler.evaluate
        if self.shortlist:
            clauses = [clauses[position] for position in sorted(self.shortlist.positions(state))]
        firings = state.firings[decision.index] = []
        problems_before = len(state.problems)
        for clause in clauses:
            if (certainty := truth_of(clause.condition, state)) < 0:
                if state.faults:
                    state.faults.clear()
            elif trial := self.trials.get(clause):
                firings.append(trial(state, certainty))
            else:
                firings.append(_firing(clause, clause.constant, certainty, certainty >= FIRING_THRESHOLD, state))
        if self.by_match:
            firings += [firing for by_match in self.by_match for firing in by_match(state)]
            firings.sort(key=lambda firing: firing.clause.rank, reverse=True)
        applies = 1.0 if self.ask_if is None else self.ask_if(state)
        belief = None
        if self.evidence:
            belief = state.beliefs[decision.index] = self.evidence.belief([truth(state) for truth in self.truths])
        if state.faults:
            _blame(decision.slot.name, state)
        verdict = decide(decision, firings, state.answers.get(decision.index), belief, applies, cyclic)
        if len(state.problems) > problems_before:
            idle = _outranked_rows(firings, verdict)
            state.problems[problems_before:] = [p for p in state.problems[problems_before:] if p.rule not in idle]
        if verdict.fault:
            culprits = [firing.clause for firing in verdict.firings] or decision.clauses
            state.problems += [Problem(clause.rule.name, verdict.fault) for clause in culprits]
        return verdict


def _outranked_rows(firings: list[Firing], verdict: Verdict) -> set[str]:
    """A row has no problems once a higher rank has spoken, so that one row can guard the formula of the next."""
    top = next((firing.clause.rank for firing in firings if firing.certainty), None)
    is_given = verdict.source in (Source.FACT, Source.ANSWER)
    rows = (firing.clause for firing in firings if firing.clause.rule.row)
    return {clause.rule.name for clause in rows if is_given or (top and top > clause.rank)}


def _trial(clause: Clause, compiler: Compiler) -> Trial:
    valuations = list(map(compiler.valuation, clause.computed))

    def trial(state: State, certainty: float) -> Firing:
        fires, value = certainty >= FIRING_THRESHOLD, clause.constant
        for position, valuation in enumerate(valuations):
            found, least = valuation(state)
            fires &= found is not None
            if position == 0 and clause.constant is None:
                value, certainty = found, min(certainty, least)
        return _firing(clause, value, certainty, fires, state)

    return trial


def _firing(clause: Clause, value: Any, certainty: float, fires: bool, state: State) -> Firing:
    if state.faults:
        _blame(clause.rule.name, state)
    return Firing(clause, value, clause.certainty * certainty) if fires else Firing(clause, None, 0.0)


def _blame(name: str, state: State) -> None:
    state.problems += [Problem(name, fault) for fault in state.faults]
    state.faults.clear()


def _report_late_dissent(decision: Decision, heard: list[Firing], state: State) -> None:
    """Reports rules that fired after a slot of a cycle had settled, and that it could not have ignored."""
    verdict = state.verdicts[decision.index]
    if verdict.value is None or verdict.source in (Source.FACT, Source.ANSWER) or decision.is_total:
        return

    def agrees(value: Any) -> bool:
        is_rough = decision.type is APPROXIMATE
        return math.isclose(value, verdict.value, rel_tol=_ROUND_TRIP_TOLERANCE) if is_rough else value == verdict.value

    counted = {(firing.clause, firing.value) for firing in heard if firing.certainty}
    dissent = [
        firing
        for firing in state.firings[decision.index]
        if firing.certainty
        and (firing.clause, firing.value) not in counted
        and (not verdict.firings or firing.clause.rank >= verdict.firings[0].clause.rank)
        and not agrees(firing.value)
    ]
    if dissent:
        values = [verdict.value, *(firing.value for firing in dissent)]
        state.conflicts.append(_conflict(decision, [*verdict.firings, *dissent], values))


def _conflict(decision: Decision, firings: list[Firing], values: list[Any]) -> Conflict:
    def shown(value: Any) -> str:
        if value is None:
            return f"not {shown(decision.hypotheses[0].value)}"
        member = decision.slot.member
        return show_value(plain(value)) if member is None else f"{'with' if value else 'without'} {member}"

    rules = {firing.clause.rule.name for firing in firings}
    return Conflict(decision.slot.name, tuple(sorted(rules)), tuple(sorted(set(map(shown, values)))))
