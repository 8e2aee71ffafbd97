"""A table of cases from any format: headings, then rows of cells as they were written."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, abridged
from kbshell.model import Model
from kbshell.sheets import json_file
from kbshell.sheets.asides import asides
from kbshell.sheets.blocks import Block, block_of_rows, blocks_of_text
from kbshell.sheets.cells import address, column_letters, is_empty, refusal
from kbshell.sheets.delimited import FENCE, Delimited, Dialect, Rating, doubt_of_code_page, is_ruled_line
from kbshell.sheets.formats import Format, Source, open_source
from kbshell.sheets.grid import check_sheet
from kbshell.sheets.header import Expected, Matcher, find_header, gives_units, inputs_by_column, matcher_for
from kbshell.sheets.totals import may_hold_totals, rows_of_totals
from kbshell.values import cell_text, read_boolean
from kbshell.values.cells import quoted
from kbshell.values.names import name_matcher
from kbshell.values.spelling import decimal_mark_of
from kbshell.values.units import is_unit

MOST_REPORTED = 20

_CHUNK_CELLS = 400_000
_FEWEST_CHUNK_ROWS = 2_000
_ROWS_SAMPLED = 200
_LONGEST_SAMPLED = 200
_MOST_QUOTED = 5
_ASIDES = "Left out as a caption, a note or a signature:"


@dataclass(frozen=True)
class Column:
    """`heading` is as written. `label` is trimmed, and made unique and non-empty with the column's letter."""

    label: str
    heading: str
    position: int


@dataclass
class Table:
    """`frame` has the columns' labels, the sheet's row numbers as its index, and the empty text for an empty cell.

    `surplus` holds, by row number, cells of a text file that lie beyond its last heading. `decimal_mark` is
    the one that its first rows or its separator show, if any. `totals` and `asides` are rows left out as such.

    A table of JSON keeps its `records`, is numbered in another `unit`, and has for `surplus` why a record is broken.
    """

    file: str
    sheet: str | None
    columns: list[Column]
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    surplus: dict[int, list[str]] = field(default_factory=dict)
    decimal_mark: str = ""
    totals: list[int] = field(default_factory=list)
    asides: list[int] = field(default_factory=list)
    records: list[dict[str, Any]] | None = None
    unit: str = "row"

    def row_place(self, row: int) -> SheetPlace:
        return SheetPlace(self.file, self.sheet, f"{self.unit} {row}")

    def place(self, row: int, label: str) -> SheetPlace:
        """The address of a cell, given its labels in `frame`."""
        if self.records is not None:
            return self.row_place(row)
        position = next(column.position for column in self.columns if column.label == label)
        return SheetPlace(self.file, self.sheet, address(row - 1, position))

    def surplus_problem(self, row: int) -> Diagnostic:
        if self.records is not None:
            return Diagnostic(self.surplus[row][0], self.row_place(row))
        cells = abridged(list(map(quoted, self.surplus[row])), _MOST_QUOTED)
        message = f"more cells than headings ({cells} left over); put quotes around a cell that holds the separator"
        return Diagnostic(message, self.row_place(row))


class TableReader:
    """A table that can be read in chunks, any number of times. Of any file but a workbook it holds only one chunk.

    Its `notes` are complete only once it has been read to the end.
    """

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
        self._totals: list[int] | None = None
        self._asides: set[int] = set()
        self.json_shape = json_file.shape_of(source)
        if self.json_shape:
            return
        if source.format is Format.PARQUET:
            from kbshell.sheets.parquet import read_headings

            self.columns = _columns(dict(enumerate(read_headings(source))))
            return
        if source.format is Format.TEXT:
            self._open_text(expected)
        else:
            self._open_workbook(sheet, expected)
        rows = iter(self._text.rows() if self._text else self._rows)
        titles = list(islice(rows, self.header_row))
        self._is_fenced = any(str(cell).startswith(FENCE) for row in titles for cell in row[:1])
        headings = list(map(cell_text, next(rows)))
        first = list(islice(rows, _ROWS_SAMPLED))
        self._inputs = inputs_by_column(expected, headings)
        self._above_cases = self.header_row + 1 + self._count_captions(first)
        # Spreadsheets part cells with semicolons where the comma is the decimal mark.
        semicolons = self.dialect is not None and self.dialect.separator == ";"
        sample = [cell for row in first for cell in row if _is_short_text(cell)]
        self.decimal_mark = decimal_mark_of(sample) or ("," if semicolons else "")
        if self.dialect:
            self.notes += doubt_of_code_page(self.dialect.encoding, [*headings, *sample], _words_of(expected))
        self._headings, self._width = headings, len(headings)
        unused = self._unused({position for position, heading in enumerate(headings) if is_empty(heading)})
        self.columns = _columns({place: heading for place, heading in enumerate(headings) if place not in unused})

    @cached_property
    def columns(self) -> list[Column]:
        """Only JSON must be read to the end for them."""
        keys: dict[str, None] = {}
        for batch in json_file.read_batches(self.source):
            keys |= dict.fromkeys(batch.keys)
            json_file.check_keys(self.source, len(keys))
        return _columns_of_keys(keys)

    def chunks(self, *, whole: bool = False) -> Iterator[Table]:
        """At least one table, whose columns may be categorical; with `whole`, exactly one, of plain cells."""
        if self.json_shape:
            yield from map(self._table_of, json_file.read_batches(self.source, whole=whole))
            return
        size = max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // (len(self.columns) or 1))
        labels = [column.label for column in self.columns]
        if self.source.format is Format.PARQUET:
            from kbshell.sheets.parquet import read_frames

            for frame, self.share_read in read_frames(self.source, None if whole else size):  # noqa: B020
                yield Table(self.source.name, None, self.columns, frame.set_axis(labels, axis=1), self.notes)
            return
        blocks: Iterator[Block] = (
            self._without_asides(self._without_totals(it, size)) for it in self._blocks(size, coded=not whole)
        )
        if whole:
            parts = list(blocks)
            surplus = {row: cells for part in parts for row, cells in part.surplus.items()}
            blocks = iter([Block(pd.concat(part.frame for part in parts), parts[-1].last, surplus)])
        for block in blocks:
            frame = block.frame[[column.position for column in self.columns]].set_axis(labels, axis=1)
            table = Table(self.source.name, self.sheet, self.columns, frame, self.notes, block.surplus)
            yield replace(table, decimal_mark=self.decimal_mark, totals=self._totals or [], asides=sorted(self._asides))

    def _table_of(self, batch: json_file.Batch) -> Table:
        records, unit, self.share_read = (
            list(batch.records.values()),
            json_file.unit_of(self.json_shape),
            batch.share_read,
        )
        columns = {key: np.fromiter([it.get(key) for it in records], object, len(records)) for key in batch.keys}
        frame = pd.DataFrame(columns, pd.Index(list(batch.records), dtype="int64"), dtype=object, copy=False)
        return Table(
            self.source.name,
            None,
            _columns_of_keys(columns),
            frame,
            self.notes,
            batch.broken,
            records=records,
            unit=unit,
        )

    def _open_text(self, expected: Expected) -> None:
        match = matcher_for(expected)
        text = Delimited(self.source, lambda rows: _rate_split(rows, match))
        header = find_header(text.rows(), match)
        if header is None:
            raise refusal(self.source.name, "this file is empty")
        self._text, self.dialect, self.header_row = text, text.dialect, header.row

    def _open_workbook(self, sheet: str | None, expected: Expected) -> None:
        from kbshell.sheets.case_sheet import read_case_sheet

        self.sheet, self._rows, self.header_row, self.notes = read_case_sheet(self.source, sheet, expected)

    def _count_captions(self, rows: list[list[Any]]) -> int:
        """How many of the rows under the headings belong with them: a ruled line, and the columns' units."""
        count = 0
        for at, row in enumerate(rows):
            if gives_units(row, rows[at + 1 :], self._inputs):
                self._check_units(row, self.header_row + at + 1)
                self.notes.append(f"Left out the units under the headings, in row {self.header_row + at + 2}.")
            elif all(map(is_empty, row)):
                continue
            elif not is_ruled_line(row):
                break
            count = at + 1
        return count

    def _check_units(self, units: list[Any], row: int) -> None:
        for column, attribute in self._inputs.items():
            written = cell_text(units[column]).strip("()[] ") if column < len(units) else ""
            if attribute.unit and written.strip("-–—") and not is_unit(written, attribute.unit):
                reason = (
                    f"this column is in {written}, and {attribute.name} must be in {attribute.unit}; convert it first"
                )
                raise refusal(self.source.name, reason, self.sheet, address(row, column))

    def _without_asides(self, block: Block) -> Block:
        rows = [it for it in asides(block.frame, self._inputs, self.columns[0].position) if it not in block.surplus]
        if not rows:
            return block
        self._asides.update(rows)
        self.notes[:] = [note for note in self.notes if not note.startswith(_ASIDES)]
        self.notes.append(f"{_ASIDES} {_rows_named(sorted(self._asides))}.")
        return block._replace(frame=block.frame.drop(index=rows))

    def _without_totals(self, block: Block, size: int) -> Block:
        if self._totals is None and may_hold_totals(block.frame, self._inputs):
            self._totals, at_foot = rows_of_totals(
                lambda: (it.frame for it in self._blocks(size, coded=True)), self._inputs
            )
            if self._totals:
                rows = _rows_named(self._totals)
                self.notes.append(f"Left out the totals {'under' if at_foot else 'within'} the table, in {rows}.")
        if self._totals and block.last >= self._totals[0]:
            surplus = {row: cells for row, cells in block.surplus.items() if row not in self._totals}
            return Block(block.frame.drop(index=self._totals, errors="ignore"), block.last, surplus)
        return block

    def _unused(self, unnamed: set[int]) -> set[int]:
        """Those of the columns without a heading that hold nothing either."""
        for block in self._blocks(max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // self._width), coded=True) if unnamed else ():
            unnamed = {position for position in unnamed if all(map(is_empty, block.frame[position].unique()))}
            if not unnamed:
                break
        return unnamed

    def _blocks(self, size: int, *, coded: bool) -> Iterator[Block]:
        """Up to the end of the table, which in Markdown's fenced block is the closing fence."""
        for block in map(self._without_headings, self._blocks_to_the_end(size, coded=coded)):
            fences: Any = block.frame.index[block.frame[0].astype(str).str.startswith(FENCE)] if self._is_fenced else []
            if not len(fences):
                yield block
                continue
            end = int(fences[0])
            self._note(f"The table ends at the fence in row {end}.")
            yield Block(block.frame.loc[: end - 1], end, {at: it for at, it in block.surplus.items() if at < end})
            return

    def _without_headings(self, block: Block) -> Block:
        """Files that were joined, and reports of several pages, repeat them."""
        repeats = block.frame
        for position, heading in reversed(list(enumerate(self._headings))):
            if not len(repeats := repeats[repeats[position] == heading]) or self._width < 2:
                return block
        self._note("Left out the rows that repeat the headings.")
        return block._replace(frame=block.frame.drop(index=repeats.index))

    def _note(self, note: str) -> None:
        """Once, though the table may be read many times."""
        if note not in self.notes:
            self.notes.append(note)

    def _blocks_to_the_end(self, size: int, *, coded: bool) -> Iterator[Block]:
        after, block = self._above_cases, None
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
def open_table(path: str | Path | Source, sheet: str | None = None, expected: Expected = ()) -> Iterator[TableReader]:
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


def _columns_of_keys(keys: Iterable[str]) -> list[Column]:
    return [Column(key, key, position) for position, key in enumerate(keys)]


def _rows_named(numbers: list[int]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {abridged(list(map(str, numbers)), _MOST_QUOTED)}"


def _is_short_text(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) < _LONGEST_SAMPLED


def _words_of(expected: Expected) -> Callable[[str], bool]:
    match, attributes = matcher_for(expected), expected.attributes if isinstance(expected, Model) else ()
    is_value = name_matcher(value for attribute in attributes for value in attribute.values)
    return lambda word: bool(match(word) or is_value(word)) or read_boolean(word) is not None


def _rate_split(rows: list[list[str]], match: Matcher) -> Rating:
    """Expected headings count most. One heading over decimal commas must not split, so rows should not outgrow it."""
    header = find_header(rows, match)
    if header is None or not header.matches:
        return 0, 0
    outgrown = header.width == 1 and any(len(row) > len(rows[header.row]) for row in rows[header.row :])
    return header.matches, not outgrown
