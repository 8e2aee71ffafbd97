"""Figures at the crossings of two labelled axes, before it is known which axis holds the outcomes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kbshell.diagnostics import SheetPlace
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import Figures, figures_in
from kbshell.sheets.importing.view import Cell, View, range_of
from kbshell.values.names import fold_name


class Entry(NamedTuple):
    """What stands at one crossing. `second` is the cell of Pn, where Pn has a cell of its own."""

    cell: Cell
    figures: Figures
    second: Entry | None = None

    @classmethod
    def of(cls, cell: Cell) -> Entry:
        return cls(cell, figures_in(cell) or Figures(fault=f"'{cell.text}' is not a probability"))

    @property
    def is_single(self) -> bool:
        return self.second is None and len(self.figures.values) < 2

    @property
    def number(self) -> float | None:
        return self.figures.values[0] if len(self.figures.values) == 1 else None


@dataclass(eq=False)
class Line:
    """A row or a column. `labels` has a cell, or None, for each level of headings, outermost first.

    A line is `apart` when empty cells part it from the bulk of the table; a `caption` may stand in that gap.
    """

    place: SheetPlace
    labels: list[Cell | None]
    entries: dict[Line, Entry] = field(default_factory=dict, repr=False)
    apart: bool = False
    caption: str = ""

    @property
    def texts(self) -> list[str]:
        return [cell.text for cell in self.labels if cell]

    @property
    def label(self) -> Cell | None:
        """The outermost label that is more than a number."""
        cells = [cell for cell in self.labels if cell]
        worded = (cell for cell in cells if cell.number is None)
        return next(worded, cells[0] if cells else None)

    @property
    def key(self) -> str:
        return fold_name(self.label.text) if self.label else ""

    @property
    def cells(self) -> list[Cell]:
        return [each.cell for entry in self.entries.values() for each in (entry, entry.second) if each]

    @property
    def is_single(self) -> bool:
        return bool(self.entries) and all(entry.is_single for entry in self.entries.values())

    @property
    def shown(self) -> str:
        """The line as a message names it."""
        where = range_of(self.cells) if self.entries else self.place.cell
        return f"{where} ('{self.label.text}')" if self.label else f"{where}"

    def cross(self, other: Line, entry: Entry) -> None:
        self.entries[other] = other.entries[self] = entry

    def uncross(self) -> None:
        """Takes the line's figures out of the lines that it crosses, and keeps them itself."""
        for other in self.entries:
            other.entries.pop(self, None)


@dataclass(eq=False)
class Axis:
    """`heading` says what the labels are, as `Genre` does over a column of genres."""

    lines: list[Line]
    direction: str
    heading: Cell | None = None

    def remove(self, line: Line) -> None:
        self.lines.remove(line)
        line.uncross()

    @property
    def keys(self) -> set[str]:
        return {line.key for line in self.lines if line.label}

    @property
    def asks(self) -> bool:
        """Whether most labels read as questions."""
        return 2 * sum(map(reads_as_question, self.lines)) > len(self.lines)


@dataclass(eq=False)
class Matrix:
    """`priors` is a line that the layout itself marks as the priors of the lines that it crosses.

    `repeats` are the cells in which a list gives its names and priors, again and again. `trimmed` are
    those of its totals and averages.
    """

    view: View
    rows: Axis
    columns: Axis
    title: Cell | None = None
    is_list: bool = False
    priors: Line | None = None
    assumptions: list[str] = field(default_factory=list)
    repeats: set[Cell] = field(default_factory=set)
    trimmed: set[Cell] = field(default_factory=set)
    faults: list[tuple[Cell, str]] = field(default_factory=list)

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def other(self, axis: Axis) -> Axis:
        return self.columns if axis is self.rows else self.rows

    @property
    def entries(self) -> Iterator[Entry]:
        return (entry for line in self.rows.lines for entry in line.entries.values())

    @property
    def cells(self) -> list[Cell]:
        labels = [cell for axis in self.axes for line in axis.lines for cell in line.labels if cell]
        figures = [cell for line in (*self.rows.lines, self.priors) if line for cell in line.cells]
        return [*labels, *figures, *self.repeats]

    @property
    def has_triples(self) -> bool:
        """Whether the cells carry their own question numbers. A row of priors is not counted against that."""
        compound = [entry.figures.question is not None for entry in self.entries if not entry.is_single]
        return 2 * sum(compound) >= max(len(compound), 1) and self.has_pn

    @property
    def has_pn(self) -> bool:
        singles = [entry.is_single for entry in self.entries if not entry.figures.fault]
        return 3 * singles.count(False) >= max(len(singles), 1)


def reads_as_question(line: Line) -> bool:
    return any(captions.asks(text) or captions.names_questions(text) for text in line.texts)
