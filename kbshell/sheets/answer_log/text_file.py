"""A log in CSV: reading it, and adding rows so as to leave every character of the old rows as it is."""

import codecs
import io
import re
from pathlib import Path

from kbshell.files import LINE_END
from kbshell.model import Attribute, Model
from kbshell.sheets.answer_log.page import Addition, Page
from kbshell.sheets.cells import is_empty, refusal
from kbshell.sheets.delimited import Delimited, Dialect, csv_reader, spell_cells
from kbshell.sheets.formats import open_source
from kbshell.sheets.grid import read_grids
from kbshell.sheets.header import find_header
from kbshell.values import cell_text
from kbshell.values.names import heading_matcher
from kbshell.values.numbers import TWO_WAYS

_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def text_page(path: Path, model: Model) -> Page:
    if not path.exists() or not path.stat().st_size:
        return Page(model)
    (grid,) = read_grids(path)
    header = find_header(grid.rows, heading_matcher(model))
    if header is None:
        return Page(model)
    rows = grid.rows[header.row :]
    width = next(end for end in range(grid.width, 0, -1) if not all(is_empty(row[end - 1]) for row in rows))
    return Page(
        model,
        header.row,
        [cell_text(cell) for cell in rows[0][:width]],
        [row for row in rows[1:] if not all(map(is_empty, row))],
    )


def extended_text(path: Path, page: Page, addition: Addition) -> bytes:
    """The file's new content. The page may have headings though the file does not exist."""
    data = path.read_bytes() if path.exists() else b""
    dialect = Dialect("\t" if path.suffix.lower() == ".tsv" else ",", "utf-8-sig")
    if data.strip() and page.headings:
        with open_source(path) as source:
            dialect = Delimited(source).dialect
        try:
            text = data.decode(dialect.encoding)
        except UnicodeDecodeError:
            raise refusal(path, "its text mixes encodings; save it again as UTF-8") from None
        text = _widened(text, dialect, page, addition.headings) if addition.headings else text
    else:
        text = dialect.separator.join(spell_cells([*page.headings, *addition.headings]))
    end = found[0] if (found := LINE_END.search(text)) and data else "\n"
    if not text.endswith(("\r", "\n")):
        text += end
    commas = {
        column
        for row in (page.rows if dialect.separator != "," else ())
        for column, cell in enumerate(row)
        if _DECIMAL_COMMA.fullmatch(str(cell))
    }
    for row in addition.rows:
        cells = [_spelt(cell, addition.attributes.get(at), at in commas) for at, cell in enumerate(row)]
        text += dialect.separator.join(spell_cells(cells)) + end
    return _encoded(text, dialect.encoding, data)


def _spelt(cell: object, attribute: Attribute | None, decimal_comma: bool) -> str:
    text = cell_text(cell, attribute)
    if not isinstance(cell, float):
        return text
    if re.fullmatch(f"-?{TWO_WAYS}", text):
        text += "0"
    return text.replace(".", ",") if decimal_comma else text


def _widened(text: str, dialect: Dialect, page: Page, headings: list[str]) -> str:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv_reader(lines[dialect.announced :], dialect, strict=False)
    for number, row in enumerate(reader):
        if number >= page.header_row and row:
            last = dialect.announced + reader.line_num - 1
            line = lines[last].rstrip("\r\n")
            cells = dialect.separator * (page.width - len(row))
            added = spell_cells(headings) if number == page.header_row else [""] * len(headings)
            kept = line.rsplit(dialect.separator, max(0, len(row) - page.width))[0]  # Without trailing separators.
            lines[last] = dialect.separator.join([kept + cells, *added]) + lines[last][len(line) :]
    return "".join(lines)


def _encoded(text: str, encoding: str, old: bytes) -> bytes:
    """In the file's own encoding while that will do, else in UTF-8 with the mark that Excel needs to know it."""
    if encoding == "utf-8-sig" and not old.startswith(codecs.BOM_UTF8) and (text.isascii() or not old.isascii()):
        encoding = "utf-8"
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        return text.encode("utf-8-sig", "replace")
