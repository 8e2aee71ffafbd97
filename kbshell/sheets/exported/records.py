"""The rows of an exported sheet, found by their headings, wherever the expert has moved them."""

from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

from kbshell import model as m
from kbshell.diagnostics import SheetPlace
from kbshell.sheets.cells import Grid, is_empty
from kbshell.sheets.exported.format import GOES_ON, WENT_ON, text_in
from kbshell.sheets.importing.report import Report, quoted
from kbshell.values import BadValue, Fault, cell_text, read_value
from kbshell.values.names import fold_name
from kbshell.values.numbers import exact_number


class Field(NamedTuple):
    """One cell. `source` is its text as it stands, and empty for an empty cell."""

    raw: object
    source: str
    grid: Grid
    row: int
    column: int

    @property
    def place(self) -> SheetPlace:
        return self.grid.place(self.row, self.column)

    @property
    def text(self) -> str:
        return text_in(self.source)

    def scalar(self, kind: m.Kind, name: str) -> m.Scalar:
        """Raises `BadValue`."""
        if kind in (m.Kind.TEXT, m.Kind.CHOICE) and self.source:
            return self.text
        value = read_value(m.Attribute(name, kind), self.raw)
        if value is None or isinstance(value, frozenset):
            raise BadValue(f"{name}: this cell needs a value")
        return exact_number(self.raw) if kind is m.Kind.NUMBER else value


Line = list[Field]


def lines_of(grid: Grid, report: Report) -> Iterator[Line]:
    """The rows that hold anything, with texts that go on over several cells joined again."""
    held: Line | None = None
    for number, row in enumerate(grid.rows):
        if all(map(is_empty, row)):
            continue
        line = [Field(raw, _source(raw), grid, number, column) for column, raw in enumerate(row)]
        for field in line:
            if isinstance(field.raw, Fault):
                report.error(field.raw.reason, field.place)
        if held and any(
            a.source.endswith(GOES_ON) and b.source.startswith(WENT_ON) for a, b in zip(held, line, strict=True)
        ):
            held = [_joined(*pair) for pair in zip(held, line, strict=True)]
            continue
        if held:
            yield held
        held = line
    if held:
        yield held


def _source(raw: object) -> str:
    return normalize("NFC", cell_text(raw)).strip()


def _joined(start: Field, rest: Field) -> Field:
    if not rest.source:
        return start
    text = start.source.removesuffix(GOES_ON) + rest.source.removeprefix(WENT_ON)
    return start._replace(raw=text, source=text)


def records(grid: Grid | None, headings: tuple[str, ...], report: Report) -> list[Line]:
    """Each row's fields in the order of the headings. What stands above the headings is a note."""
    if grid is None:
        return []
    lines = lines_of(grid, report)
    wanted = set(map(fold_name, headings))
    top = next((line for line in lines if 2 * len(wanted & {fold_name(f.text) for f in line}) >= len(wanted)), [])
    columns = columns_of(top, headings, grid, report)
    if columns is None:
        return []
    if others := [field.text for field in top if field.source and field.column not in columns]:
        report.skipped(f"the columns {quoted(others)} of sheet '{grid.sheet}'.")
    picked = ([line[column] for column in columns] for line in lines)
    return [record for record in picked if any(field.source for field in record)]


def columns_of(top: Line, headings: tuple[str, ...], grid: Grid, report: Report) -> list[int] | None:
    columns: list[int] = []
    for heading in headings:
        free = [field for field in top if field.source and field.column not in columns]
        alike = [each for each in free if each.text == heading] or [
            each for each in free if fold_name(each.text) == fold_name(heading)
        ]
        if not alike:
            report.error(f"the column headed '{heading}' is missing", SheetPlace(grid.file, grid.sheet))
            return None
        columns.append(alike[0].column)
    return columns
