"""Each table of a base as a sheet of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import zip_longest

from kbshell import model as m
from kbshell.language.table_writer import write_cells
from kbshell.language.tokens import quote
from kbshell.sheets.cells import Span, column_letters
from kbshell.sheets.exported import format as form
from kbshell.sheets.exported.table_cells import Cells, Headings
from kbshell.sheets.exported.table_sheet import allowed_values
from kbshell.sheets.storable import FORMULA_STARTS, MOST_ROWS
from kbshell.sheets.workbook_writer import Sheet, Validation

_SPARE_LINES = 200
_POLICIES = {
    "unique": "Rows that match a case must agree.",
    "first": "The highest row that matches a case decides.",
    "sum": "The conclusions of the rows that match are added up.",
    "count": "The rows that match are counted.",
    "min": "The least conclusion of the rows that match wins.",
    "max": "The greatest conclusion of the rows that match wins.",
    "collect": "Each row that matches adds its value to a set, or a thing to a list.",
}


def table_sheets(model: m.Model, titles: Iterable[str]) -> tuple[list[Sheet], list[Sheet]]:
    """The tables, and any hidden sheet that their longer drop-down lists need."""
    base, lists = Headings(model), list[Sequence[str]]()
    sheets = [_sheet(table, title, base, lists) for table, title in zip(model.tables, titles, strict=True)]
    return sheets, [Sheet(form.CHOICES, zip_longest(*lists), heading_rows=0, hidden=True)] if lists else []


def _sheet(table: m.Table, title: str, base: Headings, lists: list[Sequence[str]]) -> Sheet:
    preface: list[Sequence[object]] = [
        (form.TABLE, quote(table.name) if table.name.startswith(form.ARROWS) else form.exact(table.name)),
        (form.POLICY, table.policy, _POLICIES[table.policy]),
        *[(form.PRIORITY, table.priority)] * (table.priority != 0),
        (form.HINT,),
    ]
    headings, *rows = write_cells(table, base.model)
    top, count = len(preface) + 2, len(table.inputs)
    validations = [Validation(Span(1, 1, 1, 1), choices=list(_POLICIES))]
    columns: list[list[object]] = [[form.NUMBER, form.ALLOWED, *range(1, len(rows) + 1)]]
    for at, subject in enumerate((*table.inputs, *map(m.Ref, table.outputs))):
        heading, is_output = headings[at].removeprefix("-> "), at >= count
        if isinstance(subject, m.Ref):
            attribute = base.model.attribute[subject.attribute]
            heading = attribute.name if _is_plain(attribute.name) else quote(attribute.name, "`")
        else:
            attribute = base.of_expression(heading)
            heading = f"({heading})" if base.attribute(heading) else heading
        written = cache(Cells(attribute, is_output, base, [row[at] for row in rows]).written)
        values = (row.values[at - count] if is_output else _equalled(row.tests[at]) for row in table.rows)
        constants = (value.value if isinstance(value, m.Constant) else None for value in values)
        cells = map(written, (row[at] for row in rows), constants)
        columns.append([f"{form.ARROWS[0]} " * is_output + heading, allowed_values(attribute), *cells])
        listed = [quote(it) if it.startswith(FORMULA_STARTS) else str(written(quote(it))) for it in attribute.values]
        if choices := ["yes", "no"] if attribute.kind is m.Kind.BOOLEAN else listed:
            span = Span(top, at + 1, min(top + len(rows) + _SPARE_LINES, MOST_ROWS - 1), at + 1)
            validations.append(_kept(Validation(span, choices=[*choices, "-"], open=True), lists))
    reasons = (
        '"-"' if row.because == "-" else None if row.because is None else form.exact(row.because) for row in table.rows
    )
    columns.append([form.BECAUSE, None, *reasons])
    return Sheet(
        title,
        form.fitted([*preface, *zip(*columns, strict=True)]),
        heading_rows=top,
        preface=len(preface),
        frozen_columns=1,
        widths={} if any(columns[-1][1:]) else {len(columns) - 1: 30},
        validations=validations,
        double_right=(count, len(columns) - 2),
        centred=range(len(columns) - 1),
        ruled=True,
    )


def _is_plain(name: str) -> bool:
    return name[:1].isalpha() and form.exact(name) == name and "\n" not in name and name.casefold() != form.BECAUSE


def _equalled(test: m.Condition | None) -> m.Expression | None:
    return test.right if isinstance(test, m.Compare) and test.comparator == "=" else None


def _kept(validation: Validation, lists: list[Sequence[str]]) -> Validation:
    if validation.fits:
        return validation
    if validation.choices not in lists:
        lists.append(validation.choices)
    column = column_letters(lists.index(validation.choices))
    return replace(validation, listed_at=f"{form.CHOICES}!${column}$1:${column}${len(validation.choices)}")
