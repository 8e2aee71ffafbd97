"""Finding the row of headings under a title, notes and empty rows."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from kbshell.model import Attribute, Model
from kbshell.sheets.cells import is_empty
from kbshell.values import cell_text
from kbshell.values.names import attribute_matcher, heading_matcher, name_matcher
from kbshell.values.numbers import UNIT, readings
from kbshell.values.units import is_unit

Expected = Model | Iterable[str]
"""What the headings should name: a base's inputs, or the names themselves."""
Matcher = Callable[[str], str | None]

ROWS_SEARCHED = 200
_LONGEST_HEADING = 10_000
_DESCRIBES = re.compile(r"^[-–—(\[]|[^\W\d] ?/ ?[^\W\d]|^(?:units?|ед\.? ?изм\.?|đvt|đơn vị)\W*$", re.IGNORECASE)


class Header(NamedTuple):
    row: int
    matches: int
    """How many of the expected names it holds."""
    width: int
    """How many headings it holds."""


def matcher_for(expected: Expected) -> Matcher:
    if not isinstance(expected, Model):
        return name_matcher(expected)
    match, lists = heading_matcher(expected), expected.lists
    return (lambda heading: match(lists.declared(heading))) if lists else match


def inputs_by_column(expected: Expected, headings: Iterable[object]) -> dict[int, Attribute]:
    if not isinstance(expected, Model):
        return {}
    names = map(matcher_for(expected), map(cell_text, headings))
    return {column: expected.inputs[name] for column, name in enumerate(names) if name is not None}


def attributes_by_column(expected: Expected, headings: Sequence[object]) -> dict[int, Attribute]:
    """The inputs, and the other attributes whose values the table holds to compare with."""
    if not isinstance(expected, Model):
        return {}
    names = map(attribute_matcher(expected.attributes), map(cell_text, headings))
    named = {column: expected.attribute[name] for column, name in enumerate(names) if name is not None}
    return named | inputs_by_column(expected, headings)


def find_header(rows: Iterable[Sequence[object]], match: Matcher) -> Header | None:
    """The first row with most of the expected names, or failing those, the first that looks like headings."""
    texts: dict[int, list[str]] = {}
    for number, row in enumerate(rows):
        if filled := [cell_text(cell)[:_LONGEST_HEADING] for cell in row if not is_empty(cell)]:
            texts[number] = filled
        if len(texts) == ROWS_SEARCHED:
            break
    if not texts:
        return None
    by_shape = _first_below_titles(texts)
    matched = {text: match(text) for text in set().union(*texts.values())}
    matches = {number: len({matched[text] for text in row} - {None}) for number, row in texts.items()}
    best = max(texts, key=lambda number: (matches[number], number == by_shape))
    return Header(best, matches[best], len(texts[best]))


def gives_units(row: Sequence[object], below: Sequence[Sequence[object]], inputs: Mapping[int, Attribute]) -> bool:
    """Whether the row has a unit over some column of numbers, and nothing that could be a case's value."""
    texts = {at: cell_text(cell).strip() for at, cell in enumerate(row) if not is_empty(cell)}

    def is_over_numbers(at: int) -> bool:
        cells = [cell_text(it[at]) for it in below if at < len(it) and not is_empty(it[at])]
        return 2 * sum(bool(readings(cell)) for cell in cells) > len(cells)

    if any(map(readings, texts.values())):
        return False
    numeric = [at for at in texts if is_over_numbers(at)]
    others = (text for at, text in texts.items() if at not in numeric)
    own = (is_unit(texts[at], inputs[at].unit or "") for at in numeric if at in inputs)
    return (any(UNIT.fullmatch(texts[at]) for at in numeric) or any(own)) and all(map(_DESCRIBES.search, others))


def _first_below_titles(texts: dict[int, list[str]]) -> int:
    numbers = list(texts)
    widths = sorted(map(len, texts.values()))
    # A few rows with notes beside the table do not make it wider.
    usual_width = widths[len(widths) * 3 // 4]
    for number, following in pairwise(numbers):
        row, below = texts[number], texts[following]
        if len(row) * 2 <= usual_width or (len(row) == 1 < len(below) and _all_words(below)):
            continue
        set_apart = following > number + 1 or not _all_words(row) or row[0].rstrip().endswith(":")
        if not (set_apart and len(row) < len(below) and _all_words(below)):
            return number
    return max(numbers, key=lambda number: len(texts[number]))


def _all_words(texts: list[str]) -> bool:
    return all(any(map(str.isalpha, text)) and not readings(text) for text in texts)
