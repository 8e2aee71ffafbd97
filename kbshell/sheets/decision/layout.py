"""What detection finds, as plain values: the part that each cell of a table plays. Reading one guesses nothing."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from kbshell import model as m
from kbshell.diagnostics import counted
from kbshell.sheets.importing.report import quoted
from kbshell.sheets.importing.view import Cell, where

POLICIES = {
    "U": "unique", "A": "any", "F": "first", "P": "priority", "C": "collect", "R": "rule order", "O": "output order",
    "C+": "collect sum", "C#": "collect count", "C<": "collect min", "C>": "collect max",
}  # fmt: skip
LANGUAGE_POLICIES: dict[str, m.Policy] = {
    "U": "unique", "A": "unique", "F": "first", "C": "collect", "R": "collect", "O": "collect", "C+": "sum",
    "C#": "count", "C<": "min", "C>": "max",
}  # fmt: skip
COLLECTING, ADDING, OF_ONE_RANK = ("C", "R", "O"), ("C+", "C#"), (None, "U", "A")
LAST = "last"
"""OpenRules' policy, which DMN lacks: a later rule overrides an earlier one."""


class Sign(IntEnum):
    """What shows that a table holds rules, and not data."""

    NONE = 0
    TESTS = 1
    MARKS = 2


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` has a cell, or None, for each rule. So has `operators`, where they are written apart from their values.

    `alias` is another name by which cells may mean the column. A `ticked` conclusion is yes where it has a cross.
    """

    name: str
    heading: Cell
    cells: tuple[Cell | None, ...]
    operators: tuple[str, ...] = ()
    allowed: Cell | None = None
    kind: m.Kind | None = None
    unit: str = ""
    alias: str = ""
    ticked: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """A table, which can be read unless it has `faults`.

    `starts` has the first cell of each rule. `frame` has the cells that only shape the table, such as headings and rule
    numbers, and `preamble` those of them above its range. A tool that `stops_at_first` match does so under U and A too.
    Under `quotes_all_text`, a bare word can only be a name. That never holds in CSV, which takes quotes off its cells.
    """

    dialect: str = "A decision"
    sign: Sign = Sign.MARKS
    rules_in: str = "rows"
    title: str | None = None
    policy: str | None = None
    inputs: tuple[Column, ...] = ()
    conclusions: tuple[Column, ...] = ()
    annotations: tuple[Column, ...] = ()
    starts: tuple[Cell, ...] = ()
    frame: tuple[Cell, ...] = ()
    preamble: tuple[Cell, ...] = ()
    skipped: tuple[tuple[tuple[Cell, ...], str], ...] = ()
    assumptions: tuple[str, ...] = ()
    faults: tuple[tuple[Cell, str], ...] = ()
    has_captions: bool = False
    quotes_all_text: bool = False
    stops_at_first: bool = False

    @property
    def input_names(self) -> list[str]:
        return list(dict.fromkeys(column.name for column in self.inputs))

    def cell(self, position: int, name: str) -> Cell:
        """Where a rule speaks of an attribute, or else its start."""
        cells = (column.cells[position] for column in self.columns if column.name == name)
        return next(filter(None, cells), self.starts[position])

    @property
    def columns(self) -> tuple[Column, ...]:
        return *self.inputs, *self.conclusions

    @property
    def cells(self) -> list[Cell]:
        columns = (*self.columns, *self.annotations)
        return [cell for column in columns for cell in (column.allowed, *column.cells) if cell]

    @property
    def where(self) -> str:
        return where(cell for cell in (*self.frame, *self.cells) if cell.grid is self.frame[0].grid)

    def __str__(self) -> str:
        def names(columns: tuple[Column, ...]) -> str:
            return quoted(dict.fromkeys(column.name for column in columns))

        spelt_out = f" ({POLICIES[self.policy]})" if self.policy in POLICIES else ""
        policy = f", hit policy {self.policy}{spelt_out}" if self.policy else ""
        turned = f", one in each {self.rules_in[:-1]}" if self.rules_in != "rows" else ""
        notes = f", explained by {names(self.annotations)}" if self.annotations else ""
        return (
            f"{self.dialect} table in {self.where}{policy}: {counted(len(self.starts), 'rule')}{turned}, "
            f"from {names(self.inputs) or 'no inputs'} to {names(self.conclusions)}{notes}."
        )


class Case(NamedTuple):
    """A test, with each of its cells under its heading."""

    start: Cell
    cells: tuple[tuple[str, Cell | None], ...]


@dataclass(frozen=True, eq=False)
class Aside:
    """A table that says that it holds no rules. A glossary has `names`: each variable, by each of its spellings.

    pyDMNrules lists the tables that it `runs`, each with the conditions for that, under their headings.
    """

    cells: tuple[Cell, ...]
    reason: str
    names: tuple[tuple[str, str], ...] = ()
    cases: tuple[Case, ...] = ()
    runs: tuple[tuple[Cell, tuple[tuple[Cell, Cell], ...]], ...] = ()

    @property
    def where(self) -> str:
        return where(self.cells)


def refused(cells: list[Cell], reason: str, sign: Sign = Sign.MARKS) -> Layout:
    """A table of rules that cannot be read, blamed on its first cell."""
    return Layout(sign=sign, frame=tuple(cells), faults=((cells[0], reason),))
