"""The decision tables of a workbook as one model. They chain by the names of their columns."""

from functools import partial

from kbshell import model as m
from kbshell.diagnostics import counted
from kbshell.sheets.decision.attributes import Domain, Usage
from kbshell.sheets.decision.bands import join_ends
from kbshell.sheets.decision.conditions import condition_of
from kbshell.sheets.decision.entries import Entry, Term, entry_in, is_any, is_nothing, term_in
from kbshell.sheets.decision.formulas import Formulas
from kbshell.sheets.decision.phrases import read_phrases
from kbshell.sheets.decision.rules import ADDING, COLLECTING, Row, rules_of
from kbshell.sheets.decision.table import POLICY_NAMES, Column, Table
from kbshell.sheets.importing.checking import Origins
from kbshell.sheets.importing.report import Report, quoted, some
from kbshell.sheets.importing.view import Cell
from kbshell.values import read_value
from kbshell.values.names import fold_name


def read_tables(tables: list[Table], report: Report) -> tuple[m.Model, Origins]:
    for table in tables:
        join_ends(table)
    read_phrases(tables, report)
    reader = _Reader(tables, report)
    rules: list[m.Rule] = []
    origins: Origins = {}
    taken: set[str] = set()
    for table in tables:
        _describe(table, report)
        rows = [reader.row(table, position) for position in range(len(table.firsts))]
        for rule, first in rules_of(table, rows, reader.attribute, taken, report):
            rules.append(rule)
            origins["rule", rule.name] = first.place
    report.stop_if_errors()
    origins |= {("attribute", usage.heading.text): usage.heading.place for usage in reader.usages.values()}
    attributes = tuple(domain.attribute for domain in reader.domains.values())
    read = {fold_name(column.heading.text) for table in tables for column in table.inputs}
    goals = tuple(usage.heading.text for key, usage in reader.usages.items() if usage.is_output and key not in read)
    title = tables[0].title.text if tables[0].title and len(tables) == 1 else None
    return m.Model(title, attributes, goals=goals, rules=tuple(rules)), origins


def _describe(table: Table, report: Report) -> None:
    def headings(columns: list[Column]) -> str:
        return quoted(column.heading.text for column in columns)

    policy = f", hit policy {table.policy} ({POLICY_NAMES[table.policy]})" if table.policy else ""
    turned = ", one in each column" if table.view.is_transposed else ""
    notes = f", explained by {headings(table.annotations)}" if table.annotations else ""
    report.found(
        f"A decision table in {table.where}{policy}: {counted(len(table.firsts), 'rule')}{turned}, "
        f"from {headings(table.inputs) or 'no inputs'} to {headings(table.outputs)}{notes}."
    )
    for remark in table.remarks:
        report.assumed(remark)
    if table.notes:
        report.skipped(f"{some(cell.address for cell in table.notes)} of {table.view.name}, no part of a rule.")
    for cell, message in table.faults:
        report.error(message, cell.place)
    if table.policy is None:
        report.assumed(
            "no hit policy is given, so rules that match together and disagree are a conflict. "
            "For the first match to win, pass --hit-policy F."
        )
    elif table.policy in ("R", "O"):
        report.assumed(f"the order in which {headings(table.outputs)} collects its values does not matter.")


class _Reader:
    def __init__(self, tables: list[Table], report: Report) -> None:
        self._report = report
        self.usages: dict[str, Usage] = {}
        for table in tables:
            for column in (*table.inputs, *table.outputs):
                self.usages.setdefault(fold_name(column.heading.text), Usage(column.heading))
        self._formulas = Formulas({key: usage.heading.text for key, usage in self.usages.items()})
        self._entries: dict[Cell, Entry] = {}
        self._terms: dict[Cell, Term] = {}
        self._expressions: dict[Term, m.Expression] = {}
        for table in tables:
            self._survey(table)
        spellings = [usage.spelling for usage in self.usages.values()]
        marks = {mark for spelling in spellings if spelling.kind.numeric for mark in spelling.ways}
        self.domains = {key: Domain(usage, marks, report) for key, usage in self.usages.items()}

    def attribute(self, heading: str) -> m.Attribute:
        return self.domains[fold_name(heading)].attribute

    def _survey(self, table: Table) -> None:
        for column in (*table.inputs, *table.outputs):
            usage = self.usages[fold_name(column.heading.text)]
            if column.allowed:
                with self._report.reading(column.allowed):
                    usage.allowed.append((column.allowed, entry_in(column.allowed)))
            if column in table.inputs:
                self._survey_input(table, column, usage)
            else:
                self._survey_output(table, column, usage)

    def _survey_input(self, table: Table, column: Column, usage: Usage) -> None:
        usage.falls_through |= table.falls_through(column)
        for cell in dict.fromkeys(column.cells):
            if cell and not is_any(cell):
                with self._report.reading(cell):
                    entry = self._entries[cell] = entry_in(cell)
                    plain = tuple(
                        tuple(test for test in each if test[0] == "=" or not self._computes(test[1], usage))
                        for each in entry.alternatives
                    )
                    usage.tested.append((cell, entry._replace(alternatives=plain)))

    def _survey_output(self, table: Table, column: Column, usage: Usage) -> None:
        usage.is_output = True
        usage.is_collected |= table.policy in COLLECTING
        usage.is_computed |= table.policy in ADDING
        for cell in dict.fromkeys(column.cells):
            if cell and not is_nothing(cell):
                with self._report.reading(cell):
                    self._terms[cell] = Term("1", raw=1) if table.policy == "C#" else term_in(cell)
        terms = [(cell, self._terms[cell]) for cell in dict.fromkeys(column.cells) if cell and cell in self._terms]
        # A word may happen to be a heading too, so formulas are looked for only where all else is a number.
        worded = [term for _, term in terms if any(map(str.isalpha, term.text))]
        computed = not usage.is_collected and all(self._formulas.expression(term) for term in worded)
        bare = all(fold_name(term.text) in self.usages for term in worded) and len(worded) == len(terms)
        usage.concluded += [
            (cell, term) for cell, term in terms if not (computed and not bare and self._computes(term, usage))
        ]

    def _computes(self, term: Term, usage: Usage) -> bool:
        expression = self._formulas.expression(term)
        if expression is None:
            return False
        self._expressions[term] = expression
        usage.is_computed = True
        for node in m.walk(expression):
            if isinstance(node, m.Ref):
                self.usages[fold_name(node.attribute)].is_computed = True
        return True

    def _operand(self, domain: Domain, term: Term, alone: bool = False) -> m.Expression:
        if term in self._expressions and domain.attribute.kind in (m.Kind.NUMBER, m.Kind.DATE):
            return self._expressions[term]
        return m.Constant(domain.value(term, alone))

    def row(self, table: Table, position: int) -> Row:
        row = Row([], {})
        for column in table.inputs:
            domain, cell = self.domains[fold_name(column.heading.text)], column.cells[position]
            if cell and cell in self._entries:
                with self._report.reading(cell):
                    condition = condition_of(self._entries[cell], domain.attribute, partial(self._operand, domain))
                    row.conditions += condition.operands if isinstance(condition, m.And) else [condition]
        for column in table.outputs:
            domain, cell = self.domains[fold_name(column.heading.text)], column.cells[position]
            if cell and cell in self._terms:
                with self._report.reading(cell):
                    value = row.values[domain.attribute.name] = self._operand(domain, self._terms[cell])
                    if isinstance(value, m.Constant) and domain.attribute.kind.numeric and table.policy not in ADDING:
                        read_value(domain.attribute, value.value)
        return row
