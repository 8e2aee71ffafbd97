"""Adding rows and columns to a log on a worksheet as a spreadsheet would: totals move down, and ranges follow."""

from collections.abc import Callable
from functools import partial
from itertools import count
from xml.etree.ElementTree import Element, SubElement

from kbshell.diagnostics import KBError
from kbshell.sheets.answer_log.layout import Layout, area, first_top, meets
from kbshell.sheets.answer_log.page import Addition
from kbshell.sheets.answer_log.references import Insertion, lengthened
from kbshell.sheets.answer_log.workbook import style_of
from kbshell.sheets.answer_log.worksheet import Cells
from kbshell.sheets.cells import Span, address
from kbshell.sheets.storable import MOST_COLUMNS, MOST_ROWS, storable

_WIDTH_OF_A_DATE, _WIDEST = 20, 40


class Growth:
    """`bottom` is the row of the last new record, and `headings` are the new ones by column."""

    def __init__(self, log: Layout, addition: Addition) -> None:
        self.log, self.rows, self.attributes = log, addition.rows, addition.attributes
        self.bottom = log.last + len(self.rows)
        self.headings = dict(zip(self._free_columns(len(addition.headings)), addition.headings, strict=True))
        self.columns = log.columns.union(self.headings)
        below = dict(log.sheet.rows(range(log.last + 1, MOST_ROWS)))
        self.footer = [number for number, cells in below.items() if log.is_taken(cells)]
        self.insertion = self._room()
        self.lowest = max([self.bottom, *map(self.insertion.row, below)])
        if self.lowest >= MOST_ROWS or max(self.columns) >= MOST_COLUMNS:
            raise KBError("the log has outgrown a sheet")

    def apply(self) -> None:
        log = self.log
        edits: dict[int, Callable[[Cells], None]] = {self.insertion.row(row): self._renew_totals for row in self.footer}
        for number, row in enumerate(self.rows, log.last + 1):
            edits[number] = partial(self._write_record, number, row)
        if self.headings:
            edits[log.top] = self._write_headings
        self._widen_new_columns()
        self._adjust_ranges()
        if log.table is not None:
            self._grow_table(log.table)
        log.book.package.replace(log.part, log.sheet.rewritten(self.insertion, edits))
        if self.insertion.rows:
            self._follow_moved_rows()

    def _free_columns(self, number: int) -> range:
        taken = self.log.sheet.filled_columns() if number else set()
        start = max(self.log.columns, default=-1) + 1
        return next(run for at in count(start) if not taken.intersection(run := range(at, at + number)))

    def _room(self) -> Insertion:
        """Empty rows are used first, but for one that sets apart a footer that is not the table's own."""
        log = self.log
        spans = [*log.sheet.merged, *map(area, log.tables)]
        at = min(first_top(spans, log.last, self.columns), log.totals_row or MOST_ROWS, *self.footer)
        free = at - log.last - 1
        spacer = 0 if at in (log.totals_row, MOST_ROWS) else min(free, 1)
        return Insertion(log.name, at, max(0, len(self.rows) + spacer - free))

    def _lengthened(self, formula: str) -> str:
        body = Span(self.log.top + 1, min(self.columns), self.log.last, max(self.columns))
        return lengthened(formula, self.log.name, body, self.bottom)

    def _write_headings(self, cells: Cells) -> None:
        style = style_of(cells.get(max(self.log.columns, default=0)))
        for column, heading in self.headings.items():
            cells[column] = self.log.book.cell(heading, style, bold=not self.log.columns)

    def _write_record(self, number: int, row: list[object], cells: Cells) -> None:
        log = self.log
        for at, (column, value) in enumerate(zip([*range(log.page.width), *self.headings], row, strict=True)):
            if column not in self.columns:
                continue
            if value is None and column in cells and cells[column].find("f") is not None:
                _forget_result(cells[column])
                continue
            style = style_of(cells.get(column)) or style_of(log.last_cells.get(column)) or self._column_style(column)
            cells[column] = log.book.cell(value, style, self.attributes.get(at))
            if value is None and (formula := self._calculated(number, column)):
                SubElement(cells[column], "f").text = formula

    def _calculated(self, row: int, column: int) -> str:
        """The formula with which the table fills one of the user's own columns."""
        table = self.log.table
        if table is None or column in self.log.fields or not meets(span := area(table), [column]):
            return ""
        formula = table.findtext(f"tableColumns/tableColumn[{column - span.left + 1}]/calculatedColumnFormula")
        if not formula:
            return ""
        from openpyxl.formula.translate import Translator

        first = Translator(f"={self.insertion.in_formula(formula)}", address(span.top + 1, column))
        return str(first.translate_formula(address(row, column)))[1:]

    def _renew_totals(self, cells: Cells) -> None:
        for cell in cells.values():
            if (formula := cell.find("f")) is not None:
                formula.text = formula.text and self._lengthened(formula.text)
                _forget_result(cell)

    def _column_style(self, column: int) -> int:
        settings = self._column_settings(column)
        return 0 if settings is None else int(settings.get("style", 0))

    def _column_settings(self, column: int) -> Element | None:
        runs = self.log.sheet.frame.iterfind("cols/col")
        return next((run for run in runs if int(run.attrib["min"]) <= column + 1 <= int(run.attrib["max"])), None)

    def _widen_new_columns(self) -> None:
        """A date that is wider than its column shows as ####."""
        frame = self.log.sheet.frame
        for column, heading in self.headings.items():
            if self._column_settings(column) is None:
                if (runs := frame.find("cols")) is None:
                    frame.insert([child.tag for child in frame].index("sheetData"), runs := Element("cols"))
                width, number = min(_WIDEST, max(_WIDTH_OF_A_DATE, len(heading) + 3)), str(column + 1)
                SubElement(runs, "col", min=number, max=number, width=str(width), customWidth="1")
                runs[:] = sorted(runs, key=lambda run: int(run.attrib["min"]))

    def _adjust_ranges(self) -> None:
        """Ranges follow the rows that move. A filter, validations and conditional formats take in the new rows."""
        log, frame = self.log, self.log.sheet.frame
        for element in (element for root in (frame, *log.tables) for element in root.iter()):
            for key in {"ref", "sqref", "activeCell"} & element.attrib.keys():
                element.set(key, self.insertion.in_formula(element.attrib[key]))
            if element.tag in ("conditionalFormatting", "dataValidation"):
                ranges = (each if ":" in each else f"{each}:{each}" for each in element.get("sqref", "").split())
                element.set("sqref", self._lengthened(" ".join(ranges)))
            elif element.tag == "totalsRowFormula":
                element.text = element.text and self._lengthened(self.insertion.in_formula(element.text))
        for element in frame.iterfind("autoFilter[@ref]"):
            if (span := area(element)).top == log.top and log.last <= span.bottom < self.bottom:
                element.set("ref", str(span._replace(bottom=self.bottom)))
        for element in frame.iterfind("dimension"):
            span = area(element)
            element.set("ref", str(Span(0, 0, max(span.bottom, self.lowest), max(span.right, *self.columns))))

    def _grow_table(self, table: Element) -> None:
        log, span, totals = self.log, area(table), int(self.log.totals_row is not None)
        (columns,) = table.iterfind("tableColumns")
        joining = {column: log.page.headings[column] for column in log.fields} | self.headings
        # A table that a query fills has no say in its columns, and no table may have two of one name.
        while table.get("tableType", "worksheet") == "worksheet" and self.headings and span.right + 1 in joining:
            name = str(storable(joining[span.right + 1])).replace("\n", "_x000a_")
            if any(column.attrib["name"].casefold() == name.casefold() for column in columns):
                break
            SubElement(columns, "tableColumn", id=str(1 + max(int(it.attrib["id"]) for it in columns)), name=name)
            span = span._replace(right=span.right + 1)
        columns.set("count", str(len(columns)))
        span = span._replace(bottom=max(span.bottom, self.bottom + totals))
        table.set("ref", str(span))
        table.attrib.pop("insertRow", None)
        for element in table.iterfind("autoFilter"):
            element.set("ref", str(span._replace(bottom=span.bottom - totals)))

    def _follow_moved_rows(self) -> None:
        book, package = self.log.book, self.log.book.package
        package.remove(book.part, "calcChain")  # It lists the cells that have formulas, and Excel makes it anew.
        for element in (it for table in self.log.tables for it in table.iter("calculatedColumnFormula")):
            element.text = element.text and self.insertion.in_formula(element.text)
        charts = [part for part in package.parts if "/charts/" in part]
        for part in {book.part, *book.sheets().values(), *charts} - {self.log.part}:
            package.replace(part, map(partial(self.insertion.in_xml, is_own=False), package.pieces(part)))


def _forget_result(cell: Element) -> None:
    cell[:] = cell.findall("f")
    for key in ("t", "vm"):
        cell.attrib.pop(key, None)
