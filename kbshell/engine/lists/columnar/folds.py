"""The fold of a column of terms, for many containing things at once."""

from typing import Any, NamedTuple

import numpy as np

from kbshell.core.ir import Decision
from kbshell.core.lists.aggregates import Fold
from kbshell.core.numbers import LARGEST, approximate_sum
from kbshell.core.types import ANY
from kbshell.engine.columnar.columns import Array, Bounded, SlotColumn, spread
from kbshell.engine.columnar.conditions import Block
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.lists.folding import Folding, reach_of_term
from kbshell.engine.reference.state import FIRING_THRESHOLD


class Groups:
    """Rows that stand together by what contains them. `parents` gives each row's group, and never falls."""

    def __init__(self, parents: Array, count: int) -> None:
        self.parents, self.count = parents, count
        self.sizes = np.bincount(parents, minlength=count)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self._filled: Any = slice(None) if self.sizes.all() else np.flatnonzero(self.sizes)

    def reduced(self, operation: np.ufunc, values: Any, empty: Any) -> Any:
        """Exact numbers stay exact."""
        if not isinstance(values, Ratios):
            found = np.full(self.count, empty, values.dtype)
            found[self._filled] = operation.reduceat(values, self.starts[self._filled])
            return found
        if not values.has_one_bottom:
            return Ratios.of(self.reduced(operation, np.array(values.tolist(), object), empty).tolist())
        is_short = values.top_size * int(self.sizes.max(initial=1)) < 2**63
        return Ratios(
            self.reduced(operation, values.top.astype(np.int64 if is_short else object), empty), values.bottom
        )

    def any(self, flags: Array) -> Array:
        found = np.zeros(self.count, bool)
        found[self.parents[flags]] = True
        return found


class Folded(NamedTuple):
    """Encoded values and their certainties, and for a sum that is open somewhere, its bounds and their certainty."""

    values: Any
    certainties: Array
    bounds: tuple[Any, Any, Array] | None = None

    def column(self, decision: Decision, block: Block) -> SlotColumn:
        rows = block.rows
        column = SlotColumn.of(decision.type, self.values, self.certainties, rows)
        column.bounded = self.bounds and Bounded(rows.all ^ column.known, *self.bounds)
        return column


def folded(
    decision: Decision, fold: Fold, block: Block, groups: Groups, is_whole: Array, weights: Array | None
) -> Folded:
    """The `block` holds the terms, each of which stands for as many things as its weight."""
    rows, plan = block.rows, block.plan
    term = block.columns[plan.slot(fold.term)]
    values = spread(term.encoded(rows), rows.count)
    if fold.function == "union":
        return _union(Folding(plan, decision.index, fold, set()), block, term, groups, is_whole)
    if fold.function in ("any", "all"):
        return _quantified(fold.function == "any", values, term, block, groups, is_whole)
    known, is_sum = rows.unpack(term.known), fold.function == "sum"
    certainties = is_whole & ~groups.any(rows.unpack(rows.all ^ (term.known | term.unconcluded)))
    sureness = (
        np.ones(groups.count)
        if term.certainty is None
        else groups.reduced(np.minimum, np.where(known, term.certainty, 1.0), 1.0)
    )
    certainties = certainties if term.certainty is None else certainties * sureness
    if not is_sum:
        if term.known != rows.all:
            values, groups = values[known], Groups(groups.parents[known], groups.count)
        extremes = groups.reduced(np.minimum if fold.function == "min" else np.maximum, values, 0)
        return Folded(extremes, certainties * (groups.sizes > 0))

    def constant(number: int) -> Any:
        return block.constant(decision.type.held(number))

    def total(amounts: Any) -> Any:
        amounts = spread(amounts, rows.count)
        if weights is not None:
            amounts = amounts * (Ratios.of_integers(weights) if isinstance(amounts, Ratios) else weights)
        if isinstance(amounts, Ratios):
            return groups.reduced(np.add, amounts, 0)
        gains, losses = (groups.reduced(np.add, side(amounts, 0.0), 0.0) for side in (np.maximum, np.minimum))
        return approximate_sum(np.minimum(gains, float(LARGEST)), np.maximum(losses, -float(LARGEST)))

    sums = total(values if term.known == rows.all else block.choose(known, values, constant(0)))
    if certainties.all() or not decision.bounds_are_tested:
        return Folded(sums, certainties)
    ends = []
    for side, limit, unseen in zip((1, 2), (-LARGEST, LARGEST), reach_of_term(plan, fold), strict=True):
        end = constant(limit)
        if term.bounded:
            end = block.choose(rows.unpack(term.bounded.cases), term.bounded[side], end)
        end = total(block.choose(known, values, end)) + block.choose(is_whole, constant(0), constant(unseen))
        ends.append(block.choose(end * (limit // LARGEST) > constant(LARGEST), constant(limit), end))
    return Folded(sums, certainties, (ends[0], ends[1], sureness))


def _quantified(is_any: bool, values: Array, term: SlotColumn, block: Block, groups: Groups, is_whole: Array) -> Folded:
    rows = block.rows
    if term.certainty is None:
        known = rows.unpack(term.known)
        found = groups.any(known & (values == is_any))
        return Folded(found == is_any, found | (is_whole & ~groups.any(~known)))
    truths = np.where(values == is_any, 1.0, -1.0) * term.certainties(rows)
    truth = np.maximum(groups.reduced(np.maximum, truths, -1.0), np.where(is_whole, -1.0, 0.0))
    return Folded((truth > 0) == is_any, abs(truth) * ((truth < 0) | (truth >= FIRING_THRESHOLD)))


def _union(folding: Folding, block: Block, term: SlotColumn, groups: Groups, is_whole: Array) -> Folded:
    terms = list(zip(block.codec.decode_all(term.values, ANY), term.certainties(block.rows).tolist(), strict=True))
    spans = zip(groups.starts.tolist(), groups.sizes.tolist(), is_whole.tolist(), strict=True)
    unions = [folding.of(terms[start : start + size], whole) for start, size, whole in spans]
    return Folded(block.codec.encode_all([facts for facts, _ in unions], ANY), np.array([c for _, c in unions], float))
