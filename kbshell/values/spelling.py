"""How a column writes its numbers or dates, as its unambiguous cells show."""

import re
from collections.abc import Sequence
from typing import Any

from kbshell.model import Kind
from kbshell.values import dates, numbers

_COMMA_OR_TWO_DOTS = re.compile(r",|\.\d{3}\.")
_MAYBE_TWO_WAYS = {
    Kind.NUMBER: re.compile(r"[.,]\d{3}(?!\d)"),
    Kind.INTEGER: re.compile(r"[.,]\d{3}(?!\d)"),
    Kind.DATE: re.compile(r"\n[^\d\n]*+\d\d?[-/.] ?\d\d?[-/.]"),
}
_BARE_TWO_WAYS = re.compile(numbers.TWO_WAYS)


class Spelling:
    """The decimal marks, or the orders of day and month, that a column uses. It may be shown the column in parts."""

    def __init__(self, kind: Kind, cells: Sequence[Any] = ()) -> None:
        self.kind = kind
        self._seen: set[str] = set()
        self._has_commas = False
        self.observe(cells)

    @property
    def ways(self) -> frozenset[str]:
        return frozenset(self._seen)

    def matters_to(self, cells: Sequence[Any]) -> bool:
        """Whether the reading of some of these cells may depend on the rest of the column."""
        pattern = _MAYBE_TWO_WAYS.get(self.kind)
        return pattern is not None and pattern.search(_joined(cells)) is not None

    def is_enough_for(self, cells: Sequence[Any]) -> bool:
        """Whether these cells read the same whatever else the column holds: a decimal point, once seen, stands."""
        return "." in self._seen and "," not in _joined(cells)

    def observe(self, cells: Sequence[Any]) -> None:
        if self.kind is Kind.DATE:
            self._observe_dates(_texts(cells))
        elif self.kind.numeric:
            self._observe_numbers(_texts(cells))

    def follow(self, marks: set[str]) -> None:
        """In a table of decimal commas, a column of nothing but `15.000` and `800` has dots between thousands."""
        if self.kind.numeric and not self._seen and not self._has_commas and marks == {","}:
            self._seen.add(",")

    def _observe_dates(self, texts: list[str]) -> None:
        for text in texts:
            if _MAYBE_TWO_WAYS[Kind.DATE].match(f"\n{text}") and len(found := dates.readings(text)) == 1:
                self._seen.update(found)

    def _observe_numbers(self, texts: list[str]) -> None:
        may_show_comma = _COMMA_OR_TWO_DOTS.search("\n".join(texts))
        self._has_commas |= bool(may_show_comma)
        for text in texts:
            if len(self._seen) == 2 or ("." in self._seen and not may_show_comma):
                return
            # A cell can show only a mark that it holds, or the other one by using this one for thousands.
            if "." in self._seen and not _COMMA_OR_TWO_DOTS.search(text):
                continue
            if "," in self._seen and "." not in text and text.count(",") < 2:
                continue
            if _BARE_TWO_WAYS.fullmatch(text):
                if self.kind is Kind.INTEGER and "," in text and not text.endswith("000"):
                    self._seen.add(".")
            elif ("." in text or "," in text) and len(found := numbers.readings(text)) == 1:
                self._seen.update(found)


def _texts(cells: Sequence[Any]) -> list[str]:
    return [cell for cell in cells if isinstance(cell, str)]


def _joined(cells: Sequence[Any]) -> str:
    """The cells that are text, each after a line break."""
    try:
        return "\n" + "\n".join(filter(None, cells))
    except (TypeError, ValueError):
        return "\n" + "\n".join(_texts(cells))
