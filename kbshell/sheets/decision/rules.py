"""A table's rows as rules, under its hit policy."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kbshell import model as m
from kbshell.sheets.decision.conditions import negation
from kbshell.sheets.decision.entries import is_any, is_otherwise
from kbshell.sheets.decision.table import Table
from kbshell.sheets.importing.names import unused
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import Cell

COLLECTING = ("C", "R", "O")
ADDING = ("C+", "C#")


@dataclass
class Row:
    """`values` has what the row gives each output, by name."""

    conditions: list[m.Condition]
    values: dict[str, m.Expression]


def rules_of(
    table: Table, rows: list[Row], attribute: Callable[[str], m.Attribute], taken: set[str], report: Report
) -> Iterator[tuple[m.Rule, Cell]]:
    """Each rule, with the first cell of its row. Its name joins those `taken`."""
    stem = re.sub(r"\W+", "_", table.outputs[0].heading.text).strip("_")[:40] or "rule"
    rows = _with_otherwise(table, rows)
    priorities = _priorities(table, rows, attribute, report)
    silent: dict[str, list[Row]] = {name: [] for row in rows for name in row.values}
    for position, row in enumerate(rows):
        notes = (column.cells[position] for column in table.annotations)
        because = " ".join(cell.text for cell in notes if cell and cell.text != "-") or None
        for conditions, values in _parts(row, silent):
            name = unused(f"{stem}_{table.numbers[position]}".replace(" ", "_"), taken)
            taken.add(name)
            conclusions = tuple(_conclusion(table.policy, *pair) for pair in values.items())
            yield m.Rule(name, m.all_of(conditions), conclusions, priorities[position], because), table.firsts[position]
        if table.policy == "F":
            for name in silent.keys() - row.values.keys():
                silent[name].append(row)


def _with_otherwise(table: Table, rows: list[Row]) -> list[Row]:
    """A row that says `otherwise` rules out the others. Of two such rows, the one that says it further left yields."""
    marks = [[is_otherwise(column.cells[at]) for column in table.inputs] for at in range(len(rows))]
    overlaps = table.policy not in (None, "U", "A")
    # A lone row with no conditions needs none: it becomes the fallback.
    has_fallback = table.policy is None and sum(not row.conditions for row in rows) == 1
    narrowed = list(rows)
    for at, row in enumerate(rows):
        columns = [column for column, marked in zip(table.inputs, marks[at], strict=True) if marked]
        if not columns or (has_fallback and not row.conditions):
            continue
        rivals = (
            m.all_of([each for each in rival.conditions if each not in row.conditions])
            for other, rival in enumerate(rows)
            if marks[other] < marks[at] and not table.are_apart(at, other)
            # Where rows are meant to overlap, only those that test the same column are its alternatives.
            if not (overlaps and row.conditions and all(is_any(column.cells[other]) for column in columns))
        )
        narrowed[at] = Row([*row.conditions, *(negation(each) for each in dict.fromkeys(rivals) if each)], row.values)
    return narrowed


def _parts(row: Row, silent: dict[str, list[Row]]) -> Iterator[tuple[list[m.Condition], dict[str, m.Expression]]]:
    """When the first match leaves an output empty, no later row may fill it."""
    if free := {name: value for name, value in row.values.items() if not silent[name]}:
        yield row.conditions, free
    for name, value in row.values.items():
        earlier = [m.all_of(each.conditions) for each in silent[name]]
        if earlier and None not in earlier:
            yield [*row.conditions, *(negation(each) for each in earlier if each)], {name: value}


def _conclusion(policy: str | None, name: str, value: m.Expression) -> m.Conclusion:
    if policy in COLLECTING and isinstance(value, m.Constant):
        return m.Member(name, str(value.value))
    return m.Add(name, value) if policy in ADDING else m.Assign(name, value)


def _priorities(table: Table, rows: list[Row], attribute: Callable[[str], m.Attribute], report: Report) -> list[int]:
    if table.policy == "F":
        return list(range(len(rows), 0, -1))
    if table.policy in ("P", "C<", "C>"):
        return _by_value(table, rows, attribute, report)
    catch_alls = [position for position, row in enumerate(rows) if not row.conditions]
    if table.policy is None and len(catch_alls) == 1 < len(rows):
        where = table.firsts[catch_alls[0]].address
        report.assumed(f"the rule at {where} has no conditions, so it applies only where no other rule does.")
        return [0 if row.conditions else -1 for row in rows]
    return [0] * len(rows)


def _by_value(table: Table, rows: list[Row], attribute: Callable[[str], m.Attribute], report: Report) -> list[int]:
    """The earliest allowed value wins under P, the least under C< and the greatest under C>."""
    heading = table.outputs[0].heading
    outputs = [attribute(column.heading.text) for column in table.outputs]
    if table.policy == "P":
        outputs = [each for each, column in zip(outputs, table.outputs, strict=True) if column.allowed and each.values]
        if not outputs:
            report.error("the hit policy P needs this column's values listed under it, highest first", heading.place)
    elif len(outputs) > 1 or not outputs[0].kind.numeric:
        report.error(f"the hit policy {table.policy} needs one column of numbers as its conclusion", heading.place)
        outputs = []
    sign = -1 if table.policy == "C<" else 1

    def rank(row: Row, first: int) -> tuple[float, ...]:
        ranks: list[float] = []
        for output in outputs:
            match row.values.get(output.name):
                case m.Constant(str(value)):
                    ranks.append(-output.values.index(value))
                case m.Constant(int(number) | float(number)):
                    ranks.append(sign * number)
                case None:
                    ranks.append(-len(output.values))
                case _:
                    report.error(f"the hit policy {table.policy} cannot rank a formula", table.firsts[first].place)
        return tuple(ranks)

    ranks = [rank(row, position) for position, row in enumerate(rows)]
    order = {each: position for position, each in enumerate(sorted(set(ranks)), 1)}
    return [order[each] for each in ranks]
