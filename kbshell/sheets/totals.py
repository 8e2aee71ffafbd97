"""Telling the rows of totals and subtotals in a table from its cases."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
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
_MOST_TRIES = 3
_FILLERS = frozenset(("-", "–", "—", "x", "х", "×"))
_TOTAL = r"(?:(?:sub-?)?totals?|sum|summe|gesamt|сумма|итог|всего|tổng|tổng số|cộng)"
# No case is called so, whereas `Total` is a company, and a degree of loss.
_SURELY_TOTAL = re.compile(rf"(?:grand total|итого|общий итог|tổng cộng)\b.*|всего|{_TOTAL}\b.*:")
_MAYBE_TOTAL = re.compile(rf"{_TOTAL}\b.*|.* (?:(?:sub-?)?total|итог)")
_STEMS = ("total", "sum", "gesamt", "сумма", "итог", "всего", "tổng", "cộng")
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


def may_hold_totals(frame: pd.DataFrame, inputs: Mapping[int, Attribute]) -> bool:
    """A quick look, which spares nearly every table a second reading."""
    return any(_suspects(frame, inputs, Counter()))


def rows_of_totals(
    frames: Callable[[], Iterable[pd.DataFrame]], inputs: Mapping[int, Attribute]
) -> tuple[list[int], bool]:
    """The numbers of the rows that sum up others, and whether they are all at the table's foot.

    `inputs` are the attributes of the columns, where known.
    Rows with one label are judged together, so that neither a stale sum nor one that fits by chance decides.
    """
    votes: Counter[str] = Counter()
    rows: defaultdict[str, list[int]] = defaultdict(list)
    sums, last = _Sums(), pd.DataFrame()
    for frame in frames():
        sums.take(frame)
        for foot in (it for it in _suspects(frame, inputs, votes) if it.label):
            fits = any(_is_totals(foot, above) for above in sums.above(foot.number))
            votes[foot.label] += 1 if fits else -1
            rows[foot.label].append(foot.number)
            if fits:
                sums.end_section(foot.number)
        last = pd.concat([last, frame.tail(_FOOT_ROWS).astype(object)]).tail(_FOOT_ROWS)
    totals = [number for label, numbers in rows.items() if votes[label] > 0 for number in numbers]
    for foot in filter(None, (_foot(last, at) for at in range(len(last)))):
        if _is_bare_sum(foot, last):
            totals += [foot.number] * any(_is_totals(foot, above) for above in sums.above(foot.number))
        elif _SUMMARY.fullmatch(foot.label) and any(last.index[0] <= it < foot.number for it in totals):
            totals += [foot.number] * (not _is_a_value(foot, inputs))
    return sorted(totals), set(totals).issubset(last.index)


class _Sums:
    """Running tallies of each column, without the rows that were found to be totals."""

    def __init__(self) -> None:
        self._numbers: Any = ()
        self._running: Any = np.zeros((1, 1, len(_Above._fields)))
        self._section: Any = 0
        self._left_out: Any = 0

    def take(self, frame: pd.DataFrame) -> None:
        if len(frame):
            tallies = np.stack([_tallies(column) for _, column in frame.items()], axis=1)
            self._running = self._running[-1] + np.concatenate([0 * tallies[:1], tallies.cumsum(axis=0)])
            self._numbers = frame.index

    def above(self, number: int) -> Iterator[list[_Above]]:
        """All the rows above one of the latest frame, and then those since the last totals."""
        seen = self._running[self._numbers.get_loc(number)]
        for tallies in (seen - self._left_out, seen - self._section):
            yield [_Above(*column) for column in tallies.tolist()]

    def end_section(self, number: int) -> None:
        at = self._numbers.get_loc(number)
        self._section = self._running[at + 1]
        self._left_out = self._left_out + self._section - self._running[at]


def _suspects(frame: pd.DataFrame, inputs: Mapping[int, Attribute], votes: Counter[str]) -> Iterator[_Foot]:
    """A label that keeps being voted down is a value, and its other rows are not looked at."""
    for at, label in sorted(_labelled(frame).items()):
        if votes[label] > -_MOST_TRIES:
            if (foot := _foot(frame, at)) and foot.label == label and not _is_a_value(foot, inputs):
                yield foot
            else:
                votes[label] -= not _SURELY_TOTAL.fullmatch(label)
    if len(frame) and (foot := _foot(frame, len(frame) - 1)) and _is_bare_sum(foot, frame):
        yield foot


def _labelled(frame: pd.DataFrame) -> dict[int, str]:
    """The positions of the rows with a word for totals. Only the first column may have one among its numbers."""
    labels: dict[int, str] = {}
    for place, column in frame.items() if len(frame) else ():
        if place != 0 and _figure(column.iloc[0]) is not None:
            continue
        cells = column.array.categories if isinstance(column.array, pd.Categorical) else column
        words = cells.tolist() if pd.api.types.infer_dtype(cells, skipna=False) == "string" else map(str, cells)
        text = unicodedata.normalize("NFC", "\n".join(words).lower())
        if any(stem in text for stem in _STEMS):
            codes, distinct = distinct_cells(column)
            texts = (fold(it) if isinstance(it, str) else "" for it in distinct)
            found = {code: it for code, it in enumerate(texts) if _names_totals(it)}
            labels |= {at: found[codes[at]] for at in np.flatnonzero(np.isin(codes, list(found))).tolist()}
    return labels


def _names_totals(label: str) -> bool:
    return bool(_SURELY_TOTAL.fullmatch(label) or _MAYBE_TOTAL.fullmatch(label))


def _foot(frame: pd.DataFrame, at: int) -> _Foot | None:
    row = frame.iloc[at].tolist()
    filled = {column: cell for column, cell in enumerate(row) if not _is_gap(cell)}
    figures = {column: cell for column, cell in filled.items() if _figure(cell) is not None or type(cell) is Fault}
    labels = {column: fold(str(cell)) for column, cell in filled.items() if column not in figures}
    if any(map(_SURELY_TOTAL.fullmatch, labels.values())):  # Its figures may have units: `14 kg`.
        labels = {column: label for column, label in labels.items() if not label[:1].isdigit()}
    if own := next((column for column, label in labels.items() if _names_totals(label)), 0):
        # A subtotal may repeat the name of its group.
        labels = {it: label for it, label in labels.items() if it >= own or row[it] != frame.iat[max(at - 1, 0), it]}
    if len(set(labels.values())) > 1:  # A merged label stands in several columns.
        return None
    gaps = [column for column in range(len(row)) if column not in filled]
    return _Foot(int(frame.index[at]), next(iter(labels.values()), ""), next(iter(labels), None), figures, gaps)


def _is_bare_sum(foot: _Foot, frame: pd.DataFrame) -> bool:
    """Without a label, only a last row with a gap, whose figures are larger than those just above it."""
    if foot.label or not (foot.gaps and foot.figures and foot.number == frame.index[-1]):
        return False
    return all(
        _adds(cell) or abs(_figure(cell) or 0) > abs(_figure(other) or 0)
        for column, cell in foot.figures.items()
        for other in frame.iloc[-_FOOT_ROWS:-1, column]
    )


def _is_a_value(foot: _Foot, inputs: Mapping[int, Attribute]) -> bool:
    attribute = None if foot.label_column is None else inputs.get(foot.label_column)
    return bool(attribute and attribute.values and not isinstance(read_values(attribute, [foot.label])[0], BadValue))


def _is_totals(foot: _Foot, above: list[_Above]) -> bool:
    """A label such as `Total` needs figures that add up, or a row that is unlike the others in two ways."""
    if _SURELY_TOTAL.fullmatch(foot.label):
        return True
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


def _tallies(column: "pd.Series[Any]") -> Any:
    """What each cell adds to the fields of `_Above`."""
    codes, cells = distinct_cells(column)
    values = read_values(_NUMBER, cells)
    figures = np.array(
        [_figure(it) if type(value) is BadValue else value for it, value in zip(cells, values, strict=True)], float
    )
    gaps = np.array([value is None for value in values])
    return np.stack([np.nan_to_num(figures), np.abs(figures) > 0, np.isnan(figures) & ~gaps, gaps], axis=1)[codes]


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
