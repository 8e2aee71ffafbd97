"""JSON in which numbers keep their digits, and the lists and mappings that a cell holds as text."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

import simplejson

from kbshell.diagnostics import UNPRINTABLE
from kbshell.values.cells import BadValue, plain

DEEPEST = 100
TOO_DEEP = f"this is nested more than {DEEPEST} levels deep"
_LARGEST_EXPONENT = 400
_LONGEST_LITERAL = 1_000_000


def _number(text: str) -> float | Decimal:
    """A float where that is spelt the same, since floats are read in bulk."""
    if repr(number := float(text)) == text:
        return number
    if abs(int(text.lower().partition("e")[2] or 0)) > _LARGEST_EXPONENT:
        raise ValueError(f"the number {text:.40} is out of range")
    return Decimal(text)


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                found[key] = BadValue(f"{key} is given twice")
    return found


_DECODER = simplejson.JSONDecoder(parse_float=_number, object_pairs_hook=_mapping, allow_nan=True)


def decode(text: str, start: int = 0) -> tuple[Any, int]:
    """The value that starts here, and where it ends. Raises `ValueError`."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    level = (
        [value]
        if isinstance(value, dict | list) and text.count("[", start, end) + text.count("{", start, end) > DEEPEST
        else []
    )
    for _ in range(DEEPEST if level else 0):
        parts: Iterable[Any] = (part for each in level for part in (each.values() if type(each) is dict else each))
        level = [part for part in parts if type(part) in (dict, list)]
    if level:
        raise ValueError(TOO_DEEP)
    return value, end


def encode(value: object, indent: int | None = None) -> str:
    """What could steer a terminal is escaped."""
    text = simplejson.dumps(
        value, ensure_ascii=False, ignore_nan=True, encoding=None, default=_encodable, indent=indent
    )
    return text if text.isprintable() else UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _encodable(value: Any) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value := plain(value), date | time):
        return value.isoformat()
    return value if isinstance(value, bool | int | float | str | list | None) else str(value)


def unpacked(cell: object) -> Any:
    """A text that is JSON, or a collection as Python prints it, gives that. Any other cell stays as it is."""
    if not isinstance(cell, str) or not (text := cell.strip()).startswith(("[", "{", "(")):
        return cell
    with suppress(ValueError):
        value, end = decode(text)
        return value if end == len(text) else cell
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text) if len(text) <= _LONGEST_LITERAL else cell
    return cell
