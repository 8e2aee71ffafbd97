"""Which rows of a grid an edit has touched. Where none of those stands, the slot is as it was."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import count

from kbshell import model as m
from kbshell.authoring.proving.grids import Grid, Row
from kbshell.core import ir
from kbshell.core.plan import Plan


class _Numbering:
    """Gives one number to all nodes, of either base, that mean the same."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._nodes: dict[ir.Node, int] = {}

    def of(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def node(self, node: ir.Node, plan: Plan) -> int:
        if node not in self._nodes:
            own: list[object] = [getattr(node, name, None) for name in ("type", "value", "negated", "lacking")]
            own += [getattr(node, name, None) for name in ("count", "known", "unknown")]
            own += [plan.decisions[node.slot].slot] if isinstance(node, ir.Read | ir.Status) else []
            own += [node.form.name, node.form.takes] if isinstance(node, ir.Call) else []
            self._nodes[node] = self.of((type(node), *own, *(self.node(child, plan) for child in node.children)))
        return self._nodes[node]

    def row(self, row: Row, plan: Plan) -> int:
        said: list[object] = []
        if clause := row.clause:
            said += [self.node(node, plan) for node in (*clause.values, *clause.siblings)]
            # A formula is fitted to its attribute, and may need more to be known than the row's tests do.
            said += [_limits(plan.model.attribute.get(m.target(c))) for c in clause.rule.conclusions if clause.computed]
        return self.of((self.node(row.entry.condition, plan), *said))


def edited_rows(old: Grid, new: Grid) -> tuple[list[Row], list[Row]] | None:
    """Those of each that the other lacks, or ranks otherwise. None if more than the rows differ."""
    settings = [(d.type, d.default, d.may_be_unconcluded, len(g.decisions)) for g in (old, new) for d in [g.decision]]
    if settings[0] != settings[1]:
        return None
    numbering = _Numbering()
    before, after = (_in_order(grid, numbering) for grid in (old, new))
    matcher = SequenceMatcher(None, [key for key, _ in before], [key for key, _ in after], autojunk=False)
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    return (
        [row for _, start, stop, _, _ in changes for _, row in before[start:stop]],
        [row for _, _, _, start, stop in changes for _, row in after[start:stop]],
    )


def _in_order(grid: Grid, numbering: _Numbering) -> list[tuple[int, Row]]:
    """Rows of one rank have no order, so they are given one. A key also says whether precedences part its priority."""
    places = {decision.index: place for place, decision in enumerate(grid.decisions)}
    is_ranked = {(row.entry.slot, row.entry.rank[:2]) for row in grid.rows if row.entry.rank[2]}
    keyed = []
    for row in grid.rows:
        slot, rank = row.entry.slot, row.entry.rank
        key = numbering.of((places[slot], rank[:2], (slot, rank[:2]) in is_ranked, numbering.row(row, grid.plan)))
        keyed.append(((places[slot], rank, key), row))
    keyed.sort(key=lambda pair: pair[0])
    # Keys that repeat would make the matching quadratic.
    turns: dict[int, Iterator[int]] = defaultdict(count)
    return [(numbering.of((key, next(turns[key]))), row) for (_, _, key), row in keyed]


def _limits(attribute: m.Attribute | None) -> object:
    return attribute and (attribute.kind, attribute.low, attribute.high, attribute.places, attribute.values)
