"""The pairs that an aggregate has to try. Things that read alike are tried once, and an equation is a join."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from kbshell.core import ir
from kbshell.core.lists.plan import ListPlan
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.engine.columnar.columns import Array, distinct_rows, spread
from kbshell.engine.columnar.conditions import Block
from kbshell.engine.columnar.ratios import Ratios

MOST_PAIRS = 100_000_000
_PAIRS_AT_ONCE = 1 << 19


class Side(NamedTuple):
    """The first things of the pairs, or the second: their columns, the slots read of them, and what contains each."""

    block: Block
    slots: list[int]
    containers: Array


class Batch(NamedTuple):
    """For a span of the kinds of first thing: each pair's kind within the span, its two rows, and its weight."""

    span: slice
    groups: Array
    firsts: Array
    seconds: Array
    weights: Array


class Pairing:
    """`kinds` gives each first thing's kind, and `samples` one row of each kind."""

    def __init__(self, term: ir.Decision, first: Side, second: Side) -> None:
        self.samples, self.kinds = _distinct(first)
        samples, kinds = _distinct(second)
        keys, other_keys = _keys(term, first, second)
        # Within each container come first the second things with no key, which may match any, and then each key's.
        width = max(keys.max(initial=0), other_keys.max(initial=0)) + 1
        places = (second.containers * width + other_keys)[samples]
        order = np.argsort(places, kind="stable")
        self._seconds, self._weights, places = samples[order], np.bincount(kinds)[order], places[order]
        starts, keys = first.containers[self.samples] * width, keys[self.samples]
        lows = np.stack([starts, starts + np.maximum(keys, 1)], axis=1)
        highs = np.stack([starts + 1, np.where(keys > 0, starts + keys + 1, starts + width)], axis=1)
        self._starts = np.searchsorted(places, lows)
        self._sizes = np.searchsorted(places, highs) - self._starts
        if np.bincount(first.containers[self.samples], self._sizes.sum(axis=1)).max(initial=0) > MOST_PAIRS:
            assert term.attribute
            message = f"{term.step_of} would try more than {MOST_PAIRS:,} pairs of things in one case"
            raise KBError(Diagnostic(message, term.attribute.place))

    def batches(self) -> Iterator[Batch]:
        for span in spans_of(self._sizes.sum(axis=1), _PAIRS_AT_ONCE):
            sizes, starts = self._sizes[span].ravel(), self._starts[span].ravel()
            at = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
            groups = np.repeat(np.arange(len(sizes)) // 2, sizes)
            yield Batch(span, groups, self.samples[span][groups], self._seconds[at], self._weights[at])


def spans_of(sizes: Array, most: int) -> list[slice]:
    """Runs of whole rows whose sizes come to about so many. There is always one, if only of no rows."""
    cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // most)) + 1
    return list(map(slice, [0, *cuts.tolist()], [*cuts.tolist(), len(sizes)]))


def _distinct(side: Side) -> tuple[Array, Array]:
    return distinct_rows([side.containers, *side.block.traits(side.slots)], side.block.rows.count)


def _keys(term: ir.Decision, first: Side, second: Side) -> tuple[Array, Array]:
    """Numbers from 1 that are equal where the term's equation can hold, and 0 where there is no telling."""
    if not (equated := cast(ListPlan, first.block.plan).equated(term)):
        return np.zeros(first.block.rows.count, np.int64), np.zeros(second.block.rows.count, np.int64)
    (values, sure), (others, as_sure) = map(_key, (first.block, second.block), equated)
    codes = pd.factorize(np.concatenate([values, others]))[0] + 1
    return codes[: len(values)] * sure, codes[len(values) :] * as_sure


def _key(block: Block, slot: int) -> tuple[Any, Array]:
    column, rows = block.columns[slot], block.rows
    values = spread(column.encoded(rows), rows.count)
    return values.floats if isinstance(values, Ratios) else values, rows.unpack(column.known & ~column.doubted)
