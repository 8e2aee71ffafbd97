"""Evidence grouped by the answer that settles it, since `colour = red` and `colour = blue` cannot both hold."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from kbshell import model as m
from kbshell.engine.plan import Decision
from kbshell.engine.questions.outline import LEAST_COST, Outline, Part


def probes_of(outline: Outline, parts: list[Part]) -> Iterator[Sequence[tuple[tuple[int, int], ...]]]:
    """Each probe's outcomes, as pairs of a piece of evidence and its side: 0 for yes and 1 for no."""
    groups: dict[tuple[int | None, int], list[int]] = {}
    for position, part in enumerate(parts):
        slot = outline.sole_slot(part)
        groups.setdefault((slot, position if slot is None else 0), []).append(position)
    for (slot, _), positions in groups.items():
        values = None
        if slot is not None and len(positions) > 1:
            values = _telling_values(outline.plan.decisions[slot], [parts[position].node for position in positions])
        if slot is None or values is None:
            yield from ([((position, 0),), ((position, 1),)] for position in positions)
            continue
        truths = zip(*(outline.truths_given(parts[position], slot, values) for position in positions), strict=True)
        outcomes = (tuple((p, int(t < 0)) for p, t in zip(positions, each, strict=True) if t) for each in truths)
        if found := [outcome for outcome in dict.fromkeys(outcomes) if outcome]:
            yield found


def _telling_values(decision: Decision, conditions: list[m.Condition]) -> Sequence[Any] | None:
    """Values of a slot that between them show every way in which the conditions can fall, if those can be listed."""
    assert decision.attribute
    if decision.kind in (m.Kind.BOOLEAN, m.Kind.CHOICE):
        return (True, False) if decision.kind is m.Kind.BOOLEAN else decision.attribute.values
    nodes = [node for condition in conditions for node in m.walk(condition)]
    if not decision.attribute.kind.numeric or any(isinstance(n, m.Arithmetic | m.Call | m.Negative) for n in nodes):
        return None
    constants: list[Any] = [node.value for node in nodes if isinstance(node, m.Constant)]
    constants += [value for node in nodes if isinstance(node, m.InValues) for value in node.values]
    cuts = sorted({0.0, *constants})
    return [2 * cuts[0] - 1, *cuts, *((low + high) / 2 for low, high in pairwise(cuts)), 2 * cuts[-1] + 1]


def cost_of(outline: Outline, part: Part) -> float:
    attributes = (outline.plan.decisions[slot].attribute for slot in outline.plan.reads(part.node))
    return max(sum({each.name: each.cost for each in attributes if each}.values()), LEAST_COST)
