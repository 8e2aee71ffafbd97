"""Finding the tables on a sheet: first those that a tool has marked, then each stretch under a row of headings."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from kbshell.sheets.decision import captions, dialects, drools
from kbshell.sheets.decision.crosstab import crosstab_in
from kbshell.sheets.decision.layout import Aside, Layout
from kbshell.sheets.decision.parts import SAMPLED, contrasts, has_corner, is_captions, is_headings, layout_of
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.view import Cell, Position, View
from kbshell.values.names import fold_name


def tables_in(view: View, options: Options) -> Iterator[Layout | Aside]:
    for marked_in in (drools.tables_in, dialects.tables_in):
        if marked := list(marked_in(view, options)):
            taken = {at for part, _ in marked for at in part.cells}
            view = View(view.grid, {at: cell for at, cell in view.cells.items() if at not in taken})
            yield from (table for _, table in marked)
    for part in _parts(view):
        if layout := crosstab_in(part) or layout_of(part, options):
            yield layout


def _parts(view: View) -> list[View]:
    """The sheet cut up so that each part has at most one table, with its title and notes."""
    for axis, cuts_in in ((1, _columns_that_open), (0, _rows_that_open)):
        if cuts := list(cuts_in(view)):
            parts: defaultdict[int, dict[Position, Cell]] = defaultdict(dict)
            for at, cell in view.cells.items():
                parts[bisect_right(cuts, at[axis])][at] = cell
            if len(parts) > 1:
                return [each for key in sorted(parts) for each in _parts(View(view.grid, parts[key]))]
    return [view]


def _columns_that_open(view: View) -> Iterator[int]:
    """An empty column parts two tables, unless the rules of one run on across it from first to last."""
    rows = [row for row in view.rows if len(view.line(row)) > 1]
    for before, column in pairwise(sorted({column for row in rows for column in view.rows[row]})):
        if column > before + 1:
            left = [row for row in rows if min(view.rows[row]) < column]
            right = [row for row in rows if max(view.rows[row]) >= column]
            heading = view.rows[right[0]]
            first, *_ = own = [cell.text for at, cell in heading.items() if at >= column]
            repeats = any(cell.text in own for at, cell in heading.items() if at < column)
            runs_on = right[0] in left[:2] and right[-1] == left[-1] and len(right) > 1
            if repeats or not runs_on or captions.policy_in(first) or captions.NUMBERING.fullmatch(first):
                yield column


def _rows_that_open(view: View) -> Iterator[int]:
    """Where each table after the first begins, with any title."""
    rows = list(view.rows)
    heading: dict[int, str] = {}
    body: list[int] = []
    seen: set[str] = set()
    folded = cache(fold_name)
    for at, row in enumerate(rows):
        if len(line := view.line(row)) == 1:
            continue
        texts = {column: folded(cell.text) for column, cell in view.rows[row].items()}
        ahead, parted = rows[at + 1 : at + 1 + SAMPLED], bool(body) and row > body[-1] + 1
        if body and ahead and (parted or texts != heading):
            if not is_headings(view, row):
                is_caption = captions.policy_in(line[0].text) or captions.role_of(line[0]) is captions.Role.INPUT
                opens = parted and bool(is_caption) and captions.all_are(captions.RULE_NUMBER, line[1:])
            elif has_corner(view, row, ahead) or is_captions(view, row, ahead):
                opens = True
            else:  # Where the rules are columns, there is no heading row, and a row of words may follow any other.
                differs = not texts.keys() <= heading.keys() or not set(texts.values()).isdisjoint(heading.values())
                stands_out = differs or contrasts(view, row, ahead) or contrasts(view, row, body[-SAMPLED:])
                opens = parted and bool(heading) and stands_out and seen.isdisjoint(texts.values())
            if opens:
                above = [each for each in rows[max(0, at - 3) : at] if each > body[-1]]
                yield next((each for each in above if each - 1 not in view.rows), above[-1] if above else row)
                heading, body, seen = {}, [], set()
        if not body and is_headings(view, row) and (not heading or is_captions(view, rows[at - 1], [row, *ahead])):
            heading = texts
        elif heading or len(line) > 2 or ahead[:1] != [row + 1]:
            body.append(row)
            seen.update(texts.values())
