"""What the user should know about a table that was learned from or scored."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from math import floor, log10
from typing import Any

from kbshell.diagnostics import SheetPlace

_MOST_LISTED = 5


@dataclass
class Notes:
    """`lines` are remarks, and `problems` name cells that could not be read. `place` finds a cell of `sheet`."""

    sheet: SheetPlace | None = None
    place: Callable[[Any, Any], SheetPlace] | None = None
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    decimal_mark: str = ""
    unit: str = "row"

    def row(self, row: Hashable) -> SheetPlace:
        return replace(self.sheet, cell=f"{self.unit} {row}") if self.sheet else SheetPlace(f"row {row}")

    def cell(self, row: Hashable, heading: Hashable) -> SheetPlace:
        return self.place(row, heading) if self.place else self.row(row)


def listed(items: Iterable[object], total: int | None = None, most: int = _MOST_LISTED) -> str:
    """`a, b and c`, cut short when there are many. Give `total` if `items` are only the first few."""
    texts = list(map(str, items))
    rest = (len(texts) if total is None else total) - len(texts[:most])
    texts = [*texts[:most], f"{rest:,} more"] if rest else texts
    return " and ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))


def short_chance(chance: float, places: int = 2) -> float:
    """To so many places, or more if two digits of the chance, or of its opposite, need them."""
    chance = min(max(float(chance), 1e-12), 1 - 1e-12)
    return round(chance, max(places, 1 - floor(log10(min(chance, 1 - chance)))))


def percent(share: float) -> str:
    """Only all is 100%, however few the misses."""
    return f"{share if share == 1 else min(share, 0.999):.1%}"
