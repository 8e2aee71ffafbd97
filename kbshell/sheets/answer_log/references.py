"""Keeping references such as `Log!$A$2:$C$9` true while a sheet gains rows."""

import html
import re
from collections.abc import Callable
from typing import NamedTuple

from kbshell.sheets.cells import Span, column_number
from kbshell.sheets.storable import MOST_COLUMNS, MOST_ROWS

_CORNER = re.compile(r"\$?([A-Z]*)\$?(\d*)")
_REFERENCE = re.compile(
    r"""(?<![\w.$])(?P<sheet>(?:'(?:[^']|'')+'|(?:\[\d+])?[\w.]+)!)?
    (?P<cells>\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)?|\$?\d+:\$?\d+)(?![\w.(\[!])
    |"[^"]*"|'[^']*'|\[(?:'.|[^]'])*]  # Texts, and the names of sheets and of a table's columns, are passed over.
    """,
    re.VERBOSE,
)
_FORMULA = re.compile(rb"(<(?:\w+:)?(?:f|formula[12]?|sqref|definedName)\b[^>]*>)([^<]*)")
_OWN_RANGE = re.compile(rb'(?<=\sref=")[^"]+')


def span_of(reference: str) -> Span:
    """Of a cell, a range, or whole rows or columns."""
    corners = [_CORNER.fullmatch(corner) for corner in reference.split(":")]
    if not (first := corners[0]) or not (last := corners[-1]):
        raise ValueError(f"{reference} is not a range of cells")
    right = column_number(last[1]) if last[1] else MOST_COLUMNS - 1
    return Span(int(first[2] or 1) - 1, column_number(first[1] or "A"), int(last[2] or MOST_ROWS) - 1, right)


class Insertion(NamedTuple):
    """New `rows` before the row `at` of a sheet. `is_own` tells that a reference without a sheet means that."""

    sheet: str
    at: int
    rows: int

    def row(self, row: int) -> int:
        return row + self.rows if row >= self.at else row

    def in_formula(self, formula: str, *, is_own: bool = True) -> str:
        def moved(span: Span) -> Span:
            return span._replace(top=self.row(span.top), bottom=self.row(span.bottom))

        return _changed(formula, self.sheet, is_own, moved)

    def in_xml(self, xml: bytes, *, is_own: bool) -> bytes:
        """Changes the formulas that refer to the rows that move, and no other byte."""

        def changed(found: re.Match[bytes]) -> bytes:
            tag, old = found[1], html.unescape(found[2].decode())
            if is_own:  # A shared or an array formula names the cells that it fills.
                tag = _OWN_RANGE.sub(lambda cells: self.in_formula(cells[0].decode()).encode(), tag)
            new = self.in_formula(old, is_own=is_own)
            return tag + (found[2] if new == old else html.escape(new, quote=False).encode())

        return _FORMULA.sub(changed, xml) if self.rows and (is_own or b"!" in xml) else xml


def lengthened(formula: str, sheet: str, body: Span, bottom: int) -> str:
    """The sheet's own formula, with each range that covers the body from top to bottom reaching the new `bottom`."""

    def longer(span: Span) -> Span:
        covers = span.top <= body.top <= span.bottom and span.bottom >= body.bottom
        is_beside = span.right < body.left or span.left > body.right
        return span._replace(bottom=max(span.bottom, bottom)) if covers and not is_beside else span

    return _changed(formula, sheet, True, longer)


def _changed(formula: str, sheet: str, is_own: bool, change: Callable[[Span], Span]) -> str:
    def respelt(found: re.Match[str]) -> str:
        named = found["sheet"] and found["sheet"][:-1].strip("'").replace("''", "'")
        if not found["cells"] or not (named.casefold() == sheet.casefold() if named else is_own):
            return found[0]
        span = change(span_of(found["cells"]))
        rows = iter((span.top, span.bottom))
        return (found["sheet"] or "") + re.sub(r"\d+", lambda _: str(min(next(rows) + 1, MOST_ROWS)), found["cells"])

    return _REFERENCE.sub(respelt, formula)
