"""FEEL's dates, times and durations, which are spelt as in ISO 8601."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal

from kbshell.feel.trees import Node, Operation, Term

_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d(?:\.\d{1,6})?"
_MOMENTS: dict[str, tuple[str, type[date] | type[time]]] = {
    "date": (_DAY, date),
    "time": (_CLOCK, time),
    "date and time": (rf"{_DAY}(?:T{_CLOCK})?", datetime),
}
_N = r"(\d{1,12})"
_DURATIONS = {
    "months": (rf"(-?)P(?=\d)(?:{_N}Y)?(?:{_N}M)?", (12, 1)),
    "seconds": (
        rf"(-?)P(?=.)(?:{_N}D)?(?:T(?=\d)(?:{_N}H)?(?:{_N}M)?(?:(\d{{1,12}}(?:\.\d{{0,6}})?)S)?)?",
        (86400, 3600, 60, 1),
    ),
}


@dataclass(frozen=True)
class Duration:
    """So many `seconds` or `months`."""

    amount: int | float
    unit: str


def temporal(text: str, kind: str = "") -> Node:
    """The literal of that kind, or of any. What a base cannot hold is an operation that says so."""
    for name, (pattern, held_as) in _MOMENTS.items():
        if kind in ("", name) and re.fullmatch(pattern, text):
            with suppress(ValueError):
                return Term(text, raw=held_as.fromisoformat(text))
    for unit, (pattern, sizes) in _DURATIONS.items():
        if kind in ("", "duration") and (found := re.fullmatch(pattern, text)):
            sign, *counts = found.groups("0")
            amount = sum(Decimal(sign + count) * size for count, size in zip(counts, sizes, strict=True))
            return Term(text, raw=Duration(float(amount) if amount % 1 else int(amount), unit))
    if re.search(r":\d\d(?:\.\d+)?(?:[zZ]|[-+]\d\d:\d\d|@.+)$", text):
        return Operation(f'a time zone, as in "{text}"')
    return Operation(f'"{text[:40]}" as a {kind or "date, time or duration"}')
