"""Rows or columns that come in twos, one for Py and one for Pn."""

import re
from collections import Counter
from itertools import groupby, pairwise

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import Figures
from kbshell.sheets.expert.matrix import Axis, Entry, Line, Matrix
from kbshell.sheets.importing.view import Cell

_TOKEN = re.compile(r"\d+|[^\W\d_]+|[^\w\s]")
_MOST_LONE_LINES = 3

Halves = tuple[str, str]


def join_pairs(matrix: Matrix, axis: Axis) -> bool:
    """Makes one line of each pair, if the axis is made of pairs."""
    if matrix.has_pn:
        return False
    _interleave(axis)
    for compare in (_subheadings, _worded_alike):
        neighbours = [(a, b, found) for a, b in pairwise(axis.lines) if (found := compare(a, b))]
        if not neighbours:
            continue
        halves, count = Counter(found[1] for _, _, found in neighbours).most_common(1)[0]
        named = captions.names_pn(halves[0]) != captions.names_pn(halves[1])
        lone = len(axis.lines) - 2 * count
        if lone > min(count, _MOST_LONE_LINES) or (count == 1 and not named):
            continue
        swapped = named and captions.names_pn(halves[0])
        joined: set[Line] = set()
        for first, second, (labels, own_halves) in neighbours:
            if own_halves == halves and first not in joined:
                joined.add(second)
                first.labels = labels
                join(first, second, swapped)
        axis.lines = [line for line in axis.lines if line not in joined]
        if not named:
            matrix.assumptions.append("the first of each pair is Py and the second Pn. If not, head them Py and Pn.")
        return True
    return False


def _interleave(axis: Axis) -> None:
    """All of Py under one wide heading, and all of Pn under another, are brought together name by name."""
    lines = [line for line in axis.lines if len(line.texts) > 1]
    bands = [band for band, _ in groupby(line.texts[0] for line in lines)]
    if len(bands) == 2 and captions.names_pn(bands[0]) != captions.names_pn(bands[1]):
        place = {name: at for at, name in enumerate(dict.fromkeys(line.texts[-1] for line in lines))}
        axis.lines.sort(key=lambda line: place.get(line.texts[-1], -1) if line.texts else -1)


def join(first: Line, second: Line, swapped: bool = False) -> None:
    """Moves the second line's figures into the first as its Pn, or when swapped, as its Py."""
    second.uncross()
    for other in {**first.entries, **second.entries}:
        first.cross(other, paired(first.entries.get(other), second.entries.get(other), swapped))


def paired(py: Entry | None, pn: Entry | None, swapped: bool = False) -> Entry:
    """A figure without its partner stays single: it may be a prior."""
    if py is None or pn is None or py.cell is pn.cell:
        lone = py or pn
        assert lone is not None
        return lone
    if swapped:
        py, pn = pn, py
    if not (py.is_single and pn.is_single):
        py = Entry(py.cell, Figures(fault="Py and Pn take one number each"))
    return py._replace(second=pn)


def _subheadings(a: Line, b: Line) -> tuple[list[Cell | None], Halves] | None:
    """One heading over both lines, with or without a heading of its own under it for each."""
    if not a.labels:
        return None
    shared = [x if x and (y is None or x.text == y.text) else None for x, y in zip(a.labels, b.labels, strict=True)]
    rest = [(x, y) for x, y, both in zip(a.labels, b.labels, shared, strict=True) if not both and (x or y)]
    if not any(shared) or len(rest) > 1:
        return None
    x, y = rest[0] if rest else (None, None)
    return shared, (x.text.casefold() if x else "", y.text.casefold() if y else "")


def _worded_alike(a: Line, b: Line) -> tuple[list[Cell | None], Halves] | None:
    """Headings such as `Fever Py` and `Fever Pn`, of which one must say that it is Pn."""
    if a.label is None or b.label is None:
        return None
    tokens = list(_TOKEN.finditer(a.label.text)), list(_TOKEN.finditer(b.label.text))
    differing = [(x, y) for x, y in zip(*tokens, strict=False) if x[0] != y[0]]
    if len(tokens[0]) != len(tokens[1]) or len(differing) != 1:
        return None
    ((x, y),) = differing
    if captions.names_pn(x[0]) == captions.names_pn(y[0]):
        return None
    rest = (a.label.text[: x.start()] + a.label.text[x.end() :]).replace("()", "").strip(" _,:;-–/|")
    if rest.startswith("(") and rest.endswith(")"):
        rest = rest[1:-1]
    if not rest:
        return None
    label = Cell(a.label.grid, a.label.row, a.label.column, rest, rest)
    return [label if cell is a.label else None for cell in a.labels], (x[0].casefold(), y[0].casefold())
