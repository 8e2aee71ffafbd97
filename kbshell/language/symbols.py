"""What a base declares: all that must be known before its other statements can be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from kbshell.language.notes import cite
from kbshell.model import Kind
from kbshell.paths import Lists

_NOUNS = {
    Kind.BOOLEAN: "yes or no",
    Kind.NUMBER: "a number",
    Kind.INTEGER: "a whole number",
    Kind.TEXT: "text",
    Kind.DATE: "a date",
    Kind.TIME: "a time of day",
    Kind.DATETIME: "a date with a time",
    Kind.CHOICE: "one of a list of values",
    Kind.MANY: "any number of values",
}
_FAMILIES = {Kind.INTEGER: Kind.NUMBER, Kind.CHOICE: Kind.TEXT}
TYPE_NAMES = {kind.value: kind for kind in Kind if kind not in (Kind.CHOICE, Kind.MANY)}


@dataclass(slots=True)
class Domain:
    """The values that an attribute, a column, a variable or an expression can have. `subject` names it in messages."""

    kind: Kind
    subject: str = "this"
    name: str = ""
    values: dict[str, None] = field(default_factory=dict)
    low: float | None = None
    high: float | None = None
    places: int | None = None
    item: str | None = None

    @property
    def family(self) -> Kind:
        """Values of one family can be compared."""
        return _FAMILIES.get(self.kind, self.kind)

    @property
    def noun(self) -> str:
        return _NOUNS[self.kind]

    def __str__(self) -> str:
        return f"{self.subject} is {self.noun}" if self.kind is not Kind.MANY else f"{self.subject} is a 'many of'"


class Symbol(NamedTuple):
    """Something with a name. A value or a group belongs to the attribute `owner`."""

    sort: Literal["attribute", "item", "relation", "function", "value", "group", "rule", "table", "variable"]
    name: str
    owner: str = ""

    def __str__(self) -> str:
        return f"{self.sort} {cite(self.name)}"


@dataclass
class Symbols:
    """`broken` holds the names of faulty declarations: their uses are passed over, not reported as well.

    A function has the domains of its parameters, and then that of its result.
    """

    attributes: dict[str, Domain] = field(default_factory=dict)
    relations: dict[str, tuple[Domain, ...]] = field(default_factory=dict)
    groups: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)
    complete: bool = True
    functions: dict[str, tuple[Domain, ...]] = field(default_factory=dict)
    recursive: set[str] = field(default_factory=set)

    @cached_property
    def lists(self) -> Lists:
        """Only once all attributes are declared."""
        return Lists({name: domain.item for name, domain in self.attributes.items() if domain.item})

    def differences(self, other: "Symbols") -> set[str]:
        """The names that the two declare differently. A group goes by the name of its attribute."""
        return (
            _differing(self.attributes, other.attributes)
            | _differing(self.relations, other.relations)
            | _differing(self.functions, other.functions)
            | _differing(self.groups, other.groups)
            | (self.broken ^ other.broken)
        )


def _differing(one: Mapping[str, object], other: Mapping[str, object]) -> set[str]:
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}
