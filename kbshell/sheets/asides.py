"""Telling the captions of sections, and the notes and signatures under a table, from its cases."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from kbshell.model import Attribute, Kind
from kbshell.sheets.cells import is_empty
from kbshell.values import BadValue, dates, read_values
from kbshell.values.names import fold
from kbshell.values.numbers import readings

_FOOT_ROWS = 10
_SAMPLED = 50
_WORDING = re.compile(
    r".*_{3}.*|.*:|[*#=–—-]+ ?[^\W\d]{2}.*|(?:section|раздел|phần) .*|(?:notes?|source|примечание|источник|ghi chú):.*"
    r"|(?:signed|signature|(?:prepared|approved|checked|compiled) by|подпись|составил|проверил|утвердил|исполнитель"
    r"|người lập|ký tên)а?\b.*"
)


def asides(frame: pd.DataFrame, inputs: Mapping[int, Attribute], first: int) -> list[int]:
    """The numbers of such rows. `first` is the table's first column.

    A row with nothing but a name may be a case that nobody answered, so an aside must show some further sign.
    """
    if len(frame.columns) - first < 2 or not inputs or not len(frame):
        return []
    lone = np.arange(len(frame))
    for column in reversed(frame.columns[first + 1 :]):
        lone = lone[np.asarray(frame[column].array[lone] == "", bool)]
    found = [
        number
        for number, *row in frame.tail(_FOOT_ROWS).itertuples(name=None)
        if any(map(is_empty, row)) and any(map(_is_worded, row)) and not _answers(row, inputs)
    ]
    if len(lone):
        cases = frame[first].drop(index=[*found, *frame.index[lone]]).head(_SAMPLED).tolist()
        # Beside a single other cell, a word among an input's figures is as likely a slip.
        may_be_slip = first in inputs and (len(frame.columns) - first == 2 or _is_text(inputs[first]))
        among_figures = bool(cases) and not may_be_slip and all(map(_is_figure, cases))
        found += _captions(frame[first], lone, inputs.get(first), among_figures)
    return sorted(set(found))


def _captions(column: "pd.Series[Any]", lone: Any, attribute: Attribute | None, among_figures: bool) -> list[int]:
    """A lone text is a caption if it is worded as one, follows an empty row, or stands in a column of figures."""
    gaps = np.diff(column.index, prepend=column.index[0]) > 1
    is_set_apart = gaps & (not _is_text(attribute) and 2 * gaps.sum() < len(gaps))
    cells = column.iloc[lone].tolist()
    # Most lone cells of a sparse table are answers, which are quicker read all at once.
    values = read_values(attribute, cells) if attribute and attribute.kind is not Kind.TEXT else None
    return [
        int(column.index[at])
        for place, (at, cell) in enumerate(zip(lone.tolist(), cells, strict=True))
        if (values is None or isinstance(values[place], BadValue))
        and (_is_worded(cell) or (_is_words(cell) and (among_figures or is_set_apart[at])))
    ]


def _answers(row: list[Any], inputs: Mapping[int, Attribute]) -> bool:
    """Whether some input's cell holds a figure or a value."""
    cells = ((attribute, row[column]) for column, attribute in inputs.items() if not is_empty(row[column]))
    return any(
        not _is_worded(cell) and not (_is_words(cell) and isinstance(read_values(attribute, [cell])[0], BadValue))
        for attribute, cell in cells
    )


def _is_text(attribute: Attribute | None) -> bool:
    return attribute is not None and attribute.kind is Kind.TEXT


def _is_figure(cell: object) -> bool:
    return not isinstance(cell, str) or bool(readings(cell) or dates.readings(cell))


def _is_worded(cell: object) -> bool:
    return isinstance(cell, str) and _WORDING.fullmatch(fold(cell[:200])) is not None


def _is_words(cell: object) -> bool:
    return isinstance(cell, str) and re.match(r"(?:\w+[.)] )?\W*[^\W\d]{3}", cell) is not None
