"""Reading one cell, or a column of them, as values of an attribute."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import date

from kbshell.model import Attribute, Kind, Value
from kbshell.values.cells import BadValue, Fault, plain, quoted
from kbshell.values.choices import choices_of, truth_of
from kbshell.values.dates import read_date
from kbshell.values.numbers import TWO_WAYS, exact_number, within
from kbshell.values.showing import cell_text
from kbshell.values.spelling import Spelling

_NO_NUMBER = frozenset(("na", "n/a", "-", "–", "—"))
_SIMPLE_NUMBER = r"-?\d{1,15}(?:[.,]\d+)?"
_WHATEVER_THE_MARK = re.compile(rf"(?!-?{TWO_WAYS}$){_SIMPLE_NUMBER}")
_WITH_MARK = {mark: re.compile(rf"-?\d{{1,15}}(?:[{mark}]\d+)?") for mark in ".,"}
_SIMPLE_INTEGER = re.compile(r"-?\d{1,18}")
_ISO_DATE = re.compile(r"(?!0000)[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])")  # Days that every month has.


def read_value(attribute: Attribute, raw: object) -> Value | None:
    """The value that someone typed or a program passed; None for unknown. Raises `BadValue`."""
    if type(raw) is str and "," in raw and attribute.kind is Kind.INTEGER:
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
        return _read_numbers(attribute, raws, ways, carefully)
    if attribute.kind is Kind.DATE:
        iso = _ISO_DATE.fullmatch
        return [date.fromisoformat(raw) if type(raw) is str and iso(raw) else carefully(raw) for raw in raws]
    return list(map(carefully, raws))


def read_boolean(raw: object) -> bool | None:
    """The truth that a cell spells; None when it spells neither."""
    return truth_of(plain(raw))


def _read_numbers(
    attribute: Attribute,
    raws: Sequence[object],
    marks: frozenset[str],
    carefully: Callable[[object], Value | BadValue | None],
) -> list[Value | BadValue | None]:
    """Nearly every cell is a bare number in range, which needs none of the general routine."""
    low, high = _range(attribute)
    low, high = max(low, -1e18), min(high, 1e18)
    whole = attribute.kind is Kind.INTEGER
    fractions = _WHATEVER_THE_MARK if len(marks) == 2 else _WITH_MARK["," if "," in marks else "."]
    simple = (_SIMPLE_INTEGER if whole else fractions).fullmatch
    convert = int if whole else float
    values: list[Value | BadValue | None] = []
    for raw in raws:
        if type(raw) is str and simple(raw):
            number = convert(raw.replace(",", "."))
        elif type(raw) is int or (type(raw) is float and not whole):
            number = raw
        else:
            number = math.nan
        values.append(convert(number) if low <= number <= high else carefully(raw))
    return values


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
