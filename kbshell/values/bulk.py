"""Reading many bare numbers, dates or times at once, where that gives what reading them one by one would."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from kbshell.values.cells import LONGEST_EXACT, BadValue
from kbshell.values.numbers import without_noise
from kbshell.values.times import ONE_DAY, clock_reading, day_and_clock

T = TypeVar("T")

_MOST_AT_ONCE, _FEWEST_AT_ONCE = 2048, 4
_BARE = str.maketrans("", "", "0123456789.,- ")
_BEFORE_THREE_DIGITS = {mark: re.compile(rf"\{mark}\d{{3}}(?!\d)") for mark in ".,"}
_ISO_CLOCK = r"(?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d++)?+)?+\n"
_ISO_LINES = {
    time: re.compile(rf"(?:{_ISO_CLOCK})++", re.ASCII),
    datetime: re.compile(rf"(?:\d\d\d\d-\d\d-\d\d[T ]{_ISO_CLOCK})++", re.ASCII),
}


def in_bulk(raws: Sequence[object], quickly: Callable[[Any], list[T]], carefully: Callable[[object], T]) -> list[T]:
    """Reads stretches quickly. One that raises is halved, until only the odd cells and their neighbours are left."""
    values: list[T] = []

    def read(stretch: Sequence[object]) -> None:
        try:
            values.extend(quickly(stretch))
        except (TypeError, ValueError, OverflowError, BadValue):
            if len(stretch) <= _FEWEST_AT_ONCE:
                values.extend(map(carefully, stretch))
            else:
                read(stretch[: len(stretch) // 2])
                read(stretch[len(stretch) // 2 :])

    for start in range(0, len(raws), _MOST_AT_ONCE):
        read(raws[start : start + _MOST_AT_ONCE])
    return values


def bare_numbers(raws: Sequence[Any], whole: bool, in_doubt: Collection[str], low: float, high: float) -> list[Any]:
    """`in_doubt` are the marks that may stand between thousands."""
    if type(raws[0]) is not str:
        if not set(map(type, raws)) <= ({int} if whole else {int, float}):
            raise TypeError
    else:
        joined = "".join(raws)
        if joined.translate(_BARE):
            raise ValueError
        if any(mark in joined and _BEFORE_THREE_DIGITS[mark].search(" ".join(raws)) for mark in in_doubt):
            raise ValueError
        if "," in joined:
            raws = [raw.replace(",", ".") for raw in raws]
    numbers = list(map(int if whole else float, raws))
    least, most = min(numbers), max(numbers)
    if not whole and max(-least, most) >= LONGEST_EXACT:
        pairs = zip(raws, numbers, strict=True)
        numbers = [number if abs(number) < LONGEST_EXACT or type(raw) is float else int(raw) for raw, number in pairs]
        least, most = min(numbers), max(numbers)
    if math.isnan(sum(numbers)) or least < max(low, -1e300) or most > min(high, 1e300):
        raise ValueError
    return numbers


def with_places(numbers: list[Any], places: int | None) -> list[Any]:
    if places is None:
        return numbers
    scale = 10**places
    numbers = [it if round(it * scale) / scale == it else without_noise(it, places) for it in numbers]
    if None in numbers:
        raise ValueError
    return numbers


def iso_moments(raws: Sequence[Any], kind: type[time] | type[datetime]) -> list[Any]:
    if set(map(type, raws)) == {kind} and not any(map(attrgetter("tzinfo"), raws)):
        return list(raws)
    if not _ISO_LINES[kind].fullmatch("\n".join(raws) + "\n"):
        raise ValueError
    return list(map(kind.fromisoformat, raws))


def datetimes_by_parts(read_day: Callable[[str], Any]) -> Callable[[Sequence[Any]], list[Any]]:
    """Few datetimes repeat, but their days and their times do. `read_day` gives the midnight that starts a day."""
    midnight = cache(read_day)

    @cache
    def since_midnight(text: str) -> Any:
        day, clock = day_and_clock(f"day {text}")
        since = clock_reading(clock, text) if clock and day == "day" else None
        return None if since == ONE_DAY else since

    def read(raws: Sequence[Any]) -> list[Any]:
        try:
            return iso_moments(raws, datetime)
        except ValueError:
            cuts = [raw.rindex(" ", 0, raw.index(":")) for raw in raws]
            return [midnight(raw[:cut]) + since_midnight(raw[cut:]) for raw, cut in zip(raws, cuts, strict=True)]

    return read


def dates(raws: Sequence[Any], datetimes: Callable[[Sequence[Any]], list[Any]]) -> list[Any]:
    if type(raws[0]) is str and ":" in raws[0]:
        return list(map(datetime.date, datetimes(raws)))
    if set(map(type, raws)) == {date}:
        return list(raws)
    joined = "".join(raws)
    if joined.translate(_BARE) or joined.count("-") != 2 * len(raws):
        raise ValueError
    return list(map(date.fromisoformat, raws))
