"""The formatting of an .xls file, which calamine does not read."""

import io
from itertools import pairwise
from pathlib import Path
from typing import Any

from kbshell.sheets.cells import Grid, Runs
from kbshell.sheets.number_formats import symbols_of

_DOUBLE = 6


def _opened(path: Path) -> Any:
    import xlrd

    try:
        return xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except Exception as error:  # On a damaged file xlrd raises whatever its parsing ran into.
        raise ValueError(error) from error


def shown_with(path: Path, grid: Grid, symbol: str) -> set[tuple[int, int]]:
    book = _opened(path)
    sheet = book.sheet_by_name(grid.sheet)
    has_it = [symbol in symbols_of(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
    cells = ((row, column) for row in range(sheet.nrows) for column in range(sheet.row_len(row)))
    return {cell for cell in cells if has_it[sheet.cell_xf_index(*cell)]}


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
