"""A table's rows as rules, under its hit policy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from kbshell import model as m
from kbshell.feel.conditions import negation
from kbshell.sheets.decision.entries import is_any, is_otherwise
from kbshell.sheets.decision.layout import LAST, Layout
from kbshell.sheets.decision.overlaps import Regions, are_apart
from kbshell.sheets.importing.names import unused
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import Cell

COLLECTING = ("C", "R", "O")
ADDING = ("C+", "C#")
OF_ONE_RANK = (None, "U", "A")

_MOST_COMPARED = 500


@dataclass
class Row:
    """`values` has what the row gives each output, by name."""

    start: Cell
    conditions: list[m.Condition]
    values: dict[str, m.Expression]


def rules_of(
    table: Layout, rows: list[Row], ranked: dict[str, list[m.Scalar]], taken: set[str], report: Report
) -> Iterator[tuple[m.Rule, Cell]]:
    """Each rule, with the first cell of its row. Its name joins those `taken`. `ranked` has the allowed values."""
    stem = re.sub(r"\W+", "_", table.conclusions[0].name).strip("_")[:40] or "rule"
    regions = Regions(condition for row in rows for condition in row.conditions)
    spans = [regions.of(row.conditions) for row in rows]
    for row, (region, _) in zip(rows, spans, strict=True):
        for name in (name for name, bits in region.items() if not bits):
            report.error(
                f"no value of '{name}' can meet this rule; if its range is a name, quote it",
                _cell_of(table, rows.index(row), name).place,
            )
    _warn_of_overlaps(table, rows, spans, report)
    rows = _with_otherwise(table, rows, [region for region, _ in spans])
    priorities = _priorities(table, rows, ranked, report)
    silent: dict[str, list[Row]] = {name: [] for row in rows for name in row.values}
    for position, row in enumerate(rows):
        notes = (column.cells[position] for column in table.annotations)
        because = " ".join(cell.text for cell in notes if cell and cell.text != "-") or None
        for conditions, values in _parts(row, silent):
            name = unused(f"{stem}_{table.numbers[position]}".replace(" ", "_"), taken)
            taken.add(name)
            conclusions = tuple(_conclusion(table.policy, *pair) for pair in values.items())
            yield m.Rule(name, m.all_of(conditions), conclusions, priorities[position], because), row.start
        if table.policy == "F":
            for name in silent.keys() - row.values.keys():
                silent[name].append(row)


def _cell_of(table: Layout, position: int, name: str) -> Cell:
    cells = (column.cells[position] for column in table.inputs if column.name == name)
    return next(filter(None, cells), table.starts[position])


def _warn_of_overlaps(table: Layout, rows: list[Row], spans: list[tuple[dict[str, int], bool]], report: Report) -> None:
    if table.policy not in OF_ONE_RANK or len(rows) > _MOST_COMPARED:
        return
    compared = [
        (row, region)
        for at, (row, (region, is_whole)) in enumerate(zip(rows, spans, strict=True))
        if is_whole
        and (row.conditions or table.policy)
        and not any(is_otherwise(each.cells[at]) for each in table.inputs)
    ]
    clashes = [
        (one.start, other.start)
        for (one, first), (other, second) in combinations(compared, 2)
        if any(other.values.get(name, value) != value for name, value in one.values.items())
        and not are_apart(first, second)
    ]
    if clashes:
        one, other = clashes[0]
        others = f" (one of {len(clashes):,} such pairs)" if len(clashes) > 1 else ""
        report.warning(
            f"this rule and the one at {other.address} overlap and disagree{others}, "
            "so some cases will be conflicts. If the first match should win, pass --hit-policy F",
            one.place,
        )


def _with_otherwise(table: Layout, rows: list[Row], regions: list[dict[str, int]]) -> list[Row]:
    """A row that says `otherwise` rules out the others. Of two such rows, the one that says it further left yields."""
    marks = [[is_otherwise(column.cells[at]) for column in table.inputs] for at in range(len(rows))]
    overlaps = table.policy not in OF_ONE_RANK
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
            if marks[other] < marks[at] and not are_apart(regions[at], regions[other])
            # Where rows are meant to overlap, only those that test the same column are its alternatives.
            if not (overlaps and row.conditions and all(is_any(column.cells[other]) for column in columns))
        )
        ruled_out = (negation(each) for each in dict.fromkeys(rivals) if each)
        narrowed[at] = replace(row, conditions=[*row.conditions, *ruled_out])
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


def _priorities(table: Layout, rows: list[Row], ranked: dict[str, list[m.Scalar]], report: Report) -> list[int]:
    if table.policy in ("F", LAST):
        return list(range(1, len(rows) + 1))[:: -1 if table.policy == "F" else 1]
    if table.policy in ("P", "C<", "C>"):
        return _by_value(table, rows, ranked, report)
    catch_alls = [row for row in rows if not row.conditions]
    if table.policy is None and len(catch_alls) == 1 < len(rows):
        where = catch_alls[0].start.address
        report.assumed(f"the rule at {where} has no conditions, so it applies only where no other rule does.")
        return [0 if row.conditions else -1 for row in rows]
    return [0] * len(rows)


def _by_value(table: Layout, rows: list[Row], ranked: dict[str, list[m.Scalar]], report: Report) -> list[int]:
    """The earliest allowed value wins under P, the least under C< and the greatest under C>."""
    policy, heading = table.policy, table.conclusions[0].heading
    names = [column.name for column in table.conclusions if policy != "P" or ranked.get(column.name)]
    if not names:
        report.error("the hit policy P needs this column's values listed under it, highest first", heading.place)

    def rank(row: Row, name: str) -> float:
        match row.values.get(name):
            case m.Constant(value) if policy == "P" and value in ranked[name]:
                return -ranked[name].index(value)
            case m.Constant(int(number) | float(number)) if policy != "P" and len(names) == 1:
                return -number if policy == "C<" else number
            case None:
                return float("-inf")
        needed = "values that are listed under the heading" if policy == "P" else "one column of plain numbers"
        report.error(f"the hit policy {policy} can rank only {needed}", row.start.place)
        return 0

    ranks = [tuple(rank(row, name) for name in names) for row in rows]
    order = {each: position for position, each in enumerate(sorted(set(ranks)), 1)}
    return [order[each] for each in ranks]
