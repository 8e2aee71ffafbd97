"""How far a total can still move, and the comparisons that are decided wherever it ends."""

from collections.abc import Callable, Iterable
from itertools import pairwise, product
from typing import Any

from kbshell.core import ir
from kbshell.core.numbers import LARGEST, Fault, divide
from kbshell.core.types import APPROXIMATE, INTEGER
from kbshell.engine.reference.state import Bounds, State

Interval = tuple[Any, Any]
# What an attribute or a probability may yet come to. It raises a fault if nobody can say.
Reach = Callable[[ir.Read | ir.Probability], Interval]


def declared(decision: ir.Decision) -> Interval:
    attribute, held = decision.attribute, decision.type.held
    if attribute is None or not decision.type.is_numeric:
        raise Fault
    low, high = attribute.low, attribute.high
    return held(-LARGEST if low is None else low), held(LARGEST if high is None else high)


def reach_in(state: State, decisions: list[ir.Decision]) -> Reach:
    def reach(node: ir.Read | ir.Probability) -> Interval:
        if isinstance(node, ir.Probability):
            raise Fault
        if (value := state.values[node.slot]) is not None:
            return value, value
        return state.bounds[node.slot][:2] if node.slot in state.bounds else declared(decisions[node.slot])

    return reach


def interval(node: ir.Expression, reach: Reach) -> Interval:
    """The least and the most that an expression can come to. Raises a fault if it could have one, or nobody can say."""
    if isinstance(node, ir.Constant):
        return node.value, node.value
    if isinstance(node, ir.Read | ir.Probability):
        return reach(node)
    if not isinstance(node, ir.Call):
        raise Fault
    arguments = [interval(argument, reach) for argument in node.arguments]
    if not node.form.monotone and any(low != high for low, high in arguments):
        raise Fault
    corners = (
        (low,) if low == high else (low, 0, high) if low <= 0 <= high else (low, high) for low, high in arguments
    )
    values = [node.form.scalar(*corner) for corner in product(*corners)]
    return min(values), max(values)


def outcome(test: ir.Test, reach: Reach) -> bool | None:
    """Whether the test holds, if it comes out the same for all that its operands can come to."""
    comparison = test.predicate
    assert isinstance(comparison, ir.Call)
    if not comparison.arguments[0].type.is_numeric:
        return None
    try:
        sides = [interval(argument, reach) for argument in comparison.arguments]
    except Fault:
        return None
    # A comparison can change only at another side's end, so those and a point between each two stand for all.
    marks = sorted({mark for side in sides for end in side for mark in (end if isinstance(end, frozenset) else (end,))})
    if comparison.arguments[0].type is APPROXIMATE:
        marks += [a / 2 + b / 2 for a, b in pairwise(marks)]
    else:
        marks += [divide(a + b, 2) for a, b in pairwise(marks)]
    points = ((low,) if low == high else [mark for mark in marks if low <= mark <= high] for low, high in sides)
    outcomes = {bool(comparison.form.scalar(*point)) for point in product(*points)}
    return outcomes.pop() != test.negated if len(outcomes) == 1 else None


def total_bounds(
    decision: ir.Decision, so_far: Any, pending: Iterable[tuple[ir.Clause, bool]], reach: Reach, certainty: float = 1.0
) -> Bounds | None:
    """`pending` are the clauses that may yet add, each with whether it must. None if some completion could fault."""
    assert decision.fit
    low = high = so_far
    try:
        for clause, must_add in pending:
            least, most = _amount(decision, clause, reach)
            low, high = low + (least if must_add else min(least, 0)), high + (most if must_add else max(most, 0))
            certainty = min(certainty, clause.certainty)
        ends = (decision.fit.scalar(decision.type.held(min(max(end, -LARGEST), LARGEST))) for end in (low, high))
        return Bounds(next(ends), next(ends), certainty)
    except Fault:
        return None


def _amount(decision: ir.Decision, clause: ir.Clause, reach: Reach) -> Interval:
    if clause.by_match:
        raise Fault
    if clause.condition.can_fault or clause.siblings:
        for node in ir.walk(clause.condition, *clause.siblings):
            if isinstance(node, ir.Call) and node.form.can_fault:
                interval(node, reach)
    (amount,) = clause.values
    least, most = interval(amount, reach)
    if decision.type is INTEGER and not amount.type.serves_as(INTEGER) and (least != most or least % 1):
        raise Fault
    return least, most
