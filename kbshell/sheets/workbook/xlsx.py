"""What only the XML of an .xlsx file tells: formulas that were never calculated, and formatting."""

import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring, iterparse

from kbshell.sheets.cells import Grid, Runs, column_number, refusal
from kbshell.sheets.formats import MOST_CELLS, TOO_WIDE
from kbshell.sheets.number_formats import codes_by_style
from kbshell.values import Fault

_FORMULA_ENDS = (rb"/f>", rb":f>", rb'si="\d+"\s*/>')
_ADDRESS = re.compile(r"\$?([A-Z]+)\$?(\d+)")
_SIDES = {"left": "left", "start": "left", "right": "right", "end": "right", "top": "top", "bottom": "bottom"}
_TRUE = ("1", "true")


class _Formatting(NamedTuple):
    """The cell styles that draw double borders or strike out, and the shared texts in several fonts, by number."""

    double_sides: dict[str, list[str]]
    striking: set[str]
    runs: dict[str | None, Runs]


def complete(file: IO[bytes], grids: list[Grid], *, formatting: bool) -> None:
    with ZipFile(file) as archive:
        book, parts = _part(archive, "xl/workbook.xml"), sheet_parts(archive)
        styles = _formatting(archive) if formatting else None
        # A program that cannot calculate stores 0 for every formula, and asks the spreadsheet to do it on opening.
        zero_is_a_stand_in = any(it.get("fullCalcOnLoad") in _TRUE for it in book.iterfind("{*}calcPr"))
        for grid in grids:
            part = parts[grid.sheet or ""]
            if _may_lack_values(archive, part, zero_is_a_stand_in):
                _mark_uncalculated(grid, _elements(archive, part), zero_is_a_stand_in)
            if styles:
                _mark_formatting(grid, _elements(archive, part), styles)


def formats(path: Path, grid: Grid, matters: Callable[[str], object]) -> dict[tuple[int, int], str]:
    with ZipFile(path) as archive:
        styles = {str(at): it for at, it in enumerate(codes_by_style(_part(archive, "xl/styles.xml"))) if matters(it)}
        elements = _elements(archive, sheet_parts(archive)[grid.sheet or ""]) if styles else ()
        return {
            (row, column): code
            for row, column, it in elements
            if (code := styles.get(it.get("s", "0"))) and _local(it) == "c"
        }


def sheet_parts(archive: ZipFile) -> dict[str, str]:
    """The member of the archive that holds each sheet."""
    member = {f"/{name.lower()}": name for name in archive.namelist()}
    targets = {
        link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", ""))).lower()
        for link in _part(archive, "xl/_rels/workbook.xml.rels")
    }
    return {
        sheet.get("name", ""): member[targets[value]]
        for sheet in _part(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and targets.get(value) in member
    }


def _part(archive: ZipFile, name: str) -> Element:
    """Empty if the archive lacks it."""
    found = (fromstring(archive.read(member)) for member in archive.namelist() if member.lower() == name)
    return next(found, Element("missing"))


def _formatting(archive: ZipFile) -> _Formatting:
    styles, texts = _part(archive, "xl/styles.xml"), _part(archive, "xl/sharedstrings.xml")
    borders = {
        str(number): [
            _SIDES[_local(side)] for side in border if side.get("style") == "double" and _local(side) in _SIDES
        ]
        for number, border in enumerate(styles.iterfind("{*}borders/{*}border"))
    }
    fonts = {str(number) for number, font in enumerate(styles.iterfind("{*}fonts/{*}font")) if _strikes(font)}
    formats = {str(number): style for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))}
    return _Formatting(
        {number: borders.get(style.get("borderId", "0"), []) for number, style in formats.items()},
        {number for number, style in formats.items() if style.get("fontId", "0") in fonts},
        {str(number): runs for number, text in enumerate(texts.iterfind("{*}si")) if (runs := _runs(text))},
    )


def _strikes(font: Element) -> bool:
    return any(strike.get("val", "1") in _TRUE for strike in font.iterfind("{*}strike"))


def _runs(text: Element) -> Runs:
    if len(text) == 1 and _local(text[0]) == "t":
        return []
    from openpyxl.utils.escape import unescape

    return [
        (unescape(run.findtext("{*}t", "")), None if (font := run.find("{*}rPr")) is None else _strikes(font))
        for run in text.iterfind("{*}r")
    ]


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


def _elements(archive: ZipFile, part: str) -> Iterator[tuple[int, int, Element]]:
    """Each `col`, `row` and `c` of a sheet, with the row and column reached."""
    row = -1
    with archive.open(part) as file:
        for _, element in iterparse(file):
            if element.tag.endswith("}col"):
                yield row, int(element.get("min", 1)) - 1, element
            elif element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 2)) - 1, -1
                yield row, column, element
                for cell in element:
                    found = _ADDRESS.fullmatch(cell.get("r", ""))
                    column = column_number(found[1]) if found else column + 1
                    yield row, column, cell
                element.clear()


def _mark_formatting(grid: Grid, elements: Iterator[tuple[int, int, Element]], formatting: _Formatting) -> None:
    for row, column, element in elements:
        if (kind := _local(element)) == "c":
            style = element.get("s", "0")
            for side in formatting.double_sides.get(style, ()):
                grid.draw_double(row, column, side)
            runs = []
            if element.get("t") == "s" and formatting.runs:
                runs = formatting.runs.get(element.findtext("{*}v"), [])
            elif element.get("t") == "inlineStr":
                runs = [run for text in element.iterfind("{*}is") for run in _runs(text)]
            grid.strike(row, column, runs, by_style=style in formatting.striking)
        elif element.get("hidden") in _TRUE or float(element.get("ht" if kind == "row" else "width", 1)) == 0:
            if kind == "col":
                grid.hidden_columns.update(range(column, min(int(element.get("max", 0)), grid.width)))
            elif row < grid.height:
                grid.hidden_rows.add(row)


def _mark_uncalculated(grid: Grid, elements: Iterator[tuple[int, int, Element]], zero_is_a_stand_in: bool) -> None:
    uncalculated: dict[tuple[int, int], Fault] = {}
    zeros: dict[tuple[int, int], Fault] = {}
    for row, column, cell in elements:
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
