"""Finding the blocks of figures on a sheet, and the headings beside each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import figures_in, is_missing
from kbshell.sheets.expert.matrix import Axis, Entry, Line, Matrix
from kbshell.sheets.expert.pairs import join_pairs
from kbshell.sheets.expert.spread import with_triples_joined, with_triples_unpacked
from kbshell.sheets.importing.view import Cell, Position, View

_MOST_HEADING_LEVELS = 4


def matrices_in(view: View) -> list[Matrix]:
    view = with_triples_unpacked(with_triples_joined(view))
    figures = {at: Entry(cell, found) for at, cell in view.cells.items() if (found := figures_in(cell))}
    across = _numbering(view, figures)
    down = ([at[::-1] for at in line] for line in _numbering(view.transposed, _flipped(figures)))
    for line in sorted([*across, *down], key=len, reverse=True):
        # A row's own number and a lone probability of 1 are not a second numbering.
        if sum(at in figures for at in line) > 1:
            for at in line:
                figures.pop(at, None)
    sheet = _Sheet(view, {entry.cell for entry in figures.values()})
    blocks = (sheet.without_labels(block) for block in sheet.blocks(list(figures)))
    return [sheet.matrix(block, figures) for block in blocks]


def _flipped(figures: dict[Position, Entry]) -> dict[Position, Entry]:
    return {(column, row): entry for (row, column), entry in figures.items()}


def _numbering(view: View, figures: dict[Position, Entry]) -> Iterator[list[Position]]:
    """The cells of rows that count 1, 2, 3: they are labels, though they are numbers."""
    for row, cells in view.rows.items():
        entries = {entry.cell: entry for column in cells if (entry := figures.get((row, column)))}
        wholes = {cell: n for cell, entry in entries.items() if (n := entry.number) is not None and n == int(n)}
        distinct = set(wholes.values())
        counts = len(distinct) > 1 and 1 < max(distinct) < min(distinct) + 3 * (len(distinct) - 1)
        # Numbers over pairs of columns come twice each.
        if counts and 2 * len(distinct) >= len(wholes) >= 0.8 * len(entries):
            yield [(row, column) for column, cell in cells.items() if cell in wholes]


class _Sheet:
    def __init__(self, view: View, figures: set[Cell]) -> None:
        self._view = view
        self._figures = figures
        self._filled = {each: list(each.rows) for each in (view, view.transposed)}

    def blocks(self, positions: list[Position]) -> list[list[Position]]:
        """Cuts wherever a row or a column of headings runs between figures. Empty rows and captions cut nothing."""
        found, pending = [], [positions] if positions else []
        while pending:
            block = pending.pop()
            parts = self._cut(self._view, block)
            if len(parts) == 1:
                turned = self._cut(self._view.transposed, [at[::-1] for at in block])
                parts = [[at[::-1] for at in part] for part in turned]
            if len(parts) == 1:
                found.append(block)
            else:
                pending.extend(reversed(parts))
        return found

    def without_labels(self, block: list[Position]) -> list[Position]:
        """A first row or column that has no headings, and is mostly words or large numbers, is the headings itself."""
        for view in (self._view, self._view.transposed):
            first = min(row for row, _ in block)
            rest = [at for at in block if at[0] != first]
            columns = sorted({column for _, column in rest})
            cells = [cell for column in columns if (cell := view.cells.get((first, column))) and not is_missing(cell)]
            naming = sum(cell not in self._figures or (cell.number or 0) > 1 for cell in cells)
            above = self._levels(view, first, columns)
            if 2 * naming > max(len(columns), 2) and not any(self._is_worded(view, row, columns) for row in above):
                self._figures -= {view.cells[at] for at in block if at[0] == first}
                block = rest
            block = [at[::-1] for at in block]
        return block

    def _is_worded(self, view: View, row: int, columns: list[int]) -> bool:
        return any(cell.number is None for column in columns if (cell := self._label(view, row, column)))

    def _cut(self, view: View, block: list[Position]) -> list[list[Position]]:
        columns_of: dict[int, list[int]] = {}
        for row, column in sorted(block):
            columns_of.setdefault(row, []).append(column)
        parts: list[list[Position]] = []
        previous = None
        for row, columns in columns_of.items():
            between = [] if previous is None else self._between(view, previous, row)
            if len(parts) == 1 and parts[0][0][0] == previous:
                between = [each for each in between if not self._halves(view, each, columns)]
            if previous is None or any(self._heads(view, each, columns) for each in between):
                parts.append([])
            parts[-1].extend((row, column) for column in columns)
            previous = row
        return parts

    def _between(self, view: View, low: int, high: int) -> list[int]:
        filled = self._filled[view]
        return filled[bisect_right(filled, low) : bisect_left(filled, high)]

    def _heads(self, view: View, row: int, columns: list[int], share: float = 0.5) -> bool:
        labels = [cell for column in columns if (cell := self._label(view, row, column))]
        if len(columns) == 1:
            return bool(labels) and view.home(labels[0])[1] == columns[0]
        return len({cell.text for cell in labels}) > 1 and len(labels) >= share * len(columns)

    def _halves(self, view: View, row: int, columns: list[int]) -> bool:
        """Whether the row says only Py and Pn, over and over. A row of priors may stand between it and the names."""
        texts = [cell.text for column in columns if (cell := self._label(view, row, column))]
        return len(texts) > 2 == len(set(texts)) and any(map(captions.names_pn, texts))

    def _label(self, view: View, row: int, column: int) -> Cell | None:
        cell = view.cells.get((row, column))
        return None if cell is None or cell in self._figures or is_missing(cell) else cell

    def matrix(self, block: list[Position], figures: dict[Position, Entry]) -> Matrix:
        view = self._view
        rows, columns = sorted({row for row, _ in block}), sorted({column for _, column in block})
        top, left = self._levels(view, rows[0], columns), self._levels(view.transposed, columns[0], rows)
        under, after = self._inner_levels(view, rows, columns), self._inner_levels(view.transposed, columns, rows)
        if not left and not any(figures[at].figures.question for at in block):
            left = self._labels_after(view.transposed, columns[-1], rows)
        by_row = self._lines(view, rows, left + after, top[-1] if top else rows[0] - 1, columns[0])
        by_column = self._lines(view.transposed, columns, top + under, min([*left[-1:], columns[0] - 1]), rows[0])
        figured_columns = set(columns)
        for row in rows:
            for column, cell in view.rows[row].items():
                if column in figured_columns and not is_missing(cell):
                    by_row[row].cross(by_column[column], figures.get((row, column)) or Entry.of(cell))
        corners = (view.cells.get((row, column)) for column in left for row in reversed(top))
        corner = next((cell for cell in corners if cell and cell.text not in ("#", "№")), None)
        matrix = Matrix(
            view,
            Axis(list(by_row.values()), "down", corner),
            Axis(list(by_column.values()), "across"),
            view.title_above(top[0] if top else rows[0]),
        )
        for axis in matrix.axes:
            if join_pairs(matrix, axis):
                break
        for axis in matrix.axes:
            _drop_groupings(axis)
        return matrix

    def _levels(self, view: View, first: int, columns: list[int]) -> list[int]:
        """The rows of headings over the columns, outermost first."""
        levels: list[int] = []
        filled = self._filled[view]
        end = bisect_left(filled, first)
        for row in reversed(filled[max(0, end - 2 * _MOST_HEADING_LEVELS) : end]):
            cells = view.rows[row]
            if any(cells.get(column) in self._figures for column in columns):
                break
            if self._heads(view, row, columns, share=0.3):
                levels.insert(0, row)
            elif levels and any(column in cells for column in columns) and self._variety(view, levels[0], columns) > 2:
                break
        return levels[-_MOST_HEADING_LEVELS:]

    def _inner_levels(self, view: View, rows: list[int], columns: list[int]) -> list[int]:
        between = self._between(view, rows[0], rows[1]) if len(rows) > 1 else []
        return [row for row in between if self._halves(view, row, columns)]

    def _variety(self, view: View, row: int, columns: list[int]) -> int:
        return len({cell.text for column in columns if (cell := self._label(view, row, column))})

    def _labels_after(self, view: View, last: int, columns: list[int]) -> list[int]:
        """Labels may also close their lines, as in a sheet that is read from right to left."""
        return [row for row in self._between(view, last, last + 2) if self._heads(view, row, columns, share=0.9)]

    def _lines(self, view: View, rows: list[int], levels: list[int], heading: int, first: int) -> dict[int, Line]:
        def line(row: int) -> Line:
            labels = [self._label(view, row, level) for level in levels]
            return Line(view.place(row, levels[-1] if levels else first), labels)

        lines = {row: line(row) for row in rows}
        for previous, row in pairwise([heading, *rows]):
            words = (cell for at in self._between(view, previous, row) for cell in view.rows[at].values())
            lines[row].caption = " ".join(cell.text for cell in dict.fromkeys(words))
        runs = _runs(rows)
        longest = max(runs, key=len)
        if len(longest) > 1:
            for run in runs:
                for row in run:
                    lines[row].apart = run is not longest and len(run) < min(3, len(longest))
        # A question that no outcome uses has a label like the others', and no figures.
        shapes = {shape for each in lines.values() if (shape := label_shape(each))}
        for row in self._between(view, heading, len(view.cells) + rows[-1]):
            if row not in lines and label_shape(idle := line(row)) in shapes and len(view.rows[row]) <= len(levels):
                lines[row] = idle
            elif row > rows[-1]:
                break
        return dict(sorted(lines.items()))


def label_shape(line: Line) -> str | None:
    """What a label shares with its like: the stem before its number, or a question mark."""
    for text in line.texts:
        if found := captions.placeholder(text):
            return f"#{found[0]}"
        if captions.numbered(text):
            return "1."
    return "?" if any(map(captions.asks, line.texts)) else None


def _runs(rows: list[int]) -> list[list[int]]:
    runs = [[rows[0]]]
    for previous, row in pairwise(rows):
        if row > previous + 1:
            runs.append([])
        runs[-1].append(row)
    return runs


def _drop_groupings(axis: Axis) -> None:
    """A level that sorts lines into groups names none of them, but a line with no other label keeps it."""
    if not axis.lines or not axis.lines[0].labels:
        return
    levels = list(zip(*(line.labels for line in axis.lines), strict=True))
    variety = [len({cell.text for cell in level if cell}) for level in levels]
    naming = [count > 0.7 * max(variety) for count in variety]
    for line in axis.lines:
        kept = [cell if names else None for cell, names in zip(line.labels, naming, strict=True)]
        if any(kept):
            line.labels = kept
