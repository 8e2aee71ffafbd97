"""The rows of an exported sheet, found by their headings, wherever the expert has moved them."""

from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

from kbshell import model as m
from kbshell.diagnostics import SheetPlace
from kbshell.sheets.cells import Grid, address, column_letters, is_empty
from kbshell.sheets.exported.format import GOES_ON, WENT_ON, text_in
from kbshell.sheets.importing.report import Report, some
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
    lines = list(lines_of(grid, report))
    wanted = set(map(fold_name, headings))
    tops = (at for at, line in enumerate(lines) if 2 * len(wanted & {fold_name(f.text) for f in line}) >= len(wanted))
    top = next(tops, None)
    columns = columns_of([] if top is None else lines[top], headings, grid, report)
    if top is None or columns is None:
        return []
    picked = [[line[column] for column in columns] for line in lines]
    for first, *others in (
        filled for record in picked[:top] if (filled := [field for field in record if field.source])
    ):
        if others:
            report.error("this row stands above the headings; move it under them, or delete it", first.place)
    found = [record for record in picked[top + 1 :] if any(field.source for field in record)]
    for record in found:
        refuse_struck(record, report)
    account_for(lines, [field for record in picked[top:] for field in record], report)
    return found


def refuse_struck(fields: Line, report: Report) -> None:
    """For a row that goes on. Without its condition a rule would always fire, and without its name it would stay."""
    for field in fields:
        if not field.source and (field.row, field.column) in field.grid.struck:
            message = "this cell is struck out but its row is not; strike out the whole row, or else empty the cell"
            report.error(message, field.place)


def account_for(lines: list[Line], read: list[Field], report: Report) -> None:
    """Names the cells of a sheet that are not read, and refuses hidden ones that are: a filter hides rows too."""
    grid = lines[0][0].grid
    hidden: dict[str, Field] = {}
    for field in (field for field in read if field.source):
        if grid.hidden:
            hidden.setdefault("this sheet", field)
        elif field.row in grid.hidden_rows:
            hidden.setdefault(f"row {field.row + 1}", field)
        elif field.column in grid.hidden_columns:
            hidden.setdefault(f"column {column_letters(field.column)}", field)
    for what, field in hidden.items():
        report.error(f"{what} is hidden; show it if it counts, or else delete it", field.place)
    positions = {(field.row, field.column) for field in read}
    unread = [
        (it.row, it.column) for line in lines for it in line if it.source and (it.row, it.column) not in positions
    ]
    for cells, what in ((unread, "no part of the base"), (sorted(grid.struck), "where text is struck out")):
        if cells:
            report.skipped(f"{some(address(*cell) for cell in cells)} of sheet '{grid.sheet}', {what}.")
    report.remarks += grid.notes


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
