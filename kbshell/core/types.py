"""One object for each type of value: how the engine holds it, compares it and hands it out."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, Literal

from kbshell.core import numbers
from kbshell.model import Kind

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True, eq=False)
class Type:
    """`python` is the class of a value as it is read, which `held` takes into the engine and `public` takes out.

    `column` says how many cases' values are stored, and `sort` is the solver's. A value also serves as one of the
    type that it lies `within`. Dates and times are stored as a `count` of days or microseconds, which `counted` undoes.
    """

    name: str
    python: type
    column: Literal["bits", "ratios", "floats", "counts", "symbols"]
    sort: Literal["Bool", "Int", "Real"]
    held: Callable[[Any], Any] = _unchanged
    public: Callable[[Any], Any] = _unchanged
    same: Callable[[Any, Any], Any] = operator.eq
    within: "Type | None" = None
    count: Callable[[Any], int] = int
    counted: Callable[[int], Any] = int

    def __repr__(self) -> str:
        return self.name

    def serves_as(self, other: "Type") -> bool:
        return self is other or (self.within is not None and self.within.serves_as(other))

    @property
    def is_numeric(self) -> bool:
        return self.column in ("ratios", "floats")


# Whatever compares as Python compares it. It is also the type of a variable that no column gives one.
ANY = Type("any", object, "symbols", "Int")
BOOLEAN = Type("boolean", bool, "bits", "Bool", within=ANY)
TEXT = Type("text", str, "symbols", "Int", within=ANY)
DATE = Type(
    "date", date, "counts", "Int", within=ANY,
    count=lambda day: (day - _EPOCH.date()).days, counted=lambda count: _EPOCH.date() + timedelta(count),
)  # fmt: skip
DATETIME = Type(
    "datetime", datetime, "counts", "Int", within=ANY,
    count=lambda moment: (moment - _EPOCH) // _MICROSECOND, counted=lambda count: _EPOCH + count * _MICROSECOND,
)  # fmt: skip
TIME = Type(
    "time", time, "counts", "Int", within=ANY,
    count=lambda clock: DATETIME.count(datetime.combine(_EPOCH, clock)),
    counted=lambda count: DATETIME.counted(count).time(),
)  # fmt: skip
NUMBER = Type("number", float, "ratios", "Real", numbers.exact, numbers.nearest, within=ANY)
INTEGER = Type("integer", int, "ratios", "Int", numbers.exact, within=NUMBER)
# A whole number up to 20, written out. As an exponent or a count of places, every back end can follow it exactly.
SMALL = Type("small", int, "ratios", "Int", within=INTEGER)
# What has no exact value: a probability, a certainty, a root, most powers, and whatever is computed from one.
APPROXIMATE = Type("approximate", float, "floats", "Real", float, same=numbers.near)

# A `many of` is held as one boolean for each of its values.
TYPE_OF = {
    Kind.BOOLEAN: BOOLEAN,
    Kind.MANY: BOOLEAN,
    Kind.CHOICE: TEXT,
    Kind.TEXT: TEXT,
    Kind.DATE: DATE,
    Kind.TIME: TIME,
    Kind.DATETIME: DATETIME,
    Kind.NUMBER: NUMBER,
    Kind.INTEGER: INTEGER,
}
_BY_CLASS = {each.python: each for each in (BOOLEAN, TEXT, DATE, TIME, DATETIME, APPROXIMATE)} | {frozenset: ANY}


def type_of_value(value: object) -> Type:
    """Of a value as the engine holds it."""
    if type(value) is int:
        return SMALL if abs(value) <= 20 else INTEGER
    return _BY_CLASS.get(type(value), NUMBER)


def plain(value: Any) -> Any:
    """A held value, or a row of them, with no fraction left in it."""
    if type(value) is tuple:
        return tuple(map(plain, value))
    return numbers.nearest(value) if hasattr(value, "denominator") and not isinstance(value, int) else value
