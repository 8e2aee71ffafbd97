"""Figures at the crossings of two labelled axes, before it is known which axis holds the outcomes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from kbshell.diagnostics import KBError, SheetPlace
from kbshell.sheets.cells import refusal
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import Figures, figures_in
from kbshell.sheets.importing.view import Cell, View, range_of
from kbshell.values.names import fold_name


@dataclass(eq=False)
class Line:
    """An outcome or a question, with its labels outermost first.

    It is `apart` where gaps set it off from the rest, alone or with other lines of one figure each.
    """

    place: SheetPlace
    labels: list[Cell]
    apart: bool = False

    @property
    def label(self) -> Cell | None:
        """The outermost label that is more than a number."""
        return min(self.labels, key=lambda cell: cell.number is not None, default=None)

    @property
    def name(self) -> Cell | None:
        """The same, but not a code such as H1 beside a name."""
        return next((cell for cell in self.labels if not captions.placeholder(cell.text)), self.label)

    @property
    def key(self) -> str:
        return fold_name(self.label.text) if self.label else ""

    @property
    def is_question(self) -> bool:
        return self.says(captions.asks) or self.says(captions.names_questions)

    @property
    def shape(self) -> str | None:
        return next(filter(None, (captions.shape(cell.text) for cell in self.labels)), None)

    def says(self, test: Callable[[str], bool]) -> bool:
        return any(test(cell.text) for cell in self.labels)


@dataclass(eq=False)
class Axis:
    """`heading` says what the labels are, as `Genre` does over a column of genres."""

    lines: list[Line]
    direction: str
    heading: Cell | None = None

    @property
    def keys(self) -> set[str]:
        return {line.key for line in self.lines if line.labels}

    def mostly(self, test: Callable[[Line], object]) -> bool:
        return 2 * sum(bool(test(line)) for line in self.lines) > len(self.lines)

    @property
    def has_questions(self) -> bool:
        return self.mostly(lambda line: line.is_question)


@dataclass(frozen=True)
class Entry:
    """What stands where two lines cross. Pn and a triple's number may have cells of their own."""

    lines: tuple[Line, Line]
    py: Cell | None
    pn: Cell | None = None
    number: Cell | None = None

    def across(self, line: Line) -> Line:
        return self.lines[self.lines[0] is line]

    @property
    def cells(self) -> list[Cell]:
        return [cell for cell in (self.number, self.py, self.pn) if cell]

    @cached_property
    def figures(self) -> list[Figures]:
        """Several where triples are packed into one cell, and none for words."""
        parts = [each for cell in (self.py, self.pn) if cell for each in figures_in(cell)]
        if self.pn is None:
            return parts
        number = int(self.number.number or 0) if self.number else None
        return [Figures(tuple(value for each in parts for value in each.values), number)]

    @property
    def is_single(self) -> bool:
        return all(len(each.values) < 2 for each in self.figures)


@dataclass(eq=False)
class Table:
    """`top` is its first row in `view`. `frame` is the cells that only show the way: captions, and repeated names.

    A `guess` says what was made of figures that are not captioned Py and Pn. A list's `priors` are given for both
    lines of their row.
    """

    view: View
    top: int
    axes: tuple[Axis, Axis]
    entries: list[Entry]
    frame: list[Cell]
    guess: str | None = None
    is_list: bool = False
    priors: list[tuple[Line, Cell]] = field(default_factory=list)
    priors_heading: Cell | None = None
    skipped: list[tuple[list[Cell], str]] = field(default_factory=list)

    @property
    def title(self) -> Cell | None:
        return self.view.title_above(self.top)

    @property
    def captions(self) -> list[Cell]:
        return captions_above(self.view, self.top)

    @cached_property
    def keys(self) -> set[str]:
        return self.axes[0].keys | self.axes[1].keys

    def other(self, axis: Axis) -> Axis:
        return self.axes[self.axes[0] is axis]

    @cached_property
    def along(self) -> dict[Line, list[Entry]]:
        entries = defaultdict(list)
        for entry in self.entries:
            for line in entry.lines:
                entries[line].append(entry)
        return entries

    def cells_of(self, line: Line) -> list[Cell]:
        return [*line.labels, *(cell for entry in self.along[line] for cell in entry.cells)]

    @property
    def figures(self) -> list[Cell]:
        return [cell for entry in self.entries for cell in entry.cells]

    @cached_property
    def cells(self) -> set[Cell]:
        labels = (cell for axis in self.axes for line in axis.lines for cell in line.labels)
        return {*labels, *self.frame, *self.figures}

    @property
    def range(self) -> str:
        return range_of(cell for cell in self.cells if cell.grid is self.view.grid)

    @property
    def where(self) -> str:
        return f"{self.range} of {self.view.name}"

    def refusal(self, reason: str) -> KBError:
        return refusal(self.view.grid.file, reason)

    @cached_property
    def values(self) -> list[float]:
        return [value for entry in self.entries for each in entry.figures for value in each.values]

    @cached_property
    def has_triples(self) -> bool:
        return self._often(any(each.question for each in entry.figures) for entry in self.entries)

    @cached_property
    def has_pn(self) -> bool:
        return self._often(not entry.is_single for entry in self.entries)

    def _often(self, tests: Iterable[bool]) -> bool:
        """A line of priors may hold as many figures as the rest of a small table."""
        return 3 * sum(tests) >= max(len(self.entries), 1)

    @cached_property
    def certainty(self) -> int:
        """100 where the figures can only be percentages: beside whole ones, 0.1 could be a probability."""
        return 100 if 2 * sum(value > 1 for value in self.values) > len(self.values) and not self.has_fractions else 1

    @property
    def has_fractions(self) -> bool:
        return any(0 < value < 1 for value in self.values)

    def without(self, lines: Collection[Line]) -> Self:
        first, second = (replace(axis, lines=[it for it in axis.lines if it not in lines]) for axis in self.axes)
        entries = [entry for entry in self.entries if not any(line in lines for line in entry.lines)]
        return replace(self, axes=(first, second), entries=entries)


def captions_above(view: View, row: int) -> list[Cell]:
    """The cells that have one of the two rows above to themselves, nearest first."""
    rows = ({*view.rows.get(above, {}).values()} for above in (row - 1, row - 2))
    return [cell for cells in rows if len(cells) == 1 for cell in cells]
