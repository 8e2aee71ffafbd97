"""Where the priors are: in the outcomes' names, in a line of the table, or in a run of figures outside it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from kbshell.diagnostics import Diagnostic, KBError
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import figures_in
from kbshell.sheets.expert.table import Axis, Line, Table, captions_above
from kbshell.sheets.importing.options import NO_PRIORS, Options
from kbshell.sheets.importing.view import Cell, View, number_in, range_of, read_range
from kbshell.values.names import fold_name

_IN_NAME = re.compile(r"(.+?) ?\((?:[^\d()]{0,12}= ?)?([\d.,]+ ?%?)\)")
_REACH = 3
_ROUNDING = 0.011

ByOutcome = list[tuple[Line, Cell]]


class Sureness(IntEnum):
    RESULTS = 0
    DOUBTFUL = 1
    LIKELY = 2
    STATED = 3


class Priors(NamedTuple):
    """A figure for each outcome. `frame` is their caption and the names beside them; `line` is theirs in the table."""

    figures: ByOutcome
    sureness: Sureness
    frame: list[Cell]
    line: Line | None = None

    @property
    def cells(self) -> list[Cell]:
        return [cell for _, cell in self.figures]

    @property
    def numbers(self) -> set[tuple[Line, float | None]]:
        return {(line, cell.number) for line, cell in self.figures}

    def address(self, table: Table) -> str:
        grid = self.cells[0].grid
        return range_of(self.cells) if grid is table.view.grid else f"{grid.sheet}!{range_of(self.cells)}"


def priors_of(
    table: Table, outcomes: Axis, searched: list[View], views: list[View], options: Options
) -> tuple[Priors | None, list[Priors]]:
    """The priors, and the other figures for each outcome that cannot be a question's."""
    found = candidates(table, outcomes, views)
    if options.priors == NO_PRIORS:
        priors = None
    elif options.priors is None:
        priors = _likeliest(table, found, searched if options.cells else views, views)
    elif not (priors := next(iter(chosen(options.priors, table, outcomes, views, found)), None)):
        raise KBError(f"--priors: the numbers in {options.priors} are not one for each outcome")
    others = (it for it in found if not priors or it.cells != priors.cells)
    return priors, [it for it in others if not it.line or table.has_pn or it.sureness is Sureness.STATED]


def _likeliest(table: Table, found: list[Priors], searched: list[View], views: list[View]) -> Priors | None:
    """Outside the cells that are searched, only captioned priors count, and only if there are none inside."""
    inside = {cell.place for view in searched for cell in view.cells.values()}
    found = [it for it in found if it.sureness is not Sureness.RESULTS]
    found = [it for it in found if it.cells[0].place in inside] or [
        it for it in found if it.sureness is Sureness.STATED
    ]
    if not found:
        for caption in (cell for view in views for cell in view.cells.values() if captions.is_prior(cell.text)):
            message = f"no figures for these priors match the outcomes: pass --priors CELLS, or --priors {NO_PRIORS}"
            raise KBError(Diagnostic(message, caption.place))
        return None
    best = max(found, key=lambda priors: priors.sureness)
    where = best.address(table)
    for rival in found:
        if rival.sureness is best.sureness and rival.numbers != best.numbers:
            there = rival.address(table)
            raise table.refusal(f"the priors could be {where} or {there}: pass --priors {where}, or --priors {there}")
    if best.sureness is Sureness.DOUBTFUL:
        raise table.refusal(f"{where} could be the priors: pass --priors {where} if so, or --priors {NO_PRIORS} if not")
    return best


def candidates(table: Table, outcomes: Axis, views: list[View]) -> list[Priors]:
    turned = [*views, *(view.transposed for view in views)]
    found = [*_in_names(outcomes), *(_in_column if table.is_list else _in_lines)(table, outcomes)]
    found += [priors for view in turned for priors in _beside_names(view, table, outcomes)]
    taken = table.cells.union(*(each.cells for each in found))
    return found + [priors for view in turned for priors in _bare_runs(view, table, outcomes, taken)]


def chosen(address: str, table: Table, outcomes: Axis, views: list[View], found: list[Priors]) -> list[Priors]:
    """The priors in the cells that the user names, if they fit these outcomes."""
    sheet, span = read_range(address, "--priors")
    view = next((it for it in views if it.grid.sheet == (sheet or table.view.grid.sheet)), None)
    if view is None:
        raise KBError(f"--priors: there is no sheet '{sheet}'")
    cells = [cell for cell in dict.fromkeys(view.within(span).cells.values()) if figures_in(cell)]
    known = found + [_of_line(table, line) for line in table.other(outcomes).lines]
    if len(cells) == len(outcomes.lines) and table.cells.isdisjoint(cells):
        known.append(Priors(list(zip(outcomes.lines, cells, strict=True)), Sureness.STATED, []))
    return [each._replace(sureness=Sureness.STATED) for each in known if cells and set(each.cells) == set(cells)][:1]


def name_and_prior(label: str) -> tuple[str, float] | None:
    """The parts of a name such as `Jazz (0.1)`."""
    match = _IN_NAME.fullmatch(label)
    return (match[1], prior) if match and 0 < (prior := number_in(match[2]) or 0) < 1 else None


def _in_names(outcomes: Axis) -> Iterator[Priors]:
    labels = ((line, label) for line in outcomes.lines if (label := line.label))
    figures = [(line, replace(label, raw=parts[1])) for line, label in labels if (parts := name_and_prior(label.text))]
    if 2 * len(figures) > len(outcomes.lines):
        yield Priors(figures, Sureness.STATED, [])


def _in_column(table: Table, outcomes: Axis) -> Iterator[Priors]:
    lines = set(outcomes.lines)
    if figures := [(line, cell) for line, cell in table.priors if line in lines]:
        yield _judged(table, figures, [table.priors_heading] if table.priors_heading else [])


def _of_line(table: Table, line: Line) -> Priors:
    figures = [(entry.across(line), cell) for entry in table.along[line] for cell in entry.cells]
    return _judged(table, figures, line.labels)._replace(line=line)


def _in_lines(table: Table, outcomes: Axis) -> Iterator[Priors]:
    """Among pairs any line of single figures stands out. Among single figures, only the first or the last can."""
    questions = table.other(outcomes)
    shaped = questions.mostly(lambda line: line.shape)
    edges = questions.lines[:1] + questions.lines[-1:]
    for line in questions.lines:
        if line.is_question and not line.says(captions.names_priors):
            continue
        priors = _of_line(table, line)
        if not priors.figures or not all(entry.is_single for entry in table.along[line]):
            continue
        if priors.sureness is Sureness.STATED or table.has_pn:
            yield priors
        elif line in edges and not line.shape and 2 * len(priors.figures) > len(outcomes.lines):
            if shaped or line.apart or not line.labels or line.says(captions.mentions_probability):
                yield priors
            elif priors.sureness is Sureness.LIKELY:  # It sums to 1, as a question's figures may by chance.
                yield priors._replace(sureness=Sureness.DOUBTFUL)


def _beside_names(view: View, table: Table, outcomes: Axis) -> Iterator[Priors]:
    """The rows of figures next to a row that names the outcomes. That may be the table's own heading."""
    line_named = {fold_name(cell.text): line for line in outcomes.lines for cell in line.labels if cell.number is None}
    questions = {key for key in table.other(outcomes).keys if not captions.names_priors(key)}
    rows = list(view.rows)
    for position, row in enumerate(rows):
        names = {at: cell for at, cell in view.rows[row].items() if fold_name(cell.text) in line_named}
        names = {at: cell for at, cell in names.items() if cell not in table.cells} or names
        lines = {at: line_named[fold_name(cell.text)] for at, cell in names.items()}
        if len(set(lines.values())) < max(2, len(set(names.values()))):  # A log names them again and again.
            continue
        for side in (rows[position + 1 : position + 1 + _REACH], rows[max(0, position - 1) : position]):
            for near in side:
                figures = [(line, cell) for at, line in lines.items() if (cell := view.rows[near].get(at))]
                if any(cell in table.cells for _, cell in figures):
                    break
                caption = _caption(view, near, min(row, near), min(names), table)
                caption += [it for it in _caption(view, row, row, min(names), table) if captions.names_priors(it.text)]
                is_question = caption and fold_name(caption[0].text) in questions
                if not is_question and 2 * sum(_fits(table, cell) for _, cell in figures) > len(outcomes.lines):
                    frame = caption + [cell for cell in names.values() if cell not in table.cells]
                    yield _judged(table, figures, caption)._replace(frame=frame)


def _bare_runs(view: View, table: Table, outcomes: Axis, taken: set[Cell]) -> Iterator[Priors]:
    """As many figures in a row as there are outcomes, with no names or other figures over or under them."""
    for row, cells in view.rows.items():
        run = {cell: at for at, cell in cells.items() if cell.number is not None and cell not in taken}
        if len(run) == len(outcomes.lines) > 1 and all(_fits(table, cell) for cell in run):
            around = {cell for at in run.values() for step in (-1, 1) if (cell := view.cells.get((row + step, at)))}
            if len(around) < 2:
                caption = _caption(view, row, row, min(run.values()), table)
                yield _judged(table, list(zip(outcomes.lines, run, strict=True)), caption)


def _caption(view: View, row: int, top: int, first: int, table: Table) -> list[Cell]:
    """The words just before a run in its own row, and then those over its block."""
    before = (view.cells.get((row, at)) for at in range(first - 1, first - 1 - _REACH, -1))
    cells = (*before, *captions_above(view, top))
    return [cell for cell in cells if cell and cell.number is None and cell not in table.cells]


def _judged(table: Table, figures: ByOutcome, caption: list[Cell]) -> Priors:
    """The nearest caption that says anything decides. One such as `Table 2` says nothing."""
    sheets = {cell.grid.sheet or "" for _, cell in figures if cell.grid is not table.view.grid}
    texts = [
        text
        for text in (*(cell.text for cell in caption), *sheets)
        if not captions.placeholder(text) or captions.names_priors(text)
    ]
    for text in texts:
        if captions.names_priors(text):
            return Priors(figures, Sureness.STATED, caption)
        if captions.names_posteriors(text) or captions.names_summary(text):
            return Priors(figures, Sureness.RESULTS, caption)
    total = sum(cell.number or 0 for cell in dict(figures).values()) / table.certainty
    likely = abs(total - 1) < _ROUNDING or all(map(captions.names_probability, texts[:1]))
    return Priors(figures, Sureness.LIKELY if likely else Sureness.DOUBTFUL, caption)


def _fits(table: Table, cell: Cell) -> bool:
    return cell.number is not None and 0 <= cell.number <= table.certainty
