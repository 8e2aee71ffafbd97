"""Likely mistakes that can be seen without a solver."""

from collections import defaultdict
from collections.abc import Iterator

from kbshell import model as m
from kbshell.authoring.possibilities import Possibilities
from kbshell.diagnostics import Diagnostic, Place
from kbshell.engine.plan import Decision, Plan
from kbshell.language.writer import write_condition, write_name, write_value

_Finding = tuple[str, Place | None, str]


def lint(plan: Plan) -> list[Diagnostic]:
    possibilities = Possibilities(plan)
    findings = [
        *_unused(plan),
        *_values_never_concluded(plan),
        *_never_false(plan, possibilities),
        *_idle_defaults(plan, possibilities),
        *_idle_triples(plan.model),
        *_twin_hypotheses(plan.model),
    ]
    return [Diagnostic(message, place, None, "warning", code) for code, place, message in dict.fromkeys(findings)]


def _unused(plan: Plan) -> Iterator[_Finding]:
    model = plan.model
    needed = {plan.decisions[slot].slot.name for slot in plan.needed}
    # What only a question's wording or a rule for the next step reads has no place in the plan's dependencies.
    nodes: list[m.Node] = [attribute.ask for attribute in model.attributes if attribute.ask]
    for rule in model.rules:
        if any(m.is_for_next_step(conclusion) for conclusion in rule.conclusions):
            nodes += [rule.condition] if rule.condition else []
            nodes += [term for conclusion in rule.conclusions for term in m.computed(conclusion)]
    needed |= {plan.decisions[slot].slot.name for slot in plan.ancestry(s for node in nodes for s in plan.reads(node))}
    if any(rule.learned for rule in model.rules) or any(hypothesis.learned for hypothesis in model.hypotheses):
        # A learner declares every column, so that a whole row of its table is a valid case.
        needed |= {name for name, attribute in model.inputs.items() if not attribute.ask}
    for attribute in model.attributes:
        if attribute.ask and attribute.name not in needed:
            yield "unneeded-question", attribute.place, f"no goal needs the answer to {write_name(attribute.name)}"
    declared: list[m.Attribute | m.Relation] = [*(a for a in model.attributes if not a.ask), *model.relations]
    for item in declared:
        if item.name not in needed and not any(plan.readers[slot] for slot in plan.slots[item.name]):
            yield "unused", item.place, f"{write_name(item.name)} is not a goal, and nothing reads it"


def _values_never_concluded(plan: Plan) -> Iterator[_Finding]:
    for decision in plan.decisions:
        attribute, member = decision.attribute, decision.slot.member
        if attribute is None or decision.is_input or decision.fact is not None:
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


def _never_false(plan: Plan, possibilities: Possibilities) -> Iterator[_Finding]:
    model = plan.model
    conditions = [(rule.place, rule.condition) for rule in model.rules]
    conditions += [(attribute.place, attribute.ask_if) for attribute in model.attributes]
    conditions += [(hypothesis.place, t.evidence) for hypothesis in model.hypotheses for t in hypothesis.triples]
    for place, condition in conditions:
        for node in _denied(condition) if condition else ():
            decision = plan.decisions[plan.reads(node)[0]]
            if decision.fact is None and False not in possibilities.truths(node):
                text = write_condition(node)
                advice = f"conclude 'not {text}' somewhere" if decision.default is False else "give it 'default no'"
                yield "never-false", place, f"'not {text}' is never true: nothing can make it false; {advice}"


def _denied(node: m.Condition, negated: bool = False) -> Iterator[m.Flag | m.Has]:
    """The flags that a condition wants to be false."""
    match node:
        case m.Not():
            yield from _denied(node.operand, not negated)
        case m.And() | m.Or() | m.AtLeast():
            for operand in node.operands:
                yield from _denied(operand, negated)
        case m.Flag() | m.Has() if negated:
            yield node
        case m.Compare(m.Ref(name), comparator, m.Constant(bool(wanted))) if wanted ^ (comparator == "=") ^ negated:
            yield m.Flag(name)


def _idle_defaults(plan: Plan, possibilities: Possibilities) -> Iterator[_Finding]:
    for attribute in plan.model.attributes:
        decisions = [plan.decisions[slot] for slot in plan.slots[attribute.name]]
        if attribute.default is None or decisions[0].is_total:
            continue
        bars = [possibilities.bar_to_default(decision) for decision in decisions]
        if decisions[0].fact is not None:
            reason = "a fact fixes the value"
        elif bars[0] and all(bars):
            rule = bars[0].rule
            reason = f"rule {write_name(rule.name)} " + (
                "always speaks"
                if rule.condition is None
                else "is never ruled out, as nothing makes its condition false"
            )
        elif all(map(_has_opposite_rules, decisions)):
            reason = "one rule's condition is the opposite of another's, so they are never both ruled out"
        elif any(map(_always_stands, decisions[0].hypotheses)):
            reason = "it waits for every hypothesis to be ruled out, which takes a probability of 0 or 1"
        else:
            continue
        yield "idle-default", attribute.place, f"the default of {write_name(attribute.name)} never applies: {reason}"


def _has_opposite_rules(decision: Decision) -> bool:
    conditions = {c.rule.condition for c in decision.clauses if c.written and c.constant != decision.default}
    return any(isinstance(condition, m.Not) and condition.operand in conditions for condition in conditions)


def _always_stands(hypothesis: m.Hypothesis) -> bool:
    return hypothesis.prior > 0 and all(0 < triple.py < 1 for triple in hypothesis.triples)


def _idle_triples(model: m.Model) -> Iterator[_Finding]:
    for hypothesis in model.hypotheses:
        idle = [write_condition(triple.evidence) for triple in hypothesis.triples if triple.py == triple.pn]
        if idle and not hypothesis.learned:
            message = f"Py equals Pn for {', '.join(idle)}, so that cannot move {write_value(hypothesis.value)}"
            yield "idle-triple", hypothesis.place, message


def _twin_hypotheses(model: m.Model) -> Iterator[_Finding]:
    twins: dict[object, list[m.Hypothesis]] = defaultdict(list)
    for hypothesis in model.hypotheses:
        telling = sorted((repr(t.evidence), t.py, t.pn) for t in hypothesis.triples if t.py != t.pn)
        twins[hypothesis.attribute, tuple(telling)].append(hypothesis)
    for first, *others in twins.values():
        for other in others:
            names = f"{write_value(first.value)} and {write_value(other.value)}"
            yield "twin-outcomes", other.place, f"no answer can tell {names} apart: they have the same triples"
