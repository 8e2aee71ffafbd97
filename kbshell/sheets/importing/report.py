"""What an import understood, what it assumed, and every mistake that it found."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from kbshell.diagnostics import Diagnostic, KBError, Place, SheetPlace
from kbshell.sheets.importing.view import Cell, range_of, sheet_name
from kbshell.values import BadValue

_MOST_LISTED = 6


class Placed(Protocol):
    @property
    def place(self) -> SheetPlace: ...


@dataclass
class Report:
    understood: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    sheets_read: set[str | None] = field(default_factory=set)
    errors: dict[Diagnostic, None] = field(default_factory=dict)
    _claimed: set[tuple[str | None, int, int]] = field(default_factory=set)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.understood, *self.remarks)))

    def found(self, message: str) -> None:
        self.understood.append(message)

    def assumed(self, message: str) -> None:
        self.remarks.append(f"Assumed: {message}")

    def read(self, cells: Iterable[Cell | None]) -> None:
        """Claims cells that went into the base. What nobody claims is named at the end, and may stop the import."""
        self._claimed.update((cell.grid.sheet, cell.row, cell.column) for cell in cells if cell)

    def skip(self, cells: Iterable[Cell | None], reason: str) -> None:
        """Claims cells of one sheet that are left out on purpose. The reason follows their range and a comma."""
        if left_out := [cell for cell in cells if cell]:
            self.read(left_out)
            self.skipped(f"{range_of(left_out)} of {sheet_name(left_out[0].grid)}, {reason}.")

    def has_claimed(self, cell: Cell) -> bool:
        return (cell.grid.sheet, cell.row, cell.column) in self._claimed

    def skipped(self, message: str) -> None:
        self.remarks.append(f"Skipped: {message}")

    def warning(self, message: str, place: Place | SheetPlace) -> None:
        self.remarks.append(str(Diagnostic(message, place, severity="warning")))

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
            raise KBError(sorted(self.errors, key=lambda error: (sheets.index(_sheet(error)), _position(error))))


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
