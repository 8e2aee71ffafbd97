"""The two boundaries of a version space, moved by one row at a time (Mitchell).

Sets of rows are bitsets, so each boundary knows the next row that it gets wrong and has nothing to do until then.
"""

from collections import defaultdict
from functools import cache, reduce
from itertools import count, product
from math import prod
from operator import and_

import numpy as np

from kbshell.bits import lowest
from kbshell.diagnostics import KBError
from kbshell.learners.bitsets import bits_of
from kbshell.learners.dataset import Dataset
from kbshell.learners.rules import Test
from kbshell.learners.showing import show_tuple
from kbshell.learners.version_space.constraints import Constraint, Hierarchy, Intervals

BOUNDARY_LIMIT = 100_000

Hypothesis = tuple[Constraint, ...]


class BoundaryTooLarge(KBError):
    def __init__(self, boundary: str) -> None:
        super().__init__(
            f"the version space's boundary {boundary} passed the limit of {BOUNDARY_LIMIT:,} hypotheses;"
            " use fewer columns, more positive examples, or another method"
        )


class Space:
    """The conjunctions over a table's columns, with one class as the concept to learn."""

    def __init__(self, data: Dataset, label: int) -> None:
        self.data, self.label = data, label
        positive = data.labels == label
        self.positives, self.negatives = bits_of(positive), bits_of(~positive)
        self.all_rows = self.positives | self.negatives
        self.columns = [
            Intervals(column, feature, positive) if feature.numeric else Hierarchy(column, feature)
            for column, feature in enumerate(data.features)
        ]

    def allowed(self, column: int, constraint: Constraint) -> int:
        return self.all_rows if constraint is None else self.columns[column].rows(constraint)

    def covered(self, hypothesis: Hypothesis) -> int:
        return reduce(and_, map(self.allowed, count(), hypothesis), self.all_rows)

    def covered_but_for(self, hypothesis: Hypothesis) -> tuple[int, dict[int, int]]:
        """The rows covered, and for each constrained column, those that would be if it allowed anything."""
        allowed = {c: self.columns[c].rows(asked) for c, asked in enumerate(hypothesis) if asked is not None}
        covered, failing_once = self.all_rows, 0
        for rows in allowed.values():
            covered, failing_once = covered & rows, failing_once & rows | covered & ~rows
        return covered, {column: covered | failing_once & ~rows for column, rows in allowed.items()}

    def first_mistake(self, covered: int) -> int:
        """The first row that is covered and negative, or positive and not covered; past the last if there is none."""
        return lowest(covered ^ self.positives | 1 << len(self.data))

    def near_misses_first(self, specific: Hypothesis) -> "Space":
        """The same space, with the rows in the order that keeps G smallest on the way: its end is the same."""
        distance = np.where(self.data.labels == self.label, -1, 0)
        for column, constraint in zip(self.columns, specific, strict=True):
            if constraint is not None:
                distance += ~np.isin(column.codes, list(constraint))
        return Space(self.data.subset(np.argsort(distance, kind="stable")), self.label)

    def tests(self, hypothesis: Hypothesis) -> tuple[Test, ...]:
        pairs = zip(self.columns, hypothesis, strict=True)
        return tuple(
            test for column, constraint in pairs if constraint is not None for test in column.tests(constraint)
        )

    def show(self, hypothesis: Hypothesis) -> str:
        pairs = zip(self.columns, hypothesis, strict=True)
        return show_tuple("any" if constraint is None else column.show(constraint) for column, constraint in pairs)


class Specific:
    """S: the most specific hypotheses that fit the rows so far. It has none until the first positive row.

    It has several only where groups overlap.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.hypotheses: list[Hypothesis] = []
        self.collapsed = False
        self.due = lowest(space.positives)

    def see(self, row: int) -> None:
        """A positive row widens each column as little as it can. A negative one removes whatever covers it."""
        if row != self.due:
            return
        space, data = self.space, self.space.data
        seen = np.flatnonzero(data.labels[: row + 1] == space.label)
        choices = [column.holding(set(np.unique(column.codes[seen]).tolist())) for column in space.columns]
        if prod(map(len, choices)) > BOUNDARY_LIMIT:
            raise BoundaryTooLarge("S")
        mistakes = {hypothesis: space.first_mistake(space.covered(hypothesis)) for hypothesis in product(*choices)}
        self.hypotheses = [hypothesis for hypothesis, mistake in mistakes.items() if mistake > row]
        self.collapsed = not self.hypotheses
        self.due = min((mistakes[hypothesis] for hypothesis in self.hypotheses), default=len(data))


class General:
    """G: the most general hypotheses that fit the rows so far, filed under the first row that each gets wrong."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.due: defaultdict[int, dict[Hypothesis, None]] = defaultdict(dict)
        self.size = 0
        self._add((None,) * len(space.columns), space.all_rows)

    @property
    def hypotheses(self) -> list[Hypothesis]:
        """Shortest first, then by column."""
        return sorted((hypothesis for filed in self.due.values() for hypothesis in filed), key=_plainness)

    def see(self, row: int) -> None:
        """A positive row removes whatever fails to cover it. A negative one narrows whatever covers it."""
        mistaken = self.due.pop(row, {})
        self.size -= len(mistaken)
        if not (mistaken and self.space.negatives >> row & 1):
            return
        seen = (2 << row) - 1
        positives, negatives = self.space.positives & seen, self.space.negatives & seen

        @cache
        def narrowings(place: int, constraint: Constraint) -> list[Constraint]:
            """The least changes to one column that shut this row out and keep the positive rows."""
            column = self.space.columns[place]
            offered = column.narrowed(constraint, column.codes.item(row))
            return [narrower for narrower in offered if not positives & ~column.rows(narrower)]

        for hypothesis in mistaken:
            self._specialise(hypothesis, list(map(narrowings, count(), hypothesis)), negatives)

    def _specialise(self, hypothesis: Hypothesis, narrowings: list[list[Constraint]], negatives: int) -> None:
        """Adds each narrowing that lies below no other member of G.

        That is so exactly when every step of widening would let a negative row in, which can be told without looking at
        the rest of G.
        """
        if not any(narrowings):
            return
        space = self.space
        covered, elsewhere = space.covered_but_for(hypothesis)
        kept_out = [
            (place, rows & space.allowed(place, wider) & negatives)
            for place, rows in elsewhere.items()
            for wider in space.columns[place].parents(hypothesis[place])
        ]
        for place, constraints in enumerate(narrowings):
            for constraint in constraints:
                column, waiting = space.columns[place], elsewhere.get(place, covered) & negatives
                allowed = column.rows(constraint)
                if all(rows & allowed for other, rows in kept_out if other != place) and all(
                    waiting & space.allowed(place, wider) for wider in column.parents(constraint)
                ):
                    self._add((*hypothesis[:place], constraint, *hypothesis[place + 1 :]), covered & allowed)

    def _add(self, hypothesis: Hypothesis, covered: int) -> None:
        filed = self.due[self.space.first_mistake(covered)]
        self.size += hypothesis not in filed
        filed[hypothesis] = None
        if self.size > BOUNDARY_LIMIT:
            raise BoundaryTooLarge("G")


def _plainness(hypothesis: Hypothesis) -> tuple[int, list[tuple[int, int, int]]]:
    asked = [(place, *_ends(constraint)) for place, constraint in enumerate(hypothesis) if constraint is not None]
    return len(asked), asked


def _ends(codes: frozenset[int] | range) -> tuple[int, int]:
    return (codes.start, codes.stop) if isinstance(codes, range) else (min(codes), max(codes))
