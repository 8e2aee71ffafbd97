"""What an import understood, what it assumed, and every mistake that it found."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Protocol

from kbshell.diagnostics import Diagnostic, KBError, Place, SheetPlace
from kbshell.sheets.importing.view import Cell, where
from kbshell.values import BadValue

_MOST_LISTED = 6
_MOST_OF_A_KIND, _MOST_ERRORS = 4, 16
_PARTICULARS = re.compile(r"'.*'|\S*\d\S*")


class Placed(Protocol):
    @property
    def place(self) -> SheetPlace: ...


@dataclass
class Report:
    understood: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    errors: dict[Diagnostic, None] = field(default_factory=dict)
    _is_read: dict[tuple[str | None, int, int], bool] = field(default_factory=dict)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.understood, *self.remarks, *map(str, first_of_each_kind(self.warnings)))))

    def found(self, message: str) -> None:
        self.understood.append(message)

    def assumed(self, message: str) -> None:
        self.remarks.append(f"Assumed: {message}")

    def read(self, cells: Iterable[Cell | None]) -> None:
        """Claims cells that went into the base. What nobody claims is named at the end, and may stop the import."""
        self._is_read |= {_key(cell): True for cell in cells if cell}

    def recognise(self, cells: Iterable[Cell]) -> None:
        """Claims cells that only shape a table, such as its headings. Unlike those read, they may be hidden."""
        self._is_read |= {_key(cell): self.has_read(cell) for cell in cells}

    def skip(self, cells: Iterable[Cell | None], reason: str) -> None:
        """Claims cells of one sheet that are left out on purpose. The reason follows their range and a comma."""
        if left_out := [cell for cell in cells if cell]:
            self.recognise(left_out)
            self.skipped(f"{where(left_out)}, {reason}.")

    def has_claimed(self, cell: Cell) -> bool:
        return _key(cell) in self._is_read

    def has_read(self, cell: Cell) -> bool:
        return self._is_read.get(_key(cell), False)

    def skipped(self, message: str) -> None:
        self.remarks.append(f"Skipped: {message}")

    def warning(self, message: str, place: Place | SheetPlace) -> None:
        self.warnings.append(Diagnostic(message, place, severity="warning"))

    def error(self, message: str, place: Place | SheetPlace | None) -> None:
        self.errors[Diagnostic(message, place)] = None

    @contextmanager
    def reading(self, cell: Placed) -> Iterator[None]:
        """Blames a bad value on the cell, and carries on."""
        try:
            yield
        except BadValue as error:
            self.error(str(error), cell.place)

    def stop_if_errors(self) -> None:
        if self.errors:
            sheets = list(dict.fromkeys(map(_sheet, self.errors)))
            in_order = sorted(self.errors, key=lambda error: (sheets.index(_sheet(error)), _position(error)))
            raise KBError(first_of_each_kind(in_order))


def first_of_each_kind(errors: Iterable[Diagnostic]) -> list[Diagnostic]:
    """As many as fit on a screen. Messages are of one kind if they differ only in figures and quoted text."""
    if len(errors := list(errors)) <= _MOST_ERRORS:
        return errors
    kinds = defaultdict(list)
    for error in errors:
        kinds[_PARTICULARS.sub("", error.message)].append(error)
    each = max(1, min(_MOST_OF_A_KIND, _MOST_ERRORS // len(kinds)))
    shown: list[Diagnostic] = []
    for alike in list(kinds.values())[:_MOST_ERRORS]:
        shown += alike[:each]
        if more := len(alike[each:]):
            shown[-1] = replace(shown[-1], message=f"{shown[-1].message} (and {more:,} more of this kind)")
    others = sum(map(len, list(kinds.values())[_MOST_ERRORS:]))
    return [*shown, Diagnostic(f"and {others:,} more of other kinds")] if others else shown


def _key(cell: Cell) -> tuple[str | None, int, int]:
    return cell.grid.sheet, cell.row, cell.column


def _sheet(error: Diagnostic) -> str | None:
    return error.place.sheet if isinstance(error.place, SheetPlace) else None


def _position(error: Diagnostic) -> tuple[int, int, str]:
    """Reading order: by row, then by column."""
    if isinstance(error.place, SheetPlace) and error.place.cell:
        letters = error.place.cell.rstrip("0123456789")
        return int(error.place.cell[len(letters) :]), len(letters), letters
    return error.place.line if isinstance(error.place, Place) else 0, 0, ""


def some(items: Iterable[str]) -> str:
    """The first few of the items, and how many more there are."""
    rest = iter(items)
    first = ", ".join(islice(rest, _MOST_LISTED))
    more = sum(1 for _ in rest)
    return f"{first} and {more:,} more" if more else first


def quoted(texts: Iterable[str]) -> str:
    return some(f"'{text}'" for text in texts)
