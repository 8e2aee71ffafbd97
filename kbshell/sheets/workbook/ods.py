"""What only the XML of an .ods file tells: merged cells, formulas that were never calculated, and formatting."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring, iterparse

from kbshell.sheets.cells import Grid, Runs, Span
from kbshell.values import Fault

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_BORDER = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}border"
_SIDES = ("left", "right", "top", "bottom")
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_LONGEST_TEXT = 32_767


@dataclass
class _Styles:
    """What each style draws double, and whether it strikes out if it says, by name."""

    double_sides: dict[str | None, list[str]] = field(default_factory=dict)
    strikes: dict[str | None, bool] = field(default_factory=dict)

    def add(self, style: Element) -> None:
        name = style.get(f"{_STYLE}name")
        if (inherited := self.strikes.get(style.get(f"{_STYLE}parent-style-name"))) is not None:
            self.strikes[name] = inherited
        for properties in style:
            if line := {properties.get(f"{_STYLE}text-line-through-{part}") for part in ("style", "type")} - {None}:
                self.strikes[name] = "none" not in line
            all_round = properties.get(_BORDER, "")
            if sides := [side for side in _SIDES if "double" in properties.get(f"{_BORDER}-{side}", all_round)]:
                self.double_sides[name] = sides


def complete(workbook: IO[bytes], grids: list[Grid], *, formatting: bool) -> None:
    if not formatting and not _may_be_incomplete(workbook):
        return
    grid_named = {grid.sheet: grid for grid in grids}
    styles = _Styles()
    column_styles: list[str | None] = []
    grid, row = None, 0
    with ZipFile(workbook) as archive, archive.open("content.xml") as file:
        if formatting and "styles.xml" in archive.namelist():
            for style in fromstring(archive.read("styles.xml")).iter(f"{_STYLE}style"):
                styles.add(style)
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                if element.tag == f"{_TABLE}table":
                    grid, row, column_styles = grid_named.get(element.get(f"{_TABLE}name")), 0, []
            elif element.tag == f"{_TABLE}table-row":
                count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                if grid is not None:
                    _mark_row(grid, range(row, min(row + count, grid.height + 1)), element, column_styles, styles)
                    if formatting and _is_hidden(element):
                        grid.hidden_rows.update(range(row, min(row + count, grid.height)))
                row += count
                element.clear()
            elif element.tag == f"{_TABLE}table-column" and formatting and grid is not None:
                end = len(column_styles) + int(element.get(f"{_TABLE}number-columns-repeated", 1))
                if _is_hidden(element):
                    grid.hidden_columns.update(range(len(column_styles), min(end, grid.width)))
                count = min(end, grid.width + 1) - len(column_styles)
                column_styles += [element.get(f"{_TABLE}default-cell-style-name")] * count
            elif element.tag == f"{_STYLE}style" and formatting:
                styles.add(element)


def formats(path: Path, grid: Grid) -> dict[tuple[int, int], str]:
    """Those of per cent and of money, as Excel would spell them."""
    found: dict[tuple[int, int], str] = {}
    sheet, row = None, 0
    with ZipFile(path) as archive, archive.open("content.xml") as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                sheet, row = element.get(f"{_TABLE}name"), 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                top, row, column = row, row + int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
                for cell in element if sheet == grid.sheet else ():
                    left, column = column, column + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                    currency = cell.get(f"{_OFFICE}currency")
                    if currency or cell.get(f"{_OFFICE}value-type") == "percentage":
                        cells = product(range(top, min(row, grid.height)), range(left, min(column, grid.width)))
                        found |= dict.fromkeys(cells, f'0"{currency}"' if currency else "0%")
                element.clear()
    return found


def _may_be_incomplete(workbook: IO[bytes]) -> bool:
    """A quick look at the bytes, which spares a plain table from being parsed twice."""
    tail = b""
    with ZipFile(workbook) as archive, archive.open("content.xml") as file:
        while block := file.read(1 << 20):
            block = tail + block
            if any(word in block for word in (b"-spanned", b":formula", b"<draw:")):
                return True
            tail = block[-8:]
    return False


def _is_hidden(line: Element) -> bool:
    return line.get(f"{_TABLE}visibility", "visible") != "visible"


def _mark_row(grid: Grid, rows: range, cells: Element, column_styles: list[str | None], styles: _Styles) -> None:
    start = 0
    for cell in cells:
        count = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        height = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
        width = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
        kind = cell.get(f"{_OFFICE}value-type")
        value: str | Fault | None = None
        if kind is None and not len(cell) and (formula := cell.get(f"{_TABLE}formula")):
            value = Fault("=" + formula.partition("=")[2])
        elif kind == "string" and any(part.tag.startswith(_DRAW) for part in cell.iter()):
            value = "".join(text for text, _ in _cell_runs(cell, styles))  # Calamine joins a text box to its cell.
        if styles.double_sides or styles.strikes or value is not None or height * width > 1:
            runs = _cell_runs(cell, styles) if any(styles.strikes.values()) else []
            for row, column in product(rows, range(start, min(start + count, grid.width + 1))):
                span = Span(row, column, row + height - 1, column + width - 1)
                if height * width > 1:
                    grid.merged.append(span)
                if value is not None and row < grid.height and column < grid.width:
                    grid.rows[row][column] = value
                inherited = column_styles[column] if column < len(column_styles) else None
                style = cell.get(f"{_TABLE}style-name", cells.get(f"{_TABLE}default-cell-style-name", inherited))
                for side in styles.double_sides.get(style, ()):
                    _draw_around(grid, span, side)
                grid.strike(row, column, runs, by_style=styles.strikes.get(style, False))
        start += count


def _cell_runs(cell: Element, styles: _Styles) -> Runs:
    lines = ([("\n", None), *_runs(paragraph, styles, None)] for paragraph in cell.iterfind(f"{_TEXT}p"))
    return [run for line in lines for run in line][1:]


def _runs(text: Element, styles: _Styles, struck: bool | None) -> Iterator[tuple[str, bool | None]]:
    struck = styles.strikes.get(text.get(f"{_TEXT}style-name"), struck)
    yield text.text or "", struck
    for part in text:
        if part.tag in _SPACES:
            yield _SPACES[part.tag] * min(int(part.get(f"{_TEXT}c", 1)), _LONGEST_TEXT), struck
        elif part.tag.startswith(_TEXT):
            yield from _runs(part, styles, struck)
        yield part.tail or "", struck


def _draw_around(grid: Grid, span: Span, side: str) -> None:
    """A merged cell's border runs along its whole range."""
    edge = getattr(span, side)
    if side in ("left", "right"):
        for row in range(span.top, min(span.bottom, grid.height) + 1):
            grid.draw_double(row, edge, side)
    else:
        for column in range(span.left, min(span.right, grid.width) + 1):
            grid.draw_double(edge, column, side)
