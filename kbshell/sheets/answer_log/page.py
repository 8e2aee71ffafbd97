"""The sheet that holds a log: finding it, and fitting new rows to its columns and its words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kbshell.dependencies import goals_of
from kbshell.model import Kind, Model
from kbshell.sheets.answer_log.fields import Field, Record, Role, fields_of, heading_for, typed
from kbshell.sheets.cells import Cell, Grid, is_empty, refusal
from kbshell.sheets.grid import read_grids
from kbshell.sheets.header import find_header
from kbshell.values import BadValue, cell_text, read_values
from kbshell.values.choices import YES_NO
from kbshell.values.names import fold, heading_matcher

_ROWS_SAMPLED = 50


class Addition(NamedTuple):
    """New headings, which start at `Page.width`, and new rows, which span the old columns and the new."""

    headings: list[str]
    rows: list[list[object]]


@dataclass
class Page:
    """`rows` are the cells under the headings, down to the last that is used. A new log has no headings."""

    model: Model
    sheet: str | None = None
    header_row: int = 0
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()

    @property
    def width(self) -> int:
        return len(self.headings)

    @property
    def next_row(self) -> int:
        return self.header_row + 1 + len(self.rows)

    @cached_property
    def columns(self) -> dict[Field, int]:
        return fields_of(self.model, goals_of(self.model), self.headings)

    def records(self) -> list[Record]:
        """The rows of a text file."""
        in_order = sorted(self.columns.items(), key=lambda pair: pair[1])
        return [
            {field: typed(field, self.model, cell_text(row[column])) for field, column in in_order}
            for row in self.rows
            if not all(map(is_empty, row))
        ]

    def fit(self, records: Sequence[Record]) -> Addition:
        records = [self._with_surname(record) for record in records]
        new = list(dict.fromkeys(f for record in records for f, value in record.items() if self._needs(f, value)))
        columns = self.columns | {field: column for column, field in enumerate(new, self.width)}
        truths = self._truths()
        rows: list[list[object]] = [[None] * (self.width + len(new)) for _ in records]
        for row, record in zip(rows, records, strict=True):
            for field, value in record.items():
                if field in columns:
                    row[columns[field]] = truths[not value] if isinstance(value, bool) else value
        return Addition([heading_for(field, self.model) for field in new], rows)

    def answer_columns(self) -> Iterator[tuple[str, list[Cell]]]:
        """Each input that has a column, with its latest cells."""
        for field, column in self.columns.items():
            if field.role is Role.ANSWER:
                yield field.name, [row[column] for row in self.rows[-_ROWS_SAMPLED:] if not is_empty(row[column])]

    def _needs(self, field: Field, value: object) -> bool:
        """Whether the field calls for a new column. A log that has its own column for a result is content with it."""
        if field in self.columns:
            return False
        if field.role in (Role.PROBABILITY, Role.RESULT_CERTAINTY):
            result = self.columns.get(Field(Role.RESULT, field.name))
            return result is None or (field.role is Role.RESULT_CERTAINTY and value is not None)
        return value is not None or field.role in (Role.ANSWER, Role.RESULT) or not self.headings

    def _with_surname(self, record: Record) -> Record:
        who, surname = Field(Role.WHO), Field(Role.SURNAME)
        if surname not in self.columns or surname in record or not record.get(who):
            return record
        if who not in self.columns:
            return record | {who: None, surname: record[who]}
        first, _, last = str(record[who]).rpartition(" ")
        return record | {who: first, surname: last} if first else record

    def _truths(self) -> tuple[object, object]:
        """The log's own words for yes and no."""
        for name, cells in self.answer_columns():
            for cell in cells if self.model.attribute[name].kind is Kind.BOOLEAN else ():
                if isinstance(cell, int):
                    return type(cell)(1), type(cell)(0)
                text = cell_text(cell).strip()
                for yes, no in YES_NO:
                    if fold(text) in (yes, no):
                        case = str.upper if text.isupper() else str.title if text.istitle() else str
                        return case(yes), case(no)
        return YES_NO[0]


def find_page(path: Path, model: Model, *, is_log: bool = False) -> Page:
    """The log in the file; a new page where the file or the sheet is yet to be made. `is_log` spares the proof."""
    if not path.exists() or not path.stat().st_size:
        return Page(model)
    grids = read_grids(path)
    pages = [page for grid in grids if (page := _page_in(grid, model))]
    logs = [page for page in pages if is_log or _is_log(page)]
    if pages and not logs and pages[0].sheet is None:
        raise refusal(path, "this table is not a log of this base's answers; choose another file")
    return max(logs, key=lambda page: len(list(page.answer_columns())), default=Page(model))


def _page_in(grid: Grid, model: Model) -> Page | None:
    cells = grid.filled(across=False)
    header = find_header(cells, heading_matcher(model))
    if header is None:
        return None
    rows = cells[header.row :]
    while all(map(is_empty, rows[-1])):
        rows.pop()
    width = next(end for end in range(grid.width, 0, -1) if not all(is_empty(row[end - 1]) for row in rows))
    return Page(model, grid.sheet, header.row, [cell_text(cell) for cell in rows[0][:width]], rows[1:])


def _is_log(page: Page) -> bool:
    """An expert sheet or a decision table may have the same headings, but its cells are not answers."""
    roles = {field.role for field in page.columns}
    answers = dict(page.answer_columns())
    values = [
        value
        for name, cells in answers.items()
        for value in read_values(replace(page.model.attribute[name], low=None, high=None), cells)
    ]
    answered = sum(isinstance(value, BadValue) for value in values) * 4 <= len(values)
    if Role.DATE in roles and (answers or Role.RESULT in roles or (Role.WHO in roles and not page.rows)):
        return True
    return answered and bool(answers) and (Role.WHO in roles or len(answers) * 2 > len(page.model.inputs))
