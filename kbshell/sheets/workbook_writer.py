"""Writing .xlsx workbooks in which text stays text."""

import errno
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.writer.excel import ExcelWriter

from kbshell.diagnostics import KBError
from kbshell.files import replacing
from kbshell.sheets.cells import Span, address, column_letters, refusal
from kbshell.sheets.storable import FORMULA_STARTS, MOST_COLUMNS, MOST_ROWS, storable
from kbshell.values import cell_text

_NOT_IN_SHEET_NAME = re.compile("[][\\\\/*?:\x00-\x1f\ufffe\uffff]")
_ROWS_MEASURED = 200
_NARROWEST, _WIDEST = 8, 60
_PRINTED_WIDTH = 240  # As many characters as can still be read across a page.


@dataclass(frozen=True)
class Validation:
    """What may be typed in a range: one of `choices` if there are any, else a number from `low` to `high`.

    Choices that do not fit in a list of their own must also stand in the range `listed_at`. An `open` list only offers.
    """

    span: Span
    low: float = 0
    high: float = 1
    choices: Sequence[str] = ()
    listed_at: str = ""
    open: bool = False

    @property
    def fits(self) -> bool:
        """A spreadsheet's own list has no escapes and holds 255 characters."""
        listed = ",".join(self.choices)
        return len(listed) <= 255 and listed.isprintable() and not set("".join(self.choices)) & set(',"')


@dataclass(frozen=True)
class Sheet:
    """Heading rows are bold and frozen. Columns fit their cells unless `widths` says otherwise; long text wraps.

    The first `preface` of them are plain. `double_right` and `centred` list columns.
    A `ruled` sheet has a thin line around every cell that its rows give.
    """

    name: str
    rows: Iterable[Sequence[object]]
    heading_rows: int = 1
    frozen_columns: int = 0
    widths: Mapping[int, float] = field(default_factory=dict)
    validations: Sequence[Validation] = ()
    double_right: Collection[int] = ()
    merged: Sequence[Span] = ()
    hidden: bool = False
    hidden_columns: Collection[int] = ()
    centred: Collection[int] = ()
    ruled: bool = False
    number_formats: Mapping[int, str] = field(default_factory=dict)
    preface: int = 0


def write_workbook(path: str | Path, sheets: Iterable[Sheet]) -> None:
    book = Workbook(write_only=True)
    with replacing(path) as draft:
        try:
            for sheet in sheets:
                _write_sheet(path, book.create_sheet(sheet_name(sheet.name)), sheet)
            # Workbook.save would leave its archive open when the disk is full.
            with draft.open("wb") as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
                ExcelWriter(book, archive).write_data()
        except Exception as error:
            # Where lxml is installed, openpyxl writes through it, and it spells a full disk as IO_ENOSPC.
            if type(error).__name__ != "SerialisationError":
                raise
            raise OSError(getattr(errno, str(error).removeprefix("IO_"), errno.EIO), str(error)) from error
        finally:
            for page in book.worksheets:
                _abandon(page)


def check_height(path: str | Path, rows: int) -> None:
    if rows > MOST_ROWS:
        raise refusal(path, f"a sheet holds at most {MOST_ROWS:,} rows; write CSV or Parquet instead")


def sheet_name(name: str) -> str:
    """The nearest name that a spreadsheet accepts."""
    return _NOT_IN_SHEET_NAME.sub(" ", name)[:31].strip("' ") or "Sheet"


def _write_sheet(path: str | Path, page: Any, sheet: Sheet) -> None:
    rest = iter(sheet.rows)
    first = list(islice(rest, _ROWS_MEASURED))
    widths = _fitted_widths(first, sheet) | dict(sheet.widths)
    if len(widths) > MOST_COLUMNS:
        raise refusal(path, f"a sheet holds at most {MOST_COLUMNS:,} columns; write CSV instead", sheet.name)
    _lay_out(page, sheet, widths)
    for number, row in enumerate(chain(first, rest)):
        check_height(path, number + 1)
        cells: list[object] = []
        try:
            for column, value in enumerate(row):
                cells.append(_cell(page, value, sheet, number, column))
        except KBError as error:
            raise refusal(path, str(error), sheet.name, address(number, len(cells))) from None
        page.append(cells)


def _cell(page: Any, value: object, sheet: Sheet, row: int, column: int) -> object:
    """The bare value where that will do, since a styled cell costs several times as much."""
    stored = storable(value)
    styled = row >= sheet.preface
    heading, centred = styled and row < sheet.heading_rows, styled and column in sheet.centred
    wrapped = heading or (styled and isinstance(stored, str) and (len(stored) > _WIDEST or "\n" in stored))
    aligned, bordered = wrapped or centred or sheet.ruled, styled and (sheet.ruled or column in sheet.double_right)
    shown_as = None if stored is None or isinstance(stored, str) else sheet.number_formats.get(column)
    if not (aligned or bordered or shown_as or (isinstance(stored, str) and stored[0] in (*FORMULA_STARTS, "#"))):
        return stored
    cell = WriteOnlyCell(page)
    cell.value = stored  # type: ignore[assignment]
    if isinstance(stored, str):
        cell.data_type = "s"
        if stored.startswith(FORMULA_STARTS):
            cell.quotePrefix = True
    if shown_as:
        cell.number_format = shown_as
    if heading:
        cell.font = Font(name="Calibri", size=11, bold=True)
        cell.fill = PatternFill("solid", fgColor="DDE5F0")
    if aligned:
        cell.alignment = _alignment(centred, heading, wrapped)
    if bordered:
        cell.border = _border(sheet.ruled, column in sheet.double_right)
    return cell


@cache
def _alignment(centred: bool, heading: bool, wrapped: bool) -> Alignment:
    return Alignment("center" if centred else None, "center" if heading else "top", wrap_text=wrapped)


@cache
def _border(ruled: bool, double_right: bool) -> Border:
    line = Side("thin", "BFBFBF") if ruled else Side()
    return Border(left=line, right=Side("double") if double_right else line, top=line, bottom=line)


def _fitted_widths(rows: list[Sequence[object]], sheet: Sheet) -> dict[int, float]:
    spanning = {(span.top, span.left) for span in sheet.merged if span.right > span.left}
    widths: dict[int, float] = {}
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            runs_on = (number, column) in spanning or (number < sheet.preface and column == len(row) - 1)
            length = 0 if runs_on else max(map(len, cell_text(value).split("\n")))
            length += len(sheet.number_formats.get(column, "")) // 2  # A figure wider than its column shows as ####.
            widths[column] = max(widths.get(column, _NARROWEST), min(_WIDEST, length * 1.1 + 2))
    return widths


def _lay_out(page: Any, sheet: Sheet, widths: dict[int, float]) -> None:
    for column, width in widths.items():
        page.column_dimensions[column_letters(column)].width = width
    for column in sheet.hidden_columns:
        page.column_dimensions[column_letters(column)].hidden = True
    page.freeze_panes = address(sheet.heading_rows, sheet.frozen_columns)
    shown = sum(width for column, width in widths.items() if column not in sheet.hidden_columns)
    page.sheet_properties.pageSetUpPr.fitToPage = True
    page.page_setup.orientation = "landscape"
    page.page_setup.fitToWidth, page.page_setup.fitToHeight = math.ceil(shown / _PRINTED_WIDTH), 0
    page.sheet_state = "hidden" if sheet.hidden else "visible"
    for span in sheet.merged:
        page.merged_cells.add(str(span))
    for validation in sheet.validations:
        if (rule := _rule(validation)) is not None:
            rule.add(str(validation.span))
            page.data_validations.append(rule)


def _rule(validation: Validation) -> DataValidation | None:
    common: dict[str, Any] = {"allow_blank": True, "showErrorMessage": not validation.open}
    if not validation.choices:
        low, high = cell_text(validation.low), cell_text(validation.high)
        error = f"Enter a number from {low} to {high}."
        return DataValidation(type="decimal", operator="between", formula1=low, formula2=high, error=error, **common)
    source = f'"{",".join(validation.choices)}"' if validation.fits else validation.listed_at
    return DataValidation(type="list", formula1=source, **common) if source else None


def _abandon(page: Any) -> None:
    """After a failure, ends the sheet's stream now; left to the garbage collector it would print a traceback."""
    if not page.closed:
        for stream in (page._rows, page._writer):
            with suppress(Exception):
                stream.close()
