"""Any file of sheets as cells with addresses, for importers that find their own way around a sheet."""

from itertools import chain
from pathlib import Path

from kbshell.sheets.cells import Cell, Grid, Span, refusal
from kbshell.sheets.delimited import FENCE, Delimited, doubt_of_code_page, is_ruled_line
from kbshell.sheets.formats import Format, Source, open_source

__all__ = ["Cell", "Grid", "Span", "read_grids"]


def read_grids(path: str | Path, sheet: str | None = None, *, formatting: bool = False) -> list[Grid]:
    """Every sheet, hidden ones too, or only the named one. `formatting` adds borders and what is struck or hidden."""
    with open_source(path) as source:
        check_sheet(source, sheet)
        if source.format is Format.TEXT:
            text = Delimited(source)
            written = [[] if is_ruled_line(row) or "".join(row).startswith(FENCE) else row for row in text.rows()]
            notes = doubt_of_code_page(text.dialect.encoding, chain.from_iterable(written))
            rows: list[list[Cell]] = [list(row) for row in written]
        elif source.format is Format.PARQUET:
            from kbshell.sheets.parquet import read_rows

            rows, notes = read_rows(source), []
        else:
            from kbshell.sheets.workbook.reader import read_sheets

            return read_sheets(source, sheet, formatting=formatting)
    width = max(map(len, rows), default=0)
    return [Grid(source.name, None, [row + [""] * (width - len(row)) for row in rows], doubts=notes)]


def check_sheet(source: Source, sheet: str | None) -> None:
    if sheet is not None and source.format in (Format.TEXT, Format.PARQUET):
        raise refusal(source.name, f"there is no sheet '{sheet}': this file is one table, not a workbook")
