"""What the rest of a workbook says about a table: the questions' texts, and the name of the result."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.table import Axis, Line
from kbshell.sheets.importing.view import Cell, View
from kbshell.values import read_boolean
from kbshell.values.names import fold_name


class Wording(NamedTuple):
    """The questions' texts by their numbers. `frame` is the heading and the labels beside them."""

    texts: dict[int, Cell]
    frame: list[Cell]
    by_position: bool = False

    @property
    def cells(self) -> list[Cell]:
        return list(self.texts.values())


def wording_of(questions: dict[int, Line], views: list[View], taken: set[Cell]) -> Wording | None:
    """The first list of texts, among the cells that are not taken, that ask or are headed as questions."""
    if all(line.says(captions.asks) for line in questions.values()):
        return None
    found = []
    for view in [*views, *(each.transposed for each in views)]:
        for wording in _lists(view, questions, taken):
            if 2 * len(texts := {cell.text for cell in wording.cells}) > len(questions):
                row, column = min(map(view.home, wording.cells))
                heading = [cell for at in (column, column - 1) if (cell := view.cells.get((row - 1, at)))]
                titles = [view.grid.sheet or "", *(cell.text for cell in heading[:1])]
                if any(map(captions.names_questions, titles)) or 2 * sum(map(captions.asks, texts)) > len(texts):
                    found.append(wording._replace(frame=wording.frame + heading))
    return min(found, key=lambda wording: wording.by_position, default=None)


def _lists(view: View, questions: dict[int, Line], taken: set[Cell]) -> Iterator[Wording]:
    """Texts beside the questions' labels or numbers, texts that start with their numbers, and texts in order."""
    number_of = {_key(line.label.text) if line.label else number: number for number, line in questions.items()}
    are_numbered = all(key == number for key, number in number_of.items())
    columns = view.transposed.rows
    for column, following in pairwise([*columns, -1]):
        cells = {row: cell for row, cell in columns[column].items() if cell not in taken}
        keyed = {row: number_of[key] for row, cell in cells.items() if (key := _key(cell.text)) in number_of}
        beside = {row: cell for row in keyed if (cell := view.cells.get((row, following))) and _is_prose(cell)}
        yield Wording({keyed[row]: cell for row, cell in reversed(beside.items())}, [cells[row] for row in keyed])
        if are_numbered:
            numbered = {found[0]: cell for cell in cells.values() if (found := captions.numbered(cell.text))}
            yield Wording({number: numbered[number] for number in questions if number in numbered}, [])
            asked = [cell for cell in cells.values() if captions.asks(cell.text)]
            listed = asked or [
                cell for cell in cells.values() if _is_prose(cell) and not captions.names_questions(cell.text)
            ]
            if len(listed) == max(questions):
                yield Wording({number: listed[number - 1] for number in questions}, [], by_position=True)


def _key(text: str) -> int | str:
    found = captions.placeholder(text)
    return found[1] if found else fold_name(text)


def _is_prose(cell: Cell) -> bool:
    return cell.number is None and captions.placeholder(cell.text) is None


def result_heading(outcomes: Axis, view: View) -> Cell | None:
    """The heading over the results, if the sheet is a log of answers: outcomes' names, in rows that hold yes or no."""
    names = outcomes.keys
    for cells in view.transposed.rows.values():
        rows = list(cells)
        first = next((at for at, row in enumerate(rows) if fold_name(cells[row].text) in names), 0)
        answers = (cell for cell in view.rows[rows[first]].values() if cell.number is None)
        if first and any(read_boolean(cell.text) is not None for cell in answers):
            return cells[rows[first - 1]]
    return None
