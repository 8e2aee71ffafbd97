"""The table that holds a log: knowing it, and fitting new rows to its columns and its words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from kbshell.dependencies import goals_of
from kbshell.model import Attribute, Kind, Model
from kbshell.sheets.answer_log.fields import Field, Record, Role, attribute_of, fields_of, heading_for, typed
from kbshell.sheets.cells import Cell, is_empty
from kbshell.values import BadValue, cell_text, read_values
from kbshell.values.choices import YES_NO
from kbshell.values.languages import base_language
from kbshell.values.names import fold
from kbshell.values.showing import YES
from kbshell.words import say

ROWS_SAMPLED = 50


class Addition(NamedTuple):
    """New headings, which start at `Page.width`, and new rows, which span the old columns and the new."""

    headings: list[str]
    rows: list[list[object]]
    attributes: dict[int, Attribute]


@dataclass
class Page:
    """`rows` are all the records of a text file, or the latest of a workbook. A new log has no headings."""

    model: Model
    header_row: int = 0
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()

    @property
    def width(self) -> int:
        return len(self.headings)

    @cached_property
    def columns(self) -> dict[Field, int]:
        return fields_of(self.model, goals_of(self.model), self.headings)

    @cached_property
    def _language(self) -> str:
        """That of the base, but a log that was started in English goes on so."""
        return "en" if "date" in self.headings else base_language(self.model)

    def records(self) -> list[Record]:
        """The rows of a text file."""
        in_order = sorted(self.columns.items(), key=lambda pair: pair[1])
        return [
            {field: typed(field, self.model, cell_text(row[column])) for field, column in in_order} for row in self.rows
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
        attributes = {column: it for field, column in columns.items() if (it := attribute_of(field, self.model))}
        return Addition([heading_for(field, self.model, self._language) for field in new], rows, attributes)

    def answer_columns(self) -> Iterator[tuple[str, list[Cell]]]:
        """Each input that has a column, with its latest cells."""
        for field, column in self.columns.items():
            if field.role is Role.ANSWER:
                yield field.name, [row[column] for row in self.rows[-ROWS_SAMPLED:] if not is_empty(row[column])]

    def is_log(self) -> bool:
        """An expert sheet or a decision table may have the same headings, but its cells are not answers."""
        roles = {field.role for field in self.columns}
        answers = dict(self.answer_columns())
        if Role.DATE in roles and (answers or Role.RESULT in roles or (Role.WHO in roles and not self.rows)):
            return True
        values = [
            value
            for name, cells in answers.items()
            for value in read_values(replace(self.model.attribute[name], low=None, high=None), cells)
        ]
        answered = sum(isinstance(value, BadValue) for value in values) * 4 <= len(values)
        return answered and bool(answers) and (Role.WHO in roles or len(answers) * 2 > len(self.model.inputs))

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
        return next((pair for pair in YES_NO if pair[0] == say(YES, self._language)), YES_NO[0])
