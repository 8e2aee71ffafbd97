"""How a column writes its numbers or dates, as its unambiguous cells show.

A cell such as `1.250` or `03/04/2020` has two readings. Its *mark* is the dot, comma, slash or dash in it, and the
*witnesses* are the cells that use that mark in only one way. A lone witness may be a slip, so it never overturns what
the other cells look like.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from itertools import chain
from typing import Any

from kbshell.model import Attribute, Kind
from kbshell.values import dates, numbers
from kbshell.values.cells import BadValue, quoted
from kbshell.values.dates import DAY_FIRST, MONTH_FIRST
from kbshell.values.units import without_unit


class _Use(IntEnum):
    FRACTION = auto()  # 0.5
    THOUSANDS = auto()  # 1.000.000
    ROUND = auto()  # 1.500
    UNEVEN = auto()  # 1.125
    MONEY = auto()  # € 1.125
    DAY_FIRST = auto()  # 13/04/2020
    MONTH_FIRST = auto()  # 04/13/2020
    EITHER_FIRST = auto()  # 03/04/2020


_OTHER = {".": ",", ",": "."}
_BOTH_MARKS, _BOTH_ORDERS = frozenset(_OTHER), frozenset((DAY_FIRST, MONTH_FIRST))
_EXAMPLES_KEPT = 20
_EARLY_DAYS = 12  # So many dates in a row may all have two readings.

_WORDED = re.compile(r"\n[-\d., ]*+[^\n]+")
_DRESS = r"[^\d.,\n]*+"
_TWO_WAY_NUMBER = rf"{_DRESS}[1-9]\d?\d?(?P<mark>MARK)\d\d\d{_DRESS}(?=\n)"
_NUMBER_SHAPES = {
    _Use.FRACTION: rf"(?!{_TWO_WAY_NUMBER})(?:[^.,\n]*+OTHER)*+[^.,\n]*+MARK[^.,\n]*+(?=\n)",
    _Use.THOUSANDS: r"[^.,\n]*+MARK\d\d\d?[.,].*",
    _Use.ROUND: rf"(?=[^.,\n]*+MARK\d00(?! ?%)){_TWO_WAY_NUMBER}",
    _Use.UNEVEN: rf"(?![^.,\n]*+MARK\d00(?! ?%)){_TWO_WAY_NUMBER}",
    _Use.MONEY: rf"(?=[-+−–()\d., ]*+{numbers.CURRENCY}){_TWO_WAY_NUMBER}",
}
_NUMBER_USES = {
    (mark, use): "\n" + shape.replace("MARK", f"[{mark}]").replace("OTHER", f"[{other}]")
    for mark, other in _OTHER.items()
    for use, shape in _NUMBER_SHAPES.items()
}
_CLOCK_FIRST = r"\d\d?(?::|\.\d\d[ ,]| ?[hgчap]).{0,30}? "
_TWO_WAY_DATE = re.compile(rf"\n[^\d\n]*+(?:{_CLOCK_FIRST})?(\d\d?(?P<mark>[-/.]) ?\d\d?[-/.] ?\d{{4}})(?!\d)")
_MAYBE_TWO_WAYS = {
    **dict.fromkeys((Kind.NUMBER, Kind.INTEGER), re.compile(r"(?P<mark>[.,])\d{3}(?!\d)")),
    **dict.fromkeys((Kind.DATE, Kind.DATETIME), _TWO_WAY_DATE),
}


class Spelling:
    """The decimal marks, or the orders of day and month, that a column uses. It may be shown the column in parts.

    `table_mark` is the decimal mark of the table around the column, if it has one. `unit` may stand beside a number.
    """

    def __init__(self, kind: Kind, cells: Sequence[Any] = (), table_mark: str = "", unit: str | None = None) -> None:
        self.kind = kind
        self._unit = unit
        self._table_mark = table_mark
        self._examples: dict[tuple[str, _Use], list[str]] = defaultdict(list)
        self.observe(cells)

    @classmethod
    def of(cls, attribute: Attribute, cells: Sequence[Any] = (), table_mark: str = "") -> "Spelling":
        return cls(attribute.kind, cells, table_mark, attribute.unit)

    @property
    def ways(self) -> frozenset[str]:
        """The decimal marks, or the orders, that have a witness."""
        return frozenset(self._witnesses())

    def matters_to(self, cells: Sequence[Any]) -> bool:
        """Whether the reading of some of these cells may depend on the rest of the column."""
        return self.kind in _MAYBE_TWO_WAYS and mark_in(self.kind, _lines(cells)) != ""

    def is_enough_for(self, cells: Sequence[Any]) -> bool:
        """Whether these cells read the same whatever else the column holds: a decimal point, seen twice, stands."""
        return self._count(".", _Use.FRACTION) > 1 and "," not in _lines(cells)

    def observe(self, cells: Sequence[Any]) -> None:
        if self.kind.numeric:
            lines = _WORDED.sub(lambda line: self._figure(line[0]), _lines(cells)) if self._unit else _lines(cells)
            self._observe_numbers(lines.replace("руб.", "руб").replace("р.", "₽"))
        elif self.kind in _MAYBE_TWO_WAYS:
            self._observe_dates(_lines(cells))

    def merge(self, other: "Spelling") -> None:
        """Takes in what was seen in another part of the column."""
        for key, texts in other._examples.items():
            self._keep(key, texts)

    def ways_of(self, mark: str) -> frozenset[str]:
        """The decimal mark, or the order, by which to read a cell that has two readings. In doubt, both."""
        if self.kind.temporal:
            return frozenset([order]) if (order := self._order(mark)) else _BOTH_ORDERS
        return frozenset([decimal]) if (decimal := self._decimal_mark(mark)) else _BOTH_MARKS

    def cause_of_doubt(self) -> str:
        """What to look at, beside a cell that is left with two readings."""
        if witnesses := self._witnesses():
            return f"its column also holds {' and '.join(map(quoted, witnesses.values()))}"
        return "its table has semicolons or decimal commas" if self._table_mark == "," and self.kind.numeric else ""

    def _witnesses(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for (mark, use), texts in sorted(self._examples.items()):
            ways = {
                _Use.FRACTION: mark,
                _Use.THOUSANDS: _OTHER.get(mark),
                _Use.DAY_FIRST: DAY_FIRST,
                _Use.MONTH_FIRST: MONTH_FIRST,
            }
            if texts and (way := ways.get(use)):
                found.setdefault(way, texts[0])
        return found

    def _count(self, mark: str, use: _Use) -> int:
        return len(self._examples.get((mark, use), ()))

    def _decimal_mark(self, mark: str) -> str | None:
        other = _OTHER[mark]
        fractions, thousands = self._count(mark, _Use.FRACTION), self._count(mark, _Use.THOUSANDS)
        other_fractions, uneven = self._count(other, _Use.FRACTION), self._count(mark, _Use.UNEVEN)
        if mark == "." and fractions > 1:
            return mark
        if (fractions or self._count(other, _Use.THOUSANDS)) and (thousands or other_fractions):
            return None
        whole = self.kind is Kind.INTEGER
        is_round = self._table_mark != mark and self._count(mark, _Use.ROUND) > 2 * (uneven + fractions)
        if fractions:
            return mark if fractions > 1 or not (whole or is_round) else None
        looks_decimal = mark in (".", self._table_mark) and not (whole or is_round or self._count(mark, _Use.MONEY))
        if thousands:
            return other if thousands > 1 or not looks_decimal else None
        if mark == ".":
            return mark if looks_decimal and not other_fractions and self._table_mark != other else None
        in_doubt = chain(self._examples[mark, _Use.ROUND], self._examples[mark, _Use.UNEVEN])
        cannot_be_whole = whole and any(",000" not in text for text in in_doubt)
        return other if self._table_mark != mark and (other_fractions > 1 or cannot_be_whole) else None

    def _order(self, mark: str) -> str | None:
        day_first, month_first = self._count(mark, _Use.DAY_FIRST), self._count(mark, _Use.MONTH_FIRST)
        if mark == "." and not month_first:  # Wherever dates are written with dots, the day comes first.
            return DAY_FIRST
        lone_witness_will_do = mark != "." and self._count(mark, _Use.EITHER_FIRST) <= _EARLY_DAYS
        if bool(day_first) == bool(month_first) or (day_first + month_first == 1 and not lone_witness_will_do):
            return None
        return DAY_FIRST if day_first else MONTH_FIRST

    def _observe_dates(self, lines: str) -> None:
        for day, mark in dict.fromkeys(_TWO_WAY_DATE.findall(lines)):
            found = dates.readings(day)
            if len(set(found.values())) == 2:
                self._keep((mark, _Use.EITHER_FIRST), [day])
            elif len(found) == 1:
                self._keep((mark, _Use.DAY_FIRST if DAY_FIRST in found else _Use.MONTH_FIRST), [day])

    def _figure(self, line: str) -> str:
        try:
            return f"\n{without_unit(line, self._unit or '')}"
        except BadValue:
            return ""

    def _observe_numbers(self, lines: str) -> None:
        for (mark, use), shape in _NUMBER_USES.items():
            if mark in lines and (self._count(".", _Use.FRACTION) < 2 or "," in lines):
                self._keep((mark, use), filter(numbers.readings, (line[0] for line in re.finditer(shape, lines))))

    def _keep(self, key: tuple[str, _Use], texts: Iterable[str]) -> None:
        kept = self._examples[key]
        for text in map(str.strip, texts):
            if len(kept) == _EXAMPLES_KEPT:
                return
            if text not in kept:
                kept.append(text)


def mark_in(kind: Kind, text: str) -> str:
    """The mark by which the text may have two readings, if any."""
    found = _MAYBE_TWO_WAYS[kind].search(f"\n{text}") if kind in _MAYBE_TWO_WAYS else None
    return found["mark"] if found else ""


def decimal_mark_of(cells: Sequence[str]) -> str:
    """The decimal mark that most of these cells show, if one does. One decimal point may be a slip."""
    spelling = Spelling(Kind.NUMBER, cells)
    points, commas = (spelling._count(mark, _Use.FRACTION) for mark in ".,")
    return "," if commas and commas >= points else "." if points > 1 else ""


def _lines(cells: Sequence[Any]) -> str:
    """The cells that are text, each between line breaks."""
    try:
        text = "\n".join(filter(None, cells))
    except (TypeError, ValueError):
        text = "\n".join([cell for cell in cells if isinstance(cell, str)])
    return f"\n{text}\n"
