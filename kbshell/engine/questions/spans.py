"""The least and the greatest truth that a condition can still come to have, and what it hangs on."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING
from weakref import proxy

from kbshell import model as m
from kbshell.engine import arithmetic
from kbshell.engine.conditions import operands
from kbshell.engine.questions.outline import Key, Odds, Part, Shape, slot_of
from kbshell.engine.questions.ranks import Values

if TYPE_CHECKING:
    from kbshell.engine.questions.survey import Survey

Span = tuple[float, float]

_ANYTHING = (-1.0, 1.0)
_MOST_VALUES_TRIED = 32
_MOST_TRIALS_KEPT = 16
_JUNCTION, _NOT, _MATCH = Shape.JUNCTION, Shape.NOT, Shape.MATCH


class Spans(dict[Part, Span]):
    """Each part's span, worked out on first use. A span is never too narrow, though it may be too wide."""

    def __init__(self, survey: Survey) -> None:
        # The survey holds its spans, and a loop of references would leave both to the slow collector.
        self._survey: Survey = proxy(survey)
        self._outline = survey.outline
        self._live_reads: dict[Part, list[Key]] = {}

    def __missing__(self, part: Part) -> Span:
        shape = part.shape
        if shape is _JUNCTION and part.count == len(part.operands):
            low = high = 1.0
            for operand in part.operands:
                least, most = self[operand]
                if least < low:
                    low = least
                if most < high:
                    high = most
                    if most == -1:
                        break
            span = low, high
        elif shape is _JUNCTION:
            lows, highs = zip(*map(self.__getitem__, part.operands), strict=True)
            span = _nth(lows, part.count), _nth(highs, part.count)
        elif shape is _NOT:
            low, high = self[part.operands[0]]
            span = -high, -low
        elif live := self._moving(part) if shape is _MATCH else list(filter(self._survey.is_live, part.reads)):
            self._live_reads[part] = live
            span = self._of_match(part, live) if shape is _MATCH else self._of_test(part, live)
        else:
            span = (self._now(part),) * 2
        self[part] = span
        return span

    def needs(self, part: Part, floor: float, ceiling: float) -> list[Key]:
        """What could move a part's truth within this stretch, in written order."""
        low, high = self[part]
        if low == high or low >= ceiling or high <= floor:
            return []
        if part.reads:
            return self._live_reads[part]
        if part.shape is _NOT:
            return self.needs(part.operands[0], -ceiling, -floor)
        floor, ceiling = floor if floor > low else low, ceiling if ceiling < high else high
        needs = []
        for operand in part.operands:
            low, high = self[operand]
            if low < high and low < ceiling and high > floor:
                needs += self._live_reads[operand] if operand.reads else self.needs(operand, floor, ceiling)
        return needs

    def _now(self, part: Part) -> float:
        state = self._survey.state
        truth = self._outline.truth(part)(state)
        state.faults.clear()
        return truth

    def _moving(self, match: Part) -> list[Key]:
        """The live keys of a match, less those that its plain tests can do without."""
        needed = set(match.core).union(*(self.needs(guard, -1.0, 1.0) for guard in match.operands))
        return [key for key in match.reads if key in needed and self._survey.is_live(key)]

    def _of_match(self, part: Part, live: list[Key]) -> Span:
        """What is sure while attributes are unknown stays so when they are known, unless it tests for just that."""
        survey, decisions = self._survey, self._outline.plan.decisions
        if (sources := self._outline.sources(part)) is not None:
            slots = (*map(slot_of, live), *filter(survey.is_live, sources))
            if not any(decisions[slot].attribute and survey.state.certainties[slot] for slot in slots):
                now = self._now(part)
                if now == -1 or (now == 1 and part.count):
                    return now, now
        return -1.0, min((self[guard][1] for guard in part.operands), default=1.0)

    def _of_test(self, part: Part, live: list[Key]) -> Span:
        survey, outline = self._survey, self._outline
        if len(part.reads) == 1 and isinstance(slot := live[0], int):
            values = survey.live[slot].values
            return _ANYTHING if values is None or len(values) > _MOST_VALUES_TRIED else self._over(part, slot, values)
        slots = list(operands(part.node, outline.plan))
        settled = min((survey.state.certainties[slot] for slot in slots if slot not in live), default=1.0)
        if settled <= 0:
            may_not_apply = any(outline.plan.decisions[slot].ask_if for slot in slots if slot in live)
            return -1.0 if may_not_apply else settled, settled
        return self._of_probabilities(part)

    def _over(self, part: Part, slot: int, values: Values) -> Span:
        assert part.tried is not None
        span = part.tried.get(values)
        if span is None:
            truths = (
                _ANYTHING if self._outline.sole_slot(part) is None else self._outline.truths_given(part, slot, values)
            )
            span = min(truths), max(truths)
            if len(part.tried) < _MOST_TRIALS_KEPT:
                part.tried[values] = span
        return span

    def _of_probabilities(self, part: Part) -> Span:
        """An order between probabilities and constants is settled once it holds alike at all their extremes."""
        node = part.node
        if not isinstance(node, m.Compare) or node.comparator in ("=", "!="):
            return _ANYTHING
        sides = [self._extremes(side) for side in (node.left, node.right)]
        outcomes = {arithmetic.COMPARISONS[node.comparator](left, right) for left, right in product(*sides)}
        return (self._now(part),) * 2 if len(outcomes) == 1 else _ANYTHING

    def _extremes(self, side: m.Expression) -> tuple[m.Scalar, ...]:
        """Nothing, unless the side is a probability or a value that can no longer change."""
        survey, plan = self._survey, self._outline.plan
        if isinstance(side, m.Probability):
            return survey.extremes(Odds(plan.slot(side.attribute), side.value))
        if isinstance(side, m.Ref) and not survey.is_live(slot := plan.slot(side.attribute)):
            return (survey.state.values[slot],)
        return (side.value,) if isinstance(side, m.Constant) else ()


def _nth(truths: tuple[float, ...], count: int) -> float:
    return 1.0 if count < 1 else sorted(truths)[-count] if count <= len(truths) else -1.0
