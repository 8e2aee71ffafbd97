"""Which rows of a table can match together, as far as their tests against constants show."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from kbshell import model as m
from kbshell.sheets.decision.overlaps import Regions, are_apart

MOST_COMPARED = 1000


def overlaps(table: m.Table) -> Iterator[tuple[int, int, bool]]:
    """Each pair among the first rows that is not known to be apart, and whether it is known to overlap."""
    columns = [_naming(at, heading) for at, heading in enumerate(table.inputs)]
    rows = [
        [m.rewritten(test, names.get) for test, names in zip(row.tests, columns, strict=True) if test]
        for row in table.rows[:MOST_COMPARED]
    ]
    regions = Regions(test for row in rows for test in row)
    for (one, (first, is_whole)), (other, (second, is_also)) in combinations(enumerate(map(regions.of, rows)), 2):
        if not are_apart(first, second):
            yield one, other, is_whole and is_also


def _naming(position: int, heading: m.Expression) -> Mapping[m.Node, m.Node]:
    """Puts a name in place of a computed heading."""
    entry = m.Ref(heading.attribute if isinstance(heading, m.Ref) else f"`{position}")
    return {heading: entry, m.as_condition(heading): m.Compare(entry, "=", m.Constant(True))}
