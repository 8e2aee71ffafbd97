"""What only the XML of an .ods file tells: merged cells, formulas that were never calculated, and double borders."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import iterparse

from kbshell.sheets.cells import Grid, Span
from kbshell.values import Fault

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_BORDER = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}border"
_SIDES = ("left", "right", "top", "bottom")
_MOST_COLUMNS = 16_384


def add_marks(path: Path, grids: list[Grid], *, borders: bool) -> None:
    if not borders and not _may_have_marks(path):
        return
    grid_named = {grid.sheet: grid for grid in grids}
    double_sides: dict[str | None, list[str]] = {}
    column_styles: list[str | None] = []
    grid, row = None, 0
    with ZipFile(path) as archive, archive.open("content.xml") as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                if element.tag == f"{_TABLE}table":
                    grid, row, column_styles = grid_named.get(element.get(f"{_TABLE}name")), 0, []
            elif element.tag == f"{_TABLE}table-row":
                count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                if grid is not None:
                    _mark_row(grid, range(row, min(row + count, grid.height + 1)), element, column_styles, double_sides)
                row += count
                element.clear()
            elif element.tag == f"{_TABLE}table-column" and len(column_styles) < _MOST_COLUMNS:
                count = min(_MOST_COLUMNS, int(element.get(f"{_TABLE}number-columns-repeated", 1)))
                column_styles += [element.get(f"{_TABLE}default-cell-style-name")] * count
            elif element.tag == f"{_STYLE}style" and borders and (sides := list(_double_sides(element))):
                double_sides[element.get(f"{_STYLE}name")] = sides


def _may_have_marks(path: Path) -> bool:
    """A quick look at the bytes, which spares a plain table from being parsed twice."""
    tail = b""
    with ZipFile(path) as archive, archive.open("content.xml") as file:
        while block := file.read(1 << 20):
            if any(word in tail + block for word in (b"-spanned", b":formula")):
                return True
            tail = block[-8:]
    return False


def _double_sides(style: Element) -> Iterator[str]:
    for properties in style.iterfind(f"{_STYLE}table-cell-properties"):
        all_round = properties.get(_BORDER, "")
        yield from (side for side in _SIDES if "double" in properties.get(f"{_BORDER}-{side}", all_round))


def _mark_row(
    grid: Grid, rows: range, cells: Element, column_styles: list[str | None], double_sides: dict[str | None, list[str]]
) -> None:
    start = 0
    for cell in cells:
        count = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        height = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
        width = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
        formula = cell.get(f"{_TABLE}formula") if cell.get(f"{_OFFICE}value-type") is None and not len(cell) else None
        if double_sides or formula or height * width > 1:
            for row, column in product(rows, range(start, min(start + count, grid.width + 1))):
                span = Span(row, column, row + height - 1, column + width - 1)
                if height * width > 1:
                    grid.merged.append(span)
                if formula and row < grid.height and column < grid.width:
                    grid.rows[row][column] = Fault("=" + formula.partition("=")[2])
                inherited = column_styles[column] if column < len(column_styles) else None
                for side in double_sides.get(cell.get(f"{_TABLE}style-name", inherited), ()):
                    _draw_around(grid, span, side)
        start += count


def _draw_around(grid: Grid, span: Span, side: str) -> None:
    """A merged cell's border runs along its whole range."""
    edge = getattr(span, side)
    if side in ("left", "right"):
        for row in range(span.top, min(span.bottom, grid.height) + 1):
            grid.draw_double(row, edge, side)
    else:
        for column in range(span.left, min(span.right, grid.width) + 1):
            grid.draw_double(edge, column, side)
