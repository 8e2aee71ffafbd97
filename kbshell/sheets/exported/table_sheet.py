"""A table's grid, as export writes it or as someone types it, drafted as a `table` statement."""

from dataclasses import replace
from datetime import date, datetime, time
from functools import cached_property
from typing import get_args

from kbshell import model as m
from kbshell.diagnostics import SheetPlace, suggestion
from kbshell.language.tokens import quote, words_of
from kbshell.language.writer import write_name
from kbshell.sheets.cells import Grid
from kbshell.sheets.decision import captions
from kbshell.sheets.decision.layout import LANGUAGE_POLICIES
from kbshell.sheets.exported import format as form
from kbshell.sheets.exported.draft import Draft
from kbshell.sheets.exported.records import Field, Line, account_for, lines_of, refuse_struck
from kbshell.sheets.exported.table_cells import Cells, Headings, in_one_cell, plain_signs
from kbshell.sheets.formats import open_source
from kbshell.sheets.importing.report import Report
from kbshell.sheets.number_formats import symbols_of
from kbshell.sheets.workbook.reader import read_formats
from kbshell.values import BadValue, Fault, cell_text
from kbshell.values.reading import may_count_per_cent

_ROWS_SEARCHED = 20
_SETTINGS = {name.casefold(): name for name in (form.TABLE, form.POLICY, form.PRIORITY)} | {"hit policy": form.POLICY}


def table_named_on(grid: Grid) -> str | None:
    """The name that a sheet gives its table, as export writes it."""
    rows = [[text for cell in row if (text := cell_text(cell).strip())] for row in grid.rows[:_ROWS_SEARCHED]]
    names = (form.text_in(row[1]) for row in rows if len(row) > 1 and row[0] == form.TABLE)
    return next(names, None) if any(text.startswith(form.ARROWS) for row in rows for text in row) else None


def allowed_values(attribute: m.Attribute) -> str:
    if attribute.values or attribute.kind is m.Kind.BOOLEAN:
        return ", ".join(attribute.values or ("yes", "no"))[:1000].strip()
    ends = ["" if end is None else cell_text(end) for end in (attribute.low, attribute.high)]
    return " ".join(filter(None, ("..".join(ends) if any(ends) else attribute.kind.value, attribute.unit))).strip()


class TableSheet:
    """`stated` is the statement that names this sheet's file, if one does."""

    def __init__(self, grid: Grid, base: Headings, report: Report, stated: m.Table | None = None) -> None:
        self._grid, self._base, self._report, self._stated = grid, base, report, stated
        self._lines = list(lines_of(replace(grid, rows=grid.filled(across=False)), report))
        self._settings: dict[str, Field] = {}
        self._read: list[Field] = []

    def add_to(self, draft: Draft) -> None:
        lines = self._lines
        marked = (at for at, line in enumerate(lines) if any(field.source.startswith(form.ARROWS) for field in line))
        named = (at for at, line in enumerate(lines[:_ROWS_SEARCHED]) if self._stated and self._names_attributes(line))
        if (top := next(marked, next(named, None))) is None:
            message = "found no row of headings that name the base's attributes, such as: age, member, -> fee"
            self._report.error(message, SheetPlace(self._grid.file, self._grid.sheet))
            return
        for line in lines[:top]:
            self._read_setting(line)
        headings, rows = [field for field in lines[top] if field.source], lines[top + 1 :]
        self._read += headings
        labels = self._labels(headings, rows)
        allowed = rows.pop(0) if rows and labels is not None and self._is_allowed(rows[0][labels]) else None
        self._read += [row[labels] for row in rows if labels is not None] + (allowed or [])
        reason = self._reason(headings)
        self._check_unheaded(lines[top], rows, labels)
        rows = [row for row in rows if any(row[field.column].source for field in headings)]
        if not rows:
            self._report.error("this table has no rows under its headings", headings[0].place)
        elif self._start(draft, headings[0]):
            self._add_rows(draft, headings, reason, rows, allowed)
        account_for(lines, self._read, self._report)

    def _names_attributes(self, line: Line) -> bool:
        filled = [field.source for field in line if field.source]
        known = sum(self._base.attribute(text) is not None for text in filled)
        is_setting = len(filled) == 2 > known and filled[0].casefold().rstrip(":") in _SETTINGS
        return len(filled) > 1 and known > 0 and not is_setting and filled[0] != form.TABLE

    def _read_setting(self, line: Line) -> None:
        """Anything else above the headings is a note, if it is one cell."""
        label, *values = (field for field in line if field.source)
        word, _, rest = label.source.partition(":")
        if (setting := _SETTINGS.get(word.casefold())) and (values or rest):
            self._settings[setting] = values[0] if values else label._replace(source=rest.strip(), raw=rest.strip())
        elif values:
            self._report.error("this row stands above the headings; move it under them, or delete it", label.place)
        if setting or label.source == form.HINT:
            self._read += line

    def _labels(self, headings: Line, rows: list[Line]) -> int | None:
        """The column that numbers the rows, which leaves the headings."""
        first = headings[0]
        if headings[1:] and (first.source == form.NUMBER or not self._base.attribute(first.source)):
            if captions.policy_in(first.source):
                self._settings.setdefault(form.POLICY, first)
            if captions.policy_in(first.source) or captions.NUMBERING.fullmatch(first.source):
                return headings.pop(0).column
        return None

    def _is_allowed(self, label: Field) -> bool:
        return label.source.casefold().startswith(form.ALLOWED.casefold())

    def _reason(self, headings: Line) -> Field | None:
        """The column of reasons, which leaves the headings, as do any further columns of notes."""
        notes = [field for field in headings if field.source.casefold() == form.BECAUSE] + [
            field
            for field in headings[1:]
            if captions.Role.ANNOTATION.value.fullmatch(field.source) and not self._base.attribute(field.source)
        ]
        headings[:] = [field for field in headings if all(field is not note for note in notes)]
        return next(iter(notes), None)

    def _check_unheaded(self, top: Line, rows: list[Line], labels: int | None) -> None:
        """A note may stand to the right of an exported table, since import names it."""
        last = len(top) if self._stated else max(field.column for field in top if field.source)
        for column in (field.column for field in top[:last] if not field.source):
            if stray := next((row[column] for row in rows if row[column].source), None):
                self._report.error("this cell's column has no heading; for notes, head it Notes", stray.place)
        for span in self._grid.merged:
            is_inside = span.top > top[0].row and span.left != labels and span.left < last
            if is_inside and span.right > span.left and self._grid.cell(span.top, span.left) not in ("", "-"):
                message = "this cell is merged across columns: give each its own"
                self._report.error(message, self._grid.place(span.top, span.left))

    def _start(self, draft: Draft, corner: Field) -> bool:
        name, policy, priority = map(self._settings.get, (form.TABLE, form.POLICY, form.PRIORITY))
        text = policy.source if policy else ""
        word = LANGUAGE_POLICIES.get(captions.policy_in(text) or "", text.lower())
        if policy and word not in get_args(m.Policy):
            message = f"'{policy.source}' is not a policy; it can be {', '.join(get_args(m.Policy))}"
            self._report.error(message, policy.place)
            return False
        if stated := self._stated:
            for field, said, own in (
                (policy, word, stated.policy),
                (priority, priority and priority.source, stated.priority),
            ):
                if field and said != str(own):
                    message = f"this says {said}, but the table at {stated.place} says {own}; make them agree"
                    self._report.error(message, field.place)
            draft.start(f"table {write_name(stated.name)} {stated.policy}\n priority {stated.priority}", stated)
        elif name and policy:
            draft.start(f"table {draft.name(name)} {word}", name)
            if priority:
                draft.value("priority", priority, m.Kind.INTEGER, form.PRIORITY)
        else:
            lacking = form.POLICY if name else form.TABLE
            self._report.error(f"above these headings, the row '{lacking}' is missing or empty", corner.place)
        return bool(stated or (name and policy))

    def _outputs(self, headings: Line, rows: list[Line]) -> list[bool]:
        """Without arrows: those after a double border, or from the table's namesake on, or else the last."""
        if any(marks := [field.source.startswith(form.ARROWS) for field in headings]):
            return marks
        model, attributes = self._base.model, [self._base.attribute(field.source) for field in headings]
        ruled = (at for at, it in enumerate(headings) if at and (it.row, it.column - 1) in self._grid.double_right)
        namesake = (
            at for at, it in enumerate(attributes) if at and it and self._stated and it.name == self._stated.name
        )
        first = next(ruled, None) or next(namesake, len(headings) - 1)
        for field, attribute in list(zip(headings, attributes, strict=True))[1:first][-1:]:
            cells = (row[field.column].source for row in rows)
            is_tested = any(not text or text == "-" or text[0] in "<>≤≥[(" or ".." in text for text in cells)
            is_ruled_off = (field.row, field.column) in self._grid.double_right
            if attribute and not (is_tested or is_ruled_off or attribute.ask or attribute.name in model.concluded):
                message = f"'{attribute.name}' could be tested or concluded: put -> before each conclusion's heading"
                self._report.error(message, field.place)
        return [at >= first for at in range(len(headings))]

    def _heading(self, field: Field, is_output: bool) -> tuple[str, m.Attribute]:
        text = field.source.removeprefix(form.ARROWS[0]).removeprefix(form.ARROWS[1]).strip()
        if attribute := self._base.attribute(text or field.source):
            return "-> " * is_output + quote(attribute.name, "`"), attribute
        if is_output or (all(map(str.isidentifier, words_of(text))) and self._base.names.isdisjoint(words_of(text))):
            raise BadValue(f"there is no attribute '{text}'{suggestion(text, self._base.model.attribute)}")
        text = in_one_cell(plain_signs(text))
        return text, self._base.of_expression(text)

    def _add_rows(
        self, draft: Draft, headings: Line, reason: Field | None, rows: list[Line], allowed: Line | None
    ) -> None:
        outputs, columns = self._outputs(headings, rows), []
        for field, is_output in zip(headings, outputs, strict=True):
            with self._report.reading(field):
                text, attribute = self._heading(field, is_output)
                columns.append([text, *self._cells([row[field.column] for row in rows], attribute, is_output)])
                shown = allowed[field.column] if allowed else field._replace(source="")
                if shown.source and shown.source.split() != allowed_values(attribute).split():
                    message = f"this row is only a reminder: the values of '{attribute.name}' are as on Questions"
                    self._report.warning(message, shown.place)
        if len(columns) < len(headings):
            columns, reason = [], None
        if reason:
            texts = (row[reason.column] for row in rows)
            columns.append([form.BECAUSE, *("-" if it.source in ("", "-") else quote(it.text) for it in texts)])
        places = [field.column for field in (*headings, *filter(None, [reason]))]
        concluded = [field.column for field, is_output in zip(headings, outputs, strict=True) if is_output]
        for row in rows:
            self._read += (fields := [row[at] for at in places])
            refuse_struck(fields, self._report)
            if not any(row[at].source for at in concluded):
                self._report.error("this row concludes nothing: write - if it should not", row[concluded[0]].place)
        if not columns:
            self._report.stop_if_errors()
        lines = [[*headings, *filter(None, [reason])], *([row[at] for at in places] for row in rows)]
        for cells, fields in zip(zip(*columns, strict=True), lines, strict=True):
            draft.row(cells, fields)

    def _cells(self, fields: Line, attribute: m.Attribute, is_output: bool) -> list[str]:
        cells = Cells(attribute, is_output, self._base, (field.raw for field in fields))
        known: dict[tuple[type, object], str] = {}
        texts = []
        for field in fields:
            raw = field.source if isinstance(field.raw, str) else self._as_shown(field, attribute)
            if (type(raw), raw) not in known and not isinstance(raw, Fault):
                with self._report.reading(field):
                    known[type(raw), raw] = cells.read(raw)
            texts.append(known.get((type(raw), raw), "-"))
        return texts

    def _as_shown(self, field: Field, attribute: m.Attribute) -> object:
        """A workbook holds 10% as 0.1 and midnight as a date, and only the cell's format tells."""
        raw, at = field.raw, self._merged_into.get((field.row, field.column), (field.row, field.column))
        if type(raw) is date and attribute.kind is m.Kind.DATETIME and "h" in self._formats.get(at, ""):
            return datetime.combine(raw, time.min)
        is_in_doubt = attribute.kind.numeric and (attribute.unit or may_count_per_cent(attribute))
        if isinstance(raw, int | float) and is_in_doubt and "%" in self._formats.get(at, ""):
            return f"{raw * 100:.15g}%"
        return raw

    @cached_property
    def _formats(self) -> dict[tuple[int, int], str]:
        with open_source(self._grid.file) as source:
            codes = read_formats(source, self._grid, lambda code: set("%h") & set(symbols_of(code)))
        return {at: symbols_of(code) for at, code in codes.items()}

    @cached_property
    def _merged_into(self) -> dict[tuple[int, int], tuple[int, int]]:
        spans = ((span, min(span.bottom + 1, self._grid.height)) for span in self._grid.merged)
        return {(row, span.left): (span.top, span.left) for span, end in spans for row in range(span.top, end)}
