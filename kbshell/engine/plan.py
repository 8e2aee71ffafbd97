"""A model arranged for running: what decides each slot, and the order in which slots are decided."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from kbshell import model as m
from kbshell.collector import collector_paused
from kbshell.dependencies import Slot, components, goals_of, slot_concluded, slots_of, slots_read

if TYPE_CHECKING:
    from kbshell.engine.relations.runtime import Relations

MAX_FACTS = 5_000_000


@dataclass(eq=False, slots=True)
class Clause:
    """One conclusion of one rule.

    The greater `rank` decides first. `constant` is None for a computed value. `siblings` are the rule's other
    conclusions whose values must be known before this one holds.
    """

    rule: m.Rule
    conclusion: m.Conclusion
    rank: tuple[bool, int]
    constant: m.Scalar | None
    certainty: float
    siblings: tuple[m.Conclusion, ...] = ()

    @property
    def written(self) -> bool:
        return self.rank[0]

    def nodes(self) -> list[m.Node]:
        """The condition and the expressions that the clause needs, in written order."""
        nodes: list[m.Node] = [] if self.rule.condition is None else [self.rule.condition]
        if self.constant is None:
            nodes += m.computed(self.conclusion)
        for sibling in self.siblings:
            nodes += m.computed(sibling)
        return nodes


@dataclass(eq=False, slots=True)
class Decision:
    """All that can decide one slot. A relation's has no attribute. Clauses are in falling rank, then as written."""

    index: int
    slot: Slot
    attribute: m.Attribute | None
    is_input: bool = False
    fact: m.Scalar | None = None
    default: m.Scalar | None = None
    clauses: list[Clause] = field(default_factory=list)
    hypotheses: list[m.Hypothesis] = field(default_factory=list)
    reads: tuple[int, ...] = ()

    @property
    def is_total(self) -> bool:
        return bool(self.clauses) and isinstance(self.clauses[0].conclusion, m.Add)

    @property
    def ask_if(self) -> m.Condition | None:
        return self.attribute.ask_if if self.attribute else None

    @property
    def kind(self) -> m.Kind | None:
        """What the slot holds: one value of a `many of` is a boolean, and a relation has no kind."""
        if self.attribute is None:
            return None
        return self.attribute.kind if self.slot.member is None else m.Kind.BOOLEAN


class Step(NamedTuple):
    """One decision, or the decisions of a cycle."""

    decisions: tuple[Decision, ...]
    cyclic: bool


class Plan:
    """Slots are known by their place in `decisions`. Each of `steps` comes after all that it reads."""

    @collector_paused()
    def __init__(self, model: m.Model, max_facts: int = MAX_FACTS) -> None:
        self.model = model
        self.max_facts = max_facts
        self.decisions: list[Decision] = []
        self.index: dict[Slot, int] = {}
        self.slots: dict[str, tuple[int, ...]] = {}
        self._reads: dict[int, tuple[m.Node, tuple[int, ...]]] = {}
        self._declare()
        self._gather()
        self.steps = self._order()
        if self._release_siblings():
            self.steps = self._order()

    def __reduce__(self) -> tuple[type["Plan"], tuple[m.Model, int]]:
        return Plan, (self.model, self.max_facts)

    @cached_property
    def relations(self) -> "Relations":
        from kbshell.engine.relations.runtime import Relations

        return Relations(self)

    @cached_property
    def goals(self) -> tuple[str, ...]:
        return goals_of(self.model)

    @cached_property
    def input_slots(self) -> frozenset[int]:
        return frozenset(decision.index for decision in self.decisions if decision.is_input)

    @cached_property
    def has_learned_rules(self) -> bool:
        return any(rule.learned for rule in self.model.rules)

    @cached_property
    def readers(self) -> list[list[int]]:
        readers: list[list[int]] = [[] for _ in self.decisions]
        for decision in self.decisions:
            for read in decision.reads:
                readers[read].append(decision.index)
        return readers

    @cached_property
    def needed(self) -> set[int]:
        """The slots of the goals, and all that those depend on."""
        return self.ancestry(index for goal in self.goals for index in self.slots[goal])

    def ancestry(self, slots: Iterable[int]) -> set[int]:
        """These slots, and all that they depend on."""
        found = set(slots)
        pending = list(found)
        while pending:
            fresh = set(self.decisions[pending.pop()].reads) - found
            found |= fresh
            pending += fresh
        return found

    def slot(self, name: str, member: str | None = None) -> int:
        return self.index[Slot(name, member)]

    def reads(self, node: m.Node) -> tuple[int, ...]:
        """The slots that a node of the model reads, in written order and with repeats."""
        # Keyed by identity because hashing a tree costs as much as walking it; the entry keeps the node alive.
        if known := self._reads.get(id(node)):
            return known[1]
        if isinstance(node, m.And | m.Or):
            return tuple(chain.from_iterable(map(self.reads, node.operands)))
        reads = tuple(self.index[slot] for slot in slots_read(node, self.model))
        self._reads[id(node)] = node, reads
        return reads

    def _declare(self) -> None:
        for attribute in self.model.attributes:
            is_input = attribute.name in self.model.inputs
            default = attribute.default
            if default is None and attribute.kind is m.Kind.MANY and not is_input:
                default = frozenset()
            for slot in slots_of(attribute):
                fact = share_of(slot, self.model.fact.get(attribute.name))
                self._add(Decision(len(self.decisions), slot, attribute, is_input, fact, share_of(slot, default)))
        for relation in self.model.relations:
            self._add(Decision(len(self.decisions), Slot(relation.name), None))

    def _add(self, decision: Decision) -> None:
        self.decisions.append(decision)
        self.index[decision.slot] = decision.index
        self.slots[decision.slot.name] = (*self.slots.get(decision.slot.name, ()), decision.index)

    def _gather(self) -> None:
        for rule in self.model.rules:
            for conclusion in rule.conclusions:
                if not m.is_for_next_step(conclusion):
                    self.decisions[self.index[slot_concluded(conclusion)]].clauses.append(clause_of(rule, conclusion))
        for hypothesis in self.model.hypotheses:
            self.decisions[self.slot(hypothesis.attribute)].hypotheses.append(hypothesis)
        for decision in self.decisions:
            decision.clauses.sort(key=lambda clause: clause.rank, reverse=True)

    def _order(self) -> list[Step]:
        for decision in self.decisions:
            nodes = [node for clause in decision.clauses for node in clause.nodes()]
            nodes += [triple.evidence for hypothesis in decision.hypotheses for triple in hypothesis.triples]
            if decision.ask_if is not None:
                nodes.append(decision.ask_if)
            decision.reads = tuple(dict.fromkeys(chain.from_iterable(map(self.reads, nodes))))
        graph = {decision.index: decision.reads for decision in self.decisions}
        return [
            Step(tuple(self.decisions[i] for i in sorted(indexes)), len(indexes) > 1 or indexes[0] in graph[indexes[0]])
            for indexes in components(graph)
        ]

    def _release_siblings(self) -> bool:
        """In `then a = 1, b = a + 1`, a must not wait for b's value, or neither would ever be concluded."""
        released = False
        for step in self.steps:
            if not step.cyclic:
                continue
            cycle = {decision.index for decision in step.decisions}
            for clause in (clause for decision in step.decisions for clause in decision.clauses):
                kept = tuple(
                    sibling
                    for sibling in clause.siblings
                    if all(cycle.isdisjoint(self.reads(expression)) for expression in m.computed(sibling))
                )
                released |= len(kept) < len(clause.siblings)
                clause.siblings = kept
        return released


def share_of(slot: Slot, value: m.Value | None) -> m.Scalar | None:
    """What an attribute's value says of one of its slots."""
    return slot.member in value if isinstance(value, frozenset) else value


def clause_of(rule: m.Rule, conclusion: m.Conclusion) -> Clause:
    siblings: tuple[m.Conclusion, ...] = ()
    if len(rule.conclusions) > 1:
        siblings = tuple(
            other
            for other in rule.conclusions
            if other is not conclusion and not isinstance(other, m.Derive) and _constant(other) is None
        )
    certainty = 1.0 if isinstance(conclusion, m.Derive) else conclusion.certainty
    return Clause(rule, conclusion, (rule.learned is None, rule.priority), _constant(conclusion), certainty, siblings)


def _constant(conclusion: m.Conclusion) -> m.Scalar | None:
    if isinstance(conclusion, m.Member):
        return conclusion.present
    if isinstance(conclusion, m.Derive) or not isinstance(conclusion.expression, m.Constant):
        return None
    return conclusion.expression.value
