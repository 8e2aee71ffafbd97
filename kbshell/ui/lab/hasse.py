"""A Hasse diagram in box-drawing characters."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

from kbshell.diagnostics import display_width

Node = TypeVar("Node", bound=Hashable)

_GAP = "  "


def diagram(above: Mapping[Node, Sequence[Node]], labels: Mapping[Node, str], widest: int) -> list[str]:
    """The lines from top to bottom. There are none if it is too wide, or if an edge would skip a tier."""
    over_another = {node for nodes in above.values() for node in nodes}
    tiers = [[node for node in above if node not in over_another]]
    while tier := list(dict.fromkeys(upper for node in tiers[0] for upper in above[node])):
        tiers.insert(0, tier)
    texts = [_GAP.join(labels[node] for node in tier) for tier in tiers]
    width = max(map(display_width, texts))
    if width > widest or sum(map(len, tiers)) > len(above):
        return []
    rows, extent = [], {}
    for tier, text in zip(tiers, texts, strict=True):
        start = (width - display_width(text)) // 2
        rows.append(" " * start + text)
        for node in tier:
            extent[node] = range(start, start + display_width(labels[node]))
            start = extent[node].stop + len(_GAP)
    lines = rows[:1]
    for (uppers, lowers), row in zip(pairwise(tiers), rows[1:], strict=True):
        edges = [(extent[upper], extent[node]) for upper in uppers for node in lowers if upper in above[node]]
        lines += [*_wires(edges, width), row]
    return lines


def _wires(edges: list[tuple[range, range]], width: int) -> list[str]:
    """A wire drops straight where two labels overlap, and otherwise has a row in which to cross over."""
    wires: list[tuple[int, int]] = []

    def column(extent: range, aim: float) -> int:
        taken = {x for wire in wires for x in wire}
        return min(extent[1:-1], key=lambda x: (x in taken, x - 1 in taken or x + 1 in taken, abs(x - aim)))

    for upper, lower in sorted(edges, key=lambda edge: abs(edge[0].start - edge[1].start)):
        aim = (max(upper.start, lower.start) + min(upper.stop, lower.stop)) / 2
        wires.append((column(upper, aim), column(lower, aim)))
    bends: list[list[tuple[int, int]]] = [[]]
    for wire in (wire for wire in wires if wire[0] != wire[1]):
        if any(min(wire) <= max(other) and min(other) <= max(wire) for other in bends[-1]):
            bends.append([])
        bends[-1].append(wire)
    rows, falling = [], {top for top, _ in wires}
    for bending in bends:
        falling -= {top for top, _ in bending}
        marks: dict[int, str] = {}
        for top, bottom in bending:
            marks |= dict.fromkeys(range(min(top, bottom), max(top, bottom)), "─")
            marks[top], marks[bottom] = ("└", "┐") if top < bottom else ("┘", "┌")
        rows.append("".join("│" if x in falling else marks.get(x, " ") for x in range(width)).rstrip())
        falling |= {bottom for _, bottom in bending}
    return rows
