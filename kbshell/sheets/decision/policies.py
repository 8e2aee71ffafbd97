"""A table's rows as `table` statements. A hit policy that the language lacks becomes an order of rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

from kbshell import model as m
from kbshell.feel.conditions import any_of, negation
from kbshell.sheets.decision.entries import is_otherwise
from kbshell.sheets.decision.layout import LANGUAGE_POLICIES, LAST, OF_ONE_RANK, Layout
from kbshell.sheets.decision.overlaps import Regions, are_apart
from kbshell.sheets.importing.names import unused
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import Cell

_MOST_COMPARED = 500


@dataclass(eq=False)
class Row:
    """`tests` and `values` are by attribute. `otherwise` tells of each input whether its cell says so."""

    position: int
    start: Cell
    tests: dict[str, m.Condition]
    values: dict[str, m.Expression]
    otherwise: tuple[bool, ...] = ()


def tables_of(
    layout: Layout, rows: list[Row], ranked: dict[str, list[m.Scalar]], taken: set[str], report: Report
) -> Iterator[tuple[m.Table, list[Row]]]:
    """Each table with its rows, under a name that joins those `taken`. `ranked` has the allowed values."""
    regions = Regions(test for row in rows for test in row.tests.values())
    is_empty = cache(regions.is_empty)
    for row in rows:
        row.otherwise = tuple([is_otherwise(column.cells[row.position]) for column in layout.inputs])
        for name in (name for name, test in row.tests.items() if is_empty(test)):
            message = f"no value of '{name}' can meet this rule; if its range is a name, quote it"
            report.error(message, layout.cell(row.position, name).place)
    fallback = _fallback(layout, rows, report)
    rows = [row for row in rows if row not in fallback]
    policy = _with_overlaps_told(layout, rows, regions, report)
    rows = [_ruling_out(row, rows, layout, regions) if any(row.otherwise) else row for row in rows]
    if policy == "P" or (policy == "O" and ranked):
        rows = _by_priority(layout, rows, ranked, report)
    if policy in ("P", LAST):
        report.assumed(
            f"the table's rows are {'reversed' if policy == LAST else 'sorted'}, so that the first match wins."
        )
    # A later rule overrides only what it fills in, and ticks are neither collected nor added up.
    is_parted = policy == LAST and any(len(row.values) < len(layout.conclusions) for row in rows)
    parts: dict[tuple[m.Policy, str], list[str]] = {}
    for column in layout.conclusions:
        own = LANGUAGE_POLICIES.get(policy or "U", "first")
        if any(column.name in row.values for row in (*rows, *fallback)):
            key = "unique" if column.ticked and own == "collect" else own, column.name * is_parted
            parts.setdefault(key, []).append(column.name)
    if not parts and not report.errors:
        report.error("no rule of this table concludes anything", layout.conclusions[0].heading.place)
    for (own, alone), outputs in parts.items():
        kept = [row for row in rows[:: -1 if policy == LAST else 1] if not alone or alone in row.values]
        if own == "first":
            kept += fallback
        for suffix, priority, some in (("", 0, kept), ("_otherwise", -1, fallback * (own != "first"))):
            if some:
                name = unused((re.sub(r"\W+", "_", outputs[0]).strip("_")[:40] or "table") + suffix, taken)
                taken.add(name)
                yield _filled(m.Table(name, own, (), tuple(dict.fromkeys(outputs)), (), priority), layout, some), some


def _filled(table: m.Table, layout: Layout, rows: list[Row]) -> m.Table:
    def because(row: Row) -> str | None:
        notes = (column.cells[row.position] for column in layout.annotations)
        return " ".join(cell.text for cell in notes if cell and cell.text != "-") or None

    names = layout.input_names
    cells = (
        m.TableRow(tuple(map(row.tests.get, names)), tuple(map(row.values.get, table.outputs)), because(row))
        for row in rows
    )
    return replace(table, inputs=tuple(_heading(name, rows) for name in names), rows=tuple(cells))


def _heading(name: str, rows: list[Row]) -> m.Expression:
    """Free text is matched in small letters. Where every cell does so, the heading says it once."""
    lower = m.Call("lower", (m.Ref(name),))
    counts = cache(lambda test: [list(m.walk(test)).count(each) for each in (lower, m.Ref(name))])
    tests = [row.tests[name] for row in rows if name in row.tests]
    return lower if tests and all(counts(test)[0] == counts(test)[1] > 0 for test in tests) else m.Ref(name)


def _fallback(layout: Layout, rows: list[Row], report: Report) -> list[Row]:
    """A lone rule without tests that yields to all the others."""
    catch_alls = [row for row in rows if not row.tests]
    if len(catch_alls) != 1 or len(rows) == 1:
        return []
    if layout.policy is None:
        where = catch_alls[0].start.address
        report.assumed(f"the rule at {where} has no conditions, so it applies only where no other rule does.")
        return catch_alls
    is_whole = all(row.values.keys() >= catch_alls[0].values.keys() for row in rows)
    return (
        catch_alls
        if layout.policy in (*OF_ONE_RANK, "F", "P", LAST) and is_whole and any(catch_alls[0].otherwise)
        else []
    )


def _with_overlaps_told(layout: Layout, rows: list[Row], regions: Regions, report: Report) -> str | None:
    """The policy that holds."""
    if layout.policy not in OF_ONE_RANK or len(rows) > _MOST_COMPARED:
        return layout.policy
    spans = ((row, *regions.of(row.tests.values())) for row in rows if not any(row.otherwise))
    compared = [(row, region) for row, region, is_whole in spans if is_whole or layout.stops_at_first]
    clashes = [
        (one.start, other.start)
        for (one, first), (other, second) in combinations(compared, 2)
        if not are_apart(first, second)
        and any(other.values.get(name, value) != value for name, value in one.values.items())
    ]
    if not clashes:
        return layout.policy
    (one, other), others = clashes[0], f" (one of {len(clashes):,} such pairs)" * (len(clashes) > 1)
    outcome = (
        f"though the hit policy is {layout.policy}. As in pyDMNrules, the first match wins"
        if layout.stops_at_first
        else "so some cases will be conflicts. If the first match should win, pass --hit-policy F"
    )
    report.warning(f"this rule and the one at {other.address} overlap and disagree{others}, {outcome}", one.place)
    return "F" if layout.stops_at_first else layout.policy


def _ruling_out(row: Row, rows: list[Row], layout: Layout, regions: Regions) -> Row:
    """A cell that says `otherwise` rules out the other rows. Of two such, the one that says it further left yields."""
    names = [column.name for column, says_so in zip(layout.inputs, row.otherwise, strict=True) if says_so]
    region = regions.of(row.tests.values())[0]
    rivals = (
        m.all_of([test for test in rival.tests.values() if test not in row.tests.values()])
        for rival in rows
        if rival.otherwise < row.otherwise and not are_apart(region, regions.of(rival.tests.values())[0])
        # Where rows are meant to overlap, only those that test the same column are its alternatives.
        if layout.policy in OF_ONE_RANK or not row.tests or not rival.tests.keys().isdisjoint(names)
    )
    taken = list(filter(None, rivals))
    test = m.all_of([*filter(None, [row.tests.get(names[0])]), negation(any_of(taken))]) if taken else None
    return replace(row, tests=row.tests | {names[0]: test}) if test else row


def _by_priority(layout: Layout, rows: list[Row], ranked: dict[str, list[m.Scalar]], report: Report) -> list[Row]:
    """The earliest allowed value wins."""
    if not ranked:
        heading = layout.conclusions[0].heading
        report.error("the hit policy P needs this column's values listed under it, highest first", heading.place)

    def rank(row: Row, name: str) -> int:
        if isinstance(value := row.values.get(name), m.Constant) and value.value in ranked[name]:
            return ranked[name].index(value.value)
        if value:
            message = f"the hit policy {layout.policy} can rank only values that are listed under the heading"
            report.error(message, row.start.place)
        return len(ranked[name])

    return sorted(rows, key=lambda row: [rank(row, name) for name in ranked])
