"""Telling a row of totals at the foot of a table from the last of its cases."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell.model import Attribute, Kind
from kbshell.values import BadValue, Fault, is_blank, read_values
from kbshell.values.distinct import distinct_cells
from kbshell.values.names import fold
from kbshell.values.numbers import readings

_FOOT_ROWS = 5
_FEWEST_ADDED = 3
_FILLERS = frozenset(("-", "–", "—", "x", "х", "×"))
_TOTAL = r"(?:(?:sub-?)?totals?|sum|summe|gesamt|сумма|итог|всего|tổng|tổng số|cộng)"
# No case is called so, whereas `Total` is a company, and a degree of loss.
_SURELY_TOTAL = re.compile(rf"(?:grand total|итого|общий итог|tổng cộng)\b.*|всего|{_TOTAL}\b.*:")
_MAYBE_TOTAL = re.compile(rf"{_TOTAL}\b(?P<more>.*)")
_SUMMARY = re.compile(r"(?:average|avg|mean|median|count|min|max|среднее|количество|trung bình):?")
_ADDING = re.compile(r"=(?:SUM|SUBTOTAL)\(", re.IGNORECASE)
_NUMBER = Attribute("figure", Kind.NUMBER)


class _Foot(NamedTuple):
    """A row of figures with at most one label, by column."""

    number: int
    label: str
    label_column: int | None
    figures: dict[int, Any]
    gaps: list[int]


class _Above(NamedTuple):
    """What a column holds above some row."""

    total: float = 0
    addends: int = 0
    words: int = 0
    gaps: int = 0


def may_end_in_totals(frame: pd.DataFrame) -> bool:
    """A quick look at the last rows, which spares nearly every table a second reading."""
    return any(_is_suspect(foot, frame) for foot in _feet(frame))


def rows_of_totals(frames: Callable[[], Iterable[pd.DataFrame]], inputs: Mapping[int, Attribute]) -> list[int]:
    """The numbers of the last rows that sum up the table. `inputs` are the attributes of its columns, where known."""
    last = pd.DataFrame()
    for frame in frames():
        last = pd.concat([last, frame.tail(_FOOT_ROWS).astype(object)]).tail(_FOOT_ROWS)
    feet = [foot for foot in _feet(last) if not _is_a_value(foot, inputs)]
    totals = [foot.number for foot in feet if _is_suspect(foot, last) and _is_totals(foot, frames)]
    beside = [foot.number for foot in feet if totals and _SUMMARY.fullmatch(foot.label) and foot.number > totals[0]]
    return sorted(totals + beside)


def _feet(frame: pd.DataFrame) -> Iterable[_Foot]:
    tail = frame.tail(_FOOT_ROWS)
    for number, row in zip(tail.index.tolist(), tail.to_numpy(object).tolist(), strict=True):
        filled = {column: cell for column, cell in enumerate(row) if not _is_gap(cell)}
        figures = {column: cell for column, cell in filled.items() if _figure(cell) is not None or type(cell) is Fault}
        labels = {column: fold(str(cell)) for column, cell in filled.items() if column not in figures}
        if any(map(_SURELY_TOTAL.fullmatch, labels.values())):  # Its figures may have units: `14 kg`.
            labels = {column: label for column, label in labels.items() if not label[:1].isdigit()}
        if len(set(labels.values())) <= 1:  # A merged label stands in several columns.
            gaps = [column for column in range(len(row)) if column not in filled]
            yield _Foot(number, next(iter(labels.values()), ""), next(iter(labels), None), figures, gaps)


def _is_suspect(foot: _Foot, frame: pd.DataFrame) -> bool:
    """Without a label, only a last row with a gap, whose figures are larger than those just above it."""
    if foot.label:
        return bool(_SURELY_TOTAL.fullmatch(foot.label) or _MAYBE_TOTAL.fullmatch(foot.label))
    if not (foot.gaps and foot.figures and foot.number == frame.index[-1]):
        return False
    return all(
        _adds(cell) or abs(_figure(cell) or 0) > abs(_figure(other) or 0)
        for column, cell in foot.figures.items()
        for other in frame.iloc[-_FOOT_ROWS:-1, column]
    )


def _is_a_value(foot: _Foot, inputs: Mapping[int, Attribute]) -> bool:
    attribute = None if foot.label_column is None else inputs.get(foot.label_column)
    return bool(attribute and attribute.values and not isinstance(read_values(attribute, [foot.label])[0], BadValue))


def _is_totals(foot: _Foot, frames: Callable[[], Iterable[pd.DataFrame]]) -> bool:
    """A label such as `Total` needs figures that add up, or a row that is unlike the others in two ways."""
    if _SURELY_TOTAL.fullmatch(foot.label):
        return True
    above = {column: _Above() for column in (*foot.figures, *foot.gaps, foot.label_column) if column is not None}
    for frame in frames():
        rows = frame[frame.index < foot.number]
        if foot.label and any(fold(str(cell)) == foot.label for cell in rows[foot.label_column].unique()):
            return False
        above = {column: _Above(*np.add(seen, _tally(rows[column]))) for column, seen in above.items()}
    fewest = 1 if foot.label else _FEWEST_ADDED
    sums = sum(
        _adds(cell) or (above[column].addends >= fewest and _is_close(cell, above[column].total))
        for column, cell in foot.figures.items()
    )
    all_add_up = 0 < sums == len(foot.figures)
    new_gaps = sum(not above[column].gaps for column in foot.gaps)
    if foot.label_column is None:
        return all_add_up and new_gaps > 0
    among_numbers = above[foot.label_column].addends > 0 and not above[foot.label_column].words
    is_bare = re.fullmatch(_TOTAL, foot.label) is not None
    return all_add_up or among_numbers or (sums + new_gaps > 1 and (sums > 0 or is_bare))


def _tally(column: "pd.Series[Any]") -> _Above:
    codes, cells = distinct_cells(column)
    counts = np.bincount(codes % len(cells), minlength=len(cells))
    values = read_values(_NUMBER, cells)
    figures = np.array(
        [_figure(it) if type(value) is BadValue else value for it, value in zip(cells, values, strict=True)], float
    )
    gaps = np.array([value is None for value in values])
    return _Above(
        np.nansum(figures * counts),
        counts[np.abs(figures) > 0].sum(),
        counts[np.isnan(figures) & ~gaps].sum(),
        counts[gaps].sum(),
    )


def _is_gap(cell: object) -> bool:
    return is_blank(cell) or (isinstance(cell, str) and cell.strip().lower() in _FILLERS)


def _figure(cell: object) -> float | None:
    """Of two readings, the one with thousands."""
    if isinstance(cell, str):
        return max((number for number in readings(cell).values() if abs(number) < 1e300), key=abs, default=None)
    return cell if isinstance(cell, int | float) and not isinstance(cell, bool) else None


def _adds(cell: object) -> bool:
    return isinstance(cell, Fault) and _ADDING.match(cell.text) is not None


def _is_close(cell: object, total: float) -> bool:
    """The figures may have been rounded for show, and `4.750` has two readings."""
    figure = _figure(cell) or 0
    return any(
        math.isclose(it, total, rel_tol=1e-3) for it in (readings(cell).values() if isinstance(cell, str) else [figure])
    )
