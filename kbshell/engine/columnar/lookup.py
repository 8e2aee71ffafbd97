"""A long table's index as arrays, through which a whole block of cases steps at once."""

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import repeat
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from kbshell.core import ir
from kbshell.core.ir import Clause
from kbshell.core.types import INTEGER, SMALL, Type
from kbshell.engine.columnar.columns import EVERY_ROW, Array, Codec
from kbshell.engine.columnar.expressions import Values
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.row_index import Fork, RowIndex, band_of, index_of

# Up to this many cells, a step is one plain array.
_MOST_CELLS = 1 << 22

_Step = Callable[[Array], Array]


class Formula:
    """The clauses that compute alike but for their constants, as one `clause` that has variables in their places."""

    def __init__(self, clause: Clause, constants: dict[ir.Variable, Sequence[Any]]) -> None:
        self.clause = clause
        self._constants = constants
        self._encoded: dict[ir.Variable, Any] = {}

    def bindings(self, members: Array, codec: Codec) -> dict[str, Any]:
        found = {}
        for variable, values in self._constants.items():
            encoded = self._encoded[variable] if variable in self._encoded else codec.encode_all(values, variable.type)
            # Each table of cases has its own codes for text.
            self._encoded |= {} if variable.type.column == "symbols" else {variable: encoded}
            found[variable.name] = encoded[members]
        return found


class ColumnIndex:
    """By a clause's position, `formula_of` is the number of its formula, and `member_of` its place in that."""

    def __init__(self, index: RowIndex, clauses: list[Clause]) -> None:
        self._subjects, self._marks, self._nothing = index.subjects, index.marks, index.nothing
        self._guesses = index.guesses
        self._widths = [2 * len(marks) + 1 for marks in index.marks]
        self._layers = [self._steps(layer) for layer in index.layers]
        self._ranks, self._sayings = np.array(index.ranks), np.array(index.sayings)
        self._numbers = {
            subject: Ratios.of(marks)
            for subject, marks in zip(index.subjects, index.marks, strict=True)
            if subject.type.is_numeric
        }
        self.formulas: list[Formula] = []
        self.formula_of, self.member_of = np.full(len(clauses) + 1, -1), np.zeros(len(clauses) + 1, np.intp)
        self._group(clauses)

    def winners(self, block: Values, may_guess: bool) -> tuple[Array, int, int]:
        """The position of the clause that decides each case, the cases that are unknown, and those left unserved."""
        rows, bands, gaps, unserved = block.rows, [], [], 0
        for subject, marks in zip(self._subjects, self._marks, strict=True):
            values, faults = block.computed(subject, EVERY_ROW)
            found, is_unclear = self._bands(subject, marks, values, block.codec)
            bands.append(found)
            known, _ = block.ready(subject)
            gaps.append(rows.all ^ known)
            unserved |= known & (faults | rows.pack(is_unclear))
            for column in map(block.columns.__getitem__, subject.operands):
                unserved |= column.doubted | column.inapplicable | column.unconcluded
        best, is_tie = self._best(bands)
        lacking, unknown = reduce(operator.or_, gaps), 0
        if lacking and may_guess and self._guesses:
            at = rows.at(lacking)
            columns = [(rows.unpack(gap)[at], found[at]) for gap, found in zip(gaps, bands, strict=True)]
            least, most = len(self._sayings), -1
            for guess in self._guesses:
                found, ties = self._best([np.where(gap, guess[n], known) for n, (gap, known) in enumerate(columns)])
                least = np.where(ties, least, np.minimum(least, self._sayings[found]))  # type: ignore[assignment]
                most = np.where(ties, most, np.maximum(most, self._sayings[found]))  # type: ignore[assignment]
            unknown = rows.pack(least < most, at) & ~unserved
        return best, unknown, (unserved | lacking | rows.pack(is_tie)) & ~unknown

    def _best(self, bands: list[Array]) -> tuple[Array, Array]:
        """The position of the highest clause that holds, and where it has a rival."""
        best = self._descend(self._layers[0], bands)
        is_tie = np.zeros(len(best), bool)
        for found in (self._descend(steps, bands) for steps in self._layers[1:]):
            lead = self._ranks[best] - self._ranks[found]
            if (is_level := lead == 0).any():
                is_tie |= is_level & (self._sayings[found] != self._sayings[best])
            best, is_tie = np.where(lead > 0, found, best), is_tie & (lead <= 0)
        return best, is_tie

    def _bands(self, subject: ir.Expression, marks: list[Any], values: Any, codec: Codec) -> tuple[Array, Any]:
        """Each value's band, and where that is unclear."""
        if subject.type.column == "symbols":
            codes = np.flatnonzero(np.bincount(values, minlength=1))
            bands = np.zeros(len(codec.symbols), np.intp)
            bands[codes] = [band_of(marks, symbol) for symbol in codec.decode_all(codes, subject.type)]
            return bands[values], False
        numbers = self._numbers.get(subject)
        edges, near = (numbers.floats, values.floats) if numbers else (codec.encode_all(marks, subject.type), values)
        below = np.searchsorted(edges, near)
        is_on = edges[np.minimum(below, len(edges) - 1)] == near
        is_unclear = np.zeros_like(is_on)
        if numbers:
            # Rounding keeps the order of two numbers, unless it makes them equal.
            is_unclear[is_on] = values[is_on] != numbers[below[is_on]]
        return 2 * below + is_on, is_unclear

    def _group(self, clauses: list[Clause]) -> None:
        alike: dict[tuple[Any, ...], list[tuple[int, list[Any]]]] = defaultdict(list)
        for position, clause in enumerate(clauses):
            constants: list[Any] = []
            shape = tuple(_shape(node, constants) for node in (*clause.values, *clause.siblings))
            alike[shape].append((position, constants))
        for shape, members in alike.items():
            variables: list[ir.Variable] = []
            value, *siblings = (_built(part, variables) for part in shape)
            positions, constants = map(list, zip(*members, strict=True))
            clause = replace(clauses[positions[0]], values=(value,), constant=None, siblings=tuple(siblings))
            self.formula_of[positions], self.member_of[positions] = len(self.formulas), range(len(positions))
            self.formulas.append(Formula(clause, dict(zip(variables, zip(*constants, strict=True), strict=True))))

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


def arrays_of(decision: ir.Decision) -> ColumnIndex | None:
    if (index := index_of(decision)) and index not in _arrays:
        _arrays[index] = ColumnIndex(index, decision.clauses)
    return _arrays[index] if index else None


def _shape(node: ir.Expression, constants: list[Any], taken_as: Type | None = None) -> Any:
    """The node with a type in the place of each constant, which goes to the list."""
    if isinstance(node, ir.Call) and not node.has_choice:
        return node.form, *map(_shape, node.arguments, repeat(constants), node.form.takes)
    if not isinstance(node, ir.Constant) or taken_as is SMALL:
        return node
    constants.append(node.value)
    return INTEGER if node.type is SMALL else node.type


def _built(shape: Any, variables: list[ir.Variable]) -> ir.Expression:
    if isinstance(shape, Type):
        variables.append(ir.Variable(str(len(variables)), shape))
        return variables[-1]
    return ir.Call(shape[0], *(_built(part, variables) for part in shape[1:])) if isinstance(shape, tuple) else shape


def _searched(edges: Array, onward: Array, keys: Array) -> Array:
    found: Array = onward[np.searchsorted(edges, keys, side="right") - 1]
    return found
