"""A log as a table, with the rows that still wait beside it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbshell.model import Model
from kbshell.sheets.answer_log.page import find_page
from kbshell.sheets.answer_log.pending import Pending
from kbshell.sheets.header import Expected

if TYPE_CHECKING:
    from kbshell.sheets.table import Table


def read_log(path: str | Path, sheet: str | None = None, expected: Expected = ()) -> Table:
    """As `read_table`, but pending rows follow the log's own. Given the model, their cells are typed like the log's."""
    import pandas as pd

    from kbshell.sheets.table import Column, read_table

    pending = Pending(path)
    if not pending.has_rows():
        return read_table(path, sheet, expected)
    waiting = read_table(pending.path)
    if not pending.log.exists():
        return waiting
    table = read_table(path, sheet, expected)
    labels = [column.label for column in table.columns]
    if sheet is not None and not set(labels) <= set(waiting.frame.columns):
        return table  # The sheet that was named is not the log.
    more = waiting.frame
    if isinstance(expected, Model):
        page = find_page(pending.path, expected, is_log=True)
        rows = page.fit(page.records()).rows if table.sheet else ()
        cells = [
            ["" if row[column.position] is None else row[column.position] for column in waiting.columns] for row in rows
        ]
        more = pd.DataFrame(cells, columns=more.columns, dtype=object) if cells else more
    start = table.frame.index[-1] + 1 if len(table.frame) else 2
    frame = pd.concat([table.frame, more.set_axis(range(start, start + len(more)))])
    end = table.columns[-1].position + 1
    added = [Column(label, label, position) for position, label in enumerate(frame.columns[len(labels) :], end)]
    note = f"Read {len(more):,} more from {pending.path.name}, where rows wait for this log."
    return replace(
        table, columns=table.columns + added, frame=frame.where(frame.notna(), ""), notes=[*table.notes, note]
    )
