"""Statements put together from cells, each line knowing its cell, so that the parser's errors name cells."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Protocol

from kbshell import model as m
from kbshell.diagnostics import Place, SheetPlace
from kbshell.language.analysis import analyse
from kbshell.language.tokens import quote
from kbshell.language.writer import write_name, write_value
from kbshell.sheets.exported.records import Field
from kbshell.sheets.importing.report import Report

_ON_LINE = re.compile(r"(?:(?<=declared )|(?<=with '=' )|(?<=added to ))on line (\d+)(?=$|;)")
_CURLY_QUOTES = str.maketrans("“”„«»", '"""""')


class Origin(Protocol):
    @property
    def place(self) -> Place | SheetPlace | None: ...


class Draft:
    def __init__(self, report: Report) -> None:
        self.report = report
        self._lines: list[str] = []
        self._origins: list[tuple[Sequence[str], Sequence[Origin]]] = []

    def start(self, text: str, origin: Origin) -> None:
        for line in text.split("\n"):
            self._lines.append(line)
            self._origins.append(((), (origin,)))

    def row(self, cells: Sequence[str], fields: Sequence[Field]) -> None:
        """A line of a table."""
        self._lines.append(f" | {' | '.join(cells)} |")
        self._origins.append((cells, fields))

    def add(self, text: str, field: Field) -> None:
        """Every line is indented, so nothing in a cell can start a statement of its own."""
        for line in re.split(r"\r\n?|\n", text):
            self.start(f" {line}", field)

    def name(self, field: Field) -> str:
        if not field.source:
            self.report.error("this cell needs a name", field.place)
        return write_name(field.text)

    def code(self, keyword: str, field: Field, text: str | None = None) -> None:
        """A cell that is written in the language. It may repeat its keyword, and have had its quotes curled."""
        text = (field.source if text is None else text).removeprefix(f"{keyword} " if keyword.isalpha() else "")
        if text.strip():
            straight = text if '"' in text or "`" in text else text.translate(_CURLY_QUOTES)
            self.add(f"{keyword} {straight}", field)

    def words(self, keyword: str, field: Field) -> None:
        if field.source:
            self.add(f"{keyword} {quote(field.text)}", field)

    def value(self, keyword: str, field: Field, kind: m.Kind, name: str) -> None:
        if kind is m.Kind.MANY:
            self.code(keyword, field, field.source if field.source[:1] in "(" else f"({field.source})")
        elif field.source:
            with self.report.reading(field):
                value = field.scalar(kind, name)
                spelt = value if isinstance(value, str) else write_value(value)
                # In quotes, a word cannot be mistaken for an attribute of that name.
                self.add(f"{keyword} {quote(spelt) if isinstance(value, str | bool) else spelt}", field)

    def model(self) -> m.Model:
        """Raises `KBError` with the report's errors and the parser's. A cell is blamed once."""
        analysis = analyse("\n".join(self._lines), "<workbook>")
        blamed = {error.place for error in self.report.errors}
        for error in analysis.errors:
            place = self._origin(error.place.line, error.place.column) if isinstance(error.place, Place) else None
            if place not in blamed:
                self.report.error(_ON_LINE.sub(self._at_cell, error.message), place)
        self.report.stop_if_errors()
        return analysis.checked_model()

    def _at_cell(self, line: re.Match[str]) -> str:
        place = self._origin(int(line[1]))
        return f"at {place}"

    def _origin(self, line: int, column: int = 0) -> Place | SheetPlace | None:
        cells, origins = self._origins[min(line, len(self._origins)) - 1]
        starts = list(accumulate((len(cell) + len(" | ") for cell in cells[:-1]), initial=len(" | ")))
        return origins[max(0, bisect_right(starts, column) - 1)].place
