"""A log in a workbook. Only its own sheet is edited, so that whatever else the file holds stays as it is."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from kbshell.diagnostics import KBError
from kbshell.model import Model
from kbshell.sheets.answer_log.growth import Growth
from kbshell.sheets.answer_log.layout import Layout
from kbshell.sheets.answer_log.page import Addition, Page
from kbshell.sheets.answer_log.workbook import Workbook
from kbshell.sheets.answer_log.worksheet import Worksheet
from kbshell.sheets.cells import refusal
from kbshell.sheets.formats import DAMAGED
from kbshell.sheets.number_formats import number_formats

_SHEET = "Log"
_SPOOLED_BYTES = 1 << 20


def create_workbook(draft: Path, addition: Addition) -> None:
    from kbshell.sheets.workbook_writer import Sheet, write_workbook

    formats = number_formats(addition.attributes)
    write_workbook(draft, [Sheet(_SHEET, [addition.headings, *addition.rows], number_formats=formats)])


@contextmanager
def open_workbook(path: Path, model: Model) -> Iterator[tuple[Page, Callable[[Path, Addition], None]]]:
    """The log's page, and a function that saves a copy of the workbook with an addition to that page."""
    with ExitStack() as spools:

        def read(name: str) -> Layout:
            spool = spools.enter_context(SpooledTemporaryFile(_SPOOLED_BYTES))
            return Layout(book, name, Worksheet(book.package.pieces(book.sheets()[name]), spool), model)

        def save(draft: Path, addition: Addition) -> None:
            if book.package.linked("", "digital-signature/origin"):
                raise KBError("it is signed, and a new row would void the signature")
            if any(layout.sheet.has_formulas for layout in layouts):
                book.recalculate_on_opening()
            Growth(log, addition).apply()
            book.package.save(draft)

        try:
            book = Workbook(path)
            layouts = [read(name) for name in book.sheets()]
            if logs := [layout for layout in layouts if layout.page.is_log()]:
                log = max(logs, key=lambda layout: len(list(layout.page.answer_columns())))
            else:
                is_blank = len(layouts) == 1 and not layouts[0].sheet.filled_columns()
                log = layouts[0] if is_blank else read(book.add_sheet(_SHEET))
        except (BadZipFile, zlib.error, EOFError, ExpatError, LookupError, StopIteration, ValueError) as error:
            raise refusal(path, DAMAGED) from error
        yield log.page, save
