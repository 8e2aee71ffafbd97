"""Which unanswered inputs keep a goal undecided."""

from collections.abc import Iterator

from kbshell import model as m
from kbshell.engine.conditions import has_variables
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.state import FIRING_THRESHOLD, Source, State


def missing_inputs(evaluator: Evaluator, state: State) -> tuple[str, ...]:
    """The inputs that the goals wait for, in written order."""
    plan = evaluator.plan
    pending = [slot for goal in plan.goals for slot in plan.slots[goal]]
    # A learned rule that is still open may overturn an estimate that a goal rests on.
    pending += [slot for slot in plan.needed if state.certainties[slot] > 0 and state.verdicts[slot].waiting]
    seen = set(pending)
    missing: set[str] = set()
    while pending:
        decision = plan.decisions[pending.pop()]
        verdict = state.verdicts[decision.index]
        nodes = [node for clause in verdict.waiting for node in clause.nodes()]
        if verdict.source in (Source.NOTHING, Source.SILENCED):
            applies = 1.0 if decision.ask_if is None else truth_of(decision.ask_if, evaluator, state)
            if decision.is_input and applies >= 0:
                missing.add(decision.slot.name)
                nodes += [decision.ask_if] if decision.ask_if else []
            if decision.hypotheses and not verdict.firings and not state.beliefs[decision.index].informed:
                nodes += evaluator.evidence(decision).conditions
        fresh = {slot for node in nodes for slot in unknown_slots(node, evaluator, state)} - seen
        seen |= fresh
        pending += fresh
    return tuple(name for name in plan.model.inputs if name in missing)


def unknown_slots(node: m.Node, evaluator: Evaluator, state: State) -> Iterator[int]:
    """The unknown slots on which a node still hangs, in written order: none from a part that is already decided."""
    if isinstance(node, m.Condition):
        truth = truth_of(node, evaluator, state)
        # One match that holds says nothing of the others.
        if truth <= -FIRING_THRESHOLD or (truth >= FIRING_THRESHOLD and not has_variables(node)):
            return
    if isinstance(node, m.And | m.Or | m.Not | m.AtLeast):
        for operand in m.children(node):
            yield from unknown_slots(operand, evaluator, state)
    else:
        yield from (slot for slot in evaluator.plan.reads(node) if state.certainties[slot] == 0)


def truth_of(node: m.Condition, evaluator: Evaluator, state: State) -> float:
    """The certainty of a condition in a finished case."""
    truth = evaluator.compiler.condition(node)(state)
    state.faults.clear()
    return truth
