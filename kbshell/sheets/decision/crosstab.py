"""A crosstab has inputs down its side and along its top, and a rule in each cell between them."""

from kbshell.sheets.decision.entries import is_test
from kbshell.sheets.decision.layout import Column, Layout, Sign, refused
from kbshell.sheets.importing.view import Cell, View

_Side = list[tuple[str, Cell, int]]
"""For each input of one side: its name, the cell that names it, and the row or column of its values."""


def crosstab_in(view: View) -> Layout | None:
    rows = list(view.rows)
    top = next((row for row in rows if len(view.line(row)) > 1), None)
    if top is None or top == rows[-1]:
        return None
    rows = [row for row in rows if (row >= top and len(view.line(row)) > 1) or row - top in (1, 2)]
    left = min(min(view.rows[row]) for row in rows)
    across, down = view.line(top), view.under(left, rows)
    corner, title = across[0], view.title_above(top)
    if len(across) == len(down) == 2 and corner is down[0]:  # DMN: the conclusion's name, and the names of each side.
        upper, side = (
            [(name.strip(), cell, start + at) for at, name in enumerate(cell.text.split(","), 1)]
            for cell, start in ((across[1], top), (down[1], left))
        )
        if (across[1].column, down[1].row) == (side[-1][2] + 1, upper[-1][2] + 1) and len(view.line(rows[-1])) > 2:
            return _layout(view, upper, side, (corner.text, corner), title, Sign.MARKS)
    names = [name.strip() for name in corner.text.split("\\")]
    has_tests = any(is_test(cell) for cell in (*across[1:], *down[1:]))
    if len(names) == 2 and all(names) and corner is down[0]:
        conclusion = (title.text, title) if title else ("Result", corner)
        upper, side = [(names[1], corner, top)], [(names[0], corner, left)]
        return _layout(view, upper, side, conclusion, title, Sign.TESTS if has_tests else Sign.NONE)
    body = [cell for row in rows[1:] for cell in view.line(row)[1:]]
    is_bare = corner is not down[0] and len(across) > 1 and all(cell.number is not None for cell in body)
    if (
        body
        and all(map(is_test, down[1:]))
        and (is_bare or all(map(is_test, across[1:])))
        and not any(map(is_test, body))
    ):
        reason = "this is a crosstab whose inputs lack names: write them in its corner, as in 'Weight \\ Zone'"
        return refused([cell for row in rows for cell in view.line(row)], reason, Sign.TESTS)
    return None


def _layout(
    view: View, upper: _Side, side: _Side, conclusion: tuple[str, Cell], title: Cell | None, sign: Sign
) -> Layout | None:
    rows = [row for row in view.rows if row > upper[-1][2] and len(view.line(row)) > 1]
    columns = [at for at in view.transposed.rows if at > side[-1][2] and view.under(at, (row for *_, row in upper))]
    rules = [(row, column) for row in rows for column in columns if (row, column) in view.cells]
    if not rules:
        return None
    places = [[(row, at) for row, _ in rules] for *_, at in side] + [
        [(at, column) for _, column in rules] for *_, at in upper
    ]
    inputs = tuple(
        Column(name, heading, tuple(map(view.cells.get, each)))
        for (name, heading, _), each in zip((*side, *upper), places, strict=True)
    )
    cells = tuple(view.cells[at] for at in rules)
    unlabelled = (cell for at, cell in enumerate(cells) if not all(column.cells[at] for column in inputs))
    unnamed = "the crosstab's conclusion is called 'Result'. To name it, put a title above the table."
    return Layout(
        sign=sign,
        rules_in="cells",
        title=title.text if title else None,
        policy="U",
        inputs=inputs,
        conclusions=(Column(*conclusion, cells),),
        starts=cells,
        frame=(conclusion[1], *(column.heading for column in inputs)),
        preamble=(title,) if title else (),
        assumptions=(unnamed,) if conclusion[1] is side[0][1] else (),
        faults=tuple((cell, "this cell of a crosstab lacks a label above or beside it") for cell in unlabelled),
    )
