"""Reading the sheets of a workbook. Calamine gives the values; a module for each format adds the rest."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kbshell.diagnostics import KBError
from kbshell.sheets.cells import Cell, Grid, Span, address, refusal
from kbshell.sheets.formats import DAMAGED, ENCRYPTED, MOST_CELLS, TOO_WIDE, Format, Source
from kbshell.sheets.workbook import ods, xls, xlsx
from kbshell.sheets.workbook.strays import without_strays
from kbshell.values import Fault, match_name

LARGEST_IMPORT = 200 * 1000**2

_EXACT_WHOLE = 2.0**53


def read_sheets(source: Source, sheet: str | None = None, *, formatting: bool = False) -> list[Grid]:
    """Every worksheet, or only the named one."""
    if formatting and source.format is Format.XLSB:
        raise refusal(source.name, "what is hidden or struck out in an .xlsb workbook cannot be told; save it as .xlsx")
    with _explained(source), source.path.open("rb") as original:
        if formatting and _unzipped_size(source) > LARGEST_IMPORT:
            limit = f"{LARGEST_IMPORT // 1000**2} MB"
            raise refusal(source.name, f"import takes workbooks of up to {limit} unzipped; copy the rules to a new one")
        file, strays = without_strays(source, original)
        with CalamineWorkbook.from_filelike(file) as book:
            hidden = {
                about.name: about.visible != SheetVisibleEnum.Visible
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet
            }
            names = list(hidden) if sheet is None else [_named(source, sheet, list(hidden))]
            grids = [
                replace(_grid(source, book, name), hidden=hidden[name], strays=strays.get(name, [])) for name in names
            ]
        if source.format is Format.XLSX:
            xlsx.complete(file, grids, formatting=formatting)
        elif source.format is Format.ODS:
            ods.complete(file, grids, formatting=formatting)
        elif formatting:
            xls.add_formatting(source.path, grids)
        return grids


def visible_sheets(source: Source) -> list[str]:
    with _explained(source), source.path.open("rb") as original:
        file, _ = without_strays(source, original)
        with CalamineWorkbook.from_filelike(file) as book:
            return [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]


def read_formats(source: Source, grid: Grid, matters: Callable[[str], object]) -> dict[tuple[int, int], str]:
    """The cells' number formats that matter, as far as the kind of workbook tells them."""
    with _explained(source):
        if source.format is Format.XLSX:
            return xlsx.formats(source.path, grid, matters)
        if source.format is Format.XLS:
            return xls.formats(source.path, grid, matters)
        return ods.formats(source.path, grid) if source.format is Format.ODS else {}


def _unzipped_size(source: Source) -> int:
    """Pictures do not count."""
    if source.format is Format.XLS:
        return source.path.stat().st_size
    with zipfile.ZipFile(source.path) as archive:
        return sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))


def _named(source: Source, sheet: str, names: list[str]) -> str:
    name = match_name(sheet, names)
    if name is None:
        raise refusal(source.name, f"there is no sheet '{sheet}'; the sheets are {', '.join(names)}")
    return name


def _grid(source: Source, book: CalamineWorkbook, name: str) -> Grid:
    has_merges = source.format is not Format.ODS
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MOST_CELLS:
        raise refusal(source.name, TOO_WIDE, name, address(*sheet.end))
    rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet.end else []
    for row in rows:
        row[:] = [cell if type(cell) is str else _typed(cell) for cell in row]
    merged = [Span(*start, *end) for start, end in sheet.merged_cell_ranges] if has_merges else []
    return Grid(source.name, name, rows, merged)


def _typed(cell: Cell | CellError) -> Cell:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) <= _EXACT_WHOLE else cell
    return Fault(cell.value) if isinstance(cell, CellError) else cell


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except KBError:
        raise
    except PasswordError:
        raise refusal(source.name, ENCRYPTED) from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, LookupError, ValueError) as error:
        raise refusal(source.name, TOO_WIDE if "limit exceeded" in str(error) else DAMAGED) from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's panics have no class to import.
            raise
        raise refusal(source.name, DAMAGED) from error
