"""Likely mistakes that can be seen without a solver."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kbshell import model as m
from kbshell.authoring.rows import written_model
from kbshell.core import ir
from kbshell.core.ir import Clause, Decision
from kbshell.core.plan import Plan
from kbshell.core.types import BOOLEAN, plain
from kbshell.dependencies import readings
from kbshell.diagnostics import Diagnostic, Place
from kbshell.engine.missing import mend_for
from kbshell.language.writer import write_condition, write_name, write_value

_Finding = tuple[str, Place | None, str]


class Possibilities:
    """A quick, generous estimate of what each slot can come to hold. Whatever it rules out is truly impossible.

    `values` has an entry only for a slot whose values can be listed, in order: all others may hold anything.
    """

    def __init__(self, plan: Plan) -> None:
        self.values: dict[int, list[Any]] = {}
        self._always_stand: set[int] = set()
        for step in plan.steps:
            found = {decision.index: self._values_of(decision) for decision in step.decisions}
            self.values |= {slot: sorted(values) for slot, values in found.items() if values is not None}

    def truths(self, node: ir.Condition) -> set[bool]:
        """Which of true and false the condition can be. Unknown is not counted."""
        if isinstance(node, ir.Junction):
            parts = list(map(self.truths, node.operands))
            least = {True: node.count, False: len(parts) - node.count + 1}
            return {truth for truth in least if sum(truth in part for part in parts) >= least[truth]}
        if not isinstance(node, ir.Test) or node.slot not in self.values:
            return {True, False}
        is_false_without_value = node.lacking.unconcluded and node.slot not in self._always_stand
        values, (low, high) = self.values[node.slot], node.limits
        start, stop = (
            0 if low is None else bisect_left(values, low),
            len(values) if high is None else bisect_right(values, high),
        )
        can_hold = any(node.holds_of(values[at]) for at in range(start, stop))
        can_fail = is_false_without_value or stop - start < len(values) or not all(map(node.holds_of, values))
        return {truth for truth, can in ((True, can_hold), (False, can_fail)) if can}

    def bar_to_default(self, decision: Decision) -> Clause | None:
        """A clause that in every case either decides the slot or keeps it unknown."""
        for clause in decision.clauses:
            always_fires = clause.condition is ir.ALWAYS and not clause.computed
            if always_fires or (clause.constant != decision.default and False not in self.truths(clause.condition)):
                return clause
        return None

    def _values_of(self, decision: Decision) -> set[Any] | None:
        if decision.fact is not None:
            return {decision.fact}
        if any(False not in self.truths(clause.condition) for clause in decision.clauses):
            self._always_stand.add(decision.index)
        constants = {clause.constant for clause in decision.clauses if True in self.truths(clause.condition)}
        if decision.is_input or decision.is_total or decision.attribute is None or None in constants:
            return None
        if decision.step_of and not decision.clauses:  # A thing's position.
            return None
        constants |= {hypothesis.value for hypothesis in decision.hypotheses}
        return (constants if self.bar_to_default(decision) else constants | {decision.default}) - {None}


def lint(plan: Plan) -> list[Diagnostic]:
    possibilities, model = Possibilities(plan), written_model(plan)
    findings = [
        *_unused(plan),
        *_unused_functions(model),
        *_values_never_concluded(plan),
        *_never_false(plan, possibilities),
        *_denials_of_the_unasked(plan),
        *_idle_defaults(plan, model, possibilities),
        *_idle_triples(model),
        *_twin_hypotheses(model),
    ]
    shown = _few_for_each_table(list(dict.fromkeys(findings)), plan.model)
    return [Diagnostic(message, place, None, "warning", code) for code, place, message in shown]


def _few_for_each_table(findings: list[_Finding], model: m.Model) -> Iterator[_Finding]:
    """A slip in a column is one in every row. The first row with it speaks for the others."""
    tables = {rule.place: rule.row.table for rule in model.rules if rule.row and rule.place}
    kin: dict[object, list[_Finding]] = defaultdict(list)
    for finding in findings:
        code, place, _ = finding
        kin[(code, tables[place]) if place in tables else finding].append(finding)
    for alike in kin.values():
        first = alike[0][1]
        count = len({place for _, place, _ in alike}) - 1
        more = f" (and the like in {count:,} more row{'s' * (count > 1)})" if count else ""
        yield from ((code, place, message + more) for code, place, message in alike if place == first)


def _unused(plan: Plan) -> Iterator[_Finding]:
    model = plan.model
    needed = {plan.decisions[slot].slot.name for slot in plan.needed}
    # What only a question's wording or a rule for the next step reads has no place in the plan's dependencies.
    reads = [slot for attribute in model.attributes if attribute.ask for slot in plan.quoted_by(attribute.ask)]
    reads += [slot for clause in plan.next_clauses for node in clause.nodes for slot in node.reads]
    needed |= {plan.decisions[slot].slot.name for slot in plan.ancestry(reads)}
    if any(rule.learned for rule in model.rules) or any(hypothesis.learned for hypothesis in model.hypotheses):
        # A learner declares every column, so that a whole row of its table is a valid case.
        needed |= {name for name, attribute in model.inputs.items() if not attribute.ask}
        # A scorecard's probability is no goal, so that a consultation can stop early.
        sums = (d for d in plan.decisions if d.is_total and all(clause.rule.learned for clause in d.clauses))
        needed |= {plan.decisions[reader].slot.name for total in sums for reader in plan.readers[total.index]}
    for attribute in model.attributes:
        if attribute.ask and attribute.name not in needed:
            yield "unneeded-question", attribute.place, f"no goal needs the answer to {write_name(attribute.name)}"
    declared: list[m.Attribute | m.Relation] = [
        *(a for a in model.attributes if not (a.ask or a.step_of)),
        *model.relations,
    ]
    for item in declared:
        if item.name not in needed and not any(plan.readers[slot] for slot in plan.slots[item.name]):
            yield "unused", item.place, f"{write_name(item.name)} is not a goal, and nothing reads it"


def _unused_functions(model: m.Model) -> Iterator[_Finding]:
    expected = (expectation.condition for test in model.tests for expectation in test.expectations)
    pending, unused = (
        [*(node for _, node in readings(model)), *expected] if model.functions else [],
        dict(model.function),
    )
    while pending and unused:
        calls = (part.function for part in m.walk(pending.pop()) if isinstance(part, m.Call))
        pending += [unused.pop(name).body for name in calls if name in unused]
    for function in unused.values():
        yield "unused", function.place, f"nothing calls the function {write_name(function.name)}"


def _values_never_concluded(plan: Plan) -> Iterator[_Finding]:
    for decision in plan.decisions:
        attribute, member = decision.attribute, decision.slot.member
        if attribute is None or decision.is_input or decision.fact is not None or decision.step_of:
            continue
        given = {decision.default, *(c.constant for c in decision.clauses), *(h.value for h in decision.hypotheses)}
        if member is not None:
            never = [] if True in given else [member]
        else:
            computes = any(clause.constant is None for clause in decision.clauses)
            never = [] if computes else [value for value in attribute.values if value not in given]
        for value in never:
            message = f"nothing concludes the value {write_value(value)} of {write_name(attribute.name)}"
            yield "never-concluded", attribute.place, message


def _conditions(plan: Plan) -> Iterator[tuple[Place | None, ir.Condition]]:
    places = {(hypothesis.attribute, hypothesis.value): hypothesis.place for hypothesis in plan.model.hypotheses}
    yield from ((c.rule.place, condition) for c in plan.next_clauses for condition in _conditions_in(c))
    for decision in plan.decisions:
        yield from ((c.rule.place, condition) for c in decision.clauses for condition in _conditions_in(c))
        yield decision.attribute.place if decision.attribute else None, decision.ask_if
        for hypothesis in decision.hypotheses:
            yield from (
                (places.get((decision.slot.name, plain(hypothesis.value))), node) for node, _ in hypothesis.triples
            )


def _conditions_in(clause: Clause) -> Iterator[ir.Condition]:
    """Its own, and that of each `if` in it."""
    yield clause.condition
    parts = ir.walk(*(node for node in clause.nodes if node.has_choice))
    yield from (part.condition for part in parts if isinstance(part, ir.Choice))


def _never_false(plan: Plan, possibilities: Possibilities) -> Iterator[_Finding]:
    for place, condition in _conditions(plan):
        for test in ir.tests_in(condition):
            if test.slot is None or possibilities.values.get(test.slot) != [True] or True in possibilities.truths(test):
                continue
            decision = plan.decisions[test.slot]
            if decision.fact is None and decision.type is BOOLEAN:
                name, member = (plan.decisions[decision.reads[0]] if decision.step_of else decision).slot
                text = write_condition(m.Flag(name) if member is None else m.Has(name, member))
                advice = f"conclude 'not {text}' somewhere" if decision.default is False else "give it 'default no'"
                yield "never-false", place, f"'not {text}' is never true: nothing can make it false; {advice}"


def _denials_of_the_unasked(plan: Plan) -> Iterator[_Finding]:
    """A rule that has any other way to know whether the question applies is left to `verify`."""
    for clause in (clause for decision in plan.decisions for clause in decision.clauses):
        conditions = list(_conditions_in(clause))
        tests = [test for condition in conditions for test in ir.tests_in(condition)]
        for test in (test for test in tests if test.negated and not test.lacking.inapplicable):
            for asked in (plan.decisions[slot] for slot in test.reads if plan.decisions[slot].may_be_inapplicable):
                others = [part for part in ir.walk(*conditions) if isinstance(part, ir.Status | ir.Test)]
                knows = plan.ancestry(read for part in others if part is not test for read in part.reads)
                if knows.isdisjoint(plan.ancestry(asked.ask_if.reads)):
                    lack = "there is no thing" if asked.step_of else f"{write_name(asked.slot.name)} is not asked"
                    doubt = f"'{write_condition(test.origin)}' is unknown where {lack}"
                    yield "unasked-denial", clause.rule.place, f"{doubt}; {mend_for(asked, test)}"


def _idle_defaults(plan: Plan, model: m.Model, possibilities: Possibilities) -> Iterator[_Finding]:
    for attribute in model.attributes:
        decisions = [plan.decisions[slot] for slot in plan.slots[attribute.name]]
        if attribute.default is None or decisions[0].is_total:
            continue
        bars = [possibilities.bar_to_default(decision) for decision in decisions]
        if attribute.name in model.fact:
            reason = "a fact fixes the value"
        elif bars[0] and all(bars):
            rule = bars[0].rule
            reason = (f"{rule.name} " if rule.row else f"rule {write_name(rule.name)} ") + (
                "always speaks"
                if rule.condition is None
                else "is never ruled out, as nothing makes its condition false"
            )
        elif all(map(_has_opposite_rules, decisions)):
            reason = "one rule's condition is the opposite of another's, so they are never both ruled out"
        elif all(h.is_written for h in decisions[0].hypotheses) and any(map(_always_stands, decisions[0].hypotheses)):
            reason = "it waits for every hypothesis to be ruled out, which takes a probability of 0 or 1"
        else:
            continue
        yield "idle-default", attribute.place, f"the default of {write_name(attribute.name)} never applies: {reason}"


def _has_opposite_rules(decision: Decision) -> bool:
    conditions = {c.rule.condition for c in decision.clauses if c.constant != decision.default}
    return any(isinstance(condition, m.Not) and condition.operand in conditions for condition in conditions)


def _always_stands(hypothesis: ir.Hypothesis) -> bool:
    return hypothesis.prior > 0 and all(0 < triple.py < 1 for _, triple in hypothesis.triples)


def _idle_triples(model: m.Model) -> Iterator[_Finding]:
    for hypothesis in model.hypotheses:
        idle = [write_condition(triple.evidence) for triple in hypothesis.triples if triple.py == triple.pn]
        if idle and not hypothesis.learned:
            message = f"Py equals Pn for {', '.join(idle)}, so that cannot move {write_value(hypothesis.value)}"
            yield "idle-triple", hypothesis.place, message


def _twin_hypotheses(model: m.Model) -> Iterator[_Finding]:
    twins: dict[object, list[m.Hypothesis]] = defaultdict(list)
    for hypothesis in model.hypotheses:
        telling = sorted((repr(t.evidence), t.py, t.pn, t.when_true) for t in hypothesis.triples if t.py != t.pn)
        twins[hypothesis.attribute, tuple(telling)].append(hypothesis)
    for first, *others in twins.values():
        for other in others:
            names = f"{write_value(first.value)} and {write_value(other.value)}"
            yield "twin-outcomes", other.place, f"no answer can tell {names} apart: they have the same triples"
