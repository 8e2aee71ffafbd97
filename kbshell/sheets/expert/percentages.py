"""A sheet whose probabilities run from 0 to 100, with no % sign."""

from dataclasses import replace

from kbshell.sheets.importing.view import Cell, View


def as_percentages(view: View) -> View | None:
    """The sheet with its figures divided by 100, if they could all be percentages. Serial numbers stay."""
    figures = {cell: cell.number for cell in view.cells.values() if cell.number is not None}
    for line in (*view.rows.values(), *view.transposed.rows.values()):
        numbers = {cell.number for cell in line.values() if cell.number is not None}
        if len(numbers) > 1 and numbers == set(range(1, len(numbers) + 1)):
            for cell in line.values():
                figures.pop(cell, None)
    # Beside whole percentages, 0.1 could be a tenth of one or a probability.
    fit = all((number == 0 or 1 <= number <= 100) and "%" not in cell.text for cell, number in figures.items())
    if not fit or 2 * sum(number > 1 for number in figures.values()) <= len(figures):
        return None
    scaled: dict[Cell, Cell] = {cell: replace(cell, raw=round(number / 100, 15)) for cell, number in figures.items()}
    return View(view.grid, {at: scaled.get(cell, cell) for at, cell in view.cells.items()})
