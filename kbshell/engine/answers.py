"""Reading the answers of a case, for the evaluator that its base needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, cast

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.diagnostics import Diagnostic, KBError, suggestion
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers
from kbshell.values import match_name, read_value
from kbshell.words import Message

if TYPE_CHECKING:
    from kbshell.engine.relations.runtime import RelationalEvaluator


@dataclass(frozen=True, slots=True)
class Answer:
    """A value that is not quite sure. Its certainty runs from 0, which is not knowing, to 1."""

    value: object
    certainty: float = 1.0

    def __post_init__(self) -> None:
        if not (isinstance(self.certainty, Real) and 0 <= self.certainty <= 1):
            raise KBError(Message("a certainty is a number from 0 to 1, not {value}", value=repr(self.certainty)))


def value_and_certainty(given: object) -> tuple[object, float]:
    """A bare value is sure."""
    return (given.value, float(given.certainty)) if isinstance(given, Answer) else (given, 1.0)


def evaluator_for(plan: Plan) -> Evaluator:
    if not plan.is_relational:
        return Evaluator(plan)
    from kbshell.engine.relations.runtime import RelationalEvaluator

    return RelationalEvaluator(plan)


def relational(evaluator: Evaluator) -> "RelationalEvaluator":
    """That of a base which is known to have relations."""
    return cast("RelationalEvaluator", evaluator)


def after_steps(evaluator: Evaluator, answers: Answers, steps: int) -> Answers:
    """The answers that hold that many steps on."""
    if not isinstance(steps, Integral) or steps < 0:
        raise KBError(f"the number of steps is a whole number from 0 up, not {steps!r}")
    return relational(evaluator).stepper.after(answers, steps) if evaluator.plan.next_clauses else answers


class NoSuchInput(KBError):
    """A key of a case names nothing that can be given."""


def entries(case: Mapping[str, object], model: m.Model, prefix: str = "") -> Iterator[tuple[str, object]]:
    """A case's keys and values, with a dotted name for each entry of a mapping within it."""
    if not hasattr(case, "items"):
        raise TypeError(f"a case is a mapping from inputs to values, not {type(case).__name__}")
    for key, raw in case.items():
        name = f"{prefix}{key}" if prefix else key
        is_group = isinstance(raw, Mapping | None) and name not in model.attribute and name not in model.relation
        if is_group and any(f".{name}.".casefold() in f".{other}".casefold() for other in model.attribute):
            yield from entries(cast("Mapping[str, object]", raw or {}), model, f"{name}.")
        else:
            yield name, raw


def read_case(evaluator: Evaluator, case: Mapping[str, object], ignore_extra: bool = False) -> Answers:
    """The answers by slot. Raises one error with every wrong name and value."""
    plan = evaluator.plan
    facts = plan.model.fact
    answers: Answers = {}
    spelt: dict[str, str] = {}
    mistakes: list[Diagnostic] = []
    for name, raw in entries(case, plan.model):
        try:
            if name in facts and read_value(plan.model.attribute[name], raw) in (None, facts[name]):
                continue
            attribute = relation_named(plan.model, name) or input_named(plan.model, name)
            if spelt.setdefault(attribute.name, name) != name:
                raise KBError(f"{attribute.name} is given twice, as '{spelt[attribute.name]}' and as '{name}'")
            if isinstance(attribute, m.Relation):
                answers |= {} if raw is None else relational(evaluator).given.read(attribute, raw)
                continue
            raw, certainty = value_and_certainty(raw)
            answers |= answers_to(plan, attribute.name, read_value(attribute, raw), certainty)
        except KBError as error:
            mistakes += () if ignore_extra and isinstance(error, NoSuchInput) else error.diagnostics
    if mistakes:
        raise KBError(mistakes)
    return answers


def answers_to(plan: Plan, name: str, value: m.Value | None, certainty: float = 1.0) -> Answers:
    """The answers that an allowed value makes. Any attribute may be given so, as a test may pin one."""
    if value is None or certainty == 0:
        return {}
    return {slot: (plan.held(slot, value), certainty) for slot in plan.slots[name]}


def relation_named(model: m.Model, name: str) -> m.Relation | None:
    if not model.relations or name in model.attribute:
        return None
    return model.relation.get(match_name(str(name), model.relation) or "")


def fact_named(model: m.Model, name: str, raw: object = None) -> tuple[str, m.Row] | None:
    """One fact, as a relation's name and a row or as the text `name(a, b)`. None if no relation is meant."""
    if not model.relations:
        return None
    from kbshell.engine.relations.given import read_fact

    return read_fact(partial(relation_named, model), name, raw)


def input_named(model: m.Model, name: str) -> m.Attribute:
    if attribute := model.inputs.get(name):
        return attribute
    match = match_name(str(name), model.attribute)
    if match is None:
        raise NoSuchInput(
            Message(
                "there is no input called '{name}'{hint}",
                name=str(name),
                hint=suggestion(str(name), [*model.inputs, *model.relation]),
            )
        )
    if match not in model.inputs:
        raise not_an_input(match, is_fixed=match in model.fact)
    return model.inputs[match]


def not_an_input(name: str, is_fixed: bool) -> NoSuchInput:
    reason = Message("a fact fixes it") if is_fixed else Message("the base concludes it, and it has no 'ask'")
    return NoSuchInput(Message("{name} cannot be given: {reason}", name=name, reason=reason))
