"""Explanations of facts, and of conditions with patterns or variables. A method that gives a `Draft` is a task."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from heapq import nlargest, nsmallest
from itertools import islice
from typing import TYPE_CHECKING, Any

from kbshell import model as m
from kbshell.engine.arithmetic import same_value
from kbshell.engine.conditions import value_of
from kbshell.engine.explain.steps import Draft, Step, Task, note
from kbshell.engine.explain.wording import count_of_facts, rule_step, truth_word
from kbshell.engine.plan import Clause
from kbshell.engine.relations.bound import Bindings, under
from kbshell.engine.relations.matching import Match
from kbshell.engine.relations.parts import Scan, is_stand_in, variables_in
from kbshell.engine.relations.proofs import Miss, Prover, head_bindings
from kbshell.engine.relations.stepping import next_clauses
from kbshell.engine.state import FIRING_THRESHOLD, Answers
from kbshell.values import show_value

if TYPE_CHECKING:
    from kbshell.engine.explain.explainer import Explainer

_MOST_SHOWN = 5
_DEEPEST_WHY_NOT = 2

# Bindings as a task's argument, which must be hashable.
_Pairs = tuple[tuple[str, Any], ...]


class FactExplainer:
    def __init__(self, explainer: "Explainer") -> None:
        self._explainer = explainer
        self._plan = explainer.plan
        self._record = explainer.record
        self._prover = Prover(self._plan, self._record)
        self._step_before: FactExplainer | None = None

    def relation(self, slot: int) -> Draft:
        """The proofs of a relation's first facts, and the rules that keep it incomplete."""
        name, rows = self._name(slot), self._record.values[slot].rows
        supports: list[Task] = [(self.fact, slot, row) for row in nsmallest(_MOST_SHOWN, rows)]
        supports += [(note, f"and {len(rows) - _MOST_SHOWN:,} more")] * (len(rows) > _MOST_SHOWN)
        text = f"{name} has {count_of_facts(len(rows))}"
        if not self._record.certainties[slot]:
            text, supports = f"{text} so far", [*supports, (self.gap, slot)]
        elif not rows:
            supports = [(self.failure, clause, (), 0) for clause in self._plan.decisions[slot].clauses]
        certainty = self._record.certainties[slot]
        status = "complete" if certainty else "incomplete"
        return Step("value", text, status, name, value_of(name, self._plan, self._record), certainty), supports

    def gap(self, slot: int) -> Draft:
        step = Step("value", f"{self._name(slot)} is incomplete while a rule is open", "incomplete", self._name(slot))
        return step, [(self._waiting, clause) for clause in self._record.verdicts[slot].waiting]

    def proof(self, name: str, row: m.Row) -> Draft:
        """How a fact holds, or else why it does not."""
        slot, row = self._plan.slot(name), self._prover.as_held(name, row)
        return self.fact(slot, row) if row in self._record.values[slot].members else self.absence(name, row, 0)

    def fact(self, slot: int, row: m.Row) -> Draft:
        name, relations = self._name(slot), self._plan.relations
        step = Step("fact", self._spelt(name, row), "rules", name, row, 1.0)
        if not self._prover.is_given((slot, row)):
            return step, [(self._inference, slot, row)]
        if (start := relations.start(slot, self._record.answers)).step:
            step = replace(step, text=f"{step.text}, concluded in step {start.step - 1}")
            return step, [(self._earlier(start.before).handover, name, row)] if start.before else []
        if row in relations.written[slot].facts.members:
            return replace(step, text=f"{step.text}, a fact", status="fact"), ()
        return replace(step, text=f"{step.text}, given", status="answer"), ()

    def handover(self, name: str, row: m.Row) -> Draft:
        """The `next` rule that gave the following step a fact."""
        clauses = self._next_clauses(name, row)
        clause, match = next((c, match) for c in clauses for match in self._prover.matches_giving(c, row))
        return self._derivation(clause, match, row)

    def absence(self, name: str, row: m.Row, depth: int) -> Draft:
        slot, row = self._plan.slot(name), self._prover.as_held(name, row)
        if row in self._record.values[slot].members:
            step = Step("why not", f"It is so: {self._spelt(name, row)}", "holds", name, row)
            return step, [(self.fact, slot, row)]
        clauses = [clause for clause in self._plan.decisions[slot].clauses if head_bindings(clause, row) is not None]
        supports: list[Task] = [(self.failure, clause, row, depth) for clause in clauses]
        if (start := self._plan.relations.start(slot, self._record.answers)).before:
            earlier = self._earlier(start.before)
            supports += [(earlier.failure, clause, row, depth) for clause in self._next_clauses(name, row)]
        elif start.step:
            supports.append((note, f"step {start.step - 1} did not conclude it"))
        step = Step("why not", f"Why not {self._spelt(name, row)}", "does not hold", name, row)
        return step, supports or [(note, "it is not given, and no rule concludes it")]

    def failure(self, clause: Clause, row: m.Row, depth: int) -> Draft:
        """What stopped a rule from giving this row, or without one, from giving anything."""
        parts = [] if clause.rule.condition is None else [clause.rule.condition]
        cells = ((t, cell) for t, cell in zip(m.computed(clause.conclusion), row, strict=False) if cell is not None)
        parts += [
            m.Compare(t, "=", m.Constant(cell)) for t, cell in cells if not isinstance(t, m.Variable | m.Constant)
        ]
        misses = self._prover.misses(m.all_of(parts), (row and head_bindings(clause, row)) or {})
        is_open = any(self._truth(miss.part.node, miss.match.bindings) >= 0 for miss in misses)
        status = "open" if is_open else "ruled out"
        return self._rule_step(clause, status), [self._stoppage(miss, depth) for miss in misses]

    def rule(self, slot: int, clause: Clause) -> Draft:
        """A rule with variables that concludes an attribute: a match for each value that it gives."""
        firings = [firing for firing in self._record.firings[slot] if firing.clause is clause]
        fired = sorted(firing.value for firing in firings if firing.certainty)
        if not firings:
            return self.failure(clause, (), 0)
        if not fired or (len(fired) < len(firings) and clause in self._record.verdicts[slot].waiting):
            return self._waiting(clause)
        computed = () if clause.constant is not None else m.computed(clause.conclusion)
        supports: list[Task] = []
        for value in fired[:_MOST_SHOWN]:
            matches = self._prover.matches(clause.rule.condition, computed, {})
            giving = (match for cells, match in matches if all(c is not None and same_value(c, value) for c in cells))
            supports += [task for match in islice(giving, 1) for task in self._supports(match, computed)]
        step = self._rule_step(clause, "fired")
        gives = f", which is {' and '.join(map(show_value, fired[:_MOST_SHOWN]))}" if computed else ""
        more = f" and {len(fired) - _MOST_SHOWN:,} more" if len(fired) > _MOST_SHOWN else ""
        certainty = max(firing.certainty for firing in firings)
        return replace(step, text=step.text + gives + more, value=fired[0], certainty=certainty), supports

    def grounds(self, condition: m.Condition) -> list[Task]:
        """What a match of the condition rests on, or else what stopped the nearest."""
        for _, match in self._prover.matches(condition, (), {}):
            return self._supports(match, ())
        return [self._stoppage(miss, 0) for miss in self._prover.misses(condition, {})]

    def readings(self, node: m.Node, bindings: Bindings) -> list[Task]:
        """The facts, aggregates and attributes that a test or an expression reads."""
        if isinstance(node, m.Aggregate):
            shared = variables_in(node).intersection(bindings)
            return [(self._aggregate, node, tuple((name, bindings[name]) for name in sorted(shared)))]
        children = m.children(node)
        tasks = [task for child in children for task in self.readings(child, bindings)]
        if not isinstance(node, m.Pattern):
            return tasks if children else self._explainer.readings(node)
        slot = self._plan.slot(node.relation)
        for _, match in self._prover.matches(node, (), bindings):
            return self._supports(match, ())
        return tasks if self._record.certainties[slot] else [*tasks, (self.gap, slot)]

    def _inference(self, slot: int, row: m.Row) -> Draft:
        clause, match, _ = self._prover.shortest((slot, row))
        return self._derivation(clause, match, row)

    def _earlier(self, answers: Answers) -> "FactExplainer":
        if self._step_before is None:
            evaluator = self._explainer.evaluator
            self._step_before = type(self._explainer)(
                evaluator, evaluator.evaluate(answers), self._explainer.phrase
            ).facts
        return self._step_before

    def _next_clauses(self, name: str, row: m.Row) -> list[Clause]:
        concluding = (clause for clause in next_clauses(self._plan.model) if m.target(clause.conclusion) == name)
        return [clause for clause in concluding if head_bindings(clause, row) is not None]

    def _derivation(self, clause: Clause, match: Match, row: m.Row) -> Draft:
        step = replace(self._rule_step(clause, "fired"), value=row, certainty=1.0)
        return step, self._supports(match, m.computed(clause.conclusion))

    def _supports(self, match: Match, computed: tuple[m.Expression, ...]) -> list[Task]:
        tasks: list[Task] = []
        for part in sorted(match.met, key=lambda part: part.position):
            if isinstance(part, Scan):
                tasks.append((self.fact, *self._prover.premise(part, match)))
            else:
                tasks += self._reasons(part.node, match.bindings)
        return tasks + [task for node in computed for task in self.readings(node, match.bindings)]

    def _reasons(self, test: m.Condition, bindings: Bindings) -> list[Task]:
        """What makes a test hold: of an `or`, only its best branch."""
        if isinstance(test, m.And | m.Or | m.AtLeast):
            needed = test.count if isinstance(test, m.AtLeast) else 1 if isinstance(test, m.Or) else len(test.operands)
            best = nlargest(needed, test.operands, key=lambda operand: self._truth(operand, bindings))
            return [task for operand in best for task in self._reasons(operand, bindings)]
        if isinstance(test, m.Not) and any(isinstance(part, m.Pattern) for part in m.outside_aggregates(test)):
            return [(self._condition, test, tuple(bindings.items()), _DEEPEST_WHY_NOT)]
        return self.readings(test, bindings)

    def _stoppage(self, miss: Miss, depth: int) -> Task:
        met = [self._prover.premise(part, miss.match) for part in miss.match.met if isinstance(part, Scan)]
        so_far = " and ".join(self._spelt(self._name(slot), row) for slot, row in met)
        return self._condition, miss.part.node, tuple(miss.match.bindings.items()), depth, so_far and f", with {so_far}"

    def _condition(self, node: m.Condition, pairs: _Pairs, depth: int, context: str = "") -> Draft:
        """A part of a rule, with the values that its variables had."""
        bindings = dict(pairs)
        truth, shown = self._truth(node, bindings), _substituted(node, bindings)
        text = self._explainer.phrase(shown, self._plan.model)
        step = Step("condition", f"{text} is {truth_word(truth)}{context}", truth_word(truth), certainty=truth)
        if not isinstance(shown, m.Pattern) or truth > 0:
            return step, self.readings(node, bindings)
        slot = self._plan.slot(shown.relation)
        step = replace(
            step, text=f"no fact matches {text}{'' if truth else ' so far'}{context}", attribute=shown.relation
        )
        row = tuple(term.value for term in shown.terms if isinstance(term, m.Constant))
        if len(row) == len(shown.terms) and depth < _DEEPEST_WHY_NOT and self._plan.decisions[slot].clauses:
            return step, self.absence(shown.relation, row, depth + 1)[1]
        return step, [] if truth else [(self.gap, slot)]

    def _aggregate(self, node: m.Aggregate, pairs: _Pairs) -> Draft:
        bindings = dict(pairs)
        (value, truth), faults = under(bindings, self._prover.compiler.valuation(node), self._record)
        equation = m.Compare(_substituted(node, bindings), "=", m.Constant(0))
        text = self._explainer.phrase(equation, self._plan.model).removesuffix(" = 0")
        if value is None:
            reasons: list[Task] = [(note, fault) for fault in faults]
            text += " has no value: no fact matches" if truth else " is unknown"
            return Step("value", text, "nothing"), [*reasons, *self._unknowns(node)]
        matches = [match for _, match in islice(self._prover.matches(node.condition, (), bindings), _MOST_SHOWN + 1)]
        supports = [task for match in matches[:_MOST_SHOWN] for task in self._supports(match, ())]
        supports += [(note, "and more")] * (len(matches) > _MOST_SHOWN)
        return Step("value", f"{text} = {show_value(value)}", "aggregate", value=value, certainty=1.0), supports

    def _waiting(self, clause: Clause) -> Draft:
        faults = [(note, problem.message) for problem in self._record.problems if problem.rule == clause.rule.name]
        unknowns = [task for node in clause.nodes() for task in self._unknowns(node)]
        own = (self.gap, self._plan.slots[m.target(clause.conclusion)][0])
        return self._rule_step(clause, "open"), [*faults, *(task for task in unknowns if task != own)]

    def _unknowns(self, node: m.Node) -> Iterator[Task]:
        for slot in self._plan.reads(node):
            if self._record.certainties[slot] < FIRING_THRESHOLD:
                yield (self._explainer.value if self._plan.decisions[slot].attribute else self.gap), slot

    def _truth(self, node: m.Condition, bindings: Bindings) -> float:
        if isinstance(node, m.Pattern):
            node = _substituted(node, bindings)
            node = replace(node, terms=tuple(None if isinstance(t, m.Variable) else t for t in node.terms))
        return under(bindings, self._prover.compiler.condition(node), self._record)[0]

    def _rule_step(self, clause: Clause, status: str) -> Step:
        remark = "" if status == "fired" else f" is {status}"
        return rule_step(clause, status, remark, self._plan.model, self._explainer.phrase)

    def _spelt(self, name: str, row: m.Row) -> str:
        terms = tuple(None if cell is None else m.Constant(cell) for cell in row)
        return self._explainer.phrase(m.Pattern(name, terms), self._plan.model)

    def _name(self, slot: int) -> str:
        return self._plan.decisions[slot].slot.name


def _substituted(node: Any, bindings: Bindings) -> Any:
    """A piece of a rule with values in the place of its variables."""
    if isinstance(node, m.Variable):
        return (
            m.Constant(bindings[node.name]) if node.name in bindings else m.Variable("_") if is_stand_in(node) else node
        )
    if isinstance(node, tuple):
        return tuple(_substituted(item, bindings) for item in node)
    if not is_dataclass(node) or isinstance(node, type):
        return node
    node = replace(node, **{field.name: _substituted(getattr(node, field.name), bindings) for field in fields(node)})
    if isinstance(node, m.Pattern):
        return m.Pattern(node.relation, tuple(None if term == m.Variable("_") else term for term in node.terms))
    return node
