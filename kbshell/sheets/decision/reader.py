"""The decision tables of a workbook as one model. They chain by the names of their columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

from kbshell import model as m
from kbshell.diagnostics import SheetPlace
from kbshell.feel.conditions import with_ranges
from kbshell.feel.trees import COMPARATORS, NULL, SUBJECT, Name, Node, Operation, Term, rewritten, walk
from kbshell.sheets.decision import cases, entries, neighbours
from kbshell.sheets.decision.attributes import Domain, Usage
from kbshell.sheets.decision.captions import OPERATORS
from kbshell.sheets.decision.entries import is_any, is_otherwise
from kbshell.sheets.decision.filling import fillers_among, with_list
from kbshell.sheets.decision.layout import ADDING, COLLECTING, OF_ONE_RANK, Aside, Column, Layout
from kbshell.sheets.decision.meaning import Meaning, Survey
from kbshell.sheets.decision.policies import Row, tables_of
from kbshell.sheets.importing.checking import Origins
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue, read_value
from kbshell.values.names import fold_name

T = TypeVar("T")


def read_tables(layouts: list[Layout], asides: list[Aside], report: Report) -> tuple[m.Model, Origins]:
    """The model is whole only if the report has no errors."""
    for layout in layouts:
        report.recognise((*layout.frame, *layout.preamble))
        for cell, message in layout.faults:
            report.error(message, cell.place)
    layouts = _named_alike([layout for layout in layouts if layout.conclusions])
    _check_order(layouts, report)
    reader = _Reader(layouts, asides, report)
    origins: Origins = {("attribute", name): partial(_at, it.heading) for name, it in reader.usages.items()}
    tables, filling, taken = [], [], set[str]()
    for layout in layouts:
        fills = any(layout is each for each in reader.fillers)
        _describe(layout, fills, report)
        for table, rows in tables_of(layout, reader.rows(layout), reader.ranked(layout), taken, report):
            tables.append(table)
            filling += [(table, layout.title)] * fills
            origins["table", table.name] = partial(_origin, layout, table, rows)
    read = {column.name for layout in layouts for column in layout.inputs}
    concluded = {name for table in tables for name in table.outputs}
    # An empty conclusion that nothing reads would become an input.
    kept = read | concluded | reader.mentioned
    attributes = tuple(domain.attribute for name, domain in reader.domains.items() if name in kept)
    goals = tuple(name for name in reader.usages if name in concluded and name not in read)
    model = m.Model(layouts[0].title if len(layouts) == 1 else None, attributes, goals=goals, tables=tuple(tables))
    spellings = reader.spellings
    for table, title in filling:
        model, names = with_list(model, table, title)
        spellings = {spelling: names.get(name, name) for spelling, name in spellings.items()}
        origins |= {("attribute", new): origins["attribute", old] for old, new in names.items()}
    return replace(model, tests=tuple(cases.tests_of(asides, model, spellings, report))), origins


def _at(cell: Cell, row: int, column: int) -> SheetPlace:
    return cell.place


def _origin(layout: Layout, table: m.Table, rows: list[Row], row: int, column: int) -> SheetPlace:
    name = [*layout.input_names, *table.outputs, ""][min(column, len(table.inputs) + len(table.outputs))]
    if row < 1:
        return next((it for it in layout.columns if it.name == name), layout.conclusions[0]).heading.place
    return layout.cell(rows[row - 1].position, name).place


def _named_alike(tables: list[Layout]) -> list[Layout]:
    """With one spelling for headings that differ only in case and spacing."""
    spellings: dict[str, str] = {}

    def named(columns: Iterable[Column]) -> tuple[Column, ...]:
        return tuple(replace(each, name=spellings.setdefault(fold_name(each.name), each.name)) for each in columns)

    return [replace(table, inputs=named(table.inputs), conclusions=named(table.conclusions)) for table in tables]


def _describe(table: Layout, fills: bool, report: Report) -> None:
    report.found(str(table))
    report.read(table.cells)
    for cells, reason in table.skipped:
        report.skip(cells, reason)
    for assumption in table.assumptions:
        report.assumed(assumption)
    if table.policy is None:
        report.assumed(
            "no hit policy is given, so rules that match together and disagree are a conflict. "
            "For the first match to win, pass --hit-policy F."
        )
    elif table.policy in ("R", "O") and not fills:
        report.assumed(
            f"the order in which {quoted(each.name for each in table.conclusions)} collects its values does not matter."
        )


def _check_order(tables: list[Layout], report: Report) -> None:
    """Other tools run tables in turn, and one may change what was there. In a base, nothing comes first."""
    deciders: dict[str, Layout] = {}
    for table in tables:
        for column in table.conclusions:
            other = deciders.setdefault(column.name, table)
            policies = {table.policy, other.policy}
            if any(each.name == column.name for each in table.inputs):
                message = f"this table both tests and changes '{column.name}', but a base gives it one value"
            elif other is not table and not any(policies <= set(each) for each in (OF_ONE_RANK, COLLECTING, ADDING)):
                message = f"'{column.name}' is also concluded in {other.where}, and nothing says which table wins"
                message += ": join them, or pass --sheet or --cells"
            elif column.name == "Execute":
                message = "this pyDMNrules column runs other tables, which a base cannot do"
            else:
                continue
            report.error(message, column.heading.place)


def _provides_for_others(table: Layout, column: Column) -> bool:
    """Whether an input has values that it does not name, as a dash shows where the first match wins."""
    has_catch_all = any(all(map(is_any, cells)) for cells in zip(*(each.cells for each in table.inputs), strict=True))
    return any(map(is_otherwise if table.policy in (None, "U") and not has_catch_all else is_any, column.cells))


class _Reader:
    """Parses every cell, and works out the attributes from them all. `mentioned` has those that cells name."""

    def __init__(self, tables: list[Layout], asides: list[Aside], report: Report) -> None:
        self._report = report
        self.usages: dict[str, Usage] = {}
        columns = [column for table in tables for column in table.columns]
        for column in columns:
            usage = self.usages.setdefault(column.name, Usage(column.name, column.heading))
            usage.declared, usage.unit = usage.declared or column.kind, usage.unit or column.unit
        headings = {fold_name(name): name for name in self.usages}
        spellings = {
            spelling: headings.get(fold_name(name), name) for aside in asides for spelling, name in aside.names
        }
        spellings |= {column.alias: column.name for column in columns if column.alias}
        spellings |= {name: name for name in self.usages}
        self._names = entries.Names(spellings)
        spellings |= {f"{cases.RESULT} {table.title}": table.conclusions[0].name for table in tables}
        self.spellings = {fold_name(spelling): name for spelling, name in spellings.items()}
        self.mentioned: set[str] = set()
        self._trees: neighbours.Trees = {}
        for table in tables:
            self._survey_conclusions(table)
        self._survey_inputs(tables)
        self.fillers = list(fillers_among(tables, self.mentioned))
        for table in (table for table in tables if table.policy in COLLECTING):
            self._survey_collected(table)
        for heading, cell in (each for aside in asides for case in aside.cases for each in case.cells):
            listing = self.usages.get(self.spellings.get(fold_name(heading.removeprefix("given ")), ""))
            if cell and listing and listing.is_collected and not listing.is_output and cell.text not in ("null", "-"):
                listing.members += [Term(it) for each in cell.text.strip("[]").split(",") if (it := each.strip(' "'))]
        marks = {mark for usage in self.usages.values() if usage.kind.numeric for mark in usage.ways}
        self.domains = {name: Domain(usage, marks, report) for name, usage in self.usages.items()}
        self._meaning = Meaning(self.domains)

    def _survey_conclusions(self, table: Layout) -> None:
        for column in table.conclusions:
            usage = self.usages[column.name]
            usage.is_output, usage.is_ticked = True, column.ticked
            usage.is_collected |= table.policy in COLLECTING and not column.ticked
            usage.is_ordered |= table.policy in (*ADDING, "C<", "C>")
            self._parse(table, column, self._value)
            for survey, tree in self._surveys(column):
                survey.conclusion(column.name, tree)

    def _survey_collected(self, table: Layout) -> None:
        for column in table.conclusions:
            self.usages[column.name].is_collected &= not any(table is each for each in self.fillers)
            for at, (cell, tree) in enumerate(zip(column.cells, self._trees[column], strict=True)):
                if cell and tree and not isinstance(tree, Term) and self.usages[column.name].is_collected:
                    self._report.error("a base can collect only plain values", cell.place)
                    self._trees[column][at] = None

    def _survey_inputs(self, tables: list[Layout]) -> None:
        uses: dict[str, list[Column]] = {}
        for table in tables:
            for column in table.inputs:
                uses.setdefault(column.name, []).append(column)
                self.usages[column.name].is_open |= _provides_for_others(table, column)
                self._parse(table, column, self._test)
        for name, columns in uses.items():
            neighbours.take_as_words(self.usages[name], columns, self._trees, self._report)
        for table in tables:
            neighbours.part_bands(table, self._trees, self._report)
            neighbours.keep_case(table, self._trees)
            for column in table.inputs:
                for survey, tree in self._surveys(column):
                    survey.condition(tree)

    def _surveys(self, column: Column) -> list[tuple[Survey, Node]]:
        """One for each distinct tree, with the first cell that has it."""
        times, first = Counter(map(id, self._trees[column])), dict[int, tuple[Cell, Node]]()
        for cell, tree in zip(column.cells, self._trees[column], strict=True):
            if cell and tree:
                first.setdefault(id(tree), (cell, tree))
        return [(Survey(self.usages, cell, times[key]), tree) for key, (cell, tree) in first.items()]

    def _parse(self, table: Layout, column: Column, parse: Callable[[Layout, Column, Cell, str], Node | None]) -> None:
        """Cells that are spelt alike share one tree, so that all else is done once for them."""
        trees = self._trees[column] = []
        known: dict[object, Node | None] = {}
        for cell, operator in zip(column.cells, column.operators or [""] * len(column.cells), strict=True):
            key = cell and (type(cell.raw), cell.raw, operator)
            if cell and key not in known:
                with self._report.reading(cell):
                    tree = parse(table, column, cell, operator)
                    if tree and table.quotes_all_text and (words := entries.bare_words(tree)):
                        raise BadValue(f"'{words[0]}' names no column, and this dialect quotes its text")
                    for name in entries.columns_in(tree) if tree else ():
                        self.mentioned.add(name)
                        self.usages.setdefault(name, Usage(name, cell))
                    known[key] = tree
            trees.append(known.get(key))
        if column.allowed:
            with self._report.reading(column.allowed):
                self.usages[column.name].allowed.append((column.allowed, entries.condition_in(column.allowed)))

    def _test(self, _: Layout, column: Column, cell: Cell, operator: str) -> Node | None:
        if is_any(cell):
            return None
        if operator in COMPARATORS and not (operator == "=" and entries.is_test(cell)):
            tree = entries.compared(operator, SUBJECT, entries.value_in(cell, self._names, column.name))
        elif not operator or operator in OPERATORS.values():
            tree = entries.condition_in(cell, self._names, column.name)
            if "within" in operator and not entries.operations(tree, ">=", ">"):
                raise BadValue(f"'{cell.text}' is not a range such as [1..5)")
            tree = Operation("not", (tree,)) if operator.startswith("not") else tree
        else:
            raise BadValue(f"the operator '{operator}' beside this cell cannot be read")

        def settled(node: Node) -> Node:
            if isinstance(node, Operation) and node.name == entries.HAS:
                name = entries.columns_in(node)[0]
                self.usages.setdefault(name, Usage(name, cell)).is_collected = True
                return node._replace(name="=")
            return Name(column.name) if node == SUBJECT else node

        return rewritten(tree, settled)

    def _value(self, table: Layout, column: Column, cell: Cell, operator: str) -> Node | None:
        if operator not in ("", "="):
            raise BadValue(f"the operator '{operator}' beside this conclusion cannot be read")
        if is_any(cell) and not cell.text[0].isalpha():
            return None
        if column.ticked or table.policy == "C#":
            return Term("1", raw=column.ticked or 1)
        if (tree := entries.value_in(cell, self._names, column.name)) == NULL:
            return None
        if SUBJECT in walk(tree) or (entries.operations(tree, *COMPARATORS) and not entries.columns_in(tree)):
            raise BadValue(
                "this is a test, where a value is wanted; if its column is an input, pass --conclusion HEADING"
            )
        return tree

    def ranked(self, table: Layout) -> dict[str, list[m.Scalar]]:
        """The allowed values of each conclusion that lists them, where they decide between rules."""
        ranked = {}
        is_ranked = table.policy == "P" or (table.policy == "O" and any(table is each for each in self.fillers))
        for column in table.conclusions if is_ranked else ():
            if column.allowed and not entries.is_test(column.allowed):
                with self._report.reading(column.allowed):
                    ranked[column.name] = list(map(self.domains[column.name].value, self.usages[column.name].listed))
        return ranked

    def rows(self, table: Layout) -> list[Row]:
        rows = [Row(position, start, {}, {}) for position, start in enumerate(table.starts)]
        for column in table.inputs:
            for row, tests in zip(rows, self._meanings(column, self._meaning.conditions), strict=True):
                earlier = row.tests.get(column.name)
                if test := tests and m.all_of(with_ranges([earlier, *tests]) if earlier else tests):
                    row.tests[column.name] = test
        for column in table.conclusions:
            for row, value in zip(rows, self._meanings(column, partial(self._concluded, table, column)), strict=True):
                if value and row.values.setdefault(column.name, value) != value:
                    self._report.error(f"this rule gives '{column.name}' two values", row.start.place)
        return rows

    def _concluded(self, table: Layout, column: Column, tree: Node) -> m.Expression:
        value, attribute = self._meaning.expression(tree, column.name), self.domains[column.name].attribute
        if isinstance(value, m.Constant) and attribute.kind.numeric and table.policy not in ADDING:
            read_value(attribute, value.value)
        return value

    def _meanings(self, column: Column, meaning: Callable[[Node], T]) -> Iterator[T | None]:
        known: dict[int, T] = {}
        for cell, tree in zip(column.cells, self._trees[column], strict=True):
            if cell and tree and id(tree) not in known:
                with self._report.reading(cell):
                    known[id(tree)] = meaning(tree)
            yield known.get(id(tree))
