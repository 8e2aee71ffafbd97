"""Values as text: for people, and for a cell that will be read again."""

from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal

from kbshell.model import Attribute, Kind
from kbshell.values.cells import day_if_midnight, plain
from kbshell.values.units import with_unit
from kbshell.words import Message

YES, NO = Message("yes"), Message("no")
NOTHING = "()"
_EXACT_WHOLE = 2**53


def show_value(value: object, attribute: Attribute | None = None) -> str:
    """A value as people read it: yes and no, the attribute's labels, places and unit, and no rounding noise."""
    value = plain(value)
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return YES if value else NO
    if attribute and isinstance(value, int | float):
        figure = _padded(show_value(value), attribute.places)
        return with_unit(figure, attribute.unit) if attribute.unit else figure
    if isinstance(value, float):
        is_a_figure = abs(value) >= 1e9 or float(f"{value:.15g}") == value
        return _number(value, 15 if is_a_figure else 12)
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="auto" if value.second or value.microsecond else "minutes").replace("T", " ")
    if isinstance(value, str):
        return next((label for name, label in attribute.labels if name == value), value) if attribute else value
    if isinstance(value, tuple):
        return f"({', '.join(map(show_value, value))})"
    if isinstance(value, set | frozenset):
        declared = attribute.values if attribute else ()
        members = [member for member in declared if member in value] or _sorted(value)
        return ", ".join(show_value(member, attribute) for member in members) if value else _none(declared)
    return cell_text(value)


def cell_text(value: object, attribute: Attribute | None = None) -> str:
    """A cell or a value as text that `read_value` reads back; empty for unknown.

    A number has its attribute's places. A midnight is written as its day, unless the attribute is a `datetime`.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal) and value.is_finite():
        return f"{value:f}"
    value = plain(value) if attribute and attribute.kind is Kind.DATETIME else day_if_midnight(plain(value))
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if attribute and attribute.places and isinstance(value, int | float):
        return _padded(cell_text(value), attribute.places)
    if isinstance(value, float):
        return _number(value, 15)
    if isinstance(value, int) and abs(value) > _EXACT_WHOLE:
        return f"{Decimal(value):f}"  # `str` refuses more than 4,300 digits.
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(it, dict | list) for it in value)):
        from kbshell.values.json_text import encode

        return encode(value)
    if isinstance(value, tuple):
        return f"({', '.join(map(_member, value))})"
    if isinstance(value, set | frozenset | list):
        return ", ".join(map(_member, value if isinstance(value, list) else _sorted(value))) or NOTHING
    return str(value)


def _number(number: float, digits: int) -> str:
    return str(int(number)) if number.is_integer() and abs(number) <= _EXACT_WHOLE else f"{number:.{digits}g}"


def _padded(figure: str, places: int | None) -> str:
    """A figure with more places, such as a bound, keeps them."""
    if places is None or not (number := Decimal(figure)).is_finite():
        return figure
    return f"{number:.{max(places, -int(number.as_tuple().exponent))}f}"


def _none(declared: tuple[str, ...]) -> str:
    return NOTHING if any(value.casefold() == "none" for value in declared) else "none"


def _member(member: object) -> str:
    text = member.isoformat(" ") if isinstance(member, datetime) else cell_text(member)
    if isinstance(member, str) and (text != text.strip() or text in ("", "?") or set(text) & set(',;|"()[]{}\n')):
        return '"' + text.replace('"', '""') + '"'
    return text


def _sorted(members: Iterable[object]) -> list[object]:
    try:
        return sorted(members)  # type: ignore[type-var]
    except TypeError:
        return sorted(members, key=str)
