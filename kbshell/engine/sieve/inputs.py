"""Memos keyed by an answer as it was given, so that finding the entry is also the check that the answer is allowed."""

from collections.abc import Callable
from datetime import date
from typing import TypeVar

from kbshell import model as m
from kbshell.engine.answers import Answer
from kbshell.engine.sieve.memo import Memo
from kbshell.values import read_value

T = TypeVar("T")


def input_memo(attribute: m.Attribute, convert: Callable[[m.Value | None], T], capacity: int) -> Memo[object, T]:
    def read(raw: object) -> T:
        if isinstance(raw, Answer):
            raise TypeError("the sieve takes no certainties")
        return convert(read_value(attribute, raw))

    if attribute.kind is m.Kind.BOOLEAN:
        return Memo(read, capacity)
    # True, 1 and 1.0 are one key to a dictionary, but only a boolean reads them all alike.
    by_type: Memo[tuple[type, object], T] = Memo(lambda typed: read(typed[1]), 8)
    is_numeric = attribute.kind.numeric

    def work_out(raw: object) -> T:
        return by_type[type(raw), raw] if raw in (0, 1) else read(raw)

    def keeps(raw: object) -> bool:
        return raw is None or isinstance(raw, (str, frozenset, date)) or (is_numeric and raw not in (0, 1))

    return Memo(work_out, capacity, keeps)
