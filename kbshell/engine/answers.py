"""Reading the answers of a case."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError, suggestion
from kbshell.engine.plan import Plan, share_of
from kbshell.engine.state import Answers
from kbshell.values import match_name, read_value


@dataclass(frozen=True, slots=True)
class Answer:
    """A value that is not quite sure. Its certainty runs from 0, which is not knowing, to 1."""

    value: object
    certainty: float = 1.0

    def __post_init__(self) -> None:
        if not (isinstance(self.certainty, Real) and 0 <= self.certainty <= 1):
            raise KBError(f"a certainty is a number from 0 to 1, not {self.certainty!r}")


def read_case(plan: Plan, case: Mapping[str, object]) -> Answers:
    """The answers by slot. Raises one error with every wrong name and value."""
    if not hasattr(case, "items"):
        raise TypeError(f"a case is a mapping from inputs to values, not {type(case).__name__}")
    facts = plan.model.fact
    answers: Answers = {}
    spelt: dict[str, str] = {}
    mistakes: list[Diagnostic] = []
    for name, raw in case.items():
        try:
            if name in facts and read_value(plan.model.attribute[name], raw) in (None, facts[name]):
                continue
            attribute = relation_named(plan.model, name) or input_named(plan.model, name)
            if spelt.setdefault(attribute.name, name) != name:
                raise KBError(f"{attribute.name} is given twice, as '{spelt[attribute.name]}' and as '{name}'")
            if isinstance(attribute, m.Relation):
                answers |= plan.relations.read(attribute, raw)
                continue
            raw, certainty = (raw.value, float(raw.certainty)) if isinstance(raw, Answer) else (raw, 1.0)
            answers |= answers_to(plan, attribute.name, read_value(attribute, raw), certainty)
        except KBError as error:
            mistakes += error.diagnostics
    if mistakes:
        raise KBError(mistakes)
    return answers


def answers_to(plan: Plan, name: str, value: m.Value | None, certainty: float = 1.0) -> Answers:
    """The answers that an allowed value makes. Any attribute may be given so, as a test may pin one."""
    if value is None or certainty == 0:
        return {}
    return {slot: (share_of(plan.decisions[slot].slot, value), certainty) for slot in plan.slots[name]}


def relation_named(model: m.Model, name: str) -> m.Relation | None:
    if not model.relations or name in model.attribute:
        return None
    return model.relation.get(match_name(str(name), model.relation) or "")


def input_named(model: m.Model, name: str) -> m.Attribute:
    if attribute := model.inputs.get(name):
        return attribute
    match = match_name(str(name), model.attribute)
    if match is None:
        raise KBError(f"there is no input called '{name}'{suggestion(str(name), [*model.inputs, *model.relation])}")
    if match not in model.inputs:
        reason = "a fact fixes it" if match in model.fact else "the base concludes it, and it has no 'ask'"
        raise KBError(f"{match} cannot be given: {reason}")
    return model.inputs[match]
