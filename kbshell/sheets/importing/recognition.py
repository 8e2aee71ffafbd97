"""Which importer a file is for."""

from dataclasses import replace
from pathlib import Path

from kbshell import model as m
from kbshell.sheets.cells import refusal
from kbshell.sheets.decision.bands import has_bands
from kbshell.sheets.decision.finding import has_marks, tables_in
from kbshell.sheets.decision.reader import read_tables
from kbshell.sheets.decision.table import Table
from kbshell.sheets.expert.finding import find_layout, likeness
from kbshell.sheets.expert.mkb import read_mkb
from kbshell.sheets.expert.reader import read_layout
from kbshell.sheets.exported.reader import is_exported, read_exported
from kbshell.sheets.grid import read_grids
from kbshell.sheets.importing.checking import checked
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import View, read_range
from kbshell.values import match_name
from kbshell.values.names import fold_name

_EXPERT_SHEET = "expert sheet (probabilities from 0 to 1, labelled with outcomes and questions)"
_DECISION_TABLE = "decision table (a row of headings, then a rule a row)"


def import_file(path: Path, options: Options, report: Report) -> tuple[m.Model, str]:
    """The model and its text. Raises `KBError` with every bad cell."""
    if path.suffix.lower() == ".mkb":
        if options != Options():
            raise refusal(path, "a .mkb file has one reading, so it takes no options")
        return checked(read_mkb(path, report), path, {})
    grids = read_grids(path, formatting=True)
    if options == Options() and is_exported(grids):
        return checked(read_exported(grids, report), path, {})
    views = [View.of(grid) for grid in grids]
    chosen = _chosen(views, options, path)
    suspects = [] if options.wants_expert_sheet else filter(has_marks, chosen)
    found = {view: tables_in(view, options.conclusions) for view in suspects}
    marked = [view for view, tables in found.items() if any(table.is_marked for table in tables)]
    marked += [] if options.wants_expert_sheet else filter(has_bands, chosen)
    searched = [] if options.wants_decision_table else [view for view in chosen if view not in marked]
    if layout := find_layout(searched, views, options):
        model = read_layout(layout, report)
        unread = [view for view in chosen if not any(map(report.has_claimed, view.cells.values()))]
        _name_skipped(unread, "no part of the expert sheet", report)
        return checked(model, path, {})
    if not marked and (advice := likeness(searched)):
        raise refusal(path, f"nothing shows what this table is: {advice}; for a decision table, pass --layout decision")
    if options.wants_expert_sheet:
        raise refusal(path, f"found no {_EXPERT_SHEET}")
    found = {view: found.get(view) or tables_in(view, options.conclusions) for view in chosen}
    tables = _decision_tables(found, options, path, report)
    model, origins = read_tables(tables, report)
    return checked(model, path, origins)


def _chosen(views: list[View], options: Options, path: Path) -> list[View]:
    sheet, span = read_range(options.cells, "--cells") if options.cells else (None, None)
    if sheet := sheet or options.sheet:
        names = [view.grid.sheet for view in views if view.grid.sheet]
        if (name := match_name(sheet, names)) is None:
            there = f"its sheets are {quoted(names)}" if names else "this file is one table, not a workbook"
            raise refusal(path, f"there is no sheet '{sheet}'; {there}")
        views = [view for view in views if view.grid.sheet == name]
    return [view.within(span) for view in views] if span else views


def _name_skipped(views: list[View], reason: str, report: Report) -> None:
    if names := [view.grid.sheet or "" for view in views if view.cells]:
        report.skipped(f"{'sheets' if len(names) > 1 else 'sheet'} {quoted(names)}, {reason}.")


def _decision_tables(found: dict[View, list[Table]], options: Options, path: Path, report: Report) -> list[Table]:
    tables = [table for each in found.values() for table in each]
    if not tables:
        sought = _DECISION_TABLE if options.wants_decision_table else f"{_EXPERT_SHEET} and no {_DECISION_TABLE}"
        raise refusal(path, f"found no {sought}")
    _name_skipped([view for view, each in found.items() if not each], "with no table", report)
    headings = {fold_name(column.heading.text) for table in tables for column in table.outputs}
    if unknown := [name for name in options.conclusions if fold_name(name) not in headings]:
        raise refusal(path, f"--conclusion: no table has the heading {quoted(unknown)}")
    if any(table.policy for table in tables):
        for table in tables:
            if table.policy is None:
                report.skipped(f"{table.where}, which has no hit policy though other tables do.")
        tables = [table for table in tables if table.policy]
    marked = [table for table in tables if table.is_marked]
    for table in [table for table in tables if marked and not table.is_marked]:
        if reason := _why_aside(table, marked):
            report.skipped(f"{table.where}, which {reason}.")
            tables.remove(table)
    return [replace(table, policy=options.hit_policy or table.policy) for table in tables]


def _why_aside(table: Table, marked: list[Table]) -> str | None:
    """Why a plain table beside real decision tables is taken for something else."""
    concluded = {fold_name(column.heading.text) for each in marked for column in each.outputs}
    names = {fold_name(column.heading.text) for each in marked for column in each.inputs} | concluded
    if fold_name(table.outputs[0].heading.text) in concluded:
        return "looks like a list of cases"
    columns = (*table.inputs, *table.outputs)
    if len(columns) == 2 and not any(fold_name(column.heading.text) in names for column in columns):
        return "shares no heading with the decision tables"
    return None
