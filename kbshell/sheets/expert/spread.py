"""Triples that are not one to a cell: spread over three cells, or packed several into one."""

import re

from kbshell.sheets.expert.figures import figures_in
from kbshell.sheets.importing.view import Cell, View

_BRACKETED = re.compile(r"\([^()]*\)")
_PACKED = re.compile(r"(?:\( ?\d+[,; ][^()]*\)[,;. ]*){2,}")


def with_triples_unpacked(view: View) -> View:
    """The sheet with the triples of a packed cell side by side, if that cell ends its row or its column."""
    packed = [at for at, cell in view.cells.items() if cell.text[0] == "(" and _PACKED.fullmatch(cell.text)]
    cells = dict(view.cells)
    for row, column in packed:
        cell = cells[row, column]
        down = len(packed) > 1 and packed[0][0] == packed[-1][0]
        texts = _BRACKETED.findall(cell.text)
        places = [(row + step, column) if down else (row, column + step) for step in range(len(texts))]
        if cells.keys().isdisjoint(places[1:]):
            cells |= {at: Cell(cell.grid, row, column, text, text) for at, text in zip(places, texts, strict=True)}
    return View(view.grid, cells) if packed else view


def with_triples_split(view: View) -> View | None:
    """The sheet with a column each for the number, Py and Pn, if its only triples are in its last column."""
    last = max((column for _, column in view.cells), default=0)
    cells = dict(view.cells)
    for (row, column), cell in view.cells.items():
        figures = figures_in(cell) if cell.number is None else None
        if figures and (column != last or not figures.question):
            return None
        if figures:
            for at, raw in enumerate((figures.question or 0, *figures.values), last):
                cells[row, at] = Cell(cell.grid, cell.row, cell.column, raw, str(raw))
    return View(view.grid, cells, view.is_transposed) if len(cells) > len(view.cells) else None


def with_triples_joined(view: View) -> View:
    """The sheet with each such triple in one cell, if the question numbers show that it is laid out so."""
    found = {row: triples for row, cells in view.rows.items() if (triples := _triples(cells))}
    several = [triples for triples in found.values() if len(triples) > 1]
    numbers = {cells[0].number for triples in several for cells in triples}
    if len(several) < 2 or len(numbers) < 2 or 2 * len(several) < len(found):
        return view
    cells = dict(view.cells)
    for triples in found.values():
        for first, *rest in triples:
            text = f"({'; '.join(cell.text for cell in (first, *rest))})"
            cells[first.row, first.column] = Cell(first.grid, first.row, first.column, text, text)
            for cell in rest:
                cells.pop((cell.row, cell.column), None)
    return View(view.grid, cells)


def _triples(cells: dict[int, Cell]) -> list[list[Cell]]:
    """The threes of a question number and two more numbers with which a row ends."""
    triples: list[list[Cell]] = []
    end = max(cells)
    while len(three := [cell for at in range(end - 2, end + 1) if (cell := cells.get(at))]) == len(set(three)) == 3:
        question, py, pn = (cell.number for cell in three)
        if question is None or py is None or pn is None or question < 1 or question % 1 or min(py, pn) > 1:
            break
        triples.append(three)
        end -= 3
    return triples
