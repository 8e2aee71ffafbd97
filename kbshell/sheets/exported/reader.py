"""An exported workbook, perhaps edited, back to a model."""

from dataclasses import replace

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError, counted, suggestion
from kbshell.language.tokens import quote
from kbshell.language.writer import write_name
from kbshell.sheets.cells import Grid, refusal
from kbshell.sheets.exported import format as form
from kbshell.sheets.exported.attributes import Declaration, declarations, declare
from kbshell.sheets.exported.draft import Draft
from kbshell.sheets.exported.format import Form, texts_in
from kbshell.sheets.exported.hypotheses import ExpertSheet
from kbshell.sheets.exported.records import Field, Line, records
from kbshell.sheets.exported.table_cells import Headings
from kbshell.sheets.exported.table_sheet import TableSheet, table_named_on
from kbshell.sheets.importing.names import unused
from kbshell.sheets.importing.report import Report, quoted

_ROWS_SEARCHED = 20


def is_exported(grids: list[Grid]) -> bool:
    """Refuses one that has lost its mark, since reading it as any other workbook would drop its rules."""
    if _about(grids) is not None:
        return True
    if any(set(form.FIRST_QUESTIONS) <= set(row) for grid in grids for row in grid.rows[:_ROWS_SEARCHED]):
        raise refusal(
            grids[0].file, f"this workbook was exported by kbshell, but its sheet '{form.ABOUT.name}' is missing"
        )
    return False


def _about(grids: list[Grid]) -> Grid | None:
    return next((grid for grid in grids if any(form.MARK in row for row in grid.rows[:_ROWS_SEARCHED])), None)


def read_exported(grids: list[Grid], report: Report) -> m.Model:
    about = _about(grids)
    book = _Book({grid.sheet or "": grid for grid in grids if grid is not about}, report)
    draft = Draft(report)
    listed = _read_about(records(about, form.ABOUT.headings, report), book, draft)
    book.sheets.pop(form.CHOICES, None)
    declared = declarations(book.records(book.questions), book.records(form.LABELS), draft)
    relations = book.records(form.RELATIONS)
    expert = ExpertSheet(declared, {record[0].text for record in relations}, draft)
    for title in listed:
        if title.startswith(form.EXPERT.name):
            expert.read(book.sheets.pop(title))
    for declaration in declared.values():
        declare(declaration, draft)
    for name, attribute, values in book.records(form.GROUPS):
        draft.start(f"group {draft.name(name)} of", name)
        draft.add(f"{draft.name(attribute)}:", attribute)
        draft.add(" | ".join(map(quote, texts_in(values.source))), values)
    for name, columns, _ in relations:
        draft.start(f"relation {draft.name(name)}", name)
        draft.code("(", columns)
        draft.add(")", columns)
    for name, parameters, body in book.records(form.FUNCTIONS):
        draft.start(f"function {draft.name(name)}", name)
        draft.add(f"({parameters.source})", parameters)
        draft.add("=", body)
        draft.code("", body, body.source.removeprefix("="))
    if tables := [title for title in dict.fromkeys((*listed, *book.sheets)) if _is_table(title, book, listed)]:
        base = Headings(draft.model())
        for title in tables:
            TableSheet(book.sheets.pop(title), base, report).add_to(draft)
    _facts(book.records(form.FACTS), declared, draft)
    _rules(book.records(form.RULES), draft)
    _tests(book.records(form.TESTS), draft)
    model = draft.model()
    rows = [row for name, _, sheet in relations for row in _rows(model.relation[name.text], sheet, book, draft)]
    report.stop_if_errors()
    model = replace(model, rows=tuple(rows))
    report.understood.insert(0, f"A workbook that kbshell exported: {counts_of(model)}.")
    if book.sheets:
        report.skipped(f"{'sheets' if len(book.sheets) > 1 else 'sheet'} {quoted(book.sheets)}, no part of the base.")
    return model


def _is_table(title: str, book: "_Book", listed: list[str]) -> bool:
    """An expert may make a new one by copying a sheet."""
    if title in listed or title not in book.sheets:
        return title.startswith(f"{form.TABLE} ")
    return table_named_on(book.sheets[title]) is not None


def counts_of(model: m.Model) -> str:
    sizes = (
        (len(model.attributes), "attribute"),
        (len(model.rules), "rule"),
        (len(model.tables), "table"),
        (len(model.functions), "function"),
        (len(model.hypotheses), "outcome"),
        (len(model.relations), "relation"),
        (len(model.facts) + len(model.rows) + sum(len(each.loaded) for each in model.relations), "fact"),
        (len(model.tests), "test"),
    )
    return ", ".join(counted(*size) for size in sizes if size[0]) or "an empty base"


class _Book:
    """The sheets that are yet to be read."""

    def __init__(self, sheets: dict[str, Grid], report: Report) -> None:
        self.sheets = sheets
        self.questions = form.QUESTIONS
        self._report = report

    def records(self, kind: Form) -> list[Line]:
        return records(self.sheets.pop(kind.name, None), kind.headings, self._report)


def _read_about(items: list[Line], book: _Book, draft: Draft) -> list[str]:
    """Returns the names of the sheets that belong to the base."""
    listed = []
    for item, value, _ in items:
        if item.source == form.MARK and value.source in form.EARLIER_QUESTIONS:
            book.questions = form.QUESTIONS._replace(headings=form.EARLIER_QUESTIONS[value.source])
        elif item.source == form.MARK and value.source != str(form.VERSION):
            message = f"this workbook is in format {value.source}, and this kbshell reads up to {form.VERSION}"
            raise KBError(Diagnostic(f"{message}; a newer kbshell may read it", value.place))
        if item.source in (form.TITLE, form.LANGUAGE) and value.source:
            draft.start(f"{item.source.lower()} {quote(value.text)}", value)
        elif item.source == form.GOALS and value.source:
            draft.start(f"goal {', '.join(map(write_name, texts_in(value.source)))}", value)
        elif item.source == form.SHEET and value.source:
            listed.append(value.source)
            if value.source not in book.sheets:
                message = f"the sheet '{value.source}' is missing: restore it or its name, or else delete this row"
                draft.report.error(message, value.place)
        elif item.source not in (form.MARK, form.TITLE, form.LANGUAGE, form.GOALS, form.SHEET):
            draft.report.skipped(f"row {item.row + 1} of sheet '{item.grid.sheet}', no part of the base.")
    draft.report.stop_if_errors()
    return list(dict.fromkeys(listed))


def _facts(rows: list[Line], declared: dict[str, Declaration], draft: Draft) -> None:
    for name, value in rows:
        if name.text not in declared:
            message = f"'{name.text}' is not on the Questions sheet{suggestion(name.text, declared)}"
            draft.report.error(message, name.place)
        elif not value.source:
            draft.report.error("this fact needs a value", value.place)
        else:
            draft.start(f"fact {write_name(name.text)}", value)
            draft.value("=", value, declared[name.text].kind, name.text)


def _rules(rows: list[Line], draft: Draft) -> None:
    taken = {record[0].text for record in rows}
    for name, condition, conclusions, priority, because, learned in rows:
        if not conclusions.source:
            draft.report.error("this rule concludes nothing", conclusions.place)
            continue
        draft.start(f"rule {write_name(name.text if name.source else unused(f'row_{name.row + 1}', taken))}", name)
        draft.code("if", condition)
        draft.code("then", conclusions)
        draft.value("priority", priority, m.Kind.INTEGER, "Priority")
        draft.words("because", because)
        draft.code("learned", learned)


def _tests(rows: list[Line], draft: Draft) -> None:
    for name, given, steps, expected in rows:
        draft.start(f"test {quote(name.text if name.source else f'row {name.row + 1}')}", name)
        for line in given.source.split("\n"):
            draft.code("given", given, line.rstrip(", "))
        if steps.source:
            draft.value("after", steps, m.Kind.INTEGER, "After steps")
            draft.add("steps", steps)
        for line in expected.source.split("\n"):
            draft.code("expect", expected, line)


def _rows(relation: m.Relation, sheet: Field, book: _Book, draft: Draft) -> list[m.RelationFact]:
    if sheet.source and sheet.source not in book.sheets:
        draft.report.error(f"the sheet '{sheet.source}' is missing", sheet.place)
    headings = tuple(column.name for column in relation.columns)
    facts = []
    for record in records(book.sheets.pop(sheet.source, None), headings, draft.report):
        row = []
        for field, column in zip(record, relation.columns, strict=True):
            with draft.report.reading(field):
                row.append(field.scalar(column.kind, column.name))
        facts.append(m.RelationFact(relation.name, tuple(row)))
    return facts
