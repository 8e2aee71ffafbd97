"""How a slot came by its value, and why it has not another. A method that gives a `Draft` is a task."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import nsmallest
from typing import TYPE_CHECKING, Any

from kbshell import model as m
from kbshell.engine import arithmetic
from kbshell.engine.conditions import has_variables, value_of
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.explain.hypotheses import HypothesisExplainer
from kbshell.engine.explain.steps import Draft, Explanation, Phrase, Step, Task, assemble, note
from kbshell.engine.explain.wording import claim, doubt, rule_step, truth_word
from kbshell.engine.missing import truth_of
from kbshell.engine.plan import Clause, Decision
from kbshell.engine.state import FIRING_THRESHOLD, Firing, Source, State
from kbshell.values import show_value

if TYPE_CHECKING:
    from kbshell.engine.explain.facts import FactExplainer

_MOST_NEAR_RULES = 3
_ORIGINS = {
    Source.FACT: ", a fact",
    Source.ANSWER: ", answered",
    Source.DEFAULT: ", by default",
    Source.HYPOTHESES: ", the most probable hypothesis",
}


class Explainer:
    def __init__(self, evaluator: Evaluator, record: State, phrase: Phrase) -> None:
        self.evaluator = evaluator
        self.plan = evaluator.plan
        self.record = record
        self.phrase = phrase
        self.hypotheses = HypothesisExplainer(self)
        self._firings: dict[int, dict[Clause, Firing]] = {}

    @cached_property
    def facts(self) -> "FactExplainer":
        from kbshell.engine.explain.facts import FactExplainer

        return FactExplainer(self)

    def how(self, names: Iterable[str]) -> Explanation:
        """The proofs of whole attributes, in one explanation so that they share their steps."""
        return assemble(*map(self._proof, names))

    def inventory(self, first: Iterable[str]) -> tuple[Step, ...]:
        """What is known, without proofs: these attributes whether known or not, and then the others."""
        model, values = self.plan.model, self.record.values
        known = (name for name in model.attribute if any(values[slot] is not None for slot in self.plan.slots[name]))
        tasks = map(self._proof, dict.fromkeys((*first, *known)))
        return tuple(function(argument)[0] for function, argument in tasks)

    def members(self, name: str) -> Draft:
        slots, attribute = self.plan.slots[name], self.plan.model.attribute[name]
        value = value_of(name, self.plan, self.record)
        text = f"{name} is unknown" if value is None else f"{name} = {show_value(value, attribute)}"
        origins = {_ORIGINS.get(self.record.verdicts[slot].source, "") for slot in slots}
        text += origins.pop() if len(origins) == 1 else ""
        return Step("value", text, "members", name, value), [(self.value, slot) for slot in slots]

    def lack(self, name: str, wanted: m.Value) -> Draft:
        """Why a whole attribute has not a value. Of a `many of`, the members named are wanted."""
        if not isinstance(wanted, frozenset):
            return self.absence(self.plan.slot(name), wanted)
        members = {slot: self.plan.decisions[slot].slot.member for slot in self.plan.slots[name]}
        tasks = [(self.absence, slot, bool(wanted)) for slot in members if members[slot] in wanted or not wanted]
        if len(tasks) == 1:
            return self.absence(*tasks[0][1:])
        text = f"Why not {name} = {show_value(wanted, self.plan.model.attribute[name])}"
        return Step("why not", text, "members", name, wanted), tasks

    def value(self, slot: int) -> Draft:
        decision, verdict = self.plan.decisions[slot], self.record.verdicts[slot]
        if decision.attribute is None:
            return self.facts.relation(slot)
        source = verdict.source
        if verdict.value is None:
            text = f"{decision.slot} {self._cause_of_ignorance(decision)}"
        else:
            text = claim(decision, verdict.value) + doubt(verdict.certainty) + _ORIGINS.get(source, "")
            if decision.is_total and source is Source.RULES:
                text += f", a total that starts from {show_value(decision.default or 0)}"
        status = source.name.lower().replace("_", " ")
        step = Step("value", text, status, decision.slot.name, verdict.value, max(verdict.certainty, 0.0))
        return step, [] if source in (Source.FACT, Source.ANSWER) else list(self._causes(decision))

    def absence(self, slot: int, wanted: Any) -> Draft:
        """Why a slot has not the wanted value: the rules that came nearest to giving it, and what it has instead."""
        decision, verdict = self.plan.decisions[slot], self.record.verdicts[slot]
        if verdict.value is not None and arithmetic.same_value(verdict.value, wanted):
            text = f"It is so: {claim(decision, wanted)}"
            return Step("why not", text, "holds", decision.slot.name, wanted), [(self.value, slot)]
        clauses = _offering(decision, wanted)
        supports = self._nearest(slot, clauses)
        if any(hypothesis.value == wanted for hypothesis in decision.hypotheses):
            supports.append((self.hypotheses.defeat, slot, wanted))
        elif not (clauses or decision.is_input or decision.fact is not None or decision.default == wanted):
            supports.append((note, "no rule concludes it"))
        heard = self._heard(slot)
        # Unless something else kept the value out, the rules above are the whole story.
        if not clauses or verdict.source is not Source.NOTHING or decision.is_input:
            outcome = self.value if not clauses or any(c in heard for c in clauses) else self.outcome
            supports.append((outcome, slot))
        text = f"Why not {claim(decision, wanted)}"
        return Step("why not", text, "does not hold", decision.slot.name, wanted), supports

    def outcome(self, slot: int) -> Draft:
        """A slot's value without its proof."""
        step, _ = self.value(slot)
        return replace(step, text=f"as it is, {step.text}"), ()

    def rule(self, slot: int, clause: Clause) -> Draft:
        firing, verdict, condition = self._heard(slot).get(clause), self.record.verdicts[slot], clause.rule.condition
        if condition is not None and has_variables(condition):
            return self.facts.rule(slot, clause)
        computed = [task for node in clause.nodes() if node is not condition for task in self.readings(node)]
        if firing and firing.certainty:
            overruled = verdict.value is not None and not self.plan.decisions[slot].is_total
            overruled = overruled and not arithmetic.same_value(firing.value, verdict.value)
            status, remark = ("overruled", " fired, but was overruled") if overruled else ("fired", "")
            grounds = [] if condition is None else self.grounds(condition, slot)
            step = rule_step(clause, status, remark, self.plan.model, self.phrase)
            gives = "" if clause.constant is not None else f", which is {show_value(firing.value)}"
            step = replace(step, text=step.text + gives, value=firing.value, certainty=firing.certainty)
            return step, grounds + computed
        status = "open" if firing else "ruled out"
        parts = [part for part in self._obstacles(condition) if firing or self.truth(part) < 0]
        supports = [task for part in parts for task in self._blockage(part)]
        if firing:
            supports += [(note, p.message) for p in self.record.problems if p.rule == clause.rule.name] + computed
        return rule_step(clause, status, f" is {status}", self.plan.model, self.phrase), supports

    def obstacle(self, condition: m.Condition) -> Draft:
        """A part of a rule that does not hold."""
        truth = self.truth(condition)
        weak = 0 < truth < FIRING_THRESHOLD
        verdict = f"too uncertain, at {truth:.4g}" if weak else truth_word(truth)
        text = f"{self.phrase(condition, self.plan.model)} is {verdict}"
        step = Step("condition", text, truth_word(truth), certainty=truth)
        if not weak and (wish := self._wish(condition)):
            return step, [(self.absence, *wish)]
        return step, self.grounds(condition)

    def inapplicability(self, condition: m.Condition) -> Draft:
        text = f"it is asked only if {self.phrase(condition, self.plan.model)}"
        return Step("condition", text, "false", certainty=self.truth(condition)), self.grounds(condition)

    def truth(self, condition: m.Condition) -> float:
        return truth_of(condition, self.evaluator, self.record)

    def grounds(self, condition: m.Condition, proving: int | None = None) -> list[Task]:
        """The values that give a condition its truth: of an `or` that holds, only the branch that makes it so."""
        if has_variables(condition):
            return self.facts.grounds(condition)
        if isinstance(condition, m.Not):
            return self.grounds(condition.operand, proving)
        if not isinstance(condition, m.And | m.Or | m.AtLeast):
            return self.readings(condition)
        operands, truth = condition.operands, self.truth(condition)
        if truth == 0:
            operands = tuple(operand for operand in operands if self.truth(operand) == 0)
        else:
            needed = condition.count if isinstance(condition, m.AtLeast) else 1
            needed = len(operands) if isinstance(condition, m.And) else needed
            enough = needed if truth > 0 else len(operands) - needed + 1

            def weakness(position: int) -> tuple[bool, bool, float]:
                agreement = self.truth(operands[position]) * truth
                return agreement <= 0, self._comes_later(operands[position], proving), -agreement

            operands = tuple(operands[i] for i in sorted(nsmallest(enough, range(len(operands)), key=weakness)))
        return [task for operand in operands for task in self.grounds(operand, proving)]

    def readings(self, node: m.Node) -> list[Task]:
        """The values and probabilities that a comparison or an expression reads."""
        if isinstance(node, m.Probability):
            return [(self.hypotheses.standing, self.plan.slot(node.attribute), node.value)]
        if isinstance(node, m.Pattern | m.Aggregate):
            return self.facts.readings(node, {})
        if children := m.children(node):
            return [task for child in children for task in self.readings(child)]
        slots = self.plan.reads(node)
        if isinstance(node, m.IsEmpty):
            slots = tuple(slot for slot in slots if self.record.values[slot]) or slots
        return [(self.value, slot) for slot in slots]

    def _proof(self, name: str) -> Task:
        attribute = self.plan.model.attribute.get(name)
        return (
            (self.members, name) if attribute and attribute.kind is m.Kind.MANY else (self.value, self.plan.slot(name))
        )

    def _cause_of_ignorance(self, decision: Decision) -> str:
        verdict = self.record.verdicts[decision.index]
        match verdict.source:
            case Source.NOT_APPLICABLE:
                return "does not apply"
            case Source.CONFLICT:
                return f"is unknown: {'rules conflict' if verdict.firings else 'the most probable hypotheses tie'}"
            case Source.FAULT:
                return f"is unknown: {verdict.fault}"
            case Source.SILENCED:
                return "is unknown while a rule is open"
        if decision.is_input:
            return "is unknown: no answer"
        return f"is unknown: {'no evidence is known' if decision.hypotheses else 'no rule fired'}"

    def _causes(self, decision: Decision) -> Iterator[Task]:
        slot = decision.index
        verdict, heard = self.record.verdicts[slot], self._heard(slot)
        yield from ((self.rule, slot, firing.clause) for firing in verdict.firings)
        if verdict.source is Source.RULES and verdict.firings and not decision.is_total:
            rank = verdict.firings[0].clause.rank
            rivals = [f for f in heard.values() if f.certainty and f.clause.rank >= rank]
            yield from (
                (self.rule, slot, f.clause) for f in rivals if not arithmetic.same_value(f.value, verdict.value)
            )
        if verdict.source is Source.SILENCED:
            yield from self._nearest(slot, verdict.waiting)
        elif not verdict.firings:
            if decision.hypotheses and self.record.beliefs[slot].informed:
                yield from self.hypotheses.leaders(slot)
            else:
                yield from self._nearest(slot, decision.clauses)
            if decision.ask_if is not None and self.truth(decision.ask_if) < 0:
                yield self.inapplicability, decision.ask_if

    def _nearest(self, slot: int, clauses: Sequence[Clause]) -> list[Task]:
        """The rules that came nearest to firing: those with the fewest parts false, then the fewest unknown."""

        def distance(clause: Clause) -> tuple[int, int]:
            truths = [self.truth(part) for part in self._obstacles(clause.rule.condition)]
            return sum(truth < 0 for truth in truths), len(truths)

        shown = len(clauses) if len(clauses) <= _MOST_NEAR_RULES + 1 else _MOST_NEAR_RULES
        tasks: list[Task] = [(self.rule, slot, clause) for clause in nsmallest(shown, clauses, key=distance)]
        return tasks + [(note, f"and {len(clauses) - shown:,} more rules, none nearer")] * (shown < len(clauses))

    def _obstacles(self, condition: m.Condition | None) -> list[m.Condition]:
        """The parts joined by `and` that keep a rule from firing."""
        if condition is None or self.truth(condition) >= FIRING_THRESHOLD:
            return []
        if isinstance(condition, m.And) and not has_variables(condition):
            return [part for operand in condition.operands for part in self._obstacles(operand)]
        return [condition]

    def _blockage(self, part: m.Condition) -> list[Task]:
        """A flag that is merely unanswered speaks for itself."""
        flag = part.operand if isinstance(part, m.Not) else part
        if isinstance(flag, m.Flag | m.Has) and self.truth(part) == 0 and not self._wish(part):
            return self.readings(flag)
        return [(self.obstacle, part)]

    def _wish(self, condition: m.Condition) -> tuple[int, Any] | None:
        """The slot and the value that a condition asks for, if some rule could give just that."""
        wanted: Any
        match condition:
            case m.Flag() | m.Has():
                wanted = True
            case m.Not(m.Flag() | m.Has()):
                wanted = False
            case m.Compare(m.Ref(), "=", m.Constant(constant)):
                wanted = constant
            case _:
                return None
        slot = self.plan.reads(condition)[0]
        offered = any(clause.constant == wanted for clause in self.plan.decisions[slot].clauses)
        given = self.record.verdicts[slot].source in (Source.FACT, Source.ANSWER)
        return (slot, wanted) if offered and not given and not self.plan.decisions[slot].is_total else None

    def _comes_later(self, condition: m.Condition, proving: int | None) -> bool:
        """Whether a condition reads what a cycle settled no sooner than the slot that is being proved."""
        rounds = self.record.rounds
        return proving in rounds and any(rounds.get(slot, 0) >= rounds[proving] for slot in self.plan.reads(condition))

    def _heard(self, slot: int) -> dict[Clause, Firing]:
        if slot not in self._firings:
            # In a cycle, the firings that settled a slot may have grown more certain since.
            firings = (*self.record.firings[slot], *self.record.verdicts[slot].firings)
            self._firings[slot] = {firing.clause: firing for firing in firings}
        return self._firings[slot]


def _offering(decision: Decision, wanted: Any) -> list[Clause]:
    """The clauses that could give a slot this value."""
    if decision.is_total:
        return decision.clauses
    return [c for c in decision.clauses if c.constant is None or arithmetic.same_value(c.constant, wanted)]
