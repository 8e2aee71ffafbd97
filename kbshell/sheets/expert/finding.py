"""Which table of a workbook is its expert sheet."""

from dataclasses import replace
from itertools import product

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.captions import Half
from kbshell.sheets.expert.layout import Layout, layout_of
from kbshell.sheets.expert.listing import lists_in
from kbshell.sheets.expert.matrix import matrices_in
from kbshell.sheets.expert.priors import Sureness, candidates
from kbshell.sheets.expert.table import Entry, Table
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.view import View


def find_layout(searched: list[View], views: list[View], options: Options) -> Layout | None:
    """The expert sheet among the `searched` cells. Its priors and its questions' texts may be anywhere in `views`.

    None unless the table itself or the options say that it is one. Raises `KBError` where two readings remain.
    """
    tables = _tables(searched, options.layout)
    marked = [table for table in tables if _is_marked(table, views)] or (tables if options.wants_expert_sheet else [])
    if not marked:
        return None
    table = marked[0]
    for rival in tables:
        if rival is not table and (rival in marked or all(axis.keys & table.keys for axis in rival.axes)):
            same_sheet = rival.view.grid is table.view.grid
            a, b = (f"--cells {it.range}" if same_sheet else f"--sheet '{it.view.grid.sheet}'" for it in (table, rival))
            raise table.refusal(
                f"both {table.where} and {rival.where} could be the expert sheet: join them, or pass {a}, or {b}"
            )
    if table.guess and options.layout is None:
        raise table.refusal(f"the figures are not headed Py and Pn: {_advice(table)}")
    return layout_of(table, searched, views, options)


def likeness(views: list[View]) -> str | None:
    """What to tell the user of a table that could be an expert sheet, though nothing says that it is one."""
    return next((_advice(it) for it in _tables(views, None) if it.has_fractions or len(it.entries) > 4), None)


def _advice(table: Table) -> str:
    if not table.guess:
        return (
            f"if {table.where} holds an expert's probabilities, pass --layout {'list' if table.is_list else 'matrix'}"
        )
    if table.is_list:
        return (
            f"pass --layout list if {table.guess}, or --layout matrix if {table.where} sets outcomes against questions"
        )
    return f"pass --layout matrix if, in {table.where}, {table.guess}"


def _tables(views: list[View], layout: str | None) -> list[Table]:
    tables: list[Table] = []
    for view in views:
        lists = [] if layout == "matrix" else list(filter(_holds_probabilities, lists_in(view)))
        matrices = [] if layout == "list" else list(filter(_holds_probabilities, matrices_in(view)))
        # A matrix whose rows are in groups or in pairs has the shape of a list.
        plain = {cell for it in matrices if _has_priors_or_pairs(it) for cell in it.figures}
        lists = [it for it in lists if not it.guess or plain.isdisjoint(it.figures)]
        listed = {cell for it in lists for cell in it.cells}
        tables += lists + [it for it in matrices if listed.isdisjoint(it.figures)]
    return _with_pn_joined(tables)


def _holds_probabilities(table: Table) -> bool:
    if table.has_triples or len(_symbols(table)) == 2:
        return len(table.entries) > 1
    first, second = table.axes
    named = all(2 * len(axis.keys) > len(axis.lines) > 1 for axis in table.axes)
    fitting = sum(0 <= value <= table.certainty for value in table.values)
    distinct = 2 * len({entry.lines for entry in table.entries}) > len(table.entries)
    return named and distinct and 2 * fitting > len(table.values) and len(first.keys & second.keys) < 2


def _symbols(table: Table) -> set[Half | None]:
    headings = table.view.line(table.top) if table.is_list else table.cells.difference(table.figures)
    return {captions.symbol(cell.text) for cell in headings} - {None}


def _has_priors_or_pairs(table: Table) -> bool:
    has_priors = any(line.says(captions.names_priors) for axis in table.axes for line in axis.lines)
    return has_priors or (table.has_pn and not table.guess)


def _has_questions(table: Table) -> bool:
    headed = table.is_list and any(axis.heading and captions.names_questions(axis.heading.text) for axis in table.axes)
    return headed or any(axis.has_questions for axis in table.axes)


def _is_marked(table: Table, views: list[View]) -> bool:
    """Rates, shares and the results of a survey are labelled fractions too, so an expert sheet must say more."""
    symbols = _symbols(table)
    if table.has_triples or len(symbols) == 2:
        return True
    found = ((axis, priors) for axis in table.axes for priors in candidates(table, axis, views))
    titles = [table.view.grid.sheet or "", *(cell.text for cell in (*table.frame, table.title) if cell)]
    speaks_of_evidence = any(map(captions.speaks_of_evidence, titles))
    if not _has_questions(table):
        is_prior = captions.names_priors if speaks_of_evidence else captions.is_prior
        captioned = (priors for axis, priors in found if len(table.other(axis).lines) > 1 + bool(priors.line))
        return table.has_fractions and any(is_prior(cell.text) for it in captioned for cell in it.frame)
    if not table.has_fractions:
        return bool(symbols) or any(priors.sureness is Sureness.STATED for _, priors in found)
    return bool(symbols) or speaks_of_evidence or any(priors.sureness >= Sureness.LIKELY for _, priors in found)


def _with_pn_joined(tables: list[Table]) -> list[Table]:
    """With a table of Py, and one that has its labels and is captioned Pn, made one."""
    singles = [table for table in tables if not table.has_pn]
    for pn, py in product(filter(_is_captioned_pn, singles), singles):
        rows, columns = ({line.key: line for line in axis.lines} for axis in py.axes)
        figures = [(*entry.lines, entry.py) for entry in pn.entries]
        if py is not pn and all(row.key in rows and column.key in columns for row, column, _ in figures):
            entries = {entry.lines: entry for entry in py.entries}
            for row, column, cell in figures:
                lines = rows[row.key], columns[column.key]
                entries[lines] = replace(entries.get(lines, Entry(lines, None)), pn=cell)
            frame = [*py.frame, *py.captions, *pn.captions, *pn.cells.difference(pn.figures)]
            whole = replace(py, entries=list(entries.values()), frame=frame)
            return [whole, *(table for table in tables if table not in (py, pn))]
    return tables


def _is_captioned_pn(table: Table) -> bool:
    texts = [table.view.grid.sheet or "", *(cell.text for cell in (*table.captions, *table.frame))]
    return Half.PN in map(captions.symbol, texts)
