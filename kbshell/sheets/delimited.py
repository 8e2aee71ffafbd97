"""CSV and its relatives: finding the separator, reading rows, and spelling cells so that text stays text."""

import csv
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.files import file_encoding
from kbshell.sheets.cells import refusal
from kbshell.sheets.formats import Source

Rating = tuple[int, ...]

_SEPARATORS = "\t;|,"  # On a tie the earlier wins, since it is less often part of a cell.
_SAMPLE_LINES = 300
_LONGEST_CELL = 1 << 24
_UNCLOSED = "a quote that opens in this row is not closed; a quote inside a cell is written twice"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_LIKE_FORMULA = re.compile(r"(?![-+][\d.,% ]*(?:\d[eE][-+]?\d+)?\Z)'*\s*[-+=@]")
_GUARDED = re.compile(r"''*\s*[-+=@]")
_STARTS_ODDLY = re.compile(r"\n(?:['=@+]|-[^\d]|-[\d.]++[^\n]|[^\S\n])")
_NEEDS_QUOTES = re.compile('[",;|\t\r\n]')


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    encoding: str = "utf-8"
    announced: bool = False
    """The first line is `sep=;`, which spreadsheets do not count as a row."""
    padded: bool = False
    """Spaces stand between separators and opening quotes."""


class Delimited:
    """A text table. `rate` says how promising the first rows look under a separator; evenness breaks its ties."""

    def __init__(self, source: Source, rate: Callable[[list[list[str]]], Rating] = lambda rows: ()) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self.source = source
        self.bytes_read = 0
        encoding = file_encoding(source.path)
        with source.path.open(encoding=encoding, errors="replace", newline="") as file:
            sample = list(islice(file, _SAMPLE_LINES)) or [""]
        if any("\0" in line for line in sample):
            raise refusal(source.name, "this is not a table: it is neither text nor a workbook")
        announced = _SEP_LINE.fullmatch(sample[0])

        def dialect_for(separator: str) -> Dialect:
            padded = re.compile(rf'(?:"[^"]*"|[^"])*?{re.escape(separator)} +"')
            return Dialect(separator, encoding, bool(announced), any(' "' in s and padded.match(s) for s in sample))

        def promise(dialect: Dialect) -> Rating:
            rows: list[list[str]] = []
            with suppress(csv.Error):
                rows.extend(csv_reader(sample[dialect.announced :], dialect, strict=False))
            return *rate(rows), _evenness(rows)

        self.dialect = max(map(dialect_for, announced[1] if announced else _SEPARATORS), key=promise)

    @contextmanager
    def open(self) -> Iterator["Cursor"]:
        with self.source.path.open(encoding=self.dialect.encoding, errors="replace", newline="") as file:
            cursor = Cursor(self, file)
            cursor.take(self.dialect.announced)
            yield cursor

    def rows(self) -> Iterator[list[str]]:
        """Every row as a spreadsheet counts them, with the cells as they stand in the file."""
        with self.open() as cursor:
            while lines := cursor.take(_SAMPLE_LINES):
                yield from cursor.rows_in(lines)


class Cursor:
    """A position in a text table, which moves by whole lines."""

    def __init__(self, text: Delimited, file: TextIO) -> None:
        self._text = text
        self._file = file
        self._lines_taken = 0

    def take(self, count: int) -> list[str]:
        lines = list(islice(self._file, count))
        self._lines_taken += len(lines)
        self._text.bytes_read = os.lseek(self._file.fileno(), 0, os.SEEK_CUR)
        return lines

    def skip(self, rows: int) -> None:
        for _ in range(rows):
            list(self.rows_in(self.take(1)))

    def rows_in(self, lines: list[str]) -> Iterator[list[str]]:
        """The rows that start in the lines just taken. The last may run on, and then takes more lines."""
        dialect, before = self._text.dialect, self._lines_taken - len(lines)
        more = chain.from_iterable(iter(lambda: self.take(1), []))
        reader = csv_reader(chain(lines, more), dialect, strict=True)
        guarded = has_guarded_cell("".join(lines))
        while (start := reader.line_num) < len(lines):
            try:
                row = next(reader)
            except csv.Error as error:
                # Text after a closing quote is harmless within one line. Across lines, rows were swallowed.
                too_long = "limit" in str(error) and reader.line_num == start + 1
                if too_long or reader.line_num > start + 1 or lines[start].count('"') % 2:
                    problem = "a cell in this row is longer than 16 million characters" if too_long else _UNCLOSED
                    raise KBError(Diagnostic(problem, Place(self._text.source.name, before + start + 1))) from None
                row = next(csv_reader([lines[start]], dialect, strict=False))
            yield list(map(_unguard, row)) if guarded or reader.line_num > len(lines) else row


def has_guarded_cell(text: str) -> bool:
    return "'" in text and _GUARDED.search(text) is not None


def spell_cells(texts: Sequence[str]) -> Sequence[str]:
    """Cells ready to be joined by a separator. What a spreadsheet would run as a formula gets an apostrophe."""
    joined = "\n".join(texts)
    if _STARTS_ODDLY.search(f"\n{joined}"):
        texts = [f"'{text}" if _LIKE_FORMULA.match(text) else text for text in texts]
    if any(mark in joined for mark in '",;|\t\r') or joined.count("\n") >= len(texts):
        texts = ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts]
    return texts


def _unguard(text: str) -> str:
    return text[1:] if _GUARDED.match(text) else text


def csv_reader(lines: Iterable[str], dialect: Dialect, *, strict: bool) -> Any:
    return csv.reader(lines, delimiter=dialect.separator, skipinitialspace=dialect.padded, strict=strict)


def _evenness(rows: list[list[str]]) -> int:
    """How many rows split into the same number of cells."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
