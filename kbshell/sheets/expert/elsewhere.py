"""What the rest of a workbook says about an axis: the questions' wording, and the name of the result."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import islice

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.figures import figures_in
from kbshell.sheets.importing.view import Cell, View
from kbshell.values import read_boolean
from kbshell.values.names import fold_name

Key = int | str


@dataclass
class Wording:
    """A text for each question, by its number or by its label."""

    texts: dict[Key, str]
    cells: list[Cell]
    by_position: bool
    likelihood: int


def wording_of(keys: list[Key], views: list[View], taken: set[Cell], outcomes: set[str]) -> Wording | None:
    """The likeliest list of texts for the questions, among the cells that are not taken."""
    found = [
        wording
        for view in views
        for turned in (view, view.transposed)
        for wording in _lists(turned, keys, taken)
        if 2 * sum(fold_name(text) in outcomes for text in wording.texts.values()) < len(wording.texts)
    ]
    best = max(found, key=lambda wording: wording.likelihood, default=None)
    return best if best and best.likelihood > 0 else None


def key_of(text: str) -> Key:
    found = captions.placeholder(text)
    return found[1] if found else fold_name(text)


def _lists(view: View, keys: list[Key], taken: set[Cell]) -> Iterator[Wording]:
    wanted = set(keys)
    numbers = [key for key in keys if isinstance(key, int) and key > 0]
    columns = view.transposed.rows
    order = list(columns)
    for position, column in enumerate(order):
        cells = {row: cell for row, cell in columns[column].items() if cell not in taken}
        if 2 * len(cells) <= len(keys):
            continue
        keyed = {key_of(cell.text): row for row, cell in reversed(cells.items())}
        if 2 * len(wanted & keyed.keys()) > len(keys):
            for beside in order[position + 1 : position + 3]:
                texts = {key: cell for key in keys if (cell := columns[beside].get(keyed.get(key, -1)))}
                yield from _judged(view, {key: (cell, cell.text) for key, cell in texts.items()}, keys, taken)
        own = {found[0]: (cell, found[1]) for cell in cells.values() if (found := captions.numbered(cell.text))}
        yield from _judged(view, {key: own[key] for key in numbers if key in own}, keys, taken)
        if len(numbers) == len(keys) > 0 and not own:
            listed = list(cells.values())
            asked = [cell for cell in listed if captions.asks(cell.text)]
            most = max(numbers)
            # Up to two cells before the texts are a title and a heading.
            if len(asked) >= most or 0 <= len(listed) - most <= 2:
                listed = asked if len(asked) >= most else listed[-most:]
                by_number: dict[Key, tuple[Cell, str]] = {n: (listed[n - 1], listed[n - 1].text) for n in numbers}
                yield from _judged(view, by_number, keys, taken, by_position=True)


def _judged(
    view: View, found: dict[Key, tuple[Cell, str]], keys: list[Key], taken: set[Cell], by_position: bool = False
) -> Iterator[Wording]:
    found = {key: (cell, text) for key, (cell, text) in found.items() if cell not in taken and _is_prose(cell)}
    texts = {key: text for key, (_, text) in found.items()}
    if 2 * len(set(texts.values())) <= len(keys) or (by_position and len(set(texts.values())) < len(keys)):
        return
    cells = [cell for cell, _ in found.values()]
    row, column = min(map(view.home, cells))
    if any(
        isinstance(cell.raw, date) or read_boolean(cell.text) is not None
        for cell in view.rows[row].values()
        if cell.number is None
    ):
        return  # A log of answers, whose rows may be numbered too.
    heading = view.cells.get((row - 1, column))
    captioned = any(map(captions.names_questions, (heading.text if heading else "", view.grid.sheet or "")))
    asking = 2 * sum(map(captions.asks, texts.values())) > len(texts)
    wordy = sum(len(text.split()) for text in texts.values()) >= 3 * len(texts)
    if by_position and not asking and any(cell.grid is view.grid for cell in islice(taken, 1)):
        return  # Captions and notes around the table.
    likelihood = 4 * asking + 2 * captioned + wordy + (-1 if by_position else len(texts) == len(keys))
    yield Wording(texts, cells, by_position, likelihood)


def _is_prose(cell: Cell) -> bool:
    is_words = isinstance(cell.raw, str) and figures_in(cell) is None
    return is_words and read_boolean(cell.text) is None and captions.placeholder(cell.text) is None


def result_heading(outcomes: set[str], views: list[View], home: View) -> Cell | None:
    """The heading of a column of results in a log of answers: outcomes' names, in rows that hold yes or no."""
    for view in views:
        for cells in view.transposed.rows.values() if view.grid is not home.grid else ():
            rows = list(cells)
            first = next((at for at, row in enumerate(rows) if fold_name(cells[row].text) in outcomes), 0)
            results = sum(fold_name(cells[row].text) in outcomes for row in rows[first:])
            if first and 2 * results > len(rows) - first:
                answers = (cell for cell in view.rows[rows[first]].values() if cell.number is None)
                if any(read_boolean(cell.text) is not None for cell in answers):
                    return cells[rows[first - 1]]
    return None
