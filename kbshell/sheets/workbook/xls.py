"""The formatting of an .xls file, which calamine does not read."""

import io
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from kbshell.sheets.cells import Grid, Runs

_DOUBLE = 6
_IN_LOCAL_MONEY = (5, 6, 7, 8, 42, 44)


def _opened(path: Path) -> Any:
    import xlrd

    try:
        return xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except Exception as error:  # On a damaged file xlrd raises whatever its parsing ran into.
        raise ValueError(error) from error


def formats(path: Path, grid: Grid, matters: Callable[[str], object]) -> dict[tuple[int, int], str]:
    book = _opened(path)
    sheet = book.sheet_by_name(grid.sheet)
    # The currency of a built-in format is that of whoever opens the file.
    formats = [
        None if style.format_key in _IN_LOCAL_MONEY else book.format_map[style.format_key] for style in book.xf_list
    ]
    codes = {at: it.format_str for at, it in enumerate(formats) if it and matters(it.format_str or "")}
    cells = ((row, column) for row in range(sheet.nrows) for column in range(sheet.row_len(row)))
    return {cell: code for cell in cells if (code := codes.get(sheet.cell_xf_index(*cell)))}


def add_formatting(path: Path, grids: list[Grid]) -> None:
    book = _opened(path)
    double_sides = [
        [side for side in ("left", "right", "top", "bottom") if getattr(style.border, f"{side}_line_style") == _DOUBLE]
        for style in book.xf_list
    ]
    striking = {number for number, font in enumerate(book.font_list) if font.struck_out}
    for grid in grids:
        sheet = book.sheet_by_name(grid.sheet)
        grid.hidden_rows = {row for row, it in sheet.rowinfo_map.items() if it.hidden and row < grid.height}
        grid.hidden_columns = {at for at, it in sheet.colinfo_map.items() if it.hidden and at < grid.width}
        for row in range(sheet.nrows):
            for column in range(sheet.row_len(row)):
                style = sheet.cell_xf_index(row, column)
                for side in double_sides[style]:
                    grid.draw_double(row, column, side)
                changes = sheet.rich_text_runlist_map.get((row, column))
                runs = _runs(sheet.cell_value(row, column), changes, striking) if changes else []
                grid.strike(row, column, runs, by_style=book.xf_list[style].font_index in striking)


def _runs(text: str, changes: list[tuple[int, int]], striking: set[int]) -> Runs:
    """Each change gives the place, in UTF-16 units, where a font begins."""
    units = text.encode("utf-16-le")
    return [
        (units[2 * start : 2 * end].decode("utf-16-le"), None if font is None else font in striking)
        for (start, font), (end, _) in pairwise([(0, None), *changes, (len(units), None)])
    ]
