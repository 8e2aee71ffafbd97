"""The order in which a conjunction's parts are tried. It follows the facts, not the order in which they are written."""

from collections.abc import Set

from kbshell.engine.reference.state import State
from kbshell.engine.relations.parts import Choice, Conjunction, Equation, Part, Scan, Solution, replaced

_MOST_OPENINGS_COMPARED = 8
_SHARE_PASSING_A_TEST = 0.5
# Putting a row in an index, against one turn of a loop.
_INDEXING_COST = 2


def next_source(pending: Conjunction, bound: Set[str], state: State) -> Part | None:
    """The part that gives values to more variables at the least cost; None when no part can."""
    for part in pending:
        if isinstance(part, Equation) and solution_of(part, bound):
            return part
    if scans := [part for part in pending if isinstance(part, Scan)]:
        return min(scans, key=lambda scan: (_spread(scan, bound, state), scan.slot))
    return next((part for part in pending if isinstance(part, Choice)), None)


def solution_of(equation: Equation, bound: Set[str]) -> Solution | None:
    return next((way for way in equation.solutions if way.variable not in bound and way.needs <= bound), None)


def join_order(parts: Conjunction, bound: frozenset[str], state: State) -> Conjunction | None:
    """The cheapest of the greedy orders from each opening; None when the parts need more than nested loops."""
    scans = sorted((part for part in parts if isinstance(part, Scan)), key=lambda scan: scan.slot)
    # With values at hand the join runs many times, so an index is worth any price and a scan of everything is not.
    openings = scans if not bound and len(scans) <= _MOST_OPENINGS_COMPARED else []
    orders = [order for opening in (None, *openings) if (order := _greedy(parts, bound, state, opening))]
    return min(orders, key=lambda order: order[0])[1] if orders else None


def _greedy(
    pending: Conjunction, bound: frozenset[str], state: State, opening: Scan | None
) -> tuple[float, Conjunction] | None:
    order: list[Part] = []
    cost, matches = 0.0, 1.0
    while pending:
        if tests := [part for part in pending if part.variables <= bound]:
            order += sorted(tests, key=lambda part: len(part.variables))
            pending = tuple(part for part in pending if not part.variables <= bound)
            cost += matches * len(tests)
            matches *= _SHARE_PASSING_A_TEST ** len(tests)
            continue
        source = next_source(pending, bound, state)
        if isinstance(source, Scan):
            source, opening = opening if opening and opening in pending else source, None
            matches *= _spread(source, bound, state)
            cost += matches + _INDEXING_COST * len(state.values[source.slot].listed) * bool(source.known_columns(bound))
        elif not isinstance(source, Equation):
            return None
        order.append(source)
        pending, bound = replaced(pending, source), bound | source.variables
    return cost, tuple(order)


def _spread(scan: Scan, bound: Set[str], state: State) -> float:
    spread: float = state.values[scan.slot].spread(scan.known_columns(bound))
    return spread
