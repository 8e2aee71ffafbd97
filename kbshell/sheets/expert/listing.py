"""Finding the layout with a row for each outcome and question."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.captions import Half
from kbshell.sheets.expert.figures import counts_from_one, figures_in, is_missing
from kbshell.sheets.expert.table import Axis, Entry, Line, Table
from kbshell.sheets.importing.view import Cell, View, range_of
from kbshell.values.names import fold_name

_FEWEST_COLUMNS = 3


@dataclass(eq=False)
class _Column:
    heading: Cell | None
    cells: dict[int, Cell]
    caption_rows: set[int]

    @property
    def caption(self) -> str:
        return self.heading.text if self.heading else ""

    @property
    def is_numbering(self) -> bool:
        return counts_from_one({cell.number for cell in self.cells.values()})

    @property
    def holds_figures(self) -> bool:
        return 2 * sum(bool(figures_in(it)) for it in self.cells.values()) > len(self.cells) and not self.is_numbering

    def names(self, rows: list[int]) -> dict[int, str]:
        """A column that writes no name twice means each for the rows under it too, up to any caption."""
        names = {row: fold_name(cell.text) for row, cell in self.cells.items()}
        if len(set(names.values())) == len(set(self.cells.values())):
            for above, row in pairwise(rows):
                if above in names and row not in self.caption_rows:
                    names.setdefault(row, names[above])
        return names


def lists_in(view: View) -> Iterator[Table]:
    for turned in (view, view.transposed):
        for heading, rows in _under_headings(turned).items():
            tables = (
                _list(turned, heading, rows, places) for places in (_places(turned, heading, rows[0]) if rows else ())
            )
            yield from islice(filter(None, tables), 1)


def _places(view: View, heading: int, first: int) -> list[list[int]]:
    """The longest run of columns, since another table such as the priors may stand beside it, or else all of them."""
    filled = sorted({*view.rows[heading], *view.rows[first]})
    step = min(right - left for left, right in pairwise(filled))
    runs = groupby(enumerate(filled), key=lambda counted: counted[1] - step * counted[0])
    longest = max(([at for _, at in run] for _, run in runs), key=len)
    return [longest] if longest == filled else [longest, filled]


def _under_headings(view: View) -> dict[int, list[int]]:
    """The rows under each row of words that has at most a title just above it."""
    found: dict[int, list[int]] = {}
    rows: list[int] = []
    for row, cells in view.rows.items():
        is_worded = len(set(cells.values())) >= _FEWEST_COLUMNS and not any(map(figures_in, cells.values()))
        if is_worded and (not rows or len(set(view.rows.get(row - 1, {}).values())) < 2):
            rows = found[row] = []
        else:
            rows.append(row)
    return found


def _list(view: View, heading: int, rows: list[int], places: list[int]) -> Table | None:
    rows, columns = _extent(view, heading, rows, places)
    figures = [column for column in columns if column.holds_figures]
    keys = _keys([column for column in columns if column not in figures], rows)
    if not keys or not (roles := _roles(figures, keys, rows)):
        return None
    prior, py, pn = roles
    (first, first_at), (second, second_at) = (_axis(view, group, rows) for group in (*keys, [])[:2])
    entries = [
        Entry((first_at[row], second_at[row]), py.cells.get(row), pn.cells.get(row) if pn else None)
        for row in rows
        if row in py.cells or (pn and row in pn.cells)
    ]
    used = [*filter(None, roles), *(column for group in keys for column in group)]
    frame = [cell for it in used for cell in (it.heading, *(() if it in (py, pn) else it.cells.values())) if cell]
    table = Table(view, heading, (first, second), entries, frame, is_list=True)
    table = table.without([line for line in first.lines + second.lines if not line.labels and not table.along[line]])
    is_plain = all(captions.half(it.caption) for it in (py, pn) if it) or (
        not pn and (not prior or captions.names_priors(prior.caption))
    )
    if not is_plain:
        table.guess = f"Py is in {range_of(py.cells.values())}" + (
            f" and Pn in {range_of(pn.cells.values())}" if pn else ""
        )
    if prior:
        table.priors_heading = prior.heading
        table.priors = [(at[row], cell) for row, cell in prior.cells.items() for at in (first_at, second_at)]
    for column in columns:
        if column not in used and column.heading:
            table.skipped.append(([column.heading, *column.cells.values()], f"the column '{column.caption}'"))
    return table if len(keys) == 2 or (table.has_triples and len(first.lines) < len(entries)) else None


def _extent(view: View, heading: int, rows: list[int], places: list[int]) -> tuple[list[int], list[_Column]]:
    """Without totals, and without the notes or priors that follow after an empty row."""
    end = len(rows)
    while end and places[-1] not in (last := view.rows[rows[end - 1]]) and len(last.keys() & places) < _FEWEST_COLUMNS:
        end -= 1
    while 0 < end < len(rows) and rows[end] == rows[end - 1] + 1:
        end += 1
    words = {row: [cell.text for cell in view.rows[row].values() if cell.number is None] for row in rows[:end]}
    rows = [row for row, texts in words.items() if len(texts) != 1 or not captions.names_total(texts[0])]
    lone = {row for row in rows if len(set(view.rows[row].values())) == 1}
    columns = []
    for at in places:
        cells = {row: cell for row in rows if (cell := view.rows[row].get(at)) and not is_missing(cell)}
        # A cell with a row to itself is a caption, unless all the names of its column are written so.
        caption_rows = set() if lone.issuperset(cells) else lone.intersection(cells)
        own = {row: cell for row, cell in cells.items() if row not in caption_rows}
        columns += [_Column(view.rows[heading].get(at), own, caption_rows)] if own else []
    return rows, columns


def _keys(worded: list[_Column], rows: list[int]) -> list[list[_Column]]:
    """The one or two groups of columns that name each row. A group is a name with any code or text for it."""
    groups: dict[tuple[int, ...], list[_Column]] = {}
    for column in worded:
        names = column.names(rows)
        first_rows = {names.get(row): row for row in reversed(rows)}
        if not column.is_numbering or len(set(names.values())) < len(column.cells):  # Else it only counts the rows.
            groups.setdefault(tuple(first_rows[names.get(row)] for row in rows), []).append(column)

    def is_captioned(group: list[_Column]) -> bool:
        return any(captions.names_questions(it.caption) or captions.names_outcomes(it.caption) for it in group)

    best = sorted(groups.values(), key=is_captioned, reverse=True)[:2]
    return [group for group in groups.values() if group in best]


def _roles(
    figures: list[_Column], keys: list[list[_Column]], rows: list[int]
) -> tuple[_Column | None, _Column, _Column | None] | None:
    """The columns of the prior, Py and Pn. Those without such captions are taken in that order."""
    priors = [column for column in figures if captions.names_priors(column.caption)]
    pys, pns = ([it for it in figures if captions.half(it.caption) == (half, "")] for half in Half)
    rest = [it for it in figures if it not in priors + pys + pns and not captions.names_posteriors(it.caption)]
    if not priors and len(rest + pys) > 1 and rest and any(_follows(rest[0], group[0], rows) for group in keys):
        priors.append(rest.pop(0))
    if max(len(priors), len(pys), len(pns)) > 1 or (not pys and not 0 < len(rest) + len(pns) < 3) or not pys + rest:
        return None
    py = pys[0] if pys else rest.pop(0)
    return next(iter(priors), None), py, next(iter(pns + rest), None)


def _follows(column: _Column, key: _Column, rows: list[int]) -> bool:
    """Whether the column has one figure for each name, as priors do."""
    names = key.names(rows)
    figures = {(names.get(row), cell.number) for row, cell in column.cells.items()}
    return len(figures) == len(dict(figures)) < len(rows)


def _axis(view: View, group: list[_Column], rows: list[int]) -> tuple[Axis, dict[int, Line]]:
    """The axis, and the line of each row. The rows that name nothing share one without labels."""
    names = group[0].names(rows) if group else {}
    lines: dict[str | None, Line] = {}
    for row in rows:
        if names.get(row) not in lines:
            labels = [column.cells[row] for column in group if row in column.cells]
            lines[names.get(row)] = Line([*labels, *view.rows[row].values()][0].place, labels)
    heading = min(group, key=lambda column: column.is_numbering).heading if group else None
    direction = f"under '{heading.text}'" if heading else "in their own column"
    return Axis(list(lines.values()), direction, heading), {row: lines[names.get(row)] for row in rows}
