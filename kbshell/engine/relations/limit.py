"""Refusing a run that outgrows the limit on derived facts."""

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.engine.plan import Clause, Plan

_REMEDY = "raise the limit with --max-facts (max_facts= in Python)"


def too_many_facts(plan: Plan, clause: Clause) -> KBError:
    rule, relation = clause.rule, m.target(clause.conclusion)
    cause = f"rule {rule.name} was still adding to {relation} at the limit of {plan.max_facts:,} derived facts"
    return KBError(Diagnostic(f"{cause}; if it does end, {_REMEDY}", rule.place))


def too_many_matches(plan: Plan, condition: m.Condition | None) -> KBError:
    """For an aggregate or an attribute's rule, whose matches take up memory as facts would."""
    clauses = (clause for decision in plan.decisions for clause in decision.clauses)
    rule = next((c.rule for c in clauses if any(part is condition for n in c.nodes() for part in m.walk(n))), None)
    cause = f"{f'rule {rule.name}' if rule else 'an aggregate'} has more matches than the limit of {plan.max_facts:,}"
    advice = f"see that its patterns share a variable, or {_REMEDY}"
    return KBError(Diagnostic(f"{cause}; {advice}", rule.place if rule else None))
