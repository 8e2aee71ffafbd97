"""One column of a grid: the bands into which its constants cut its values, and sets of them as the bits of integers."""

import operator
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, reduce
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.authoring.proving.cells import Cell
from kbshell.authoring.proving.logic import Term, all_of, any_of, both, equal, negated
from kbshell.authoring.proving.space import Space
from kbshell.bits import at_least, lowest, members
from kbshell.core import ir
from kbshell.core.numbers import divide, exact
from kbshell.core.types import ANY, APPROXIMATE, BOOLEAN, DATE, INTEGER, TEXT, TIME
from kbshell.engine.reference.state import INAPPLICABLE, UNCONCLUDED
from kbshell.engine.row_index import Irregular, band_of, bands_of, parts_of

_COMPARISONS = frozenset(("=", "!=", "<", "<=", ">", ">=", "between", "among", "until"))
_LACKS = (0.0, INAPPLICABLE, UNCONCLUDED)
_CLOCK_STEPS = (60 * 10**6, 10**6, 1)
_MOST_PLACES = 15


class Reach(NamedTuple):
    """The bands in which a condition holds, and those in which it is not ruled out."""

    holds: int
    stands: int


def subject_of(node: ir.Condition) -> ir.Expression | int | None:
    """The one slot or expression that all of the condition holds against constants, if there is one."""
    if isinstance(node, ir.Junction):
        subjects = set(map(subject_of, node.operands))
        return subjects.pop() if len(subjects) == 1 else None
    if not isinstance(node, ir.Test):
        return node.slot if isinstance(node, ir.Status) else None
    try:
        subject, sign, _ = parts_of(node)
    except Irregular:
        return None
    if sign not in _COMPARISONS:
        return None
    if subject.type in (APPROXIMATE, ANY) or isinstance(subject, ir.Constant):
        return None
    return subject.slot if isinstance(subject, ir.Read) else subject


class Column:
    """Band 2i + 1 is the i-th of `marks`. Three more bands follow the last, one for each way of having no value.

    Any other text is put in the band after the longest tested prefix that it has, and else in band 0.
    `declared` is the attribute that the column reads. If it `is_free`, each answer that it allows reaches the column.
    """

    def __init__(
        self, subject: ir.Expression, parts: Iterable[ir.Condition], declared: m.Attribute | None, is_free: bool
    ) -> None:
        self.subject, self.is_free, self._declared = subject, is_free, declared
        tested = [parts_of(test) for part in parts for test in ir.tests_in(part)]
        marks = {mark for _, _, constants in tested for mark in constants}
        self._prefixes = {constants[0] for _, sign, constants in tested if sign == "until"}
        self._ends: list[Any] = [None, None]
        if subject.type is BOOLEAN:
            marks = {False, True}
        elif declared:
            self._ends = [exact(end) if is_free and end is not None else None for end in (declared.low, declared.high)]
            marks.update(declared.values, (end for end in self._ends if end is not None))
        self.marks = sorted(marks)
        self.size = 2 * len(marks) + 1
        self.valued = (1 << self.size) - 1
        self.whole = (1 << self.size + len(_LACKS)) - 1
        self.is_ordered = subject.type not in (TEXT, BOOLEAN)

    def reach(self, node: ir.Condition) -> Reach:
        if isinstance(node, ir.Junction):
            holds, stands = zip(*map(self.reach, node.operands), strict=True)
            return Reach(at_least(node.count, holds), at_least(node.count, stands))
        if isinstance(node, ir.Status):
            holds_in, truths = self.valued * (node.known > 0), (node.unknown, *node.lacking)
        else:
            assert isinstance(node, ir.Test)
            holds_in = reduce(operator.xor, ((1 << edge) - 1 for edge in bands_of(node, self.marks)), 0)
            truths = (0.0, *node.lacking)
        lacks = list(enumerate(truths, self.size))
        return Reach(
            holds_in | sum(1 << band for band, truth in lacks if truth > 0),
            holds_in | sum(1 << band for band, truth in lacks if truth >= 0),
        )

    def band_of(self, value: Any, certainty: float) -> int:
        if value is None:
            return self.size + _LACKS.index(certainty if certainty in _LACKS else 0.0)
        band = band_of(self.marks, value)
        if band % 2 or self.is_ordered:
            return band
        begun = next((value[:end] for end in reversed(range(len(value))) if value[:end] in self._prefixes), None)
        return 0 if begun is None else band_of(self.marks, begun) + 1

    @cached_property
    def inhabited(self) -> int:
        """The bands that the type and the declaration leave a value in."""
        return int("".join("01"[self.example(band) is not None] for band in reversed(range(self.size))), 2)

    def example(self, band: int) -> Any:
        """A round value in the band, or None if it has none."""
        below, above = (self.marks[at] if 0 <= at < len(self.marks) else None for at in ((band - 1) // 2, band // 2))
        if not self.is_ordered:
            if band % 2 or self.subject.type is BOOLEAN or (self._declared and self._declared.values):
                return above if band % 2 else None
            return f"{below}~" if below in self._prefixes else None if band else "other text"
        low, high = self._ends
        if (low is not None and above is not None and (above < low or (above == low and not band % 2))) or (
            high is not None and below is not None and (below > high or (below == high and not band % 2))
        ):
            return None
        if not self.subject.type.is_numeric:
            return above if band % 2 else self._moment_between(below, above)
        if band % 2:
            return above if self._decimals is None or not above * 10**self._decimals % 1 else None
        return self._number_between(below, above)

    def term(self, bands: int, cell: Cell, operands: list[Cell], space: Space) -> Term:
        """Where the column, whose outcome is the `cell`, lies in these bands."""
        barred = any_of(operand.barred for operand in operands)
        unconcluded = both(negated(barred), any_of(operand.unconcluded for operand in operands))
        lacks = both(negated(cell.known), negated(barred), negated(unconcluded)), barred, unconcluded
        terms = [lack for band, lack in enumerate(lacks, self.size) if bands >> band & 1]
        inside, outside = bands & self.inhabited, self.inhabited & ~bands
        if self.is_ordered:
            within = any_of(self._stretch(*run, cell.value, space) for run in self.stretches(inside))
        elif inside.bit_count() < outside.bit_count():
            within = any_of(self._sort(band, cell.value, space) for band in members(inside))
        else:
            within = negated(any_of(self._sort(band, cell.value, space) for band in members(outside)))
        return any_of([both(cell.known, within), *terms])

    def stretches(self, bands: int) -> Iterator[tuple[int, int]]:
        """The runs of these bands, which an empty band does not part."""
        for start, stop in runs(self.valued & (bands | ~self.inhabited)):
            if own := bands & (1 << stop) - (1 << start):
                yield lowest(own), own.bit_length()

    @cached_property
    def _decimals(self) -> int | None:
        if self.subject.type.serves_as(INTEGER):
            return 0
        return self._declared.places if self._declared and self.is_free else None

    def _number_between(self, below: Any, above: Any) -> Any:
        if below is None or above is None:
            return int(below // 1) + 1 if below is not None else 0 if above is None else -int(-above // 1) - 1
        for places in range(1 + (_MOST_PLACES if self._decimals is None else self._decimals)):
            units = int(below * 10**places // 1) + 1
            if units < above * 10**places:
                return divide(units, 10**places) if places else units
        return divide(below + above, 2) if self._decimals is None else None

    def _moment_between(self, below: Any, above: Any) -> Any:
        held_as = self.subject.type
        low, high = (None if end is None else held_as.count(end) for end in (below, above))
        for step in (1,) if held_as is DATE else _CLOCK_STEPS:
            count = low + step if low is not None else 0 if high is None else high - step
            with suppress(OverflowError):
                moment = held_as.counted(count)
                if (high is None or count < high) and (held_as is not TIME or held_as.count(moment) == count):
                    return moment
        return None

    def _stretch(self, start: int, stop: int, value: Term, space: Space) -> Term:
        ends = []
        if start:
            low = space.constant(self.marks[(start - 1) // 2])
            ends.append(value >= low if start % 2 else value > low)
        if stop < self.size:
            high = space.constant(self.marks[(stop - 1) // 2])
            ends.append(value < high if stop % 2 else value <= high)
        return all_of(ends)

    def _sort(self, band: int, value: Term, space: Space) -> Term:
        """Where a text, or a yes or no, lies in the band."""
        if band % 2:
            return equal(value, space.constant(self.marks[band // 2]))
        own = self.marks[band // 2 - 1] if band else ""
        longer = [mark for mark in self.marks[band // 2 :] if mark.startswith(own)]
        deeper = (space.texts.starts_with(value, mark) for mark in longer if mark in self._prefixes)
        others = any_of([*deeper, *(value == space.constant(mark) for mark in (*longer, *[own] * bool(band)))])
        return both(not band or space.texts.starts_with(value, own), negated(others))


def runs(bands: int) -> Iterator[tuple[int, int]]:
    """Where each run of bands starts and stops."""
    edges = members(bands ^ bands << 1)
    return zip(edges, edges, strict=True)
