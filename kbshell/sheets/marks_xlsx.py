"""What only the XML of an .xlsx file tells: formulas that were never calculated, and double borders."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring, iterparse

from kbshell.sheets.cells import Grid, column_number, refusal
from kbshell.sheets.formats import MOST_CELLS, TOO_WIDE
from kbshell.values import Fault

_FORMULA_ENDS = (rb"/f>", rb":f>", rb'si="\d+"\s*/>')
_ADDRESS = re.compile(r"\$?([A-Z]+)\$?(\d+)")
_SIDES = {"left": "left", "start": "left", "right": "right", "end": "right", "top": "top", "bottom": "bottom"}


def add_marks(path: Path, grids: list[Grid], *, borders: bool) -> None:
    with ZipFile(path) as archive:
        part_named = {name.lower(): name for name in archive.namelist()}
        book = fromstring(archive.read(part_named["xl/workbook.xml"]))
        parts = _sheet_parts(book, fromstring(archive.read(part_named["xl/_rels/workbook.xml.rels"])))
        styles = part_named.get("xl/styles.xml")
        double_sides = _double_sides(fromstring(archive.read(styles))) if borders and styles else {}
        # A program that cannot calculate stores 0 for every formula, and asks the spreadsheet to do it on opening.
        zero_is_a_stand_in = any(it.get("fullCalcOnLoad") in ("1", "true") for it in book.iterfind("{*}calcPr"))
        for grid in grids:
            part = part_named[parts[grid.sheet].lower()]
            if double_sides or _may_lack_values(archive, part, zero_is_a_stand_in):
                _mark(grid, _cells(archive, part), double_sides, zero_is_a_stand_in)


def _sheet_parts(book: Element, links: Element) -> dict[str | None, str]:
    targets = {link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", ""))) for link in links}
    return {
        sheet.get("name"): targets[value].lstrip("/")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _double_sides(styles: Element) -> dict[str, list[str]]:
    """The sides that each cell style draws double, for the styles that draw any."""
    borders = [
        [_SIDES[name] for side in border if side.get("style") == "double" and (name := _local(side)) in _SIDES]
        for border in styles.iterfind("{*}borders/{*}border")
    ]
    formats = enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if any(borders) else ()
    return {str(number): sides for number, style in formats if (sides := borders[int(style.get("borderId", 0))])}


def _may_lack_values(archive: ZipFile, part: str, zero_is_a_stand_in: bool) -> bool:
    """A quick look at the bytes, which spares nearly every sheet from being parsed twice."""
    stored = rb"(?!<v>(?!0<)[^<])" if zero_is_a_stand_in else rb"(?!<v>[^<])"
    suspects = [re.compile(end + stored) for end in _FORMULA_ENDS]
    rest = b""
    with archive.open(part) as file:
        while block := file.read(1 << 20):
            whole, _, rest = (rest + block).rpartition(b"row>")
            for found in chain.from_iterable(suspect.finditer(whole) for suspect in suspects):
                cell = whole[whole.rfind(b"<c ", 0, found.start()) : found.start()]
                if not (b't="str"' in cell and whole.startswith(b"<v", found.end())):  # Else it gave the empty text.
                    return True
    return False


def _cells(archive: ZipFile, part: str) -> Iterator[tuple[int, int, Element]]:
    row = -1
    with archive.open(part) as file:
        for _, element in iterparse(file):
            if not element.tag.endswith("}row"):
                continue
            row = int(element.get("r", row + 2)) - 1
            column = -1
            for cell in element:
                found = _ADDRESS.fullmatch(cell.get("r", ""))
                column = column_number(found[1]) if found else column + 1
                yield row, column, cell
            element.clear()


def _mark(
    grid: Grid, cells: Iterator[tuple[int, int, Element]], double_sides: dict[str, list[str]], zero_is_a_stand_in: bool
) -> None:
    uncalculated: dict[tuple[int, int], Fault] = {}
    zeros: dict[tuple[int, int], Fault] = {}
    for row, column, cell in cells:
        for side in double_sides.get(cell.get("s", "0"), ()):
            grid.draw_double(row, column, side)
        if len(cell) and _local(cell[0]) == "f":
            stored = cell.findtext("{*}v")
            fault = Fault(f"={cell[0].text or '...'}")
            if (stored is None and cell.get("t") != "inlineStr") or (stored == "" and cell.get("t") != "str"):
                uncalculated[row, column] = fault
            elif stored == "0":
                zeros[row, column] = fault
            else:
                zero_is_a_stand_in = False
    _put(grid, uncalculated | zeros if zero_is_a_stand_in else uncalculated)


def _put(grid: Grid, faults: dict[tuple[int, int], Fault]) -> None:
    """Calamine takes these cells for empty, so they may lie outside its rows."""
    if not faults:
        return
    width = max(grid.width, 1 + max(column for _, column in faults))
    height = max(grid.height, 1 + max(row for row, _ in faults))
    if height * width > MOST_CELLS:
        raise refusal(grid.file, TOO_WIDE, grid.sheet)
    grid.rows.extend([] for _ in range(grid.height, height))
    for cells in grid.rows:
        cells.extend([""] * (width - len(cells)))
    for (row, column), fault in faults.items():
        grid.rows[row][column] = fault


def _local(element: Element) -> str:
    return element.tag.rpartition("}")[2]
