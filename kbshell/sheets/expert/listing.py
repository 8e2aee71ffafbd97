"""The layout with a row for each outcome and question."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations, pairwise

from kbshell.sheets.cells import column_letters
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import Figures, is_missing
from kbshell.sheets.expert.matrix import Axis, Entry, Line, Matrix
from kbshell.sheets.expert.pairs import paired
from kbshell.sheets.importing.view import Cell, View
from kbshell.values.names import fold_name

_MOST_COLUMNS = 12
_ROWS_SAMPLED = 100


@dataclass(eq=False)
class _Column:
    heading: Cell | None
    cells: dict[int, Cell]

    @property
    def caption(self) -> str:
        return self.heading.text if self.heading else ""

    @property
    def shown(self) -> str:
        return f"'{self.caption}'" if self.heading else self.line

    @property
    def line(self) -> str:
        first, *rest = self.cells.values()
        is_row = bool(rest) and rest[-1].row == first.row
        return f"row {first.row + 1}" if is_row else f"column {column_letters(first.column)}"

    def holds_probabilities(self) -> bool:
        numbers = [n for cell in self.cells.values() if (n := 0.5 if cell.fault else cell.number) is not None]
        likely = sum(0 <= number <= 1 for number in numbers)
        counts = len(set(numbers)) > 1 and max(numbers) > 1 and all(number == int(number) for number in numbers)
        return likely > 0.6 * len(self.cells) and not counts

    def filled(self, rows: list[int]) -> dict[int, Cell]:
        """Each row's cell, or where that is empty, the last one above it."""
        found, last = {}, None
        for row in rows:
            if last := self.cells.get(row, last):
                found[row] = last
        return found


def list_in(view: View, insist: bool = False) -> Matrix | None:
    """The list on the sheet, if it has two columns that together name each row, and one to three of probabilities."""
    if sum(len(cells) > _MOST_COLUMNS for cells in view.rows.values()) > _MOST_COLUMNS:
        return None
    rows, heading = _extent(view)
    present = sorted({column for row in rows for column in view.rows[row]})
    # What stands after the figures and an empty column is another table, such as the priors.
    last = _py_column(view, rows)
    beside = next((column for before, column in pairwise(present) if before >= last and column > before + 1), None)
    present = present if beside is None else present[: present.index(beside)]
    if len(rows) < 2 or len(present) > _MOST_COLUMNS:
        return None
    sampled = rows[:_ROWS_SAMPLED]
    if sum(not Entry.of(cell).is_single for row in sampled for cell in view.rows[row].values()) > len(sampled) / 2:
        return None
    columns = [
        _Column(
            view.cells.get((heading, at)),
            {row: cell for row in rows if (cell := view.cells.get((row, at))) and not is_missing(cell)},
        )
        for at in present
    ]
    figures = [column for column in columns if column.cells and column.holds_probabilities()]
    worded = [column for column in columns if column.cells and column not in figures]
    headed = any(captions.names_py(column.caption) or captions.names_pn(column.caption) for column in figures)
    keys = _keys(worded, rows, sparse=headed or insist)
    if keys is None or not figures or (len(figures) > 3 and not headed):
        return None
    if len(figures) == 1 and not (headed or insist or _speaks_of_evidence(columns)):
        return None
    if not (headed or insist) and _pairs_down(keys, figures, rows):
        return None
    return _matrix(view, rows, keys, figures, view.title_above(heading if heading >= 0 else rows[0]))


def _speaks_of_evidence(columns: list[_Column]) -> bool:
    """One column of fractions is also how a decision table of rates looks, so a list must say more."""
    headed = any(captions.names_probability(each.caption) or captions.names_questions(each.caption) for each in columns)
    texts = (cell.text for column in columns for cell in column.cells.values())
    return headed or any(captions.asks(text) or captions.names_questions(text) for text in texts)


def _extent(view: View) -> tuple[list[int], int]:
    """The rows of the list, and its heading row or -1. Totals, and notes and tables below the list, are left out."""
    rows: list[int] = []
    heading = -1
    for row, cells in view.rows.items():
        distinct = list(dict.fromkeys(cells.values()))
        figured = any(cell.fault or (cell.number is not None and 0 <= cell.number <= 1) for cell in distinct)
        if not rows and not figured and len(distinct) > 2:
            heading = row
        elif not rows and heading < 0 and len(distinct) < 3:
            continue
        elif rows and not figured and row > rows[-1] + 1 and _heads_another(view, row, rows[0], heading):
            break
        elif len(distinct) > 1 or figured or _opens_group(view, row):
            texts = [cell.text for cell in distinct]
            if not _is_total(distinct) and texts != _texts(view, heading):
                rows.append(row)
    last = _py_column(view, rows)
    adjoining = len(rows)
    while adjoining and max(view.rows[rows[adjoining - 1]]) < last:
        adjoining -= 1
    while 0 < adjoining < len(rows) and rows[adjoining] == rows[adjoining - 1] + 1:
        adjoining += 1
    return rows[:adjoining], heading


def _is_total(cells: list[Cell]) -> bool:
    """A row of totals, and not one of an outcome named `Total`, which has its question beside it."""
    texts = [cell.text for cell in cells if cell.number is None]
    is_outcome = len(texts) > 1 and (captions.names_total(texts[0]) or any(map(captions.asks, texts)))
    return any(map(captions.names_total, texts)) and not is_outcome


def _py_column(view: View, rows: list[int]) -> int:
    """Where the figures start with which most rows end. What stops short of it, after a gap, is not of the list."""
    ends: Counter[int] = Counter()
    for row in rows:
        numbers = [column for column, cell in view.rows[row].items() if cell.number is not None]
        if numbers:
            ends[numbers[-1] - (numbers[-1] - 1 in numbers)] += len(view.rows[row])
    return max(ends, key=lambda column: (ends[column], column), default=0)


def _texts(view: View, row: int) -> list[str]:
    return [cell.text for cell in view.rows.get(row, {}).values()]


def _heads_another(view: View, row: int, first: int, heading: int) -> bool:
    """Whether the row has new headings where the list has its last figures."""
    figured = [column for column, cell in view.rows[first].items() if cell.number is not None]
    over = len(set(view.rows[row].values())) > 1 and max(view.rows[row]) >= max(figured, default=0) - 1
    return over and len(figured) > 1 and _texts(view, row) != _texts(view, heading)


def _opens_group(view: View, row: int) -> bool:
    """Whether a lone cell names the outcome of the rows under it."""
    return row + 1 in view.rows and min(view.rows[row]) < min(view.rows[row + 1])


def _keys(worded: list[_Column], rows: list[int], sparse: bool) -> tuple[list[_Column], list[_Column]] | None:
    """Two groups of columns, the outer one first. A group is a name with any code or text that goes with it."""
    texts = {column: [fold_name(cell.text) for cell in column.filled(rows).values()] for column in worded}
    for a, b in combinations([column for column in worded if len(texts[column]) >= len(rows) - 1], 2):
        outer, inner = sorted((a, b), key=lambda column: len(set(column.cells.values())))
        both = list(zip(reversed(texts[outer]), reversed(texts[inner]), strict=False))
        kinds = len(set(both)), len(set(texts[outer])), len(set(texts[inner]))
        serial = all(cell.number is not None for cell in inner.cells.values()) and kinds[2] == len(inner.cells)
        repeats = kinds[1] < kinds[0] and (kinds[2] < 0.8 * len(inner.cells) or (sparse and not serial))
        if repeats and kinds[0] >= 0.7 * len(inner.cells) and (kinds[1] > 1 or sparse):
            return _with_twins(outer, inner, texts), _with_twins(inner, outer, texts)
    return None


def _with_twins(key: _Column, other: _Column, texts: dict[_Column, list[str]]) -> list[_Column]:
    kinds = len(set(texts[key]))
    return [key] + [
        column
        for column, own in texts.items()
        if column not in (key, other) and len(set(own)) == kinds == len(set(zip(own, texts[key], strict=False)))
    ]


def _pairs_down(keys: tuple[list[_Column], list[_Column]], figures: list[_Column], rows: list[int]) -> bool:
    """Whether the names that alternate are Py and Pn, which makes the sheet a matrix."""
    outer, inner = keys[0][0], keys[1][0]
    texts = [cell.text for cell in inner.cells.values()]
    names = [name for name, count in Counter(texts).items() if count > 1]
    alternating = [text for text in texts if text in names[:2]]
    if len(names) != 2 or alternating != names * (len(alternating) // 2):
        return False
    if any(map(captions.names_pn, names)):
        return True
    said = captions.names_questions(inner.caption) or captions.names_outcomes(inner.caption)
    return len(figures) > 1 and not (said or any(map(captions.asks, names)) or _follows(figures[0], outer, rows))


def _follows(column: _Column, key: _Column, rows: list[int]) -> bool:
    """Whether the column has one figure for each name, as priors do; a slip or two may be among them."""
    names = key.filled(rows)
    figures = {(fold_name(names[row].text), cell.number) for row, cell in column.cells.items() if row in names}
    kinds = len({name for name, _ in figures})
    return 0 < kinds < len(rows) and len(figures) <= kinds + (len(rows) - kinds) // 10


def _roles(
    figures: list[_Column], keys: list[_Column], rows: list[int], assumptions: list[str]
) -> tuple[_Column | None, _Column, _Column | None] | None:
    """The columns of the prior, Py and Pn."""
    prior = next((column for column in figures if captions.names_priors(column.caption)), None)
    pn = next((column for column in figures if captions.names_pn(column.caption)), None)
    py = next((column for column in figures if captions.names_py(column.caption) and column is not prior), None)
    rest = [each for each in figures if each not in (prior, py, pn) and not captions.names_posteriors(each.caption)]
    guessed = []
    if prior is None and len(rest) + bool(py) > 1:
        # Pn too may be the same in every row, but it never comes first.
        eligible = rest if pn or len(rest) + bool(py) > 2 else [each for each in figures[:1] if each in rest]
        eligible = eligible + [each for each in rest if len(set(each.cells.values())) <= len(rows) / 2]
        if prior := next((each for each in eligible if any(_follows(each, key, rows) for key in keys)), None):
            rest.remove(prior)
            guessed.append(f"{prior.shown} is the prior")
    if py is None and rest:
        py = rest.pop(0)
        guessed.append(f"{py.shown} is Py")
    if pn is None and rest:
        pn = rest.pop(0)
        guessed.append(f"{pn.shown} is Pn")
    if py is None or 3 * len(py.cells) < len(rows) or (rest and guessed):
        return None
    if guessed:
        assumptions.append(f"{', '.join(guessed)}. If not, head them Prior, Py and Pn.")
    return prior, py, pn


def _matrix(
    view: View, rows: list[int], keys: tuple[list[_Column], list[_Column]], figures: list[_Column], title: Cell | None
) -> Matrix | None:
    assumptions: list[str] = []
    roles = _roles(figures, [group[0] for group in keys], rows, assumptions)
    if roles is None:
        return None
    prior, py, pn = roles
    (outer, outer_at), (inner, inner_at) = _axis(keys[0], rows, fill=True), _axis(keys[1], rows, fill=False)
    matrix = Matrix(view, outer, inner, title, is_list=True, assumptions=assumptions)
    matrix.repeats.update(cell for column in (*keys[0], *keys[1]) for cell in column.cells.values())
    for row in rows:
        first, second = (Entry.of(each.cells[row]) if each and row in each.cells else None for each in (py, pn))
        if first or second:
            entry = paired(first, second)
            if row not in outer_at or row not in inner_at:
                matrix.faults.append((entry.cell, "this row does not name both its outcome and its question"))
            elif earlier := outer_at[row].entries.get(inner_at[row]):
                message = f"this outcome and question already have their figures at {earlier.cell.address}"
                matrix.faults.append((entry.cell, message))
            else:
                if pn and not (first and second) and not entry.figures.fault:
                    entry = Entry(entry.cell, Figures(fault=f"this row has no {'Pn' if first else 'Py'}"))
                outer_at[row].cross(inner_at[row], entry)
    if prior:
        by_inner = _follows(prior, keys[1][0], rows) and not _follows(prior, keys[0][0], rows)
        _add_priors(matrix, prior, inner_at if by_inner else outer_at)
    return matrix


def _axis(group: list[_Column], rows: list[int], fill: bool) -> tuple[Axis, dict[int, Line]]:
    lines: dict[str, Line] = {}
    line_at = {}
    for row, cell in (group[0].filled(rows) if fill else group[0].cells).items():
        key = fold_name(cell.text)
        if key not in lines:
            lines[key] = Line(cell.place, [column.cells.get(row) for column in group])
        line_at[row] = lines[key]
    named = next((each for each in group if any(cell.number is None for cell in each.cells.values())), group[0])
    return Axis(list(lines.values()), f"in {named.line}", named.heading), line_at


def _add_priors(matrix: Matrix, column: _Column, line_at: dict[int, Line]) -> None:
    matrix.priors = Line(next(iter(column.cells.values())).place, [column.heading])
    matrix.repeats.update(column.cells.values())
    for row, cell in column.cells.items():
        if row in line_at:
            first = matrix.priors.entries.setdefault(line_at[row], Entry.of(cell)).cell
            if first.number != cell.number:
                matrix.faults.append((cell, f"this prior differs from the same outcome's at {first.address}"))
