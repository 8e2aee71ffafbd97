"""A few cells far from all the others, such as one typed into the last row by mistake.

Calamine makes room for every cell up to the farthest, so it is given a copy of the workbook without them.
"""

import html
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple
from zipfile import ZipFile

from kbshell.sheets.cells import Span, address, column_number, refusal
from kbshell.sheets.formats import Format, Source
from kbshell.sheets.workbook.xlsx import sheet_parts

FAR_ROWS, FAR_COLUMNS = 1_000, 100
MOST_STRAYS = 20
MOST_EMPTY_CELLS = 5_000_000

_ALWAYS_SEARCHED = 200_000
_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_XLSX_CELL = re.compile(rb'<((?:\w+:)?c)(?=\s)[^>]*?\sr="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</).*?</\1>', re.DOTALL)
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*)>")
_ODS_GAPS = (
    re.compile(rb'rows-repeated="\d{3,}"(?:(?!</table:table>).)*?value-type', re.DOTALL),
    re.compile(rb'columns-repeated="\d{3,}"[^>]*>\s*<table:table-cell [^>]*value-type'),
)
_ODS_REPEATS = re.compile(rb'-repeated="(\d+)"')
_ODS_NAME = re.compile(rb'table:name="([^"]*)"')

Strays = dict[str, list[tuple[int, int]]]


class _Filled(NamedTuple):
    """Cells with one value, and the bytes of XML that give it."""

    span: Span
    written: slice


def without_strays(source: Source, file: IO[bytes]) -> tuple[IO[bytes], Strays]:
    """The file itself if it has none, and their positions by sheet."""
    if source.format not in (Format.XLSX, Format.ODS):
        return file, {}
    strays: Strays = {}
    cuts: dict[str, list[slice]] = {}
    with ZipFile(source.path) as archive:
        for part, sheet, filled in _xlsx_sheets(archive) if source.format is Format.XLSX else _ods_sheets(archive):
            for cell in _strays(source, sheet, filled):
                strays.setdefault(sheet, []).append((cell.span.top, cell.span.left))
                cuts.setdefault(part, []).append(cell.written)
        if not strays:
            return file, {}
        copy = io.BytesIO()
        with ZipFile(copy, "w") as tidied:
            for part in dict.fromkeys(archive.namelist()):
                content = bytearray(archive.read(part))
                for cut in reversed(cuts.get(part, [])):
                    del content[cut]
                tidied.writestr(part, content)
    copy.seek(0)
    return copy, strays


def _strays(source: Source, sheet: str, filled: list[_Filled]) -> list[_Filled]:
    """Refuses a sheet that is vast and nearly empty even without them."""
    if not filled:
        return []
    bottom = _end_before_gap(((it.span.top, it.span.bottom) for it in filled), FAR_ROWS)
    right = _end_before_gap(((it.span.left, it.span.right) for it in filled), FAR_COLUMNS)
    far = [it for it in filled if it.span.top > bottom or it.span.left > right]
    count, total = (sum(it.span.size for it in cells) for cells in (far, filled))
    if count > min(MOST_STRAYS, total - count):
        far, bottom, right = [], max(it.span.bottom for it in filled), max(it.span.right for it in filled)
    if Span(0, 0, bottom, right).size > max(MOST_EMPTY_CELLS, 100 * total) + total:
        reason = (
            f"this sheet spans over {MOST_EMPTY_CELLS:,} empty cells; delete those far from the table, or move it up"
        )
        raise refusal(source.name, reason, sheet, address(bottom, right))
    return far


def _end_before_gap(stretches: Iterable[tuple[int, int]], gap: int) -> int:
    (_, reached), *rest = sorted(set(stretches))
    for start, end in rest:
        if start - reached > gap:
            break
        reached = max(reached, end)
    return reached


def _xlsx_sheets(archive: ZipFile) -> Iterator[tuple[str, str, list[_Filled]]]:
    """A large sheet is searched only if the range that it declares is far larger than its XML could fill."""
    for sheet, part in sheet_parts(archive).items():
        with archive.open(part) as file:
            declared = _DIMENSION.search(file.read(4096))
        spanned = (column_number(declared[1].decode()) + 1) * int(declared[2]) if declared else 0
        if archive.getinfo(part).file_size < max(_ALWAYS_SEARCHED, 10 * spanned):
            filled = []
            for cell in _XLSX_CELL.finditer(archive.read(part)):
                row, column = int(cell[3]) - 1, column_number(cell[2].decode())
                filled.append(_Filled(Span(row, column, row, column), slice(*cell.span())))
            yield part, sheet, filled


def _ods_sheets(archive: ZipFile) -> Iterator[tuple[str, str, list[_Filled]]]:
    """A large file is searched only if a value follows a long run of rows or columns."""
    xml = archive.read("content.xml")
    if len(xml) >= _ALWAYS_SEARCHED and not any(gap.search(xml) for gap in _ODS_GAPS):
        return
    sheets: dict[str, list[_Filled]] = {}
    filled: list[_Filled] = []
    top = below = column = 0
    for tag in _ODS_TAG.finditer(xml):
        kind, attributes = tag.groups()
        count = int(repeats[1]) if (repeats := _ODS_REPEATS.search(attributes)) else 1
        if kind == b"table":
            name = _ODS_NAME.search(attributes)
            filled, below = sheets.setdefault(html.unescape(name[1].decode()) if name else "", []), 0
        elif kind == b"table-row":
            top, below, column = below, below + count, 0
        else:
            if b"value-type" in attributes or b":formula" in attributes:
                closing = b"</table:%b>" % kind
                end = tag.end() if attributes.endswith(b"/") else xml.index(closing, tag.end()) + len(closing)
                filled.append(_Filled(Span(top, column, below - 1, column + count - 1), slice(tag.start(), end)))
            column += count
    yield from (("content.xml", sheet, filled) for sheet, filled in sheets.items())
