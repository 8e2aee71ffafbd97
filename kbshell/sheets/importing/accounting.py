"""Accounting for every cell. What no reader claimed is named, and stops the import if it looks like rules."""

from collections import defaultdict
from collections.abc import Callable

from kbshell.sheets.cells import Grid, address
from kbshell.sheets.importing.report import Report, quoted, some
from kbshell.sheets.importing.view import Cell, Position, View, range_of, sheet_name


def account_for(view: View, is_test: Callable[[Cell], bool], report: Report) -> None:
    """`view` is the part of a sheet that the readers were given."""
    _refuse_unseen(view.grid, [at for at, cell in view.cells.items() if report.has_read(cell)], report)
    unclaimed = View(view.grid, {at: cell for at, cell in view.cells.items() if not report.has_claimed(cell)})
    islands = list(unclaimed.islands())
    for island in islands:
        tests = [cell for row in island.rows if len(island.line(row)) > 1 for cell in island.line(row) if is_test(cell)]
        if tests:
            report.error(
                f"{range_of(island.filled)} looks like rules, but is no part of a table that can be read: "
                "give it a row of headings, or leave it out with --cells or --sheet",
                tests[0].place,
            )
    if islands and len(unclaimed.cells) == len(view.cells):
        report.skipped(f"{view.name}, which has no table of rules.")
    elif islands:
        report.skipped(f"{some(range_of(island.filled) for island in islands)} of {view.name}, no part of a table.")


def _refuse_unseen(grid: Grid, read: list[Position], report: Report) -> None:
    """A filter hides live rules and a person hides dead ones. A struck-out condition may mean anything, or no rule."""
    for row, column in read:
        if row in grid.hidden_rows or column in grid.hidden_columns:
            line = "row" if row in grid.hidden_rows else "column"
            report.error(
                f"this cell's {line} is hidden: show it if it counts, and delete it if not", grid.place(row, column)
            )
    columns = defaultdict(list)
    for row, column in read if grid.struck else ():
        columns[row].append(column)
    ends = {(span.top, span.left): span.bottom for span in grid.merged}
    for (row, column), text in grid.struck.items():
        beside = [at for each in range(row, ends.get((row, column), row) + 1) for at in columns[each]]
        if grid.cell(row, column) == "" and beside and min(beside) - 1 <= column <= max(beside) + 1:
            message = (
                f"{quoted([text])} is struck out, but not the rest of its row: strike out the row, or empty the cell"
            )
            report.error(message, grid.place(row, column))
    if grid.struck:
        report.skipped(f"struck-out text in {some(address(*at) for at in sorted(grid.struck))} of {sheet_name(grid)}.")
    report.remarks += grid.notes
