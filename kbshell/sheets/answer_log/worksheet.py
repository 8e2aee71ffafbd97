"""A worksheet's XML, of which only the rows that are looked at or changed are ever parsed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element

from kbshell.sheets.answer_log.package import DECLARATION, ROW_TAG, Xml
from kbshell.sheets.answer_log.references import Insertion, span_of
from kbshell.sheets.cells import Span, address, column_number
from kbshell.sheets.storable import MOST_ROWS

Cells = dict[int, Element]
"""The `c` elements of a row, by column."""

_SHEET_DATA = re.compile(rb"<((?:\w+:)?)sheetData\s*(/?)>")
_OTHER_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["'](?!utf-8)""", re.IGNORECASE)
_ROW_NUMBER = re.compile(rb"""\sr=["'](\d+)""")
_CONTENT = re.compile(rb"<(?:\w+:)?(?:f\b|[vt](?:\s[^>/]*)?>(?!</))")
_FILLED_COLUMN = re.compile(rb' r="([A-Z]+)\d[^>/]*>\s*<[^/]')


class _Block(NamedTuple):
    """Whole rows, as bytes in the spool. They lie after the row `above`, and end with the row `last`."""

    start: int
    size: int
    above: int
    last: int
    has_content: bool


class Worksheet:
    """`frame` is the sheet without its rows, which wait unzipped in the `spool`, an empty temporary file."""

    def __init__(self, pieces: Iterable[bytes], spool: IO[bytes]) -> None:
        self._spool = spool
        self._blocks: list[_Block] = []
        self.has_formulas = False
        rest = iter(pieces)
        first = next(rest)
        opening = _SHEET_DATA.search(first)
        if not opening or _OTHER_ENCODING.match(first):
            raise ValueError("this is not a worksheet in UTF-8")
        self._tags = b"<%ssheetData>" % opening[1], b"</%ssheetData>" % opening[1]
        after = first[opening.end() :]
        for piece in () if opening[2] else chain([after], rest):
            rows, closing, after = piece.partition(self._tags[1])
            self._add_block(rows, opening[1])
            if closing:
                break
        self._frame = Xml.parse(b"".join([first[: opening.start()], *self._tags, after, *rest]))
        self.frame = self._frame.root
        self.merged: list[Span] = [span_of(it.attrib["ref"]) for it in self.frame.iterfind("mergeCells/mergeCell")]

    def rows(self, within: range = range(MOST_ROWS), *, upwards: bool = False) -> Iterator[tuple[int, Cells]]:
        """The rows that hold a value or a formula."""
        order = -1 if upwards else 1
        for block in self._blocks[::order]:
            if block.has_content and block.last >= within.start and block.above + 1 < within.stop:
                rows = self._parsed(block, self._read(block))[1]
                for number, row in list(rows.items())[::order]:
                    if number in within and any(map(len, row)):
                        yield number, _cells(row)

    def filled_columns(self) -> set[int]:
        columns: set[int] = set()
        for block in self._blocks:
            if letters := set(_FILLED_COLUMN.findall(self._read(block))):
                columns.update(column_number(each.decode()) for each in letters)
            else:  # A cell need not state its address.
                rows = self.rows(range(block.above + 1, block.last + 1))
                columns.update(column for _, cells in rows for column, cell in cells.items() if len(cell))
        return columns

    def rewritten(self, insertion: Insertion, edits: Mapping[int, Callable[[Cells], None]]) -> Iterator[bytes]:
        """The sheet with the frame as it now stands. Each edit gets the row that has its number after the insertion.

        The edits are made at once. The other rows are read only as the result is.
        """

        def stored(block: _Block) -> bytes:
            return insertion.in_xml(self._read(block), is_own=True) if self.has_formulas else self._read(block)

        blocks, edited = [*self._blocks, _Block(0, 0, MOST_ROWS, MOST_ROWS, False)], {}
        due = sorted(edits, reverse=True)
        for block in blocks:
            last = insertion.row(block.last)
            if last == block.last and not (due and due[-1] <= last):
                continue
            document, parsed = self._parsed(block, stored(block))
            rows = {insertion.row(number): row for number, row in parsed.items()}
            for number, row in rows.items():
                _fill(row, number, _cells(row))
            while due and due[-1] <= last:
                row = rows.setdefault(number := due.pop(), Element("row"))
                edits[number](cells := _cells(row))
                _fill(row, number, cells)
                row.attrib.pop("spans", None)  # A hint, which may no longer hold.
            document.root[:] = [rows[number] for number in sorted(rows) if number < MOST_ROWS]
            edited[block] = bytes(document).partition(b">")[2].removesuffix(self._tags[1])
        before, _, _, after = _SHEET_DATA.split(insertion.in_xml(bytes(self._frame), is_own=True))
        between = (edited[block] if block in edited else stored(block) for block in blocks)
        return chain([DECLARATION, before, self._tags[0]], between, [self._tags[1], after])

    def _add_block(self, rows: bytes, prefix: bytes) -> None:
        above = last = self._blocks[-1].last if self._blocks else -1
        final = ROW_TAG.match(rows, max(0, rows.rfind(b"<%srow" % prefix)))
        # A row that does not state its number follows the one before.
        for tag in [final[0]] if final and _ROW_NUMBER.search(final[0]) else ROW_TAG.findall(rows):
            last = int(number[1]) - 1 if (number := _ROW_NUMBER.search(tag)) else last + 1
        self._blocks.append(_Block(self._spool.tell(), len(rows), above, last, bool(_CONTENT.search(rows))))
        self.has_formulas = self.has_formulas or b"</%sf>" % prefix in rows
        self._spool.write(rows)

    def _read(self, block: _Block) -> bytes:
        self._spool.seek(block.start)
        return self._spool.read(block.size)

    def _parsed(self, block: _Block, data: bytes) -> tuple[Xml, dict[int, Element]]:
        document, rows, number = Xml.parse(data.join(self._tags)), {}, block.above
        for row in document.root:
            above, number = number, int(row.get("r", number + 2)) - 1
            if number <= above:
                raise ValueError("the rows are out of order")
            rows[number] = row
        return document, rows


def _cells(row: Element) -> Cells:
    cells, column = {}, -1
    for cell in row.iterfind("c"):
        column = column_number(cell.attrib["r"].rstrip("0123456789")) if "r" in cell.attrib else column + 1
        cells[column] = cell
    return cells


def _fill(row: Element, number: int, cells: Cells) -> None:
    row.set("r", str(number + 1))
    row[:] = [*(cells[column] for column in sorted(cells)), *(child for child in row if child.tag != "c")]
    for column, cell in cells.items():
        cell.set("r", address(number, column))
