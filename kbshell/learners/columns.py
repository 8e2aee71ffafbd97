"""Reads one column of a table as a feature. Each distinct cell is read once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kbshell.diagnostics import Diagnostic, KBError, counted
from kbshell.learners.dataset import MISSING, Feature, encoded
from kbshell.learners.notes import Notes, listed
from kbshell.model import Attribute, Kind, Value
from kbshell.values import BadValue, Fault, cell_text, dates, is_blank, numbers, read_boolean, read_values
from kbshell.values.cells import day_if_midnight, plain, quoted
from kbshell.values.distinct import distinct_cells
from kbshell.values.names import fold
from kbshell.values.times import day_and_clock
from kbshell.values.units import without_unit

Case = Literal["merge", "keep"]

_PADDED_CODE = re.compile(r"\s*0\d+\s*")
_CLOCK = re.compile(r"\s*\d\d?(?::|h| giờ )\d\d")  # Not `2h`, which is as likely a length of time.
_SAMPLE = 2000
_MOST_NAMED = 5
# Words among numbers are slips when they are rare and the numbers many; `2, 3, 4, 5more` is a scale of symbols.
_SLIP_SHARE = 0.1
_FEWEST_WITH_SLIPS = 7


def cells_in_order(column: "pd.Series[Any]") -> tuple[NDArray[Any], list[object]]:
    """Each row's place among the distinct cells, or MISSING, and those cells in order of appearance."""
    places, cells = distinct_cells(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return places, list(map(plain, cells[:-1]))
    used = pd.unique(places[places != MISSING])
    place_of_category = np.full(len(cells), MISSING)
    place_of_category[used] = np.arange(len(used))
    return place_of_category[places], [plain(cells[category]) for category in used]


class ExampleColumn:
    def __init__(self, name: str, cells: "pd.Series[Any]", notes: Notes) -> None:
        self.name = name
        self._cells = cells
        self._notes = notes

    @cached_property
    def _distinct(self) -> tuple[NDArray[Any], list[object]]:
        return cells_in_order(self._cells)

    @property
    def all_booleans(self) -> bool:
        """Whether the cells are true and false themselves, as against words for them."""
        cells = self._distinct[1]
        only = all(isinstance(cell, bool | Fault) or is_blank(cell) for cell in cells)
        return only and any(isinstance(cell, bool) for cell in cells)

    def kind(self) -> Kind:
        """What the cells look like."""
        dtype = self._cells.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return Kind.CHOICE
        if dtype.kind in "iuf":
            return Kind.NUMBER
        if self.all_booleans:
            return Kind.BOOLEAN
        sample = {
            place: cell
            for place, cell in enumerate(self._distinct[1][:_SAMPLE])
            if not is_blank(cell) and not isinstance(cell, Fault)
        }
        kind = next((kind for kind in (Kind.NUMBER, Kind.DATE, Kind.TIME) if self._holds(kind, sample)), Kind.CHOICE)
        return Kind.DATETIME if kind is Kind.DATE and self._has_times(sample) else kind

    def _has_times(self, sample: dict[int, object]) -> bool:
        """Whether each of the dates has a local time of day, and not just midnight. Otherwise only days compare."""
        if not any(isinstance(it, datetime) or day_and_clock(str(it))[1] for it in sample.values()):
            return False
        days, moments = (
            read_values(Attribute(self.name, kind), self._distinct[1]) for kind in (Kind.DATE, Kind.DATETIME)
        )
        timed = [moment for day, moment in zip(days, moments, strict=True) if isinstance(day, date)]
        return all(isinstance(it, datetime) for it in timed) and any(day_if_midnight(it) is it for it in timed)

    def _holds(self, kind: Kind, sample: dict[int, object]) -> bool:
        """Whether the distinct cells in the sample are numbers, dates or times, but for gaps and slips."""
        fitting = {place for place, cell in sample.items() if _looks_like(kind, cell)}
        if not fitting:
            return False
        others = [place for place in sample if place not in fitting]
        readings = read_values(Attribute(self.name, kind), [sample[place] for place in others])
        slips = [place for place, reading in zip(others, readings, strict=True) if reading is not None]
        codes = [place for place in slips if _PADDED_CODE.fullmatch(str(sample[place]))]
        if not slips:
            return True
        counts = np.bincount(self._distinct[0] + 1)[1:]
        rare = counts[slips].sum() <= max(1, _SLIP_SHARE * counts[list(sample)].sum())
        if not codes and (len(slips) <= _SLIP_SHARE * len(fitting) or (rare and len(fitting) >= _FEWEST_WITH_SLIPS)):
            return True
        if len(fitting) > len(slips) and kind is not Kind.TIME:
            word, cause = "number" if kind is Kind.NUMBER else "date", quoted(sample[(codes or slips)[0]])
            self._notes.lines.append(f"Read {self.name} as symbols, since it holds {cause}; --{word} overrules that.")
        return False

    def numbers(self, attribute: Attribute) -> Feature:
        unbounded = attribute.kind is Kind.NUMBER and attribute.low is attribute.high is attribute.places is None
        if unbounded and self._cells.dtype.kind in "iuf":
            floats = self._cells.to_numpy(np.float64, na_value=np.nan)
            if not np.isinf(floats).any():
                return Feature(self.name, attribute.kind, floats)
        readings = list(map(encoded, self._read(attribute)))
        return Feature(self.name, attribute.kind, np.array([*readings, None], np.float64)[self._distinct[0]])

    def symbols(self, attribute: Attribute, case: Case | None) -> Feature:
        """A choice keeps the values that it has, and gains those that only the table has."""
        if attribute.kind is Kind.CHOICE:
            return self._feature(Kind.CHOICE, self._spellings(attribute, case), attribute.values)
        if attribute.kind is Kind.BOOLEAN:
            return self._flag([None if value is None else bool(value) for value in self._read(attribute)])
        return self._feature(Kind.CHOICE, [_spelt(value, attribute) or None for value in self._read(attribute)])

    def members(self, attribute: Attribute) -> list[Feature]:
        """One yes-or-no feature for each value of a `many of` attribute."""
        sets = self._read(attribute)
        return [
            self._flag([member in chosen if isinstance(chosen, frozenset) else None for chosen in sets], member)
            for member in attribute.values
        ]

    def _flag(self, truths: Sequence[bool | None], member: str | None = None) -> Feature:
        spellings = [None if truth is None else "yes" if truth else "no" for truth in truths]
        return self._feature(Kind.BOOLEAN, spellings, ("yes", "no"), member)

    def _feature(
        self, kind: Kind, spellings: Sequence[str | None], declared: tuple[str, ...] = (), member: str | None = None
    ) -> Feature:
        values = tuple(value for value in dict.fromkeys((*spellings, *declared)) if value is not None)
        code_of: dict[str | None, int] = {value: code for code, value in enumerate(values)}
        codes = [code_of.get(spelling, MISSING) for spelling in (*spellings, None)]
        data = np.array(codes, np.min_scalar_type(-len(values) - 1))[self._distinct[0]]
        return Feature(self.name, kind, data, values, member=member)

    def _read(self, attribute: Attribute) -> list[Value | None]:
        cells = self._distinct[1]
        readings = read_values(attribute, cells, table_mark=self._notes.decimal_mark)
        bad = {place: reading for place, reading in enumerate(readings) if isinstance(reading, BadValue)}
        for place, error in bad.items():
            if _ambiguous(attribute, cells[place]):
                where = self._notes.cell(
                    self._cells.index[int(np.argmax(self._distinct[0] == place))], self._cells.name
                )
                raise KBError(Diagnostic(error.diagnostics[0].message, where))
        self._report(bad)
        return [None if isinstance(reading, BadValue) else reading for reading in readings]

    def _report(self, bad: dict[int, BadValue]) -> None:
        if not bad:
            return
        places = self._distinct[0]
        rows = np.flatnonzero(np.isin(places, list(bad)))
        for row in rows[:_MOST_NAMED]:
            where = self._notes.cell(self._cells.index[row], self._cells.name)
            self._notes.problems.append(f"{where}: {bad[places[row]].diagnostics[0].message}; taken as unknown")
        if len(rows) > _MOST_NAMED:
            self._notes.problems.append(f"{self.name}: {counted(len(rows) - _MOST_NAMED, 'more cell')} like these")

    def _spellings(self, attribute: Attribute, case: Case | None) -> list[str | None]:
        """For each distinct cell, its value as the base spells it, or else as most rows do."""
        places, cells = self._distinct
        spellings: list[str | None] = [None] * len(cells)
        variants: dict[str, list[int]] = {}
        readings = read_values(attribute, cells) if attribute.values else [None] * len(cells)
        for place, (cell, reading) in enumerate(zip(cells, readings, strict=True)):
            text = cell_text(cell).strip()
            if isinstance(reading, str) and not (case == "keep" and text != reading and fold(text) == fold(reading)):
                spellings[place] = reading
            elif not is_blank(cell) and not isinstance(cell, Fault):
                variants.setdefault(text if case == "keep" else fold(text), []).append(place)
        faults = ((place, cell) for place, cell in enumerate(cells) if isinstance(cell, Fault))
        self._report({place: BadValue(f"{self.name}: {fault.reason}") for place, fault in faults})

        merged = []
        counts = np.bincount(places + 1)[1:] if any(len(alike) > 1 for alike in variants.values()) else None
        for key, alike in variants.items():
            commonest = alike[0] if counts is None else max(alike, key=counts.__getitem__)
            value = cell_text(cells[commonest]).strip()
            written = list(dict.fromkeys(cell_text(cells[place]) for place in alike))
            if len(written) > 1:
                if case is None and _short_codes(key, written, variants):
                    raise KBError(
                        f"{self.name} holds {listed(map(quoted, written))}, which may be one value or several; "
                        "choose with --case merge or --case keep (case= in Python)"
                    )
                merged += [f"'{text}' as '{value}'" for text in written if text != value]
            for place in alike:
                spellings[place] = value
        if merged:
            self._notes.lines.append(f"In {self.name}, read {listed(merged)}.")
        return spellings


def _short_codes(folded: str, written: list[str], column: dict[str, list[int]]) -> bool:
    """Whether case may matter, as in the genes `Aa` and `aa`. It does not in `No` and `no` beside a `yes`."""
    if len(folded) > 2 or len({text.strip() for text in written}) == 1:
        return False
    truth = read_boolean(folded)
    return truth is None or all(read_boolean(other) is not (not truth) for other in column)


def _spelt(value: Value | None, attribute: Attribute) -> str:
    """A class as text that reads back alone, which `1.500` does not."""
    text = cell_text(value, replace(attribute, places=None))
    return f"{text}0" if attribute.unit and re.fullmatch(f"-?{numbers.TWO_WAYS}", text) else text


def _looks_like(kind: Kind, cell: object) -> bool:
    if kind is Kind.TIME:
        is_clock = isinstance(cell, time) or (isinstance(cell, str) and _CLOCK.match(cell))
        return bool(is_clock) and isinstance(read_values(Attribute("", kind), [cell])[0], time)
    if isinstance(cell, str):
        return bool(_readings(kind, cell)) and not (kind is Kind.NUMBER and _PADDED_CODE.fullmatch(cell))
    return isinstance(cell, date) if kind is Kind.DATE else type(cell) in (int, float)


def _ambiguous(attribute: Attribute, cell: object) -> bool:
    """Whether a cell that could not be read has two readings, like `1,234`."""
    if not isinstance(cell, str) or attribute.kind not in (Kind.NUMBER, Kind.DATE, Kind.DATETIME):
        return False
    with suppress(BadValue):
        cell = without_unit(cell, attribute.unit) if attribute.unit else cell
    return len(_readings(attribute.kind, cell)) > 1


def _readings(kind: Kind, text: str) -> set[object]:
    return set(dates.readings(text).values() if kind.temporal else numbers.readings(text).values())
