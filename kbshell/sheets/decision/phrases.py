"""Ranges in words, such as `up to 3` or `свыше 10`: tests in a column of numbers, and otherwise plain values."""

import re
from collections import defaultdict

from kbshell.sheets.decision.bands import part_bands, reworded
from kbshell.sheets.decision.entries import is_any, tests_in
from kbshell.sheets.decision.table import Column, Table
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import Cell, number_in
from kbshell.values.names import fold_name

_NUMBER = r"([-−]?\d+(?:[., ]\d+)* ?%?)"
_UNIT = r"(?P<unit> ?[^\W\d]+\.?)?"
_TESTS = {
    "(?:up to|at most|no more than|до|не более|не больше|đến|tối đa|không quá) #": "<= {}",
    "# (?:or less|or fewer|(?:or|and) (?:under|below)|и менее|и меньше|и ниже|trở xuống)": "<= {}",
    "(?:under|below|less than|fewer than|менее|меньше|ниже|младше|dưới|nhỏ hơn|ít hơn) #": "< {}",
    "(?:over|above|more than|greater than|свыше|более|больше|выше|старше|trên|lớn hơn|hơn) #": "> {}",
    "(?:from|at least|no less than|от|не менее|не меньше|từ|tối thiểu|ít nhất) #": ">= {}",
    "(?:from |от |từ )?# (?:or more|(?:or|and) (?:over|above|up)|и более|и больше|и выше|и старше|trở lên)": ">= {}",
    "(?:from |between |от |từ )?@ (?:to|and|до|đến) #": ">= {} and <= {}",
    "(?:from|от|từ) @ (?:to under|đến dưới) #": ">= {} and < {}",
    "(?:over|above|свыше|более|trên) @ (?:up to|to|до|đến) #": "> {} and <= {}",
}
_PHRASES = [
    (re.compile(words.replace("@", _NUMBER).replace("#", _NUMBER + _UNIT), re.IGNORECASE), test)
    for words, test in _TESTS.items()
]
_LOOSE_END = re.compile(r"\b(?:to|between|до|đến)\b", re.IGNORECASE)


def read_phrases(tables: list[Table], report: Report) -> None:
    """Rewrites the phrases under each heading that stands for a number."""
    concluded = {fold_name(cell.text) for each in tables for column in each.outputs for cell in column.cells if cell}
    outputs = {fold_name(column.heading.text) for table in tables for column in table.outputs}
    by_name: defaultdict[str, list[tuple[Table, Column]]] = defaultdict(list)
    for table in tables:
        for column in table.inputs:
            by_name[fold_name(column.heading.text)].append((table, column))
    for name, uses in by_name.items():
        cells = [cell for _, column in uses for cell in column.cells if cell and not is_any(cell)]
        phrases = {cell: found for cell in cells if (found := _phrase(cell))}
        if not phrases or (name in outputs and any(fold_name(cell.text) in concluded for cell in phrases)):
            continue
        allowed = [column.allowed for _, column in uses if column.allowed]
        # As free text, the column would silently take an answer of 15 for none of its phrases.
        open_ended = len(phrases) == len(set(cells)) and any(table.falls_through(column) for table, column in uses)
        if any(map(_is_numeric, allowed or cells)) or (not allowed and (name in outputs or open_ended)):
            for table, column in uses:
                _rewrite(table, column, phrases)
        else:
            report.assumed(
                f"'{uses[0][1].heading.text}' is answered in words, such as '{next(iter(phrases)).text}'. "
                "To answer with a number, write one of its cells with a sign, as in > 10."
            )


def is_phrase(cell: Cell) -> bool:
    return _phrase(cell) is not None


def _phrase(cell: Cell) -> tuple[str, str | None] | None:
    """The test that the cell puts in words, and any unit after its number."""
    for pattern, test in _PHRASES if cell.number is None else ():
        if match := pattern.fullmatch(cell.text):
            return test.format(*map(str.strip, match.groups()[:-1])), match["unit"]
    return None


def _is_numeric(cell: Cell) -> bool:
    return any(number_in(term.text) is not None and not term.quoted for _, term in tests_in(cell))


def _rewrite(table: Table, column: Column, phrases: dict[Cell, tuple[str, str | None]]) -> None:
    if sample := next((cell for cell in column.cells if cell and cell in phrases), None):
        table.remarks.append(f"'{column.heading.text}' is a number, and '{sample.text}' means {phrases[sample][0]}.")
    loose: set[Cell | None] = set()
    for position, cell in enumerate(column.cells):
        if cell and cell in phrases:
            test, unit = phrases[cell]
            column.cells[position] = reworded(cell, test)
            if unit:
                message = f"'{cell.text}' has a unit: move that to the heading, or quote the cell if it is a name"
                table.faults.append((cell, message))
            if _LOOSE_END.search(cell.text):
                loose.add(column.cells[position])
    part_bands(table, column, loose)
