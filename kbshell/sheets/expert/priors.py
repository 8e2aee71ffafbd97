"""Where the priors are: a row or column of the table, a block of their own, or nowhere."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from kbshell.diagnostics import KBError
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.blocks import label_shape
from kbshell.sheets.expert.figures import Figures
from kbshell.sheets.expert.matrix import Axis, Entry, Line, Matrix, reads_as_question
from kbshell.sheets.importing.view import Cell, View, number_in, range_of, read_range
from kbshell.values.names import fold_name

_IN_LABEL = re.compile(r"(.+?) ?\((?:[^\d()]{0,12}= ?)?([\d.,]+ ?%?)\)")
_REACH = 3


class Sureness(IntEnum):
    SUMS_TO_ONE = 2
    UNLIKE_THE_REST = 3
    SHAPE = 6
    CAPTION = 8


@dataclass(eq=False)
class Priors:
    """One figure for each line of `outcomes`. `line` is set when they are a row or column of the table itself."""

    outcomes: Axis
    entries: dict[Line, Entry]
    sureness: Sureness
    line: Line | None = None

    @property
    def cells(self) -> list[Cell]:
        return [entry.cell for entry in self.entries.values()]

    @property
    def is_whole(self) -> bool:
        return all(line in self.entries for line in self.outcomes.lines if line.label)

    @property
    def weight(self) -> int:
        return self.sureness + (self.sureness > Sureness.SUMS_TO_ONE and _sums_to_one(self.entries))

    def take_out_of(self, matrix: Matrix) -> None:
        """Removes their own line, and any nameless lines that they made by standing near the table."""
        cells = set(self.cells)
        for axis in matrix.axes:
            for line in list(axis.lines):
                nameless = line.label is None or line.label in cells
                if line is self.line or (nameless and line not in self.entries and cells.issuperset(line.cells)):
                    axis.remove(line)

    def address(self, matrix: Matrix) -> str:
        grid = self.cells[0].grid
        return ("" if grid is matrix.view.grid else f"{grid.sheet}!") + range_of(self.cells)


def candidates(matrix: Matrix, views: list[View]) -> list[Priors]:
    """Everything that could be the priors, likeliest first."""
    if matrix.priors and matrix.priors.entries:
        axis = next(axis for axis in matrix.axes if not matrix.priors.entries.keys().isdisjoint(axis.lines))
        return [Priors(axis, matrix.priors.entries, Sureness.CAPTION)]
    found = [*_under_the_table(matrix)]
    own = {cell for line in matrix.rows.lines for cell in line.cells}
    for axis in matrix.axes:
        found += _in_labels(axis)
        if not matrix.is_list:
            found += _lines_of_table(matrix, axis)
        for view in views:
            for turned in (view, view.transposed):
                found += _beside_names(turned, matrix, axis, own)
    if not any(priors.sureness >= Sureness.SHAPE for priors in found):
        found += [each for view in views for each in _under_caption(view, matrix, own)]
    if not any(priors.sureness >= Sureness.UNLIKE_THE_REST and priors.is_whole for priors in found):
        bare = [each for view in views for turned in (view, view.transposed) for each in _bare_runs(turned, matrix)]
        covered = {cell for each in bare for cell in each.cells}
        found = bare + [each for each in found if covered.isdisjoint(each.cells)]
    distinct = {(id(each.outcomes), frozenset(each.cells)): each for each in sorted(found, key=lambda p: p.weight)}
    return sorted(distinct.values(), key=lambda priors: -priors.weight)


def chosen(address: str, matrix: Matrix, views: list[View], found: list[Priors]) -> list[Priors]:
    """The priors at the cells that the user names, for each axis that they fit."""
    sheet, span = read_range(address, "--priors")
    view = next((each for each in views if each.grid.sheet == sheet), None) if sheet else matrix.view
    if view is None:
        raise KBError(f"--priors: there is no sheet '{sheet}'")
    cells = [cell for cell in dict.fromkeys(view.within(span).cells.values()) if cell.number is not None or cell.fault]
    known = [each for each in found if set(each.cells) == set(cells)]
    for axis in matrix.axes:
        lines = (line for line in matrix.other(axis).lines if cells and set(line.cells) == set(cells))
        known += [Priors(axis, line.entries, Sureness.CAPTION, line) for line in lines]
    fitting = known or [
        Priors(axis, dict(zip(axis.lines, map(Entry.of, cells), strict=True)), Sureness.CAPTION)
        for axis in matrix.axes
        if len(axis.lines) == len(cells)
    ]
    if not fitting:
        raise KBError(f"--priors: {address} holds {len(cells)} numbers, which is not one for each outcome")
    return [Priors(each.outcomes, each.entries, Sureness.CAPTION, each.line) for each in fitting]


def _sums_to_one(entries: dict[Line, Entry]) -> bool:
    numbers = [entry.number for entry in entries.values()]
    # Equal shares are often rounded: three times 0.33.
    tolerance = min(0.005 * len(numbers), 0.045) if len(set(numbers)) == 1 else 0.0101
    return math.isclose(sum(number or 0 for number in numbers), 1, abs_tol=tolerance)


def _lines_of_table(matrix: Matrix, outcomes: Axis) -> Iterator[Priors]:
    lines = [line for line in matrix.other(outcomes).lines if line.entries]
    shapes = Counter(map(label_shape, lines))
    mentioning = [line for line in lines if any(map(captions.mentions_probability, line.texts))]
    has_pn = matrix.has_pn
    all_sum_to_one = sum(_sums_to_one(line.entries) for line in lines) > max(2, len(lines) / 2)
    for position, line in enumerate(lines):
        if not line.is_single or len(lines) < 2 or any(map(captions.names_total, line.texts)):
            continue
        texts = line.texts or [line.caption]
        at_edge = position in (0, len(lines) - 1)
        unlike = label_shape(line) is None and shapes[None] == 1 and len(lines) > 2
        # A question that has lost its question mark is unlike the rest too, but it is no shorter than they are.
        unlike = unlike and (_sums_to_one(line.entries) or len(texts[0].split()) < 4 or not shapes["?"])
        unlike = unlike or mentioning == [line]
        if any(map(captions.names_priors, texts)) or (line.apart and captions.names_priors(line.caption)):
            sureness = Sureness.CAPTION
        elif any(map(captions.names_posteriors, texts)) or 2 * len(line.entries) < len(outcomes.lines):
            continue
        elif has_pn or (at_edge and (line.label is None or any(map(captions.names_probability, texts)))):
            sureness = Sureness.SHAPE
        elif not at_edge or reads_as_question(line) or label_shape(line):
            continue
        elif unlike or (line.apart and (_sums_to_one(line.entries) or (line is lines[-1] and not line.caption))):
            sureness = Sureness.UNLIKE_THE_REST
        elif _sums_to_one(line.entries) and not all_sum_to_one:
            sureness = Sureness.SUMS_TO_ONE
        else:
            continue
        yield Priors(outcomes, line.entries, sureness, line)


def _under_the_table(matrix: Matrix) -> Iterator[Priors]:
    """A list of names and priors that follows the table with no heading, and so was found as more lines of it."""
    for axis in () if matrix.is_list else matrix.axes:
        for outcomes in matrix.axes:
            named = {line.key: line for line in reversed(outcomes.lines) if line.label}
            extra = [
                line
                for line in axis.lines
                if len(line.entries) == 1 and line.is_single and named.get(line.key, line) is not line
            ]
            if len(extra) > 1:
                entries = {named[line.key]: next(iter(line.entries.values())) for line in extra}
                for line in extra:
                    axis.remove(line)
                yield Priors(outcomes, entries, Sureness.SHAPE)


def _in_labels(axis: Axis) -> Iterator[Priors]:
    """Headings such as `Jazz (0.1)`."""
    entries = {}
    for line in axis.lines:
        match = _IN_LABEL.fullmatch(line.label.text) if line.label else None
        if line.label is None or match is None or not 0 < (number := number_in(match[2]) or 0) < 1:
            return
        entries[line] = Entry(line.label, Figures((number,)))
    yield Priors(axis, entries, Sureness.SHAPE)


def without_prior(label: str) -> str:
    match = _IN_LABEL.fullmatch(label)
    return match[1] if match else label


def _beside_names(view: View, matrix: Matrix, axis: Axis, own: set[Cell]) -> Iterator[Priors]:
    """A column of figures near a column that repeats the axis's names, or near the axis's own labels."""
    named = {fold_name(cell.text): line for line in axis.lines for cell in line.labels if cell and cell.number is None}
    questions = matrix.other(axis).keys
    filled = list(view.transposed.rows)
    for position, (column, cells) in enumerate(view.transposed.rows.items()):
        names = [(row, line) for row, cell in cells.items() if (line := named.get(fold_name(cell.text)))]
        names = [(row, line) for row, line in names if cells[row] not in matrix.repeats]
        for run in _without_repeats(names):
            if 2 * len(run) <= len(axis.lines) or len(run) < 2:
                continue
            for side in (filled[position + 1 : position + 1 + _REACH], filled[max(0, position - 1) : position]):
                for beside in side:
                    found = {line: cell for row, line in run if (cell := view.cells.get((row, beside)))}
                    if not own.isdisjoint(found.values()):
                        break
                    caption = _caption(view, run[0][0], column, beside, matrix.repeats)
                    is_question = fold_name(caption[0]) in questions and not captions.names_priors(caption[0])
                    if not is_question and (priors := _judged(axis, found, caption)):
                        yield priors


def _without_repeats(names: list[tuple[int, Line]]) -> Iterator[list[tuple[int, Line]]]:
    """The runs in which no name comes twice. A log of results, where names recur at random, gives short ones."""
    run: dict[Line, int] = {}
    for row, line in names:
        if line in run and row != run[line] + 1:
            yield [(at, each) for each, at in run.items()]
            run = {}
        run.setdefault(line, row)
    yield [(at, each) for each, at in run.items()]


def _caption(view: View, row: int, names: int, figures: int, listed: set[Cell]) -> list[str]:
    """What is written just before a block, nearest first."""
    rows = range(row - 1, row - 1 - _REACH, -1)
    near = [(at, column) for column in (figures, names, names - 1, names - 2) for at in (*rows, row)]
    return [cell.text for at in near if (cell := view.cells.get(at)) and cell not in listed] + [view.grid.sheet or ""]


def _judged(axis: Axis, cells: dict[Line, Cell], caption: list[str]) -> Priors | None:
    likely = [cell for cell in cells.values() if cell.fault or 0 <= (-1 if cell.number is None else cell.number) <= 1]
    if 2 * len(likely) <= len(axis.lines) or not any(cell.fault or 0 < (cell.number or 0) < 1 for cell in likely):
        return None
    entries = {line: Entry.of(cell) for line, cell in cells.items()}
    if captions.names_priors(caption[0]):
        return Priors(axis, entries, Sureness.CAPTION)
    if any(map(captions.names_posteriors, caption[:1] + caption[-1:])) or captions.names_total(caption[0]):
        return None
    if any(map(captions.names_priors, caption)):
        return Priors(axis, entries, Sureness.SHAPE)
    if len(entries) < len(axis.lines) or axis.asks or captions.names_pn(caption[0]):
        return None
    return Priors(axis, entries, Sureness.UNLIKE_THE_REST)


def _bare_runs(view: View, matrix: Matrix) -> Iterator[Priors]:
    """As many fractions in a row as there are outcomes, with nothing around them but a caption in any language."""
    has_pn = matrix.has_pn
    table = matrix.trimmed | {
        part.cell
        for line in matrix.rows.lines
        for crossing, entry in line.entries.items()
        if line.label and crossing.label and entry.is_single != has_pn
        for part in filter(None, (entry, entry.second))
    }
    for row, line in view.rows.items():
        run = {column: cell for column, cell in line.items() if 0 < (cell.number or 0) < 1 and cell not in table}
        if len(run) < 2 or max(run) - min(run) >= len(run):
            continue
        around = {cell for column in run for step in (-1, 1) if (cell := view.cells.get((row + step, column)))}
        caption = _caption(view, row, min(run), min(run), set(run.values()))
        if len(around) > 1 or any(cell.number for cell in around) or any(map(captions.names_posteriors, caption)):
            continue
        for axis in matrix.axes:
            named = [each for each in axis.lines if each.label and each.label.number is None]
            if len(named) == len(run) and not axis.asks:
                yield Priors(axis, dict(zip(named, map(Entry.of, run.values()), strict=True)), Sureness.UNLIKE_THE_REST)


def _under_caption(view: View, matrix: Matrix, own: set[Cell]) -> Iterator[Priors]:
    """A caption, then as many figures as there are outcomes, with no names."""
    for turned in (view, view.transposed):
        rows = turned.rows
        for (row, column), caption in turned.cells.items():
            if isinstance(caption.raw, str) and captions.names_priors(caption.text):
                for near in range(row, row + _REACH):
                    after = (cell for at, cell in rows.get(near, {}).items() if at >= column and cell not in own)
                    cells = [cell for cell in dict.fromkeys(after) if cell.number is not None]
                    for axis in matrix.axes:
                        if len(cells) == len(axis.lines) > 1 and all(0 <= (cell.number or 0) <= 1 for cell in cells):
                            entries = dict(zip(axis.lines, map(Entry.of, cells), strict=True))
                            yield Priors(axis, entries, Sureness.SHAPE)
