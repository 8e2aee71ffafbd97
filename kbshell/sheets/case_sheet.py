"""The sheet of a workbook that holds the cases: choosing it, and taking its cells as they are shown."""

import io
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import date, datetime, time
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from kbshell.diagnostics import abridged
from kbshell.model import Attribute, Kind
from kbshell.sheets.cells import Grid, Span, address, is_empty, refusal
from kbshell.sheets.formats import Format, Source
from kbshell.sheets.header import Expected, Header, attributes_by_column, find_header, inputs_by_column, matcher_for
from kbshell.sheets.number_formats import symbols_of, unit_of
from kbshell.sheets.workbook.reader import LARGEST_IMPORT, read_formats, read_sheets
from kbshell.sheets.workbook.xlsx import sheet_parts
from kbshell.values import BadValue, cell_text, read_values
from kbshell.values.cells import LONGEST_EXACT
from kbshell.values.numbers import TWO_WAYS
from kbshell.values.reading import may_count_per_cent
from kbshell.values.units import is_unit

Shown = Callable[[Callable[[str], object]], dict[tuple[int, int], str]]
"""Gives the number formats that pass a test, by cell. They are read only when something turns on them."""

_MOST_NAMED = 5
_OVERLAP = 100
_ROWS_SEARCHED = 200
_MARKED = re.compile(
    rb'strike(?: val="(?:1|true)")? ?/>|text-line-through-style="solid"|table:visibility="(?:collapse|filter)"'
)
_HIDDEN_ROW = re.compile(rb' hidden="(?:1|true)"[^<>]*(?<!/)>')


class CaseSheet(NamedTuple):
    name: str | None
    rows: list[list[Any]]
    header_row: int
    notes: list[str]


def read_case_sheet(source: Source, sheet: str | None, expected: Expected, taken: Collection[str] = ()) -> CaseSheet:
    """Hidden rows are cases, since a filter hides them. What is struck out is not."""
    match = matcher_for(expected)
    grids = [it for it in read_sheets(source, sheet, formatting=_may_be_marked(source)) if it.sheet not in taken]
    found = [(grid, header) for grid in grids if (header := find_header(grid.filled(across=False), match))]
    if not found:
        raise refusal(source.name, "this sheet is empty" if sheet else "this workbook is empty", sheet)
    grid, header = max(found, key=_rate)
    if grid.hidden and sheet is None:
        raise refusal(source.name, "the table is on a hidden sheet; name it with --sheet to read it", grid.sheet)
    rivals = [
        f"{other.sheet}{' (hidden)' * other.hidden}"
        for other, its in found
        if other is not grid and (its.matches * 2 >= header.matches > 0 or _rate((other, its)) == _rate((grid, header)))
    ]
    notes = [f"Read the sheet '{grid.sheet}'. --sheet picks another: {', '.join(rivals)}."] if rivals else []
    if captions := _without_captions(grid, header.row, expected):
        notes.append(f"Left out what is merged across the table, in {abridged(captions, _MOST_NAMED)}.")
    rows = _merged_into_columns(grid, header.row)
    attributes, shown = (
        attributes_by_column(expected, rows[header.row]),
        cache(partial(_formats, source, grid)),
    )
    for column in range(grid.width):
        attribute = attributes.get(column)
        _restore_midnights(rows, column, shown if attribute and attribute.kind is Kind.DATETIME else None)
        if attribute and not attribute.values:
            _show_doubts(rows, header.row, column, attribute, shown)
        if attribute and source.format is Format.XLSB and is_unit("%", attribute.unit or ""):
            raise refusal(source.name, "an .xlsb workbook does not tell 85% from 0.85 here; save it as .xlsx")
    return CaseSheet(grid.sheet, rows, header.row, [*notes, *grid.notes, *_marks(source, grid)])


def _rate(found: tuple[Grid, Header]) -> tuple[int, ...]:
    grid, header = found
    return header.matches > 0, not grid.hidden, header.matches, grid.height > header.row + 1, header.width > 1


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


def _without_captions(grid: Grid, header_row: int, expected: Expected) -> list[str]:
    """Empties each text that is merged across the table, unless it answers every input, and gives its address."""
    named = [at for at, heading in enumerate(grid.rows[header_row]) if not is_empty(heading)]
    inputs = inputs_by_column(expected, grid.rows[header_row]).values()
    found = []
    for top, left, _, right in sorted(grid.merged) if len(named) > 2 else ():
        text = grid.cell(top, left)
        if top <= header_row or left > named[0] or right < named[-1] or is_empty(text) or not isinstance(text, str):
            continue
        if not inputs or any(isinstance(read_values(attribute, [text])[0], BadValue) for attribute in inputs):
            grid.rows[top][left] = ""
            found.append(address(top, left))
    return found


def _restore_midnights(rows: list[list[Any]], column: int, shown: Shown | None) -> None:
    """A workbook holds a midnight as it does a date. The other cells of its column, or its format, tell them apart."""
    kinds = {type(row[column]) for row in rows}
    for at, row in enumerate(rows) if date in kinds else ():
        if type(row[column]) is date and (
            datetime in kinds or (shown and _shows_hours(shown(_shows_hours).get((at, column), "")))
        ):
            row[column] = datetime.combine(row[column], time.min)


def _show_doubts(rows: list[list[Any]], header_row: int, column: int, attribute: Attribute, shown: Shown) -> None:
    """Gives an attribute's numbers back what they lost in being stored, so that reading them can query it."""
    numbers = [at for at in range(header_row + 1, len(rows)) if type(rows[at][column]) in (int, float)]
    for at in numbers:
        if abs(rows[at][column]) >= LONGEST_EXACT:
            rows[at][column] = float(rows[at][column])
    has_fractions = any(0 < abs(rows[at][column]) < 1 for at in numbers[:_ROWS_SEARCHED])
    if not (attribute.unit or (has_fractions and attribute.kind.numeric and may_count_per_cent(attribute))):
        return
    for at in numbers:
        code = shown(unit_of).get((at, column), "")
        if "%" in symbols_of(code):
            figure = cell_text(rows[at][column] * 100.0)
            rows[at][column] = figure + ("0%" if re.fullmatch(f"-?{TWO_WAYS}", figure) else "%")
        elif attribute.unit and (unit := unit_of(code)) and not is_unit(unit, attribute.unit):
            rows[at][column] = f"{cell_text(rows[at][column])} {unit}"


def _shows_hours(code: str) -> bool:
    return "h" in symbols_of(code)


def _formats(source: Source, grid: Grid, matters: Callable[[str], object]) -> dict[tuple[int, int], str]:
    """A merged range has the format of its first cell."""
    codes = read_formats(source, grid, matters)
    for top, left, bottom, right in grid.merged:
        if code := codes.get((top, left)):
            cells = product(range(top, min(bottom + 1, grid.height)), range(left, min(right + 1, grid.width)))
            codes |= dict.fromkeys(cells, code)
    return codes


def _may_be_marked(source: Source) -> bool:
    """Reading the formatting takes several times as long, so the fonts are looked at first."""
    if source.format is Format.XLS:
        import xlrd

        with (
            suppress(Exception),  # On a damaged file xlrd raises whatever its parsing ran into.
            xlrd.open_workbook(source.path, io.StringIO(), formatting_info=True, on_demand=True) as book,
        ):
            return any(font.struck_out for font in book.font_list)
        return False  # Calamine says what is wrong with it.
    with suppress(BadZipFile, zlib.error, EOFError), ZipFile(source.path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        styled = (it.filename for it in parts if it.filename.endswith(("styles.xml", "trings.xml", "content.xml")))
        is_small = sum(part.file_size for part in parts) <= LARGEST_IMPORT
        return source.format is not Format.XLSB and is_small and any(_holds(archive, it, _MARKED) for it in styled)
    return False


def _marks(source: Source, grid: Grid) -> Iterator[str]:
    if grid.struck:
        cells = abridged([address(*cell) for cell in sorted(grid.struck)], _MOST_NAMED)
        yield f"Left out what is struck out in sheet '{grid.sheet}': {cells}."
    hides = bool(grid.hidden_rows)
    if source.format is Format.XLSX:
        with ZipFile(source.path) as archive:
            hides = _holds(archive, sheet_parts(archive)[grid.sheet or ""], _HIDDEN_ROW)
    if hides:
        yield f"Sheet '{grid.sheet}' has hidden or filtered rows, which are read like the others."


def _holds(archive: ZipFile, part: str, pattern: re.Pattern[bytes]) -> bool:
    rest = b""
    with archive.open(part) as file:
        while block := file.read(1 << 20):
            if pattern.search(rest + block):
                return True
            rest = block[-_OVERLAP:]
    return False
