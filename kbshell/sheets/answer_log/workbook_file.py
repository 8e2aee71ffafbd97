"""Adding rows to a log in a workbook, and knowing when that would lose some of it."""

import re
import warnings
from copy import copy
from datetime import date
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font
from openpyxl.styles.numbers import is_date_format
from openpyxl.worksheet.cell_range import CellRange

from kbshell.sheets.answer_log.page import Addition, Page
from kbshell.sheets.cells import column_letters, refusal
from kbshell.sheets.workbook_writer import MOST_COLUMNS, MOST_ROWS, put, save

_SHEET = "Log"
_KEPT_PARTS = re.compile(
    r"\[Content_Types]\.xml|.*/|(.*/)?_rels/.*|docProps/.*"
    r"|xl/(workbook|styles|sharedStrings|calcChain|(theme|worksheets|tables|persons)/[^/]*)\.xml|xl/printerSettings/.*",
    re.IGNORECASE,
)
_LOST_PARTS = {
    "vbaproject": "macros",
    "comments": "comments",
    "pivot": "pivot tables",
    "chart": "charts",
    "media": "pictures",
    "drawing": "drawings",
}
_LOST_CONTENT = {
    re.compile(rb"(?:[/:]f>|<(?:\w+:)?f\b[^>]*/>)\s*<(?:\w+:)?v>[^<]"): "formula results",
    re.compile(rb"<(?:\w+:)?extLst"): "sparklines or other extensions",
    re.compile(rb"<(?:\w+:)?protectedRanges"): "protected ranges",
    re.compile(rb"x005F_"): "escaped text",
}


def _check_nothing_is_lost(path: Path) -> None:
    """Refuses a workbook that openpyxl would not save whole."""
    with ZipFile(path) as archive:
        names = archive.namelist()
        if b"spreadsheetml.sheet.main" not in archive.read("[Content_Types].xml"):
            raise refusal(path, "it is a workbook for macros, or a template, and saving it would change that")
        foreign = [name for name in names if not _KEPT_PARTS.fullmatch(name) and not _is_blank_drawing(archive, name)]
        if "xl/workbook.xml" not in names:
            raise refusal(path, "only .xlsx workbooks can be added to")
        lost = [what for word, what in _LOST_PARTS.items() if any(word in name.lower() for name in foreign)] or foreign
        for name in () if lost else names:
            if name.lower().startswith(("xl/worksheets/", "xl/sharedstrings")):
                content = archive.read(name)
                if b"worksheet" in content[:1000]:
                    content = content.replace(b"x005F_", b"")  # Only in shared strings does openpyxl undo the escape.
                lost += [what for pattern, what in _LOST_CONTENT.items() if pattern.search(content)]
    if lost:
        raise refusal(path, f"it holds {lost[0]}, which saving it would lose")


def _is_blank_drawing(archive: ZipFile, name: str) -> bool:
    """Google Sheets gives every sheet one."""
    return name.startswith("xl/drawings/drawing") and b"Anchor" not in archive.read(name)


def extend_workbook(path: Path, draft: Path, page: Page, addition: Addition) -> None:
    """Saves the workbook at `path`, with the addition, as `draft`."""
    if page.next_row + len(addition.rows) > MOST_ROWS or page.width + len(addition.headings) > MOST_COLUMNS:
        raise refusal(path, "the log has outgrown a sheet")
    book = _load(path) if path.exists() and path.stat().st_size else _new_book()
    sheet: Any = book[page.sheet] if page.sheet else _new_sheet(book)
    if any(merged.max_row > page.next_row for merged in sheet.merged_cells.ranges):
        raise refusal(path, "there are merged cells below the log's last row")
    for column, heading in enumerate(addition.headings, page.width):
        cell = sheet.cell(page.header_row + 1, column + 1)
        if page.width:
            cell._style = copy(sheet.cell(page.header_row + 1, page.width)._style)
        else:
            cell.font = Font(name="Calibri", size=11, bold=True)
        put(cell, heading)
        if not page.width:
            dated = any(isinstance(row[column], date) for row in addition.rows)
            sheet.column_dimensions[column_letters(column)].width = 20 if dated else min(40, max(12, len(heading) + 3))
    for number, row in enumerate(addition.rows, page.next_row + 1):
        for column, value in enumerate(row, 1):
            cell = sheet.cell(number, column)
            if page.rows and not cell.has_style:
                cell._style = copy(sheet.cell(page.next_row, column)._style)
            if not isinstance(value, date) and value is not None and is_date_format(cell.number_format):
                cell.number_format = "General"
            put(cell, value)
    for area in (sheet.auto_filter, *sheet.tables.values(), *(table.autoFilter for table in sheet.tables.values())):
        _stretch(area, page, len(addition.rows))
    save(book, draft)


def _load(path: Path) -> Workbook:
    _check_nothing_is_lost(path)
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        return load_workbook(file, rich_text=True)


def _new_book() -> Workbook:
    book = Workbook()
    book.remove(book.worksheets[0])
    return book


def _new_sheet(book: Workbook) -> Any:
    only = book.worksheets[0] if len(book.worksheets) == 1 else None
    sheet = only if only and only.dimensions == "A1:A1" and only["A1"].value is None else book.create_sheet(_SHEET)
    sheet.freeze_panes = "A2"
    return sheet


def _stretch(area: Any, page: Page, rows: int) -> None:
    """A filter or an Excel table over the log takes in the new rows."""
    if area is not None and area.ref:
        span = CellRange(area.ref)
        if span.min_row == page.header_row + 1 and span.max_row >= page.next_row:
            span.max_row = max(span.max_row, page.next_row + rows)
            area.ref = span.coord
