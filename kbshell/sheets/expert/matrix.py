"""Finding the layouts that set outcomes against questions: blocks of figures, and the headings beside each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise, product
from operator import itemgetter
from typing import NamedTuple

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.captions import Half
from kbshell.sheets.expert.figures import counts_from_one, figures_in, is_missing
from kbshell.sheets.expert.table import Axis, Entry, Line, Table
from kbshell.sheets.importing.view import Cell, Position, View
from kbshell.values.names import fold_name

_MOST_LEVELS = 4

Labels = dict[int, list[Cell | None]]
"""For each row of a block, its cell at each level of headings, outermost first."""


class _Side(NamedTuple):
    """An axis, with the line of each row or column and the half of a pair that it holds."""

    axis: Axis
    lines: dict[int, tuple[Line, Half | None]]
    frame: list[Cell]
    guessed: bool


def matrices_in(view: View) -> list[Table]:
    sheet = _Sheet(view)
    return [sheet.table(block) for block in sheet.blocks()]


class _Sheet:
    """Each method is written for rows, and serves for columns when it is given the transposed view."""

    def __init__(self, view: View) -> None:
        self._spread = _spread_triples(view) or _spread_triples(view.transposed)
        halves = {cell for pair in self._spread.values() for cell in pair}
        self._view = View(view.grid, {at: cell for at, cell in view.cells.items() if cell not in halves})
        self._filled = {turned: list(turned.rows) for turned in (self._view, self._view.transposed)}
        self._figures = {cell for cell in self._view.cells.values() if figures_in(cell)}
        lines = (list(cells.values()) for turned in self._filled for cells in turned.rows.values())
        for cells in sorted(lines, key=len, reverse=True):
            numbers = [cell for cell in dict.fromkeys(cells) if cell in self._figures and cell not in self._spread]
            if counts_from_one({cell.number for cell in numbers}):  # Then they are labels.
                self._figures.difference_update(numbers)

    def blocks(self) -> Iterator[list[Position]]:
        positions = [at for at, cell in self._view.cells.items() if cell in self._figures]
        pending = [positions] if positions else []
        while pending:
            if parts := self._parts(block := pending.pop()):
                pending += reversed(parts)
            else:
                block = self._under_names(self._view, block)
                yield _flipped(self._under_names(self._view.transposed, _flipped(block)))

    def _parts(self, block: list[Position]) -> list[list[Position]]:
        for starts_in, view in product((self._after_headings, self._after_gaps), self._filled):
            turned = _flipped(block) if view.is_transposed else block
            columns_of = {row: [at for _, at in cells] for row, cells in groupby(sorted(turned), key=itemgetter(0))}
            if starts := list(starts_in(view, columns_of)):
                parts: list[list[Position]] = [[] for _ in range(len(starts) + 1)]
                for position in block:
                    parts[bisect_right(starts, position[view.is_transposed])].append(position)
                return parts
        return []

    def _after_headings(self, view: View, columns_of: dict[int, list[int]]) -> Iterator[int]:
        for previous, row in pairwise(columns_of):
            if any(self._heads(view, each, columns_of[row]) for each in self._between(view, previous, row)):
                yield row

    def _after_gaps(self, view: View, columns_of: dict[int, list[int]]) -> Iterator[int]:
        """The rows after a gap that name nothing new, as those of priors do."""
        first, right = min(columns_of), max(columns[-1] for columns in columns_of.values())

        def texts(row: int) -> set[str]:
            return {fold_name(cell.text) for at, cell in view.rows[row].items() if at <= right}

        named = set().union(*map(texts, self._before(view, first)))
        for previous, row in pairwise(columns_of):
            named |= texts(previous)
            start = columns_of[row][0]
            if row > previous + 1 and view.cells[row, start] not in self._spread:
                labels = {at: cell for at in range(start) if (cell := self._label(view, row, at))}
                indented = min(labels, default=0) > min(view.rows[first])  # As Pn is under a name.
                if not indented and all(fold_name(cell.text) in named for cell in labels.values()):
                    yield row

    def _under_names(self, view: View, block: list[Position]) -> list[Position]:
        """A first row with no headings over it, and mostly words or large numbers in it, is the headings itself."""
        first = min(row for row, _ in block)
        rest = [at for at in block if at[0] != first]
        columns = sorted({column for _, column in rest})
        cells = [cell for column in columns if (cell := view.cells.get((first, column)))]
        naming = sum(cell not in self._figures or (cell.number or 0) > 1 for cell in cells)
        if 2 * naming <= max(len(columns), 2) or self._levels(view, first, columns):
            return block
        self._figures -= {view.cells[at] for at in block if at[0] == first}
        return rest

    def table(self, block: list[Position]) -> Table:
        view, turned = self._view, self._view.transposed
        rows, columns = (sorted(set(each)) for each in zip(*block, strict=True))
        top, left = self._levels(view, rows[0], columns), self._levels(turned, columns[0], rows)
        if not left and not self._spread and all(view.cells[at].number is not None for at in block):
            left = [columns[-1] + 1] if self._heads(turned, columns[-1] + 1, rows) else []  # Labels close the rows.
        down = self._side(view, rows, left, top, columns[0], "down")
        across = self._side(turned, columns, top, left, rows[0], "across")
        pairs: dict[tuple[Line, Line], list[Cell | None]] = {}
        for row, (row_line, row_half) in down.lines.items():
            for column in sorted(view.rows[row].keys() & across.lines.keys()):
                cell, (column_line, column_half) = view.rows[row][column], across.lines[column]
                if not is_missing(cell) and cell not in (
                    pair := pairs.setdefault((row_line, column_line), [None, None])
                ):
                    pair[Half.PN in (row_half, column_half)] = cell
        entries = [
            Entry(lines, *self._spread[py], number=py) if py in self._spread else Entry(lines, py, pn)
            for lines, (py, pn) in pairs.items()
        ]
        corner = [view.cells[row, column] for column in left for row in reversed(top) if (row, column) in view.cells]
        down.axis.heading = next((cell for cell in corner if any(map(str.isalpha, cell.text))), None)
        guess = "the first of each pair is Py and the second Pn" if down.guessed or across.guessed else None
        frame = corner + down.frame + across.frame
        return Table(view, min(top + rows), (down.axis, across.axis), entries, frame, guess)

    def _side(self, view: View, rows: list[int], levels: list[int], top: list[int], first: int, way: str) -> _Side:
        labels = self._labels(view, rows, levels, top[-1] if top else rows[0])
        frame = [cell for cells in labels.values() for cell in cells if cell]
        captioned = _captioned_halves(labels)
        halves = captioned or _uncaptioned_halves(labels)
        _drop_groupings(labels)
        lines: dict[int, tuple[Line, Half | None]] = {}
        unpaired: dict[tuple[str, ...], tuple[Line, Half]] = {}
        for row, cells in labels.items():
            line = Line(view.place(row, levels[-1] if levels else first), [cell for cell in cells if cell])
            name = tuple(fold_name(cell.text) for cell in line.labels)
            if (half := halves.get(row)) and name in unpaired and unpaired[name][1] is not half:
                line, _ = unpaired.pop(name)
            elif half:
                unpaired[name] = line, half
            lines[row] = line, half
        runs = [[row for _, row in run] for _, run in groupby(enumerate(lines), key=lambda it: it[1] - it[0])]
        for run in runs if len(runs) > 1 else ():
            thin = all(len(self._figures.intersection(view.rows[row].values())) == 1 for row in run)
            for row in run:
                lines[row][0].apart = thin or (len(run) == 1 and 2 * len(runs) <= len(lines) + 1)
        axis = Axis(list(dict.fromkeys(line for line, _ in lines.values())), way)
        return _Side(axis, lines, frame if halves else [], bool(halves) and not captioned)

    def _labels(self, view: View, rows: list[int], levels: list[int], heading: int) -> Labels:
        """With those of the questions that have no figure, which are labelled like the others."""

        def labels_of(row: int) -> list[Cell | None]:
            return [self._label(view, row, level) for level in levels]

        def shapes_of(row: int) -> set[str | None]:
            return {captions.shape(cell.text) for cell in labels_of(row) if cell} - {None}

        shapes, end = set().union(*map(shapes_of, rows)), rows[-1] + 1
        while shapes_of(end) & shapes and self._figures.isdisjoint(view.rows[end].values()):
            end += 1
        idle = (row for row in self._between(view, heading, end) if shapes_of(row) & shapes)
        return {row: labels_of(row) for row in sorted({*rows, *idle})}

    def _levels(self, view: View, first: int, columns: list[int]) -> list[int]:
        """The rows of headings over the columns, outermost first."""
        levels: list[int] = []
        for row in reversed(self._before(view, first)):
            if any(view.cells.get((row, column)) in self._figures for column in (*columns, columns[-1] + 1)):
                break
            if self._heads(view, row, columns, share=4):
                levels.insert(0, row)
        return levels

    def _heads(self, view: View, row: int, columns: list[int], share: int = 2) -> bool:
        """Whether more than one in `share` of the columns has a heading in the row. A lone caption heads nothing."""
        cells = [cell for column in columns if (cell := self._label(view, row, column))]
        return share * len(cells) > len(columns) and (len(set(cells)) > 1 or len(columns) == 1)

    def _label(self, view: View, row: int, column: int) -> Cell | None:
        cell = view.cells.get((row, column))
        return None if cell in self._figures else cell

    def _before(self, view: View, row: int) -> list[int]:
        end = bisect_left(self._filled[view], row)
        return self._filled[view][max(0, end - _MOST_LEVELS) : end]

    def _between(self, view: View, after: int, before: int) -> list[int]:
        filled = self._filled[view]
        return filled[bisect_right(filled, after) : bisect_left(filled, before)]


def _flipped(block: list[Position]) -> list[Position]:
    return [(column, row) for row, column in block]


def _spread_triples(view: View) -> dict[Cell, tuple[Cell, Cell]]:
    """Py and Pn by the cell of their question's number, if rows end in several such threes."""
    triples: dict[Cell, tuple[Cell, Cell]] = {}
    rows = 0
    for cells in view.rows.values():
        end = max(cells)
        while (first := cells.get(end - 2)) and (py := cells.get(end - 1)) and (pn := cells.get(end)):
            number, *halves = (-1 if cell.number is None else cell.number for cell in (first, py, pn))
            if number < 1 or number % 1 or not 0 <= min(halves) <= 1:
                break
            triples[first], end = (py, pn), end - 3
        rows += end < max(cells) - 3
    numbers = {cell.number or 0 for cell in triples}
    fractions = sum(any((cell.number or 0) % 1 for cell in pair) for pair in triples.values())
    return triples if rows > 1 and 1 < max(numbers) <= 2 * len(numbers) and 2 * fractions > len(triples) else {}


def _captioned_halves(labels: Labels) -> dict[int, Half]:
    """The rows captioned Py or Pn. Each is left with its name alone.

    The caption may stand under a name that two rows share, over a band of names, or in the name, as in `Fever Py`.
    """
    halves: dict[int, Half] = {}
    names: Labels = {}
    above: list[Cell | None] = []
    for row, own in labels.items():
        shared = next((level for level, cell in enumerate(own) if cell), 0) if above else 0
        above = above[:shared] + own[shared:]
        for level, cell in enumerate(above):
            if cell and (parts := captions.half(cell.text)):
                halves[row], name = parts
                names[row] = [*above[:level], replace(cell, raw=name, text=name) if name else None, *above[level + 1 :]]
    if not all(map(any, names.values())):  # With no name beside them, yes and no are outcomes.
        return {}
    labels |= names
    return halves


def _uncaptioned_halves(labels: Labels) -> dict[int, Half]:
    """The same for rows that all come in twos under one name, but for one of priors."""
    names = {row: cells[:-1] or cells for row, cells in labels.items()}
    pairs = [
        (first, second)
        for first, second in pairwise(labels)
        if any(names[first]) and (not any(names[second]) or _texts(names[second]) == _texts(names[first]))
    ]
    halves = {row: half for pair in pairs for row, half in zip(pair, Half, strict=True)}
    subheadings = {_texts(labels[second][len(names[second]) :]) for _, second in pairs}
    if len(pairs) < 2 or len(halves) < max(2 * len(pairs), len(labels) - 1) or len(subheadings) > 1:
        return {}
    for first, second in pairs:
        labels[first] = labels[second] = [*names[first], None][: len(labels[first])]
    return halves


def _texts(cells: list[Cell | None]) -> tuple[str | None, ...]:
    return tuple(cell.text if cell else None for cell in cells)


def _drop_groupings(labels: Labels) -> None:
    """A level that sorts rows into groups names none of them, but a row with no other label keeps it."""
    levels = [{cell.text for cell in level if cell} for level in zip(*labels.values(), strict=True)]
    most = max((len(texts) for texts in levels if not all(map(captions.placeholder, texts))), default=0)
    naming = [len(texts) >= most or all(map(captions.placeholder, texts)) for texts in levels]
    for row, cells in labels.items():
        if any(kept := [cell if names else None for cell, names in zip(cells, naming, strict=True)]):
            labels[row] = kept
