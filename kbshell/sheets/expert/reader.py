"""From the layout of an expert sheet to a model. Every cell has its part by now, so a doubt here is an error."""

from collections.abc import Iterable, Iterator

from kbshell import model as m
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.expertise import Expertise, Outcome, Question
from kbshell.sheets.expert.figures import figures_in
from kbshell.sheets.expert.layout import Layout
from kbshell.sheets.expert.priors import Sureness, name_and_prior
from kbshell.sheets.expert.table import Entry, Line
from kbshell.sheets.importing.options import NO_PRIORS
from kbshell.sheets.importing.report import Report, some
from kbshell.sheets.importing.view import Cell, range_of, where


def read_layout(layout: Layout, report: Report) -> m.Model:
    reader = _Reader(layout, report)
    title = layout.table.title
    expertise = Expertise(
        list(reader.questions.values()),
        list(reader.outcomes()),
        layout.goal.text if layout.goal else "outcome",
        title.text if title else None,
    )
    report.stop_if_errors()
    _describe(layout, expertise.counts, report)
    if reader.misplaced:
        report.assumed(
            f"a triple's own number counts, though it stands by another question in {some(reader.misplaced)}."
        )
    return expertise.model(report)


def _describe(layout: Layout, counts: str, report: Report) -> None:
    table, priors, wording = layout.table, layout.priors, layout.wording
    kind = "triples" if table.has_triples else "Py, Pn pairs" if table.has_pn else "Py only"
    report.found(
        f"An expert sheet in {layout.extent} of {table.view.name}, with "
        f"{'a line for each outcome and question' if table.is_list else kind} "
        f"and the outcomes {layout.outcomes.direction}: {counts}."
    )
    if priors is None:
        report.assumed(
            f"no priors are given, so each is 1/{len(layout.outcomes.lines)}. To use some, pass --priors CELLS."
        )
    elif priors.sureness is Sureness.STATED:
        report.found(f"The priors are in {priors.address(table)}.")
    else:
        report.assumed(f"{priors.address(table)} holds the priors. If not, pass --priors {NO_PRIORS}.")
    if wording:
        if wording.by_position:
            report.assumed(f"the texts in {where(wording.cells)} are the questions, in order.")
        else:
            report.found(f"The questions' texts are in {where(wording.cells)}.")
        if unworded := [str(number) for number in layout.questions if number not in wording.texts]:
            report.found(f"That list has no text for question {some(unworded)}.")
    if table.guess:
        report.assumed(f"{table.guess}. If not, head them Py and Pn.")
    if table.certainty == 100:
        report.assumed("the figures run from 0 to 100, so they are percentages.")
    if not table.has_pn:
        report.assumed("the sheet gives only Py, so Pn is 1 - Py.")
    report.read(layout.cells)
    for cells, reason in layout.skipped:
        report.skip(cells, reason)


class _Reader:
    def __init__(self, layout: Layout, report: Report) -> None:
        self._layout, self._table, self._report = layout, layout.table, report
        self._number_of = {line: number for number, line in layout.questions.items()}
        self.misplaced: list[str] = []
        self.questions = {number: self._question(number, line) for number, line in layout.questions.items()}
        self._check_labels(layout.outcomes.lines, "outcome")
        if any(line.labels for line in layout.questions.values()):
            self._check_labels(layout.questions.values(), "question")

    def _question(self, number: int, line: Line) -> Question:
        """It is named by its first label, so that a log with those headings fits, and asked in its longest words."""
        worded = [cell.text for cell in line.labels if cell.number is None]
        name = worded[0] if worded and any(map(str.isalpha, worded[0])) else f"q{number}"
        if (wording := self._layout.wording) and number in wording.texts:
            worded = [wording.texts[number].text]
        text = max(worded, key=lambda words: (captions.asks(words), len(words)), default=f"Question {number}")
        own = captions.numbered(text)
        return Question(name, own[1] if own and own[0] == number else text)

    def _check_labels(self, lines: Iterable[Line], role: str) -> None:
        first_of: dict[str, Line] = {}
        for line in lines:
            if (label := line.label) is None or label.fault:
                self._report.error((label and label.fault) or f"these figures have no {role}; name it here", line.place)
            elif (first := first_of.setdefault((line.name or label).text, line)) is not line:
                self._report.error(f"the {role} '{label.text}' is also at {first.place.cell}", line.place)

    def outcomes(self) -> Iterator[Outcome]:
        priors = self._priors()
        for line in self._layout.outcomes.lines:
            name = line.name.text if line.name else ""
            if (parts := name_and_prior(name)) and parts[1] == priors.get(line):
                name = parts[0]
            if name and line not in priors and self._layout.priors:
                self._report.error(f"'{name}' has no prior in {range_of(self._layout.priors.cells)}", line.place)
            equal = float(f"{1 / len(self._layout.outcomes.lines):.12g}")
            yield Outcome(name, priors.get(line, equal), list(self._triples(line, name)))

    def _priors(self) -> dict[Line, float]:
        first_of: dict[Line, Cell] = {}
        for line, cell in self._layout.priors.figures if self._layout.priors else ():
            if self._is_good(cell) and cell.number is None:
                self._report.error(f"'{cell.text}' is not one probability", cell.place)
            elif (first := first_of.setdefault(line, cell)).number != cell.number:
                self._report.error(f"this prior differs from the same outcome's at {first.address}", cell.place)
        return {line: self._probability(cell.number or 0) for line, cell in first_of.items()}

    def _triples(self, outcome: Line, name: str) -> Iterator[tuple[Question, float, float]]:
        seen: dict[int, Cell] = {}
        for entry in self._table.along[outcome]:
            cell, beside = entry.cells[0], self._number_of.get(entry.across(outcome))
            if [each for each in (entry.py, entry.pn) if each and not self._is_good(each)]:
                continue
            for values, own, _ in entry.figures:
                number = own or beside or 0
                if fault := self._shape_fault(entry, len(values), own):
                    self._report.error(fault, cell.place)
                elif number not in self.questions:
                    self._report.error(f"'{cell.text}' names question {number}, but there is none", cell.place)
                elif number in seen and not own:
                    message = f"this outcome and question already have their figures at {seen[number].address}"
                    self._report.error(message, cell.place)
                else:
                    if number in seen:
                        self._report.warning(
                            f"'{name}' names question {number} twice, so its answer counts twice", cell.place
                        )
                    if beside not in (None, number):
                        self.misplaced.append(cell.address)
                    seen[number] = cell
                    py, *pn = map(self._probability, values)
                    yield self.questions[number], py, pn[0] if pn else round(1 - py, 15)

    def _shape_fault(self, entry: Entry, count: int, number: int | None) -> str | None:
        text = entry.cells[0].text
        if self._table.has_triples and not number:
            return f"'{text}' is not a triple (question number, Py, Pn)"
        if count == 1 and (self._table.has_pn or entry.pn):
            return "this figure lacks its partner: give both Py and Pn, or neither"
        if count > 1 + self._table.has_pn or (number and not self._table.has_triples) or (entry.pn and not entry.py):
            return f"'{text}' holds more figures than the other cells"
        return None

    def _is_good(self, cell: Cell) -> bool:
        """Reports the cell if it is not."""
        figures, most = figures_in(cell), self._table.certainty
        values = [value for each in figures for value in each.values]
        fault = figures[0].fault if figures else f"'{cell.text}' is not a probability"
        if not all(0 <= value <= most for value in values):
            fault = f"{cell.text} is not a probability from 0 to {most}"
        elif most == 100 and any(0 < value < 1 for value in values):
            fault = f"{cell.text} stands among percentages; write all the figures in one way"
        if fault:
            self._report.error(fault, cell.place)
        return not fault

    def _probability(self, figure: float) -> float:
        return figure if self._table.certainty == 1 else round(figure / 100, 15)
