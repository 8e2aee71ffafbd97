"""A dictionary that fills itself, so that a hit costs one lookup in C."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """Starts afresh when full, which bounds its memory. Keys that `keeps` refuses are worked out every time."""

    __slots__ = ("_capacity", "_keeps", "_work_out")

    def __init__(self, work_out: Callable[[K], V], capacity: int, keeps: Callable[[K], bool] | None = None) -> None:
        self._work_out = work_out
        self._capacity = capacity
        self._keeps = keeps

    def __missing__(self, key: K) -> V:
        value = self._work_out(key)
        if self._keeps is None or self._keeps(key):
            if len(self) >= self._capacity:
                self.clear()
            self[key] = value
        return value
