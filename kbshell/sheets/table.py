"""A table of cases from any format: headings, then rows of cells as they were written."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.sheets.cells import Grid, Span, address, column_letters, is_empty, refusal
from kbshell.sheets.delimited import Delimited, Dialect, Rating
from kbshell.sheets.formats import Format, Source, open_source
from kbshell.sheets.grid import check_sheet
from kbshell.sheets.header import Expected, Header, Matcher, find_header, matcher_for
from kbshell.values import cell_text

MOST_REPORTED = 20

_CHUNK_CELLS = 400_000
_FEWEST_CHUNK_ROWS = 2_000


@dataclass(frozen=True)
class Column:
    """`heading` is as written. `label` is trimmed, and made unique and non-empty with the column's letter."""

    label: str
    heading: str
    position: int


@dataclass
class Table:
    """`frame` has the columns' labels, the sheet's row numbers as its index, and the empty text for an empty cell.

    `surplus` holds, by row number, cells of a text file that lie beyond its last heading.
    """

    file: str
    sheet: str | None
    columns: list[Column]
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    surplus: dict[int, list[str]] = field(default_factory=dict)

    def place(self, row: int, label: str) -> SheetPlace:
        """The address of a cell, given its labels in `frame`."""
        position = next(column.position for column in self.columns if column.label == label)
        return SheetPlace(self.file, self.sheet, address(row - 1, position))

    def surplus_problem(self, row: int) -> Diagnostic:
        cells = ", ".join(f"'{cell}'" for cell in self.surplus[row])
        message = f"more cells than headings ({cells} left over); put quotes around a cell that holds the separator"
        return Diagnostic(message, SheetPlace(self.file, self.sheet, f"row {row}"))


class TableReader:
    """A table that can be read in chunks, any number of times. Of a text or Parquet file it holds only one chunk."""

    def __init__(self, source: Source, sheet: str | None, expected: Expected) -> None:
        check_sheet(source, sheet)
        self.source = source
        self.sheet: str | None = None
        self.dialect: Dialect | None = None
        self.notes: list[str] = []
        self.header_row = 0
        self.share_read = 0.0
        self._rows: Callable[[], Iterable[Sequence[Any]]]
        self._share: Callable[[int], float]
        if source.format is Format.PARQUET:
            from kbshell.sheets.parquet import read_headings

            self.columns = _columns(dict(enumerate(read_headings(source))))
            return
        match = matcher_for(expected)
        if source.format is Format.TEXT:
            self._open_text(match)
        else:
            self._open_workbook(sheet, match)
        headings = [cell_text(cell) for cell in next(islice(self._rows(), self.header_row, None))]
        self._width = len(headings)
        unused = self._unused({position for position, heading in enumerate(headings) if is_empty(heading)})
        self.columns = _columns({place: heading for place, heading in enumerate(headings) if place not in unused})

    def chunks(self, *, whole: bool = False) -> Iterator[Table]:
        """At least one table; with `whole`, exactly one."""
        size = None if whole else max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // (len(self.columns) or 1))
        labels = [column.label for column in self.columns]
        if self.source.format is Format.PARQUET:
            from kbshell.sheets.parquet import read_frames

            for frame, self.share_read in read_frames(self.source, size):  # noqa: B020
                yield Table(self.source.name, None, self.columns, frame.set_axis(labels, axis=1), self.notes)
            return
        for numbers, block, surplus in self._blocks(size):
            if len(labels) < self._width:
                block = block[:, [column.position for column in self.columns]]
            frame = pd.DataFrame(block, index=numbers, columns=labels, dtype=object, copy=False)
            yield Table(self.source.name, self.sheet, self.columns, frame, self.notes, surplus)

    def _open_text(self, match: Matcher) -> None:
        text = Delimited(self.source, lambda rows: _rate_split(rows, match))
        header = find_header(text.rows(), match)
        if header is None:
            raise refusal(self.source.name, "this file is empty")
        size = self.source.path.stat().st_size
        self.dialect, self.header_row = text.dialect, header.row
        self._rows, self._share = text.rows, lambda _: text.bytes_read / size

    def _open_workbook(self, sheet: str | None, match: Matcher) -> None:
        from kbshell.sheets.workbook_reader import read_sheets

        grids = read_sheets(self.source, sheet)
        found = [(grid, header) for grid in grids if (header := find_header(grid.filled(across=False), match))]
        if not found:
            raise refusal(self.source.name, "this sheet is empty" if sheet else "this workbook is empty", sheet)
        grid, header = max(found, key=_rate_sheet)
        rivals = [
            str(it[0].sheet) for it in found if it[0] is not grid and _rate_sheet(it) == _rate_sheet((grid, header))
        ]
        if rivals:
            self.notes.append(f"Read the sheet '{grid.sheet}'. --sheet picks another: {', '.join(rivals)}.")
        rows = _merged_into_columns(grid, header.row)
        self.sheet, self.header_row = grid.sheet, header.row
        self._rows, self._share = lambda: rows, lambda row: row / len(rows)

    def _unused(self, unnamed: set[int]) -> set[int]:
        for row in islice(self._rows(), self.header_row + 1, None) if unnamed else ():
            for position in unnamed:
                if position < len(row) and row[position] != "" and not is_empty(row[position]):
                    unnamed = unnamed - {position}
        return unnamed

    def _blocks(self, size: int | None) -> Iterator[tuple[Any, Any, dict[int, list[str]]]]:
        """Row numbers, their cells as an array, and any surplus. Cells go in one flat list, which is quickest."""
        width = self._width
        probe = self.columns[0].position
        rows = islice(enumerate(self._rows(), 1), self.header_row + 1, None)
        number, first = 0, True
        while True:
            numbers: list[int] = []
            cells: list[Any] = []
            surplus: dict[int, list[str]] = {}
            before = number
            for number, row in islice(rows, size):
                if len(row) != width:
                    if extra := [cell for cell in row[width:] if not is_empty(cell)]:
                        surplus[number] = extra
                    row = [*row[:width], *[""] * (width - len(row))]
                cell = row[probe]
                if type(cell) is str and not cell.strip() and all(map(is_empty, row)) and number not in surplus:
                    continue
                numbers.append(number)
                cells += row
            self.share_read = self._share(number)
            if numbers or (first and number == before):
                first = False
                block = np.fromiter(cells, object, len(cells)).reshape(-1, width)
                yield np.array(numbers, dtype=np.int64), block, surplus
            if number == before:
                return


@contextmanager
def open_table(path: str | Path, sheet: str | None = None, expected: Expected = ()) -> Iterator[TableReader]:
    with open_source(path) as source:
        yield TableReader(source, sheet, expected)


def read_table(path: str | Path, sheet: str | None = None, expected: Expected = ()) -> Table:
    """The whole table. `expected` helps to find the headings, and without `sheet`, picks the sheet."""
    with open_table(path, sheet, expected) as reader:
        (table,) = reader.chunks(whole=True)
    if table.surplus:
        raise KBError(map(table.surplus_problem, islice(table.surplus, MOST_REPORTED)))
    return table


def _columns(headings: dict[int, str]) -> list[Column]:
    columns: dict[str, Column] = {}
    for position, heading in headings.items():
        label = heading.strip() or f"column {column_letters(position)}"
        while label in columns:
            label += f" ({column_letters(position)})"
        columns[label] = Column(label, heading, position)
    return list(columns.values())


def _rate_split(rows: list[list[str]], match: Matcher) -> Rating:
    """Expected headings count most. One heading over decimal commas must not split, so rows should not outgrow it."""
    header = find_header(rows, match)
    if header is None or not header.matches:
        return 0, 0
    outgrown = header.width == 1 and any(len(row) > len(rows[header.row]) for row in rows[header.row :])
    return header.matches, not outgrown


def _rate_sheet(found: tuple[Grid, Header]) -> Rating:
    grid, header = found
    return header.matches, not grid.hidden, grid.height > header.row + 1, header.width > 1


def _merged_into_columns(grid: Grid, header_row: int) -> list[list[Any]]:
    """A merged cell gives its value to each row that it covers, and to each column that has a heading."""
    rows = grid.filled(across=False)
    named = [not is_empty(heading) for heading in rows[header_row]]
    spans = [
        Span(top, left, bottom, max((at for at in range(left, min(right + 1, len(named))) if named[at]), default=left))
        for top, left, bottom, right in grid.merged
        if top > header_row
    ]
    # A row that only continues the merged cells above it is the same case, drawn taller.
    blank = [""] * grid.width
    filled = Grid(grid.file, grid.sheet, rows, spans).filled()
    return [
        row if row is own or number <= header_row or not all(map(is_empty, own)) else list(blank)
        for number, (row, own) in enumerate(zip(filled, grid.rows, strict=True))
    ]
