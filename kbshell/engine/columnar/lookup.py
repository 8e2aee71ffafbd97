"""A long table's index as arrays, through which a whole block of cases steps at once."""

from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from kbshell.core import ir
from kbshell.engine.columnar.columns import EVERY_ROW, Array, Codec
from kbshell.engine.columnar.expressions import Values
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.row_index import Fork, RowIndex

# Up to this many cells, a step is one plain array.
_MOST_CELLS = 1 << 22

_Step = Callable[[Array], Array]


class ColumnIndex:
    def __init__(self, index: RowIndex) -> None:
        self._subjects, self._marks, self._nothing = index.subjects, index.marks, index.nothing
        self._widths = [2 * len(marks) + 1 for marks in index.marks]
        self._layers = [self._steps(layer) for layer in index.layers]
        self._ranks, self._sayings = np.array(index.ranks), np.array(index.sayings)
        self._constants: tuple[Any, Array] | None = None
        self._numbers = {
            subject: Ratios.of(marks)
            for subject, marks in zip(index.subjects, index.marks, strict=True)
            if subject.type.is_numeric
        }

    def winners(self, block: Values) -> tuple[Array, int]:
        """The position of the clause that decides each case, and the cases for which that is not to be trusted."""
        bands, untrusted = [], 0
        for subject, marks in zip(self._subjects, self._marks, strict=True):
            values, faults = block.computed(subject, EVERY_ROW)
            found, is_unclear = self._bands(subject, marks, values, block.codec)
            bands.append(found)
            untrusted |= faults | block.rows.pack(is_unclear)
        best, *others = (self._descend(steps, bands) for steps in self._layers)
        is_tie = np.zeros(len(best), bool)
        for found in others:
            lead = self._ranks[best] - self._ranks[found]
            if (is_level := lead == 0).any():
                is_tie |= is_level & (self._sayings[found] != self._sayings[best])
            best, is_tie = np.where(lead > 0, found, best), is_tie & (lead <= 0)
        return best, untrusted | block.rows.pack(is_tie)

    def constants(self, decision: ir.Decision, codec: Codec) -> tuple[Any, Array]:
        """By position, the encoded value of each clause that needs nothing computed, and which those are."""
        if self._constants is None or decision.type.column == "symbols":
            values = [*(None if clause.computed else clause.constant for clause in decision.clauses), None]
            self._constants = codec.encode_all(values, decision.type), np.array([v is not None for v in values])
        return self._constants

    def _bands(self, subject: ir.Expression, marks: list[Any], values: Any, codec: Codec) -> tuple[Array, Any]:
        """Each value's band, and where that is unclear."""
        if subject.type.column == "symbols":
            codes = codec.encode_all(marks, subject.type)
            bands = np.zeros(len(codec.symbols), np.intp)
            bands[codes] = 2 * np.arange(len(marks)) + 1
            return bands[values], False
        numbers = self._numbers.get(subject)
        edges, near = (numbers.floats, values.floats) if numbers else (codec.encode_all(marks, subject.type), values)
        below = np.searchsorted(edges, near)
        is_on = edges[np.minimum(below, len(edges) - 1)] == near
        is_unclear = is_on.copy() if numbers else False
        if numbers:
            # Rounding keeps the order of two numbers, unless it makes them equal.
            is_unclear[is_on] = values[is_on] != numbers[below[is_on]]  # type: ignore[index]
        return 2 * below + is_on, is_unclear

    def _descend(self, steps: list[_Step], bands: list[Array]) -> Array:
        forks = steps[0](bands[0])
        for step, width, found in zip(steps[1:], self._widths[1:], bands[1:], strict=True):
            forks = step(forks * width + found)
        return forks

    def _steps(self, layer: Fork) -> list[_Step]:
        """Each takes a fork's number and a band as one key. In each column, the fork after the last leads nowhere."""
        forks, steps = [layer], list[_Step]()
        for column, width in enumerate(self._widths, 1):
            is_last = column == len(self._widths)
            targets = [target for fork in forks for target in fork.targets]
            numbers = {} if is_last else {fork: number for number, fork in enumerate(dict.fromkeys(targets))}
            edges = [0]
            for number, fork in enumerate(forks):
                edges += [number * width + edge for run in zip(fork.starts, fork.stops, strict=True) for edge in run]
            onward = np.full(len(edges), self._nothing if is_last else len(numbers))
            onward[1::2] = targets if is_last else [numbers[fork] for fork in targets]
            size = (len(forks) + 1) * width
            if size <= _MOST_CELLS:
                steps.append(np.repeat(onward, np.diff([*edges, size])).take)
            else:
                steps.append(partial(_searched, np.array(edges), onward))
            forks = list(numbers)
        return steps


_arrays: WeakKeyDictionary[RowIndex, ColumnIndex] = WeakKeyDictionary()


def arrays_of(index: RowIndex) -> ColumnIndex:
    if index not in _arrays:
        _arrays[index] = ColumnIndex(index)
    return _arrays[index]


def _searched(edges: Array, onward: Array, keys: Array) -> Array:
    found: Array = onward[np.searchsorted(edges, keys, side="right") - 1]
    return found
