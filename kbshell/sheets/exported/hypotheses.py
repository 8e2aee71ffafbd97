"""The expert sheet of an exported workbook, with the questions and outcomes that the expert added."""

from kbshell import model as m
from kbshell.diagnostics import SheetPlace
from kbshell.language.tokens import text_of, words_of
from kbshell.language.writer import write_name, write_value
from kbshell.sheets.cells import Grid
from kbshell.sheets.expert.captions import asks
from kbshell.sheets.exported import format as form
from kbshell.sheets.exported.attributes import Declaration
from kbshell.sheets.exported.draft import Draft
from kbshell.sheets.exported.records import Field, Line, account_for, columns_of, lines_of, refuse_struck
from kbshell.sheets.importing.view import number_in
from kbshell.values import BadValue, read_number


class ExpertSheet:
    def __init__(self, declared: dict[str, Declaration], relations: set[str], draft: Draft) -> None:
        self._declared = declared
        self._relations = relations
        self._draft = draft
        self._report = draft.report

    def read(self, grid: Grid) -> None:
        lines = list(lines_of(grid, self._report))
        top = next((at for at, line in enumerate(lines[:-1]) if any(f.source == form.OUTCOMES_OF for f in line)), None)
        if top is None:
            self._report.error(f"the heading '{form.OUTCOMES_OF}' is missing", SheetPlace(grid.file, grid.sheet))
            return
        names, *body = lines[top:]
        under = next((at for at, line in enumerate(body) if any(f.source == form.EXPERT.headings[0] for f in line)), 0)
        headings, *body = body[under:]
        columns = columns_of(headings, form.EXPERT.headings[:2], grid, self._report)
        if columns is None:
            return
        evidence, question = columns
        original = next((f.column for f in headings if f.source == form.EXPERT.headings[2]), None)
        goal = self._declared.get(names[question].text)
        if goal is None:
            self._report.error(f"'{names[question].text}' is not on the Questions sheet", names[question].place)
            return
        left = max(question, original or 0) + 1
        outcomes = [name for name in names[left:] if name.source]
        special: dict[str, Line] = {}
        rows = []
        for line in [*lines[:top], *lines[top + 1 : top + 1 + under]]:
            self._check_strays(line[left:], set())
        firsts: dict[str, Field] = {}
        halves = {outcome.column + half for outcome in outcomes for half in (0, 1)}
        read = [names, headings]
        for line in body:
            self._check_strays(line[left:], halves)
            if (label := line[evidence].source.capitalize()) in (form.PRIOR, form.LEARNED) and label not in special:
                special[label] = line
            elif any(field.source for outcome in outcomes for field in line[outcome.column : outcome.column + 2]):
                refuse_struck([line[evidence], line[question]], self._report)
                exported = None if original is None else line[original]
                condition = self._evidence(line[evidence], line[question], exported)
                rows.append((condition, line[evidence], line))
                # A row that was copied to make a new question still has the old one's name.
                if (first := firsts.setdefault(condition, line[question])).source != line[question].source:
                    message = f"row {first.row + 1} words this question differently; give a new question its own name"
                    self._report.error(message, line[evidence].place)
            elif line[evidence].source in self._declared and original is not None:
                self._reword(self._declared[line[evidence].source], line[question], line[original])
            else:
                continue
            read.append(line)
        used = {evidence, question, *halves}
        # The questions as they were exported are in a hidden column, and only tell which of two wordings is new.
        shown = [[field for field in line if field.column != original] for line in lines]
        account_for(shown, [field for line in read for field in line if field.column in used], self._report)
        for outcome in outcomes:
            if [field.source for field in headings[outcome.column : outcome.column + 2]] == ["Pn", "Py"]:
                self._report.error("Py must come before Pn", headings[outcome.column].place)
            self._hypothesis(goal, outcome, special, rows)

    def _check_strays(self, fields: Line, headed: set[int]) -> None:
        for field in fields:
            if field.column not in headed and field.source and number_in(field.source) is not None:
                self._report.error("this figure is under no outcome", field.place)

    def _evidence(self, evidence: Field, question: Field, exported: Field | None) -> str:
        """The row's condition in the language."""
        if not evidence.source and not question.source:
            self._report.error("these figures have no question", evidence.place)
        name = evidence if evidence.source else question
        words = words_of(name.source)
        known = name.source if name.source in self._declared or len(words) != 1 else text_of(words[0])
        if known in self._declared:
            if exported is not None:
                self._reword(self._declared[known], question, exported)
            return write_name(known)
        reworded = bool(question.source) and (exported is None or question.source != exported.source)
        names_others = any(text_of(word) in self._declared or text_of(word) in self._relations for word in words)
        if name.source and (name is question or asks(name.source) or (reworded and not names_others)):
            self._declared[name.text] = Declaration(name, m.Kind.BOOLEAN, question if reworded else name)
            self._report.found(f"A new yes or no question, '{name.text}', is at {name.place.cell}.")
            return write_name(name.text)
        return name.source

    def _reword(self, declaration: Declaration, question: Field, exported: Field) -> None:
        """A question's words stand on two sheets. The one that changed counts."""
        other = declaration.question
        if not question.source or question.source in (exported.source, other.source):
            return
        if other.source == exported.source or not other.source:
            declaration.question = question
        else:
            where = f"{other.place.cell} of sheet '{other.place.sheet}'"
            self._report.error(f"this question is worded differently at {where}; make them alike", question.place)

    def _hypothesis(
        self, goal: Declaration, outcome: Field, special: dict[str, Line], rows: list[tuple[str, Field, Line]]
    ) -> None:
        draft, column = self._draft, outcome.column
        if goal.kind is m.Kind.CHOICE and outcome.text not in goal.values:
            goal.values[outcome.text] = None
            self._report.found(f"A new outcome, '{outcome.text}', is at {outcome.place.cell}.")
        draft.start(f"hypothesis {write_name(goal.name.text)}", outcome)
        draft.value("=", outcome, goal.kind, goal.name.text)
        priors = [field for field in special.get(form.PRIOR, [])[column : column + 2] if field.source]
        if len(priors) != 1:
            self._report.error(f"'{outcome.text}' needs one prior, in the row '{form.PRIOR}'", outcome.place)
        draft.add(f"prior {self._probability(priors[0]) if priors else 0}", outcome)
        for learned in special.get(form.LEARNED, [])[column : column + 1]:
            draft.code("learned", learned)
        for condition, evidence, line in rows:
            pair = [field for field in line[column : column + 2] if field.source not in ("", "-")]
            if len(pair) == 1:
                self._report.error("this figure lacks its partner: give both Py and Pn, or neither", pair[0].place)
            elif pair and condition:
                draft.code("(", evidence, condition)
                draft.add(f", {self._probability(pair[0])}, {self._probability(pair[1])})", evidence)

    def _probability(self, field: Field) -> str:
        with self._report.reading(field):
            number = read_number(field.raw)
            if not 0 <= number <= 1:
                raise BadValue(f"{field.source} is not a probability from 0 to 1")
            return write_value(number)
        return "0"
