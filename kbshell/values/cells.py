"""What a cell or an argument may hold before it is read as a value."""

import unicodedata
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, datetime, time
from decimal import Decimal
from fractions import Fraction
from typing import Any

from kbshell.diagnostics import KBError
from kbshell.words import Message

LONGEST_EXACT = 1e15
"""A float from here up may be a rounded one: a spreadsheet keeps 15 digits, and puts zeros for the rest."""

_LONGEST_QUOTE = 60
_MOST_DIGITS = 400


class BadValue(KBError):
    """A value that cannot be read, or that its attribute does not allow."""


class TwoReadings(BadValue):
    """A spelling that means one thing to some people, and another to others."""


@dataclass(frozen=True, slots=True)
class Fault:
    """A cell without a value: an error such as `#DIV/0!`, or a formula that was never calculated."""

    text: str

    @property
    def reason(self) -> str:
        if self.text.startswith("="):
            return f"the formula {self.text} has no stored value; open the workbook in a spreadsheet and save it"
        return f"the cell holds the error {self.text}"

    def __str__(self) -> str:
        return self.text


def plain(raw: Any) -> object:
    """The plain Python form of a scalar from numpy, pandas or a spreadsheet; None for any kind of missing."""
    if isinstance(raw, str):
        return unicodedata.normalize("NFC", str.__str__(raw))
    kind = type(raw)
    if kind.__module__ == "numpy":
        # The float32 0.1 would come out as 0.10000000149.
        raw = float(str(raw)) if kind.__name__ in ("float16", "float32") else _from_numpy(raw)
    elif kind.__name__ in ("NAType", "NaTType"):
        return None
    elif kind is not datetime and isinstance(raw, datetime):
        is_in_calendar = MINYEAR <= raw.year <= MAXYEAR
        return datetime.combine(raw.date(), raw.timetz()) if is_in_calendar else str(raw)
    elif isinstance(raw, Decimal):
        is_whole = raw.is_finite() and raw.adjusted() < _MOST_DIGITS and raw == raw.to_integral_value()
        raw = int(raw) if is_whole else float(raw)
    elif isinstance(raw, Fraction):
        raw = int(raw) if raw.denominator == 1 else float(raw)
    elif kind.__name__ == "UUID":
        return str(raw)
    elif kind is bytes:
        text = raw.decode(errors="replace")
        return text if text.isprintable() and "\ufffd" not in text else f"0x{raw.hex()}"
    return None if isinstance(raw, float) and raw != raw else raw


def _from_numpy(raw: Any) -> object:
    """Left to itself, numpy gives a bare count for nanoseconds, for months, and beyond the year 9999."""
    if raw.dtype.kind not in "mM":
        return raw.tolist()
    value = (raw.astype(f"{raw.dtype.kind}8[us]") if raw.dtype.name.endswith("s]") else raw).tolist()
    return str(raw) if isinstance(value, int) else value


def day_if_midnight(cell: object) -> object:
    """pandas and most databases hold a date as its midnight."""
    return cell.date() if isinstance(cell, datetime) and cell.time() == time.min and cell.tzinfo is None else cell


def is_blank(raw: object) -> bool:
    """Whether a cell says "unknown": it is empty, `?`, None or NaN."""
    raw = plain(raw)
    return raw is None or (isinstance(raw, str) and raw.strip() in ("", "?"))


def two_readings(raw: object, one: str, other: str, advice: str | None = None) -> TwoReadings:
    words = {"text": quoted(raw), "one": one, "other": other, "advice": advice or Message("the one that you mean")}
    return TwoReadings(Message("{text} could be {one} or {other}; write {advice}", **words))


def quoted(raw: object) -> str:
    """A cell as it is cited in a message."""
    text = " ".join(str(raw).split(maxsplit=_LONGEST_QUOTE))
    return f"'{text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + '...'}'"
