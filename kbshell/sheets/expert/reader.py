"""From the matrix that was found to a model, with a report of how it was read."""

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.sheets.expert import captions, margins
from kbshell.sheets.expert.elsewhere import key_of, result_heading, wording_of
from kbshell.sheets.expert.expertise import Expertise, Outcome, Question
from kbshell.sheets.expert.matrix import Axis, Entry, Line, Matrix
from kbshell.sheets.expert.orientation import outcome_axis
from kbshell.sheets.expert.priors import Priors, Sureness, candidates, chosen, without_prior
from kbshell.sheets.expert.questions import numbered_lines, questions_of
from kbshell.sheets.importing.options import NO_PRIORS, Options
from kbshell.sheets.importing.report import Report, some
from kbshell.sheets.importing.view import Cell, View, range_of


def read_matrix(matrix: Matrix, views: list[View], options: Options, report: Report) -> m.Model:
    """`views` are the sheets where priors and the questions' texts may be."""
    taken = set(matrix.cells)
    report.sheets_read.update(cell.grid.sheet for cell in taken)
    margins.trim(matrix, report)
    matrix.trimmed = taken.difference(matrix.cells)
    outcomes, priors = _outcomes_and_priors(matrix, views, options, report)
    margins.drop_strays(matrix, outcomes, report)
    if not outcomes.lines or not matrix.other(outcomes).lines:
        raise KBError(Diagnostic("the table has no questions or no outcomes", matrix.view.place(0, 0)))
    own = [cell for cell in matrix.cells if cell.grid is matrix.view.grid]
    lines = numbered_lines(matrix, matrix.other(outcomes), report)
    questions = questions_of(matrix, lines, outcomes, views, report)
    reader = _Outcomes(matrix, lines, questions, priors, report)
    expertise = Expertise(
        list(questions.values()),
        reader.outcomes(outcomes),
        _goal(matrix, outcomes, views),
        matrix.title.text if matrix.title else None,
    )
    for cell, message in matrix.faults:
        report.error(message, cell.place)
    _remark_on_leftovers(matrix.view, taken.union(priors.cells if priors else ()), report)
    report.stop_if_errors()
    report.understood.insert(
        0,
        f"An expert sheet in {range_of(own)} of {matrix.view.name}, with {_layout(matrix)} and the outcomes "
        f"{outcomes.direction}: {expertise.counts}.",
    )
    for assumption in matrix.assumptions:
        report.assumed(assumption)
    if not matrix.has_pn:
        report.assumed("the sheet gives only Py, so Pn is 1 - Py.")
    return expertise.model(report)


def _layout(matrix: Matrix) -> str:
    if matrix.is_list:
        return "a line for each outcome and question"
    return "triples" if matrix.has_triples else "Py, Pn pairs" if matrix.has_pn else "Py only"


def _outcomes_and_priors(
    matrix: Matrix, views: list[View], options: Options, report: Report
) -> tuple[Axis, Priors | None]:
    found = candidates(matrix, views)
    if options.priors == NO_PRIORS:
        found = [each for each in found if each.sureness >= Sureness.SHAPE]
    elif options.priors:
        found = chosen(options.priors, matrix, views, found)
    outcomes = outcome_axis(matrix, found, _hints(matrix, views), options.outcome, report)
    rivals = [each for each in found if each.outcomes is outcomes]
    priors = rivals.pop(0) if rivals else None
    if priors:
        priors.take_out_of(matrix)
    if priors is None or options.priors == NO_PRIORS:
        if options.priors not in (None, NO_PRIORS):
            raise KBError(f"--priors: {options.priors} does not hold one number for each outcome")
        if options.priors is None:
            _refuse_unread_priors(views)
        report.assumed(f"no priors are given, so each is 1/{len(outcomes.lines)}. To use some, pass --priors CELLS.")
        return outcomes, None
    where = priors.address(matrix)
    report.sheets_read.add(priors.cells[0].grid.sheet)
    for rival in rivals:
        if rival.weight == priors.weight and _numbers(rival) != _numbers(priors):
            there = rival.address(matrix)
            message = f"the priors could be {where} or {there}: pass --priors {where}, or --priors {there}"
            raise KBError(Diagnostic(message, priors.cells[0].place))
    if priors.sureness >= Sureness.SHAPE:
        report.found(f"The priors are in {where}.")
    else:
        other = "is a question" if priors.line else "is something else"
        shown = priors.line.shown if priors.line else where
        report.assumed(f"{shown} holds the priors. If it {other}, pass --priors {NO_PRIORS}.")
    return outcomes, priors


def _numbers(priors: Priors) -> dict[Line, float | None]:
    return {line: entry.number for line, entry in priors.entries.items()}


def _refuse_unread_priors(views: list[View]) -> None:
    """Equal priors would be a misreading of a workbook that has a caption for them with figures next to it."""
    for view in views:
        for (row, column), cell in view.cells.items():
            if isinstance(cell.raw, str) and len(cell.text) < 80 and captions.names_priors(cell.text):
                near = (view.cells.get((row + down, column + right)) for down in range(3) for right in range(3))
                if sum(each is not None and each.number is not None for each in near) > 1:
                    message = (
                        "this caption speaks of priors, but the figures near it do not match the outcomes: "
                        f"pass --priors CELLS, or --priors {NO_PRIORS} for equal ones"
                    )
                    raise KBError(Diagnostic(message, cell.place))


def _hints(matrix: Matrix, views: list[View]) -> dict[Axis, int]:
    hints = {}
    for axis in matrix.axes:
        other = matrix.other(axis)
        keys = [key_of(line.label.text) for line in other.lines if line.label]
        wording = wording_of(keys, views, set(matrix.cells), axis.keys) if len(views) > 1 and keys else None
        logged = result_heading(axis.keys, views, matrix.view)
        hints[axis] = 4 * (wording is not None and wording.likelihood > 2) + 4 * (logged is not None)
    return hints


def _goal(matrix: Matrix, outcomes: Axis, views: list[View]) -> str:
    heading = result_heading(outcomes.keys, views, matrix.view) or outcomes.heading
    if heading is None or heading.number is not None or len(heading.text) > 40 or set(heading.text) & set("\\/|"):
        return "outcome"
    return "outcome" if captions.names_questions(heading.text) else heading.text


def _remark_on_leftovers(view: View, taken: set[Cell], report: Report) -> None:
    left = [cell for cell in dict.fromkeys(view.cells.values()) if cell not in taken]
    if figures := [cell.address for cell in left if 0 < (cell.number or 0) < 1 or not Entry.of(cell).is_single]:
        report.skipped(f"figures outside the table, in {some(figures)}.")


class _Outcomes:
    def __init__(
        self,
        matrix: Matrix,
        lines: dict[int, Line | None],
        questions: dict[int, Question],
        priors: Priors | None,
        report: Report,
    ) -> None:
        self._has_triples, self._has_pn = matrix.has_triples, matrix.has_pn
        self._number_of = {line: number for number, line in lines.items() if line}
        self._questions = questions
        self._priors = priors
        self._report = report
        self._misplaced: list[str] = []

    def outcomes(self, axis: Axis) -> list[Outcome]:
        first_of: dict[str, Cell] = {}
        outcomes = []
        for line in axis.lines:
            label = _naming_label(line)
            if label is None or label.fault:
                self._report.error((label and label.fault) or "these figures have no outcome; name it here", line.place)
            elif captions.is_py_or_pn(label.text):
                self._report.error(f"'{label.text}' needs the name of its outcome or question beside it", label.place)
            elif (first := first_of.setdefault(label.text, label)) is not label:
                self._report.error(f"the outcome '{label.text}' is also at {first.address}", label.place)
            name = label.text if label else ""
            if self._priors and line in self._priors.entries and self._priors.entries[line].cell is label:
                name = without_prior(name)
            outcomes.append(Outcome(name, self._prior(line, name, len(axis.lines)), self._triples(line, name)))
        if self._misplaced:
            where = some(self._misplaced)
            self._report.assumed(f"a triple's own number counts, though it stands by another question in {where}.")
        return outcomes

    def _prior(self, line: Line, name: str, outcomes: int) -> float:
        if self._priors is None:
            return float(f"{1 / outcomes:.12g}")
        if line not in self._priors.entries:
            self._report.error(f"'{name}' has no prior in {range_of(self._priors.cells)}", line.place)
            return 0
        return (self._probabilities(self._priors.entries[line]) or [0])[0]

    def _triples(self, line: Line, name: str) -> list[tuple[Question, float, float]]:
        triples = []
        seen = set()
        for crossing, entry in line.entries.items():
            place, number = entry.cell.place, self._number_of.get(crossing)
            values = self._probabilities(entry)
            if values and (fault := self._shape_fault(entry, len(values))):
                self._report.error(fault, place)
            elif values:
                if self._has_triples and entry.figures.question != number:
                    self._misplaced += [entry.cell.address] if number else []
                    number = entry.figures.question
                if number in seen:
                    self._report.warning(f"'{name}' names question {number} twice, so its answer counts twice", place)
                seen.add(number)
                if number in self._questions:
                    pn = values[1] if self._has_pn else round(1 - values[0], 15)
                    triples.append((self._questions[number], values[0], pn))
                elif self._has_triples:
                    self._report.error(f"'{entry.cell.text}' names question {number}, but there is none", place)
        return triples

    def _shape_fault(self, entry: Entry, count: int) -> str | None:
        if self._has_triples and entry.figures.question is None:
            return f"'{entry.cell.text}' is not a triple (question number, Py, Pn)"
        if self._has_pn and count == 1:
            return "this figure lacks its partner: give both Py and Pn, or neither"
        return f"'{entry.cell.text}' is not one probability" if count > 1 and not self._has_pn else None

    def _probabilities(self, entry: Entry) -> list[float]:
        """Empty, after reporting it, when a cell is bad."""
        values: list[float] = []
        good = True
        for part in filter(None, (entry, entry.second)):
            values += part.figures.values
            if part.figures.fault or not all(0 <= value <= 1 for value in part.figures.values):
                good = False
                message = part.figures.fault or f"{part.cell.text} is not a probability from 0 to 1"
                self._report.error(message, part.cell.place)
        return values if good else []


def _naming_label(line: Line) -> Cell | None:
    """An outcome's name, rather than a code such as H1 beside it."""
    return next((cell for cell in line.labels if cell and not captions.placeholder(cell.text)), line.label)
