"""Dates in ISO, day-first and month-first spellings and with the month's name, alone or with a time of day."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, time

from kbshell.values.cells import BadValue, quoted, two_readings
from kbshell.values.spoken import Shown
from kbshell.values.times import check_no_zone, clock_reading, day_and_clock
from kbshell.words import Message

DAY_FIRST, MONTH_FIRST = "day first", "month first"

MONTH_NAMES = (
    "january январь января", "february февраль февраля", "march март марта", "april апрель апреля",
    "may май мая", "june июнь июня", "july июль июля", "august август августа",
    "september сентябрь сентября", "october октябрь октября", "november ноябрь ноября", "december декабрь декабря",
)  # fmt: skip
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
}
_WEEKDAY = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |ngày ")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[^\W\d]+)"
_YEAR = r"(?P<year>\d{4}|\d\d)(?: ?г\.?| года)?"
_ONE_WAY = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}[-/. ]*{_NAME}[-/., ]*{_YEAR}",
        rf"{_NAME}[-/. ]*{_DAY}[-/., ]+{_YEAR}",
        rf"{_DAY} tháng (?P<month>\d\d?),? (?:năm )?{_YEAR}",
    )
]
_TWO_WAYS = re.compile(rf"(?P<first>\d\d?)(?P<gap>[-/.]) ?(?P<second>\d\d?)(?P=gap) ?{_YEAR}")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_LONGEST = 80


def read_date(raw: object, orders: Collection[str] = ()) -> date:
    """The date in a cell. `orders` are the orders of day and month that its column is known to use."""
    if isinstance(raw, date):
        return raw.date() if isinstance(raw, datetime) else raw
    text = str(raw) if isinstance(raw, str | int) else ""
    found = readings(text)
    if not found:
        short = (parts := _parts(text)) and len(parts["year"]) == 2
        advice = Message("write the year in full") if short else Message("write it as 2020-04-30")
        raise BadValue(Message("{text} is not a date; {advice}", text=quoted(raw), advice=advice))
    if len(set(found.values())) == 1:
        return next(iter(found.values()))
    if len(orders) == 1:
        return found[next(iter(orders))]
    if not orders and "." in text[:3]:  # Wherever dates are written with dots, the day comes first.
        return found[DAY_FIRST]
    raise two_readings(raw, Shown(found[DAY_FIRST]), Shown(found[MONTH_FIRST]))


def read_datetime(raw: object, orders: Collection[str] = ()) -> datetime:
    """A date alone is refused: midnight would be a guess."""
    if isinstance(raw, datetime):
        check_no_zone(raw)
        return raw
    day, clock = day_and_clock(raw) if isinstance(raw, str) else ("", None)
    if clock is None and (isinstance(raw, date) or readings(day)):
        raise BadValue(Message("{text} has no time of day; add it, as 00:00 if it is midnight", text=quoted(raw)))
    if clock and (since := clock_reading(clock, raw)) is not None and _parts(day) and not day_and_clock(day)[1]:
        with suppress(OverflowError):
            return datetime.combine(read_date(day, orders), time.min) + since
    if _SERIAL.fullmatch(str(raw)):
        raise BadValue(
            Message(
                "{text} is not a date, but a count of days; format the cell as a date with a time", text=quoted(raw)
            )
        )
    raise BadValue(Message("{text} is not a date with a time; write it as 2020-04-30 07:30", text=quoted(raw)))


def readings(text: str) -> dict[str, date]:
    """What the text means under each order of day and month that can make sense of it."""
    parts = _parts(text)
    if parts is None or len(parts["year"]) == 2:
        return {}
    if parts.re is _TWO_WAYS:
        first, second = int(parts["first"]), int(parts["second"])
        ways = {DAY_FIRST: (second, first), MONTH_FIRST: (first, second)}
    else:
        month = int(parts["month"]) if parts["month"].isdecimal() else _MONTHS.get(parts["month"], 0)
        ways = dict.fromkeys((DAY_FIRST, MONTH_FIRST), (month, int(parts["day"])))
    found = {}
    for order, (month, day) in ways.items():
        with suppress(ValueError):
            found[order] = date(int(parts["year"]), month, day)
    return found


def _parts(text: str) -> re.Match[str] | None:
    text = day_and_clock(text)[0]
    if len(text) > _LONGEST:
        return None
    weekday = _WEEKDAY.match(text)
    text = text[weekday.end() if weekday else 0 :]
    return next((parts for pattern in (_TWO_WAYS, *_ONE_WAY) if (parts := pattern.fullmatch(text))), None)
