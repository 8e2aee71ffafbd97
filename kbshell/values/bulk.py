"""Reading many bare numbers or ISO dates at once, where that gives what reading them one by one would."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import date
from typing import Any, TypeVar

from kbshell.values.cells import LONGEST_EXACT

T = TypeVar("T")

_MOST_AT_ONCE, _FEWEST_AT_ONCE = 2048, 4
_BARE = str.maketrans("", "", "0123456789.,- ")
_BEFORE_THREE_DIGITS = {mark: re.compile(rf"\{mark}\d{{3}}(?!\d)") for mark in ".,"}


def in_bulk(raws: Sequence[object], quickly: Callable[[Any], list[T]], carefully: Callable[[object], T]) -> list[T]:
    """Reads stretches quickly. One that raises is halved, until only the odd cells and their neighbours are left."""
    values: list[T] = []

    def read(stretch: Sequence[object]) -> None:
        try:
            values.extend(quickly(stretch))
        except (TypeError, ValueError, OverflowError):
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


def iso_dates(raws: Sequence[Any]) -> list[Any]:
    if set(map(type, raws)) == {date}:
        return list(raws)
    joined = "".join(raws)
    if joined.translate(_BARE) or joined.count("-") != 2 * len(raws):
        raise ValueError
    return list(map(date.fromisoformat, raws))
