"""The test cases that a workbook carries: each tool's tables of them, and then as `test` blocks."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time

from kbshell import model as m
from kbshell.sheets.decision.layout import Aside, Case
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import Cell, View
from kbshell.values import BadValue, read_value
from kbshell.values.names import fold_name

SHEET = re.compile(r"tests?(?: cases?)?|test data|examples|тесты?|примеры|kiểm thử", re.IGNORECASE)
RESULT = "_res_"

_EXPECTED = re.compile(r"^(?:expect(?:ed)?|ожидаем\w+)\W+|\W*\bexpected\W*$", re.IGNORECASE)
_LABEL = re.compile(
    r"#|no\.?|id|name|(?:test|case)(?: ?(?:id|no\.?|name|case))?|_?description_?|comments?|notes?", re.I
)
_FOR_NULL: dict[m.Kind, m.Value] = {m.Kind.BOOLEAN: False, m.Kind.MANY: frozenset(), m.Kind.TEXT: ""}


def listed_in(view: View, names: int, first: int, table: str = "") -> tuple[Case, ...]:
    """A case in each row. The rows of the view count from 0, and OpenL Tablets calls a `table`'s conclusion `_res_`."""
    rows = list(view.rows)
    headings = view.rows[rows[names]] if rows[first:] else {}
    return tuple(
        Case(
            view.line(row)[0],
            tuple(
                (f"{RESULT} {table}" if it.text == RESULT else it.text, view.cells.get((row, at)))
                for at, it in headings.items()
            ),
        )
        for row in rows[first:]
    )


def on_sheet(view: View) -> Aside:
    """Under the first row that could be headings."""
    top = next((at for at, row in enumerate(view.rows) if len(view.line(row)) > 1), 0)
    return Aside(tuple(view.filled), "test cases", cases=listed_in(view, top, top + 1))


def of_pydmnrules(view: View) -> Aside:
    """A test names one row of each table of data by its number. A double border ends a table's columns of values.

    Data may hold what the rules ignore or overwrite, so its headings are marked as only `given`.
    """
    tables = {}
    for island in (island for island in view.islands() if len(island.rows) > 2):
        title, top = island.filled[0].text, list(island.rows)[1]
        ends = [at for at in island.rows[top] if island.double_after(top, at)]
        tables[title] = island, top, ends
    cases = []
    tests, top, ends = tables.get("DMNrulesTests", (view, 0, []))
    for row in (row for row in tests.rows if row > top and ends):
        cells: list[tuple[str, Cell | None]] = []
        for at, heading in tests.rows[top].items():
            cell = tests.cells.get((row, at))
            if at <= ends[0] and heading.text in tables and cell and isinstance(cell.number, int | float):
                data, above, borders = tables[heading.text]
                columns = [(at, it) for at, it in data.rows[above].items() if not borders or at <= borders[0]]
                found = above + int(cell.number) in data.rows and cell.number > 0
                cells += [(f"given {it.text}", data.cells.get((above + int(cell.number), at))) for at, it in columns]
                cells += [(heading.text, cell)] * (not found)
            elif at <= (ends[1:] or [at])[0] or _LABEL.fullmatch(heading.text):
                cells.append((heading.text, cell))
        cases.append(Case(tests.line(row)[0], tuple(cells)))
    return Aside(tuple(view.filled), "the tests of pyDMNrules", cases=tuple(cases))


def tests_of(
    asides: list[Aside], model: m.Model, spellings: Mapping[str, str], report: Report
) -> Iterator[m.TestBlock]:
    """A case that does not fit the rules is named and left out, since the rules are whole without it."""
    cells = {test for table in model.tables for row in table.rows for test in row.tests if test} if asides else set()
    nullable = {node.attribute for test in cells for node in m.walk(test) if isinstance(node, m.IsKnown)}
    blanks = {
        name: _FOR_NULL[it.kind] for name, it in model.inputs.items() if it.kind in _FOR_NULL and name not in nullable
    }
    for aside in asides:
        tests = []
        for case in aside.cases:
            try:
                tests.append(_test(case, model, spellings, blanks, report))
            except BadValue as error:
                report.warning(f"this test is left out: {error}", case.start.place)
        if tests:
            report.recognise(aside.cells)
            report.found(f"Tests in {aside.where}: {len(tests):,}. To run them, use kbshell test.")
        elif any(tests for _, tests in aside.runs):
            report.recognise(aside.cells)
            report.found(f"The conditions in {aside.where} are added to the tables that they choose.")
        else:
            report.skip(aside.cells, aside.reason)
        yield from tests


def _test(
    case: Case, model: m.Model, spellings: Mapping[str, str], blanks: dict[str, m.Value], report: Report
) -> m.TestBlock:
    given, expected, labels = {}, list[m.Condition](), []
    for heading, cell in case.cells:
        own = heading.removeprefix("given ")
        name = spellings.get(fold_name(own)) or spellings.get(fold_name(_EXPECTED.sub("", own)))
        is_null = cell is None or cell.text in ("null", "-")
        if name not in model.attribute:
            if cell and _LABEL.fullmatch(heading):
                labels.append(cell.text)
            elif cell and own == heading:
                raise BadValue(f"'{heading}' ({cell.address}) is in no table of rules")
        elif name in model.inputs:
            if cell and not is_null:
                given[name] = _value(model.attribute[name], cell)
            elif name in blanks:
                given[name] = blanks[name]
                report.assumed("in the tests, an empty cell is no, an empty list or empty text, and otherwise unknown.")
        elif cell and own == heading and (listed := model.lists.owner(name)):
            expected += _things(model, listed, name, None if is_null else cell)
        elif cell and own == heading:
            expected += [m.IsKnown(name, False)] if is_null else _equal(model.attribute[name], cell)
    if not expected:
        raise BadValue("it expects nothing of a conclusion")
    title = labels[0] if labels and not labels[0].isdigit() else f"row {case.start.row + 1}"
    return m.TestBlock(
        title,
        tuple(map(m.Given, given, given.values())),
        expectations=tuple(map(m.Expectation, dict.fromkeys(expected))),
    )


def _things(model: m.Model, listed: str, name: str, cell: Cell | None) -> Iterator[m.Condition]:
    """That a list's things have the values in a cell, in their order."""
    texts = [text for each in (cell.text.strip("[]").split(",") if cell else ()) if (text := each.strip(' "'))]
    yield m.Compare(m.Aggregate("count", m.Ref(listed), m.EVERY), "=", m.Constant(len(texts)))
    for position, text in enumerate(texts, 1):
        path, value = f"{listed}[{position}].{model.lists.local(name)}", read_value(model.attribute[name], text)
        yield (
            m.IsKnown(path, False)
            if isinstance(value, frozenset | None)
            else m.Compare(m.Ref(path), "=", m.Constant(value))
        )


def _value(attribute: m.Attribute, cell: Cell) -> m.Value:
    raw = cell.raw
    if isinstance(raw, str) and attribute.kind is not m.Kind.MANY:
        raw = re.sub(r'^(?:(?:date|time|date and time)\(|@)?"(.*)"\)?$', r"\1", cell.text)
    elif type(raw) is date and attribute.kind is m.Kind.DATETIME:
        raw = datetime.combine(raw, time.min)
    if (value := read_value(attribute, raw)) is None:
        raise BadValue(f"'{cell.text}' ({cell.address}) is no value")
    return value


def _equal(attribute: m.Attribute, cell: Cell) -> list[m.Condition]:
    if not isinstance(value := _value(attribute, cell), frozenset):
        return [m.Compare(m.Ref(attribute.name), "=", m.Constant(value))]
    members = ((m.Has(attribute.name, each), each in value) for each in attribute.values)
    return [test if is_present else m.Not(test) for test, is_present in members]
