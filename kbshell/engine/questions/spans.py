"""The least and the greatest truth that a condition can still come to have, and what it hangs on."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

from kbshell import model as m
from kbshell.engine import arithmetic
from kbshell.engine.conditions import operands
from kbshell.engine.questions.outline import Key, Odds, Part, Shape

if TYPE_CHECKING:
    from kbshell.engine.questions.survey import Survey

Span = tuple[float, float]

_ANYTHING = (-1.0, 1.0)
_MOST_VALUES_TRIED = 32


class Spans(dict[Part, Span]):
    """Each part's span, worked out on first use. A span is never too narrow, though it may be too wide."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._outline = survey.outline
        self._live_reads: dict[Part, list[Key]] = {}

    def __missing__(self, part: Part) -> Span:
        if part.shape is Shape.JUNCTION:
            lows, highs = zip(*map(self.__getitem__, part.operands), strict=True)
            count = part.count
            span = (min(lows), min(highs)) if count == len(lows) else (_nth(lows, count), _nth(highs, count))
        elif part.shape is Shape.NOT:
            low, high = self[part.operands[0]]
            span = -high, -low
        else:
            live = self._live_reads[part] = [key for key in part.reads if self._survey.is_live(key)]
            if not live:
                span = (self._now(part),) * 2
            else:
                span = self._of_match(part) if part.shape is Shape.MATCH else self._of_test(part, live)
        self[part] = span
        return span

    def needs(self, part: Part, floor: float, ceiling: float) -> list[Key]:
        """What could move a part's truth within this stretch, in written order."""
        low, high = self[part]
        if low == high or low >= ceiling or high <= floor:
            return []
        if part.reads:
            return self._live_reads[part]
        if part.shape is Shape.NOT:
            return self.needs(part.operands[0], -ceiling, -floor)
        floor, ceiling = floor if floor > low else low, ceiling if ceiling < high else high
        return [key for operand in part.operands for key in self.needs(operand, floor, ceiling)]

    def _now(self, part: Part) -> float:
        state = self._survey.state
        truth = self._outline.truth(part)(state)
        state.faults.clear()
        return truth

    def _of_match(self, part: Part) -> Span:
        return -1.0, min((self[guard][1] for guard in part.operands), default=1.0)

    def _of_test(self, part: Part, live: list[Key]) -> Span:
        survey, outline = self._survey, self._outline
        if len(part.reads) == 1 and isinstance(slot := live[0], int):
            values = survey.live[slot].values
            if values is None or len(values) > _MOST_VALUES_TRIED or outline.sole_slot(part) is None:
                return _ANYTHING
            truths = outline.truths_given(part, slot, values)
            return min(truths), max(truths)
        slots = list(operands(part.node, outline.plan))
        settled = min((survey.state.certainties[slot] for slot in slots if slot not in live), default=1.0)
        if settled <= 0:
            may_not_apply = any(outline.plan.decisions[slot].ask_if for slot in slots if slot in live)
            return -1.0 if may_not_apply else settled, settled
        return self._of_probabilities(part)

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
