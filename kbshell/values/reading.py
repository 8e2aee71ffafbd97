"""Reading one cell, or a column of them, as values of an attribute."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import date, time
from functools import partial
from typing import Any

from kbshell.model import Attribute, Kind, Value
from kbshell.values.bulk import bare_numbers, dates, datetimes_by_parts, in_bulk, iso_moments, with_places
from kbshell.values.cells import LONGEST_EXACT, BadValue, Fault, TwoReadings, plain, quoted
from kbshell.values.choices import choices_of, truth_of
from kbshell.values.dates import read_date, read_datetime
from kbshell.values.languages import day_order, decimal_mark, in_english
from kbshell.values.numbers import exact_number, readings, within, without_noise
from kbshell.values.showing import cell_text
from kbshell.values.spelling import Spelling, mark_in
from kbshell.values.spoken import Called, Shown
from kbshell.values.times import read_time
from kbshell.values.units import duration_in, without_unit
from kbshell.words import Joined, Listing, Message, Plural

_NUMBER, _INTEGER = Kind.NUMBER, Kind.INTEGER  # Looking up an enum's member costs as much as reading a number.
_NO_NUMBER = frozenset(("na", "n/a", "-", "–", "—"))
_SHORTENED = re.compile(r"\d[.,]\d+E\+1[1-9]")  # How a spreadsheet saves a number of 12 digits or more as text.
_PER_CENT = re.compile(r"%|per ?cent|процент|phần trăm", re.IGNORECASE)


def read_value(attribute: Attribute, raw: object, language: str | None = None) -> Value | None:
    """The value that someone typed or a program passed; None for unknown. Raises `BadValue`.

    The `language` that a base declares settles `1.500` and `03/04/2020`, and adds its words for months, yes and no.
    """
    kind = attribute.kind
    takes_floats = kind is _NUMBER and attribute.places is None
    if (type(raw) is int and (kind is _INTEGER or kind is _NUMBER)) or (type(raw) is float and takes_floats):
        low, high = attribute.low, attribute.high
        if -LONGEST_EXACT < raw < LONGEST_EXACT and (low is None or low <= raw) and (high is None or raw <= high):
            return raw if kind is _INTEGER else float(raw)
    return _read(attribute, raw, None, language)


def read_values(
    attribute: Attribute, raws: Sequence[object], spelling: Spelling | None = None, *, table_mark: str = ""
) -> list[Value | BadValue | None]:
    """The values of a column, whose other cells settle `1,234` and `03/04/2020`.

    When `raws` is only a part of the column, pass the `spelling` of the whole. `table_mark` is as for `Spelling`.
    """
    if spelling is None:
        spelling = Spelling.of(attribute, table_mark=table_mark)
        if spelling.matters_to(raws):
            spelling.observe(raws)

    def carefully(raw: object) -> Value | BadValue | None:
        try:
            return _read(attribute, raw, spelling)
        except BadValue as error:
            return BadValue(error.diagnostics)  # Without the traceback, which would keep its frames alive.

    if attribute.kind.numeric:
        return in_bulk(raws, _numbers_at_once(attribute, spelling), carefully)
    if attribute.kind is Kind.TIME:
        return in_bulk(raws, lambda stretch: iso_moments(stretch, time), carefully)
    if attribute.kind.temporal:
        timed = Attribute(attribute.name, Kind.DATETIME)
        datetimes = datetimes_by_parts(lambda day: _read(timed, f"{day} 00:00", spelling))
        return in_bulk(
            raws, partial(dates, datetimes=datetimes) if attribute.kind is Kind.DATE else datetimes, carefully
        )
    return list(map(carefully, raws))


def _numbers_at_once(attribute: Attribute, spelling: Spelling) -> Callable[[Sequence[Any]], list[Any]]:
    whole, (low, high), unit = attribute.kind is Kind.INTEGER, _range(attribute), attribute.unit
    in_doubt = [mark for mark in ".," if _ways(attribute, spelling, mark) != {mark} or _has_few_places(attribute)]

    def read(raws: Sequence[Any]) -> list[Any]:
        if unit and type(raws[0]) is str and not unit[0].isdigit():
            raws = [str.removesuffix(raw, unit) for raw in raws]
        return with_places(bare_numbers(raws, whole, in_doubt, low, high), attribute.places)

    return read


def read_boolean(raw: object) -> bool | None:
    """The truth that a cell spells; None when it spells neither."""
    return truth_of(plain(raw))


def _read(attribute: Attribute, raw: object, spelling: Spelling | None, language: str | None = None) -> Value | None:
    """Without a `spelling`, the cell is a column of its own. A cell that was refused earlier stays refused."""
    if isinstance(raw, BadValue):
        raise BadValue(raw.diagnostics)
    raw = plain(raw)
    if raw is None or (isinstance(raw, str) and _says_unknown(attribute, raw.strip())):
        return None
    try:
        if isinstance(raw, Fault):
            raise BadValue(raw.reason)
        ways: Collection[str] = ()
        if isinstance(raw, str) and language:
            raw = in_english(attribute.kind, raw, language)
        if isinstance(raw, str) and (mark := mark_in(attribute.kind, raw)):
            ways = _ways(attribute, spelling or Spelling.of(attribute, [raw]), mark, language)
        return _read_known(attribute, raw, ways)
    except BadValue as error:
        cause = spelling.cause_of_doubt() if spelling and isinstance(error, TwoReadings) else ""
        words = (Called(attribute), ": ", error.diagnostics[0].message, cause and f" ({cause})")
        raise BadValue(Joined("", words)) from None


def _ways(attribute: Attribute, spelling: Spelling, mark: str, language: str | None = None) -> frozenset[str]:
    """A number whose range stops short of 1000 has no dots between thousands."""
    if mark == "." and attribute.kind is _NUMBER and _range(attribute)[1] < 1000:
        return frozenset(mark)
    if language and (way := day_order(language) if attribute.kind.temporal else decimal_mark(mark, language)):
        return frozenset([way])
    return spelling.ways_of(mark)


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
                raise BadValue(Message("{text} is not yes or no", text=quoted(raw)))
            return truth
        case Kind.MANY:
            return choices_of(attribute.values, attribute.labels).many(raw)
        case Kind.DATE:
            return read_date(raw, ways)
        case Kind.TIME:
            return read_time(raw)
        case Kind.DATETIME:
            return read_datetime(raw, ways)
        case Kind.TEXT:
            if not isinstance(raw, str | int | float | date | time):
                raise BadValue(Message("{text} is not text", text=quoted(raw)))
            _check_digits(raw)
            return cell_text(raw).strip()


def _read_number(attribute: Attribute, raw: object, marks: Collection[str]) -> float:
    figure = _figure(raw, attribute.unit) if attribute.unit else raw
    number = exact_number(figure, marks)
    if attribute.places is not None:
        number = _in_places(attribute, number, figure, raw)
    if number and isinstance(figure, str) and "%" in figure and may_count_per_cent(attribute, number * 100):
        choices = Listing((cell_text(number), cell_text(number * 100)), "or")
        raise BadValue(
            Message(
                "{text} could be {choices}; write the one that you mean, without the % sign",
                text=quoted(raw),
                choices=choices,
            )
        )
    if attribute.kind is _INTEGER and isinstance(number, float):
        _check_digits(number, raw)
        if not math.isclose(number, round(number), rel_tol=1e-15):
            raise BadValue(Message("{text} is not a whole number", text=quoted(raw)))
        number = round(number)
    low, high = _range(attribute)
    if not within(number, low, high):
        raise BadValue(_out_of_range(quoted(raw), low, high))
    return number if attribute.kind is _INTEGER or abs(number) >= LONGEST_EXACT else float(number)


def _out_of_range(text: str, low: float, high: float) -> str:
    if math.isinf(high):
        return Message("{text} is less than {low}", text=text, low=Shown(low))
    if math.isinf(low):
        return Message("{text} is more than {high}", text=text, high=Shown(high))
    return Message("{text} is outside {low}..{high}", text=text, low=Shown(low), high=Shown(high))


def _figure(raw: object, unit: str) -> object:
    if (duration := duration_in(unit, raw)) is not None:
        return duration
    return without_unit(raw, unit) if isinstance(raw, str) else raw


def _in_places(attribute: Attribute, number: float, figure: object, raw: object) -> float:
    places = attribute.places or 0
    if isinstance(figure, str) and _has_few_places(attribute) and "%" not in figure:
        thousands = max(readings(figure).values(), key=abs)
        if thousands != number:
            advice = Message(
                "write it with {places}, or as {other} if that is what you mean",
                places=places or Message("none"),
                other=cell_text(thousands),
            )
            raise _too_many_places(raw, places, advice)
    if (nearest := without_noise(number, places)) is None:
        raise _too_many_places(raw, places, Message("round it"))
    return nearest


def _too_many_places(raw: object, places: int, advice: str) -> BadValue:
    most = Plural("{count} decimal place", "{count} decimal places", places)
    return BadValue(Message("{text} has more than {most}; {advice}", text=quoted(raw), most=most, advice=advice))


def _has_few_places(attribute: Attribute) -> bool:
    """Too few for the three digits of `1.500` to be a fraction."""
    return attribute.places is not None and attribute.places < 3


def may_count_per_cent(attribute: Attribute, figure: float = 0) -> bool:
    """Whether the base may want 85 for 85%, to go by the attribute's type and range, or else by its question."""
    if attribute.kind is _INTEGER:
        return True
    if attribute.high is not None:
        return attribute.high >= 10 or (attribute.high > 1 and figure <= attribute.high)
    return attribute.ask is not None and any(_PER_CENT.search(it) for it in attribute.ask.parts if isinstance(it, str))


def _check_digits(number: object, written: object = None) -> None:
    """Two long codes that differ only in their last digits must not pass for one."""
    shortened = isinstance(written, str) and _SHORTENED.search(written)
    if isinstance(number, float) and (shortened or abs(number) >= LONGEST_EXACT):
        raise BadValue(
            Message(
                "{text} may have lost its last digits; give them all, as text in a spreadsheet or as an int in Python",
                text=quoted(written or number),
            )
        )


def _range(attribute: Attribute) -> tuple[float, float]:
    return -math.inf if attribute.low is None else attribute.low, math.inf if attribute.high is None else attribute.high
