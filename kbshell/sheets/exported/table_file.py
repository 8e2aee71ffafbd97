"""The rows of each `table ... from "file"`, which must pass every check that rows in the base itself would."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from kbshell import model as m
from kbshell.language.writer import write_statement
from kbshell.sheets.cells import Grid, is_empty, refusal
from kbshell.sheets.exported.draft import Draft
from kbshell.sheets.exported.table_cells import Headings
from kbshell.sheets.exported.table_sheet import TableSheet, table_named_on
from kbshell.sheets.grid import read_grids
from kbshell.sheets.importing.report import Report, quoted
from kbshell.values import match_name


def with_rows(model: m.Model, paths: Mapping[str, Path]) -> m.Model:
    """`paths` has each table's file. Rows from a file have no place in the text, so they go by their table's."""
    draft, base = Draft(Report()), Headings(model)
    grids = cache(lambda path: read_grids(path, formatting=True))
    declared: tuple[m.Statement, ...] = (*model.attributes, *model.groups, *model.relations, *model.functions)
    deciding: tuple[m.Statement, ...] = (*model.facts, *model.rules, *model.hypotheses, *model.tables)
    for statement in (*declared, *deciding):
        if isinstance(statement, m.Table) and (path := paths.get(statement.name)):
            TableSheet(_sheet_of(statement.name, grids(path), path), base, draft.report, statement).add_to(draft)
        else:
            draft.start(write_statement(statement, model), statement)
    tables = (
        replace(read, rows=tuple(replace(row, place=None) for row in read.rows), source=own.source, place=own.place)
        if own.name in paths
        else own
        for own, read in zip(model.tables, draft.model().tables, strict=True)
    )
    return replace(model, tables=tuple(tables))


def _sheet_of(name: str, grids: list[Grid], path: Path) -> Grid:
    """The sheet that says that it holds this table, or is named after it, or is the only one in use."""
    used = [grid for grid in grids if not grid.hidden and not all(is_empty(cell) for row in grid.rows for cell in row)]
    titles = [grid.sheet or "" for grid in used]
    marked = [grid for grid in used if table_named_on(grid) == name]
    named = [grid for grid in used if grid.sheet and grid.sheet == match_name(name, titles)]
    if len(found := marked or named or used) != 1:
        advice = f"of its sheets {quoted(titles)}, name the right one '{name}', and keep no copy of it"
        raise refusal(path, f"the table '{name}' needs one sheet: {advice}" if used else "this file is empty")
    return found[0]
