"""The double borders of an .xls file, which calamine does not read."""

import io
from pathlib import Path

from kbshell.sheets.cells import Grid

_DOUBLE = 6


def add_borders(path: Path, grids: list[Grid]) -> None:
    import xlrd

    try:
        book = xlrd.open_workbook(path, formatting_info=True, logfile=io.StringIO())
    except Exception as error:  # On a damaged file xlrd raises whatever its parsing ran into.
        raise ValueError(error) from error
    double_sides = [
        [side for side in ("left", "right", "top", "bottom") if getattr(style.border, f"{side}_line_style") == _DOUBLE]
        for style in book.xf_list
    ]
    for grid in grids if any(double_sides) else ():
        sheet = book.sheet_by_name(grid.sheet)
        for row in range(sheet.nrows):
            for column in range(sheet.ncols):
                for side in double_sides[sheet.cell_xf_index(row, column)]:
                    grid.draw_double(row, column, side)
