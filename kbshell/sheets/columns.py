"""A table's columns as the values of attributes."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, suggestion
from kbshell.engine.relations.given import check_merging
from kbshell.model import Attribute, Kind, Model, Relation, Row
from kbshell.sheets.cells import refusal
from kbshell.sheets.table import MOST_REPORTED, Table, TableReader, read_table
from kbshell.values import BadValue, Spelling, read_values
from kbshell.values.cells import LONGEST_EXACT
from kbshell.values.distinct import as_moments, distinct_cells, moments_of
from kbshell.values.names import name_matcher


class Values(NamedTuple):
    """A column: a code for each row, then for each code the cell and what it reads as. The code -1 is unknown."""

    codes: Any
    cells: list[Any]
    values: list[Any]

    def bad_rows(self) -> Iterable[tuple[int, int]]:
        """The position and the code of each row whose cell is not allowed."""
        if BadValue not in set(map(type, self.values)):
            return ()
        rows = np.flatnonzero(np.array([isinstance(value, BadValue) for value in self.values])[self.codes])
        return zip(rows.tolist(), self.codes[rows].tolist(), strict=True)

    def for_engine(self, attribute: Attribute, index: Any, if_bad: float | None = None) -> Any:
        """In the form that the engine reads quickest."""
        values = [if_bad if type(value) is BadValue else value for value in self.values]
        if attribute.kind.numeric:
            numbers = np.array(values, dtype=np.float64)
            if not (np.abs(numbers) >= LONGEST_EXACT).any():
                return numbers[self.codes]
            return pd.Series(np.fromiter(values, object, len(values))[self.codes], index, object)
        if attribute.kind is Kind.DATETIME:
            return as_moments(values)[self.codes]
        merged, categories = pd.factorize(np.fromiter(values, object, len(values)))
        return pd.Categorical.from_codes(merged[self.codes], pd.Index(categories, dtype=object), validate=False)


def values_of(attribute: Attribute, column: "pd.Series[Any]", decimal_mark: str) -> Values:
    """Of a column that is whole."""
    codes, cells = distinct_cells(column)
    return Values(codes, cells, read_values(attribute, cells, table_mark=decimal_mark))


class ColumnReader:
    """Reads the chunks of one table so that `1,234` and `03/04/2020` mean the same in all of them."""

    def __init__(self, reader: TableReader, attributes: dict[str, Attribute]) -> None:
        self._reader = reader
        self._attributes = attributes
        self._spellings: dict[str, Spelling] | None = None

    def read(self, chunk: Table) -> dict[str, Values]:
        """The values of each column that has an attribute, by label."""
        columns = {}
        for label, attribute in self._attributes.items():
            if attribute.kind is Kind.DATETIME and (moments := moments_of(chunk.frame[label])) is not None:
                values = [*moments.tolist(), None]
                columns[label] = Values(np.arange(len(moments)), values, values)
                continue
            codes, cells = distinct_cells(chunk.frame[label])
            columns[label] = Values(codes, cells, read_values(attribute, cells, self._spelling(label, cells)))
        return columns

    def _spelling(self, label: str, cells: list[Any]) -> Spelling:
        """Only a chunk that cannot speak for itself costs a pass over the whole table."""
        if self._spellings is None:
            spelling = Spelling.of(self._attributes[label], table_mark=self._reader.decimal_mark)
            if not spelling.matters_to(cells):
                return spelling
            spelling.observe(cells)
            if spelling.is_enough_for(cells):
                return spelling
            self._spellings = self._survey()
        return self._spellings[label]

    def _survey(self) -> dict[str, Spelling]:
        spellings = {
            label: Spelling.of(attribute, table_mark=self._reader.decimal_mark)
            for label, attribute in self._attributes.items()
        }
        for chunk in self._reader.chunks():
            for label, spelling in spellings.items():
                spelling.observe(distinct_cells(chunk.frame[label])[1])
        return spellings


def read_relation(path: str | Path, relation: Relation, model: Model) -> tuple[Row, ...]:
    """The facts in a table, whose headings name the relation's columns. Every cell must hold a value."""
    attributes = tuple(Attribute(column.name, column.kind) for column in relation.columns)
    table = read_table(path, expected=Model(attributes=attributes))
    labels = [column.label for column in table.columns]
    match = name_matcher(labels)
    mistakes = [
        Diagnostic(f"this row holds {what} no fact; delete it", SheetPlace(table.file, table.sheet, f"row {row}"))
        for what, rows in (("totals, which are", table.totals), ("a caption or a note, which is", table.asides))
        for row in rows
    ]
    columns = []
    for column in attributes:
        label = match(column.name)
        if label is None:
            message = f"no column is headed '{column.name}', which {relation.name} needs"
            mistakes.append(Diagnostic(message + suggestion(column.name, labels), SheetPlace(table.file, table.sheet)))
            continue
        codes, cells, read = values_of(column, table.frame[label], table.decimal_mark)
        empty = BadValue(f"{column.name}: a fact cannot have an unknown cell")
        values = [empty if value is None else value for value in read]
        for row, code in islice(Values(codes, cells, values).bad_rows(), MOST_REPORTED):
            mistakes.append(Diagnostic(str(values[code]), table.place(table.frame.index[row], label)))
        columns.append(np.fromiter(values, object, len(values))[codes].tolist())
    if mistakes:
        raise KBError(mistakes)
    rows = tuple(zip(*columns, strict=True))
    try:
        if len(labels) > len(columns):
            check_merging(model, relation, rows, lambda at: table.frame.iloc[at].to_dict(), table.frame.index)
    except KBError as error:
        raise refusal(table.file, str(error), table.sheet) from None
    return rows
