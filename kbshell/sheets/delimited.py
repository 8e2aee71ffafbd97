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
from kbshell.values.cells import quoted

Rating = tuple[int, ...]

LONGEST_ROW = 4 * 1000**2
MOST_COLUMNS = 100_000

FENCE = "```"

_SEPARATORS = "\t;|,"  # On a tie the earlier wins, since it is less often part of a cell.
_SAMPLE_LINES = 300
_WORDS_TO_BE_SURE = 15
_STRETCH = 1 << 16
_TOO_LONG = f"this row is longer than the limit of {LONGEST_ROW // 1000**2} MB"
_UNCLOSED = "a quote that opens in this row is not closed; a quote inside a cell is written twice"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_LIKE_FORMULA = re.compile(r"(?![-+][\d.,% ]*(?:\d[eE][-+]?\d+)?\Z)'*\s*[-+=@]")
_GUARDED = re.compile(r"''*\s*[-+=@]")
_STARTS_ODDLY = re.compile(r"\n(?:['=@+]|-[^\d]|-[\d.]++[^\n]|[^\S\n])")
_RULED = re.compile(r":?-{3,}:?|:-+:?|-+:|={3,}")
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
        csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))
        _check_line_lengths(source)
        self.source = source
        self.bytes_read = 0
        encoding = file_encoding(source.path)
        with source.path.open(encoding=encoding, errors="replace", newline="") as file:
            sample = file.readlines(LONGEST_ROW // 4)[:_SAMPLE_LINES] or [""]
        self.line_length = sorted(map(len, sample))[len(sample) // 2]
        if any("\0" in line for line in sample):
            raise refusal(source.name, "this is not a table: it is neither text nor a workbook")
        announced = _SEP_LINE.fullmatch(sample[0])

        def dialect_for(separator: str) -> Dialect:
            padded = re.compile(rf'(?:"[^"]*"|[^"])*?{re.escape(separator)} +"')
            return Dialect(separator, encoding, bool(announced), any(' "' in s and padded.match(s) for s in sample))

        def promise(dialect: Dialect) -> Rating:
            rows: list[list[str]] = []
            with suppress(csv.Error):
                rows.extend(
                    row[:MOST_COLUMNS] for row in csv_reader(sample[dialect.announced :], dialect, strict=False)
                )
            return *rate(rows), _evenness(rows)

        self.dialect = max(map(dialect_for, announced[1] if announced else _SEPARATORS), key=promise)

    @contextmanager
    def open(self) -> Iterator["Cursor"]:
        with self.source.path.open(encoding=self.dialect.encoding, errors="replace", newline="") as file:
            cursor = Cursor(self, file)
            if self.dialect.announced:
                cursor.take()
            yield cursor

    def rows(self) -> Iterator[list[str]]:
        """Every row as a spreadsheet counts them, with the cells as they stand in the file."""
        with self.open() as cursor:
            while lines := cursor.take(_STRETCH):
                yield from cursor.rows_in(lines)


class Cursor:
    """A position in a text table, which moves by whole lines."""

    def __init__(self, text: Delimited, file: TextIO) -> None:
        self._text = text
        self._file = file
        self._lines_taken = self._run_on = 0

    def take(self, length: int = 0) -> list[str]:
        """Lines that hold about so many characters, or else one line."""
        lines = self._file.readlines(length) if length else list(islice(self._file, 1))
        self._lines_taken += len(lines)
        self._text.bytes_read = os.lseek(self._file.fileno(), 0, os.SEEK_CUR)
        return lines

    def skip(self, rows: int) -> None:
        for _ in range(rows):
            list(self.rows_in(self.take()))

    def rows_in(self, lines: list[str]) -> Iterator[list[str]]:
        """The rows that start in the lines just taken. The last may run on, and then takes more lines."""
        dialect, before = self._text.dialect, self._lines_taken - len(lines)
        reader = csv_reader(chain(lines, self._running_on()), dialect, strict=True)
        guarded = has_guarded_cell("".join(lines))
        while (start := reader.line_num) < len(lines):
            try:
                row = next(reader)
            except csv.Error:
                # Text after a closing quote is harmless within one line. Across lines, rows were swallowed.
                if reader.line_num > start + 1 or lines[start].count('"') % 2:
                    problem = f"{_TOO_LONG}, or {_UNCLOSED}" if self._run_on > LONGEST_ROW else _UNCLOSED
                    raise _refusal(self._text.source, before + start + 1, problem) from None
                row = next(csv_reader([lines[start]], dialect, strict=False))
            if len(row) > MOST_COLUMNS:
                raise _refusal(self._text.source, before + start + 1, f"this row has more than {MOST_COLUMNS:,} cells")
            yield list(map(_unguard, row)) if guarded or reader.line_num > len(lines) else row

    def _running_on(self) -> Iterator[str]:
        self._run_on = 0
        while self._run_on <= LONGEST_ROW and (lines := self.take()):
            self._run_on += len(lines[0])
            yield lines[0]


def _check_line_lengths(source: Source) -> None:
    """Looks at the bytes, since to read a line as text is to hold all of it."""
    with source.path.open("rb") as file:
        unended = 0
        while block := file.read(_STRETCH):
            end = max(block.rfind(b"\n"), block.rfind(b"\r"))
            unended = unended + len(block) if end < 0 else len(block) - end - 1
            if unended > LONGEST_ROW:
                blocks = file.tell() // _STRETCH
                file.seek(0)
                raise _refusal(source, 1 + sum(file.read(_STRETCH).count(b"\n") for _ in range(blocks)), _TOO_LONG)


def _refusal(source: Source, line: int, problem: str) -> KBError:
    return KBError(Diagnostic(problem, Place(source.name, line)))


def is_ruled_line(row: Sequence[object]) -> bool:
    """Whether the row is only drawn, as the line under Markdown's headings is."""
    texts = [text for cell in row if (text := str(cell).strip())]
    return bool(texts) and all(map(_RULED.fullmatch, texts))


def doubt_of_code_page(encoding: str, cells: Iterable[str], is_known: Callable[[str], bool] | None = None) -> list[str]:
    """A few words may fit several code pages. One word that was expected proves the guess."""
    if encoding.lower().startswith("utf"):
        return []
    words = [cell for cell in dict.fromkeys(cells) if not cell.isascii()]
    if len(words) >= _WORDS_TO_BE_SURE or (is_known and any(map(is_known, words))):
        return []
    example = f", which gives {quoted(words[0])}" if words else ""
    return [f"Took the code page for {encoding}{example}. If that is wrong, save the file as UTF-8."]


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
