"""The decision tables of a workbook as one model. They chain by the names of their columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product

from kbshell import model as m
from kbshell.sheets.decision import entries, meaning
from kbshell.sheets.decision.attributes import Domain, Usage, observe
from kbshell.sheets.decision.captions import OPERATORS
from kbshell.sheets.decision.entries import (
    NULL,
    SUBJECT,
    Name,
    Names,
    Node,
    Operation,
    Term,
    is_any,
    is_otherwise,
    walk,
)
from kbshell.sheets.decision.layout import Column, Layout
from kbshell.sheets.decision.rules import ADDING, COLLECTING, OF_ONE_RANK, Row, rules_of
from kbshell.sheets.importing.checking import Origins
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import Cell, number_in
from kbshell.values import BadValue, read_boolean, read_value
from kbshell.values.names import fold, fold_name


def read_tables(tables: list[Layout], glossary: dict[str, str], report: Report) -> tuple[m.Model, Origins]:
    """`glossary` has the variables that the workbook declares, by each of their spellings.

    The model is whole only if the report has no errors.
    """
    for table in tables:
        report.recognise((*table.frame, *table.preamble))
        for cell, message in table.faults:
            report.error(message, cell.place)
    reader = _Reader(_named_alike([table for table in tables if table.conclusions]), glossary, report)
    rules: list[m.Rule] = []
    origins: Origins = {("attribute", name): usage.heading.place for name, usage in reader.usages.items()}
    taken: set[str] = set()
    rows = {table: reader.rows(table) for table in reader.tables}
    has_bad_cells = bool(report.errors)
    for table in reader.tables:
        _describe(table, report)
        complete = rows[table] if not has_bad_cells else [replace(row, values={}) for row in rows[table]]
        for rule, first in rules_of(table, complete, reader.ranked(table), taken, report):
            rules.append(rule)
            origins["rule", rule.name] = first.place
    _check_order(reader.tables, report)
    read = {column.name for table in reader.tables for column in table.inputs}
    concluded = {m.target(conclusion) for rule in rules for conclusion in rule.conclusions}
    unused = {
        name for name, usage in reader.usages.items() if usage.is_output and name not in {*concluded, *reader.mentioned}
    }
    attributes = tuple(domain.attribute for name, domain in reader.domains.items() if name not in unused)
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
                report.error(
                    f"this table both tests and changes '{column.name}', but a base gives it one value",
                    column.heading.place,
                )
            elif other is not table and not any(policies <= set(each) for each in (OF_ONE_RANK, COLLECTING, ADDING)):
                message = f"'{column.name}' is also concluded in {other.where}, and nothing says which table wins"
                report.error(f"{message}: join them, or pass --sheet or --cells", column.heading.place)


def _rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Operation):
        node = Operation(node.name, tuple(_rewritten(each, change) for each in node.operands))
    return change(node)


def _has(node: Node | None, *names: str) -> bool:
    return node is not None and any(isinstance(each, Operation) and each.name in names for each in walk(node))


def _provides_for_others(table: Layout, column: Column) -> bool:
    """Whether an input has values that it does not name, as a dash shows where the first match wins."""
    has_catch_all = any(all(map(is_any, cells)) for cells in zip(*(each.cells for each in table.inputs), strict=True))
    return any(map(is_otherwise if table.policy in (None, "U") and not has_catch_all else is_any, column.cells))


class _Reader:
    def __init__(self, tables: list[Layout], glossary: dict[str, str], report: Report) -> None:
        self.tables, self._report = tables, report
        self.usages: dict[str, Usage] = {}
        columns = [column for table in tables for column in table.columns]
        for column in columns:
            usage = self.usages.setdefault(column.name, Usage(column.name, column.heading))
            usage.declared, usage.unit = usage.declared or column.kind, usage.unit or column.unit
        headings = {fold_name(name): name for name in self.usages}
        spellings = {spelling: headings.get(fold_name(name), name) for spelling, name in glossary.items()}
        spellings |= {column.alias: column.name for column in columns if column.alias}
        self._names = Names(spellings | {name: name for name in self.usages})
        self.mentioned: set[str] = set()
        self._nodes: dict[Column, list[Node | None]] = {}
        for table in tables:
            for column in table.conclusions:
                self._survey_conclusion(table, column)
        for table in tables:
            for column in table.inputs:
                self.usages[column.name].is_open |= _provides_for_others(table, column)
                self._nodes[column] = self._parsed(table, column, self._test)
        self._survey_inputs()
        marks = {mark for usage in self.usages.values() if usage.kind.numeric for mark in usage.ways}
        self.domains = {name: Domain(usage, marks, report) for name, usage in self.usages.items()}
        self._meaning = meaning.Meaning(self.domains)

    def _parsed(
        self, table: Layout, column: Column, parse: Callable[[Cell, str, str], Node | None]
    ) -> list[Node | None]:
        """A tree for each rule, or None where the cell says nothing or is bad. Equal cells are parsed once."""
        known: dict[tuple[object, ...], Node | None] = {}
        nodes: list[Node | None] = [None] * len(column.cells)
        for at, cell in enumerate(column.cells):
            operator = column.operators[at] if column.operators else ""
            if cell and (key := (cell.text, type(cell.raw), operator)) not in known:
                with self._report.reading(cell):
                    known[key] = self._checked(table, cell, parse(cell, operator, column.name))
            nodes[at] = known.get(key) if cell else None
        if column.allowed:
            with self._report.reading(column.allowed):
                self.usages[column.name].allowed.append((column.allowed, entries.condition_in(column.allowed)))
        return nodes

    def _checked(self, table: Layout, cell: Cell, node: Node | None) -> Node | None:
        for each in walk(node) if node else ():
            if isinstance(each, Name):
                self.usages.setdefault(each.column, Usage(each.column, cell))
            elif table.quotes_all_text and isinstance(each, Term) and entries.is_bare_word(each):
                raise BadValue(f"'{each.text}' names no column, and this dialect quotes its text")
        return node

    def _test(self, cell: Cell, operator: str, name: str) -> Node | None:
        if is_any(cell):
            return None
        if operator in entries.COMPARATORS and not (operator == "=" and entries.is_test(cell)):
            node = entries.compared(operator, SUBJECT, entries.value_in(cell, self._names, name))
        elif not operator or operator in OPERATORS.values():
            node = entries.condition_in(cell, self._names, name)
            if "within" in operator and not _has(node, ">=", ">"):
                raise BadValue(f"'{cell.text}' is not a range such as [1..5)")
            node = Operation("not", (node,)) if operator.startswith("not") else node
        else:
            raise BadValue(f"the operator '{operator}' beside this cell cannot be read")
        meaning.check(node, True)
        self.mentioned.update(each.column for each in walk(node) if isinstance(each, Name))
        self.mentioned.add(name)
        return _rewritten(node, lambda each: Name(name) if each == SUBJECT else each)

    def _survey_conclusion(self, table: Layout, column: Column) -> None:
        def value(cell: Cell, operator: str, name: str) -> Node | None:
            if operator not in ("", "="):
                raise BadValue(f"the operator '{operator}' beside this conclusion cannot be read")
            if is_any(cell) and not cell.text[0].isalpha():
                return None
            if column.ticked or table.policy == "C#":
                return Term("1", raw=column.ticked or 1)
            if (node := entries.value_in(cell, self._names, name)) == NULL:
                return None
            meaning.check(node, False)
            if SUBJECT in walk(node) or (table.policy in COLLECTING and not isinstance(node, Term)):
                raise BadValue(
                    "a conclusion cannot be ?" if SUBJECT in walk(node) else "a base can collect only plain values"
                )
            self.mentioned.update(each.column for each in walk(node) if isinstance(each, Name))
            return node

        usage = self.usages[column.name]
        usage.is_output, usage.is_ticked = True, column.ticked
        usage.is_collected |= table.policy in COLLECTING and not column.ticked
        usage.is_ordered |= table.policy in ADDING
        if column.name == "Execute":
            self._report.error("this column runs other tables, which a base cannot do", column.heading.place)
        self._nodes[column] = self._parsed(table, column, value)
        for cell, node in zip(column.cells, self._nodes[column], strict=True):
            if cell and node:
                observe(cell, Operation("=", (Name(column.name), node)), self.usages, concludes=True)

    def _survey_inputs(self) -> None:
        uses = defaultdict(list)
        for table in self.tables:
            for column in table.inputs:
                uses[column.name].append(column)
        for name, columns in uses.items():
            self._take_as_words(self.usages[name], columns)
        for table in self.tables:
            self._part_bands(table)
            self._keep_case(table)
            for column in table.inputs:
                for cell, node in zip(column.cells, self._nodes[column], strict=True):
                    if cell and node:
                        observe(cell, node, self.usages)

    def _take_as_words(self, usage: Usage, columns: list[Column]) -> None:
        """A cell that another table concludes is that value. So are ranges in words, if nothing speaks of numbers."""
        values = {fold(term.text) for _, term in usage.concluded if term.raw is None and number_in(term.text) is None}
        cells = [
            (column, at, cell)
            for column in columns
            for at, cell in enumerate(column.cells)
            if cell and self._nodes[column][at]
        ]
        phrases = {cell: None for column, at, cell in cells if _has(self._nodes[column][at], "phrase")}
        has_figures = any(
            cell not in phrases and (cell.number is not None or entries.is_test(cell)) for *_, cell in cells
        )
        is_numeric = has_figures or usage.is_output or usage.is_open or usage.declared or usage.unit or usage.allowed
        if phrases and not is_numeric:
            values |= {fold(cell.text) for cell in phrases}
            self._report.assumed(
                f"'{usage.name}' is answered in words, such as '{next(iter(phrases)).text}'. "
                "To answer with a number, write one of its cells with a sign, as in > 10."
            )
        for column, at, cell in cells:
            if fold(cell.text) in values and not column.operators:
                self._nodes[column][at] = Operation("=", (Name(usage.name), Term(cell.text)))

    def _keep_case(self, table: Layout) -> None:
        """Where case alone tells two rules apart, as with MB and Mb, it counts as it does in quotes."""
        alike = defaultdict(list)
        for at, cells in enumerate(zip(*(column.cells for column in table.inputs), strict=True)):
            alike[tuple(cell and fold(cell.text) for cell in cells)].append(at)
        for column, rules in product(table.inputs, alike.values()):
            words = {at: cell.text for at in rules if (cell := column.cells[at]) and cell.text.isalnum()}
            if len(set(words.values())) > 1 and read_boolean(words[rules[0]]) is None:
                for at, word in words.items():
                    self._nodes[column][at] = Operation("=", (Name(column.name), Term(word, quoted=True)))

    def _part_bands(self, table: Layout) -> None:
        """A band that runs `to` a value gives it up, if another band starts there whose other tests are the same."""
        banded = dict.fromkeys(
            each.name for each in table.inputs if any(_has(node, "to") for node in self._nodes[each])
        )
        others = [self._nodes[column] for column in table.inputs if column.name not in banded]
        groups = [tuple(nodes[at] for nodes in others) for at in range(len(table.starts))]
        for name in banded:
            columns = [self._nodes[column] for column in table.inputs if column.name == name]
            ends = [
                {
                    each.name: _figure(each.operands[1])
                    for nodes in columns
                    if (node := nodes[at])
                    for each in walk(node)
                    if isinstance(each, Operation) and each.name in (">=", "=", "to")
                }
                for at in range(len(groups))
            ]
            starts = {(group, each.get(">=", each.get("="))) for group, each in zip(groups, ends, strict=True)}
            shared = [
                at
                for at, each in enumerate(ends)
                if "to" in each and each["to"] != each.get(">=") and (groups[at], each["to"]) in starts
            ]
            for at, nodes in ((at, nodes) for at in shared for nodes in columns):
                if node := nodes[at]:
                    nodes[at] = _rewritten(
                        node,
                        lambda each: (
                            each._replace(name="<") if isinstance(each, Operation) and each.name == "to" else each
                        ),
                    )
            if shared:
                self._report.assumed(
                    f"where two bands of '{name}' share an end, as at {ends[shared[0]]['to']}, it is in the higher "
                    "one. For the lower, write ranges such as (1..5] in one column."
                )

    def ranked(self, table: Layout) -> dict[str, list[m.Scalar]]:
        """The allowed values of each conclusion that lists them, where they decide between rules."""
        columns = (column for column in table.conclusions if column.allowed and not entries.is_test(column.allowed))
        names = [column.name for column in columns] if table.policy == "P" and not self._report.errors else []
        return {name: list(map(self.domains[name].value, self.usages[name].listed)) for name in names}

    def rows(self, table: Layout) -> list[Row]:
        rows = [Row(start, [], {}) for start in table.starts]
        for column in table.columns:
            attribute, is_input = self.domains[column.name].attribute, column in table.inputs
            for row, cell, node in zip(rows, column.cells, self._nodes[column], strict=True):
                if cell and node:
                    with self._report.reading(cell):
                        if is_input:
                            row.conditions = meaning.with_ranges([*row.conditions, *self._meaning.conditions(node)])
                            continue
                        value = row.values[column.name] = self._meaning.expression(node, column.name)
                        if isinstance(value, m.Constant) and attribute.kind.numeric and table.policy not in ADDING:
                            read_value(attribute, value.value)
        return rows


def _figure(node: Node) -> object:
    """What tells equal ends, before their column's type is known."""
    figure = (
        number_in(node.text.partition(" ")[0] if node.text[-1].isalpha() else node.text)
        if isinstance(node, Term)
        else None
    )
    return f"{figure:.15g}" if figure is not None else node[0]
