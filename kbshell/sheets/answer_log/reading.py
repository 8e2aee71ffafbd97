"""A log as a table, with the rows that still wait beside it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbshell.model import Model
from kbshell.sheets.answer_log.fields import Field, Role, fields_of
from kbshell.sheets.answer_log.pending import Pending
from kbshell.sheets.answer_log.text_file import text_page
from kbshell.sheets.header import Expected
from kbshell.values import cell_text

if TYPE_CHECKING:
    from kbshell.sheets.table import Table


def read_log(path: str | Path, sheet: str | None = None, expected: Expected = ()) -> Table:
    """As `read_table`, but pending rows follow the log's own. Given the model, their cells are typed like the log's."""
    from kbshell.sheets.table import read_table

    pending = Pending(path)
    files = pending.files()
    table = read_table(files.pop(0)) if files and not pending.log.exists() else read_table(path, sheet, expected)
    for file in files:
        table = _with_rows_of(file, table, sheet, expected)
    return table


def without_replaced(table: Table) -> Table:
    """Leaves out each row that a later one corrects."""
    headings = [str(heading) for heading in table.frame.columns]
    places = fields_of(Model(), [], headings)
    roles = [Field(role) for role in (Role.WHO, Role.DATE, Role.REPLACES)]
    if not all(role in places for role in roles):
        return table
    latest, replaced = dict[tuple[str, str], int](), []
    for row, *cells in table.frame.iloc[:, [places[role] for role in roles]].itertuples():
        who, when, replaces = map(cell_text, cells)
        if replaces and (who, replaces) in latest:
            replaced.append(latest.pop((who, replaces)))
        latest[who, when] = row
    notes = [f"Left out {len(replaced):,} of the rows, which later ones replace."] if replaced else []
    return replace(table, frame=table.frame.drop(replaced), notes=[*table.notes, *notes])


def _with_rows_of(file: Path, table: Table, sheet: str | None, expected: Expected) -> Table:
    import pandas as pd

    from kbshell.sheets.table import Column, read_table

    waiting = read_table(file)
    labels = [column.label for column in table.columns]
    if sheet is not None and not set(labels) <= set(waiting.frame.columns):
        return table  # The sheet that was named is not the log.
    more = waiting.frame
    if isinstance(expected, Model):
        page = text_page(file, expected)
        rows = page.fit(page.records()).rows if table.sheet else ()
        cells = [
            ["" if row[column.position] is None else row[column.position] for column in waiting.columns] for row in rows
        ]
        more = pd.DataFrame(cells, columns=more.columns, dtype=object) if cells else more
    start = table.frame.index[-1] + 1 if len(table.frame) else 2
    frame = pd.concat([table.frame, more.set_axis(range(start, start + len(more)))])
    end = table.columns[-1].position + 1
    added = [Column(label, label, position) for position, label in enumerate(frame.columns[len(labels) :], end)]
    note = f"Read {len(more):,} more from {file.name}, where rows wait for this log."
    return replace(
        table, columns=table.columns + added, frame=frame.where(frame.notna(), ""), notes=[*table.notes, note]
    )
