"""A result as a template sees it: values that compare and compute as they are, and print as people read them."""

import re
from datetime import date, time
from types import SimpleNamespace
from typing import Any, NoReturn

from kbshell import model as m
from kbshell.core.numbers import TRUSTED_DIGITS
from kbshell.engine.conclusions import value_of
from kbshell.engine.explain.grounds import Grounds
from kbshell.engine.result import Result
from kbshell.values.spoken import Shown, capitalised
from kbshell.words import Listing, Message, say

_STEP = re.compile(r"\[(\d+)\]|([^.\[]+)")


class Absent:
    """What has no value is false. What is only unknown may be printed, but a test of it could word a wrong letter."""

    def __init__(self, name: str, text: str, is_unknown: bool) -> None:
        self._name, self._text, self._is_unknown = name, text, is_unknown

    def __str__(self) -> str:
        return self._text

    def __bool__(self) -> bool:
        return self._is_unknown and self._refuse()

    def __eq__(self, other: object) -> bool:
        return bool(self)

    def __iter__(self) -> Any:
        return self._refuse() if self._is_unknown else iter(())

    def _refuse(self, *others: object) -> NoReturn:
        raise ValueError(f"it uses {self._name}, which is not known; guard that with 'if {self._name} is known'")

    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse
    __truediv__ = __rtruediv__ = __float__ = __int__ = __round__ = _refuse


class _Label(str):
    """It is the label to a filter, and equals the value's own name too."""

    name: str

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True or self.name == getattr(other, "name", other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.name)


class _Figure:
    text: str

    def __str__(self) -> str:
        return self.text


class _Whole(_Figure, int): ...


class _Fraction(_Figure, float): ...


class Thing(SimpleNamespace):
    def __str__(self) -> str:
        return ", ".join(map(str, vars(self).values()))


def names_in(model: m.Model) -> set[str]:
    return {str(_steps(name)[0]) for name in (*model.attribute, *model.relation) if not model.lists.owner(name)}


def values_of(result: Result, language: str) -> dict[str, Any]:
    """Dotted names nest, and a list holds its things. A list comes before its cells in the model."""
    model, root = result.engine.plan.model, Thing()
    for name in (*model.attribute, *model.relation):
        if name in model.attribute and (model.attribute[name].step_of or "[row " in name):
            continue
        *way, last = _steps(name)
        place: Any = root
        for step in way:
            if not isinstance(place, Absent):
                place = place[step - 1] if isinstance(step, int) else vars(place).setdefault(step, Thing())
        if isinstance(place, Thing):
            setattr(place, str(last), _value(result, name, language))
    return vars(root)


def answers_of(result: Result, language: str) -> list[Thing]:
    """Each question that was answered and applies, with its answer."""
    case = Grounds(result.explainer, result.engine.written)
    return [
        Thing(
            question=say(case.filled(it.ask), language) if it.ask else capitalised(say(case.called(name), language)),
            answer=say(Shown(case.known(name), it), language),
        )
        for name, it in case.model.inputs.items()
        if case.is_answered(name)
    ]


def written(value: object, language: str) -> str:
    """Whatever a tag comes to, as text."""
    if isinstance(value, list | tuple):
        items = [written(item, language) for item in value]
        are_sentences = all(item.rstrip("”»").endswith((".", "?", "!")) for item in items)
        return (" ".join(items) if are_sentences else say(Listing(items), language)) or say(Message("none"), language)
    if type(value) is float:
        value = float(f"{value:.{TRUSTED_DIGITS}g}") if abs(value - round(value, 6)) < 1e-9 else value
    return (
        say(Shown(value), language)
        if type(value) in (bool, int, float) or isinstance(value, date | time)
        else str(value)
    )


def _value(result: Result, name: str, language: str) -> object:
    plan = result.engine.plan
    value = value_of(name, plan, result.record)
    certainties = [result.record.certainties[slot] for slot in plan.slots[name]]
    if value is None or 0 in certainties:
        is_unknown = 0 in certainties
        return Absent(name, say(Shown(None), language) if is_unknown else "—", is_unknown)
    if relation := plan.model.relation.get(name):
        columns = [_identifier(column.name) for column in relation.columns]
        return [Thing(**dict(zip(columns, row, strict=True))) for row in sorted(value)]
    attribute = plan.model.attribute[name]
    if attribute.declared.item:
        return [Thing() for _ in range(value)]
    if attribute.kind is m.Kind.MANY:
        return [_held(member, attribute, language) for member in attribute.values if member in value]
    return _held(value, attribute, language)


def _held(value: Any, attribute: m.Attribute, language: str) -> object:
    text = say(Shown(value, attribute), language)
    if attribute.values:
        label = _Label(text)
        label.name = value
        return label
    if attribute.kind.numeric:
        figure = _Whole(value) if isinstance(value, int) else _Fraction(value)
        figure.text = text
        return figure
    return value


def _steps(path: str) -> list[str | int]:
    return [int(number) if number else _identifier(name) for number, name in _STEP.findall(path)] or ["_"]


def _identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name)
