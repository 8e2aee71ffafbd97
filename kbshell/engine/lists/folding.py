"""One fold of one case, from the terms of its things, whatever is unknown or in doubt among them."""

from typing import Any

from kbshell.core import ir
from kbshell.core.lists.aggregates import Fold
from kbshell.core.numbers import LARGEST, Fault
from kbshell.core.plan import Plan
from kbshell.engine.lists.things import Thing, certainty_of, record_key
from kbshell.engine.reference import bounds
from kbshell.engine.reference.deciding import total_of
from kbshell.engine.reference.state import FIRING_THRESHOLD, Bounds, State


def reach_of_term(plan: Plan, fold: Fold) -> tuple[int, int]:
    """The least and the most that things of which nothing is known, not even how many, could add to a sum."""

    def declared(node: ir.Read | ir.Probability) -> bounds.Interval:
        return bounds.declared(plan.decisions[node.slot]) if isinstance(node, ir.Read) else (0.0, 1.0)

    try:
        least, most = bounds.interval(plan.decisions[plan.slot(fold.term)].clauses[0].values[0], declared)
    except Fault:
        least, most = -1, 1
    return -LARGEST if least < 0 else 0, LARGEST if most > 0 else 0


class Folding:
    def __init__(self, plan: Plan, slot: int, fold: Fold, filled: set[str]) -> None:
        self._decision, self._function, self._term = plan.decisions[slot], fold.function, plan.slot(fold.term)
        self._lengths = [(plan.slot(listed), listed in filled) for listed in fold.lists]
        self._unseen = reach_of_term(plan, fold) if fold.function == "sum" else (0, 0)
        self._width = len(plan.model.relation[fold.term].columns) if fold.function == "union" else 0

    def settle(self, state: State, container: Thing, pairs: list[Thing] | None = None) -> None:
        things, is_whole = [container], True
        for length, is_filled in self._lengths:
            is_whole = is_whole and (is_filled or all(thing[length] is not None for thing in things))
            things = [member for thing in things for member in thing[~length]]
        slot, things = self._decision.index, things if pairs is None else pairs
        state.bounds.pop(slot, None)
        terms = [(thing[self._term], certainty_of(thing, self._term)) for thing in things]
        state.values[slot], state.certainties[slot] = self.of(terms, is_whole)
        if self._function == "sum" and state.values[slot] is None:
            state.bounds[slot] = self._bounds(things, is_whole)

    def of(self, terms: list[tuple[Any, float]], is_whole: bool) -> tuple[Any, float]:
        """The value and its certainty. The list `is_whole` if its length is known."""
        if self._function in ("any", "all"):
            sign = 1 if self._function == "any" else -1
            truths = [sign * certainty if value else -sign * certainty for value, certainty in terms]
            truth = max([*truths, -1.0 if is_whole else 0.0])
            return (truth * sign > 0, abs(truth)) if truth < 0 or truth >= FIRING_THRESHOLD else (None, 0.0)
        least = min((abs(certainty) for _, certainty in terms), default=1.0) * is_whole
        values = [value for value, _ in terms if value is not None]
        if self._function == "union":
            from kbshell.engine.relations.facts import Facts

            return Facts(self._width, [row for facts in values for row in facts.rows]), least
        if not least:
            return None, 0.0
        if self._function == "sum":
            return total_of(self._decision, values), least
        return ((min if self._function == "min" else max)(values), least) if values else (None, 0.0)

    def _bounds(self, things: list[Thing], is_whole: bool) -> Bounds:
        (low, high), certainty = (0, 0) if is_whole else self._unseen, 1.0
        for thing in things:
            if (value := thing[self._term]) is not None:
                low, high, certainty = low + value, high + value, min(certainty, certainty_of(thing, self._term))
            else:
                least, most, _ = thing.get(record_key(self._term), (None, None))[1] or (-LARGEST, LARGEST, 1)
                low, high = low + least, high + most
            low, high = max(low, -LARGEST), min(high, LARGEST)
        return Bounds(self._decision.type.held(low), self._decision.type.held(high), certainty)
