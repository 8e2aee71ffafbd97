"""Where a log lies on a worksheet: its headings, its columns, its Excel table, and its last record."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from itertools import islice
from xml.etree.ElementTree import Element

from kbshell.model import Model
from kbshell.sheets.answer_log.fields import Field, Role
from kbshell.sheets.answer_log.page import ROWS_SAMPLED, Page
from kbshell.sheets.answer_log.references import span_of
from kbshell.sheets.answer_log.workbook import Workbook
from kbshell.sheets.answer_log.worksheet import Cells, Worksheet
from kbshell.sheets.cells import Cell, Span, is_empty
from kbshell.sheets.header import ROWS_SEARCHED, find_header
from kbshell.sheets.storable import MOST_ROWS
from kbshell.values import cell_text
from kbshell.values.names import heading_matcher


class Layout:
    """`fields` are the columns that kbshell fills, and `columns` adds the user's own among and next to them.

    `last` is the row of the last record, or of the headings. What is in the columns below that is the footer.
    """

    def __init__(self, book: Workbook, name: str, sheet: Worksheet, model: Model) -> None:
        self.book, self.name, self.part, self.sheet = book, name, book.sheets()[name], sheet
        self.page = self._headed_page(model)
        self.top = self.page.header_row
        self.fields = {column for field, column in self.page.columns.items() if field.role is not Role.OTHER}
        self.tables = [book.package.xml(table) for table in book.package.linked(self.part, "table").values()]
        own = (table for table in self.tables if area(table).top == self.top and meets(area(table), self.fields))
        self.table = next(own, None)
        self.columns = self._own_columns()
        body = range(self.top + 1, self._floor() if self.fields else 0)
        latest = list(islice((row for row in sheet.rows(body, upwards=True) if self._is_record(*row)), ROWS_SAMPLED))
        self.last, self.last_cells = latest[0] if latest else (self.top, {})
        for span in sheet.merged:
            if span.top <= self.last < span.bottom and meets(span, self.columns):
                self.last = span.bottom
        sample = reversed(latest) if latest else islice(sheet.rows(body), ROWS_SAMPLED)
        rows = (self._values(cells, self.page.width) for _, cells in sample)
        self.page = replace(self.page, rows=[row for row in rows if not all(map(is_empty, row))])

    @property
    def totals_row(self) -> int | None:
        return area(self.table).bottom if self.table is not None and int(self.table.get("totalsRowCount", 0)) else None

    def is_taken(self, cells: Cells) -> bool:
        """A formula that was filled down one of the user's own columns waits for a record, and leaves the row free."""
        return any(
            self._is_typed(cell) or (column in self.fields and cell.find("f") is not None)
            for column, cell in cells.items()
            if column in self.columns
        )

    def _headed_page(self, model: Model) -> Page:
        rows = {
            number: self._values(cells, 1 + max(cells)) for number, cells in islice(self.sheet.rows(), ROWS_SEARCHED)
        }
        for top, left, bottom, _ in self.sheet.merged:
            for number, row in rows.items() if top in rows and left < len(rows[top]) else ():
                if top < number <= bottom:
                    row += [""] * (left + 1 - len(row))
                    row[left] = rows[top][left]
        header = find_header(rows.values(), heading_matcher(model))
        if header is None:
            return Page(model)
        number, row = list(rows.items())[header.row]
        while is_empty(row[-1]):
            row.pop()
        return Page(model, number, list(map(cell_text, row)))

    def _values(self, cells: Cells, width: int) -> list[Cell]:
        return [self.book.value(cells[column]) if column in cells else "" for column in range(width)]

    def _own_columns(self) -> set[int]:
        if self.table is not None:
            return self.fields.union(range(area(self.table).left, area(self.table).right + 1))
        gaps = [-1, *(at for at, heading in enumerate(self.page.headings) if is_empty(heading)), self.page.width]
        runs = map(range, (gap + 1 for gap in gaps), gaps[1:])
        return {column for run in runs if self.fields.intersection(run) for column in run}

    def _floor(self) -> int:
        """The row above which the records end."""
        if self.totals_row is not None:
            return self.totals_row
        if self.table is not None:
            under = area(self.table).bottom + 1
            if not any(self._is_record(*row) for row in self.sheet.rows(range(under, under + 1))):
                return under
        return first_top(map(area, self.tables), self.top, self.columns)

    def _is_record(self, number: int, cells: Cells) -> bool:
        """Outside a table, one typed cell alone is a note or the label of totals, unless it is the date."""
        typed = {column for column, cell in cells.items() if column in self.columns and self._is_typed(cell)}
        dated = self.page.columns.get(Field(Role.DATE))
        if dated in typed and isinstance(self.book.value(cells[dated]), date):
            return True
        in_table = self.table is not None and number <= area(self.table).bottom
        return len(typed) >= (1 if in_table else min(2, len(self.columns)))

    def _is_typed(self, cell: Element) -> bool:
        return cell.find("f") is None and not is_empty(self.book.value(cell))


def area(element: Element) -> Span:
    return span_of(element.attrib["ref"])


def meets(span: Span, columns: Iterable[int]) -> bool:
    return any(span.left <= column <= span.right for column in columns)


def first_top(spans: Iterable[Span], under: int, columns: set[int]) -> int:
    """The first row under the given one at which a span starts in these columns, or else the end of the sheet."""
    return min((span.top for span in spans if span.top > under and meets(span, columns)), default=MOST_ROWS)
