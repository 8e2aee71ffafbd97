"""OpenRules gives a test two cells under one merged heading: an operator such as `Is One Of`, then its value."""

from kbshell.sheets.importing.view import Cell, View

_TESTS = {
    **dict.fromkeys(("is", "=", "==", "is one of"), "{}"),
    **dict.fromkeys(("is not", "!=", "is not one of"), "not({})"),
    **{sign: f"{sign} {{}}" for sign in ("<", "<=", ">", ">=")},
    "within": "{}",
}


def with_operators_joined(view: View) -> View:
    """The sheet with each such test written in its operator's place, as one cell."""
    cells = dict(view.cells)
    for column, line in view.transposed.rows.items():
        own = {row: cell for row, cell in line.items() if cell is not view.cells.get((row, column + 1))}
        if not 0 < len(own) < len(line) or not all(cell.text.casefold() in _TESTS for cell in own.values()):
            continue
        for row, operator in own.items():
            del cells[row, column]
            if value := cells.pop((row, column + 1), None):
                text = _TESTS[operator.text.casefold()].format(value.text)
                raw = value.raw if text == value.text or value.fault else text
                cells[row, column] = Cell(value.grid, operator.row, operator.column, raw, text)
    return view if cells == view.cells else View(view.grid, cells, view.is_transposed)
