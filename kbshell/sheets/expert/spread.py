"""Triples that are spread over three cells, as when the lines of a .mkb file are opened in a spreadsheet."""

from kbshell.sheets.importing.view import Cell, View


def with_triples_joined(view: View) -> View:
    """The sheet with each such triple in one cell, if the question numbers show that it is laid out so."""
    found = {row: triples for row, cells in view.rows.items() if (triples := _triples(cells))}
    counting = sum(len({cells[0].number for cells in triples}) > 1 for triples in found.values())
    if counting < 2 or 2 * counting < len(found):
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
