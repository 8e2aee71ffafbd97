"""A sheet's filled cells, seen straight or transposed, so that each layout is written for one orientation."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from kbshell.diagnostics import KBError, SheetPlace
from kbshell.sheets.cells import column_number
from kbshell.sheets.grid import Grid, Span
from kbshell.values import Fault, cell_text
from kbshell.values.names import tidy
from kbshell.values.numbers import readings

Position = tuple[int, int]

_AROUND = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
_ERRORS_SAVED_AS_TEXT = frozenset(("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"))
_BROKEN_FRACTION = re.compile(r"0 ?[.,] ?\d+")
_ADDRESSES = re.compile(r"(?:'?(.+?)'?!)?([A-Z]{1,3})([1-9]\d{0,6})(?::([A-Z]{1,3})([1-9]\d{0,6}))?", re.IGNORECASE)


@dataclass(eq=False, slots=True)
class Cell:
    """One object stands at every position of a merged range."""

    grid: Grid
    row: int
    column: int
    raw: object
    text: str
    number: float | None = field(init=False)

    def __post_init__(self) -> None:
        if isinstance(self.raw, str):
            self.number = number_in(self.text)
        else:
            self.number = self.raw if isinstance(self.raw, int | float) and not isinstance(self.raw, bool) else None

    @property
    def place(self) -> SheetPlace:
        return self.grid.place(self.row, self.column)

    @property
    def address(self) -> str:
        return self.place.cell or ""

    @property
    def fault(self) -> str | None:
        raw = Fault(self.text) if self.text in _ERRORS_SAVED_AS_TEXT else self.raw
        return raw.reason if isinstance(raw, Fault) else None


@lru_cache(maxsize=4096)
def number_in(text: str) -> float | None:
    """A number where probabilities are expected, so that `1,000` is one and not a thousand."""
    if _BROKEN_FRACTION.fullmatch(text):
        text = text.replace(" ", "")
    found = [] if text.startswith("(") else [number for number in readings(text).values() if abs(number) < 1e308]
    return min(found, key=abs, default=None)


@lru_cache(maxsize=4096, typed=True)
def _text_of(raw: object) -> str:
    return tidy(cell_text(raw))


class View:
    def __init__(self, grid: Grid, cells: dict[Position, Cell], transposed: bool = False) -> None:
        self.grid = grid
        self.cells = cells
        self.is_transposed = transposed

    @classmethod
    def of(cls, grid: Grid) -> View:
        cells = {
            (row, column): Cell(grid, row, column, raw, text)
            for row, line in enumerate(grid.rows)
            for column, raw in enumerate(line)
            if raw != "" and (text := _text_of(raw))
        }
        for span in grid.merged:
            if cell := cells.get((span.top, span.left)):
                for row in range(span.top, min(span.bottom + 1, len(grid.rows))):
                    for column in range(span.left, min(span.right + 1, len(grid.rows[row]))):
                        cells[row, column] = cell
        return cls(grid, cells)

    def within(self, span: Span) -> View:
        return self.only(lambda row, column: span.top <= row <= span.bottom and span.left <= column <= span.right)

    def only(self, is_kept: Callable[[int, int], bool]) -> View:
        return View(self.grid, {at: cell for at, cell in self.cells.items() if is_kept(*at)}, self.is_transposed)

    def islands(self) -> Iterator[View]:
        """The groups of cells that touch, if only at a corner, in reading order."""
        left = dict(self.cells)
        for start in sorted(left):
            island, edge = {}, [start]
            while edge:
                if cell := left.pop(at := edge.pop(), None):
                    island[at] = cell
                    edge += [near for down, right in _AROUND if (near := (at[0] + down, at[1] + right)) in left]
            if island:
                yield View(self.grid, island, self.is_transposed)

    @property
    def filled(self) -> list[Cell]:
        """Each cell once, in reading order."""
        return list(dict.fromkeys(cell for cells in self.rows.values() for cell in cells.values()))

    def line(self, row: int) -> list[Cell]:
        """Each cell of a row once."""
        return self._lines.get(row, [])

    @cached_property
    def _lines(self) -> dict[int, list[Cell]]:
        return {row: list(dict.fromkeys(cells.values())) for row, cells in self.rows.items()}

    def under(self, column: int, rows: Iterable[int]) -> list[Cell]:
        """Each cell of a column in these rows once."""
        return list(dict.fromkeys(cell for row in rows if (cell := self.cells.get((row, column)))))

    @cached_property
    def transposed(self) -> View:
        other = View(self.grid, {(c, r): cell for (r, c), cell in self.cells.items()}, not self.is_transposed)
        other.transposed = self
        return other

    @cached_property
    def rows(self) -> dict[int, dict[int, Cell]]:
        """The rows that hold anything, and their cells, both in order."""
        rows: dict[int, dict[int, Cell]] = {}
        for row, column in sorted(self.cells):
            rows.setdefault(row, {})[column] = self.cells[row, column]
        return rows

    @property
    def name(self) -> str:
        return sheet_name(self.grid)

    def home(self, cell: Cell) -> Position:
        """Where a cell is written, which for a merged range is its first position."""
        return (cell.column, cell.row) if self.is_transposed else (cell.row, cell.column)

    def place(self, row: int, column: int) -> SheetPlace:
        return self.grid.place(column, row) if self.is_transposed else self.grid.place(row, column)

    def double_after(self, row: int, column: int) -> bool:
        """Whether a double border parts this cell from the next in its row."""
        if self.is_transposed:
            return (column, row) in self.grid.double_below
        return (row, column) in self.grid.double_right

    def title_above(self, row: int) -> Cell | None:
        """The first cell of words that has a row to itself above the given one."""
        for number, cells in self.rows.items():
            if number >= row:
                break
            cell, *others = dict.fromkeys(cells.values())
            if not others and isinstance(cell.raw, str) and cell.number is None:
                return cell
        return None


def sheet_name(grid: Grid) -> str:
    return f"sheet '{grid.sheet}'" if grid.sheet else "the file"


def range_of(cells: Iterable[Cell]) -> str:
    """The address of the smallest range that holds the cells, which are on one sheet."""
    cells = list(cells)
    rows, columns = [cell.row for cell in cells], [cell.column for cell in cells]
    corners = (min(rows), min(columns)), (max(rows), max(columns))
    return ":".join(dict.fromkeys(cells[0].grid.place(*corner).cell or "" for corner in corners))


def where(cells: Iterable[Cell]) -> str:
    cells = list(cells)
    return f"{range_of(cells)} of {sheet_name(cells[0].grid)}"


def read_range(text: str, option: str) -> tuple[str | None, Span]:
    """The sheet, if named, and the span of an address such as `Sheet2!B2:I2`."""
    match = _ADDRESSES.fullmatch(text.replace("$", "").strip())
    if match is None:
        raise KBError(f"{option} takes cells such as B2 or B2:I20, not '{text}'")
    top, bottom = sorted(int(digits) - 1 for digits in (match[3], match[5] or match[3]))
    left, right = sorted(column_number(letters.upper()) for letters in (match[2], match[4] or match[2]))
    return match[1], Span(top, left, bottom, right)
