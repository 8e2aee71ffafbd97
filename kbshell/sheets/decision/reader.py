"""The decision tables of a workbook as one model. They chain by the names of their columns."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from kbshell import model as m
from kbshell.feel.conditions import with_ranges
from kbshell.feel.trees import COMPARATORS, NULL, SUBJECT, Name, Node, Operation, Term, rewritten, walk
from kbshell.sheets.decision import entries, meaning, neighbours
from kbshell.sheets.decision.attributes import Domain, Usage
from kbshell.sheets.decision.captions import OPERATORS
from kbshell.sheets.decision.entries import is_any, is_otherwise
from kbshell.sheets.decision.layout import Column, Layout
from kbshell.sheets.decision.rules import ADDING, COLLECTING, OF_ONE_RANK, Row, rules_of
from kbshell.sheets.importing.checking import Origins
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue, read_value
from kbshell.values.names import fold_name


def read_tables(tables: list[Layout], glossary: dict[str, str], report: Report) -> tuple[m.Model, Origins]:
    """`glossary` has the variables that the workbook declares, by each of their spellings.

    The model is whole only if the report has no errors.
    """
    for table in tables:
        report.recognise((*table.frame, *table.preamble))
        for cell, message in table.faults:
            report.error(message, cell.place)
    tables = _named_alike([table for table in tables if table.conclusions])
    _check_order(tables, report)
    reader = _Reader(tables, glossary, report)
    rules: list[m.Rule] = []
    origins: Origins = {("attribute", name): usage.heading.place for name, usage in reader.usages.items()}
    taken: set[str] = set()
    for table in tables:
        _describe(table, report)
        for rule, first in rules_of(table, reader.rows(table), reader.ranked(table), taken, report):
            rules.append(rule)
            origins["rule", rule.name] = first.place
    read = {column.name for table in tables for column in table.inputs}
    concluded = {m.target(conclusion) for rule in rules for conclusion in rule.conclusions}
    # An empty conclusion that nothing reads would become an input.
    kept = read | concluded | reader.mentioned
    attributes = tuple(domain.attribute for name, domain in reader.domains.items() if name in kept)
    goals = tuple(name for name in reader.usages if name in concluded and name not in read)
    return m.Model(tables[0].title if len(tables) == 1 else None, attributes, goals=goals, rules=tuple(rules)), origins


def _named_alike(tables: list[Layout]) -> list[Layout]:
    """With one spelling for headings that differ only in case and spacing."""
    spellings: dict[str, str] = {}

    def named(columns: Iterable[Column]) -> tuple[Column, ...]:
        return tuple(replace(each, name=spellings.setdefault(fold_name(each.name), each.name)) for each in columns)

    return [replace(table, inputs=named(table.inputs), conclusions=named(table.conclusions)) for table in tables]


def _describe(table: Layout, report: Report) -> None:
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
    elif table.policy in ("R", "O"):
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

    def __init__(self, tables: list[Layout], glossary: dict[str, str], report: Report) -> None:
        self._report = report
        self.usages: dict[str, Usage] = {}
        columns = [column for table in tables for column in table.columns]
        for column in columns:
            usage = self.usages.setdefault(column.name, Usage(column.name, column.heading))
            usage.declared, usage.unit = usage.declared or column.kind, usage.unit or column.unit
        headings = {fold_name(name): name for name in self.usages}
        spellings = {spelling: headings.get(fold_name(name), name) for spelling, name in glossary.items()}
        spellings |= {column.alias: column.name for column in columns if column.alias}
        self._names = entries.Names(spellings | {name: name for name in self.usages})
        self.mentioned: set[str] = set()
        self._trees: neighbours.Trees = {}
        for table in tables:
            self._survey_conclusions(table)
        self._survey_inputs(tables)
        marks = {mark for usage in self.usages.values() if usage.kind.numeric for mark in usage.ways}
        self.domains = {name: Domain(usage, marks, report) for name, usage in self.usages.items()}
        self._meaning = meaning.Meaning(self.domains)

    def _survey_conclusions(self, table: Layout) -> None:
        for column in table.conclusions:
            usage = self.usages[column.name]
            usage.is_output, usage.is_ticked = True, column.ticked
            usage.is_collected |= table.policy in COLLECTING and not column.ticked
            usage.is_ordered |= table.policy in ADDING
            self._parse(table, column, self._value)
            for cell, tree in self._filled(column):
                meaning.observe(cell, Operation("=", (Name(column.name), tree)), self.usages, concludes=True)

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
                for cell, tree in self._filled(column):
                    meaning.observe(cell, tree, self.usages)

    def _filled(self, column: Column) -> list[tuple[Cell, Node]]:
        return [(cell, tree) for cell, tree in zip(column.cells, self._trees[column], strict=True) if cell and tree]

    def _parse(self, table: Layout, column: Column, parse: Callable[[Layout, Column, Cell, str], Node | None]) -> None:
        trees: list[Node | None] = [None] * len(column.cells)
        self._trees[column] = trees
        for at, cell in enumerate(column.cells):
            if cell:
                with self._report.reading(cell):
                    tree = parse(table, column, cell, column.operators[at] if column.operators else "")
                    if tree and table.quotes_all_text and (words := entries.bare_words(tree)):
                        raise BadValue(f"'{words[0]}' names no column, and this dialect quotes its text")
                    for name in entries.columns_in(tree) if tree else ():
                        self.mentioned.add(name)
                        self.usages.setdefault(name, Usage(name, cell))
                    trees[at] = tree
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
        meaning.check(tree, is_condition=True)
        return rewritten(tree, lambda each: Name(column.name) if each == SUBJECT else each)

    def _value(self, table: Layout, column: Column, cell: Cell, operator: str) -> Node | None:
        if operator not in ("", "="):
            raise BadValue(f"the operator '{operator}' beside this conclusion cannot be read")
        if is_any(cell) and not cell.text[0].isalpha():
            return None
        if column.ticked or table.policy == "C#":
            return Term("1", raw=column.ticked or 1)
        if (tree := entries.value_in(cell, self._names, column.name)) == NULL:
            return None
        meaning.check(tree, is_condition=False)
        if SUBJECT in walk(tree):
            raise BadValue("? stands for an input's value, so it has no place in a conclusion")
        if table.policy in COLLECTING and not isinstance(tree, Term):
            raise BadValue("a base can collect only plain values")
        return tree

    def ranked(self, table: Layout) -> dict[str, list[m.Scalar]]:
        """The allowed values of each conclusion that lists them, where they decide between rules."""
        ranked = {}
        for column in table.conclusions if table.policy == "P" else ():
            if column.allowed and not entries.is_test(column.allowed):
                with self._report.reading(column.allowed):
                    ranked[column.name] = list(map(self.domains[column.name].value, self.usages[column.name].listed))
        return ranked

    def rows(self, table: Layout) -> list[Row]:
        rows = [Row(start, [], {}) for start in table.starts]
        for column in table.columns:
            attribute, is_input = self.domains[column.name].attribute, column in table.inputs
            for row, cell, tree in zip(rows, column.cells, self._trees[column], strict=True):
                if cell and tree:
                    with self._report.reading(cell):
                        if is_input:
                            row.conditions = with_ranges([*row.conditions, *self._meaning.conditions(tree)])
                            continue
                        value = row.values[column.name] = self._meaning.expression(tree, column.name)
                        if isinstance(value, m.Constant) and attribute.kind.numeric and table.policy not in ADDING:
                            read_value(attribute, value.value)
        return rows
