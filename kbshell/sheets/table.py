"""A table of cases from any format: headings, then rows of cells as they were written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.sheets.blocks import Block, block_of_rows, blocks_of_text
from kbshell.sheets.cells import Grid, Span, address, column_letters, is_empty, refusal
from kbshell.sheets.delimited import Delimited, Dialect, Rating
from kbshell.sheets.formats import Format, Source, open_source
from kbshell.sheets.grid import check_sheet
from kbshell.sheets.header import Expected, Header, Matcher, find_header, matcher_for
from kbshell.values import cell_text
from kbshell.values.spelling import decimal_mark_of

MOST_REPORTED = 20

_CHUNK_CELLS = 400_000
_FEWEST_CHUNK_ROWS = 2_000
_ROWS_SAMPLED = 200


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
        self.decimal_mark = ""
        self.header_row = 0
        self.share_read = 0.0
        self._text: Delimited | None = None
        self._rows: list[list[Any]] = []
        if source.format is Format.PARQUET:
            from kbshell.sheets.parquet import read_headings

            self.columns = _columns(dict(enumerate(read_headings(source))))
            return
        match = matcher_for(expected)
        if source.format is Format.TEXT:
            self._open_text(match)
        else:
            self._open_workbook(sheet, match)
        rows = self._text.rows() if self._text else self._rows
        top, *first_rows = islice(rows, self.header_row, self.header_row + _ROWS_SAMPLED)
        # Spreadsheets part cells with semicolons where the comma is the decimal mark.
        semicolons = self.dialect is not None and self.dialect.separator == ";"
        self.decimal_mark = decimal_mark_of(first_rows) or ("," if semicolons else "")
        headings = list(map(cell_text, top))
        self._width = len(headings)
        unused = self._unused({position for position, heading in enumerate(headings) if is_empty(heading)})
        self.columns = _columns({place: heading for place, heading in enumerate(headings) if place not in unused})

    def chunks(self, *, whole: bool = False) -> Iterator[Table]:
        """At least one table, whose columns may be categorical; with `whole`, exactly one, of plain cells."""
        size = max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // (len(self.columns) or 1))
        labels = [column.label for column in self.columns]
        if self.source.format is Format.PARQUET:
            from kbshell.sheets.parquet import read_frames

            for frame, self.share_read in read_frames(self.source, None if whole else size):  # noqa: B020
                yield Table(self.source.name, None, self.columns, frame.set_axis(labels, axis=1), self.notes)
            return
        blocks = self._blocks(size, coded=not whole)
        if whole:
            parts = list(blocks)
            surplus = {row: cells for part in parts for row, cells in part.surplus.items()}
            blocks = iter([Block(pd.concat(part.frame for part in parts), parts[-1].last, surplus)])
        for block in blocks:
            frame = block.frame[[column.position for column in self.columns]].set_axis(labels, axis=1)
            yield Table(self.source.name, self.sheet, self.columns, frame, self.notes, block.surplus)

    def _open_text(self, match: Matcher) -> None:
        text = Delimited(self.source, lambda rows: _rate_split(rows, match))
        header = find_header(text.rows(), match)
        if header is None:
            raise refusal(self.source.name, "this file is empty")
        self._text, self.dialect, self.header_row = text, text.dialect, header.row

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
        self._rows, self.sheet, self.header_row = _merged_into_columns(grid, header.row), grid.sheet, header.row

    def _unused(self, unnamed: set[int]) -> set[int]:
        """Those of the columns without a heading that hold nothing either."""
        for block in self._blocks(max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // self._width), coded=True) if unnamed else ():
            unnamed = {position for position in unnamed if all(map(is_empty, block.frame[position].unique()))}
            if not unnamed:
                break
        return unnamed

    def _blocks(self, size: int, *, coded: bool) -> Iterator[Block]:
        after, block = self.header_row + 1, None
        if self._text is not None:
            for block in blocks_of_text(self._text, after, self._width, size, coded=coded):
                self.share_read = self._text.bytes_read / self.source.path.stat().st_size
                yield block
        for start in range(after, len(self._rows), size):
            block = block_of_rows(self._rows[start : start + size], start, self._width)
            self.share_read = block.last / len(self._rows)
            yield block
        if block is None:
            yield block_of_rows((), after, self._width)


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
