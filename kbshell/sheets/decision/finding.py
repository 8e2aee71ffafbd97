"""Finding the decision tables on a sheet: each heading row, and the rows of rules under it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from kbshell.sheets.decision.entries import is_any, is_test
from kbshell.sheets.decision.operators import with_operators_joined
from kbshell.sheets.decision.parts import table_at
from kbshell.sheets.decision.table import (
    Table,
    heads_annotations,
    heads_conclusions,
    heads_conditions,
    is_rule_number,
    policy_in,
    stated_policy,
)
from kbshell.sheets.importing.view import Cell, View
from kbshell.values.names import fold_name

_ROWS_SAMPLED = 6
_SAYS_SO = re.compile(r"policy|^DecisionTable", re.IGNORECASE)


def has_marks(view: View) -> bool:
    """Whether any cell could be a hit policy or a test. Without one, a table on the sheet is only a plain one."""
    texts = {cell.text: cell for cell in view.cells.values() if cell.number is None}
    return any(is_test(cell) or policy_in(text) or _SAYS_SO.search(text) for text, cell in texts.items())


def tables_in(view: View, conclusions: tuple[str, ...]) -> list[Table]:
    """A table may be transposed, with a rule in each column."""
    view = with_operators_joined(view)
    straight = list(_tables(view, conclusions))
    if any(table.policy for table in straight):
        return straight
    turned = list(_tables(view.transposed, conclusions))
    if any(table.policy for table in turned) or not straight:
        return [table for table in turned if table.is_marked or len(table.inputs) > 1 < len(table.firsts)]
    both = len(turned) == len(straight) == 1
    return turned if both and turned[0].is_marked and _oddities(turned[0]) < _oddities(straight[0]) else straight


def _oddities(table: Table) -> int:
    """How far the table looks read the wrong way round: columns of mixed sorts, and tests among the conclusions."""
    columns = [[cell for cell in each.cells if cell and not is_any(cell)] for each in (*table.inputs, *table.outputs)]
    mixed = sum(len({(_is_word(cell), is_test(cell)) for cell in cells}) > 1 for cells in columns)
    return mixed + sum(map(is_test, columns[-1])) + len(table.faults)


def _tables(view: View, conclusions: tuple[str, ...]) -> Iterator[Table]:
    rows = list(view.rows)
    start = next((at for at in range(len(rows) - 1) if _is_heading(view, rows[at : at + 1 + _ROWS_SAMPLED])), None)
    if start is None:
        return
    if cut := _second_table(view, rows[start:]):
        for left in (True, False):
            part = {at: cell for at, cell in view.cells.items() if (at[1] < cut) == left}
            yield from _tables(View(view.grid, part, view.is_transposed), conclusions)
        return
    top = 0
    while start is not None:
        if lowered := _with_lower_headings(view, rows[start]):
            view, start = lowered, start + 1
        following = _next_heading(view, rows, start)
        end = len(rows) if following is None else following
        if table := table_at(view, rows[top:start], rows[start], rows[start + 1 : end], conclusions):
            yield table
        top, start = max(start + 1, end - 1), following


def _with_lower_headings(view: View, row: int) -> View | None:
    """DMN puts one wide label over the names of several outputs. Then the headings are in the lower row."""
    below = view.rows.get(row + 1, {})
    for (column, cell), (after, same) in pairwise(view.rows[row].items()):
        names = {below.get(column), below.get(after)}
        if cell is same and len(names) == 2 and all(name and _is_word(name) for name in names):
            lowered = {(row + 1, at): above for at, above in view.rows[row].items()}
            return View(view.grid, lowered | view.cells, view.is_transposed)
    return None


def _is_word(cell: Cell) -> bool:
    return isinstance(cell.raw, str) and any(map(str.isalpha, cell.text)) and not (is_test(cell) or is_any(cell))


def _names(view: View, row: int) -> dict[int, Cell]:
    """The row's cells, if they could all be headings."""
    cells = {column: cell for column, cell in view.rows[row].items() if view.home(cell)[1] == column}
    names = list(cells.values())
    return cells if len(names) > 1 and _may_lead(names[0]) and all(map(_is_word, names[1:])) else {}


def _may_lead(cell: Cell) -> bool:
    return cell.text[0] in "#№" or (_is_word(cell) and not is_rule_number(cell))


def _is_heading(view: View, rows: list[int]) -> bool:
    row, *below = rows
    names = _names(view, row)
    if not names or not below or _is_band(view, rows):
        return False
    if len(names) == 2 and any(stated_policy(list(view.rows[each].values())) for each in rows[:3]):
        return False  # What is said of the table: its name, its author, its hit policy.
    if _policy_column(view, rows) is not None:
        return True
    if len(names) == 2 and policy_in(names[max(names)].text) and _contrasts(view, below[0], below[1:]):
        return False  # A title and the hit policy.
    counts = Counter(at for each in below for at, cell in view.rows[each].items() if view.home(cell)[1] == at)
    used = {column for column, count in counts.items() if 2 * count >= len(below)}
    if used and all(is_rule_number(cell) for each in below[:2] if (cell := view.cells.get((each, min(used))))):
        used.discard(min(used))
    if used <= names.keys():
        return bool(used)
    return 3 * len(used & names.keys()) >= 2 * len(used) and not (
        _names(view, below[0]).keys() >= used and (below[0] > row + 1 or _contrasts(view, below[0], below[1:]))
    )


def _is_band(view: View, rows: list[int]) -> bool:
    """Whether a row such as `When, And, Then` stands over the headings. `If` and `Then` may also be the headings."""
    row, *below = rows
    cells = _names(view, row).values()
    if not all(heads_conditions(cell) or heads_conclusions(cell) or heads_annotations(cell) for cell in cells):
        return False
    repeats = len({cell.text for cell in cells}) < len(cells)
    unnumbered = min(view.rows[below[0]]) > min(view.rows[below[-1]])
    return bool(_names(view, below[0])) and (repeats or unnumbered or _contrasts(view, below[0], below[2:]))


def _contrasts(view: View, row: int, others: list[int]) -> bool:
    """Whether the row has words in a column where the other rows have only figures and tests."""
    for column in view.rows[row]:
        cells = [cell for each in others if (cell := view.cells.get((each, column))) and not is_any(cell)]
        if cells and not any(map(_is_word, cells)):
            return True
    return False


def _policy_column(view: View, rows: list[int], after: int = -1) -> int | None:
    """Where a heading row has a hit policy over rule numbers or over nothing. `A` may also head an input."""
    row, *below = rows
    for column, cell in view.rows[row].items():
        if column > after and policy_in(cell.text) and (row, column - 1) not in view.cells:
            under = [found for each in below[:2] if (found := view.cells.get((each, column))) and found is not cell]
            if all(map(is_rule_number, under)):
                return column
    return None


def _second_table(view: View, rows: list[int]) -> int | None:
    """The column where another table starts beside the first."""
    heading = view.rows[rows[0]]
    if (column := _policy_column(view, rows, after=min(heading) + 1)) is not None:
        return column
    for before, column in pairwise(heading):
        if column > before + 1:
            left = {fold_name(cell.text) for at, cell in heading.items() if at < column}
            if any(fold_name(cell.text) in left for at, cell in heading.items() if at >= column):
                return before + 1
    return None


def _next_heading(view: View, rows: list[int], start: int) -> int | None:
    heading = [fold_name(cell.text) for cell in view.rows[rows[start]].values()]
    seen: set[str] = set()
    for at in range(start + 1, len(rows) - 1):
        texts = [fold_name(cell.text) for cell in view.rows[rows[at]].values()]
        if at > start + 1 and texts != heading and _names(view, rows[at]):
            parted = rows[at] > rows[at - 1] + 1 or len(set(view.rows[rows[at - 1]].values())) == 1
            ahead = rows[at : at + 1 + _ROWS_SAMPLED]
            if len(texts) > 2 and _policy_column(view, ahead) is not None and (parted or seen.isdisjoint(texts[1:])):
                return at
            unlike = not set(texts).isdisjoint(heading) or _contrasts(view, rows[at], ahead[1:])
            if parted and unlike and seen.isdisjoint(texts) and _is_heading(view, ahead):
                return at
        seen.update(texts)
    return None
