"""Explanations of facts, and of conditions with patterns or variables. A method that gives a `Draft` is a task."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from heapq import nlargest, nsmallest
from itertools import islice
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.ir import Clause
from kbshell.core.types import NUMBER, plain
from kbshell.engine.answers import relational
from kbshell.engine.conclusions import value_of
from kbshell.engine.explain.steps import Draft, Step, Task, note
from kbshell.engine.explain.wording import CaseExplainer, count_of_facts, rule_step, truth_word
from kbshell.engine.reference.conditions import NO_FACTS
from kbshell.engine.reference.state import FIRING_THRESHOLD, Answers
from kbshell.engine.relations.bound import Bindings, under
from kbshell.engine.relations.matching import Match
from kbshell.engine.relations.parts import Scan, equality, is_stand_in, with_terms
from kbshell.engine.relations.proofs import Fact, Miss, Prover, head_bindings
from kbshell.values import show_value

_MOST_SHOWN = 5
_DEEPEST_WHY_NOT = 2

# Bindings as a task's argument, which must be hashable.
_Pairs = tuple[tuple[str, Any], ...]


class Bound(NamedTuple):
    """A test, and what is true of it, written with the values that its variables had."""

    written: m.Condition
    node: ir.Condition


Part = Bound | Fact


class FactExplainer:
    def __init__(self, explainer: CaseExplainer, at_step: Callable[[Answers], "FactExplainer"]) -> None:
        self._at_step = at_step
        self._explainer = explainer
        self._plan = explainer.plan
        self._record = explainer.record
        self.prover = Prover(relational(explainer.evaluator), self._record)
        self._given = relational(explainer.evaluator).given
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
        cause = "was not given" if self._plan.decisions[slot].needs_rows else "is incomplete while a rule is open"
        step = Step("value", f"{self._name(slot)} {cause}", "incomplete", self._name(slot))
        return step, [(self._waiting, clause) for clause in self._record.verdicts[slot].waiting]

    def proof(self, name: str, row: m.Row) -> Draft:
        """How a fact holds, or else why it does not."""
        row = self.prover.filled_in(slot := self._plan.slot(name), row)
        return self.fact(slot, row) if row in self._record.values[slot].members else self.absence(name, row, 0)

    def fact(self, slot: int, row: m.Row) -> Draft:
        name = self._name(slot)
        step = Step("fact", self._spelt(name, row), "rules", name, row, 1.0)
        if not self.prover.is_given((slot, row)):
            return step, [(self._inference, slot, row)]
        if (start := self._given.start(slot, self._record.answers)).step:
            step = replace(step, text=f"{step.text}, concluded in step {start.step - 1}")
            return step, [(self._earlier(start.before).handover, name, row)] if start.before else []
        if row in self._given.written[slot].facts.members:
            return replace(step, text=f"{step.text}, a fact", status="fact"), ()
        return replace(step, text=f"{step.text}, given", status="answer"), ()

    def handover(self, name: str, row: m.Row) -> Draft:
        """The `next` rule that gave the following step a fact."""
        clauses = self._next_clauses(name, row)
        clause, match = next((c, match) for c in clauses for match in self.prover.matches_giving(c, row))
        return self._derivation(clause, match, row)

    def absence(self, name: str, row: m.Row, depth: int) -> Draft:
        row = self.prover.filled_in(slot := self._plan.slot(name), row)
        if row in self._record.values[slot].members:
            step = Step("why not", f"It is so: {self._spelt(name, row)}", "holds", name, row)
            return step, [(self.fact, slot, row)]
        clauses = [clause for clause in self._plan.decisions[slot].clauses if head_bindings(clause, row) is not None]
        supports: list[Task] = [(self.failure, clause, row, depth) for clause in clauses]
        if (start := self._given.start(slot, self._record.answers)).before:
            earlier = self._earlier(start.before)
            supports += [(earlier.failure, clause, row, depth) for clause in self._next_clauses(name, row)]
        elif start.step:
            supports.append((note, f"step {start.step - 1} did not conclude it"))
        step = Step("why not", f"Why not {self._spelt(name, row)}", "does not hold", name, row)
        return step, supports or [(note, "it is not given, and no rule concludes it")]

    def failure(self, clause: Clause, row: m.Row, depth: int) -> Draft:
        """What stopped a rule from giving this row, or without one, from giving anything."""
        misses = self._misses(clause, row)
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
        computed = () if clause.constant is not None else clause.values
        supports: list[Task] = []
        for value in list(dict.fromkeys(fired))[:_MOST_SHOWN]:
            matches = self.prover.matches(clause.condition, computed, {})
            giving = (match for cells, match in matches if all(cell == value for cell in cells))
            supports += [
                task
                for match in islice(giving, min(fired.count(value), _MOST_SHOWN))
                for task in self._supports(match, computed)
            ]
        step = self._rule_step(clause, "fired")
        gives = f", which is {' and '.join(map(show_value, map(plain, fired[:_MOST_SHOWN])))}" if computed else ""
        more = f" and {len(fired) - _MOST_SHOWN:,} more" if len(fired) > _MOST_SHOWN else ""
        certainty = max(firing.certainty for firing in firings)
        return replace(step, text=step.text + gives + more, value=fired[0], certainty=certainty), supports

    def grounds(self, condition: ir.Condition) -> list[Task]:
        """What a match of the condition rests on, or else what stopped the nearest."""
        for _, match in self.prover.matches(condition, (), {}):
            return self._supports(match, ())
        return [self._stoppage(miss, 0) for miss in self.prover.misses(condition, {})]

    def readings(self, node: ir.Node, bindings: Bindings) -> list[Task]:
        """The facts, aggregates and attributes that a test or an expression reads."""
        if isinstance(node, ir.Aggregate):
            shared = node.variables.intersection(bindings)
            return [(self._aggregate, node, tuple((name, bindings[name]) for name in sorted(shared)))]
        children = node.children
        tasks = [task for child in children for task in self.readings(child, bindings)]
        if not isinstance(node, ir.Pattern):
            return tasks if children else self._explainer.readings(node)
        slot = node.slot
        for _, match in self.prover.matches(with_terms(node, node.terms), (), bindings):
            return self._supports(match, ())
        return tasks if self._record.certainties[slot] else [*tasks, (self.gap, slot)]

    def counted(self, tasks: list[Task]) -> list[tuple[int, m.Row]]:
        """The facts that these tasks cite, or that the aggregates among them go over."""
        inner = [each for task, *given in tasks if task == self._aggregate for each in task(*given)[1]]
        return list(dict.fromkeys((task[1], task[2]) for task in (*tasks, *inner) if task[0] == self.fact))

    def deciding_parts(self, condition: ir.Condition) -> list[Part]:
        """The parts of a match of the condition, or else the denials of what stopped the nearest."""
        for _, match in self.prover.matches(condition, (), {}):
            return self.parts_of(match)
        return self._denials(self.prover.misses(condition, {}))

    def stopping_parts(self, clause: Clause, row: m.Row) -> list[Part]:
        return [] if row and head_bindings(clause, row) is None else self._denials(self._misses(clause, row))

    def parts_of(self, match: Match) -> list[Part]:
        parts: list[Part] = []
        for part in sorted(match.met, key=lambda part: part.position):
            if isinstance(part, Scan):
                parts.append(self.prover.premise(part, match))
            else:
                parts += [
                    Bound(_substituted(t.origin, match.bindings), t) for t in self._best(part.node, match.bindings)
                ]
        return parts

    def _denials(self, misses: list[Miss]) -> list[Part]:
        return [Bound(m.Not(_substituted(part.node.origin, match.bindings)), part.node) for part, match in misses]

    def _misses(self, clause: Clause, row: m.Row) -> list[Miss]:
        parts = [clause.condition]
        for written, term, cell in zip(m.computed(clause.conclusion), clause.values, row, strict=False):
            if cell is not None and not isinstance(term, ir.Variable | ir.Constant):
                origin = m.Compare(written, "=", m.Constant(plain(cell)))
                parts.append(equality(origin, term, ir.Constant(cell), ir.Lacking()))
        whole = ir.Junction(clause.condition.origin, len(parts), tuple(parts))
        return self.prover.misses(whole, (row and head_bindings(clause, row)) or {})

    def _inference(self, slot: int, row: m.Row) -> Draft:
        clause, match, _ = self.prover.shortest((slot, row))
        return self._derivation(clause, match, row)

    def _earlier(self, answers: Answers) -> "FactExplainer":
        self._step_before = self._step_before or self._at_step(answers)
        return self._step_before

    def _next_clauses(self, name: str, row: m.Row) -> list[Clause]:
        concluding = (clause for clause in self._plan.next_clauses if self._name(clause.slot) == name)
        return [clause for clause in concluding if head_bindings(clause, row) is not None]

    def _derivation(self, clause: Clause, match: Match, row: m.Row) -> Draft:
        step = replace(self._rule_step(clause, "fired"), value=row, certainty=1.0)
        return step, self._supports(match, clause.values)

    def _supports(self, match: Match, computed: tuple[ir.Expression, ...]) -> list[Task]:
        tasks: list[Task] = []
        for part in sorted(match.met, key=lambda part: part.position):
            if isinstance(part, Scan):
                tasks.append((self.fact, *self.prover.premise(part, match)))
            else:
                tests = self._best(part.node, match.bindings)
                tasks += [task for test in tests for task in self._reasons(test, match.bindings)]
        return tasks + [task for node in computed for task in self.readings(node, match.bindings)]

    def _best(self, test: ir.Condition, bindings: Bindings) -> list[ir.Condition]:
        """What makes a test hold: of an `or`, only its best branch."""
        if not isinstance(test, ir.Junction):
            return [test]
        best = nlargest(test.count, test.operands, key=lambda operand: self._truth(operand, bindings))
        return [part for operand in best for part in self._best(operand, bindings)]

    def _reasons(self, test: ir.Condition, bindings: Bindings) -> list[Task]:
        if isinstance(test, ir.Pattern) and test.negated:
            return [(self._condition, test, tuple(bindings.items()), _DEEPEST_WHY_NOT)]
        return self.readings(test, bindings)

    def _stoppage(self, miss: Miss, depth: int) -> Task:
        met = [self.prover.premise(part, miss.match) for part in miss.match.met if isinstance(part, Scan)]
        so_far = " and ".join(self._spelt(self._name(slot), row) for slot, row in met)
        return self._condition, miss.part.node, tuple(miss.match.bindings.items()), depth, so_far and f", with {so_far}"

    def _condition(self, node: ir.Condition, pairs: _Pairs, depth: int, context: str = "") -> Draft:
        """A part of a rule, with the values that its variables had."""
        bindings = dict(pairs)
        truth, shown = self._truth(node, bindings), _substituted(node.origin, bindings)
        text = self._explainer.phrase(shown, self._plan.model)
        step = Step("condition", f"{text} is {truth_word(truth)}{context}", truth_word(truth), certainty=truth)
        if not isinstance(shown, m.Pattern) or truth > 0:
            return step, self.readings(node, bindings)
        slot = self._plan.slot(shown.relation)
        step = replace(
            step, text=f"no fact matches {text}{'' if truth else ' so far'}{context}", attribute=shown.relation
        )
        row = tuple(NUMBER.held(term.value) for term in shown.terms if isinstance(term, m.Constant))
        if len(row) == len(shown.terms) and depth < _DEEPEST_WHY_NOT and self._plan.decisions[slot].clauses:
            return step, self.absence(shown.relation, row, depth + 1)[1]
        return step, [] if truth else [(self.gap, slot)]

    def _aggregate(self, node: ir.Aggregate, pairs: _Pairs) -> Draft:
        bindings = dict(pairs)
        (value, truth), faults = under(bindings, self.prover.compiler.valuation(node), self._record)
        equation = m.Compare(_substituted(node.origin, bindings), "=", m.Constant(0))
        text = self._explainer.phrase(equation, self._plan.model).removesuffix(" = 0")
        if value is None:
            reasons: list[Task] = [(note, fault) for fault in faults]
            text += " has no value: no fact matches" if truth == NO_FACTS else " is unknown"
            return Step("value", text, "nothing"), [*reasons, *self._unknowns(node)]
        matches = [match for _, match in islice(self.prover.matches(node.condition, (), bindings), _MOST_SHOWN + 1)]
        supports = [task for match in matches[:_MOST_SHOWN] for task in self._supports(match, ())]
        supports += [(note, "and more")] * (len(matches) > _MOST_SHOWN)
        return Step("value", f"{text} = {show_value(plain(value))}", "aggregate", value=value, certainty=1.0), supports

    def _waiting(self, clause: Clause) -> Draft:
        faults = [(note, problem.message) for problem in self._record.problems if problem.rule == clause.rule.name]
        unknowns = [task for node in clause.nodes for task in self._unknowns(node)]
        own = (self.gap, clause.slot)
        return self._rule_step(clause, "open"), [*faults, *(task for task in unknowns if task != own)]

    def _unknowns(self, node: ir.Node) -> Iterator[Task]:
        for slot in node.reads:
            if self._record.certainties[slot] < FIRING_THRESHOLD:
                yield (self._explainer.value if self._plan.decisions[slot].attribute else self.gap), slot

    def _truth(self, node: ir.Condition, bindings: Bindings) -> float:
        if isinstance(node, ir.Pattern) and not node.negated:
            node = with_terms(node, [None if t and not t.variables <= bindings.keys() else t for t in node.terms])
        return under(bindings, self.prover.compiler.condition(node), self._record)[0]

    def _rule_step(self, clause: Clause, status: str) -> Step:
        remark = "" if status == "fired" else f" is {status}"
        return rule_step(clause, status, remark, self._explainer)

    def _spelt(self, name: str, row: m.Row) -> str:
        terms = tuple(None if cell is None else m.Constant(plain(cell)) for cell in row)
        return self._explainer.phrase(m.Pattern(name, terms), self._plan.model)

    def _name(self, slot: int) -> str:
        return self._plan.decisions[slot].slot.name


def _substituted(node: Any, bindings: Bindings) -> Any:
    """A piece of a rule with values in the place of its variables."""
    if isinstance(node, m.Variable):
        return (
            m.Constant(plain(bindings[node.name]))
            if node.name in bindings
            else m.Variable("_")
            if is_stand_in(node)
            else node
        )
    if isinstance(node, tuple):
        return tuple(_substituted(item, bindings) for item in node)
    if not is_dataclass(node) or isinstance(node, type):
        return node
    node = replace(node, **{field.name: _substituted(getattr(node, field.name), bindings) for field in fields(node)})
    if isinstance(node, m.Pattern):
        return m.Pattern(node.relation, tuple(None if term == m.Variable("_") else term for term in node.terms))
    return node
