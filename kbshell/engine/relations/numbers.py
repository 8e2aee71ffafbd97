"""Tolerant equality for numbers that serve as hash keys."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from kbshell.engine.arithmetic import TOLERANCE, same_number

# Numbers that are equal fall in the same bucket of logarithms, or in neighbouring ones.
_BUCKETS_A_UNIT = 0.2 / TOLERANCE


def tidy(value: Any) -> Any:
    """A computed number as the short decimal that it stands for, if there is one: 0.1 + 0.2 as 0.3."""
    if type(value) is not float or value.is_integer():
        return value
    short = float(f"{value:.10g}")
    return short if abs(short - value) <= abs(value) * TOLERANCE / 2 else value


class Nearest:
    """The numbers of one column."""

    def __init__(self) -> None:
        self._all: set[float] = set()
        self._fractions: dict[int, list[float]] = defaultdict(list)

    def add(self, numbers: Iterable[float]) -> None:
        fresh = set(numbers) - self._all
        self._all |= fresh
        for number in fresh:
            if number % 1:
                self._fractions[_bucket(number)].append(number)

    def find(self, number: float) -> float:
        """The column's own spelling of the number, if it has one."""
        if number in self._all or not number:
            return number
        bucket = _bucket(number)
        near = [other for step in (0, -1, 1) for other in self._fractions.get(bucket + step, ())]
        return next((other for other in (*near, round(number)) if same_number(other, number)), number)


def _bucket(number: float) -> int:
    return math.floor(math.log(abs(number)) * _BUCKETS_A_UNIT)
