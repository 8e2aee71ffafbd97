"""Reading one cell, or a column of them, as values of an attribute."""

import math
from collections.abc import Collection, Sequence
from datetime import date

from kbshell.model import Attribute, Kind, Value
from kbshell.values.bulk import bare_numbers, in_bulk, iso_dates
from kbshell.values.cells import BadValue, Fault, plain, quoted
from kbshell.values.choices import choices_of, truth_of
from kbshell.values.dates import read_date
from kbshell.values.numbers import exact_number, within
from kbshell.values.showing import cell_text
from kbshell.values.spelling import Spelling

_NUMBER, _INTEGER = Kind.NUMBER, Kind.INTEGER  # Looking up an enum's member costs as much as reading a number.
_NO_NUMBER = frozenset(("na", "n/a", "-", "–", "—"))


def read_value(attribute: Attribute, raw: object) -> Value | None:
    """The value that someone typed or a program passed; None for unknown. Raises `BadValue`."""
    kind = attribute.kind
    if (type(raw) is int and (kind is _INTEGER or kind is _NUMBER)) or (type(raw) is float and kind is _NUMBER):
        low, high = attribute.low, attribute.high
        if -1e300 < raw < 1e300 and (low is None or low <= raw) and (high is None or raw <= high):
            return raw if kind is _INTEGER else float(raw)
    elif type(raw) is str and kind is _INTEGER and "," in raw:
        return _read(attribute, raw, Spelling(Kind.INTEGER, [raw]).ways)
    return _read(attribute, raw, ())


def read_values(
    attribute: Attribute, raws: Sequence[object], spelling: Spelling | None = None
) -> list[Value | BadValue | None]:
    """The values of a column, whose other cells settle `1,234` and `03/04/2020`.

    When `raws` is only a part of the column, pass the `spelling` of the whole.
    """
    if spelling is None:
        spelling = Spelling(attribute.kind)
        if spelling.matters_to(raws):
            spelling.observe(raws)
    ways = spelling.ways

    def carefully(raw: object) -> Value | BadValue | None:
        try:
            return _read(attribute, raw, ways)
        except BadValue as error:
            return BadValue(error.diagnostics)  # Without the traceback, which would keep its frames alive.

    if attribute.kind.numeric:
        whole, (low, high) = attribute.kind is Kind.INTEGER, _range(attribute)
        return in_bulk(raws, lambda stretch: bare_numbers(stretch, whole, ways, low, high), carefully)
    if attribute.kind is Kind.DATE:
        return in_bulk(raws, iso_dates, carefully)
    return list(map(carefully, raws))


def read_boolean(raw: object) -> bool | None:
    """The truth that a cell spells; None when it spells neither."""
    return truth_of(plain(raw))


def _read(attribute: Attribute, raw: object, ways: Collection[str]) -> Value | None:
    raw = plain(raw)
    if raw is None or (isinstance(raw, str) and _says_unknown(attribute, raw.strip())):
        return None
    try:
        if isinstance(raw, Fault):
            raise BadValue(raw.reason)
        return _read_known(attribute, raw, ways)
    except BadValue as error:
        raise BadValue(f"{attribute.name}: {error.diagnostics[0].message}") from None


def _says_unknown(attribute: Attribute, text: str) -> bool:
    if text == "?":
        return text not in attribute.values
    return not text or (len(text) <= 3 and attribute.kind.numeric and text.lower() in _NO_NUMBER)


def _read_known(attribute: Attribute, raw: object, ways: Collection[str]) -> Value:
    match attribute.kind:
        case Kind.CHOICE:
            return choices_of(attribute.values, attribute.labels).one(raw)
        case Kind.NUMBER | Kind.INTEGER:
            return _read_number(attribute, raw, ways)
        case Kind.BOOLEAN:
            truth = truth_of(raw)
            if truth is None:
                raise BadValue(f"{quoted(raw)} is not yes or no")
            return truth
        case Kind.MANY:
            return choices_of(attribute.values, attribute.labels).many(raw)
        case Kind.DATE:
            return read_date(raw, ways)
        case Kind.TEXT:
            if not isinstance(raw, str | int | float | date):
                raise BadValue(f"{quoted(raw)} is not text")
            return cell_text(raw).strip()


def _read_number(attribute: Attribute, raw: object, marks: Collection[str]) -> float:
    number = exact_number(raw, marks)
    if attribute.kind is Kind.INTEGER and not math.isclose(number, round(number), rel_tol=1e-15):
        raise BadValue(f"{quoted(raw)} is not a whole number")
    low, high = _range(attribute)
    if not within(number, low, high):
        span = "..".join(cell_text(end) if math.isfinite(end) else "" for end in (low, high))
        raise BadValue(f"{quoted(raw)} is outside {span}")
    return round(number) if attribute.kind is Kind.INTEGER else float(number)


def _range(attribute: Attribute) -> tuple[float, float]:
    return -math.inf if attribute.low is None else attribute.low, math.inf if attribute.high is None else attribute.high
