"""Functions of dates and times."""

from calendar import monthrange
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from kbshell.core.functions.forms import Algebra, Form, Function, entry, lesser, remainder, whole_quotient
from kbshell.core.numbers import Fault, divide
from kbshell.core.types import DATE, DATETIME, INTEGER, NUMBER, TIME, Type
from kbshell.words import Message

_MINUTE = 60_000_000
_DAY = 24 * 60 * _MINUTE
_BEYOND = Message("the date is outside the years 1 to 9999")


def _date_of(k: Algebra, moment: Any) -> Any:
    return k.day_numbered(whole_quotient(k, k.microseconds(moment), _DAY))


def _since_midnight(k: Algebra, moment: Any) -> Any:
    return remainder(k, k.microseconds(moment), _DAY)


def _combined(k: Algebra, day: Any, microseconds: Any) -> Any:
    return k.moment_at(k.day_number(day) * _DAY + microseconds)


def _parts(k: Algebra, day: Any) -> tuple[Any, Any, Any]:
    digits = k.date_digits(day)
    return (
        whole_quotient(k, digits, 10000),
        remainder(k, whole_quotient(k, digits, 100), 100),
        remainder(k, digits, 100),
    )


def _days_in(k: Algebra, year: Any, month: Any) -> Any:
    is_leap = (remainder(k, year, 4) == 0) & ((remainder(k, year, 100) != 0) | (remainder(k, year, 400) == 0))
    is_short = (month == 4) | (month == 6) | (month == 9) | (month == 11)
    february = k.choose(is_leap, k.constant(29), k.constant(28))
    return k.choose(month == 2, february, k.choose(is_short, k.constant(30), k.constant(31)))


def _date(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise Fault(
            Message(
                "there is no day {day} of month {month} in the year {year}",
                day=str(day),
                month=str(month),
                year=str(year),
            )
        ) from None


def _date_formula(k: Algebra, year: Any, month: Any, day: Any) -> Any:
    k.fault((year < 1) | (year > 9999) | (month < 1) | (month > 12) | (day < 1) | (day > _days_in(k, year, month)))
    return k.date_of_digits(year * 10000 + month * 100 + day)


def _part(name: str, scalar: Callable[..., int], formula: Callable[..., Any], meaning: str) -> tuple[str, Function]:
    of_date = Form((DATE,), INTEGER, scalar, formula=formula, by_digits=name != "weekday")
    of_moment = replace(of_date, takes=(DATETIME,), formula=lambda k, moment: formula(k, _date_of(k, moment)))
    return entry(name, of_date, of_moment, usage=f"{name}(date)", meaning=meaning)


def _clock_part(name: str, unit: int, count: int) -> tuple[str, Function]:
    def formula(k: Algebra, moment: Any) -> Any:
        return remainder(k, whole_quotient(k, k.microseconds(moment), unit), count)

    forms = (Form((each,), INTEGER, lambda moment: getattr(moment, name), formula=formula) for each in (TIME, DATETIME))
    return entry(name, *forms, usage=f"{name}(time)", meaning=f"From 0 to {count - 1}")


def _elapsed(name: str, months: int, meaning: str) -> tuple[str, Function]:
    """Counts whole spans of so many months."""

    def scalar(start: date, end: date) -> int:
        if end < start:
            return -scalar(end, start)
        return (12 * (end.year - start.year) + end.month - start.month - (end.day < start.day)) // months

    def position(k: Algebra, day: Any) -> Any:
        digits = k.date_digits(day)
        return digits if months == 12 else digits - whole_quotient(k, digits, 10000) * 8800

    def formula(k: Algebra, start: Any, end: Any) -> Any:
        span = position(k, end) - position(k, start)
        whole = whole_quotient(k, k.choose(span >= 0, span, -span), 10000 if months == 12 else 100)
        return k.choose(span >= 0, whole, -whole)

    form = Form((DATE, DATE), INTEGER, scalar, formula=formula, by_digits=True)
    return entry(name, form, usage=f"{name}(from, to)", meaning=meaning)


def _minutes(held_as: Type) -> Form:
    def formula(k: Algebra, start: Any, end: Any) -> Any:
        return k.divide(k.microseconds(end) - k.microseconds(start), k.constant(_MINUTE))

    return Form(
        (held_as,) * 2, NUMBER, lambda a, b: divide(held_as.count(b) - held_as.count(a), _MINUTE), formula=formula
    )


def _days_later(day: date, days: int) -> date:
    try:
        return day + timedelta(days)
    except OverflowError:
        raise Fault(_BEYOND) from None


def _days_later_formula(k: Algebra, day: Any, days: Any) -> Any:
    number = k.day_number(day) + days
    k.overflow((number < DATE.count(date.min)) | (number > DATE.count(date.max)))
    return k.day_numbered(number)


def _months_later(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    if not 1 <= year <= 9999:
        raise Fault(_BEYOND)
    return day.replace(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _months_later_formula(k: Algebra, start: Any, months: Any) -> Any:
    year, month, day = _parts(k, start)
    count = year * 12 + month - 1 + months
    year, month = whole_quotient(k, count, 12), remainder(k, count, 12) + 1
    k.overflow((year < 1) | (year > 9999))
    return k.date_of_digits(year * 10000 + month * 100 + lesser(k, day, _days_in(k, year, month)))


def _later(unit: str, scalar: Callable[..., Any], formula: Callable[..., Any], meaning: str) -> tuple[str, Function]:
    def of_moment(k: Algebra, moment: Any, count: Any) -> Any:
        return _combined(k, formula(k, _date_of(k, moment), count), _since_midnight(k, moment))

    form = Form((DATE, INTEGER), DATE, scalar, formula=formula, can_fault=True, by_digits=unit != "days")
    forms = form, replace(form, takes=(DATETIME, INTEGER), gives=DATETIME, formula=of_moment)
    return entry(f"add_{unit}", *forms, usage=f"add_{unit}(date, n)", meaning=meaning)


def _minutes_later(moment: datetime, minutes: Any) -> datetime:
    try:
        return moment + timedelta(microseconds=int(minutes * _MINUTE // 1))
    except OverflowError:
        raise Fault(_BEYOND) from None


def _minutes_later_formula(k: Algebra, moment: Any, minutes: Any) -> Any:
    later = k.microseconds(moment) + k.floor(minutes * _MINUTE)
    k.overflow((later < DATETIME.count(datetime.min)) | (later > DATETIME.count(datetime.max)))
    return k.moment_at(later)


CALENDAR = dict(
    [
        entry(
            "date",
            Form((INTEGER,) * 3, DATE, _date, formula=_date_formula, can_fault=True, by_digits=True),
            Form((DATETIME,), DATE, datetime.date, formula=_date_of),
            usage="date(year, month, day) or date(datetime)",
            meaning="That day",
            feel="date",
        ),
        entry(
            "time",
            Form((DATETIME,), TIME, datetime.time, formula=lambda k, moment: k.moment_at(_since_midnight(k, moment))),
            usage="time(datetime)",
            meaning="Its time of day",
            feel="time",
        ),
        entry(
            "datetime",
            Form((DATE, TIME), DATETIME, datetime.combine, formula=lambda k, d, t: _combined(k, d, k.microseconds(t))),
            usage="datetime(date, time)",
            meaning="That time on that day",
            feel="date and time",
        ),
        _part("year", lambda day: day.year, lambda k, day: _parts(k, day)[0], "From 1 to 9999"),
        _part("month", lambda day: day.month, lambda k, day: _parts(k, day)[1], "From 1 to 12"),
        _part("day", lambda day: day.day, lambda k, day: _parts(k, day)[2], "The day of the month"),
        _part(
            "weekday",
            date.isoweekday,
            lambda k, day: remainder(k, k.day_number(day) + 3, 7) + 1,
            "Monday is 1, and Sunday 7.",
        ),
        _clock_part("hour", 60 * _MINUTE, 24),
        _clock_part("minute", _MINUTE, 60),
        _elapsed(
            "years",
            12,
            "Whole years between two dates, negative if `to` is the earlier. In a common year, the anniversary of "
            "29 February is 1 March.",
        ),
        _elapsed("months", 1, "Whole months between two dates. From 31 January, a month is whole on 1 March."),
        entry(
            "days",
            Form(
                (DATE, DATE),
                INTEGER,
                lambda start, end: (end - start).days,
                formula=lambda k, start, end: k.day_number(end) - k.day_number(start),
            ),
            usage="days(from, to)",
            meaning="Days between two dates",
        ),
        entry(
            "minutes",
            _minutes(DATETIME),
            _minutes(TIME),
            usage="minutes(from, to)",
            meaning="Minutes between two datetimes, or between two times of one day, with any fraction",
        ),
        _later("days", _days_later, _days_later_formula, "So many days later, or earlier if n is negative"),
        _later("months", _months_later, _months_later_formula, "A day past the month's end becomes its last."),
        _later(
            "years",
            lambda day, years: _months_later(day, 12 * years),
            lambda k, day, years: _months_later_formula(k, day, years * 12),
            "29 February becomes the 28th in a common year.",
        ),
        entry(
            "add_minutes",
            Form((DATETIME, NUMBER), DATETIME, _minutes_later, formula=_minutes_later_formula, can_fault=True),
            usage="add_minutes(datetime, n)",
            meaning="So many minutes later",
        ),
    ]
)
