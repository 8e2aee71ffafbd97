"""What an .xlsx sheet can hold, and the form in which a value reads back from it unchanged."""

import math
import re
from datetime import date, datetime, time, timedelta

from kbshell.diagnostics import KBError
from kbshell.values import cell_text
from kbshell.values.cells import day_if_midnight, plain

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_576, 16_384, 32_767
FORMULA_STARTS = ("=", "+", "-", "@")
"""Text that starts so needs a quote prefix, or editing the cell would turn it into a formula."""

# What XML cannot hold, what looks like an escape already, and blank text, which readers drop.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})|^[ \t\n](?=[ \t\n]*$)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FIRST_DATE = date(1900, 3, 1)
_LONGEST_NUMBER = 10**15


def storable(value: object) -> object:
    if not isinstance(value, str):
        value = day_if_midnight(plain(value))
        if value is None or _is_native(value):
            return value
        value = cell_text(value)
    if not value.isprintable() or "_x" in value or value.isspace():
        value = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", _SURROGATE.sub("\ufffd", value))
    if len(value) > LONGEST_TEXT:
        raise KBError(f"this text is longer than the {LONGEST_TEXT:,} characters that a workbook's cell holds")
    return value or None


def _is_native(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < _LONGEST_NUMBER
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, time):
        return value.tzinfo is None
    if isinstance(value, datetime):
        return value.tzinfo is None and value.date() >= _FIRST_DATE
    return value >= _FIRST_DATE if isinstance(value, date) else isinstance(value, timedelta)
