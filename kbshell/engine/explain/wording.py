"""What the explainers share: how they word slots, rules and numbers, and what each may ask of the whole."""

import math
from functools import partial
from typing import Any, Protocol

from kbshell import model as m
from kbshell.core.ir import Clause, Condition, Decision, Node
from kbshell.core.plan import Plan
from kbshell.core.types import plain
from kbshell.engine.conclusions import fill, value_of
from kbshell.engine.explain.steps import Draft, Phrase, Step, Task
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import State
from kbshell.values import show_value


class CaseExplainer(Protocol):
    evaluator: Evaluator
    plan: Plan
    record: State
    phrase: Phrase

    def value(self, slot: int) -> Draft: ...
    def truth(self, condition: Condition) -> float: ...
    def words(self, condition: Condition) -> str: ...
    def grounds(self, condition: Condition) -> list[Task]: ...
    def readings(self, node: Node) -> list[Task]: ...


def claim(decision: Decision, value: Any) -> str:
    """That a slot has a value."""
    name, member = decision.slot
    if member is not None:
        return f"{name} {'has' if value else 'does not have'} {show_value(member, decision.attribute)}"
    return f"{name} = {show_value(plain(value), decision.attribute)}"


def bounds_text(low: Any, high: Any, attribute: m.Attribute | None = None) -> str:
    """Where a total must end. Either end may be None."""
    ends = (("at least", low), ("at most", high))
    return " and ".join(f"{words} {show_value(end, attribute)}" for words, end in ends if end is not None)


def doubt(certainty: float) -> str:
    return "" if certainty == 1 else f" (certainty {certainty:.4g})"


def count_of_facts(count: int) -> str:
    return "1 fact" if count == 1 else f"{count:,} facts" if count else "no facts"


def chance(probability: float) -> str:
    """Enough digits to keep a probability apart from 0 and from 1."""
    nines = math.floor(-math.log10(1 - probability)) if 0.99 < probability < 1 else 1
    return f"{probability:.{nines + 2}g}"


def truth_word(truth: float) -> str:
    return "true" if truth > 0 else "false" if truth < 0 else "unknown"


def rule_step(clause: Clause, status: str, remark: str, explainer: CaseExplainer) -> Step:
    rule, plan, phrase = clause.rule, explainer.plan, explainer.phrase
    model = plan.model
    standing = [f"priority {rule.priority}"] if rule.priority else []
    if rule.learned:
        standing.append(f"learned, right on {rule.learned.right} of {rule.learned.decided}")
    head = f"rule {rule.name} ({', '.join(standing)})" if standing else f"rule {rule.name}"
    condition = "" if rule.condition is None else f"if {phrase(rule.condition, model)} then "
    text = f"{head}{remark}: {condition}{phrase(clause.conclusion, model)}"
    because = rule.because and fill(
        m.worded(rule.because, model.attribute), model, partial(value_of, plan=plan, state=explainer.record)
    )
    return Step("rule", text, status, m.target(clause.conclusion), rule=rule.name, because=because)
