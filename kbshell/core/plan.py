"""A model arranged for running: what decides each slot, and the order in which slots are decided."""

from collections.abc import Iterable
from dataclasses import fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.core import ir, storing
from kbshell.core.ir import Clause, Decision, Step
from kbshell.core.lower import Lowering
from kbshell.core.tables import without_tables
from kbshell.core.types import ANY, APPROXIMATE, BOOLEAN, NUMBER, TYPE_OF
from kbshell.dependencies import Slot, closure, components, goals_of, slot_concluded, slots_of, slots_read

MAX_FACTS = 5_000_000


class _Written(NamedTuple):
    """A clause before it is lowered."""

    rule: m.Rule
    conclusion: m.Conclusion
    siblings: tuple[m.Conclusion, ...]


class Plan:
    """Slots are known by their place in `decisions`. Each of `steps` comes after all that it reads.

    `next_clauses` conclude facts for the following step in time. In its `model`, tables have become rules.
    """

    def __init__(self, model: m.Model, max_facts: int = MAX_FACTS) -> None:
        self.model = model = without_tables(model)
        self.max_facts = max_facts
        self.decisions: list[Decision] = []
        self.index: dict[Slot, int] = {}
        self.slots: dict[str, tuple[int, ...]] = {}
        self._declare()
        self._lowering = Lowering(model, self.decisions, self.index)
        self._reads: dict[int, tuple[int, ...]] = {}
        self._written: list[list[_Written]] = [[] for _ in self.decisions]
        self._hypotheses: dict[str, list[m.Hypothesis]] = {}
        for_next_step = self._gather()
        self.steps = self._order()
        if self._release_siblings():
            self.steps = self._order()
        for step in self.steps:
            self._lower_step(step)
        self.next_clauses = [self._lowering.clause(*written) for written in for_next_step]
        self._expected = {id(node): self._lowering.whole_condition(node) for node in _expectations(model)}
        del self._reads, self._written, self._hypotheses, self._lowering

    def __reduce__(self) -> tuple[type["Plan"], tuple[m.Model, int]]:
        return Plan, (self.model, self.max_facts)

    @cached_property
    def goals(self) -> tuple[str, ...]:
        return goals_of(self.model)

    @cached_property
    def is_relational(self) -> bool:
        if self.model.relations or any(node.variables for node in self._expected.values()):
            return True
        return any(node.variables for decision in self.decisions for node in decision.nodes)

    @cached_property
    def input_slots(self) -> frozenset[int]:
        return frozenset(slot for name in self.model.inputs for slot in self.slots[name])

    @cached_property
    def goal_slots(self) -> tuple[int, ...]:
        return tuple(slot for goal in self.goals for slot in self.slots[goal])

    @cached_property
    def readers(self) -> list[list[int]]:
        readers: list[list[int]] = [[] for _ in self.decisions]
        for decision in self.decisions:
            for read in decision.reads:
                readers[read].append(decision.index)
        return readers

    @cached_property
    def levels(self) -> list[list[Step]]:
        """The steps in groups, each of which reads only earlier groups."""
        depths: dict[int, int] = {}
        levels: list[list[Step]] = []
        for step in self.steps:
            depth = 1 + max((depths.get(read, -1) for d in step.decisions for read in d.reads), default=-1)
            depths.update((decision.index, depth) for decision in step.decisions)
            levels += [[]] if depth == len(levels) else []
            levels[depth].append(step)
        return levels

    @cached_property
    def needed(self) -> set[int]:
        """The slots of the goals, and all that those depend on."""
        return self.ancestry(self.goal_slots)

    def ancestry(self, slots: Iterable[int]) -> set[int]:
        """These slots, and all that they depend on."""
        return closure(slots, lambda slot: self.decisions[slot].reads)

    def descendants(self, slots: Iterable[int]) -> set[int]:
        """These slots, and all that depend on them."""
        return closure(slots, self.readers.__getitem__)

    def slot(self, name: str, member: str | None = None) -> int:
        return self.index[Slot(name, member)]

    def quoted_by(self, template: m.Template) -> list[int]:
        return [self.index[slot] for slot in slots_read(template, self.model)]

    def expectation(self, expectation: m.Expectation) -> ir.Condition:
        """That of one of the model's own tests."""
        return self._expected[id(expectation.condition)]

    def held(self, slot: int, value: m.Value | None) -> Any:
        """What an attribute's value says of one of its slots, as the engine holds it."""
        decision = self.decisions[slot]
        if isinstance(value, frozenset):
            return decision.slot.member in value
        return None if value is None else decision.type.held(value)

    def _declare(self) -> None:
        model = self.model
        for attribute in model.attributes:
            for slot in slots_of(attribute):
                self._add(slot, attribute).is_input = attribute.name in model.inputs
        filled = model.concluded.union(fact.relation for fact in model.rows)
        for relation in model.relations:
            self._add(Slot(relation.name), None).needs_rows = relation.source is None and relation.name not in filled

    def _add(self, slot: Slot, attribute: m.Attribute | None) -> Decision:
        decision = Decision(len(self.decisions), slot, attribute, TYPE_OF[attribute.kind] if attribute else ANY)
        self.decisions.append(decision)
        self.index[slot] = decision.index
        self.slots[slot.name] = (*self.slots.get(slot.name, ()), decision.index)
        return decision

    def _gather(self) -> list[_Written]:
        for_next_step = []
        for rule in self.model.rules:
            several = rule.conclusions if len(rule.conclusions) > 1 else ()
            formulas = [each for each in several if isinstance(each, m.Assign | m.Add) and _is_formula(each)]
            for conclusion in rule.conclusions:
                written = _Written(rule, conclusion, tuple([other for other in formulas if other is not conclusion]))
                if m.is_for_next_step(conclusion):
                    for_next_step.append(written)
                else:
                    self._written[self.index[slot_concluded(conclusion)]].append(written)
        for hypothesis in self.model.hypotheses:
            self._hypotheses.setdefault(hypothesis.attribute, []).append(hypothesis)
        return for_next_step

    def _order(self) -> list[Step]:
        for decision in self.decisions:
            reads: list[int] = []
            for rule, conclusion, siblings in self._written[decision.index]:
                reads += () if rule.condition is None else self._read_by(rule.condition)
                for each in (conclusion, *siblings):
                    for node in m.computed(each):
                        reads += self._read_by(node)
            for hypothesis in self._hypotheses.get(decision.slot.name, ()):
                reads += chain.from_iterable(self._read_by(triple.evidence) for triple in hypothesis.triples)
            if decision.attribute and decision.attribute.ask_if:
                reads += self._read_by(decision.attribute.ask_if)
            if decision.attribute and decision.attribute.copy_of:
                reads.append(self.slot(decision.attribute.copy_of, decision.slot.member))
            decision.reads = tuple(dict.fromkeys(reads))
        graph = {decision.index: decision.reads for decision in self.decisions}
        return [
            Step(tuple(self.decisions[i] for i in sorted(indexes)), len(indexes) > 1 or indexes[0] in graph[indexes[0]])
            for indexes in components(graph)
        ]

    def _read_by(self, node: m.Node) -> Iterable[int]:
        if (reads := self._reads.get(id(node))) is None:
            if isinstance(node, m.And):
                return chain.from_iterable(map(self._read_by, node.operands))
            reads = self._reads[id(node)] = tuple(self.index[slot] for slot in slots_read(node, self.model))
        return reads

    def _release_siblings(self) -> bool:
        """In `then a = 1, b = a + 1`, a must not wait for b's value, or neither would ever be concluded."""
        released = False
        for step in (step for step in self.steps if step.cyclic):
            cycle = {decision.index for decision in step.decisions}
            for clauses in map(self._written.__getitem__, cycle):
                for position, written in enumerate(clauses):
                    kept = tuple(s for s in written.siblings if cycle.isdisjoint(self._read_by(m.computed(s)[0])))
                    released |= len(kept) < len(written.siblings)
                    clauses[position] = written._replace(siblings=kept)
        return released

    def _lower_step(self, step: Step) -> None:
        """An attribute is approximate if any of its formulas is, which in a cycle may make others so."""
        first = step.decisions[0]
        if first.attribute and first.attribute.copy_of:
            self._mirror(first)
            return
        is_stable = False
        while not is_stable:
            types = [decision.type for decision in step.decisions]
            lowering = self._lowering
            if step.cyclic:
                cycle = frozenset(decision.index for decision in step.decisions)
                lowering = Lowering(self.model, self.decisions, self.index, cycle)
            for decision in step.decisions:
                self._lower_clauses(decision, lowering)
                self._lower_attribute(decision, lowering)
            is_stable = not step.cyclic or types == [decision.type for decision in step.decisions]

    def _mirror(self, copy: Decision) -> None:
        """Tests must make of a copy what they would make of its source. Only a list's own runner fills one."""
        source = self.decisions[copy.reads[0]]
        source.lack_is_tested, source.bounds_are_tested = source.may_be_unconcluded, source.is_total
        for name in (
            each.name for each in fields(Decision) if each.name not in ("index", "slot", "attribute", "reads")
        ):
            setattr(copy, name, getattr(source, name))

    def _lower_clauses(self, decision: Decision, lowering: Lowering) -> None:
        clauses = [lowering.clause(*written) for written in self._written[decision.index]]
        is_rounded = decision.attribute is not None and decision.attribute.places is not None
        if (
            decision.type is NUMBER
            and not is_rounded
            and any(clause.values[0].type is APPROXIMATE for clause in clauses)
        ):
            decision.type = APPROXIMATE
        if decision.type.is_numeric:
            clauses = [_with_value(clause, lowering.converted(clause.values[0], decision.type)) for clause in clauses]
        decision.clauses = sorted(clauses, key=lambda clause: clause.rank, reverse=True)

    def _lower_attribute(self, decision: Decision, lowering: Lowering) -> None:
        slot, attribute = decision.index, decision.attribute
        if attribute is None:
            return
        is_concluded_set = attribute.kind is m.Kind.MANY and not decision.is_input
        default = frozenset[str]() if attribute.default is None and is_concluded_set else attribute.default
        given = self.model.fact.get(attribute.name), default, attribute.otherwise
        decision.fact, decision.default, decision.otherwise = (self.held(slot, value) for value in given)
        decision.ask_if = lowering.whole_condition(attribute.ask_if)
        if decision.clauses and isinstance(decision.clauses[0].conclusion, m.Add):
            is_whole = all(clause.values[0].type.serves_as(decision.type) for clause in decision.clauses)
            decision.fit = storing.number_fit(attribute, decision.type if is_whole else NUMBER)
            for read in map(self.decisions.__getitem__, decision.reads):
                read.bounds_are_tested |= read.is_total
        decision.hypotheses = [
            ir.Hypothesis(
                self.held(slot, each.value),
                each.prior,
                tuple((lowering.whole_condition(triple.evidence, as_evidence=True), triple) for triple in each.triples),
            )
            for each in self._hypotheses.get(attribute.name, ())
        ]
        if len(decision.hypotheses) == 1:
            # A lone hypothesis competes with its own denial, which it beats once it is more probable than not.
            denial = not decision.hypotheses[0].value if decision.type is BOOLEAN else None
            decision.hypotheses.append(ir.Hypothesis(denial, 0.5, is_written=False))


def _with_value(clause: Clause, value: ir.Expression) -> Clause:
    if value is clause.values[0]:
        return clause
    return replace(clause, values=(value,), constant=value.value if isinstance(value, ir.Constant) else None)


def _is_formula(conclusion: m.Assign | m.Add) -> bool:
    return not isinstance(conclusion.expression, m.Constant)


def _expectations(model: m.Model) -> Iterable[m.Condition]:
    return (expectation.condition for test in model.tests for expectation in test.expectations)
