"""What the choice of question needs to know of a plan, worked out once."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

from kbshell.core import ir
from kbshell.core.ir import Decision
from kbshell.engine.questions.ranks import Claim
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import INAPPLICABLE, UNCONCLUDED, State

# A question that costs nothing still needs a finite worth for its cost.
LEAST_COST = 1e-6

_MOST_TRIALS_KEPT = 16


class Odds(NamedTuple):
    """The probability of one hypothesis, which may still move when its attribute's value no longer can."""

    slot: int
    value: Any


# What a condition can read: a slot's value, or a probability.
Key = int | Odds


def slot_of(key: Key) -> int:
    return key.slot if isinstance(key, Odds) else key


class Lookup(NamedTuple):
    """A condition over relations, which is taken whole.

    Its `guards` are the plain tests joined to it by `and`, and its `core` is what the rest of it reads. `sources` are
    the attributes that it reads through its relations' rules, or None if it can tell that one is unknown.
    """

    guards: tuple[ir.Condition, ...]
    core: tuple[Key, ...]
    sources: frozenset[int] | None


class Outline:
    """`for_every_match` holds the conditions for which one match that holds is not all that is wanted."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.plan = plan = evaluator.plan
        self.step_of = {d.index: position for position, step in enumerate(plan.steps) for d in step.decisions}
        self.claims: list[tuple[Claim, ...]] = [
            tuple((clause.rank, clause.constant, clause.certainty == 1) for clause in decision.clauses)
            for decision in plan.decisions
        ]
        self.for_every_match = {c.condition for d in plan.decisions for c in d.clauses if c.by_match}
        self.likelihoods: dict[int, Any] = {}
        self._keys: dict[ir.Node, tuple[Key, ...]] = {}
        self._lookups: dict[ir.Condition, Lookup | None] = {}
        self._tried: dict[ir.Condition, dict[frozenset[Any], tuple[float, float]]] = {}

    def keys(self, node: ir.Node) -> tuple[Key, ...]:
        """What the node reads, in written order."""
        if node.is_plain:
            return node.reads
        if node not in self._keys:
            own: tuple[Key, ...] = (node.slot,) if isinstance(node, ir.Pattern) else ()
            own = (Odds(node.slot, node.value),) if isinstance(node, ir.Probability) else own
            self._keys[node] = tuple(dict.fromkeys(chain(own, *map(self.keys, node.children))))
        return self._keys[node]

    def lookup(self, node: ir.Condition) -> Lookup | None:
        """None unless the condition is over relations."""
        if node not in self._lookups:
            parts = ir.conjuncts(node.operand if isinstance(node, ir.Match) else node)
            guards = tuple(part for part in parts if not any(isinstance(n, _RELATIONAL) for n in ir.walk(part)))
            core = tuple(dict.fromkeys(key for part in parts if part not in guards for key in self.keys(part)))
            self._lookups[node] = Lookup(guards, core, self._sources(node, core)) if guards != parts else None
        return self._lookups[node]

    def truths_given(self, node: ir.Condition, values: Iterable[Any]) -> list[float]:
        """The truth of a plain condition on one slot: for each value, and for each way of having none."""
        (slot,) = node.reads
        decision: Decision = self.plan.decisions[slot]
        held = [*((value, 1.0) for value in values), (None, 0.0)]
        held += [(None, INAPPLICABLE)] * decision.may_be_inapplicable
        held += [(None, UNCONCLUDED)] * decision.may_be_unconcluded
        truth, state, truths = self.evaluator.compiler.condition(node), State(0, {}), []
        for value, certainty in held:
            state.values, state.certainties = {slot: value}, {slot: certainty}  # type: ignore[assignment]
            truths.append(truth(state))
        return truths

    def extremes_given(self, node: ir.Condition, values: frozenset[Any]) -> tuple[float, float]:
        tried = self._tried.setdefault(node, {})
        if (extremes := tried.get(values)) is None:
            truths = self.truths_given(node, values)
            extremes = min(truths), max(truths)
            if len(tried) < _MOST_TRIALS_KEPT:
                tried[values] = extremes
        return extremes

    def _sources(self, node: ir.Condition, core: tuple[Key, ...]) -> frozenset[int] | None:
        decisions = self.plan.decisions
        slots = [slot for slot in map(slot_of, core) if decisions[slot].attribute is None]
        seen, nodes = set(slots), list[ir.Node]([node])
        for slot in slots:
            nodes += decisions[slot].nodes
            slots += (read for read in decisions[slot].reads if read not in seen and not decisions[read].attribute)
            seen.update(decisions[slot].reads)
        return None if any(map(_sees_unknown, ir.walk(*nodes))) else frozenset(seen.difference(slots))


_RELATIONAL = ir.Pattern | ir.Variable | ir.Aggregate


def _sees_unknown(node: ir.Node) -> bool:
    return isinstance(node, ir.Certainty | ir.Probability) or (
        isinstance(node, ir.Status) and node.known != node.unknown
    )
