"""Which of a workbook's blocks of figures is the expert sheet."""

from datetime import date

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.blocks import matrices_in
from kbshell.sheets.expert.listing import list_in
from kbshell.sheets.expert.matrix import Axis, Matrix
from kbshell.sheets.expert.pairs import paired
from kbshell.sheets.expert.spread import with_triples_split
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import View, range_of


def expert_matrix(views: list[View], layout: str | None, report: Report) -> Matrix | None:
    found = [matrix for view in views for matrix in _matrices(view, layout) if _is_plausible(matrix)]
    if not found:
        return None
    ranks = {matrix: _rank(matrix) for matrix in found}
    best = max(found, key=lambda matrix: ranks[matrix])
    if layout is None:
        _refuse_if_also_a_list(best)
    before = set(found[: found.index(best)])
    for rival in (matrix for matrix in found if matrix is not best):
        where = _where(rival)
        if _take_pn(best, rival) or _take_continuation(best, rival, rival in before):
            report.found(f"A second part of the table is in {where}.")
        elif ranks[rival][:2] == ranks[best][:2] and 2 * ranks[rival][2] > ranks[best][2] and not _aside(rival, best):
            message = (
                f"both {_where(best)} and {where} could be the expert sheet: "
                f"pass {_option(best, rival)}, or {_option(rival, best)}"
            )
            raise KBError(Diagnostic(message, SheetPlace(best.view.grid.file)))
    return best


def _matrices(view: View, layout: str | None) -> list[Matrix]:
    if layout != "matrix":
        for turned in (view, view.transposed):
            if listed := list_in(turned, insist=layout == "list") or _list_of_triples(turned):
                return [listed]
    return [] if layout == "list" else matrices_in(view)


def _list_of_triples(view: View) -> Matrix | None:
    split = with_triples_split(view)
    listed = list_in(split, insist=True) if split else None
    if listed is None:
        return None
    # The triples' own numbers must be what tells the questions apart.
    places = {entry.cell.place for entry in listed.entries}
    return listed if any(cell.place in places for cell in listed.repeats) else None


def _refuse_if_also_a_list(matrix: Matrix) -> None:
    """Two columns of names and two or three of figures: a short list, or a matrix whose rows are in groups."""
    if matrix.is_list or (matrix.has_pn and not matrix.assumptions):
        return
    for view, axis in ((matrix.view, matrix.columns), (matrix.view.transposed, matrix.rows)):
        has_priors = any(captions.names_priors(text) for line in matrix.other(axis).lines for text in line.texts)
        listed = None if axis.asks or has_priors else list_in(view, insist=True)
        if listed and set(listed.cells).issuperset(entry.cell for entry in matrix.entries):
            message = (
                f"{_where(matrix)} could have a line for each outcome and question, or outcomes against questions: "
                "pass --layout list, or --layout matrix"
            )
            raise KBError(Diagnostic(message, SheetPlace(view.grid.file)))


def _is_plausible(matrix: Matrix) -> bool:
    entries = list(matrix.entries)
    if matrix.has_triples or matrix.is_list:
        return _fractions(matrix) > 0 or len(entries) > 3
    surely_paired = matrix.has_pn and not matrix.assumptions
    if not all(len(axis.lines) > 1 or surely_paired for axis in matrix.axes) or _is_log(matrix):
        return False
    named = all(2 * len(axis.keys) > len(axis.lines) for axis in matrix.axes)
    likely = sum(bool(entry.cell.fault) or 0 <= min(entry.figures.values, default=-1) <= 1 for entry in entries)
    return named and 2 * likely > len(entries) and (_fractions(matrix) > 0 or any(axis.asks for axis in matrix.axes))


def _is_log(matrix: Matrix) -> bool:
    rows = [matrix.view.rows[line.cells[0].row] for line in matrix.rows.lines if line.entries]
    return all(any(isinstance(cell.raw, date) for cell in cells.values()) for cells in rows)


def _fractions(matrix: Matrix) -> int:
    return sum(any(0 < value < 1 for value in entry.figures.values) for entry in matrix.entries)


def _rank(matrix: Matrix) -> tuple[bool, int, int]:
    return not matrix.view.grid.hidden, matrix.has_triples + matrix.has_pn, _fractions(matrix)


def _says_pn(matrix: Matrix) -> bool:
    grid = matrix.view.grid
    top = min(cell.row for cell in matrix.cells)
    left, right = min(cell.column for cell in matrix.cells), max(cell.column for cell in matrix.cells)
    near = [matrix.view.cells.get((row, column)) for row in (top - 2, top - 1) for column in range(left, right + 1)]
    texts = [cell.text for cell in (*near, matrix.rows.heading) if cell and cell.number is None]
    return any(map(captions.names_pn, [*texts, grid.sheet or ""]))


def _take_pn(best: Matrix, rival: Matrix) -> bool:
    """Joins two tables with the same labels, of which one is captioned Pn."""
    if best.has_pn or rival.has_pn or _says_pn(best) == _says_pn(rival):
        return False
    if not all(_overlap(*axes) for axes in zip(best.axes, rival.axes, strict=True)):
        return False
    swapped = _says_pn(best)
    for own, theirs in zip(best.axes, rival.axes, strict=True):
        _extend(own, theirs, before=False)
    rows, columns = ({line.key: line for line in axis.lines} for axis in best.axes)
    for line in rival.rows.lines:
        for crossing, entry in list(line.entries.items()):
            row, column = rows[line.key], columns[crossing.key]
            earlier = None if row is line or column is crossing else row.entries.get(column)
            del line.entries[crossing], crossing.entries[line]
            row.cross(column, paired(earlier, entry, swapped))
    return True


def _take_continuation(best: Matrix, rival: Matrix, before: bool) -> bool:
    """Joins the parts of a table that was too wide or too long for the page."""
    if rival.view is not best.view or (best.has_triples, best.has_pn) != (rival.has_triples, rival.has_pn):
        return False
    for shared, continued in ((0, 1), (1, 0)):
        own, theirs = best.axes[continued], rival.axes[continued]
        same = _overlap(best.axes[shared], rival.axes[shared]) and own.keys.isdisjoint(theirs.keys)
        if same and (best.has_pn or best.axes[shared].asks or (own.asks and theirs.asks)):
            _extend(best.axes[shared], rival.axes[shared], before=False)
            _extend(own, theirs, before)
            by_key = {line.key: line for line in best.axes[shared].lines}
            for line in theirs.lines:
                entries, line.entries = line.entries, {}
                for crossing, entry in entries.items():
                    line.cross(by_key[crossing.key], entry)
            return True
    return False


def _overlap(a: Axis, b: Axis) -> bool:
    return 2 * len(a.keys & b.keys) > max(len(a.lines), len(b.lines))


def _extend(axis: Axis, other: Axis, before: bool) -> None:
    known = {line.key for line in axis.lines}
    new = [line for line in other.lines if line.key not in known]
    axis.lines = new + axis.lines if before else axis.lines + new


def _aside(rival: Matrix, best: Matrix) -> bool:
    """Whether the rival is a copy of the table, or says that it holds results or priors."""
    texts = [rival.view.grid.sheet or "", rival.title.text if rival.title else ""]
    if rival.view is not best.view and any(map(captions.names_posteriors, texts)):
        return True
    if any(
        captions.names_priors(text)
        for axis in rival.axes
        if len(axis.lines) < 4
        for line in axis.lines
        for text in line.texts
    ):
        return rival.view is best.view or len(list(rival.entries)) < len(list(best.entries))
    return [cell.text for cell in rival.cells] == [cell.text for cell in best.cells]


def _where(matrix: Matrix) -> str:
    return f"{range_of(cell for cell in matrix.cells if cell.grid is matrix.view.grid)} of {matrix.view.name}"


def _option(matrix: Matrix, other: Matrix) -> str:
    if matrix.view is other.view:
        return f"--cells {range_of(matrix.cells)}"
    return f"--sheet '{matrix.view.grid.sheet}'"
