"""The part that each cell of an expert sheet plays. Where two readings remain, it refuses and names the option."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from kbshell.diagnostics import Diagnostic, KBError
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import counts_from_one, figures_in
from kbshell.sheets.expert.priors import Priors, Sureness, candidates, chosen, priors_of
from kbshell.sheets.expert.table import Axis, Line, Table
from kbshell.sheets.expert.wording import Wording, result_heading, wording_of
from kbshell.sheets.importing.options import NO_PRIORS, Options
from kbshell.sheets.importing.report import some
from kbshell.sheets.importing.view import Cell, View, where
from kbshell.values.names import fold_name

_ROUNDING = 0.0051
_LONGEST_GOAL = 40


@dataclass(frozen=True)
class Layout:
    """`table` holds only the outcomes and questions; `extent` is its range with the priors. `skipped` has reasons."""

    table: Table
    extent: str
    outcomes: Axis
    questions: dict[int, Line]
    priors: Priors | None
    wording: Wording | None
    goal: Cell | None
    skipped: list[tuple[list[Cell], str]]

    @property
    def cells(self) -> list[Cell]:
        """Those that are read."""
        parts = [part.cells + part.frame for part in (self.priors, self.wording) if part]
        return [*self.table.cells, *filter(None, [self.table.title]), *(cell for cells in parts for cell in cells)]


def layout_of(table: Table, searched: list[View], views: list[View], options: Options) -> Layout:
    labels = (line.label for axis in table.axes for line in axis.lines)
    if unnamed := [cell for cell in labels if cell and captions.is_py_or_pn(cell.text)]:
        raise KBError(
            Diagnostic(f"'{it.text}' needs the names of both an outcome and a question", it.place) for it in unnamed
        )
    side = table.axes.index(_picked(table, options.outcome) if options.outcome else _outcomes(table, views, options))
    margins = dict(_margins(table, table.axes[side], options))
    skipped = table.skipped + [(table.cells_of(line), reason) for line, reason in margins.items()]
    table = table.without(margins)
    extent = table.range
    lines = (line for axis in table.axes for line in axis.lines)
    stray = [line for line in lines if line.apart and not line.is_question and len(table.along[line]) == 1]
    if stray and options.cells is None:
        raise _doubt(table, stray, "stands apart from the table")

    priors, unused = priors_of(table, table.axes[side], searched, views, options)
    skipped += [(each.cells + each.frame, "not taken for the priors") for each in unused]
    table = table.without([each.line for each in (priors, *unused) if each and each.line])
    outcomes = table.axes[side]
    if not table.entries:
        raise table.refusal(f"{extent} of {table.view.name} has no questions or no outcomes")

    goal = outcomes.heading
    for view in views:
        if view.grid is not table.view.grid and (heading := result_heading(outcomes, view)):
            goal = heading
            skipped.append((list(view.cells.values()), "a log of answers"))
    if goal and (len(goal.text) > _LONGEST_GOAL or set(goal.text) & set("\\/|") or captions.names_questions(goal.text)):
        goal = None

    questions = _numbered(table, table.other(outcomes))
    wording = wording_of(questions, views, table.cells.union(*(cells for cells, _ in skipped)))
    layout = Layout(table, extent, outcomes, questions, priors, wording, goal, skipped)
    if options.cells is None:
        _refuse_loose_figures(layout)
    return layout


def _picked(table: Table, pick: str) -> Axis:
    labels = [(axis, cell) for axis in table.axes for line in axis.lines for cell in line.labels]
    named = [axis for axis, cell in labels if fold_name(cell.text) == fold_name(pick)]
    if found := named or [axis for axis, cell in labels if cell.address == pick.upper()]:
        return found[0]
    raise KBError(f"--outcome takes the name of any one outcome, or its cell; '{pick}' heads no row or column")


def _outcomes(table: Table, views: list[View], options: Options) -> Axis:
    """The signs that tell the two axes apart must all point one way."""
    signs = zip(*(_signs(table, axis, views, options) for axis in table.axes), strict=True)
    pointed = {table.axes[second] for first, second in signs if first != second}
    if len(pointed) == 1:
        return pointed.pop()
    labels = filter(None, (axis.lines[len(axis.lines) // 2].label for axis in table.axes))
    ways = ", or ".join(f"--outcome {label.address} if '{label.text}' is an outcome" for label in labels)
    raise table.refusal(
        f"{table.where} does not show which are the outcomes: {f'pass {ways}' if ways else 'name them'}"
    )


def _signs(table: Table, axis: Axis, views: list[View], options: Options) -> Iterator[bool]:
    """Each sign that this axis holds the outcomes. A matrix's corner cell is none, since it may head either side."""
    other = table.other(axis)
    yield other.has_questions
    yield axis.mostly(lambda line: line.says(captions.names_outcomes))
    yield not other.keys or counts_from_one({line.label.number for line in other.lines if line.label})
    yield _repeats(table, axis) < _repeats(table, other)
    found = candidates(table, axis, views)
    if options.priors not in (None, NO_PRIORS):
        found = chosen(options.priors, table, axis, views, found)
    yield any(each.sureness >= Sureness.LIKELY and len(each.numbers) == len(dict(each.figures)) for each in found)
    if table.is_list:
        yield bool(axis.heading and captions.names_outcomes(axis.heading.text))
        yield bool(other.heading and captions.names_questions(other.heading.text))


def _question_numbers(table: Table, line: Line) -> Counter[int]:
    return Counter(each.question for entry in table.along[line] for each in entry.figures if each.question)


def _repeats(table: Table, axis: Axis) -> int:
    """An outcome seldom names a question twice, while a question's triples share its number."""
    return sum(count - 1 for line in axis.lines for count in _question_numbers(table, line).values())


def _numbered(table: Table, axis: Axis) -> dict[int, Line]:
    """The questions by the numbers in their labels, or else by those that their triples carry, or else in order."""
    carried = {line: _question_numbers(table, line) for line in axis.lines}
    if len(axis.keys) < min(2, len(numbers := set().union(*carried.values()))):
        return {number: Line(axis.lines[0].place, []) for number in sorted(numbers)}
    lines = axis.lines
    own = {number: line for line in lines for cell in line.labels if (number := captions.number_in_label(cell.text))}
    usual = {number: line for line in lines for number, _ in carried[line].most_common(1)}
    for by_number in (own, usual):
        if len(by_number) == len(set(by_number.values())) == len(lines):
            return {number: by_number[number] for number in sorted(by_number)}
    return dict(enumerate(lines, 1))


def _margins(table: Table, outcomes: Axis, options: Options) -> Iterator[tuple[Line, str]]:
    """The lines of totals or averages, and those of a consultation that the sheet works out."""
    for axis in () if table.is_list else table.axes:
        lines = []
        for line in axis.lines:
            if line.says(captions.names_answers if axis is outcomes else captions.is_posterior):
                yield line, "part of a consultation"
            elif axis is not outcomes and line.says(captions.names_summary):
                yield line, "totals or averages"
            elif not line.says(captions.names_priors):
                lines.append(line)
        if len(lines) > 2 and not (last := lines.pop()).is_question:
            # An outcome may be named Total, and its figures may add up by chance, so it takes two signs.
            adds_up = _sums_up(table, last, lines)
            too_large = any(figure > table.certainty for figure in _figures(table, last).values())
            has_one_figure = len(table.along[last]) == len(_figures(table, last)) == 1  # The sum of the priors.
            if adds_up + too_large > 1 or (
                last.says(captions.names_summary) and (adds_up or too_large or has_one_figure)
            ):
                yield last, "totals or averages"
            elif adds_up and options.cells is None:
                raise _doubt(table, [last], "holds the sums or the averages of the other figures")


def _figures(table: Table, line: Line) -> dict[Line, float]:
    return {it.across(line): it.py.number for it in table.along[line] if it.py and it.py.number is not None}


def _sums_up(table: Table, last: Line, lines: list[Line]) -> bool:
    figures, parts = _figures(table, last), [_figures(table, line) for line in lines]
    terms = {crossing: [part[crossing] for part in parts if crossing in part] or [0] for crossing in figures}
    return len(figures) > 1 and any(
        all(abs(figures[at] - summary(terms[at])) <= _ROUNDING * table.certainty for at in figures)
        for summary in (sum, fmean)
    )


def _refuse_loose_figures(layout: Layout) -> None:
    """One figure on its own may be a note. More may be a part of the table that was not understood."""
    table = layout.table
    known = {cell.place for cell in layout.cells}.union(cell.place for cells, _ in layout.skipped for cell in cells)
    left = [cell for cell in dict.fromkeys(table.view.cells.values()) if cell.place not in known]
    loose = [it.address for it in left for each in figures_in(it) for value in each.values if value <= table.certainty]
    if len(loose) > 1:
        raise table.refusal(
            f"the figures in {some(dict.fromkeys(loose))} lie outside the expert sheet in {layout.extent} of "
            f"{table.view.name}: join them to it, or pass --cells {layout.extent} to leave them out"
        )


def _doubt(table: Table, lines: list[Line], what: str) -> KBError:
    cells = [cell for line in lines for cell in table.cells_of(line)]
    rest = table.without(lines).range
    return table.refusal(
        f"{where(cells)} {what}: pass --cells {table.range} to read it, or "
        + ("delete it" if rest == table.range else f"--cells {rest} to leave it out")
    )
