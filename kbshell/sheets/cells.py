"""A sheet as cells with addresses. Rows and columns count from 0 at A1."""

from dataclasses import dataclass, field
from datetime import date, time, timedelta
from pathlib import Path
from typing import NamedTuple

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.values import Fault, cell_text

Cell = str | bool | int | float | date | time | timedelta | Fault
"""An empty cell is the empty text."""
Runs = list[tuple[str, bool | None]]
"""A cell's text in stretches, each with whether it is struck out. None leaves that to the cell's style."""


class Span(NamedTuple):
    """A rectangle of cells, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def size(self) -> int:
        return (self.bottom - self.top + 1) * (self.right - self.left + 1)

    def __str__(self) -> str:
        return f"{address(self.top, self.left)}:{address(self.bottom, self.right)}"


@dataclass
class Grid:
    """`rows` are equally long. A text file has no sheet name, and its cells are all text.

    `strays` are the few filled cells that lie so far from the others that `rows` leaves them out. `doubts` are
    notes on how a text file was decoded.

    The fields after `strays` are filled only when formatting is read. `double_right` and `double_below` hold the cells
    with a double border on that side, whichever neighbour drew it. `struck` holds the struck-out text of a cell, which
    is then gone from `rows`. The cells of hidden rows and columns stay in `rows`.
    """

    file: str
    sheet: str | None
    rows: list[list[Cell]]
    merged: list[Span] = field(default_factory=list)
    hidden: bool = False
    doubts: list[str] = field(default_factory=list)
    strays: list[tuple[int, int]] = field(default_factory=list)
    double_right: set[tuple[int, int]] = field(default_factory=set)
    double_below: set[tuple[int, int]] = field(default_factory=set)
    struck: dict[tuple[int, int], str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)

    @property
    def height(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    def cell(self, row: int, column: int) -> Cell:
        return self.rows[row][column] if 0 <= row < self.height and 0 <= column < self.width else ""

    def place(self, row: int, column: int) -> SheetPlace:
        return SheetPlace(self.file, self.sheet, address(row, column))

    @property
    def notes(self) -> list[str]:
        """What whoever reads the sheet must tell the user."""
        far = ", ".join(address(*position) for position in self.strays)
        return [f"Skipped: {far} of sheet '{self.sheet}', far from all its other cells."] if far else self.doubts

    def filled(self, *, across: bool = True) -> list[list[Cell]]:
        """The rows with each merged cell's value repeated over its range; without `across`, only downwards."""
        rows = list(self.rows)
        for top, left, bottom, right in self.merged:
            value = self.cell(top, left)
            count = min(right if across else left, self.width - 1) - left + 1
            for row in range(top, min(bottom + 1, self.height)) if value != "" else ():
                if rows[row] is self.rows[row]:
                    rows[row] = rows[row].copy()
                rows[row][left : left + count] = [value] * count
        return rows

    def draw_double(self, row: int, column: int, side: str) -> None:
        if side in ("left", "right"):
            self.double_right.add((row, column - (side == "left")))
        else:
            self.double_below.add((row - (side == "top"), column))

    def strike(self, row: int, column: int, runs: Runs, *, by_style: bool) -> None:
        """Takes what is struck out from a cell. A cell of one font needs no runs."""
        if not (by_style or runs) or is_empty(cell := self.cell(row, column)):
            return
        stretches = [(text, by_style if own is None else own) for text, own in runs or [(cell_text(cell), None)]]
        if removed := "".join(text for text, struck in stretches if struck).strip():
            self.struck[row, column] = removed
            self.rows[row][column] = "".join(text for text, struck in stretches if not struck).strip()


def is_empty(cell: object) -> bool:
    return isinstance(cell, str) and not cell.strip()


def column_letters(column: int) -> str:
    before, letter = divmod(column, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + letter)


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row + 1}"


def refusal(path: str | Path, reason: str, sheet: str | None = None, cell: str | None = None) -> KBError:
    return KBError(Diagnostic(reason, SheetPlace(str(path), sheet, cell)))


def column_number(letters: str) -> int:
    """The place of a column, from 0, by its capital letters."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
