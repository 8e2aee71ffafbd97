"""CSV and its relatives: finding the separator, reading rows, and spelling cells so that text stays text."""

import csv
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.files import file_encoding
from kbshell.sheets.cells import refusal
from kbshell.sheets.formats import Source

Rating = tuple[int, ...]

_SEPARATORS = "\t;|,"  # On a tie the earlier wins, since it is less often part of a cell.
_SAMPLE_LINES = 300
_LONGEST_CELL = 1 << 24
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_LIKE_FORMULA = re.compile(r"(?![-+][\d.,% ]*(?:\d[eE][-+]?\d+)?\Z)'*\s*[-+=@]")
_GUARDED = re.compile(r"'+\s*[-+=@]")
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

    def rows(self) -> Iterator[list[str]]:
        """Every row as a spreadsheet counts them, with the cells as they stand in the file."""
        block: list[str] = []
        lines_before = 0
        guarded = False

        def blocks() -> Iterator[list[str]]:
            nonlocal block, lines_before, guarded
            while following := file.readlines(1 << 16):
                lines_before += len(block)
                block = following
                guarded = guarded or bool(_GUARDED.search("".join(block)))
                self.bytes_read = os.lseek(file.fileno(), 0, os.SEEK_CUR)
                yield block

        with self.source.path.open(encoding=self.dialect.encoding, errors="replace", newline="") as file:
            skipped = len(list(islice(file, self.dialect.announced)))
            reader = csv_reader(chain.from_iterable(blocks()), self.dialect, strict=True)
            ended = 0
            while True:
                try:
                    for row in reader:
                        ended = reader.line_num
                        yield list(map(_unguard, row)) if guarded else row
                    return
                except csv.Error as error:
                    # Text after a closing quote is harmless within one line. Across lines it means rows were swallowed.
                    line = block[reader.line_num - 1 - lines_before]
                    if reader.line_num != ended + 1 or line.count('"') % 2 or "limit" in str(error):
                        place = Place(self.source.name, ended + 1 + skipped)
                        problem = "a cell in this row is too long" if len(line) > _LONGEST_CELL else _UNCLOSED
                        raise KBError(Diagnostic(problem, place)) from None
                    ended += 1
                    yield list(map(_unguard, next(csv_reader([line], self.dialect, strict=False))))


_UNCLOSED = "a quote that opens in this row is not closed; a quote inside a cell is written twice"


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
