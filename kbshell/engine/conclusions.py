"""What a state holds, as the values that callers get."""

from collections.abc import Callable
from typing import Any

from kbshell import model as m
from kbshell.core.numbers import LARGEST
from kbshell.core.plan import Plan
from kbshell.core.types import plain
from kbshell.engine.reference.state import State
from kbshell.values.spoken import Shown
from kbshell.words import Joined

# The routes add up certainties in different orders, which moves their last digits.
CERTAINTY_PLACES = 12
# An amount without a declared range leaves a bound near the largest number, however it is scaled.
_NO_LIMIT = 1e200


def value_of(name: str, plan: Plan, state: State) -> Any:
    """The value. For a `many of` or a relation it is what is known to be there, unless that could pass for none."""
    slots = plan.slots[name]
    decision, value = plan.decisions[slots[0]], state.values[slots[0]]
    if decision.attribute is None:
        return value.public(plan.model.relation[name]) if value.rows or state.certainties[slots[0]] else None
    if decision.slot.member is not None:
        return members_present(decision.attribute, [state.values[slot] for slot in slots])
    return None if value is None else decision.type.public(value)


def bounds_of(slot: int, record: State) -> tuple[Any, Any]:
    """The least and the most that an open total can come to, with None for no limit."""
    low, high, _ = record.bounds.get(slot, (-LARGEST, LARGEST, 1))
    return plain(low) if low > -_NO_LIMIT else None, plain(high) if high < _NO_LIMIT else None


def nested(values: dict[str, Any]) -> dict[str, Any]:
    """With a dictionary for the start of some dotted names, unless that is a name itself."""
    groups: dict[str, dict[str, Any]] = {}
    found: dict[str, Any] = {}
    for name, value in values.items():
        head, dot, rest = name.partition(".")
        if dot and head not in values:
            found[head] = groups.setdefault(head, {})
            groups[head][rest] = value
        else:
            found[name] = value
    return found | {head: nested(group) for head, group in groups.items()}


def members_present(attribute: m.Attribute, presence: list[bool | None]) -> frozenset[str] | None:
    present = frozenset(value for value, there in zip(attribute.values, presence, strict=True) if there)
    return present if present or None not in presence else None


def fill(template: m.Template, model: m.Model, value_named: Callable[[str], Any]) -> str:
    """A question with values in its places, and a question mark for one that is unknown."""

    def shown(name: str) -> str:
        value = value_named(name)
        return "?" if value is None else Shown(value, model.attribute[name])

    return Joined("", (part if isinstance(part, str) else shown(part.attribute) for part in template.parts))
