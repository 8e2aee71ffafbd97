"""Which importer a file is for, and which of its tables are read."""

from dataclasses import replace
from pathlib import Path

from kbshell import model as m
from kbshell.diagnostics import KBError
from kbshell.sheets.cells import refusal
from kbshell.sheets.decision import cases
from kbshell.sheets.decision.dialects import as_pydmnrules
from kbshell.sheets.decision.entries import is_test
from kbshell.sheets.decision.finding import tables_in
from kbshell.sheets.decision.layout import Aside, Layout, Sign
from kbshell.sheets.decision.reader import read_tables
from kbshell.sheets.expert.finding import find_layout, likeness
from kbshell.sheets.expert.mkb import read_mkb
from kbshell.sheets.expert.reader import read_layout
from kbshell.sheets.exported.reader import is_exported, read_exported
from kbshell.sheets.grid import read_grids
from kbshell.sheets.importing.accounting import account_for
from kbshell.sheets.importing.checking import Origins, checked
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import View, read_range, where
from kbshell.values import match_name
from kbshell.values.names import fold_name

_EXPERT_SHEET = "expert sheet (probabilities from 0 to 1, labelled with outcomes and questions)"
_IF_RULES = "if each of its rows is a rule, pass --layout decision"
_DECISION_TABLE = "decision table (a row of headings, then a rule a row)"


def import_file(path: Path, options: Options, report: Report) -> tuple[m.Model, str]:
    """The model and its text. Raises `KBError` with the bad cells."""
    if path.suffix.lower() == ".mkb":
        if options != Options():
            raise refusal(path, "a .mkb file has one reading, so it takes no options")
        return checked(read_mkb(path, report), path, {})
    grids = read_grids(path, formatting=True)
    if options == Options() and is_exported(grids):
        return checked(read_exported(grids, report), path, {})
    views = [View.of(grid) for grid in grids]
    chosen = _chosen(views, options, path, report)
    _refuse_other_formats(chosen, path)
    found = {view: [] if options.wants_expert_sheet else list(tables_in(view, options)) for view in chosen}
    ruled = [view for view in chosen if any(isinstance(it, Aside) or it.sign for it in found[view])]
    for view in chosen if ruled else ():
        if view not in ruled and view.cells and cases.SHEET.fullmatch(view.grid.sheet or ""):
            found[view] = [cases.on_sheet(view)]
    tables = [table for each in found.values() for table in each]
    marked = [view for view in chosen if any(isinstance(it, Aside) or it.sign is Sign.MARKS for it in found[view])]
    searched = [] if options.wants_decision_table else [view for view in chosen if view not in marked]
    origins: Origins = {}
    if layout := find_layout(searched, [view for view in views if not view.grid.hidden or view in chosen], options):
        model = read_layout(layout, report)
        for table in (it for view in marked for it in found[view] if isinstance(it, Layout) and it.sign):
            message = f"a decision table in {table.where}, and an expert sheet too: pass --sheet to read one of them"
            report.error(f"this workbook has {message}", table.frame[0].place)
    elif options.wants_expert_sheet:
        raise refusal(path, f"found no {_EXPERT_SHEET}")
    elif rules := _tables_of_rules(tables, options, path, report):
        asides = [table for table in tables if isinstance(table, Aside)]
        model, origins = read_tables(list(as_pydmnrules(rules, asides)), asides, report)
    else:
        raise _no_rules(path, views, tables, likeness(searched))
    for view in chosen:
        account_for(view, is_test, report)
    report.stop_if_errors()
    return checked(model, path, origins)


def _chosen(views: list[View], options: Options, path: Path, report: Report) -> list[View]:
    sheet, span = read_range(options.cells, "--cells") if options.cells else (None, None)
    if sheet := sheet or options.sheet:
        names = [view.grid.sheet for view in views if view.grid.sheet]
        if (name := match_name(sheet, names)) is None:
            there = f"its sheets are {quoted(names)}" if names else "this file is one table, not a workbook"
            raise refusal(path, f"there is no sheet '{sheet}'; {there}")
    chosen = [view for view in views if (view.grid.sheet == name if sheet else not view.grid.hidden)]
    for view in views:
        if view.cells and view not in chosen:
            report.skipped(
                f"{view.name}, which {'was not asked for' if sheet else 'is hidden. To read it, unhide it'}."
            )
    if span:
        report.skipped(f"all that lies outside {span}.")
    return [view.within(span) for view in chosen] if span else chosen


def _refuse_other_formats(views: list[View], path: Path) -> None:
    """Any text can be cut into rows and cells."""
    for view in views:
        if view.grid.sheet is None and (
            start := "".join(cell.text for row in list(view.rows)[:2] for cell in view.line(row))
        ):
            if start.startswith(('{"', "{ ", "[{", "[ {", "[[", '["')) or path.suffix.lower() in (".json", ".jsonl"):
                raise refusal(
                    path,
                    "this looks like JSON, not a table; for examples, save them as CSV and use kbshell learn",
                )
            if (start.startswith("<") and start[1:2] in "?!") or path.suffix.lower() in (".xml", ".dmn", ".html"):
                raise refusal(path, "this looks like XML or HTML, not a table; import reads workbooks, CSV and .mkb")


def _tables_of_rules(found: list[Layout | Aside], options: Options, path: Path, report: Report) -> list[Layout]:
    """Those that show it, and those that go on from their conclusions. If none shows it, the options may say so."""
    tables = [table for table in found if isinstance(table, Layout)]
    headings = {fold_name(column.name) for table in tables for column in table.conclusions}
    if unknown := [name for name in options.conclusions if fold_name(name) not in headings]:
        raise refusal(path, f"--conclusion: no table has the heading {quoted(unknown)}")
    rules = [table for table in tables if table.sign] or (tables if options.wants_decision_table else [])
    for table in tables:
        known = {fold_name(column.name): column in each.conclusions for each in rules for column in each.columns}
        shared = [column for column in table.columns if fold_name(column.name) in known]
        is_named = any(fold_name(column.name) in map(fold_name, options.conclusions) for column in table.conclusions)
        goes_on = shared and all(column in table.inputs and known[fold_name(column.name)] for column in shared)
        if table not in rules and (is_named or goes_on):
            rules.append(table)
        elif table not in rules:
            report.skip([*table.frame, *table.cells], "a table with no sign of being rules, such as a hit policy")
            report.recognise(table.preamble)
    return [replace(table, policy=options.hit_policy or table.policy) for table in tables if table in rules]


def _no_rules(path: Path, views: list[View], found: list[Layout | Aside], advice: str | None) -> KBError:
    if advice:
        return refusal(path, f"this looks like data: to learn rules from it, use kbshell learn; {advice}; {_IF_RULES}")
    if hidden := [view.grid.sheet or "" for view in views if view.grid.hidden and view.cells]:
        return refusal(path, f"found no rules outside the hidden sheets, {quoted(hidden)}; to read one, pass --sheet")
    for table in found:
        if isinstance(table, Aside):
            return refusal(
                path, f"found no rules: {where(table.cells)} is {table.reason}; for examples, use kbshell learn"
            )
        return refusal(
            path,
            f"{table.where} looks like data, with no hit policy, captions or comparisons: to learn rules from it, use "
            f"kbshell learn; {_IF_RULES}",
        )
    return refusal(path, f"found no {_EXPERT_SHEET} and no {_DECISION_TABLE}; for examples, use kbshell learn")
