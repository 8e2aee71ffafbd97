"""How a slot came by its value, and why it has not another. A method that gives a `Draft` is a task."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import nsmallest
from typing import TYPE_CHECKING, Any

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.ir import Clause, Decision
from kbshell.core.types import plain
from kbshell.engine.conclusions import bounds_of, value_of
from kbshell.engine.explain.hypotheses import HypothesisExplainer
from kbshell.engine.explain.steps import Draft, Explanation, Phrase, Step, Task, assemble, note
from kbshell.engine.explain.wording import bounds_text, claim, doubt, rule_step, truth_word
from kbshell.engine.missing import mend_for
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import FIRING_THRESHOLD, Answers, Firing, Source, State
from kbshell.values import show_value

if TYPE_CHECKING:
    from kbshell.engine.explain.facts import FactExplainer

_MOST_NEAR_RULES, _MOST_CELLS_SHOWN = 3, 20
_ORIGINS = {
    Source.FACT: ", a fact",
    Source.ANSWER: ", answered",
    Source.DEFAULT: ", by default",
    Source.NOT_APPLICABLE: ", since its question does not apply",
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

        def at_step(answers: Answers) -> FactExplainer:
            return Explainer(self.evaluator, self.evaluator.evaluate(answers), self.phrase).facts

        return FactExplainer(self, at_step)

    def how(self, names: Iterable[str]) -> Explanation:
        """The proofs of whole attributes, in one explanation so that they share their steps."""
        return assemble(*map(self._proof, names))

    def inventory(self, first: Iterable[str]) -> tuple[Step, ...]:
        """What is known, without proofs: these attributes whether known or not, and then the others."""
        model, values = self.plan.model, self.record.values
        written = (name for name, attribute in model.attribute.items() if not attribute.step_of)
        known = (name for name in written if any(values[slot] is not None for slot in self.plan.slots[name]))
        tasks = map(self._proof, dict.fromkeys((*first, *known)))
        steps = (function(argument)[0] for function, argument in tasks)
        return tuple(replace(step, value=plain(step.value)) for step in steps)

    def members(self, name: str) -> Draft:
        slots, attribute = self.plan.slots[name], self.plan.model.attribute[name]
        value = value_of(name, self.plan, self.record)
        text = f"{name} is unknown" if value is None else f"{name} = {show_value(value, attribute)}"
        origins = {_ORIGINS.get(self.record.verdicts[slot].source, "") for slot in slots}
        text += origins.pop() if len(origins) == 1 and value is not None else ""
        return Step("value", text, "members", name, value), [(self.value, slot) for slot in slots]

    def lack(self, name: str, wanted: m.Value) -> Draft:
        """Why a whole attribute has not a value. Of a `many of`, the members named are wanted."""
        if not isinstance(wanted, frozenset):
            return self.absence(self.plan.slot(name), self.plan.held(self.plan.slot(name), wanted))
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
        if decision.stands_for:
            return self._aggregate(decision)
        source = verdict.source
        if verdict.value is None:
            text = f"{decision.slot} {self._cause_of_ignorance(decision)}"
        else:
            text = claim(decision, verdict.value) + doubt(verdict.certainty) + _ORIGINS.get(source, "")
            if decision.is_total and source is Source.RULES:
                text += f", a total that starts from {show_value(plain(decision.default or 0), decision.attribute)}"
        status = (Source.NOTHING if source is Source.NO_VALUE else source).name.lower().replace("_", " ")
        step = Step("value", text, status, decision.slot.name, verdict.value, max(verdict.certainty, 0.0))
        return step, [] if source in (Source.FACT, Source.ANSWER) else list(self._causes(decision))

    def absence(self, slot: int, wanted: Any) -> Draft:
        """Why a slot has not the wanted value: the rules that came nearest to giving it, and what it has instead."""
        decision, verdict = self.plan.decisions[slot], self.record.verdicts[slot]
        if verdict.value is not None and decision.type.same(verdict.value, wanted):
            text = f"It is so: {claim(decision, wanted)}"
            return Step("why not", text, "holds", decision.slot.name, wanted), [(self.value, slot)]
        clauses = offering(decision, wanted)
        supports = self._nearest(slot, clauses)
        if any(hypothesis.value == wanted and hypothesis.is_written for hypothesis in decision.hypotheses):
            supports.append((self.hypotheses.defeat, slot, wanted))
        elif not (clauses or decision.is_input or decision.fact is not None or wanted in _fallbacks(decision)):
            supports.append((note, "no rule concludes it"))
        heard = self._heard(slot)
        # Unless something else kept the value out, the rules above are the whole story.
        if not clauses or verdict.source not in (Source.NOTHING, Source.NO_VALUE) or decision.is_input:
            outcome = self.value if not clauses or any(c in heard for c in clauses) else self.outcome
            supports.append((outcome, slot))
        text = f"Why not {claim(decision, wanted)}"
        return Step("why not", text, "does not hold", decision.slot.name, wanted), supports

    def outcome(self, slot: int) -> Draft:
        """A slot's value without its proof."""
        step, _ = self.value(slot)
        return replace(step, text=f"as it is, {step.text}"), ()

    def rule(self, slot: int, clause: Clause) -> Draft:
        firing, verdict, condition = self._heard(slot).get(clause), self.record.verdicts[slot], clause.condition
        decision = self.plan.decisions[slot]
        if isinstance(condition, ir.Match):
            return self.facts.rule(slot, clause)
        computed = [task for node in clause.computed for task in self.readings(node)]
        if firing and firing.certainty:
            overruled = verdict.value is not None and not decision.is_total
            overruled = overruled and not decision.type.same(firing.value, verdict.value)
            status, remark = ("overruled", " fired, but was overruled") if overruled else ("fired", "")
            grounds = self.grounds(condition, slot)
            step = rule_step(clause, status, remark, self)
            value = show_value(plain(firing.value), decision.attribute if decision.type.is_numeric else None)
            gives = "" if clause.constant is not None else f", which is {value}"
            step = replace(step, text=step.text + gives, value=firing.value, certainty=firing.certainty)
            return step, grounds + computed
        status = "open" if firing else "ruled out"
        parts = [part for part in self.obstacles(condition) if firing or self.truth(part) < 0]
        supports = [task for part in parts for task in self._blockage(part)]
        if firing:
            supports += [(note, p.message) for p in self.record.problems if p.rule == clause.rule.name] + computed
        return rule_step(clause, status, f" is {status}", self), supports

    def obstacle(self, condition: ir.Condition) -> Draft:
        """A part of a rule that does not hold."""
        truth = self.truth(condition)
        weak = 0 < truth < FIRING_THRESHOLD
        verdict = f"too uncertain, at {truth:.4g}" if weak else truth_word(truth)
        text = f"{self.words(condition)} is {verdict}"
        step = Step("condition", text, truth_word(truth), certainty=truth)
        if not weak and (wish := self._wish(condition)):
            return step, [(self.absence, *wish)]
        lacking = [slot for slot in condition.reads if self.record.certainties[slot] < 0]
        if truth or not lacking or isinstance(condition, ir.Junction):
            return step, self.grounds(condition)
        mend = mend_for(self.plan.decisions[lacking[0]], condition)
        return step, [*self.grounds(condition), (note, f"no answer can settle this; {mend}")]

    def fork(self, condition: ir.Condition) -> Draft:
        """The condition of an `if`."""
        truth = self.truth(condition)
        text = f"{self.words(condition)} is {truth_word(truth)}"
        return Step("condition", text, truth_word(truth), certainty=truth), self.grounds(condition)

    def inapplicability(self, condition: ir.Condition) -> Draft:
        text = f"it is asked only if {self.words(condition)}"
        return Step("condition", text, "false", certainty=self.truth(condition)), self.grounds(condition)

    def truth(self, condition: ir.Condition) -> float:
        return self.evaluator.compiler.truth(condition, self.record)

    def words(self, condition: ir.Condition) -> str:
        return self.phrase(condition.origin, self.plan.model)

    def grounds(self, condition: ir.Condition, proving: int | None = None) -> list[Task]:
        """The values that give a condition its truth: of an `or` that holds, only the branch that makes it so."""
        if isinstance(condition, ir.Match):
            return self.facts.grounds(condition)
        if not isinstance(condition, ir.Junction):
            return self.readings(condition)
        return [task for operand in self.decisive(condition, proving) for task in self.grounds(operand, proving)]

    def decisive(self, junction: ir.Junction, proving: int | None = None) -> list[ir.Condition]:
        """The fewest operands that give a junction its truth."""
        operands, truth = junction.operands, self.truth(junction)
        if truth == 0:
            return [operand for operand in operands if self.truth(operand) == 0]
        enough = junction.count if truth > 0 else len(operands) - junction.count + 1

        def weakness(position: int) -> tuple[bool, bool, float]:
            agreement = self.truth(operands[position]) * truth
            return agreement <= 0, self._comes_later(operands[position], proving), -agreement

        return [operands[i] for i in sorted(nsmallest(enough, range(len(operands)), key=weakness))]

    def readings(self, node: ir.Node) -> list[Task]:
        """The values and probabilities that a comparison or an expression reads."""
        if node.is_plain and not node.has_choice:
            return [(self.value, slot) for slot in node.reads]
        if isinstance(node, ir.Choice) and not node.variables:
            truth = self.truth(node.condition)
            branches = [node.then] * (truth >= 0) + [node.otherwise] * (truth < FIRING_THRESHOLD)
            is_flag = isinstance(node.condition.origin, m.Flag)
            fork = self.grounds(node.condition) if is_flag else [(self.fork, node.condition)]
            return [*fork, *(task for branch in branches for task in self.readings(branch))]
        if isinstance(node, ir.Probability):
            return [(self.hypotheses.standing, node.slot, node.value)]
        if isinstance(node, ir.Pattern | ir.Aggregate):
            return self.facts.readings(node, {})
        return [task for child in node.children for task in self.readings(child)]

    def behind(self, decision: Decision) -> list[Task]:
        """The cells that give an aggregate its value. Of an open one, only those of the things that keep it open."""
        verdict, tasks = self.record.verdicts[decision.index], list[Task]()
        for clause in verdict.waiting or decision.clauses:
            value = clause.values[0]
            if isinstance(value, ir.Choice) and clause.condition is ir.ALWAYS and not decision.is_total:
                tasks += self.grounds(value.condition)
            else:
                tasks += self.grounds(clause.condition)
                tasks += self.readings(value) if self.truth(clause.condition) >= 0 else ()
        found: dict[Task, None] = {}
        for task in dict.fromkeys(tasks):
            inner = self.plan.decisions[task[1]] if task[0] == self.value else None
            found |= dict.fromkeys(self.behind(inner) if inner and inner.stands_for is m.PART else [task])
        return list(found)

    def _aggregate(self, decision: Decision) -> Draft:
        slot, name = decision.index, decision.slot.name
        verdict, tasks = self.record.verdicts[slot], self.behind(decision)
        if verdict.value is not None:
            text = claim(decision, verdict.value) + doubt(verdict.certainty)
        elif verdict.certainty < 0:
            text = f"{name} has no value: there is nothing to go over"
        else:
            bounds = bounds_text(*bounds_of(slot, self.record))
            text = f"{name} is unknown{f', but is {bounds}' if bounds else ''}"
        if len(tasks) > _MOST_CELLS_SHOWN + 1:
            tasks[_MOST_CELLS_SHOWN:] = [(note, f"and {len(tasks) - _MOST_CELLS_SHOWN:,} more")]
        return Step("value", text, "aggregate", name, verdict.value, max(verdict.certainty, 0.0)), tasks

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
                bounds = bounds_text(*bounds_of(decision.index, self.record), decision.attribute)
                return f"is unknown while a rule is open{f', but is {bounds}' if bounds else ''}"
            case Source.NO_VALUE:
                return "has no value: no rule applies"
        if decision.is_input:
            return "is unknown: no answer"
        is_informed = self.record.beliefs[decision.index].informed
        return f"is unknown: no {'hypothesis holds' if is_informed else 'evidence is known'}"

    def _causes(self, decision: Decision) -> Iterator[Task]:
        slot = decision.index
        verdict, heard = self.record.verdicts[slot], self._heard(slot)
        yield from ((self.rule, slot, firing.clause) for firing in verdict.firings)
        if verdict.source is Source.RULES and verdict.firings and not decision.is_total:
            rank = verdict.firings[0].clause.rank
            rivals = [f for f in heard.values() if f.certainty and f.clause.rank >= rank]
            yield from ((self.rule, slot, f.clause) for f in rivals if not decision.type.same(f.value, verdict.value))
        if verdict.source is Source.SILENCED:
            yield from self._nearest(slot, verdict.waiting)
        elif not verdict.firings:
            if decision.hypotheses and self.record.beliefs[slot].informed:
                yield from self.hypotheses.leaders(slot)
            else:
                yield from self._nearest(slot, decision.clauses)
            if self.truth(decision.ask_if) < 0:
                yield self.inapplicability, decision.ask_if

    def _nearest(self, slot: int, clauses: Sequence[Clause]) -> list[Task]:
        """The rules that came nearest to firing: those with the fewest parts false, then the fewest unknown."""

        def distance(clause: Clause) -> tuple[int, int]:
            truths = [self.truth(part) for part in self.obstacles(clause.condition)]
            return sum(truth < 0 for truth in truths), len(truths)

        shown = len(clauses) if len(clauses) <= _MOST_NEAR_RULES + 1 else _MOST_NEAR_RULES
        tasks: list[Task] = [(self.rule, slot, clause) for clause in nsmallest(shown, clauses, key=distance)]
        return tasks + [(note, f"and {len(clauses) - shown:,} more rules, none nearer")] * (shown < len(clauses))

    def obstacles(self, condition: ir.Condition) -> list[ir.Condition]:
        """The parts joined by `and` that keep a rule from firing."""
        if self.truth(condition) >= FIRING_THRESHOLD:
            return []
        if isinstance(condition, ir.Junction) and condition.count == len(condition.operands):
            return [part for operand in condition.operands for part in self.obstacles(operand)]
        return [condition]

    def _blockage(self, part: ir.Condition) -> list[Task]:
        """A flag that is merely unanswered speaks for itself."""
        is_flag = isinstance(part, ir.Test) and isinstance(part.predicate, ir.Read)
        if is_flag and self.record.certainties[part.reads[0]] == 0 and not self._wish(part):
            return self.readings(part)
        return [(self.obstacle, part)]

    def _wish(self, condition: ir.Condition) -> tuple[int, Any] | None:
        """The slot and the value that a condition asks for, if some rule could give just that."""
        if not isinstance(condition, ir.Test) or condition.wanted is None or len(condition.wanted) != 1:
            return None
        (slot,), (wanted,) = condition.reads, condition.wanted
        offered = any(clause.constant == wanted for clause in self.plan.decisions[slot].clauses)
        given = self.record.verdicts[slot].source in (Source.FACT, Source.ANSWER)
        return (slot, wanted) if offered and not given and not self.plan.decisions[slot].is_total else None

    def _comes_later(self, condition: ir.Condition, proving: int | None) -> bool:
        """Whether a condition reads what a cycle settled no sooner than the slot that is being proved."""
        rounds = self.record.rounds
        return proving in rounds and any(rounds.get(slot, 0) >= rounds[proving] for slot in condition.reads)

    def _heard(self, slot: int) -> dict[Clause, Firing]:
        if slot not in self._firings:
            # In a cycle, the firings that settled a slot may have grown more certain since.
            firings = (*self.record.firings[slot], *self.record.verdicts[slot].firings)
            self._firings[slot] = {firing.clause: firing for firing in firings}
        return self._firings[slot]


def offering(decision: Decision, wanted: Any) -> list[Clause]:
    """The clauses that could give a slot this value."""
    if decision.is_total:
        return decision.clauses
    return [c for c in decision.clauses if c.constant is None or decision.type.same(c.constant, wanted)]


def _fallbacks(decision: Decision) -> list[Any]:
    """The values that it may take without a rule or an answer."""
    return [decision.default, decision.otherwise, *(hypothesis.value for hypothesis in decision.hypotheses)]
