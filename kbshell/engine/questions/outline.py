"""What the choice of question needs to know of a plan, worked out once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from kbshell import model as m
from kbshell.engine.conditions import Truth, has_variables, operands
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.plan import Clause, Decision
from kbshell.engine.questions.ranks import Claim
from kbshell.engine.state import INAPPLICABLE, State

if TYPE_CHECKING:
    from kbshell.engine.questions.scales import Scales

# A question that costs nothing still needs a finite worth for its cost.
LEAST_COST = 1e-6


class Odds(NamedTuple):
    """The probability of one hypothesis, which may still move when its attribute's value no longer can."""

    slot: int
    value: m.Scalar


# What a condition can read: a slot's value, or a probability.
Key = int | Odds


def slot_of(key: Key) -> int:
    return key.slot if isinstance(key, Odds) else key


class Shape(Enum):
    TEST = auto()
    NOT = auto()
    JUNCTION = auto()
    MATCH = auto()


@dataclass(eq=False, slots=True)
class Part:
    """A condition; equal tests share one part. A junction holds when `count` of its operands do.

    A match is a condition over relations, which is taken whole: its operands are the plain tests joined to it by `and`,
    its `core` is what the rest of it reads, and its `count` is 1 if one match that holds is all that is wanted of it.
    """

    node: m.Condition
    shape: Shape
    reads: tuple[Key, ...] = ()
    operands: tuple[Part, ...] = ()
    count: int = 0
    core: tuple[Key, ...] = ()
    # The truths that a test of one slot has been found to take, by the values that the slot might have.
    tried: dict[frozenset[Any], tuple[float, float]] | None = None


class Sketch(NamedTuple):
    """A clause's condition, all that its computed values read, and the slots without which they have no value."""

    clause: Clause
    condition: Part | None
    reads: tuple[Key, ...]
    operands: tuple[int, ...]


class Outline:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.plan = plan = evaluator.plan
        self.step_of = {d.index: position for position, step in enumerate(plan.steps) for d in step.decisions}
        self._tests: dict[m.Condition, Part] = {}
        self._parts: dict[int, Part] = {}
        self._sketches: dict[int, tuple[list[Sketch], tuple[Claim, ...]]] = {}
        self._scales: dict[int, Scales] = {}
        self._sources: dict[Part, frozenset[int] | None] = {}
        # All that the goals need is prepared now, so that no later question keeps anyone waiting.
        for slot in plan.needed:
            self.sketches(plan.decisions[slot])
        for test in self._tests.values():
            self.truth(test)

    def part(self, node: m.Condition) -> Part:
        """The part for a whole condition of the model."""
        if id(node) not in self._parts:
            self._parts[id(node)] = self._whole(node)
        return self._parts[id(node)]

    def sketches(self, decision: Decision) -> tuple[list[Sketch], tuple[Claim, ...]]:
        if decision.index not in self._sketches:
            claims = tuple((clause.rank, clause.constant, clause.certainty == 1) for clause in decision.clauses)
            self._sketches[decision.index] = list(map(self._sketch, decision.clauses)), claims
        return self._sketches[decision.index]

    def scales(self, decision: Decision) -> Scales:
        from kbshell.engine.questions.scales import Scales

        if decision.index not in self._scales:
            self._scales[decision.index] = Scales(self, decision)
        return self._scales[decision.index]

    def truth(self, part: Part) -> Truth:
        return self.evaluator.compiler.condition(part.node)

    def truths_given(self, part: Part, slot: int, values: Iterable[Any]) -> list[float]:
        """The truth of a part that reads only one slot: for each value, for none, and where the slot may not apply."""
        held = [*((value, 1.0) for value in values), (None, 0.0)]
        if self.plan.decisions[slot].ask_if is not None:
            held.append((None, INAPPLICABLE))
        truth, state, truths = self.truth(part), State(0, {}), []
        for value, certainty in held:
            state.values, state.certainties = {slot: value}, {slot: certainty}  # type: ignore[assignment]
            truths.append(truth(state))
        return truths

    def sole_slot(self, part: Part) -> int | None:
        """The slot whose value alone gives a part its sign, if there is one."""
        slots = set(self.plan.reads(part.node))
        if len(slots) != 1 or any(
            isinstance(node, m.Certainty | m.Probability | _RELATIONAL) for node in m.walk(part.node)
        ):
            return None
        return slots.pop()

    def sources(self, match: Part) -> frozenset[int] | None:
        """The attributes that a match reads through its relations' rules. None if it can tell that one is unknown."""
        if match not in self._sources:
            decisions = self.plan.decisions
            slots = [slot for slot in map(slot_of, match.core) if decisions[slot].attribute is None]
            seen, nodes = set(slots), list[m.Node]([match.node])
            for slot in slots:
                nodes += (node for clause in decisions[slot].clauses for node in clause.nodes())
                slots += (read for read in decisions[slot].reads if read not in seen and not decisions[read].attribute)
                seen.update(decisions[slot].reads)
            can_tell = any(isinstance(part, _SEES_UNKNOWN) for node in nodes for part in m.walk(node))
            self._sources[match] = None if can_tell else frozenset(seen.difference(slots))
        return self._sources[match]

    def _sketch(self, clause: Clause) -> Sketch:
        condition = clause.rule.condition
        if clause.constant is not None and not clause.siblings:
            return Sketch(clause, None if condition is None else self._whole(condition), (), ())
        computed = [node for node in clause.nodes() if node is not condition]
        part = None if condition is None else self._whole(condition, any(map(has_variables, computed)))
        needed = tuple(slot for node in computed for slot in operands(node, self.plan))
        return Sketch(clause, part, self._keys(computed), needed)

    def _whole(self, node: m.Condition, every_match: bool = False) -> Part:
        if not (self.plan.model.relations and _is_relational(node)):
            return self._plain(node)
        if isinstance(node, m.And | m.Or | m.AtLeast | m.Not) and not any(
            isinstance(part, m.Variable) for part in m.outside_aggregates(node)
        ):
            return _joined(node, self._whole)
        joined = node.operands if isinstance(node, m.And) else (node,)
        guards = tuple(self._plain(operand) for operand in joined if not _is_relational(operand))
        core = self._keys(filter(_is_relational, joined))
        return Part(node, Shape.MATCH, self._keys([node]), guards, int(not every_match), core)

    def _plain(self, node: m.Condition) -> Part:
        if isinstance(node, m.And | m.Or | m.AtLeast | m.Not):
            return _joined(node, self._plain)
        part = self._tests.get(node)
        if part is None:
            part = self._tests[node] = self._test(node)
        return part

    def _test(self, node: m.Condition) -> Part:
        """Some tests are spelt out as junctions, whose parts can be settled one by one."""
        if isinstance(node, m.IsEmpty):
            name = node.attribute
            return self._plain(m.Not(m.Or(tuple(m.Has(name, v) for v in self.plan.model.attribute[name].values))))
        if isinstance(node, m.InRange) and isinstance(node.subject, m.Probability):
            ends = m.Compare(node.subject, ">=", node.low), m.Compare(node.subject, "<=", node.high)
            if isinstance(node.low, m.Constant) and isinstance(node.high, m.Constant):
                return self._plain(m.And(ends))
        return Part(node, Shape.TEST, self._keys([node]), tried={})

    def _keys(self, nodes: Iterable[m.Node]) -> tuple[Key, ...]:
        return tuple(dict.fromkeys(chain.from_iterable(map(self._read, nodes))))

    def _read(self, node: m.Node) -> Iterable[Key]:
        if isinstance(node, m.Probability):
            return [Odds(self.plan.slot(node.attribute), node.value)]
        if isinstance(node, m.Pattern):
            return [self.plan.slot(node.relation), *self._keys(m.children(node))]
        return self._keys(children) if (children := m.children(node)) else self.plan.reads(node)


_SEES_UNKNOWN = m.IsKnown | m.Certainty | m.Probability
_RELATIONAL = m.Pattern | m.Variable | m.Aggregate


def _joined(node: m.And | m.Or | m.AtLeast | m.Not, part_of: Callable[[m.Condition], Part]) -> Part:
    if isinstance(node, m.Not):
        return Part(node, Shape.NOT, (), (part_of(node.operand),))
    count = node.count if isinstance(node, m.AtLeast) else len(node.operands) if isinstance(node, m.And) else 1
    return Part(node, Shape.JUNCTION, (), tuple(map(part_of, node.operands)), count)


def _is_relational(node: m.Node) -> bool:
    return any(isinstance(part, _RELATIONAL) for part in m.walk(node))
