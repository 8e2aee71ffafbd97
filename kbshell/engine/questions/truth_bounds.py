"""The least and the greatest truth that a condition can still come to have, and what it hangs on."""

from typing import Any, Protocol
from weakref import proxy

from kbshell.core import ir
from kbshell.engine.questions.outline import Key, Lookup, Outline, slot_of
from kbshell.engine.reference import bounds
from kbshell.engine.reference.state import FIRING_THRESHOLD, INAPPLICABLE, State, truth_if_absent

Span = tuple[float, float]

_ANYTHING = (-1.0, 1.0)
_MOST_VALUES_TRIED = 32


class Prospects(Protocol):
    """What the answers still to come can make of the slots."""

    outline: Outline
    state: State

    def is_live(self, key: Key) -> bool: ...

    def values_of(self, slot: int) -> frozenset[Any] | None:
        """Those that a live slot may come to have, if they can be listed."""

    def reach(self, node: ir.Read | ir.Probability) -> bounds.Interval:
        """Of a settled value, a total or a probability. For anything else it raises a fault."""


class TruthBounds(dict[ir.Condition, Span]):
    """Each condition's, worked out on first use. They are never too narrow, though they may be too wide."""

    def __init__(self, prospects: Prospects) -> None:
        # Whoever made these holds them, and a loop of references would leave both to the slow collector.
        self._prospects: Prospects = proxy(prospects)
        self._outline = prospects.outline
        self._state = prospects.state
        self._live_reads: dict[ir.Condition, list[Key]] = {}

    def __missing__(self, node: ir.Condition) -> Span:
        if type(node) is not ir.Junction:
            span = self._of_leaf(node)
        elif node.count == len(node.operands):
            low = high = 1.0
            for operand in node.operands:
                least, most = self[operand]
                if least < low:
                    low = least
                if most < high:
                    high = most
                    if most == -1:
                        break
            span = low, high
        elif not node.operands:
            span = -1, -1
        else:
            lows, highs = zip(*map(self.__getitem__, node.operands), strict=True)
            span = sorted(lows)[-node.count], sorted(highs)[-node.count]
        self[node] = span
        return span

    def needs(self, node: ir.Condition, floor: float, ceiling: float) -> list[Key]:
        """What could move a condition's truth within this stretch, in written order."""
        low, high = self[node]
        if low == high or low >= ceiling or high <= floor:
            return []
        if type(node) is not ir.Junction:
            return self._live_reads[node]
        floor, ceiling = floor if floor > low else low, ceiling if ceiling < high else high
        needs = []
        for operand in node.operands:
            low, high = self[operand]
            if low < high and low < ceiling and high > floor:
                needs += self._live_reads.get(operand) or self.needs(operand, floor, ceiling)
        return needs

    def live_keys(self, node: ir.Node) -> list[Key]:
        """What it reads that may yet change, but for the branches that its choices can no longer take."""
        if not node.has_choice or node.variables or isinstance(node, ir.Pattern | ir.Aggregate):
            return list(filter(self._prospects.is_live, self._outline.keys(node)))
        if not isinstance(node, ir.Choice):
            return [key for child in node.children for key in self.live_keys(child)]
        low, high = self[node.condition]
        branches = [node.then] * (high >= 0) + [node.otherwise] * (low < FIRING_THRESHOLD)
        return [*self.needs(node.condition, -1.0, 1.0), *(key for each in branches for key in self.live_keys(each))]

    def _of_leaf(self, node: ir.Condition) -> Span:
        outline = self._outline
        live, lookup = self.live_keys(node), None
        if live and not node.is_plain and (lookup := outline.lookup(node)):
            needed = set(lookup.core).union(*(self.needs(guard, -1.0, 1.0) for guard in lookup.guards))
            live = [key for key in live if key in needed]
        if not live:
            return (self._now(node),) * 2
        self._live_reads[node] = live
        if lookup:
            return self._of_lookup(node, lookup, live)
        if node.is_plain and len(node.reads) == 1:
            values = self._prospects.values_of(node.reads[0])
            if values is not None and len(values) <= _MOST_VALUES_TRIED:
                return outline.extremes_given(node, values)
        return self._of_test(node, live) if isinstance(node, ir.Test) else _ANYTHING

    def _now(self, node: ir.Condition) -> float:
        return self._outline.evaluator.compiler.truth(node, self._state)

    def _of_lookup(self, node: ir.Condition, lookup: Lookup, live: list[Key]) -> Span:
        """What is sure while attributes are unknown stays so when they are known, unless it tests for just that."""
        decisions = self._outline.plan.decisions
        if lookup.sources is not None:
            slots = (*map(slot_of, live), *filter(self._prospects.is_live, lookup.sources))
            if not any(decisions[slot].attribute and self._state.certainties[slot] for slot in slots):
                now = self._now(node)
                if now == -1 or (now == 1 and node not in self._outline.for_every_match):
                    return now, now
        return -1.0, min((self[guard][1] for guard in lookup.guards), default=1.0)

    def _of_test(self, test: ir.Test, live: list[Key]) -> Span:
        state, operands = self._state, test.predicate.operands
        settled = [state.certainties[slot] for slot in operands if slot not in live and slot not in state.bounds]
        if settled and (least := min(settled)) <= 0:
            truth = truth_if_absent(test.lacking, least)
            decisions = self._outline.plan.decisions
            may_lapse = least != INAPPLICABLE and any(decisions[s].may_be_inapplicable for s in operands if s in live)
            return min(test.lacking.inapplicable, truth) if may_lapse else truth, truth
        if (test.reads_total or not test.is_plain) and bounds.outcome(test, self._prospects.reach) is not None:
            now = self._now(test)
            # A total that is decided early grows more certain as its doubtful rules are ruled out.
            return (now, 1.0 if test.reads_total else now) if now > 0 else (-1.0, now) if now < 0 else _ANYTHING
        return _ANYTHING
